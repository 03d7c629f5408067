"""What hdr's installer last wrote to each settings file, so that no call which ran meanwhile is blamed."""

import os

from hdr.state.home import State, digest

_FOLDER = "installed"
_MAX_VERSIONS = 10


def note_installer_write(state: State, path: str, old: bytes | None, new: bytes) -> None:
    versions = _versions(state, path)
    if versions[-1:] != [digest(old or b"")]:  # something else has changed the file since the last write
        versions = [digest(old or b"")]
    (state.folder / _FOLDER).write(_name(path), {"digests": [*versions, digest(new)][-_MAX_VERSIONS:]})


def is_change_by_installer(state: State, path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether the installer alone made `new` out of `old`, in one write or in several."""
    versions = _versions(state, path)
    return versions[-1:] == [digest(new or b"")] and digest(old or b"") in versions[:-1]


def _versions(state: State, path: str) -> list[str]:
    return list((state.folder / _FOLDER).read_or_empty(_name(path)).get("digests", ()))


def _name(path: str) -> str:
    return f"{digest(os.path.realpath(path))[:16]}.json"
