"""macOS finds a file under any letter case and Unicode form of its name, and `realpath` keeps the typed one.

Nothing imports this on other systems.
"""

from __future__ import annotations

import os

from hdr.util.text import composed, folded

# macOS shows this volume's folders at the root too, without a symbolic link.
_DATA_VOLUME = "/System/Volumes/Data"
_listings: dict[str, frozenset[str]] = {}


def stored_spelling(path: str) -> str:
    """A resolved path as the disk spells it. Within a work tree it is composed, as Git reports names."""
    if path.startswith(f"{_DATA_VOLUME}/"):
        top = "/" + path.split("/")[4]
        path = path.removeprefix(_DATA_VOLUME) if os.path.isdir(top) else path
    stored, is_in_work_tree = "", False
    for name in filter(None, path.split("/")):
        name = _stored_name(stored or "/", name)
        is_in_work_tree = is_in_work_tree or ".git" in _listings.get(stored or "/", ())
        stored += f"/{composed(name) if is_in_work_tree else name}"
    return stored or "/"


def _stored_name(folder: str, name: str) -> str:
    if name in _listings.get(folder, ()):
        return name
    exists = os.path.lexists(os.path.join(folder, name))
    try:
        if exists or folder not in _listings:
            _listings[folder] = frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return name
    if not exists or name in _listings[folder]:
        return name
    return next((each for each in _listings[folder] if folded(each) == folded(name)), name)
