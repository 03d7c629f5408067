"""Lists the running processes, from /proc on Linux and from `ps` elsewhere."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hdr.util.child_process import ChildProcess
from hdr.util.errors import HdrError
from hdr.util.text import is_macos

_TIMEOUT_SECONDS = 5
_FOLDERS = ("/bin", "/usr/bin", "/usr/sbin")  # macOS has `lsof` in the last, which a short PATH lacks


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    group: int
    user: int
    started: float  # like `time.time()`, to within `start_precision()`
    name: str  # Linux cuts it to 15 characters
    command_line: str


Table = dict[int, Process]


def has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def start_precision() -> float:
    """In seconds."""
    return 0.02 if has_proc() else 1.5


def running_processes() -> Table:
    """Those that have ended and wait for their parent are left out. Raises `HdrError`."""
    return {process.pid: process for process in (from_proc() if has_proc() else from_ps())}


def ancestors(process: Process, table: Table) -> list[Process]:
    """The process itself, its parent, and so on."""
    chain = [process]
    while (parent := table.get(chain[-1].parent)) and parent not in chain:
        chain.append(parent)
    return chain


def own_ancestors(table: Table) -> list[Process]:
    """The same for this process. It is empty if the table lacks it."""
    return ancestors(table[os.getpid()], table) if os.getpid() in table else []


def from_proc() -> list[Process]:
    uptime = float(Path("/proc/uptime").read_text().split()[0])
    booted, ticks = time.time() - uptime, os.sysconf("SC_CLK_TCK")
    found = []
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        folder = Path("/proc", pid)
        with suppress(OSError, IndexError):  # it has ended meanwhile
            head, _, tail = os.fsdecode((folder / "stat").read_bytes()).rpartition(")")
            name, fields = head.partition("(")[2], tail.split()
            line = os.fsdecode((folder / "cmdline").read_bytes()).replace("\0", " ").strip()
            if fields[0] != "Z":
                started, user = booted + int(fields[19]) / ticks, folder.stat().st_uid
                found.append(
                    Process(int(pid), int(fields[1]), int(fields[2]), user, started, name, line or name)
                )
    return found


def from_ps() -> list[Process]:
    """A name and a command line can both hold spaces, so each needs a listing in which it comes last."""
    names = dict(line.strip().partition(" ")[::2] for line in _ps_columns("pid", "comm"))
    now, found = time.time(), []
    for line in _ps_columns("pid", "ppid", "pgid", "uid", "etime", "state", "args"):
        with suppress(ValueError):
            pid, parent, group, user, age, state, command_line = line.split(None, 6)
            name = os.path.basename(names.get(pid, "").strip()).removeprefix("-")  # as in `-zsh`
            if name and not state.startswith("Z"):
                numbers = int(pid), int(parent), int(group), int(user)
                found.append(Process(*numbers, now - _seconds(age), name, command_line))
    if not found:
        raise HdrError("`ps` lists no processes")
    return found


def _ps_columns(*names: str) -> list[str]:
    """Each gets its own `-o`, since by POSIX all that follows `=` is the column's heading."""
    return output_of("ps", "-Aww", *[word for name in names for word in ("-o", f"{name}=")])


def _seconds(age: str) -> int:
    """`age` is `[[DAYS-]HOURS:]MINUTES:SECONDS`."""
    parts = reversed(age.replace("-", ":").split(":"))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))


def output_of(*command: str) -> list[str]:
    """The lines that a program of the system prints. Raises `HdrError`."""
    program = next(filter(os.path.isfile, [f"{folder}/{command[0]}" for folder in _FOLDERS]), command[0])
    # In the C locale, `ps` and `lsof` print escapes for every letter that is not ASCII.
    locale = "UTF-8" if is_macos() else "C.UTF-8"
    try:
        child = ChildProcess([program, *command[1:]], {"PATH": os.defpath, "LC_CTYPE": locale})
        return list(map(os.fsdecode, child.finish(b"", _TIMEOUT_SECONDS)[1].splitlines()))
    except OSError as error:
        cause = "it took too long" if isinstance(error, TimeoutError) else error
        raise HdrError(f"`{command[0]}` gave no list of processes: {cause}") from None


def has_variable(process: Process, name: str) -> bool:
    """Whether the process was started with this environment variable. False where hdr may not look."""
    with suppress(OSError, HdrError):
        if has_proc():
            return f"\0{name}=".encode() in b"\0" + Path(f"/proc/{process.pid}/environ").read_bytes()
        return f" {name}=" in "".join(output_of("ps", "-Eww", "-o", "args=", "-p", str(process.pid)))
    return False


def working_folder(process: Process) -> str:
    """An empty string where hdr may not look."""
    with suppress(OSError, HdrError):
        if has_proc():
            return os.readlink(f"/proc/{process.pid}/cwd")
        lines = output_of("lsof", "-a", "-d", "cwd", "-Fn", "-p", str(process.pid))
        return next((line[1:] for line in lines if line.startswith("n")), "")
    return ""
