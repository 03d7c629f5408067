"""Helpers for paths and files, on plain strings: `pathlib` is too slow to import on the hook path."""

from __future__ import annotations

import os

from hdr.util.hints import TYPE_CHECKING, Container, Iterator, Mapping
from hdr.util.text import is_macos

if TYPE_CHECKING:
    from typing import IO

_MAX_COMPARED_BYTES = 1 << 20


def is_under(path: str, folder: str) -> bool:
    """Whether the absolute `path` is `folder` or lies in it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def relative(path: str, folder: str) -> str:
    """`path` relative to `folder`: `.` for the folder itself, and unchanged if it is outside the folder."""
    if path == folder:
        return "."
    return path[len(folder.rstrip("/")) + 1 :] if is_under(path, folder) else path


def without_private_prefix(path: str) -> str:
    """macOS keeps /etc, /tmp and /var under /private."""
    return path.removeprefix("/private") if path.startswith("/private/") else path


def path_prefixes(path: str) -> list[str]:
    """`a`, `a/b` and `a/b/c` for the relative path `a/b/c`."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]


def parent_folders(path: str) -> Iterator[str]:
    """`a/b` and then `a` for the path `a/b/c`. The root is left out."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, places: Container[str]) -> bool:
    """Whether `places` has the path or a folder above it. The empty path contains every relative path."""
    if path in places or ("" in places and not path.startswith("/")):
        return True
    return any(folder in places for folder in parent_folders(path))


def is_real_folder(path: str) -> bool:
    """Whether the path is a folder, and not a symlink to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def as_stored(resolved: str) -> str:
    """The one spelling of a path that has no symbolic links, where the system accepts several."""
    if not is_macos():
        return resolved
    from hdr.util.spelling import stored_spelling

    return stored_spelling(resolved)


def real_path(path: str) -> str:
    """Use it for a path that an agent or a person typed, which is compared with others."""
    return as_stored(os.path.realpath(path))


def home_of(environ: Mapping[str, str]) -> str:
    return real_path(environ.get("HOME") or os.path.expanduser("~"))


def with_tilde(path: str, home: str) -> str:
    """`~/a` for a path in the home directory, and any other path as it is."""
    return "~" + path[len(home) :] if home != "/" and is_under(path, home) else path


def expand_tilde(path: str, home: str) -> str:
    return home + path[1:] if path == "~" or path.startswith("~/") else path


def xdg_folder(environ: Mapping[str, str], variable: str, default: str) -> str:
    """An XDG base folder. The specification says to ignore a relative value."""
    given = environ.get(variable, "")
    return real_path(given if given.startswith("/") else os.path.join(home_of(environ), default))


def read_bytes(path: str) -> bytes | None:
    """A regular file's bytes, or None where there is none. Never waits on a pipe or a device."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def have_same_content(one: str, other: str) -> bool:
    """False for files that are too large to compare quickly."""
    try:
        if not os.path.getsize(one) == os.path.getsize(other) < _MAX_COMPARED_BYTES:
            return False
        content = read_bytes(one)
        return content is not None and content == read_bytes(other)
    except (OSError, ValueError):
        return False


def read_lists(module_file: str, name: str) -> dict[str, list[str]]:
    """Reads a data file beside a module, for hook code, which cannot afford to import `tomllib`.

    Each list is a name on a line of its own, then an item on each indented line. Other lines start with `#`.
    """
    with open(f"{module_file.rpartition('/')[0]}/{name}", "rb", buffering=0) as file:
        lines = file.read().decode().splitlines()
    lists: dict[str, list[str]] = {}
    items: list[str] = []
    for line in filter(None, lines):
        if line[0] == " ":
            items.append(line.strip())
        elif line[0] != "#":
            items = lists[line] = []
    return lists


def read_capped_lines(file: IO[bytes], max_bytes: int = 16 << 20) -> Iterator[bytes]:
    """Each line of the file, cut off after `max_bytes`."""
    while line := file.readline(max_bytes):
        rest = line
        while len(rest) == max_bytes and not rest.endswith(b"\n"):
            rest = file.readline(max_bytes)
        yield line if rest is line or not rest else line + b"\n"


def write_atomically(path: str, content: bytes, *, mode: int | None = None) -> None:
    """Writes the whole file or nothing. With no `mode`, an existing file keeps its own."""
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name[:100]}.{os.getpid()}.hdr-draft")
    if mode is None and os.path.exists(path):
        mode = os.stat(path).st_mode & 0o7777
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        with open(os.open(draft, flags, 0o666 if mode is None else 0o600), "wb") as file:
            file.write(content)
            if mode is not None:
                os.fchmod(file.fileno(), mode)
        os.replace(draft, path)
    except BaseException:
        if os.path.lexists(draft):
            os.unlink(draft)
        raise


def last_lines(path: str, max_bytes: int) -> list[bytes]:
    """The lines at the end of a file, of which the first may be cut; none if it cannot be read."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - max_bytes))
                return file.read(max_bytes).split(b"\n")
    except OSError:
        pass
    return []


def current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"
