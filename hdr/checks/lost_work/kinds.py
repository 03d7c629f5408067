"""What a file's name says about whether a program is expected to rewrite or remove it."""

import os
import re

from hdr.path_kinds import (
    OUTPUT_FOLDERS,
    is_cache,
    is_editor_state,
    is_output,
    is_written_by_hand,
    marked_folder,
)
from hdr.util.paths import read_lists

_LISTS = {name: " ".join(rows).split() for name, rows in read_lists(__file__, "kinds.txt").items()}
_SOURCES = [pair.split("<") for pair in _LISTS["compiled"]]
_TEST_DATA = re.compile(r"(^|[/._-])(test|testing|e2e|cache)([._-]|$)")
_HASHED_NAME = re.compile(r"[.-](?=[\w-]*[\dA-Z])[\w-]{8,}\.\w+$")


def is_regenerated(root: str, path: str, *, is_ignored: bool) -> bool:
    """Whether tools keep this file up to date, so that it is nobody's work."""
    name = os.path.basename(path)
    if is_cache(path) or is_output(name) or name.endswith(tuple(_LISTS["regenerated"])):
        return True
    if any(f"/{folder}/" in f"/{path}" for folder in _LISTS["folders"]) or marked_folder(root, path):
        return True
    if not is_ignored:
        return False
    if is_output(path) or is_editor_state(path) or (_TEST_DATA.search(name) and not is_written_by_hand(path)):
        return True
    if name.endswith(tuple(_LISTS["bundled"])) and _HASHED_NAME.search(name):
        return True
    stems = [(path.removesuffix(ending), source) for ending, source in _SOURCES if path.endswith(ending)]
    return any(os.path.exists(f"{root}/{stem}{source}") for stem, source in stems)


def is_in_output_folder(path: str) -> bool:
    return path.partition("/")[0] in OUTPUT_FOLDERS


def is_data(path: str) -> bool:
    return path.lower().endswith(tuple(_LISTS["data"]))
