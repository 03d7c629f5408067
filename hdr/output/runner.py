"""Runs the command of `hdr run`, and passes on its filtered output, signals and exit status."""

from __future__ import annotations

import errno
import os
import select
import signal
import time
from contextlib import suppress

from hdr.util.hints import TYPE_CHECKING, Callable, NoReturn, Sequence

if TYPE_CHECKING:
    from hdr.output.command_filter import CommandFilter

_KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
_FORWARDED_SIGNALS = (*_KEYBOARD_SIGNALS, signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
# The output of a long-running command is flushed after this many seconds, then at growing intervals.
_FIRST_FLUSH_SECONDS = 8.0
_MAX_FLUSH_SECONDS = 60.0
_MAX_BUFFERED_BYTES = 16_000_000
_LINGER_SECONDS = 0.25  # for output that a child of the command writes just after its end
_PRELOAD_AFTER_SECONDS = 0.1  # so that a quick command does not wait for hdr's imports
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class _CommandProcess:
    """The running command. `subprocess` would take as long to import as Python takes to start."""

    def __init__(self, words: Sequence[str], redirects: dict[int, int]) -> None:
        self.code: int | None = None
        if not words[0]:
            raise FileNotFoundError
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, no status is kept
        try:
            self._pid = _spawn(words, redirects)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # As in a shell, a script with no `#!` line goes to sh.
            self._pid = _spawn(["/bin/sh", "-c", 'exec "$0" "$@"', *words], redirects)

    def has_ended(self, *, wait: bool = False) -> bool:
        if self.code is None:
            pid, status = os.waitpid(self._pid, 0 if wait else os.WNOHANG)
            self.code = os.waitstatus_to_exitcode(status) if pid else None
        return self.code is not None

    def send(self, number: int) -> None:
        if self.code is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)


class _FilteredStream:
    """A pipe from the command, whose content is buffered, filtered and written to the descriptor `target`."""

    def __init__(self, target: int, output_filter: Callable[[bytes], bytes]) -> None:
        self.read_end, self.write_end = os.pipe()
        self.buffer = bytearray()
        self.ends_line = True
        self._target, self._filter = target, output_filter
        self._last_read = 0.0

    def read(self) -> bool:
        piece = os.read(self.read_end, 1 << 20)
        self.buffer += piece
        self._last_read = time.monotonic()
        return bool(piece)

    def flush(self, *, is_last: bool = False) -> None:
        """Keeps back an unfinished line, which may end in half a secret, unless it seems to be a prompt."""
        is_prompt = time.monotonic() - self._last_read > _FIRST_FLUSH_SECONDS / 2
        end = max(self.buffer.rfind(b"\n"), self.buffer.rfind(b"\r")) + 1
        if is_last or is_prompt or len(self.buffer) - end > _MAX_BUFFERED_BYTES // 2:
            end = len(self.buffer)
        if end and (shown := self._filter(bytes(self.buffer[:end]))):
            self.ends_line = shown.endswith(b"\n")
            write_all(self._target, shown)
        del self.buffer[:end]

    def pass_to_cat(self) -> None:
        """Lets `cat` copy the rest. A process that the command left running would die of a closed pipe."""
        with suppress(OSError):
            _spawn(["cat"], {0: self.read_end, 1: self._target})


def write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def run(words: Sequence[str], filtered: Sequence[int], output_filter: CommandFilter) -> tuple[int, bool]:
    """The command's return code, and whether standard error is at the start of a line.

    `filtered` lists which of the descriptors 1 and 2 to filter. Raises `OSError` if it cannot start.
    """
    streams = {descriptor: _FilteredStream(descriptor, output_filter) for descriptor in filtered[:1]}
    if len(filtered) == 2:  # one pipe for both where they have one reader, which keeps their order
        streams[2] = streams[1] if os.path.sameopenfile(1, 2) else _FilteredStream(2, output_filter)
    redirects = {descriptor: stream.write_end for descriptor, stream in streams.items()}
    early_signals: list[int] = []
    _catch_signals(early_signals.append)
    child = _CommandProcess(words, redirects)
    _catch_signals(lambda number: _forward(child, number))
    for number in early_signals:
        child.send(number)
    for write_end in set(redirects.values()):
        os.close(write_end)
    try:
        _relay(child, list(dict.fromkeys(streams.values())), output_filter.preload)
    except BrokenPipeError:  # the reader has gone; close the pipes, so that the command notices too
        for stream in set(streams.values()):
            os.close(stream.read_end)
    child.has_ended(wait=True)
    return child.code or 0, 2 not in streams or streams[2].ends_line


def _spawn(words: Sequence[str], redirects: dict[int, int]) -> int:
    copies = [(os.POSIX_SPAWN_DUP2, write_end, descriptor) for descriptor, write_end in redirects.items()]
    environment = _original_environment()
    return os.posix_spawnp(
        words[0], list(words), environment, file_actions=copies, setsigdef=_IGNORED_BY_PYTHON
    )


def _original_environment() -> dict[bytes, bytes]:
    """The environment that hdr was started with. Python adds LC_CTYPE to its own if the locale is C."""
    environment = dict(os.environb)
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        original = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
        environment.pop(b"LC_CTYPE", None)
        environment.update({name: value for name, value in original.items() if name == b"LC_CTYPE"})
    return environment


def _catch_signals(handle: Callable[[int], None]) -> None:
    for number in _FORWARDED_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: handle(number))


def _forward(child: _CommandProcess, number: int) -> None:
    """Skips signals that the terminal already sent to the command, which would see two Ctrl-Cs."""
    if number not in _KEYBOARD_SIGNALS or not _is_in_foreground():
        child.send(number)


def _is_in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _relay(child: _CommandProcess, streams: list[_FilteredStream], preload: Callable[[], None]) -> None:
    """Copies the streams until they close, or until shortly after the command ends."""
    started = time.monotonic()
    next_flush, deadline, is_preloaded = started + _FIRST_FLUSH_SECONDS, None, False
    reading = {stream.read_end: stream for stream in streams}
    while reading and (deadline is None or time.monotonic() < deadline):
        if deadline is None and child.has_ended():
            deadline = time.monotonic() + _LINGER_SECONDS
        elif deadline is None and not is_preloaded and time.monotonic() > started + _PRELOAD_AFTER_SECONDS:
            preload()
            is_preloaded = True
        for read_end in select.select(list(reading), [], [], 0.05)[0]:
            if not reading[read_end].read():
                del reading[read_end]
        now = time.monotonic()
        is_full = any(len(stream.buffer) > _MAX_BUFFERED_BYTES for stream in streams)
        if deadline is None and (now >= next_flush or is_full):
            for stream in streams:
                stream.flush()
            next_flush = now + min(max(_FIRST_FLUSH_SECONDS, now - started), _MAX_FLUSH_SECONDS)
    for stream in streams:
        stream.flush(is_last=True)
        if stream.read_end in reading:
            stream.pass_to_cat()


def exit_like_command(code: int) -> NoReturn:
    """Exit with the command's status, or die of the signal that it died of."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(shell_status(code))  # nothing is buffered, and tearing the interpreter down takes time


def shell_status(code: int) -> int:
    """A return code as a shell reports it."""
    return 128 - code if code < 0 else code
