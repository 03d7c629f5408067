"""The files that a search of a folder would open.

Its `extra["globs"]` choose files, or with `!` leave out files and folders, and `type:NAME` is a file type of
ripgrep's. `extra["ignored"]` says whether it looks at what git ignores.
"""

from __future__ import annotations

import os

from hdr.losses.disposable import is_cache
from hdr.repo import WorkTree, find_root
from hdr.shell.patterns import matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.model import Effect
    from hdr.workspace import Workspace

_MOST_FILES = 50_000
_ENDINGS = {"rust": "rs", "python": "py", "ruby": "rb", "markdown": "md", "yaml": "y*ml", "ts": "ts*"}


def files_searched(effect: Effect, folder: str, ws: Workspace) -> list[str]:
    globs = [pattern for glob in effect.extra["globs"] for pattern in _patterns(glob)]
    chosen = [glob for glob in globs if not glob.startswith("!")]
    spared = [glob[1:] for glob in globs if glob.startswith("!")]
    if effect.extra["ignored"] or find_root(folder) is None:
        names = _walk(folder)
    else:
        names = WorkTree(folder, ws.environ).paths("ls-files", "-z", "-co", "--exclude-standard")
    return [
        os.path.join(folder, name)
        for name in names
        if (not chosen or _fits(name, chosen)) and not _fits(name, spared)
    ]


def _patterns(glob: str) -> list[str]:
    if glob.startswith("type:"):
        return ["*." + _ENDINGS.get(glob[5:], glob[5:])]
    before, _, rest = glob.replace("**/", "").removesuffix("/**").rstrip("/").partition("{")
    choices, _, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")]


def _fits(name: str, patterns: list[str]) -> bool:
    parts = name.split("/")
    subjects = (
        [*parts, *["/".join(parts[:length]) for length in range(2, len(parts) + 1)]] if patterns else []
    )
    return any(matches(pattern.removeprefix("./"), subject) for pattern in patterns for subject in subjects)


def _walk(top: str) -> list[str]:
    names: list[str] = []
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name != ".git" and not is_cache(name)]
        names += [os.path.join(folder, name)[len(top) :].lstrip("/") for name in files]
        if len(names) > _MOST_FILES:
            break
    return names
