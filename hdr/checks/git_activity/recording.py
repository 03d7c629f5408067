"""Writes the journal's `activity` lines for what Git did during a call, from the reflogs."""

from __future__ import annotations

from hdr.checks.git_activity.pushes import PlannedPush, planned_pushes, push_records
from hdr.checks.git_activity.reflogs import log_sizes, new_entries
from hdr.checks.protocol import EndedCall, Notes
from hdr.policy.active import active_policy
from hdr.repo import WorkTree, find_root
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Iterator, TypedDict, cast
from hdr.util.text import truncate
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.movement import ReflogEntry, git_subcommand

if TYPE_CHECKING:
    from hdr.state.records import ActivityKind, ActivityRecord

_FOLDER = "git"
_MAX_TREES, _MAX_COMMITS, _MAX_RECORDS = 5, 50, 150  # of one call
_MAX_SUBJECT = 200
_MAKES_BRANCHES = ("branch", "switch", "checkout", "worktree", "stash")


class _Start(TypedDict, total=False):
    """What only the time before the call shows."""

    logs: dict[str, dict[str, int]]  # by work tree, its `log_sizes`
    planned: list[PlannedPush]


def remember_start(workspace: Workspace, step: Step, session: Session) -> None:
    logs = {tree.root: log_sizes(tree) for tree in _trees_of(workspace, step)}
    (session.folder / _FOLDER).write(f"{step.number}.json", _Start(logs=logs, planned=planned_pushes(step)))


def record_activity(
    workspace: Workspace, ended: EndedCall, session: Session, notes: Notes, *, makes_tree: bool
) -> None:
    step, folder, name = ended.step, session.folder / _FOLDER, f"{ended.step.number}.json"
    start = cast(_Start, folder.read_or_empty(name))
    if not (step.background and ended.result):  # such a call is ended a second time
        folder.remove(name)
    if ended.ran is False:
        return
    records: list[ActivityRecord] = []
    pushed: dict[str, str] = {}
    for tree in _trees_of(workspace, step):
        sizes = start.get("logs", {}).get(tree.root, {})
        if tree is workspace.tree and step.reflog_size is not None:
            sizes["HEAD"] = step.reflog_size
        logs = _NewLogs(workspace, tree, ended, new_entries(tree, sizes, step.started))
        records += [*logs.branches(), *logs.commits(), *logs.stashes()]
        pushed |= logs.pushes()
    records += push_records(ended, start.get("planned", []), pushed)
    if makes_tree:
        from hdr.worktree.linked_trees import remember_new_trees

        for root in remember_new_trees(workspace, step):
            records.append({"type": "activity", "step": step.number, "kind": "worktree", "name": root})
    notes.records += records[-_MAX_RECORDS:]
    if step.reflog_size is not None and any(git_subcommand(run) == "commit" for run in step.runs):
        from hdr.checks.git_activity.persons_work import name_persons_work

        name_persons_work(workspace, ended, session, notes)


def _trees_of(workspace: Workspace, step: Step) -> list[WorkTree]:
    """The call's own work tree, and the others in which it runs git."""
    own = workspace.require_tree()
    roots = {find_root(run.folder): None for run in step.runs if run.folder and git_subcommand(run)}
    others = [WorkTree(root, workspace.environ) for root in roots if root and root != own.root]
    return [own, *others[:_MAX_TREES]]


class _NewLogs:
    """One work tree's new reflog entries. Other work trees share all logs but HEAD's, and may be at work."""

    def __init__(
        self, workspace: Workspace, tree: WorkTree, ended: EndedCall, entries: dict[str, list[ReflogEntry]]
    ) -> None:
        self._workspace, self._tree, self._ended, self._entries = workspace, tree, ended, entries
        self._subcommands = set(map(git_subcommand, ended.step.runs)) - {""}
        self._keeps_text = active_policy(workspace).settings["journal"]["commands"] == "full"
        self._head = entries.get("HEAD", [])
        commits = {entry.commit for entry in self._head}
        self._branches = self._under("refs/heads/")
        moved = [name for name, log in self._branches.items() if any(e.commit in commits for e in log)]
        self._own_branches = {tree.branch(), *moved}

    def _under(self, prefix: str) -> dict[str, list[ReflogEntry]]:
        return {ref.removeprefix(prefix): log for ref, log in self._entries.items() if ref.startswith(prefix)}

    def _record(self, kind: ActivityKind, name: str, text: str = "") -> ActivityRecord:
        step = self._ended.step
        record: ActivityRecord = {"type": "activity", "step": step.number, "kind": kind, "name": name}
        if text and self._keeps_text:
            from hdr.secrets.prose import redact_prose

            record["text"] = truncate(redact_prose(text, self._workspace), _MAX_SUBJECT)
        if self._tree is not self._workspace.tree:
            record["place"] = self._tree.root
        if not (self._subcommands and self._ended.ran_until_now):
            record["origin"] = "unknown"
        return record

    def branches(self) -> Iterator[ActivityRecord]:
        names_others = not self._subcommands.isdisjoint(_MAKES_BRANCHES)
        for name, log in self._branches.items():
            is_new = any(entry.action == "branch" and entry.detail.startswith("Created") for entry in log)
            if is_new and (names_others or name in self._own_branches):
                yield self._record("branch", name)

    def commits(self) -> Iterator[ActivityRecord]:
        made = [entry for entry in self._head if _is_new_commit(entry)][-_MAX_COMMITS:]
        if not made:
            return
        options = ("--no-walk", "--no-show-signature", "--format=%H %s")
        listing = self._tree.try_git("log", *options, *[entry.commit for entry in made], "--") or b""
        subjects = dict(line.partition(" ")[::2] for line in listing.decode(errors="replace").split("\n"))
        branches = {
            (entry.commit, entry.action): name for name, log in self._branches.items() for entry in log
        }
        for entry in made:
            record = self._record("commit", entry.commit, subjects.get(entry.commit, entry.detail))
            record["branch"] = branches.get((entry.commit, entry.action), self._tree.branch())
            if entry.action == "commit (amend)" and entry.parents:
                record["replaces"] = entry.parents[0]
            yield record

    def stashes(self) -> Iterator[ActivityRecord]:
        if self._head or "stash" in self._subcommands:
            for entry in self._entries.get("refs/stash", []):
                if entry.time >= int(self._ended.step.started):
                    yield self._record("stash", entry.commit, entry.fields[3])

    def pushes(self) -> dict[str, str]:
        """By `REMOTE/BRANCH`, the commit that was pushed."""
        names_others = not self._subcommands.isdisjoint(("push", "subtree"))
        head = self._tree.commit_of("HEAD") if self._under("refs/remotes/") and not names_others else None
        return {
            ref: entry.commit
            for ref, log in self._under("refs/remotes/").items()
            for entry in log
            if entry.action == "update by push" and not ref.endswith("/HEAD")
            if names_others or entry.commit == head or ref.partition("/")[2] in self._own_branches
        }


def _is_new_commit(entry: ReflogEntry) -> bool:
    """A fast-forward brings other people's commits, and so does the start of a rebase."""
    if entry.subcommand in ("merge", "pull") and entry.detail.startswith("Merge made by"):
        return True
    is_rewritten = entry.action.endswith(("(pick)", "(reword)", "(squash)", "(fixup)"))
    is_picked = entry.subcommand == "cherry-pick" and entry.detail != "fast-forward"
    return entry.makes_commit or is_rewritten or is_picked
