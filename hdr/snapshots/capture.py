"""The hook's entry points: save what a call could destroy, and afterwards record what it changed."""

from __future__ import annotations

import os
import time

from hdr.repo import GitError
from hdr.snapshots.builder import SnapshotBuilder
from hdr.snapshots.disk import MEGABYTE, FileCopier, StatCache
from hdr.snapshots.files_not_in_status import IndexSummary
from hdr.snapshots.git_store import CACHE_FILE, SnapshotStore
from hdr.snapshots.model import (
    DISPOSABLE_AND_LARGE,
    LOSS_REASONS,
    NOT_LISTED,
    ROOT,
    DataChanges,
    Snapshot,
    StepRecord,
    StepStart,
    VersionPair,
    change_kind,
    describe_unsaved,
)
from hdr.snapshots.targets import is_folder_or_large, snapshot_paths
from hdr.state import tables
from hdr.util.hints import TYPE_CHECKING, Sequence, TypedDict
from hdr.util.jsontext import JsonObject
from hdr.util.text import printable
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.changes import Change, ChangeSet
from hdr.worktree.file_stat import file_time_ns
from hdr.worktree.movement import git_subcommand, head_signature, runs_other_programs, stash_signature

if TYPE_CHECKING:
    from hdr.gate.policy_data import SnapshotSettings
    from hdr.worktree.evidence import CallEvidence


class _WholeSnapshotCache(TypedDict, total=False):
    """The work tree's last whole snapshot, which the next one reuses."""

    tree: str  # its id
    snapshot: JsonObject  # its stored form
    files: StatCache
    surveys: dict[str, IndexSummary]  # `SnapshotBuilder.indexes`, by repository folder


class _SessionSnapshotState(TypedDict, total=False):
    told: list[str]  # the unsaved paths that the person has been told about
    tree: str  # the id of the session's last whole snapshot
    time: float  # when that was taken, to the minute
    position: str  # the signature of HEAD at that time


NO_WHOLE_SNAPSHOTS = "a repository at the home folder or at / gets no whole snapshots"
_MAX_LISTED_UNSAVED = 20
_PRUNE_AT_SHARE = 0.9  # of the store's size limit
_WHOLE_SNAPSHOT_MAX_AGE = 180  # in seconds


def before(
    workspace: Workspace, step: Step, settings: SnapshotSettings, notices: list[str], *, removes_ignored: bool
) -> None:
    """Take the snapshot before a call. What the person should know is added to `notices`."""
    if not settings["enabled"]:
        return
    snapshotter = Snapshotter(workspace, step.session, settings)
    space_for_objects = settings["max_store_mb"] * MEGABYTE - snapshotter.store.copies_size
    if snapshotter.store.size > _PRUNE_AT_SHARE * space_for_objects:
        from hdr.snapshots.prune import prune

        prune(workspace, settings, current_session=step.session)
        snapshotter = Snapshotter(workspace, step.session, settings)
    store = snapshotter.store
    start = StepStart(step.number, step.label, file_time_ns(), snapshot_paths(workspace, step.targets))
    # Git can change files that no effect names, so its runs are compared like opaque ones.
    start.opaque = step.opaque or any(map(git_subcommand, step.runs))
    start.whole_tree = start.opaque or any(
        is_folder_or_large(f"{workspace.root}/{path}", settings) for path in start.targets if path[:1] != "/"
    )
    # Most commands whose target is the root, such as `git reset` or a formatter, leave ignored files alone.
    start.with_ignored = [path for path in start.targets if path != ROOT or removes_ignored]
    start.log_position = store.log.end_position()
    start.stash_signature = stash_signature(workspace.require_tree())
    snapshot, start.snapshot_id = snapshotter.take(start)
    start.whole_snapshot_id = start.snapshot_id if snapshot.repositories else ""
    store.save_step_start(step.session, start)
    if not start.whole_tree and (id := snapshotter.take_whole_if_due(start)):
        start.whole_snapshot_id = id
        store.save_step_start(step.session, start)
    snapshotter.warn_of_unsaved(snapshot, notices)


