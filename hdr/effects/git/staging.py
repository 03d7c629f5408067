"""Which files each `git commit` of a call takes, after the call's earlier writes and git commands."""

from __future__ import annotations

import os

from hdr.effects.git.branches import branches_before, steps_before
from hdr.effects.git.pathspecs import selects
from hdr.effects.model import Effect, GitStep, Run
from hdr.repo import WorkTree
from hdr.util.hints import Iterable, Sequence, fast_dataclass
from hdr.util.paths import is_under, relative

_MAX_FORCED_FILES = 5_000


@fast_dataclass
class TakenFile:
    """A file that a commit adds or changes. The names of objects are for `WorkTree.blobs`."""

    path: str  # from the work tree's root
    object: str  # `:0:PATH` in the index, or `REVISION:PATH`. Empty if it is taken from the disk
    parent_object: str  # the version that it replaces, which is missing for a new file
    writes: Sequence[Effect] = ()  # the call's own writes to it, which the disk does not show yet
    is_committed: bool = False  # it is only taken over from a commit that is amended or undone
    staged_by: Run | None = None  # the call's command that takes it from the disk


def files_taken(
    step: GitStep, new_tree: WorkTree | None = None, followed: Iterable[str] = ()
) -> list[TakenFile]:
    """The files that a `git commit` adds or changes. Raises `GitError`.

    `new_tree` stands for the step's repository if the call has yet to make it. The paths in `followed` are
    listed whenever the commit selects them, also if they are unchanged or deleted.
    """
    tree = step.tree or new_tree
    if tree is None:
        return []
    index = _Index(tree, followed)
    for earlier in steps_before(step):
        if earlier.place == step.place or (new_tree and is_under(earlier.place or "/", tree.root)):
            index.apply(earlier)
    index.apply(step)
    return sorted(index.last_commit or (), key=lambda file: file.path)


