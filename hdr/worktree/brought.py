"""Which of a step's changes Git brought, by a switch, pull, merge, rebase or stash."""

from __future__ import annotations

from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.step import Step
    from hdr.workspace import Workspace

_BRINGING = ("pull", "merge", "rebase", "switch", "cherry-pick", "stash")
_LOGGED = ("checkout:", "pull", "merge", "rebase", "cherry-pick", "commit (merge)")


def brought_by_git(workspace: Workspace, step: Step, paths: Sequence[str]) -> set[str]:
    """Those paths that only such a command can have changed, or that a stash took back to HEAD."""
    verbs = {run.words[1] for run in step.runs if len(run.words) > 1 and run.words[0] == "git"}
    if verbs.isdisjoint(_BRINGING):
        return set()
    named = [target for target in step.targets if target != workspace.root]
    unnamed = {
        path for path in paths if not any(is_under(f"{workspace.root}/{path}", target) for target in named)
    }
    if not any(run.opaque and run.words[0] != "git" for run in step.runs) and verbs.isdisjoint(
        ("apply", "am")
    ):
        return unnamed
    if "stash" in verbs and "commit" not in verbs:
        return unnamed - {entry.path for entry in workspace.require_tree().status().entries}
    return set()


def head_moves(workspace: Workspace, step: Step) -> list[tuple[str, str]]:
    """From which commit to which such commands took HEAD during the step, also from within a script."""
    if not step.opaque and not any(run.words[0] == "git" for run in step.runs if run.words):
        return []
    options = ("-g", "-n200", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
    listed = workspace.require_tree().try_git("log", *options, "HEAD", "--") or b""
    entries = [line.split(" ", 2) for line in listed.decode(errors="replace").split("\n") if line]
    moves: list[tuple[str, str]] = []
    for (new, moment, subject), (old, *_) in zip(entries, entries[1:], strict=False):  # noqa: RUF007
        if int(moment.partition("{")[2].rstrip("}")) < int(step.started):
            break
        if subject.startswith(_LOGGED) or _is_reset_to_upstream(subject):
            # The steps of a rebase count as one move: half-way, the branch's own commits are missing.
            is_one_move = (
                "(finish)" not in subject and _is_rebasing(subject) and moves and moves[-1][0] == new
            )
            moves.append((old, moves.pop()[1] if is_one_move else new))
    return [(old, new) for old, new in reversed(moves) if old != new]


def _is_reset_to_upstream(subject: str) -> bool:
    """`git reset --hard origin/main` stands in for a pull. A reset to `HEAD~1` is the agent's own doing."""
    return subject.startswith("reset:") and any(sign in subject for sign in ("/", "FETCH_HEAD", "@{u"))


def _is_rebasing(subject: str) -> bool:
    return subject.startswith(("rebase", "pull")) and subject.partition(":")[0].endswith(")")


def own_changes(workspace: Workspace, step: Step, paths: Sequence[str]) -> list[str]:
    """The paths that a step changed by other means than Git's."""
    tree, brought = workspace.require_tree(), brought_by_git(workspace, step, paths)
    for old, new in head_moves(workspace, step) if len(brought) < len(paths) else ():
        moved = tree.paths("diff-tree", "-r", "-z", "--name-only", old, new)
        brought |= set(moved) - {entry.path for entry in tree.status().entries}
    return [path for path in paths if path not in brought]
