"""Starts the server, carries lines between it and the client, and ends when either of them does."""

import os
import queue
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from hdr.mcp.guard import Guard
from hdr.mcp.hook_client import tell_person
from hdr.output.runner import write_all
from hdr.util.errors import HdrError

_POLL_SECONDS = 0.2
# A server gets this long to end after its input is closed, and again after SIGTERM. Clients wait 2 s each.
_GRACE_SECONDS = 1.5
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Relay:
    """It uses bare file descriptors, since a thread that is blocked in a buffer hangs Python's exit."""

    def __init__(self, command: Sequence[str], guard: Guard) -> None:
        self._guard, self._parent = guard, os.getppid()
        self._signal = 0
        for number in _ENDING_SIGNALS:
            signal.signal(number, self._note_signal)
        (stdin, self._to_server), (self._from_server, stdout) = os.pipe(), os.pipe()
        try:
            # A group of its own, so that the program behind a launcher such as npx can be ended too.
            self._server = subprocess.Popen(command, stdin=stdin, stdout=stdout, process_group=0)
        except OSError as error:
            raise HdrError(f"cannot start {command[0]}: {error.strerror}", hint=_advice(command[0])) from None
        os.close(stdin)
        os.close(stdout)
        # The client's lines wait here, so that its end is seen even if the server has stopped reading.
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output_lock = threading.Lock()
        self._input_ended, self._all_passed_on = False, False
        self._is_broken = threading.Event()  # the client no longer reads, or the proxy has failed

    def run(self) -> int:
        """Returns the server's exit status as a shell gives it, or 0 if hdr ended it after the client."""
        self._start(self._read_client)
        self._start(self._pass_to_server)
        replies = self._start(self._pass_to_client)
        while not self._has_ended(_POLL_SECONDS) and replies.is_alive() and not self._is_client_done():
            pass
        was_stopped = self._stop_server()
        while replies.is_alive() and not self._is_broken.is_set() and not self._signal:
            replies.join(_POLL_SECONDS)
        if self._signal:
            return 128 + self._signal
        status = 0 if was_stopped else self._server.returncode
        return status if status >= 0 else 128 - status

    def _note_signal(self, number: int, _frame: object) -> None:
        self._signal = number

    def _is_client_done(self) -> bool:
        """A script may close its output and still wait for the answers."""
        if self._signal or self._is_broken.is_set():
            return True
        has_all_answers = self._all_passed_on and not self._guard.is_waiting
        return self._input_ended and (has_all_answers or os.getppid() != self._parent or _has_no_reader(1))

    def _stop_server(self) -> bool:
        """Returns whether that took a signal."""
        self._requests.put(b"")
        if self._has_ended(0 if self._signal else _GRACE_SECONDS):
            return False
        for number in (self._signal or signal.SIGTERM, signal.SIGKILL):
            with suppress(OSError):  # it has ended. macOS says EPERM of a group that holds only a zombie
                os.killpg(self._server.pid, number)
            deadline = time.monotonic() + _GRACE_SECONDS
            while time.monotonic() < deadline:
                if self._server.poll() is not None and not _has_members(self._server.pid):
                    return True
                time.sleep(0.02)
        return True

    def _has_ended(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._server.wait(seconds)
        return self._server.returncode is not None

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def work_or_end() -> None:
            try:
                work()
            except Exception as error:
                tell_person(f"hdr mcp failed, and ends its server: {type(error).__name__}: {error}")
                self._is_broken.set()

        thread = threading.Thread(target=work_or_end, daemon=True)
        thread.start()
        return thread

    def _read_client(self) -> None:
        for line in _lines(0, lambda: False):
            self._requests.put(line)
        self._requests.put(b"")
        self._input_ended = True

    def _pass_to_server(self) -> None:
        """In order, so that a cancellation never arrives before its call."""
        with suppress(BrokenPipeError):
            while (line := self._requests.get()) and not self._signal:
                passed, answer = self._guard.from_client(line)
                self._write_to_client(answer)
                write_all(self._to_server, passed)
        os.close(self._to_server)
        self._all_passed_on = True

    def _pass_to_client(self) -> None:
        # A child of the server may keep the pipe open after the server's end.
        for line in _lines(self._from_server, lambda: self._server.returncode is not None):
            self._write_to_client(self._guard.from_server(line))

    def _write_to_client(self, line: bytes) -> None:
        try:
            if line:
                with self._output_lock:
                    write_all(1, line)
        except OSError:
            self._is_broken.set()


def _advice(program: str) -> str:
    if "://" in program and " " not in program:
        return "hdr mcp guards only a server that it starts as a program, not one at a URL."
    if " " in program and not os.path.exists(program):
        return "Give the program and each of its arguments as separate words."
    if program.startswith("~"):
        return "No shell expands `~` here, so write the path in full."
    return "Give the server's full path if the client starts hdr with a short PATH."


def _lines(descriptor: int, has_writer_ended: Callable[[], bool]) -> Iterator[bytes]:
    """Each line with its newline, however long it is. The last one may have none."""
    unfinished = bytearray()
    while True:
        had_ended = has_writer_ended()
        if not select.select([descriptor], [], [], _POLL_SECONDS)[0]:
            if had_ended:
                break
            continue
        try:
            chunk = os.read(descriptor, 1 << 16)
        except ConnectionResetError:  # Node gives its children sockets
            break
        if not chunk:
            break
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([unfinished, end, b"\n"])
            unfinished.clear()
        unfinished += rest
    if unfinished:
        yield bytes(unfinished)


def _has_no_reader(descriptor: int) -> bool:
    if not hasattr(select, "poll"):  # some builds of Python for macOS
        return False
    poller = select.poll()
    poller.register(descriptor, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True
