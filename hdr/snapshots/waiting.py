"""Saves what a person writes into a call's targets while hdr's question waits, or else finds signs of it.

No event comes between a person's answer and the call, so the snapshot before it is as old as the question.
Each saved target therefore gets a hard link in the store. An edit in place shows through the link, which
outlives the file when the call deletes or replaces it.

Without such a link an edit is only named: one saved by a rename (in Claude Code), one to a committed file
before a lone `git reset --hard`, `checkout` or `restore`, and a new file that `git clean` prints. It is
neither saved nor named if the call overwrites the file in place, also runs a program, or removes a folder
with an added file. Databases get no link, and nothing does if the store is on another file system.
"""

from __future__ import annotations

import os
from stat import S_ISREG

from hdr.effects.model import CHANGING_KINDS, Effect, Plan, Run
from hdr.path_kinds import SQLITE_ENDINGS, database_files, is_output
from hdr.snapshots.disk import Disk, FileCopier
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.model import CHANGED_WHILE_ASKED, Snapshot, StepRecord, StepStart, Version, is_stored
from hdr.util.paths import is_under, is_within, parent_folders
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.evidence import CallEvidence
from hdr.worktree.movement import git_subcommand, runs_other_programs

_MAX_LINKS = 200
_MAX_STALE_FILES = 2000
_CLOSE_IN_TIME = 10**9  # in nanoseconds
_CHECKS_OUT = ("reset", "checkout", "restore", "switch")
_LEAVES_TRACKED_FILES = ("", "clean", "status", "diff", "log", "show", "fetch", "branch")


def watch_targets(workspace: Workspace, step: Step, plan: Plan) -> None:
    """Call it after the snapshot. A program could do anything to a target, so its call is left out."""
    store = SnapshotStore(workspace)
    if runs_other_programs(step) or not (start := store.load_step_start(step.session, step.number)):
        return
    effects = [effect for effect in plan.effects if effect.path and effect.kind in CHANGING_KINDS]
    disk, links = Disk(workspace.root), store.links(step.session, step.number)
    for path, version in store.get_snapshot(start.snapshot_id).files.items():
        is_plain = version and is_stored(version) and S_ISREG(version.mode) and not is_output(path)
        if not is_plain or database_files(path)[0].endswith(SQLITE_ENDINGS):
            continue
        file = disk.absolute(path)
        if len(start.linked) < _MAX_LINKS and _destroy([e for e in effects if is_under(file, e.path or "")]):
            try:
                links.make()
                os.link(file, links.file(str(len(start.linked))))
                start.linked.append(path)
            except OSError:
                continue  # for example, the store is on another file system
    others = [name for name in map(git_subcommand, step.runs) if name not in _LEAVES_TRACKED_FILES]
    if len(others) == 1 and others[0] in _CHECKS_OUT and all(each.kind == "discard" for each in effects):
        stale = workspace.require_tree().paths("diff-files", "-z", "--name-only")
        start.stale_in_index = stale if len(stale) <= _MAX_STALE_FILES else None
    store.save_step_start(step.session, start)


def _destroy(effects: list[Effect]) -> bool:
    """Whether these effects on a file destroy it, with no write before that would show through a link."""
    if len(effects) == 1 and effects[0].name in ("clobber", "replace"):
        return not (effects[0].edit and effects[0].by is None)  # an edit tool refuses a file that has changed
    return bool(effects) and all(effect.kind == "discard" or effect.name == "remove" for effect in effects)


def _links_without_file(store: SnapshotStore, session: str, start: StepStart) -> dict[str, str]:
    """By path, the link to each target that has since been deleted or replaced."""
    folder, disk, found = store.links(session, start.step), Disk(store.workspace.root), {}
    for number, path in enumerate(start.linked):
        link, now = disk.try_stat(folder.file(str(number))), disk.try_stat(path)
        if link and link.st_nlink == 1 and not (now and now.st_ino == link.st_ino):
            found[path] = folder.file(str(number))
    return found


def last_versions(copier: FileCopier, session: str, start: StepStart) -> dict[str, Version | None]:
    """The linked targets as they were when they were deleted or replaced."""
    links = _links_without_file(copier.store, session, start)
    versions = copier.copy(links.values())
    return {path: versions[link] for path, link in links.items() if is_stored(versions[link])}


def note_unsaved_edits(
    store: SnapshotStore,
    step: Step,
    start: StepStart,
    before: Snapshot,
    record: StepRecord,
    evidence: CallEvidence,
) -> None:
    """Name the files of which the call has destroyed a version that hdr never saw."""
    paths = _replaced_before_call(store, start, record, evidence.ran_from)
    paths += _checked_out_again(store.workspace, start, before, record)
    if len(cleans := [run for run in step.runs if git_subcommand(run) == "clean"]) == 1:
        paths += _cleaned_but_never_seen(store.workspace, cleans[0], before, record, evidence.output)
    record.unsaved |= dict.fromkeys(paths, CHANGED_WHILE_ASKED)


def _replaced_before_call(
    store: SnapshotStore, start: StepStart, record: StepRecord, ran_from: int
) -> list[str]:
    """Many editors save to a new file and rename it. The link's change time then shows when they did."""
    disk, paths = Disk(store.workspace.root), []
    for path, link in _links_without_file(store, record.session, start).items():
        # Where the file is gone, the nearest folder that is left changed at that moment.
        places = [path, *parent_folders(path), store.workspace.root]
        last_change = next((status.st_ctime_ns for status in map(disk.try_stat, places) if status), 0)
        replaced = os.lstat(link).st_ctime_ns
        if replaced < ran_from <= last_change and replaced + _CLOSE_IN_TIME < last_change:
            paths.append(path)
    return paths


def _checked_out_again(
    workspace: Workspace, start: StepStart, before: Snapshot, record: StepRecord
) -> list[str]:
    """Git writes a file that was as committed only if someone has changed it since."""
    if start.stale_in_index is None or not before.repositories:
        return []
    tree, disk = workspace.require_tree(), Disk(workspace.root)
    known = {*start.stale_in_index, *before.files, *record.changes}
    return [
        path
        for path in tree.files()
        if path not in known and is_within(path, start.targets)
        if (status := disk.try_stat(path)) and S_ISREG(status.st_mode) and status.st_ctime_ns > start.started
    ]


def _cleaned_but_never_seen(
    workspace: Workspace, run: Run, before: Snapshot, record: StepRecord, output: str
) -> list[str]:
    """`git clean` prints what it removes, and puts a name with unusual characters in quotes."""
    if not (run.folder and before.repositories):
        return []
    lines = [line for line in output.splitlines() if line.startswith("Removing ") and '"' not in line]
    # In a large repository an empty folder is not in the snapshot.
    names = [line.removeprefix("Removing ") for line in lines if before.has_all_folders or line[-1] != "/"]
    paths = [workspace.relative(os.path.normpath(f"{run.folder}/{name}")) for name in names]
    known = {place for path in (*record.changes, *record.folders) for place in (path, *parent_folders(path))}
    unseen = [path for path in paths if path not in known and not is_within(path, before.unscanned)]
    return [path for path in unseen if path[0] != "/" and not is_output(path)]
