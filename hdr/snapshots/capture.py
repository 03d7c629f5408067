"""What the hook does around a call: save what it could destroy, then record what it changed."""

from __future__ import annotations

import os
import time

from hdr.repo import GitError
from hdr.snapshots import table
from hdr.snapshots.disk import MEGABYTE, Saver
from hdr.snapshots.ledger import Ledger
from hdr.snapshots.model import VANISHED, Record, Snapshot, is_git_data, kind_of
from hdr.snapshots.scan import DISPOSABLE, Scan
from hdr.snapshots.store import LATEST, Store
from hdr.util.paths import is_under
from hdr.util.text import printable, short_list
from hdr.worktree.changes import ChangeSet
from hdr.worktree.movement import git_subcommand, head_signature, stash_signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hdr.effects.model import Run
    from hdr.workspace import Workspace
    from hdr.worktree.calls import Step

MOST_NAMED_GAPS = 20
TOO_WIDE = "a repository at the home folder or at / gets no whole snapshots"
_NEARLY_FULL = 0.9
_BASE_SECONDS = 180
_DEVICES = ("/dev", "/proc", "/sys")


def before(workspace: Workspace, step: Step, settings: Mapping[str, Any], notices: list[str]) -> None:
    """What the person should know is added to `notices`."""
    if not settings["enabled"]:
        return
    camera = Camera(workspace, step.session, settings)
    if camera.store.size > _NEARLY_FULL * settings["max_store_mb"] * MEGABYTE:
        from hdr.snapshots.prune import prune

        prune(workspace, settings, spare=step.session)
        camera = Camera(workspace, step.session, settings)
    targets = _targets(workspace, step)
    git_runs = _git_runs(step)
    opaque = step.opaque or bool(git_runs)
    reaches_ignored = any(
        run.words[1] in ("clean", "stash") and {"-x", "-X", "-a", "--all"}.intersection(run.flags)
        for run in git_runs
    )
    call = {
        "step": step.number,
        "label": step.label,
        "started": time.time_ns(),
        "targets": targets,
        "opaque": opaque,
        "whole": opaque
        or any(path[:1] != "/" and os.path.isdir(f"{workspace.root}/{path}") for path in targets),
        # What is given the whole tree, such as `git reset` or a formatter, leaves ignored files alone.
        "with_ignored": [path for path in targets if path or reaches_ignored],
        "mark": Ledger(camera.store).mark(),
        "stash": stash_signature(workspace.require_tree()),
    }
    snapshot, call["tree"] = camera.take(call)
    call["base"] = call["tree"] if snapshot.repositories else ""
    table.save(camera.open_calls, str(step.number), call)
    if not call["whole"] and (base := camera.take_base_if_due(call)):
        table.save(camera.open_calls, str(step.number), {**call, "base": base})
    _tell_of_gaps(camera, snapshot, notices)


def _tell_of_gaps(camera: Camera, snapshot: Snapshot, notices: list[str]) -> None:
    """Once for each path and session."""
    told = camera.memory.get("told", [])
    untold = [path for path, why in snapshot.gaps.items() if path not in told and why != DISPOSABLE]
    if untold and len(told) < MOST_NAMED_GAPS:
        camera.remember(told=[*told, *untold[:MOST_NAMED_GAPS]])
        named = [f"{path or 'the work tree'} ({snapshot.gaps[path]})" for path in untold]
        more = f" and {len(named) - 3:,} more" if len(named) > 3 else ""
        notices.append(printable(f"hdr cannot undo changes to {', '.join(named[:3])}{more}."))


def after(
    workspace: Workspace, step: Step, settings: Mapping[str, Any], notices: list[str], *, unsure: bool = False
) -> ChangeSet:
    """With `unsure`, hdr did not see the call end, so a person may have changed files since."""
    from hdr.snapshots import authorship, history

    if not settings["enabled"] or step.read_only:
        return ChangeSet()
    camera = Camera(workspace, step.session, settings)
    call = table.load(camera.open_calls, str(step.number))
    if not call:
        record = Record(step.session, step.number, step.label, int(step.started * 1e9))
        record.status, record.gaps = "failed", {"": "no snapshot was taken before the call"}
        camera.keep(record)
        return ChangeSet("failed", record.named_gaps())
    record, snapshot = camera.compare(call)
    record.unsure = unsure
    camera.keep(record)
    if not step.background:
        abandon(workspace, step)
    if record.changes:
        history.note_changes(camera.store, record)
        from_stash = call["stash"] != stash_signature(workspace.require_tree()) or any(
            word.startswith("stash") for run in _git_runs(step) for word in run.words[1:3]
        )
        authorship.note_authors(workspace, camera.store, record, snapshot, from_stash=from_stash)
    if lost := [path for path, why in record.gaps.items() if why == VANISHED]:
        notices.append(printable(f"hdr has no copy of {short_list(lost)}, gone since `{step.label}` ran."))
    changes = ChangeSet(record.status, record.named_gaps()[:MOST_NAMED_GAPS])
    kinds = {path: kind_of(pair) for path, pair in record.changes.items() if path[0] != "/"}
    changes.add(workspace.require_tree(), step, kinds, unsure=unsure)
    return changes


def abandon(workspace: Workspace, step: Step) -> None:
    (Store(workspace).of_session(step.session) / "open").remove(str(step.number))


