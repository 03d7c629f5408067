"""What a `git.commit` or `git.push` effect carries, and on which branches any effect lands.

Nothing is looked up before it is asked for. A lookup can raise `GitError`.
"""

from __future__ import annotations

import os

from hdr.effects.git.branches import BranchState, Tip, branches_at, branches_before, steps_before
from hdr.effects.model import ANY_NAME, Branches, Effect, GitStep
from hdr.repo import find_root
from hdr.util.hints import TYPE_CHECKING, cached_property
from hdr.util.paths import is_under
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.effects.git.pushes import Push
    from hdr.effects.git.staging import TakenFile

_PUSHES = ("push", "send-pack")
_LANDING_ACTIONS = ("git.commit", "git.push", "git.force-push", "git.force-with-lease", "git.delete-remote")


class Outgoing:
    """The content of one commit or push."""

    def __init__(self, step: GitStep) -> None:
        self._step = step
        # None if the repository is in an unknown place, or does not exist yet. See `new_root`.
        self.tree = step.tree

    @property
    def new_root(self) -> str | None:
        """The root of the repository, if an earlier `git init` of the call makes it.

        Setting `tree` to a `NewWorkTree` there makes `files` known.
        """
        place = self._step.place
        for step in reversed(steps_before(self._step)) if place and not self._step.tree else ():
            named = [word.text for word in step.arguments.operands[:1]]
            root = step.new_tree or os.path.normpath(os.path.join(step.place or "", *named))
            if (step.new_tree or step.subcommand == "init") and is_under(place or "", root):
                return root if step.subcommand == "init" else None
        return None

    @cached_property
    def _state(self) -> BranchState:
        return branches_before(self._step)

    @cached_property
    def push(self) -> Push | None:
        """The remote and the refs of a push. None for a commit."""
        from hdr.effects.git.pushes import Push

        return Push(self._step, self._state) if self._step.subcommand in _PUSHES else None

    @cached_property
    def _sent(self) -> Tip:
        tip = Tip()
        for pushed in self.push.refs if self.push else ():
            if pushed.source:
                tip = tip.joined(self._state.tip_of("HEAD" if ANY_NAME in pushed.source else pushed.source))
        return tip

    @cached_property
    def files(self) -> list[TakenFile]:
        """The files that the commit takes. For a push, those of the commits that the call makes and sends.

        A merge, a cherry-pick or the like takes none: its content is in other commits.
        """
        from hdr.effects.git.staging import files_taken

        step = self._step
        if self.push:
            return [file for commit in self._sent.made for file in files_taken(commit)]
        return files_taken(step, None if step.tree else self.tree) if step.subcommand == "commit" else []

    @cached_property
    def commits(self) -> list[str]:
        """The ids of the existing commits that a push sends and no remote is known to have, newest first."""
        tree, found = self.tree, dict[str, None]()
        for revisions, options in ((self._sent.revisions, ()), (self._sent.picked, ("--no-walk",))):
            names = [name for name in dict.fromkeys(revisions) if name[:1] not in "-^" and "\n" not in name]
            if tree and names:
                arguments = ("rev-list", "--ignore-missing", "--stdin", "--not", "--remotes")
                listed = tree.git(*arguments, stdin=os.fsencode("\n".join([*names, ""]))).decode().split()
                if options:  # only the named commits, without their ancestors
                    named = (tree.try_git("rev-list", *options, *names, "--") or b"").decode().split()
                    listed = [commit for commit in listed if commit in named]
                found |= dict.fromkeys(listed)
        return list(found)


def outgoing(effect: Effect) -> Outgoing | None:
    """The content of a `git.commit` or `git.push` effect. None for any other effect."""
    step = effect.by.git if effect.by else None
    is_outgoing = effect.kind == "act" and effect.name in ("git.commit", "git.push")
    return Outgoing(step) if step and is_outgoing else None


def branches_of(effect: Effect, workspace: Workspace | None) -> Branches:
    """Where a commit or a push lands. For other effects, the branch that is checked out where they happen.

    Without a workspace only the call's text is used, and whatever else is needed is `ANY_NAME`.
    """
    run = effect.by
    step = run.git if run else None
    if step and effect.kind == "act" and effect.name in _LANDING_ACTIONS:
        if workspace and effect.name == "git.commit" and _is_scratch_repository(step, workspace):
            return Branches([])
        return _where_it_lands(effect.name, step, use_repository=workspace is not None)
    steps = [*steps_before(step), step] if step else []
    if step and run and step.run is run:
        steps.pop()  # a git command itself runs on the branch that it finds
    place = effect.path or (run.folder if run else None) or (workspace.cwd if workspace else "")
    if workspace is None:
        state = branches_at(None, step.place if step else None, steps)
    elif any(each.new_tree and (place + "/").startswith(each.new_tree + "/") for each in steps):
        state = branches_at(None, place, steps)
    else:
        # What happens outside every work tree is still done on the project's branch.
        root = find_root(place) or workspace.root
        state = (
            branches_at(workspace.tree_at(root), root, steps) if find_root(root) else BranchState(None, "")
        )
    return Branches([state.head] if state.head else [], state.default_branches)


def _is_scratch_repository(step: GitStep, workspace: Workspace) -> bool:
    """Whether it is another repository than the project's and has no remote, so that nobody shares it."""
    tree, own = step.tree, workspace.tree
    if tree is None or own is None or tree.common_dir == own.common_dir:
        return False
    return not any(key.startswith("remote.") for key in tree.settings())


def _where_it_lands(action: str, step: GitStep, *, use_repository: bool) -> Branches:
    state, remote = branches_before(step, use_repository=use_repository), "origin"
    if action == "git.commit":
        state.apply(step)  # `git rebase main topic` changes `topic`
        names = [state.head]
    else:
        from hdr.effects.git.pushes import Push

        push = Push(step, state)
        refs, remote = push.refs, push.remote
        if action == "git.delete-remote":
            refs = [pushed for pushed in refs if not pushed.source]
        elif action == "git.force-push":
            refs = [pushed for pushed in refs if pushed.is_forced]
        elif action == "git.force-with-lease":
            refs = [pushed for pushed in refs if pushed.has_lease]
        names = [pushed.branch for pushed in refs]
    return Branches([name for name in dict.fromkeys(names) if name], lambda: state.default_branches(remote))
