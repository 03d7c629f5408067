"""The git commands that create or remove work trees, and those that reach into submodules."""

from __future__ import annotations

import os

from hdr.effects.git.command import GitCommand
from hdr.effects.git.pathspecs import WHOLE_TREE, discard, selects
from hdr.effects.model import CHANGING_KINDS, DroppedRefs, Effect, GitSelection
from hdr.effects.plan_state import PlanState
from hdr.path_kinds import is_output
from hdr.repo import GitError, find_root, submodule_folders
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path
from hdr.util.text import shell_word


def plan_worktree(git: GitCommand, arguments: Options) -> None:
    action, places = arguments.operands[0].text if arguments.operands else "", arguments.operands[1:2]
    if action == "add":
        _note_new_tree(git, places)
    elif action == "remove":
        forced = arguments.has("-f", "--force")
        for word in places:
            for path in _unknown_trees(git) if not (word.known or forced) else [_worktree_named(git, word)]:
                for effect in git.invocation.delete(path, recursive=True):
                    _mark_as_removal(git.state, effect, forced=forced)


def plan_leaving_tool(state: PlanState, cwd: str, *, forced: bool) -> None:
    """Plan a harness's own tool that removes the work tree in which the agent stands, and its branch."""
    root = find_root(cwd)
    tree = state.workspace.tree_at(root) if root else None
    if tree is None or not tree.is_linked:
        return
    effect = state.effect_on("delete", tree.root)
    effect.name, effect.recursive = "remove", True
    _mark_as_removal(state, effect, forced=forced)
    if forced and (branch := tree.branch()):
        dropped = DroppedRefs(tree.root, [f"refs/heads/{branch}"], [], [])
        state.effects.append(Effect("act", name="git.drop-ref", detail=branch, dropped=dropped))


def _mark_as_removal(state: PlanState, effect: Effect, *, forced: bool) -> None:
    effect.change.removes_linked_tree = True
    # Without force, git refuses a work tree that holds changes. It does not count ignored files.
    effect.change.only_ignored = not forced
    is_first_change = not any(
        other.kind in CHANGING_KINDS or (other.by and other.by.opaque and other.by is not effect.by)
        for other in state.effects
        if other is not effect
    )
    path = effect.path or ""
    if not os.path.isfile(f"{path}/.git"):
        return
    try:
        entries = state.workspace.tree_at(path).status(ignored=True).entries
    except GitError:
        return  # the gate gets the same error, and asks
    if not forced and is_first_change and any(entry.code != "!!" for entry in entries):
        effect.change.loses_nothing = True
    if not is_under(path, state.workspace.root):
        names = [entry.path for entry in entries if entry.code != "!!" or not is_output(entry.path)]
        effect.change.uncommitted = [f"{path}/{name}".rstrip("/") for name in names]


def _unknown_trees(git: GitCommand) -> list[Word]:
    """A name that is known only at run time can be that of any linked work tree."""
    return [Word(root) for root in git.step.tree.linked_roots()] if git.step.tree else []


def _worktree_named(git: GitCommand, word: Word) -> Word:
    """The work tree that a word names. git also accepts the last part of its path."""
    path, tree = git.invocation.path(word), git.step.tree
    if path and tree and not os.path.isfile(f"{path}/.git"):
        return next((Word(root) for root in tree.linked_roots() if root.endswith("/" + word.text)), word)
    return word


def _note_new_tree(git: GitCommand, places: list[Word]) -> None:
    for path in [git.invocation.path(word) for word in places]:
        if path and not os.path.exists(path):
            git.step.new_tree = real_path(path)
            git.state.clones.add(git.step.new_tree)


def plan_clone(git: GitCommand, arguments: Options) -> None:
    if arguments.operands and ":" in arguments.operands[0].text.partition("/")[0]:
        git.invocation.connect(arguments.operands[0].text)
    _note_new_tree(git, arguments.operands[1:2])


def plan_init(git: GitCommand, arguments: Options) -> None:
    known = set(git.state.clones)
    _note_new_tree(git, arguments.operands[:1] or [Word(".")])
    git.state.new_repositories |= git.state.clones - known


def plan_submodule(git: GitCommand, arguments: Options) -> None:
    invocation = git.invocation
    words = [word for word in invocation.words if word.text not in ("-q", "--quiet", "--recursive")]
    action, forced = words[0].text if words else "", arguments.has("-f", "--force")
    submodules = submodule_folders(git.root or "", nested=action == "deinit" or arguments.has("--recursive"))
    if action == "foreach":
        texts = [word.text for word in words[1:] if word.text != "--"]
        # With none checked out, the command is still judged, in a folder that does not exist.
        folders: list[str | None] = [*submodules]
        for folder in folders or [f"{git.root}/.git/no-submodule" if git.has_submodules else None]:
            invocation.run_text(texts[0] if len(texts) == 1 else " ".join(map(shell_word, texts)), folder)
    elif action == "deinit" or (action == "update" and forced):
        named = [real_path(path) for word in arguments.operands[1:] for path in invocation.paths(word) or ()]
        chosen = [inner for inner in submodules if not named or any(is_under(inner, path) for path in named)]
        kinds = ["tracked"] if forced else []
        if action == "deinit":
            kinds += ["untracked", "ignored"] if forced else ["ignored"]
        discard_in_submodules(git, chosen, kinds)


def selected_submodules(git: GitCommand) -> list[str]:
    """The submodules, at any depth, that the command's pathspecs select."""
    return [
        each for each in submodule_folders(git.root or "", nested=True) if selects(git.step.pathspecs, each)
    ]


def discard_in_submodules(git: GitCommand, folders: Sequence[str], kinds: Sequence[str]) -> None:
    outer = git.invocation.cwd
    for folder in folders:
        git.invocation.cwd = folder
        for kind in kinds:
            discard(git, kind, WHOLE_TREE, GitSelection(staged=kind == "tracked"))
    git.invocation.cwd = outer


def plan_sparse_checkout(git: GitCommand, arguments: Options) -> None:
    from hdr.effects.git import overwrites

    overwrites.plan_sparse_checkout(git, arguments)


PLANNERS = {
    "worktree": plan_worktree,
    "submodule": plan_submodule,
    "clone": plan_clone,
    "init": plan_init,
    "sparse-checkout": plan_sparse_checkout,
}
