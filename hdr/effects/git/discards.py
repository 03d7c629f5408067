"""The git commands that can drop uncommitted work."""

from __future__ import annotations

import os

from hdr.effects.git.pathspecs import WHOLE_TREE, discard, reach
from hdr.effects.git.refs import plan_moved_branch
from hdr.effects.model import Effect, GitSelection
from hdr.effects.wildcards import has_wildcard
from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.git.command import Git
    from hdr.effects.options import Arguments

_FROM_FILE = "--pathspec-from-file"
_FILE_LISTERS = ("ls-files", "diff", "status", "find", "ls", "diff-tree", "diff-index")


def plan_reset(git: Git) -> None:
    arguments = git.call.parse(_FROM_FILE, plain="--hard --soft --mixed --merge --keep --help")
    if arguments.has("--hard"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))
    elif arguments.has("--merge"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True, keeps_unstaged=True))
    else:
        git.scene.forget_saved()  # what was just added or committed may be loose again
        git.scene.added = []
        git.scene.unstaged |= not arguments.has("--soft", "--keep")


def plan_checkout(git: Git) -> None:
    plain = "--force --ours --theirs --merge --patch --detach --track --quiet --overlay"
    arguments = git.call.parse(f"-b -B --orphan {_FROM_FILE}", plain=plain)
    for branch in arguments.values("-B"):
        plan_moved_branch(git, branch, arguments.operands[:1])
    revision, paths = _revision_and_paths(git, arguments)
    if paths and not arguments.has("-b", "-B", "--orphan"):
        _check_out(git, arguments, revision, paths, staged=revision is not None)
    elif arguments.has("-f", "--force"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))


def _revision_and_paths(git: Git, arguments: Arguments) -> tuple[Word | None, Sequence[Word]]:
    operands, dashes = arguments.operands, arguments.dashes
    if arguments.has(_FROM_FILE):
        return (operands[0] if operands else None), WHOLE_TREE
    if dashes is not None:
        return (operands[0] if dashes else None), operands[min(dashes, 1) :]
    if not operands:
        return None, WHOLE_TREE if arguments.has("-p", "--patch") else ()
    if arguments.has("--ours", "--theirs") or _is_path(git, operands[0]):
        return None, operands
    return operands[0], operands[1:]


def _is_path(git: Git, word: Word) -> bool:
    """Whether `git checkout WORD` means a path. A branch of the same name wins."""
    if not word.known:
        names = [w.text for stage in word.origin[:1] for w in stage.words[:2]]
        return any(os.path.basename(name) in _FILE_LISTERS for name in names)
    if word.text in (".", "..") or word.text.startswith((":", "./", "../", "/")) or has_wildcard(word.text):
        return True
    path = git.call.path(word)
    if not (path and os.path.lexists(path)):
        return False
    return not git.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{word.text}^{{commit}}")


def _check_out(
    git: Git, arguments: Arguments, revision: Word | None, paths: Sequence[Word], *, staged: bool
) -> None:
    # Choosing a side of a conflict is how conflicts are resolved: both sides are in commits.
    picks_side = arguments.has("--ours", "--theirs", "-m", "--merge", "-2", "-3")
    is_foreign = revision is not None and revision.text not in ("HEAD", "@")
    if picks_side:
        paths = [word for word in paths if not _lists_conflicts(word)]
    discard(
        git,
        "tracked",
        paths,
        GitSelection(staged=staged, picks_side=picks_side, overwrites_untracked=is_foreign),
    )
    if is_foreign:
        reach(git, Effect("write", name="edit", recursive=True), [word for word in paths if word.known])


def _lists_conflicts(word: Word) -> bool:
    return any(part.text == "--diff-filter=U" for stage in word.origin[:1] for part in stage.words)


def plan_restore(git: Git) -> None:
    plain = "--staged --worktree --ours --theirs --merge --patch --quiet"
    arguments = git.call.parse(f"-s --source {_FROM_FILE}", plain=plain)
    staged = arguments.has("-S", "--staged")
    if staged and not arguments.has("-W", "--worktree"):
        git.scene.unstaged = True
        return
    is_open = arguments.has(_FROM_FILE) or (arguments.has("-p", "--patch") and not arguments.operands)
    sources = arguments.values("-s", "--source")
    paths = WHOLE_TREE if is_open else arguments.operands
    _check_out(git, arguments, sources[-1] if sources else None, paths, staged=staged)


def plan_switch(git: Git) -> None:
    arguments = git.call.parse(
        "-c -C --create --force-create --orphan", plain="--force --discard-changes --detach"
    )
    for branch in arguments.values("-C", "--force-create"):
        plan_moved_branch(git, branch, arguments.operands[:1])
    if arguments.has("-f", "--force", "--discard-changes"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))


def plan_clean(git: Git) -> None:
    arguments = git.call.parse("-e --exclude", plain="--force --dry-run --interactive --quiet")
    if arguments.has("-n", "--dry-run"):
        git.call.run.opaque = False
        git.scene.shows_content = True
        return
    forces = sum(name in ("-f", "--force") for name, _ in arguments.options)
    is_unsure = not all(word.known for word in git.call.words)
    goes_ahead = forces or is_unsure or arguments.has("-i", "--interactive")
    if not goes_ahead and (git.setting("clean.requireforce") or "").lower() not in (
        "false",
        "no",
        "off",
        "0",
    ):
        return
    only_ignored = arguments.has("-X")
    selection = GitSelection()
    selection.skips_folders = not (arguments.has("-d") or arguments.operands)
    selection.skips_repositories = forces < 2
    if not only_ignored:
        selection.excluded = [word.text for word in arguments.values("-e", "--exclude") if word.known]
    paths = arguments.operands or [Word(".")]
    if not only_ignored:
        discard(git, "untracked", paths, selection)
    if only_ignored or arguments.has("-x"):
        discard(git, "ignored", paths, selection)


def plan_read_tree(git: Git) -> None:
    arguments = git.call.parse()
    if arguments.has("--reset") and arguments.has("-u") and not arguments.has("-n", "--dry-run"):
        discard(git, "tracked", WHOLE_TREE, GitSelection(staged=True))


def plan_checkout_index(git: Git) -> None:
    arguments = git.call.parse("--prefix", plain="--force --all --stdin")
    if arguments.has("-f", "--force") and not arguments.has("--prefix"):
        everything = [Word(UNKNOWN if arguments.has("--stdin") else ".")]
        discard(git, "tracked", arguments.operands or everything)
