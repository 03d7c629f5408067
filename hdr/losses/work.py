"""The uncommitted work that an effect reaches in one work tree."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, GitSelection, Loss
from hdr.losses import places
from hdr.losses.survey import Survey, survey_of
from hdr.losses.unversioned import files_in
from hdr.path_kinds import OUTPUT_FOLDERS, is_cache, is_output, is_program, marked_folder
from hdr.repo import StatusEntry, find_root
from hdr.shell.globs import matches
from hdr.util.paths import is_under, relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.workspace import Workspace

_NO_SELECTION = GitSelection()
_UNTRACKED, _IGNORED = "??", "!!"
# Some projects commit these by mistake, and then they change with every run.
_CHURN = (".pyc", ".DS_Store", ".coverage", ".tsbuildinfo")


def loss_of_work(effect: Effect, path: str, root: str, workspace: Workspace, session_key: str) -> Loss:
    if effect.kind == "delete" and path.endswith(("/__pycache__", *_CHURN)):
        return Loss("nothing")
    survey = survey_of(root, workspace)
    removes_tree = effect.kind == "delete" and path == root and not effect.git
    if removes_tree and (loss := _loss_of_clone(root, workspace)):
        return loss
    work, data = [], []
    for entry in _entries(effect, path, survey):
        inner = f"{root}/{entry.path}".rstrip("/")
        if _is_disposable(entry, survey) or not _holds_work(entry, effect, inner):
            continue
        if os.path.lexists(f"{inner}/.git"):
            if _removes_repository(entry, effect):
                whole = Effect("delete", inner, name="remove", recursive=True)
                if (loss := loss_of_work(whole, inner, inner, workspace, session_key)).kind != "nothing":
                    return loss
        elif entry.code == _IGNORED:
            data += [name for file in files_in(inner) if not is_output(name := relative(file, root))]
        else:
            work.append(entry.path)
    work += _hidden_edits(effect, path, survey)
    if not work and not data:
        return Loss("nothing")
    agents = set() if _is_tree_wide(effect, path, root) else survey.agents(work + data, session_key)
    for kind, names in (("person", work), ("local-data", data)):
        if lost := [f"{root}/{name}" for name in names if name not in agents]:
            return Loss(kind, lost)
    return Loss("agent", [f"{root}/{name}" for name in work + data])


def _hidden_edits(effect: Effect, path: str, survey: Survey) -> list[str]:
    """git's own discards overwrite a file that is `assume-unchanged`, and spare one with `skip-worktree`."""
    git, root = effect.git or _NO_SELECTION, survey.tree.root
    if effect.kind == "discard" and (effect.name != "tracked" or git.keeps_unstaged):
        return []
    names = survey.hidden_edits(relative(path, root), "h" if effect.kind == "discard" else "hSs")
    if names and git.pathspecs:
        picked = survey.tree.files(git.pathspecs)
        names = [name for name in names if name in picked]
    return [name for name in names if f"{root}/{name}" not in effect.change.backed_up]


def files_picked(effect: Effect, path: str, workspace: Workspace) -> list[str]:
    """The files that git would change, of those at or under `path`."""
    root = find_root(path)
    if root is None:
        return []
    survey = survey_of(root, workspace)
    if effect.kind == "discard":
        paths = [f"{root}/{entry.path}".rstrip("/") for entry in _entries(effect, path, survey)]
        return [file for path in paths for file in files_in(path) or [path]]
    pathspecs = (effect.git or _NO_SELECTION).pathspecs or [":(literal)" + relative(path, root)]
    return [f"{root}/{name}" for name in survey.tree.files(pathspecs)]


def _loss_of_clone(root: str, workspace: Workspace) -> Loss | None:
    """What removing a whole repository costs; None where that depends on its uncommitted work."""
    from hdr.losses.history import loss_of_repository

    if not os.path.isdir(f"{root}/.git"):
        return None  # a linked work tree or a submodule, whose history is kept elsewhere
    if not places.in_project(root, workspace):
        return Loss("outside", [root])
    if is_output(workspace.relative(root)):
        return Loss("nothing")
    loss = loss_of_repository(root, workspace)
    return None if loss.kind == "nothing" else loss


def _removes_repository(entry: StatusEntry, effect: Effect) -> bool:
    if effect.kind == "delete":
        return True
    return entry.code in (_UNTRACKED, _IGNORED) and not (effect.git and effect.git.skips_repositories)


