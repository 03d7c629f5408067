"""What git says of one work tree, asked once however many effects of a call reach into it."""

from __future__ import annotations

import os
from weakref import WeakKeyDictionary, proxy

from hdr.repo import WorkTree
from hdr.util.paths import is_under, path_prefixes
from hdr.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.repo import Status, StatusEntry

_MOST_HASHED = 300
_SURVEYS: WeakKeyDictionary[Workspace, dict[str, Survey]] = WeakKeyDictionary()


def survey_of(root: str, workspace: Workspace) -> Survey:
    surveys = _SURVEYS.setdefault(workspace, {})
    if root not in surveys:
        surveys[root] = Survey(root, proxy(workspace))
    return surveys[root]


class Survey:
    def __init__(self, root: str, workspace: Workspace) -> None:
        self._workspace = workspace
        self.tree = (
            workspace.tree if workspace.tree and root == workspace.root else WorkTree(root, workspace.environ)
        )
        self._fold = str.casefold if os.path.lexists(f"{root}/.GIT") else str
        self._indexes: dict[Status, dict[str, list[StatusEntry]]] = {}
        self._tracked: set[str] | None = None
        self._hidden: dict[str, str] | None = None

    def entries(self, name: str, pathspecs: Sequence[str], *, ignored: bool) -> list[StatusEntry]:
        """The lines of `git status` at or under a root-relative path, or the listed folder that holds it."""
        status = self.tree.status(pathspecs, ignored=ignored)
        if name == ".":
            return status.entries
        if status not in self._indexes:
            index = self._indexes[status] = {}
            for entry in status.entries:
                for path in path_prefixes(self._fold(entry.path.rstrip("/"))):
                    index.setdefault(path, []).append(entry)
        index, name = self._indexes[status], self._fold(name)
        above = [index[path][0] for path in reversed(path_prefixes(name)) if len(index.get(path, ())) == 1]
        return index.get(name) or [
            entry for entry in above[:1] if name.startswith(self._fold(entry.path)) and entry.path[-1] == "/"
        ]

    def tracks_in(self, folder: str) -> bool:
        if self._tracked is None:
            folders = {os.path.dirname(name) for name in self.tree.files()}
            self._tracked = {path for folder in folders for path in path_prefixes(folder)}
        return folder in self._tracked

    def hidden_edits(self, name: str, tags: str) -> list[str]:
        """Edited files at or under a path that `git status` leaves out, by their tags in `ls-files -v`."""
        if self._hidden is None:
            flagged = self.tree.flagged_files()
            paths = [path for path in flagged if _is_regular(f"{self.tree.root}/{path}")][:_MOST_HASHED]
            ids = self.tree.git("hash-object", "--", *paths).decode().split() if paths else []
            indexed = self.tree.index_files() if paths else {}
            self._hidden = {
                path: flagged[path] for path, id in zip(paths, ids, strict=True) if id != indexed[path].id
            }
        return [p for p, tag in self._hidden.items() if tag in tags and (name == "." or is_under(p, name))]

    def agents(self, names: Sequence[str], session_key: str) -> set[str]:
        """Those of the files that are an agent's."""
        from hdr.snapshots.authorship import agent_made

        # The session's own project knows a file of another work tree by its path from there.
        by_path = {self._workspace.relative(f"{self.tree.root}/{name}"): name for name in names}
        made = {by_path[path] for path in agent_made(self._workspace, session_key, by_path)}
        if self.tree is not self._workspace.tree:
            made |= agent_made(Workspace(self.tree.root, self._workspace.environ), session_key, names)
        return made


def _is_regular(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
