"""A child process with a time limit. Importing `subprocess` costs more than a small `git status`."""

from __future__ import annotations

import os
import select
import time

from hdr.util.hints import Mapping

_SIGKILL = 9
_running: set[int] = set()


def kill_running() -> None:
    """Call this before exiting early. Each child has its own process group, so nothing else would kill it."""
    for pid in list(_running):
        _kill_group(pid)


def _kill_group(pid: int) -> None:
    try:
        os.killpg(pid, _SIGKILL)
    except OSError:
        pass  # it has ended. macOS says EPERM of a group that holds only a zombie


class ChildProcess:
    """Starts at once. Either `finish` or `close` must follow."""

    def __init__(self, command: list[str], environ: Mapping[str, str]) -> None:
        (stdin, to_child), (self._out, stdout), (self._err, stderr) = os.pipe(), os.pipe(), os.pipe()
        self._writing = [to_child]
        self._pid = 0
        child_ends = (stdin, stdout, stderr)
        actions = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate(child_ends)]
        try:
            self._pid = os.posix_spawnp(command[0], command, environ, file_actions=actions, setpgroup=0)
            _running.add(self._pid)
        except OSError:
            self.close()
            raise
        finally:
            for descriptor in child_ends:
                os.close(descriptor)

    def finish(self, stdin: bytes, timeout: float) -> tuple[int, bytes, bytes]:
        """Its exit status, stdout and stderr. Raises `TimeoutError`."""
        received: dict[int, list[bytes]] = {self._out: [], self._err: []}
        reading, unsent, deadline = list(received), memoryview(stdin), time.monotonic() + timeout
        try:
            os.set_blocking(self._writing[0], False)
            while reading:
                if self._writing and not unsent:
                    os.close(self._writing.pop())
                left = max(0, deadline - time.monotonic())
                readable, writable, _ = select.select(reading, self._writing, [], left)
                if not readable and not writable:
                    raise TimeoutError
                if writable:
                    unsent = self._send(unsent)
                for descriptor in readable:
                    received[descriptor].append(os.read(descriptor, 1 << 16))
                    if not received[descriptor][-1]:
                        reading.remove(descriptor)
            return self._wait(), b"".join(received[self._out]), b"".join(received[self._err])
        finally:
            self.close()

    def close(self) -> None:
        if self._pid:
            _kill_group(self._pid)
            self._wait()
        for descriptor in (self._out, self._err, *self._writing):
            os.close(descriptor)

    def _wait(self) -> int:
        status = os.waitpid(self._pid, 0)[1]
        _running.discard(self._pid)
        self._pid = 0
        return os.waitstatus_to_exitcode(status)

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._writing[0], unsent[: 1 << 16]) :]
        except BrokenPipeError:
            return unsent[:0]
