"""Runs one command and passes on its treated output, its signals and its end."""

from __future__ import annotations

import errno
import os
import select
import signal
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn

    from hdr.output.direct import Treatment

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
# A command that goes on is heard from after this many seconds, then at growing intervals.
FIRST_WAIT = 8.0
_LONGEST_WAIT = 60.0
_MOST_HELD = 16_000_000
_LINGER = 0.25  # for output that a child of the command writes just after its end
_BRIEF = 0.1  # a command that ends sooner would have to wait for hdr's preparations
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class _Child:
    """The command. `subprocess` would take as long to import as Python takes to start."""

    def __init__(self, words: Sequence[str], sinks: dict[int, int]) -> None:
        self.code: int | None = None
        if not words[0]:
            raise FileNotFoundError
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, no status is kept
        try:
            self._id = _spawn(words, sinks)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # As in a shell, a script with no `#!` line goes to sh.
            self._id = _spawn(["/bin/sh", "-c", 'exec "$0" "$@"', *words], sinks)

    def has_ended(self, flags: int = os.WNOHANG) -> bool:
        if self.code is None and (ended := os.waitpid(self._id, flags))[0]:
            self.code = os.waitstatus_to_exitcode(ended[1])
        return self.code is not None

    def wait(self) -> int:
        self.has_ended(0)
        return self.code or 0

    def send(self, number: int) -> None:
        if self.code is None:
            with suppress(ProcessLookupError):
                os.kill(self._id, number)


class _Stream:
    """A pipe from the command, and the descriptor of hdr's own for which it stands."""

    def __init__(self, target: int, treat: Callable[[bytes], bytes]) -> None:
        self.source, self.sink = os.pipe()
        self.held = bytearray()
        self.ends_line = True
        self._target, self._treat = target, treat
        self._heard = 0.0

    def read(self) -> bool:
        piece = os.read(self.source, 1 << 20)
        self.held += piece
        self._heard = time.monotonic()
        return bool(piece)

    def flush(self, *, is_last: bool = False) -> None:
        """An unfinished line waits, since it may end in a secret, unless it is a prompt: silence follows."""
        is_whole = is_last or time.monotonic() - self._heard > FIRST_WAIT / 2
        end = len(self.held) if is_whole else max(self.held.rfind(b"\n"), self.held.rfind(b"\r")) + 1
        if len(self.held) - end > _MOST_HELD // 2:
            end = len(self.held)
        if end and (shown := self._treat(bytes(self.held[:end]))):
            self.ends_line = shown.endswith(b"\n")
            write_all(self._target, shown)
        del self.held[:end]

    def hand_over(self) -> None:
        """Something that the command left running still writes here, and a closed pipe would kill it."""
        with suppress(OSError):
            _spawn(["cat"], {0: self.source, 1: self._target})


def write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            time.sleep(0.01)


def run(words: Sequence[str], treated: Sequence[int], treat: Treatment) -> tuple[int, bool]:
    """The command's return code, and whether standard error stands at the start of a line.

    Of the descriptors 1 and 2, those in `treated` go through `treat`. Raises `OSError` if it cannot start.
    """
    streams = {descriptor: _Stream(descriptor, treat) for descriptor in treated[:1]}
    if len(treated) == 2:  # one pipe for both where they have one reader, which keeps their order
        streams[2] = streams[1] if os.path.sameopenfile(1, 2) else _Stream(2, treat)
    sinks = {descriptor: stream.sink for descriptor, stream in streams.items()}
    early: list[int] = []
    _catch_signals(early.append)
    child = _Child(words, sinks)
    _catch_signals(lambda number: _forward(child, number))
    for number in early:
        child.send(number)
    for sink in set(sinks.values()):
        os.close(sink)
    try:
        _relay(child, list(dict.fromkeys(streams.values())), treat.prepare)
    except BrokenPipeError:  # nobody reads any more, which the command learns as it would without hdr
        for stream in set(streams.values()):
            os.close(stream.source)
    return child.wait(), 2 not in streams or streams[2].ends_line


def _spawn(words: Sequence[str], sinks: dict[int, int]) -> int:
    copies = [(os.POSIX_SPAWN_DUP2, sink, descriptor) for descriptor, sink in sinks.items()]
    environment = _first_environment()
    return os.posix_spawnp(
        words[0], list(words), environment, file_actions=copies, setsigdef=_IGNORED_BY_PYTHON
    )


def _first_environment() -> dict[bytes, bytes]:
    """Python adds LC_CTYPE to its own environment where the locale is C."""
    environment = dict(os.environb)
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        first = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
        environment.pop(b"LC_CTYPE", None)
        environment.update({name: value for name, value in first.items() if name == b"LC_CTYPE"})
    return environment


def _catch_signals(handle: Callable[[int], None]) -> None:
    for number in _FORWARDED:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: handle(number))


def _forward(child: _Child, number: int) -> None:
    """A terminal sends its signals to the command itself, and a second Ctrl-C means more than the first."""
    if number not in _FROM_KEYBOARD or not _is_in_foreground():
        child.send(number)


def _is_in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _relay(child: _Child, streams: list[_Stream], prepare: Callable[[], None]) -> None:
    started = time.monotonic()
    due, give_up, is_prepared = started + FIRST_WAIT, None, False
    reading = {stream.source: stream for stream in streams}
    while reading and (give_up is None or time.monotonic() < give_up):
        if give_up is None and child.has_ended():
            give_up = time.monotonic() + _LINGER
        elif give_up is None and not is_prepared and time.monotonic() > started + _BRIEF:
            prepare()
            is_prepared = True
        for source in select.select(list(reading), [], [], 0.05)[0]:
            if not reading[source].read():
                del reading[source]
        now = time.monotonic()
        if give_up is None and (now >= due or any(len(stream.held) > _MOST_HELD for stream in streams)):
            for stream in streams:
                stream.flush()
            due = now + min(max(FIRST_WAIT, now - started), _LONGEST_WAIT)
    for stream in streams:
        stream.flush(is_last=True)
        if stream.source in reading:
            stream.hand_over()


def end_as(code: int) -> NoReturn:
    """Exit with the command's status, or die of the signal that it died of."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(as_status(code))  # nothing is buffered, and tearing the interpreter down takes time


def as_status(code: int) -> int:
    """A return code as a shell reports it."""
    return 128 - code if code < 0 else code