def after(
    workspace: Workspace,
    step: Step,
    settings: SnapshotSettings,
    notices: list[str],
    *,
    is_late: bool = False,
    evidence: CallEvidence | None = None,
) -> ChangeSet:
    """Record what a call changed. With `is_late`, a person has had time to make changes too."""
    if not settings["enabled"] or step.read_only:
        return ChangeSet()
    snapshotter = Snapshotter(workspace, step.session, settings)
    store = snapshotter.store
    start = store.load_step_start(step.session, step.number)
    if not start:
        # A hook that was killed may have got as far as recording the step.
        if logged := [r for r in store.log.read() if (r.session, r.step) == (step.session, step.number)]:
            return recorded_changes(logged[-1])
        record = StepRecord(step.session, step.number, step.label, int(step.started * 1e9))
        record.status, record.unsaved = "failed", {ROOT: "no snapshot was taken before the call"}
        store.log.append(record)
        return ChangeSet(record.status, describe_unsaved(record.unsaved))
    record, snapshot = snapshotter.changes_since(start)
    record.end_not_seen = is_late
    if evidence and evidence.was_asked and not (is_late or runs_other_programs(step)):
        from hdr.snapshots.waiting import note_unsaved_edits

        note_unsaved_edits(store, step, start, snapshot, record, evidence)
    changes = ChangeSet(record.status)
    authors = None
    if record.changes:
        from hdr.snapshots.file_history import StepAuthors

        authors = StepAuthors(store, step, record, start, snapshot)
        authors.decide_origins(changes, evidence)
        if changes.git_moves:
            from hdr.snapshots.gits_part import note_gits_part

            note_gits_part(store, record, snapshot, changes.git_moves)
    # If an earlier hook recorded this step and was killed, no check has seen that record.
    changes.log_position = store.log.end_position() if step.background else start.log_position
    earlier = [
        r for r in store.log.read(changes.log_position) if (r.session, r.step) == (step.session, step.number)
    ]
    changes.may_have_lost_work = any(each.may_have_lost_work for each in (*earlier, record))
    _save_record(store, record)
    if authors:
        authors.save()
    if not step.background:
        forget_step_start(workspace, step)
    changes.unsaved = describe_unsaved(record.unsaved)
    return changes


def changes_so_far(workspace: Workspace, step: Step, settings: SnapshotSettings) -> dict[str, VersionPair]:
    """What has changed since a call started. Nothing is recorded."""
    start = SnapshotStore(workspace).load_step_start(step.session, step.number)
    return Snapshotter(workspace, step.session, settings).changes_since(start)[0].changes if start else {}


def recorded_changes(record: StepRecord) -> ChangeSet:
    inside = {path: pair for path, pair in record.changes.items() if not path.startswith("/")}
    changes = [Change(path, change_kind(pair), record.origin_of(path)) for path, pair in inside.items()]
    return ChangeSet(
        record.status, describe_unsaved(record.unsaved), changes, may_have_lost_work=record.may_have_lost_work
    )


def save_local_data(workspace: Workspace, session: str, settings: SnapshotSettings) -> None:
    """Begin saving local data when a session starts, so that less of that work falls to its first calls."""
    if settings["enabled"] and workspace.root not in (workspace.home, "/"):
        Snapshotter(workspace, session, settings).save_local_data()


def forget_step_start(workspace: Workspace, step: Step) -> None:
    """Forget the snapshot before a step, so that nothing more is compared with it."""
    store = SnapshotStore(workspace)
    store.step_starts(step.session).remove(str(step.number))
    if os.path.isdir((links := store.links(step.session, step.number)).path):
        for name in links.names():
            links.remove(name)
        os.rmdir(links.path)