class _Index:
    """The index and the files on disk, as far as they differ from HEAD. Paths are from the root."""

    def __init__(self, tree: WorkTree, followed: Iterable[str]) -> None:
        self._tree, self._followed = tree, set(followed)
        self._run: Run | None = None  # of the step that is being applied
        entries = tree.status().entries
        staged = [e for e in entries if e.code[0] in ("MATD" if e.path in self._followed else "MAT")]
        self._staged = {e.path: self._file(e.path, f":0:{e.path}") for e in staged}
        self._edited = {e.path for e in entries if e.code[1] in "MATU"}  # tracked, and not as in the index
        self._untracked = {e.path for e in entries if e.code == "??" and not e.path.endswith("/")}
        self._new = self._untracked | {e.path for e in entries if "A" in e.code}  # HEAD lacks these
        self._writes: dict[str, list[Effect]] = {}
        self._seen_effects = 0
        self._ignore_changes: dict[str, list[Effect]] = {}  # the call's own, by ignore file
        self._stashed: list[tuple[set[str], set[str]]] = []  # the edited and the untracked files of each
        self._removals: list[GitStep] = []  # the `git rm` commands since the last commit
        self.last_commit: list[TakenFile] | None = None  # of the call

    def _file(self, path: str, object: str) -> TakenFile:
        return TakenFile(path, object, f"HEAD:{path}")

    def _selected(self, step: GitStep, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if selects(step.pathspecs, f"{self._tree.root}/{path}")]

    def apply(self, step: GitStep) -> None:
        self._run = step.run
        self._apply_file_effects(step.earlier_effects[self._seen_effects :])
        self._seen_effects = len(step.earlier_effects)
        self._edited |= self._followed - self._untracked
        arguments, subcommand = step.arguments, step.subcommand
        if arguments.has("--dry-run") or (subcommand != "commit" and arguments.has("-n")):
            return
        if arguments.has("--pathspec-from-file") and subcommand not in ("add", "commit"):
            return  # hdr does not read that file, so it cannot tell what leaves the index
        if subcommand == "add":
            self._add(step)
        elif subcommand == "commit":
            self._commit(step)
        elif subcommand == "reset":
            self._reset(step)
        elif subcommand == "stash":
            self._stash(step)
        elif subcommand == "rm":
            self._remove(step)
        elif subcommand in ("restore", "checkout") and step.pathspecs:
            if arguments.has("-S", "--staged"):
                self._unstage(self._selected(step, self._staged))
            if arguments.has("-W", "--worktree") or not arguments.has("-S", "--staged"):
                self._edited.difference_update(self._selected(step, self._edited))
        elif subcommand == "clean" and not arguments.has("-X"):
            self._untracked.difference_update(self._selected(step, self._untracked))

    def _apply_file_effects(self, effects: Sequence[Effect]) -> None:
        root = self._tree.root
        for effect in effects:
            if not effect.path or not is_under(effect.path, root) or effect.git:
                continue
            path = relative(effect.path, root)
            is_ignore_file = os.path.basename(path) == ".gitignore" or path == ".git/info/exclude"
            if is_ignore_file and effect.kind in ("write", "delete"):
                self._ignore_changes.setdefault(path, []).append(effect)
            if effect.kind == "delete":
                for paths in (self._edited, self._untracked):
                    paths -= {name for name in paths if is_under(name, path)}
            elif effect.kind == "write" and effect.name != "mode" and not effect.change.creates_folder:
                self._note_write(path, effect)

    def _note_write(self, path: str, effect: Effect) -> None:
        if effect.recursive or path.startswith(".git/"):
            return
        self._writes.setdefault(path, []).append(effect)
        is_moved_by_git = effect.by is not None and effect.by.words[:2] == ["git", "mv"]
        if is_moved_by_git:
            self._stage([path])
        elif path in self._staged or (not effect.creates and self._tree.files([f":(literal){path}"])):
            self._edited.add(path)
        else:
            self._untracked.add(path)
            self._new.add(path)

    def _stage(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._staged[path] = self._file(path, "")
            self._staged[path].writes = list(self._writes.get(path, ()))
            self._staged[path].staged_by = self._run
            self._edited.discard(path)
            self._untracked.discard(path)

    def _unstage(self, paths: Iterable[str]) -> None:
        for path in list(paths):
            del self._staged[path]
            (self._untracked if path in self._new else self._edited).add(path)

    def _add(self, step: GitStep) -> None:
        arguments = step.arguments
        if not step.pathspecs and not arguments.has("-A", "--all", "-u", "--update", "-p", "--patch"):
            return
        new = [] if arguments.has("-u", "--update", "-p", "--patch") else self._new_files(step)
        self._new.update(new)
        if arguments.has("-N", "--intent-to-add"):
            self._edited.update(new)
            return
        # A file that was staged, and is no longer on disk, leaves the index.
        for path in self._selected(step, self._staged):
            if self._is_deleted(path, step):
                del self._staged[path]
        self._stage([*self._selected(step, self._edited), *new])

    def _is_deleted(self, path: str, step: GitStep) -> bool:
        file = f"{self._tree.root}/{path}"
        changes = [e.kind for e in step.earlier_effects if e.path and is_under(file, e.path) and not e.git]
        changes = [kind for kind in changes if kind in ("write", "delete")]
        return changes[-1] == "delete" if changes else not os.path.lexists(file)

    def _new_files(self, step: GitStep) -> list[str]:
        """The untracked files that `git add` takes."""
        paths, tree = self._selected(step, self._untracked), self._tree
        if step.arguments.has("-f", "--force"):
            named = [relative(path, tree.root) for magic, path in step.pathspecs if "exclude" not in magic]
            ignored = tree.files(named, options=("--others", "--ignored", "--exclude-standard"))
            return paths + self._selected(step, ignored)[:_MAX_FORCED_FILES]
        if self._ignore_changes:
            return self._not_ignored_after_changes(step, paths)
        # `git status` does not show these: the call has yet to write them, or to untrack them.
        unseen = [path for path in paths if path in self._writes]
        return sorted(set(paths).difference(tree.ignored_among(unseen)))

    def _not_ignored_after_changes(self, step: GitStep, untracked: list[str]) -> list[str]:
        """The call has changed what Git ignores, so it may also take files that are ignored now."""
        from hdr.effects.git.ignore_rules import ignored_after

        tree, changes = self._tree, self._ignore_changes
        hidden = [entry.path for entry in tree.status(ignored=True).entries if entry.code == "!!"]
        shown = sorted(set(hidden).difference(ignored_after(tree, hidden, changes)))
        folders = [f":(literal){path}" for path in shown if path.endswith("/")]
        files = [path for path in shown if not path.endswith("/")]
        files += tree.files(folders, options=["--others"])[:_MAX_FORCED_FILES] if folders else []
        paths = untracked + [path for path in self._selected(step, files) if not self._is_deleted(path, step)]
        return sorted(set(paths).difference(ignored_after(tree, paths, changes)))

    def _remove(self, step: GitStep) -> None:
        self._edited.difference_update(self._selected(step, self._edited))
        if step.arguments.has("--cached"):  # the files stay on disk, where a later `git add` finds them
            for path in self._selected(step, {*self._tree.files(), *self._staged}):
                self._untracked.add(path)
                self._new.add(path)
                self._writes.setdefault(path, [])
        for path in self._selected(step, self._staged):
            del self._staged[path]
        if not step.arguments.has("--cached"):
            self._stage(self._selected(step, self._followed))
        self._removals.append(step)

    def _commit(self, step: GitStep) -> None:
        arguments = step.arguments
        if step.pathspecs or arguments.has("-a", "--all", "-p", "--patch", "--interactive"):
            self._stage(self._selected(step, self._edited))
        is_partial = (step.pathspecs or arguments.has("-o", "--only")) and not arguments.has(
            "-i", "--include"
        )
        paths = (
            (self._selected(step, self._staged) if step.pathspecs else []) if is_partial else [*self._staged]
        )
        taken = {path: self._staged.pop(path) for path in paths}
        if arguments.has("--amend"):
            amended = self.last_commit
            if amended is None:
                amended = self._committed_since("HEAD~1", step)
            for file in amended:
                is_removed = any(self._selected(removal, [file.path]) for removal in self._removals)
                if file.path in taken:
                    taken[file.path].parent_object = file.parent_object
                elif not is_removed and not self._is_deleted(file.path, step):
                    taken[file.path] = file
        self._new.difference_update(taken)
        self.last_commit, self._removals = list(taken.values()), []

    def _committed_since(self, revision: str, step: GitStep) -> list[TakenFile]:
        """The files that the branch's commits after `revision` added or changed before the call."""
        state = branches_before(step)
        old, new = [
            self._tree.commit_of(tip.revisions[0]) if tip.revisions else None
            for tip in map(state.tip_of, (revision, "HEAD"))
        ]
        if new is None or old == new:
            return []
        span = [old, new] if old else ["--root", "--no-commit-id", new]
        fields = self._tree.paths("diff-tree", "-r", "-z", "--name-status", "--diff-filter=d", *span, "--")
        changes = dict(zip(fields[1::2], fields[::2], strict=True))
        self._new.update([path for path, change in changes.items() if change == "A"])
        return [TakenFile(path, f"{new}:{path}", f"{old}:{path}", is_committed=True) for path in changes]

    def _reset(self, step: GitStep) -> None:
        arguments, target = step.arguments, branches_before(step).reset_target(step)
        if arguments.has("--hard", "--merge"):
            self._staged, self._edited = {}, set()
            return
        if arguments.operands and not (target or step.pathspecs):
            return  # it names a file that is gone
        if target and target.text not in ("HEAD", "@") and not arguments.has("--keep"):
            undone = [*self._committed_since(target.text, step), *(self.last_commit or ())]
            self._staged = {file.path: file for file in undone} | self._staged
            self.last_commit = None
        if not arguments.has("--soft"):
            self._unstage(self._selected(step, self._staged))

    def _stash(self, step: GitStep) -> None:
        arguments = step.arguments
        action = arguments.operands[0].text if arguments.operands and arguments.before_dashes != 0 else "push"
        if action in ("push", "save"):
            staged = [] if arguments.has("-k", "--keep-index") else self._selected(step, self._staged)
            edited = {*self._selected(step, self._edited), *staged}
            takes_untracked = arguments.has("-u", "--include-untracked", "-a", "--all")
            untracked = set(self._selected(step, self._untracked) if takes_untracked else ())
            self._staged = {path: file for path, file in self._staged.items() if path not in staged}
            self._edited -= edited
            self._untracked -= untracked
            self._stashed.append((edited, untracked))
        elif action in ("pop", "apply") and self._stashed:
            edited, untracked = self._stashed.pop()
            self._edited |= edited
            self._untracked |= untracked
