"""Runs one command and passes on its treated output, its signals and its end."""

import errno
import os
import resource
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
# A command that goes on is heard from after this many seconds, then at growing intervals.
FIRST_WAIT = 8.0
_LONGEST_WAIT = 60.0
_MOST_HELD = 16_000_000
_LINGER = 0.25  # for output that a child of the command writes just after its end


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
            copies = [(os.POSIX_SPAWN_DUP2, self.source, 0), (os.POSIX_SPAWN_DUP2, self._target, 1)]
            os.posix_spawnp("cat", ["cat"], os.environ, file_actions=copies, setsigdef=[signal.SIGPIPE])


def write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            time.sleep(0.01)


def run(words: Sequence[str], treated: Sequence[int], treat: Callable[[bytes], bytes]) -> tuple[int, bool]:
    """The command's return code, and whether standard error stands at the start of a line.

    Of the descriptors 1 and 2, those in `treated` go through `treat`. Raises `OSError` if it cannot start.
    """
    streams = {descriptor: _Stream(descriptor, treat) for descriptor in treated[:1]}
    if len(treated) == 2:  # one pipe for both where they have one reader, which keeps their order
        streams[2] = streams[1] if os.path.sameopenfile(1, 2) else _Stream(2, treat)
    sinks = {descriptor: stream.sink for descriptor, stream in streams.items()}
    early: list[int] = []
    _catch_signals(early.append)
    child = _start(words, sinks.get(1), sinks.get(2))
    _catch_signals(lambda number: _forward(child, number))
    for number in early:
        child.send_signal(number)
    for sink in set(sinks.values()):
        os.close(sink)
    try:
        _relay(child, list(dict.fromkeys(streams.values())))
    except BrokenPipeError:  # nobody reads any more, which the command learns as it would without hdr
        for stream in set(streams.values()):
            os.close(stream.source)
    return child.wait(), 2 not in streams or streams[2].ends_line


def _start(words: Sequence[str], stdout: int | None, stderr: int | None) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            words, stdout=stdout, stderr=stderr, close_fds=False, env=_first_environment()
        )
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # As in a shell, a script with no `#!` line goes to sh.
    return _start(["/bin/sh", shutil.which(words[0]) or words[0], *words[1:]], stdout, stderr)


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


def _forward(child: subprocess.Popen[bytes], number: int) -> None:
    """A terminal sends its signals to the command itself, and a second Ctrl-C means more than the first."""
    if number not in _FROM_KEYBOARD or not _is_in_foreground():
        child.send_signal(number)


def _is_in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _relay(child: subprocess.Popen[bytes], streams: list[_Stream]) -> None:
    started = time.monotonic()
    due, give_up = started + FIRST_WAIT, None
    with selectors.DefaultSelector() as selector:
        for stream in streams:
            selector.register(stream.source, selectors.EVENT_READ, stream)
        while selector.get_map() and (give_up is None or time.monotonic() < give_up):
            if give_up is None and child.poll() is not None:
                give_up = time.monotonic() + _LINGER
            for key, _ in selector.select(0.05):
                if not key.data.read():
                    selector.unregister(key.fd)
            now = time.monotonic()
            if give_up is None and (now >= due or any(len(stream.held) > _MOST_HELD for stream in streams)):
                for stream in streams:
                    stream.flush()
                due = now + min(max(FIRST_WAIT, now - started), _LONGEST_WAIT)
        for stream in streams:
            stream.flush(is_last=True)
            if stream.source in selector.get_map():
                stream.hand_over()


def end_as(code: int) -> NoReturn:
    """Exit with the command's status, or die of the signal that it died of."""
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    raise SystemExit(as_status(code))


def as_status(code: int) -> int:
    """A return code as a shell reports it."""
    return 128 - code if code < 0 else code
