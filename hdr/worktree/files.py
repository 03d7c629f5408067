"""A project's files as they are on disk, and as a call would leave them."""

from __future__ import annotations

import os

from hdr.effects.model import CHANGING_KINDS, Effect, Plan
from hdr.path_kinds import is_cache
from hdr.repo import GitError
from hdr.util.errors import HdrError
from hdr.util.hints import Sequence, fast_dataclass
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

_MAX_EDITED_BYTES = 16 << 20  # an edit of a larger file is not worked out


class Unpredictable(Exception):
    """What becomes of the file is not known until the call has run."""


@fast_dataclass
class Files:
    """The work tree. Paths are from its root."""

    root: str

    def read(self, path: str) -> bytes | None:
        return read_bytes(self.resolve(path))

    def exists(self, path: str) -> bool:
        return os.path.exists(self.resolve(path))

    def resolve(self, path: str) -> str:
        resolved = os.path.realpath(f"{self.root}/{path}")
        if not is_under(resolved, self.root):
            raise HdrError(f"{path} leaves the project through a symlink")
        return resolved


class FilesAfter(Files):
    """The work tree once a plan has run. Raises `Unpredictable` if the plan does not show a result."""

    def __init__(self, root: str, plan: Plan) -> None:
        super().__init__(root)
        changes = [effect for effect in plan.effects if effect.kind in CHANGING_KINDS]
        self._changes = [each for each in changes if each.path is not None and each.name != "mode"]

    def effects_on(self, path: str) -> list[Effect]:
        """The effects that reach a path, or something under it, in their order."""
        names = (os.path.normpath(f"{self.root}/{path}"), os.path.realpath(f"{self.root}/{path}"))
        return [effect for effect in self._changes if any(_overlaps(effect, name) for name in names)]

    def read(self, path: str) -> bytes | None:
        effects, file = self.effects_on(path), self.resolve(path)
        is_known = not (effects and os.path.isfile(file) and os.path.getsize(file) > _MAX_EDITED_BYTES)
        content = read_bytes(file) if is_known else None
        for effect in effects:
            if effect.kind == "delete":
                content, is_known = None, True
            elif effect.edit and (is_known or (effect.edit.content is not None and not effect.edit.append)):
                current = None if content is None else content.decode(errors="surrogateescape")
                text = effect.edit.result(current)
                content, is_known = (text or "").encode(errors="surrogateescape"), text is not None
            else:
                is_known = False
        if not is_known:
            raise Unpredictable
        return content

    def exists(self, path: str) -> bool:
        found = super().exists(path)
        for effect in self.effects_on(path):
            if effect.kind == "discard":
                raise Unpredictable
            if effect.kind == "write":
                found = True
            elif _reaches(effect, f"{self.root}/{path}") or _reaches(effect, self.resolve(path)):
                found = False
        return found


def may_write_anywhere(effect: Effect) -> bool:
    """Whether it is the run of a program that may write any file. What git writes has effects of its own."""
    run = effect.by if effect.kind == "run" and effect.name != "git" else None
    return run is not None and run.opaque and not run.is_wrapper


def project_files_under(workspace: Workspace, path: str) -> list[str]:
    """The files at or under an absolute path in the project that Git does not ignore, from the root."""
    if workspace.tree is None or not os.path.lexists(path):
        return []
    listing = workspace.tree.files([f":(literal){workspace.relative(path)}"], untracked=True)
    return [name for name in listing if os.path.lexists(f"{workspace.root}/{name}")]


def ignored_or_cached(workspace: Workspace, paths: Sequence[str]) -> set[str]:
    """Those of the paths from the root that Git ignores, or that are a tool's cache. They need not exist."""
    if workspace.tree is None or not paths:
        return set()
    caches = set(filter(is_cache, paths))
    request = b"".join([os.fsencode(f"./{path}") + b"\0" for path in paths])
    try:
        answer = workspace.tree.git("check-ignore", "-z", "--stdin", stdin=request)
    except GitError:  # `check-ignore` also fails when no path is ignored
        return caches
    return caches | {os.fsdecode(name)[2:] for name in answer.split(b"\0") if name}


def _reaches(effect: Effect, path: str) -> bool:
    target = effect.path or ""
    return path == target or ((effect.recursive or effect.name == "move") and is_under(path, target))


def _overlaps(effect: Effect, path: str) -> bool:
    return _reaches(effect, path) or is_under(effect.path or "", path)