class Snapshotter:
    """Takes and compares the snapshots of one session."""

    def __init__(self, workspace: Workspace, session: str, settings: SnapshotSettings) -> None:
        self.store = SnapshotStore(workspace)
        self.store.prepare_for_writing()
        self._workspace, self._session, self._settings = workspace, session, settings
        self._state: _SessionSnapshotState = tables.load(self.store.session_folder(session), "memory")
        self._cache: _WholeSnapshotCache = {}  # loaded only for a snapshot of the whole tree
        self._unsaved_data: dict[str, str] = {}

    def save_local_data(self) -> None:
        indexes = tables.load(self.store.folder, CACHE_FILE).get("surveys", {})
        builder = SnapshotBuilder(FileCopier(self.store, self._settings, {}), indexes)
        try:
            builder.add_whole_tree()
        except GitError:
            return  # the first call that needs a snapshot reports this
        builder.add_local_data(self._settings, (), retry_all=True)

    def take(self, start: StepStart) -> tuple[Snapshot, str]:
        """Take and store the snapshot before a step. Return it with its id."""
        builder = self._build(start)
        if builder.data:
            start.data_position, self._unsaved_data = builder.data.position, builder.data.unsaved
        elif builder.snapshot.repositories:
            start.data_position = ("", 0)  # there is no local data yet
        return builder.snapshot, self._store_snapshot(builder, f"Before step {start.step}")

    def take_whole_if_due(self, start: StepStart) -> str:
        """Take a whole snapshot for `hdr fork`, unless a recent one has this HEAD. Return its id or ""."""
        is_recent = time.time() - self._state.get("time", 0) < _WHOLE_SNAPSHOT_MAX_AGE
        if is_recent and self._state.get("position") == head_signature(self._workspace.require_tree()):
            return ""
        self._update_state(self._time_and_head())  # first, or a git that hangs would delay every edit
        builder = self._build(
            StepStart(start.step, start.label, start.started, whole_tree=True), with_data=False
        )
        id = self._store_snapshot(builder, f"Before step {start.step}")
        return id if builder.snapshot.repositories else ""

    def changes_since(
        self, start: StepStart, not_logged: Sequence[StepRecord] = ()
    ) -> tuple[StepRecord, Snapshot]:
        """Return a record of what has changed since a step started, and the snapshot from its start.

        Changes that other steps have recorded meanwhile, in the log or in `not_logged`, are left out.
        """
        from hdr.snapshots.comparison import SnapshotComparison, subtract_concurrent_changes

        self._load_cache(start)
        if self._cache.get("tree") == start.snapshot_id:
            earlier = Snapshot.from_stored(self._cache["snapshot"])
        else:
            earlier = self.store.get_snapshot(start.snapshot_id)
        builder = self._build(start)
        if start.linked:
            from hdr.snapshots.waiting import last_versions

            earlier.files |= last_versions(builder.copier, self._session, start)
        record = StepRecord(self._session, start.step, start.label, start.started, opaque=start.opaque)
        scope = None if start.opaque else set(start.targets)
        data = DataChanges()
        if builder.data and start.data_position and start.data_position != builder.data.position:
            from hdr.snapshots.local_data.step_changes import changes_since

            data = changes_since(builder.data, start.data_position, builder.copier)
        SnapshotComparison(builder.copier, record, earlier, builder.snapshot, scope, data).run()
        is_whole = bool(builder.snapshot.repositories)
        after_id = self._store_snapshot(builder, f"After step {start.step}") if is_whole else ""
        record.whole_snapshot_ids = [start.whole_snapshot_id, after_id]
        if record.changes or record.folders or record.head_move:
            others = self.store.log.read(start.log_position)
            if start.log_position[0] not in (0, self.store.log.end_position()[0]):  # pruning rewrote the log
                others = [other for other in others if other.ended > record.started]
            subtract_concurrent_changes(record, [other for other in (*others, *not_logged) if other.finished])
        if record.unsaved:
            tree_failed = record.unsaved.get(ROOT) not in (None, NO_WHOLE_SNAPSHOTS)
            record.status = "failed" if tree_failed and not record.changes else "partial"
        record.ended = time.time_ns()
        return record, earlier

    def warn_of_unsaved(self, snapshot: Snapshot, notices: list[str]) -> None:
        """Tell the person about each unsaved path once in a session."""
        told = self._state.get("told", [])
        unsaved = snapshot.unsaved | _grouped_by_reason(self._unsaved_data)
        new = {p: why for p, why in unsaved.items() if p not in told and why != DISPOSABLE_AND_LARGE}
        if new and len(told) < _MAX_LISTED_UNSAVED:
            self._update_state({"told": told + list(new)[:_MAX_LISTED_UNSAVED]})
            listed = ", ".join(describe_unsaved(new)[:3])
            more = f" and {len(new) - 3:,} more" if len(new) > 3 else ""
            notices.append(printable(f"hdr cannot undo changes to {listed}{more}."))

    def _update_state(self, fields: _SessionSnapshotState) -> None:
        if (state := self._state | fields) != self._state:
            self._state = state
            tables.save(self.store.session_folder(self._session), "memory", state)

    def _time_and_head(self) -> _SessionSnapshotState:
        minute = time.time() // 60 * 60  # rounded, so that the state is seldom rewritten
        return {"position": head_signature(self._workspace.require_tree()), "time": minute}

    def _load_cache(self, start: StepStart) -> None:
        if start.whole_tree and not self._cache:
            self._cache = tables.load(self.store.folder, CACHE_FILE)

    def _build(self, start: StepStart, *, with_data: bool = True) -> SnapshotBuilder:
        workspace = self._workspace
        self._load_cache(start)
        copier = FileCopier(self.store, self._settings, self._cache.get("files", {}))
        builder = SnapshotBuilder(copier, self._cache.get("surveys", {}))
        failure = NO_WHOLE_SNAPSHOTS if workspace.root in (workspace.home, "/") else None
        if start.whole_tree and not failure:
            try:
                builder.add_whole_tree()
            except GitError as error:
                failure = str(error).rstrip(".")
        if with_data and builder.snapshot.repositories:
            builder.add_local_data(self._settings, start.with_ignored)
        if failure and start.opaque:
            builder.snapshot.unsaved[ROOT] = failure
        for path in start.targets:
            if path != ROOT or not failure:
                builder.add_target(path)
        if start.with_ignored:
            builder.add_ignored_under(set(start.with_ignored))
        builder.finish()
        return builder

    def _store_snapshot(self, builder: SnapshotBuilder, message: str) -> str:
        snapshot, cache = builder.snapshot, self._cache
        stored = snapshot.to_stored()
        id = cache["tree"] if cache.get("snapshot") == stored else self.store.put_snapshot(snapshot)
        if id != self._state.get("tree"):
            self.store.commit(self._session, id, message)
        if snapshot.repositories:
            files = builder.copier.new_cache
            self._cache = {"tree": id, "snapshot": stored, "files": files, "surveys": builder.indexes}
            if self._cache != cache:
                tables.save(self.store.folder, CACHE_FILE, self._cache)
            self._update_state(self._time_and_head() | {"tree": id})
        return id


def _save_record(store: SnapshotStore, record: StepRecord) -> None:
    if record.changes:
        store.commit_changes(record)
    if len(record.unsaved) > _MAX_LISTED_UNSAVED:
        changed_first = sorted(
            record.unsaved,
            key=lambda path: (record.unsaved[path] not in LOSS_REASONS, path not in record.changes),
        )
        record.unsaved = {path: record.unsaved[path] for path in changed_first[: _MAX_LISTED_UNSAVED - 1]}
        record.unsaved[f"{len(changed_first) - len(record.unsaved):,} more"] = NOT_LISTED
    store.log.append(record)


def _grouped_by_reason(unsaved: dict[str, str]) -> dict[str, str]:
    """Where one reason has many files, their outermost folders stand for them."""
    paths: dict[str, list[str]] = {}
    for path, why in unsaved.items():
        paths.setdefault(why, []).append(path)
    return {
        f"files in {path.partition('/')[0]}" if len(its_paths) > 3 and "/" in path else path: why
        for why, its_paths in paths.items()
        for path in its_paths
    }