class Camera:
    """Takes one session's snapshots. An open call is the document that `before` makes."""

    def __init__(self, workspace: Workspace, session: str, settings: Mapping[str, Any]) -> None:
        self.store = Store(workspace)
        self.store.make()
        self._workspace, self._session, self._settings = workspace, session, settings
        self._folder = self.store.of_session(session)
        self.open_calls = self._folder / "open"
        self.memory = table.load(self._folder, "memory")
        self._latest: dict[str, Any] | None = None

    def remember(self, **fields: object) -> None:
        if any(self.memory.get(name) != value for name, value in fields.items()):
            self.memory |= fields
            table.save(self._folder, "memory", self.memory)

    def take(self, call: Mapping[str, Any]) -> tuple[Snapshot, str]:
        """A snapshot, and the tree that holds it."""
        saver = self._saver(call)
        scan = self._scan(call, saver)
        return scan.snapshot, self._keep_snapshot(scan, saver, f"Before step {call['step']}")

    def take_base_if_due(self, call: Mapping[str, Any]) -> str:
        """The whole snapshot that `hdr fork` builds on, which keeps up with a person's commits and edits."""
        is_recent = time.time() - self.memory.get("time", 0) < _BASE_SECONDS
        if is_recent and self.memory.get("position") == head_signature(self._workspace.require_tree()):
            return ""
        self._note_whole()  # first, so that a git which hangs does not hold up every edit
        snapshot, tree = self.take({**call, "whole": True, "targets": [], "with_ignored": []})
        return tree if snapshot.repositories else ""

    def _note_whole(self, **fields: object) -> None:
        minute = time.time() // 60 * 60  # coarse, so that it is seldom written
        self.remember(position=head_signature(self._workspace.require_tree()), time=minute, **fields)

    def compare(self, call: Mapping[str, Any], unkept: Sequence[Record] = ()) -> tuple[Record, Snapshot]:
        """What has changed since a call began, and the snapshot from then."""
        from hdr.snapshots.compare import Comparison, yield_to

        saver = self._saver(call)
        if self._latest and self._latest["tree"] == call["tree"]:
            earlier = Snapshot.of(self._latest["snapshot"])
        else:
            earlier = self.store.get_snapshot(call["tree"])
        scan = self._scan(call, saver)
        record = Record(self._session, call["step"], call["label"], call["started"])
        record.opaque = call["opaque"]
        record.snapshots[0] = call["base"]
        scope = None if record.opaque else dict.fromkeys(call["targets"])
        Comparison(self._workspace, saver, record, earlier, scan.snapshot, scope).run()
        if scan.snapshot.repositories:
            record.snapshots[1] = self._keep_snapshot(scan, saver, f"After step {call['step']}")
        if record.changes or record.folders or record.moved:
            others = [*Ledger(self.store).records(call["mark"]), *unkept]
            yield_to(record, [other for other in others if other.finished and other.ended > record.started])
        if record.gaps:
            is_blind = record.gaps.get("", TOO_WIDE) != TOO_WIDE and not record.changes
            record.status = "failed" if is_blind else "partial"
        record.ended = time.time_ns()
        return record, earlier

    def keep(self, record: Record) -> None:
        if record.changes:
            self.store.keep_changes(record)
        if len(record.gaps) > MOST_NAMED_GAPS:
            # Those that the step changed come first.
            paths = sorted(record.gaps, key=lambda path: path not in record.changes)
            record.gaps = {path: record.gaps[path] for path in paths[: MOST_NAMED_GAPS - 1]}
            record.gaps[f"{len(paths) - len(record.gaps):,} more"] = "likewise"
        Ledger(self.store).append(record)

    def _saver(self, call: Mapping[str, Any]) -> Saver:
        if call["whole"] and self._latest is None:
            self._latest = table.load(self.store.folder, LATEST)
        return Saver(self._workspace.root, self.store, self._settings, (self._latest or {}).get("files"))

    def _scan(self, call: Mapping[str, Any], saver: Saver) -> Scan:
        workspace = self._workspace
        scan = Scan(workspace, saver)
        failure = TOO_WIDE if workspace.root in (workspace.home, "/") else None
        if call["whole"] and not failure:
            try:
                scan.whole((self._latest or {}).get("surveys", {}))
            except GitError as error:
                failure = str(error).rstrip(".")
        if failure and call["opaque"]:
            scan.snapshot.gaps[""] = failure
        for path in call["targets"]:
            if path or not failure:
                scan.target(path)
        if call["with_ignored"]:
            scan.ignored_under(dict.fromkeys(call["with_ignored"]))
        scan.finish()
        return scan

    def _keep_snapshot(self, scan: Scan, saver: Saver, message: str) -> str:
        snapshot, latest = scan.snapshot, self._latest or {}
        is_same = latest.get("snapshot") == vars(snapshot)
        tree: str = latest["tree"] if is_same else self.store.put_snapshot(snapshot)
        if tree != self.memory.get("tree"):
            self.store.commit(self._session, tree, message)
        if snapshot.repositories:
            self._latest = {
                "tree": tree,
                "snapshot": vars(snapshot),
                "files": saver.cache,
                "surveys": scan.surveys,
            }
            if self._latest != latest:
                table.save(self.store.folder, LATEST, self._latest)
            self._note_whole(tree=tree)
        return tree


def _git_runs(step: Step) -> list[Run]:
    return [run for run in step.runs if git_subcommand(run)]


def _targets(workspace: Workspace, step: Step) -> list[str]:
    """By paths as a snapshot has them. The root is the empty path."""
    spared = (*_DEVICES, workspace.state.home.path)
    paths = []
    for target in step.targets:
        if is_under(workspace.root, target):
            paths.append("")
        elif is_under(target, workspace.root) and not is_under(target, spared[-1]):
            paths.append(workspace.relative(target))
        elif not any(is_under(target, folder) for folder in spared):
            paths.append(target)
    return [path for path in paths if not is_git_data(path)]
