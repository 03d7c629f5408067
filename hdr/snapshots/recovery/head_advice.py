"""The git command that moves HEAD back after an undo. hdr suggests one only if it would lose nothing."""

from dataclasses import dataclass
from itertools import pairwise

from hdr.repo import GitError, WorkTree
from hdr.snapshots.recovery.undo_plan import UndoPlan
from hdr.util.text import shell_word


@dataclass(frozen=True)
class HeadAdvice:
    """Both fields are empty if the steps left HEAD where it was."""

    command: str | None = None
    why_none: str = ""


def head_advice(tree: WorkTree, plan: UndoPlan) -> HeadAdvice:
    """It is about the repository as it is now, so ask after the undo."""
    moving = [record for record in plan.records if record.head_move]
    if not moving or plan.scope or moving[0].head_move[0] == moving[-1].head_move[1]:
        return HeadAdvice()
    if plan.left_to_git:
        return HeadAdvice(why_none="what Git brought stays")
    try:
        tree.discard_status()
        status = tree.status()
        ends = [record.head_move for record in moving] + [[[status.branch, status.head]]]
        if any(earlier[1] != later[0] for earlier, later in pairwise(ends)):
            return HeadAdvice(why_none="it was also moved by another step or a person")
        if any(record.end_not_seen for record in moving):
            return HeadAdvice(why_none="a person may have moved it")
        (branch, commit), has_files = moving[0].head_move[0], any(record.changes for record in plan.records)
        # A mixed reset would drop a version of a file that is only in the index.
        has_staged = any(entry.code[0] not in ".?" for entry in status.entries)
        if commit and not tree.commit_of(commit):
            return HeadAdvice(why_none="Git no longer has the earlier commit")
        keep = _command_to_keep_commits(tree, status.branch, status.head, commit, moving[0].started)
    except GitError as error:
        return HeadAdvice(why_none=error.message)
    if commit is None:
        is_same = branch == status.branch
        return (
            HeadAdvice(f"{keep}git update-ref -d HEAD")
            if is_same
            else HeadAdvice(why_none="it had no commit")
        )
    reset = f"git reset --{'mixed' if has_files and not has_staged else 'soft'} {commit[:12]}"
    if branch == status.branch:
        return HeadAdvice(keep + reset)
    switch = "git switch --no-overwrite-ignore " + (
        shell_word(branch) if branch else f"--detach {commit[:12]}"
    )
    if not has_files and len(moving) == 1:
        return HeadAdvice(switch if status.branch else keep + switch)
    if has_staged:
        return HeadAdvice(why_none="the index holds changes that a reset would drop")
    # With the files already as they were, a plain switch would refuse.
    return HeadAdvice(f"{'' if status.branch else keep}git switch --detach && {reset} && {switch}")


def _command_to_keep_commits(
    tree: WorkTree, branch: str | None, head: str | None, target: str | None, started: int
) -> str:
    """A branch for the commits that only HEAD holds, unless the steps themselves made all of them."""
    if head is None:
        return ""
    others = [f"--exclude={branch}"] if branch else []
    others += ["--branches", "--remotes", "--tags", *([target] if target else [])]
    times = tree.git("log", "--no-show-signature", "--format=%at", head, "--not", *others, "--").split()
    is_own = all(int(each) >= started // 10**9 for each in times)
    return "" if is_own else f"git branch before-undo-{head[:12]} && "
