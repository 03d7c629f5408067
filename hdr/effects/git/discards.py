"""The git commands that can drop uncommitted work."""

from __future__ import annotations

import os

from hdr.effects.git.command import GitCommand
from hdr.effects.git.pathspecs import WHOLE_TREE, add_for_pathspecs, discard, note_pathspecs
from hdr.effects.git.refs import plan_moved_branch
from hdr.effects.model import Effect, GitSelection
from hdr.effects.wildcards import has_wildcard
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options
from hdr.util.hints import Sequence

_FALSE_SETTINGS = ("false", "no", "off", "0")
_FROM_FILE = "--pathspec-from-file"
# An operand that comes from one of these commands is a path, not a revision.
_FILE_LISTERS = ("ls-files", "diff", "status", "find", "ls", "diff-tree", "diff-index")


def plan_reset(git: GitCommand, arguments: Options) -> None:
    if arguments.has("--hard", "--merge", "--keep"):
        _plan_arrival(git, arguments.operands[:1], forced=arguments.has("--hard"))
    if arguments.has("--hard"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))
    elif arguments.has("--merge"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True, keeps_unstaged=True))
    else:
        note_pathspecs(git, _revision_and_paths(git, arguments)[1])
        git.state.forget_saved()  # what was just staged or committed may be uncommitted again
        git.state.added = []
        git.state.unstaged |= not arguments.has("--soft", "--keep")


def _plan_arrival(git: GitCommand, revisions: Sequence[Word], *, forced: bool) -> None:
    """Plan what checking out a commit, by default HEAD, destroys besides this tree's tracked changes."""
    arguments = git.step.arguments
    if forced and git.has_submodules and not arguments.has("--no-recurse-submodules"):
        from hdr.effects.git.work_trees import discard_in_submodules, selected_submodules

        if arguments.has("--recurse-submodules") or git.is_on("submodule.recurse"):
            discard_in_submodules(git, selected_submodules(git), ["tracked"])
    # HEAD has a file that the index lacks after `git rm --cached`.
    for word in revisions or ([Word("HEAD")] if forced and not git.step.pathspecs else []):
        from hdr.effects.git.overwrites import plan_files_in_the_way

        if word.known:
            spares_untracked = git.subcommand == "switch" and not arguments.has("-f", "--force")
            plan_files_in_the_way(git, word.text, forced=forced and not spares_untracked)


def plan_checkout(git: GitCommand, arguments: Options) -> None:
    for branch in arguments.values("-B"):
        plan_moved_branch(git, branch, arguments.operands[:1])
    revision, paths = _revision_and_paths(git, arguments)
    if paths and not arguments.has("-b", "-B", "--orphan"):
        note_pathspecs(git, paths)
        _plan_path_checkout(git, arguments, revision, paths, staged=revision is not None)
        return
    _plan_arrival(git, arguments.operands[:1], forced=arguments.has("-f", "--force"))
    if arguments.has("-f", "--force"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))


def _revision_and_paths(git: GitCommand, arguments: Options) -> tuple[Word | None, Sequence[Word]]:
    operands, dashes = arguments.operands, arguments.before_dashes
    if arguments.has(_FROM_FILE):
        return (operands[0] if operands else None), WHOLE_TREE
    if dashes is not None:
        return (operands[0] if dashes else None), operands[min(dashes, 1) :]
    if not operands:
        return None, WHOLE_TREE if arguments.has("-p", "--patch") else ()
    if arguments.has("--ours", "--theirs") or _is_path(git, operands[0]):
        return None, operands
    return operands[0], operands[1:]


def _is_path(git: GitCommand, word: Word) -> bool:
    """Whether `git checkout WORD` means a path. A branch of the same name wins."""
    if not word.known:
        names = [w.text for stage in word.origin[:1] for w in stage.words[:2]]
        return any(os.path.basename(name) in _FILE_LISTERS for name in names)
    if word.text in (".", "..") or word.text.startswith((":", "./", "../", "/")) or has_wildcard(word.text):
        return True
    path = git.invocation.path(word)
    if not (path and (os.path.lexists(path) or path in git.state.written)):
        return False
    return not git.query("rev-parse", "--verify", "-q", "--end-of-options", f"{word.text}^{{commit}}")


