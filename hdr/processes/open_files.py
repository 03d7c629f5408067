"""The network sockets and files that processes have open, from /proc on Linux and from `lsof` elsewhere."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hdr.processes.table import has_proc, output_of
from hdr.util.paths import is_under


@dataclass(frozen=True)
class Socket:
    pid: int
    protocol: str  # `tcp` or `udp`
    port: int
    peer_port: int  # 0 if it is not connected

    @property
    def is_listening(self) -> bool:
        return not self.peer_port


def open_sockets() -> list[Socket]:
    return sockets_from_proc() if has_proc() else sockets_from_lsof()


def sockets_from_proc() -> list[Socket]:
    by_link = {}
    for table in ("tcp", "tcp6", "udp", "udp6"):
        with suppress(OSError):
            for fields in map(str.split, Path("/proc/net", table).read_text().splitlines()[1:]):
                port, peer_port = (int(address.rpartition(":")[2], 16) for address in fields[1:3])
                by_link[f"socket:[{fields[9]}]"] = table[:3], port, peer_port
    return [Socket(pid, *by_link[link]) for pid, link in _links() if link in by_link]


def sockets_from_lsof() -> list[Socket]:
    found, pid, protocol = [], 0, ""
    for line in output_of("lsof", "-nP", "-i", "-FpPn"):
        key, value = line[:1], line[1:]
        if key == "p":
            pid = int(value)
        elif key == "P":
            protocol = value.lower()
        elif key == "n":
            port, peer_port = (address.rpartition(":")[2] for address in value.partition("->")[::2])
            if port.isdecimal():
                found.append(Socket(pid, protocol, int(port), int(peer_port or 0)))
    return found


def users_of(path: str, *, recursive: bool = False) -> set[int]:
    """The processes that have a file open, or that work in a folder."""
    if not has_proc():
        return {int(line) for line in output_of("lsof", "-t", "+D" if recursive else "--", path)}
    return {pid for pid, link in _links() if link == path or (recursive and is_under(link, path))}


def _links() -> Iterator[tuple[int, str]]:
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):  # it has ended, or is another user's
            for name in ["cwd", "exe", *[f"fd/{number}" for number in os.listdir(f"/proc/{pid}/fd")]]:
                with suppress(OSError):
                    yield int(pid), os.readlink(f"/proc/{pid}/{name}")
