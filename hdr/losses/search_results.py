"""Predicts the files from which a search of a folder would show lines."""

import os
import re
from collections.abc import Iterator, Sequence

from hdr.effects.model import Effect, Search
from hdr.effects.regexes import search_regexes
from hdr.repo import WorkTree, find_root
from hdr.shell.globs import matches
from hdr.util import timed_regex
from hdr.util.paths import path_prefixes, read_bytes, relative
from hdr.workspace import Workspace

_MAX_BYTES = 32 << 20  # after reading this much, the remaining files are assumed to match
_TYPE_ENDINGS = {"rust": "rs", "python": "py", "ruby": "rb", "markdown": "md", "yaml": "y*ml", "ts": "ts*"}


def files_shown(effect: Effect, files: Sequence[str], workspace: Workspace) -> list[str]:
    """Those of `files` that the search opens and finds a match in. Raises `GitError`."""
    folder, search = effect.path or "/", effect.search or Search()
    globs = [pattern for glob in search.globs for pattern in _simple_patterns(glob)]
    included = [glob for glob in globs if not glob.startswith("!")]
    excluded = [glob[1:] for glob in globs if glob.startswith("!")]
    names = {path: relative(path, folder) for path in files}
    candidates = [path for path in names if not included or _matches_any(names[path], included)]
    opened = [path for path in candidates if not _matches_any(names[path], excluded)]
    shown = list(_files_with_match(opened, search))
    if shown and not search.includes_ignored and find_root(folder):
        listed = set(WorkTree(folder, workspace.environ).files(untracked=True))
        return [path for path in shown if names[path] in listed]
    return shown


def _files_with_match(paths: Sequence[str], search: Search) -> Iterator[str]:
    bytes_left, regexes = _MAX_BYTES, search_regexes(search)
    for path in paths:
        try:
            bytes_left -= os.path.getsize(path)
            text = (read_bytes(path) or b"").decode(errors="replace") if regexes and bytes_left >= 0 else None
            if text is None or any(
                timed_regex.search(s.pattern, text, s.flags | re.MULTILINE) for s in regexes
            ):
                yield path
        except OSError:
            continue  # the search cannot read it either
        except timed_regex.SlowPattern:
            regexes = []
            yield path


def _simple_patterns(glob: str) -> list[str]:
    """Turn a file type, or a glob with `**` or `{a,b}`, into simple patterns."""
    if glob.startswith("type:"):
        return ["*." + _TYPE_ENDINGS.get(glob[5:], glob[5:])]
    before, _, rest = glob.replace("**/", "").removesuffix("/**").rstrip("/").partition("{")
    choices, _, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")]


def _matches_any(name: str, patterns: list[str]) -> bool:
    subjects = [*name.split("/"), *path_prefixes(name)] if patterns else []
    return any(matches(pattern.removeprefix("./"), subject) for pattern in patterns for subject in subjects)
