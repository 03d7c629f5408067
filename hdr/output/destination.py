"""Finds out where an output stream goes: to a person or a harness, or else to a file or another program."""

from __future__ import annotations

import os
import stat

from hdr.programs.catalogue import built_in_catalogue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def is_read_by_person_or_harness(descriptor: int, environ: Mapping[str, str]) -> bool:
    """False also if that is unknown, since bytes that a program reads must not change."""
    try:
        status = os.fstat(descriptor)
    except OSError:
        return False
    if os.isatty(descriptor):
        return True
    if stat.S_ISREG(status.st_mode):
        return collecting_harness(descriptor, environ) is not None
    if not os.path.isdir("/proc/self/fd"):
        return stat.S_ISSOCK(status.st_mode)  # Node and Bun capture through sockets, and shells use pipes
    return (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)) and not _is_shell_pipe(status)


def collecting_harness(descriptor: int, environ: Mapping[str, str]) -> str | None:
    """The harness that collects output in the file that is open as `descriptor`, if any does."""
    from hdr.harnesses.registry import harness_collecting_in

    try:
        return harness_collecting_in(os.readlink(f"/proc/self/fd/{descriptor}"), environ)
    except OSError:
        return None


def _is_shell_pipe(pipe: os.stat_result) -> bool:
    """Whether the nearest ancestor that does not write to this pipe is a shell: it made `|` or `$(...)`."""
    process = os.getppid()
    while process > 0:
        if not any(_writes_to(pipe, process, descriptor) for descriptor in (1, 2)):
            name = _program_name(process)
            # On Alpine, `sh` is a link to busybox.
            return name == "busybox" or "shell" in built_in_catalogue().find(name).traits
        try:
            with open(f"/proc/{process}/stat", "rb") as file:
                process = int(file.read().rpartition(b")")[2].split()[1])
        except OSError:
            break
    return False


def _writes_to(pipe: os.stat_result, process: int, descriptor: int) -> bool:
    try:
        return os.path.samestat(pipe, os.stat(f"/proc/{process}/fd/{descriptor}"))
    except OSError:
        return False


def _program_name(process: int) -> str:
    try:
        return os.path.basename(os.readlink(f"/proc/{process}/exe")).removesuffix(" (deleted)")
    except OSError:
        return ""
