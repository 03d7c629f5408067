"""What a file's name says about whether a program is expected to rewrite or remove it."""

import os
import re

from hdr.harnesses import is_editor_or_harness_state
from hdr.path_kinds import (
    OUTPUT_FOLDERS,
    SQLITE_ENDINGS,
    is_cache,
    is_output,
    is_written_by_hand,
    marked_folder,
)
from hdr.util.paths import read_lists

_LISTS = {name: " ".join(rows).split() for name, rows in read_lists(__file__, "kinds.txt").items()}
_SOURCES = [pair.split("<") for pair in _LISTS["compiled"]]
_TEST_DATABASE = re.compile(r"(^|[._-])(test|testing|e2e|cache)[._-]")
_HASHED_NAME = re.compile(r"[.-](?=[\w-]*[\dA-Z])[\w-]{8,}\.\w+$")


def is_regenerated(root: str, path: str, *, is_ignored: bool) -> bool:
    """Whether tools keep this file up to date, so that it is nobody's work."""
    name = os.path.basename(path)
    if is_cache(path) or name.endswith(tuple(_LISTS["regenerated"])) or marked_folder(root, path):
        return True
    if ".local." in name and is_editor_or_harness_state(path):
        return True  # `hdr uninstall` removes such a file together with the rule that ignores it
    if not is_ignored:
        return is_output(name) and not is_written_by_hand(name)
    if (
        is_output(path)
        or is_editor_or_harness_state(path)
        or any(f"/{each}/" in f"/{path}" for each in _LISTS["folders"])
    ):
        return True
    if name.endswith(SQLITE_ENDINGS) and _TEST_DATABASE.search(name):
        return True
    if name.endswith(tuple(_LISTS["bundled"])) and _HASHED_NAME.search(name):
        return True
    if path.startswith("public/") and os.path.exists(f"{root}/static/{path.removeprefix('public/')}"):
        return True  # a site generator has copied it
    stems = [(path.removesuffix(ending), source) for ending, source in _SOURCES if path.endswith(ending)]
    return any(os.path.exists(f"{root}/{stem}{source}") for stem, source in stems)


def is_in_output_folder(path: str) -> bool:
    return path.partition("/")[0] in OUTPUT_FOLDERS


def is_data(path: str) -> bool:
    return path.lower().endswith(tuple(_LISTS["data"]))
