"""The uncommitted work that an effect reaches in one work tree, by `git status`."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, Loss
from hdr.losses import places
from hdr.losses.disposable import OUTPUT_FOLDERS, is_cache, is_output, looks_built
from hdr.losses.unversioned import files_in
from hdr.paths import is_under, relative
from hdr.repo import Entry, WorkTree, find_root
from hdr.shell.patterns import matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.workspace import Workspace


def tree_at(root: str, ws: Workspace) -> WorkTree:
    return ws.tree if ws.tree and root == ws.root else WorkTree(root, ws.environ)


def loss_of_work(effect: Effect, path: str, root: str, ws: Workspace, session_key: str) -> Loss:
    tree = tree_at(root, ws)
    removes_tree = effect.kind == "delete" and path == root and not effect.extra.get("only_tracked")
    if removes_tree and os.path.isdir(f"{root}/.git"):
        from hdr.losses.history import loss_of_repository

        if not places.in_project(root, ws):
            return Loss("outside", [root])
        if is_output(ws.relative(root)):
            return Loss("nothing")
        if (loss := loss_of_repository(root, ws)).kind != "nothing":
            return loss
    work, data = [], []
    for entry in _entries(effect, path, tree):
        inner = f"{root}/{entry.path}".rstrip("/")
        if _is_disposable(entry, tree) or not _holds_work(entry, effect, inner):
            continue
        if inner != root and os.path.lexists(f"{inner}/.git"):
            if effect.kind == "delete" or (
                entry.code in ("??", "!!") and not effect.extra.get("skips_repositories")
            ):
                whole = Effect("delete", inner, name="remove", recursive=True)
                if (loss := loss_of_work(whole, inner, inner, ws, session_key)).kind != "nothing":
                    return loss
        elif entry.code != "!!":
            work.append(entry.path)
        else:
            data += [relative(file, root) for file in files_in(inner) if not is_output(relative(file, root))]
    if not work and not data:
        return Loss("nothing")
    is_named = (
        path != root or "pathspecs" in effect.extra or effect.extra.get("gives_up") or removes_tree
    ) and not (effect.extra.get("tree_wide") or effect.extra.get("empties") == root)
    agents = _agents(tree, work + data, ws, session_key) if is_named else set()
    for kind, names in (("person", work), ("local-data", data)):
        if lost := [f"{root}/{name}" for name in names if name not in agents]:
            return Loss(kind, lost)
    return Loss("agent", [f"{root}/{name}" for name in work + data])


def _agents(tree: WorkTree, names: list[str], ws: Workspace, session_key: str) -> set[str]:
    from hdr.snapshots.authorship import agent_made
    from hdr.workspace import Workspace

    # This project's steps know a file of another work tree by its path from here.
    by_path = {ws.relative(f"{tree.root}/{name}"): name for name in names}
    made = {by_path[path] for path in agent_made(ws, session_key, by_path)}
    if tree is not ws.tree:
        made |= agent_made(Workspace(tree.root, ws.environ), session_key, names)
    return made


def _entries(effect: Effect, path: str, tree: WorkTree) -> list[Entry]:
    """The lines of `git status` that the effect reaches. For a path in a listed folder, a line of its own."""
    extra, name = effect.extra, relative(path, tree.root)
    is_tracked = extra.get("only_tracked") or (effect.kind == "discard" and effect.name == "tracked")
    codes = {"untracked": ("??",), "ignored": ("!!",)}.get(effect.name, ())
    wants_ignored = not is_tracked and effect.name != "untracked"
    fold = str.casefold if _ignores_case(tree.root) else str
    reached = []
    for entry in tree.status(extra.get("pathspecs", ()), ignored=wants_ignored).entries:
        listed = entry.path.rstrip("/")
        if (codes and entry.code not in codes) or _is_spared(entry, effect, name, tree):
            continue
        if is_tracked and entry.code == "??" and not (extra.get("overwrites_untracked") and listed == name):
            continue
        if name == "." or is_under(fold(listed), fold(name)):
            reached.append(entry)
        elif is_under(fold(name), fold(listed)):
            reached.append(entry if _is_disposable(entry, tree) else Entry(entry.code, name))
    return reached


def _ignores_case(root: str) -> bool:
    return os.path.lexists(f"{root}/.GIT")


def _is_spared(entry: Entry, effect: Effect, name: str, tree: WorkTree) -> bool:
    """What `git clean` leaves: its `-e` patterns and, without `-d`, folders in which nothing is tracked."""
    for pattern in [pattern.strip("/") for pattern in effect.extra.get("spared", ())]:
        if is_under(entry.path, pattern) or any(matches(pattern, part) for part in entry.path.split("/")):
            return True
    folder = os.path.dirname(entry.path)
    if not effect.extra.get("skips_folders") or folder in ("", name):
        return False
    return entry.path.endswith("/") or (entry.code == "??" and not _tracks_anything_in(folder, tree))


def _tracks_anything_in(folder: str, tree: WorkTree) -> bool:
    return bool(tree.paths("ls-files", "-z", "--", f":(literal){folder}"))


def _holds_work(entry: Entry, effect: Effect, path: str) -> bool:
    """Whether the effect takes content of which git has no copy in a commit."""
    extra = effect.extra
    if entry.code in ("??", "!!"):
        return os.path.lexists(path) and not os.path.islink(path)
    if entry.code == "UU":
        return not extra.get("picks_side") and not (extra.get("gives_up") and _has_conflict_markers(path))
    staged, unstaged = entry.code[0] in "MAT", entry.code[1] in "MAT"
    if extra.get("keeps_unstaged"):
        return staged
    # A staged change outlives its file, but removing the file still drops it from the person's sight.
    return unstaged or (staged and (effect.kind != "discard" or bool(extra.get("staged"))))


def _has_conflict_markers(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return b"\n=======" in file.read(4 << 20)
    except OSError:
        return True


def _is_disposable(entry: Entry, tree: WorkTree) -> bool:
    if entry.code == "!!":
        return is_output(entry.path) or looks_built(tree.root, entry.path)
    if is_cache(entry.path):
        return True
    if entry.code != "??":
        return False
    top = entry.path.partition("/")[0]
    if top in OUTPUT_FOLDERS and top != entry.path and not _tracks_anything_in(top, tree):
        return True
    return looks_built(tree.root, entry.path)


def files_picked(effect: Effect, path: str, ws: Workspace) -> list[str]:
    root = find_root(path)
    if root is None:
        return []
    tree = tree_at(root, ws)
    if effect.kind == "discard":
        names = [entry.path for entry in _entries(effect, path, tree)]
        return [
            file for name in names for file in files_in(f"{root}/{name}".rstrip("/")) or [f"{root}/{name}"]
        ]
    pathspecs = effect.extra.get("pathspecs") or [":(literal)" + relative(path, root)]
    return [f"{root}/{name}" for name in tree.paths("ls-files", "-z", "--", *pathspecs)]
