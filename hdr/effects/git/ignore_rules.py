"""What Git will ignore after the call's own changes to `.gitignore` and `.git/info/exclude`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from hdr.effects.git.written_content import content_after
from hdr.effects.model import Effect
from hdr.repo import WorkTree
from hdr.util.paths import path_prefixes

_EXCLUDE_FILE = ".git/info/exclude"


def ignored_after(tree: WorkTree, paths: Sequence[str], changes: Mapping[str, Sequence[Effect]]) -> list[str]:
    """Those of the paths that Git then ignores. `changes` is by ignore file. Paths are from the root."""
    folders = {folder for path in paths for folder in path_prefixes(os.path.dirname(path.rstrip("/")))}
    with TemporaryDirectory() as copy:  # it gets only the ignore files
        for folder in {"", *folders}:
            name = os.path.join(folder, ".gitignore")
            content = content_after(f"{tree.root}/{name}", changes.get(name, ()))
            if not folder and _EXCLUDE_FILE in changes:
                excluded = content_after(f"{tree.root}/{_EXCLUDE_FILE}", changes[_EXCLUDE_FILE])
                content = excluded + b"\n" + content
            if content:
                Path(copy, folder).mkdir(parents=True, exist_ok=True)
                Path(copy, name).write_bytes(content)
        return tree.ignored_among(paths, rules_from=copy)
