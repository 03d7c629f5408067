"""Filters a command's output outside a hook: for `hdr run`, and for a harness's shell prefix."""

from __future__ import annotations

import fcntl
import os
import stat
from contextlib import suppress
from functools import cached_property

from hdr.output.filtering import MIN_CHARACTERS, filter_text, is_requested_content
from hdr.output.originals import as_bytes
from hdr.programs.catalogue import built_in_catalogue
from hdr.util.hints import TYPE_CHECKING, Mapping
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.gate.policy_data import OutputSettings

_MASK_ONLY: OutputSettings = {"mask": True, "shorten": False, "repeats": False, "drop": [], "keep": []}


class CommandFilter:
    """Call it with each part of the output. If the policy or the plan fails to load, it only masks."""

    def __init__(self, command: str) -> None:
        self._command = command
        try:
            self.workspace = Workspace(os.getcwd(), os.environ)
        except FileNotFoundError:  # the directory was removed
            self.workspace = Workspace("/", os.environ)

    def __call__(self, raw: bytes) -> bytes:
        text = raw.decode(errors="surrogateescape")
        # The command may have written a `.env` file since the last part.
        workspace = Workspace(self.workspace.cwd, os.environ)
        is_content = len(text) < MIN_CHARACTERS or "\0" in text or not self.shortens
        filtered = filter_text(workspace, self._settings, text, is_content=is_content, may_use_temp=True)
        return raw if filtered.text is None else as_bytes(filtered.text)

    def preload(self) -> None:
        """Imports the code for long output while the command is still running, to save time at its end."""
        with suppress(Exception):
            if self.shortens:
                import hdr.output.shortening.shorten  # noqa: F401

    @property
    def shortens(self) -> bool:
        return self._settings["shorten"] and not self._shows_content

    @cached_property
    def _settings(self) -> OutputSettings:
        from hdr.policy.active import active_policy

        try:
            return active_policy(self.workspace).settings["output"]
        except Exception:
            return _MASK_ONLY

    @cached_property
    def _shows_content(self) -> bool:
        from hdr.effects.plan import plan_call
        from hdr.events import Call
        from hdr.policy.active import active_policy

        try:
            call = Call("", "shell", "", self.workspace.cwd, command=self._command)
            plan = plan_call(
                call, self.workspace, active_policy(self.workspace).programs, reads_scripts=False
            )
        except Exception:
            return True
        return is_requested_content(plan)


def is_read_by_person_or_harness(descriptor: int, environ: Mapping[str, str]) -> bool:
    """False for a file or another program, whose bytes must not change, and whenever it is unknown."""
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
    from hdr.harnesses import harness_collecting_in

    try:
        return harness_collecting_in(_path_of(descriptor), environ)
    except OSError:
        return None


def _path_of(descriptor: int) -> str:
    if get_path := getattr(fcntl, "F_GETPATH", None):  # macOS, where a path has at most 1,024 bytes
        return os.fsdecode(fcntl.fcntl(descriptor, get_path, bytes(1024)).partition(b"\0")[0])
    return os.readlink(f"/proc/self/fd/{descriptor}")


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