def _is_tree_wide(effect: Effect, path: str, root: str) -> bool:
    git = effect.git or _NO_SELECTION
    if git.whole_tree or effect.change.emptied_folder == root:
        return True
    is_gits = effect.kind == "discard" or effect.git
    return bool(is_gits) and path == root and not git.pathspecs and not git.aborts


def _entries(effect: Effect, path: str, survey: Survey) -> list[StatusEntry]:
    """The lines of `git status` that the effect reaches. A path in a listed folder gets a line of its own."""
    name = relative(path, survey.tree.root)
    kinds = {effect.name} if effect.kind == "discard" else {"tracked", "untracked", "ignored"}
    git = effect.git or _NO_SELECTION
    if effect.kind == "delete" and effect.git:
        kinds = {"tracked", *(["untracked"] if git.newly_added else [])}
    if git.overwrites_untracked and os.path.isfile(path):
        kinds.add("untracked")
    reached = []
    for entry in survey.entries(name, git.pathspecs, ignored="ignored" in kinds):
        kind = {_UNTRACKED: "untracked", _IGNORED: "ignored"}.get(entry.code, "tracked")
        file = max(f"{survey.tree.root}/{entry.path}".rstrip("/"), path, key=len)
        if kind in kinds and _is_loose(file, kind, effect) and not _is_spared(entry, effect, name, survey):
            is_above = name != "." and len(entry.path.rstrip("/")) < len(name)
            is_own = is_above and not _is_disposable(entry, survey)
            reached.append(StatusEntry(entry.code, name) if is_own else entry)
    return reached


def _is_loose(file: str, kind: str, effect: Effect) -> bool:
    """Whether the effect still reaches this work after the call's earlier git commands."""
    git = effect.git or _NO_SELECTION
    is_new_to_git = kind == "untracked" and effect.kind == "delete" and effect.git
    if is_new_to_git and not any(is_under(file, added) for added in git.newly_added):
        return False
    saved = [
        name for place, kinds in effect.change.saved_by_git.items() if is_under(file, place) for name in kinds
    ]
    is_patched = "patched" in saved and kind == "tracked" and effect.kind == "discard"
    return kind not in saved and not (is_patched and not git.staged)


def _is_spared(entry: StatusEntry, effect: Effect, name: str, survey: Survey) -> bool:
    """What `git clean` leaves: its `-e` patterns and, without `-d`, folders in which nothing is tracked."""
    git = effect.git or _NO_SELECTION
    for pattern in [pattern.strip("/") for pattern in git.excluded]:
        if is_under(entry.path, pattern) or any(matches(pattern, part) for part in entry.path.split("/")):
            return True
    folder = os.path.dirname(entry.path)
    if not git.skips_folders or folder in ("", name):
        return False
    return entry.path.endswith("/") or (entry.code == _UNTRACKED and not survey.tracks_in(folder))


def _holds_work(entry: StatusEntry, effect: Effect, path: str) -> bool:
    """Whether the effect takes content of which git has no copy in a commit."""
    git = effect.git or _NO_SELECTION
    if any(is_under(path, copied) for copied in effect.change.backed_up):
        return False
    if entry.code in (_UNTRACKED, _IGNORED):
        return os.path.lexists(path) and not os.path.islink(path)
    if entry.code == "UU":
        return not git.picks_side and not (git.aborts and _has_conflict_markers(path))
    staged, unstaged = entry.code[0] in "MAT", entry.code[1] in "MAT"
    if git.keeps_unstaged:
        return staged
    # A staged change outlives its file, but the person would find the file gone all the same.
    return unstaged or (staged and (effect.kind != "discard" or git.staged))


def _has_conflict_markers(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return b"\n=======" in file.read(4 << 20)
    except OSError:
        return True


def _is_disposable(entry: StatusEntry, survey: Survey) -> bool:
    root, name = survey.tree.root, entry.path
    if entry.code not in (_UNTRACKED, _IGNORED):
        return name.endswith(_CHURN)
    if is_output(name) if entry.code == _IGNORED else is_cache(name):
        return True
    top = name.partition("/")[0]
    folder = top if top in OUTPUT_FOLDERS and top != name else marked_folder(root, name)
    return (bool(folder) and not survey.tracks_in(folder)) or is_program(f"{root}/{name}")