def _plan_path_checkout(
    git: GitCommand, arguments: Options, revision: Word | None, paths: Sequence[Word], *, staged: bool
) -> None:
    # Choosing a side of a conflict is how conflicts are resolved: both sides are in commits.
    picks_side = arguments.has("--ours", "--theirs", "-m", "--merge", "-2", "-3")
    is_other_commit = revision is not None and revision.text not in ("HEAD", "@")
    if picks_side:
        paths = [word for word in paths if not _lists_conflicts(word)]
    selection = GitSelection(staged=staged, picks_side=picks_side, overwrites_untracked=is_other_commit)
    discard(git, "tracked", paths, selection)
    if git.step.pathspecs and not picks_side:
        _plan_arrival(git, [revision] if revision and is_other_commit else [], forced=True)
    if is_other_commit:
        known_paths = [word for word in paths if word.known]
        add_for_pathspecs(git, Effect("write", name="edit", recursive=True), known_paths)


def _lists_conflicts(word: Word) -> bool:
    return any(part.text == "--diff-filter=U" for stage in word.origin[:1] for part in stage.words)


def plan_restore(git: GitCommand, arguments: Options) -> None:
    staged = arguments.has("-S", "--staged")
    note_pathspecs(git, arguments.operands)
    if staged and not arguments.has("-W", "--worktree"):
        git.state.unstaged = True
        return
    names_no_paths = arguments.has(_FROM_FILE) or (arguments.has("-p", "--patch") and not arguments.operands)
    sources = arguments.values("-s", "--source")
    paths = WHOLE_TREE if names_no_paths else arguments.operands
    _plan_path_checkout(git, arguments, sources[-1] if sources else None, paths, staged=staged)


def plan_switch(git: GitCommand, arguments: Options) -> None:
    for branch in arguments.values("-C", "--force-create"):
        plan_moved_branch(git, branch, arguments.operands[:1])
    forced = arguments.has("-f", "--force", "--discard-changes")
    _plan_arrival(git, arguments.operands[:1], forced=forced)
    if forced:
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))


def plan_clean(git: GitCommand, arguments: Options) -> None:
    if arguments.has("-n", "--dry-run"):
        git.invocation.run.opaque = False
        git.state.shows_content = True
        return
    force_count = sum(name in ("-f", "--force") for name, _ in arguments.given)
    has_unknown_words = not all(word.known for word in git.invocation.words)
    may_delete = force_count or has_unknown_words or arguments.has("-i", "--interactive")
    if not may_delete and (git.setting("clean.requireforce") or "").lower() not in _FALSE_SETTINGS:
        return
    only_ignored = arguments.has("-X")
    selection = GitSelection()
    selection.skips_folders = not (arguments.has("-d") or arguments.operands)
    selection.skips_repositories = force_count < 2
    paths = arguments.operands or [Word(".")]
    note_pathspecs(git, paths)
    if not only_ignored:
        selection.excluded = [word.text for word in arguments.values("-e", "--exclude") if word.known]
        discard(git, "untracked", paths, selection)
    if only_ignored or arguments.has("-x"):
        git.state.removes_ignored = True
        discard(git, "ignored", paths, selection)
    if git.state.moved:
        from hdr.effects.git.overwrites import plan_clean_of_moved_files

        plan_clean_of_moved_files(
            git, untracked=not only_ignored, ignored=only_ignored or arguments.has("-x")
        )
    if only_ignored and git.root and (arguments.operands or git.invocation.cwd != git.root):
        from hdr.effects.git.overwrites import plan_wider_clean

        plan_wider_clean(git, arguments, selection)


def plan_read_tree(git: GitCommand, arguments: Options) -> None:
    if arguments.has("--reset") and arguments.has("-u") and not arguments.has("-n", "--dry-run"):
        _plan_arrival(git, arguments.operands[-1:], forced=True)
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))


def plan_checkout_index(git: GitCommand, arguments: Options) -> None:
    if arguments.has("-f", "--force") and not arguments.has("--prefix"):
        everything = [Word(UNKNOWN if arguments.has("--stdin") else ".")]
        discard(git, "tracked", arguments.operands or everything)


def plan_reversed_diff(git: GitCommand) -> None:
    """`git diff | git apply -R` discards changes, as `git checkout` does."""
    substituted = [stage for word in git.invocation.words for stage in word.origin[-1:]]
    for source in substituted or git.invocation.command.piped_from[-1:]:
        operands = [word for word in source.words[2:] if word.text != "HEAD" and word.text[:1] != "-"]
        is_diff = source.program == "git" and [word.text for word in source.words[1:2]] == ["diff"]
        if is_diff and all(os.path.lexists(git.invocation.path(word) or "") for word in operands):
            discard(git, "tracked", operands or WHOLE_TREE)


PLANNERS = {
    "reset": plan_reset,
    "checkout": plan_checkout,
    "restore": plan_restore,
    "switch": plan_switch,
    "clean": plan_clean,
    "read-tree": plan_read_tree,
    "checkout-index": plan_checkout_index,
}
