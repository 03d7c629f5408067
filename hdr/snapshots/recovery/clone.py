"""Makes the clone for `hdr fork`, with the files as they were after a step.

A fork of a sparse checkout is a full one.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hdr.path_kinds import is_git_data
from hdr.repo import WorkTree
from hdr.snapshots.committed_files import list_commit, version_in_git
from hdr.snapshots.disk import MEGABYTE, Disk, is_file_or_symlink
from hdr.snapshots.file_history import content_of
from hdr.snapshots.git_store import ContentUnavailable
from hdr.snapshots.local_data.index import DataIndex, version_of
from hdr.snapshots.model import Snapshot, StepRecord, Version
from hdr.snapshots.recovery.session_steps import SessionSteps, net_changes
from hdr.snapshots.recovery.writer import FileWriter
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import is_within, parent_folders
from hdr.workspace import Workspace
from hdr.worktree.file_stat import changed_before
from hdr.worktree.files import ignored_or_cached

_GIT_OPTIONS = ("-c", "protocol.file.allow=always", "-c", "core.hooksPath=/dev/null")
_MAX_COPIED_FILE_BYTES = 16 * MEGABYTE
_ORIGIN_SETTING = "hdr.forkedFrom"
_CONVERSION_SETTINGS = r"^(core\.(autocrlf|eol)|filter\..*)$"


@dataclass
class Fork:
    """Its fields are those of `hdr fork --json`."""

    folder: str
    branch: str | None
    commit: str | None
    left_out: dict[str, str] = field(default_factory=dict)  # by path, the reason


def fork(steps: SessionSteps, step: int, folder: str) -> Fork:
    steps.require_step(step)
    existed = os.path.lexists(folder)
    if existed and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Refusal(f"{folder} exists and is not an empty folder", hint="Name a new folder.")
    snapshot = snapshot_after(steps, step)
    try:
        return _make_clone(steps, snapshot, folder, step)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if existed:
            os.makedirs(folder, exist_ok=True)
        raise


def _whole_snapshots(steps: SessionSteps, step: int) -> Iterator[tuple[str, int]]:
    """Each snapshot's id and the last step before it: the latest up to `step` first, then later ones."""
    ids: dict[int, str] = {}
    for record in steps.records:
        before, after = record.whole_snapshot_ids
        # Positions are doubled, so that "before step 4" comes after "after step 3".
        for position, id in ((2 * record.step - 1, before), (2 * record.step, after)):
            if id:
                ids.setdefault(position, id)
    for position in sorted(ids, key=lambda position: (position > 2 * step, abs(position - 2 * step))):
        yield ids[position], position // 2


def snapshot_after(steps: SessionSteps, step: int) -> Snapshot:
    """The nearest whole snapshot whose commit git still has, with the changes up to the step applied."""
    tree = steps.workspace.require_tree()
    for id, taken_after in _whole_snapshots(steps, step):
        snapshot = steps.store.get_snapshot(id)
        head = snapshot.repositories[""]["head"]
        if head is None or tree.commit_of(head):
            low, high = sorted((taken_after, step))
            records = [record for record in steps.records if low < record.step <= high and record.finished]
            _apply_changes(snapshot, records, forward=taken_after <= step)
            return snapshot
    raise HdrError(
        "the session has no whole snapshot on a commit that the repository still has",
        hint="`hdr diff` and `hdr undo` may still work. `hdr log` shows what was saved.",
    )


def _apply_changes(snapshot: Snapshot, records: list[StepRecord], *, forward: bool) -> None:
    snapshot.files |= {path: new if forward else old for path, (old, new) in net_changes(records).items()}
    for record in records if forward else reversed(records):
        for folder, (old_mode, new_mode) in record.folders.items():
            snapshot.folders.pop(folder, None)
            if (mode := new_mode if forward else old_mode) is not None:
                snapshot.folders[folder] = mode


def _make_clone(steps: SessionSteps, snapshot: Snapshot, folder: str, step: int) -> Fork:
    workspace = steps.workspace
    source = workspace.require_tree()
    result = Fork(folder, snapshot.branch, snapshot.repositories[""]["head"], dict(snapshot.unsaved))
    clones = []
    files: dict[str, Version | None] = {}
    for subfolder, repository in sorted(snapshot.repositories.items()):
        origin = os.path.dirname(repository["objects"]) if subfolder else source.root
        if os.path.isdir(origin):
            clone = WorkTree(os.path.join(folder, subfolder), workspace.environ, source.timeout)
            options = ("-q", "--no-checkout", "--no-hardlinks")
            source.git(*_GIT_OPTIONS, "clone", *options, "--", origin, clone.root)
            _check_out(clone, repository["head"], None if subfolder else snapshot.branch)
            clones.append(clone)
            files |= _converted_files(workspace, snapshot, subfolder)
    writer = FileWriter(folder)
    files |= _local_data_after(steps, step) | snapshot.files
    files = {path: files[path] for path in files if not path.startswith("/") and not is_git_data(path)}
    for path, version in sorted(files.items(), key=lambda item: item[1] is not None):  # removals first
        try:
            if version:
                writer.write(path, version.mode, content_of(steps.store, path, version))
            else:
                writer.remove(path)
                for parent in parent_folders(path):
                    writer.remove_folder_if_empty(parent)
        except ContentUnavailable as error:
            result.left_out.setdefault(path, error.message)
    _add_edits_between_steps(steps, step, writer, result)
    for path, mode in sorted(snapshot.folders.items(), reverse=True):
        if path[0] != "/" and not files.get(path):
            writer.make_folder(path)
            writer.set_folder_mode(path, mode)
    _copy_conversion_settings(source, clones[0], result.commit)
    clones[0].git("config", _ORIGIN_SETTING, f"{steps.session.key} {step}")
    return result


def fork_origin(workspace: Workspace) -> tuple[str, int] | None:
    """The session and the step from which `hdr fork` made this clone, if it did."""
    setting = workspace.tree and workspace.tree.try_git("config", "--local", _ORIGIN_SETTING)
    session, _, step = os.fsdecode(setting or b"").strip().rpartition(" ")
    return (session, int(step)) if step.isdecimal() else None


def _local_data_after(steps: SessionSteps, step: int) -> dict[str, Version | None]:
    """Snapshots do not list local data, so this is its latest state without the changes of later steps."""
    files = {path: version_of(entry) for path, entry in DataIndex(steps.workspace).all_entries()}
    changes = net_changes([record for record in steps.records if record.step > step and record.finished])
    ignored = ignored_or_cached(steps.workspace, [path for path in changes if not path.startswith("/")])
    return files | {path: old for path, (old, _) in changes.items() if path in files or path in ignored}


def _add_edits_between_steps(steps: SessionSteps, step: int, writer: FileWriter, fork: Fork) -> None:
    """Copy the files that have not changed since the step: they may hold edits that no snapshot has."""
    step_end = max([record.ended for record in steps.records if record.step <= step], default=0)
    changed_later = {path for record in steps.records if record.step > step for path in record.changes}
    source, clone = Disk(steps.workspace.root), Disk(fork.folder)
    for path in _changed_since_commit(steps.workspace.require_tree(), fork.commit):
        if path in changed_later or is_within(path, fork.left_out):
            continue
        with suppress(OSError):
            status = source.stat(path)
            if not (status and is_file_or_symlink(status)) or status.st_size > _MAX_COPIED_FILE_BYTES:
                continue
            # A file keeps its times when its folder is moved, so check the folders that the clone lacks.
            folders = [source.stat(folder) for folder in parent_folders(path) if not clone.is_folder(folder)]
            is_unchanged = all(each and changed_before(each, step_end) for each in (status, *folders))
            if is_unchanged and (content := source.read(path, status)) is not None:
                writer.write(path, status.st_mode, content)


def _changed_since_commit(tree: WorkTree, commit: str | None) -> set[str]:
    listing = commit and tree.try_git("diff-tree", "-r", "-z", "--name-only", commit, "HEAD")
    return {*os.fsdecode(listing or b"").split("\0")[:-1], *[entry.path for entry in tree.status().entries]}


def _check_out(clone: WorkTree, head: str | None, branch: str | None) -> None:
    if head:
        clone.git(*_GIT_OPTIONS, "checkout", "-qf", *(["-B", branch] if branch else ["--detach"]), head, "--")
    elif branch:
        clone.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        clone.git("update-ref", "-d", "HEAD")


def _converted_files(workspace: Workspace, snapshot: Snapshot, subfolder: str) -> dict[str, Version]:
    """The clean files that the project's settings check out differently from a plain clone."""
    repository, prefix = snapshot.repositories[subfolder], subfolder + "/" if subfolder else ""
    if not repository["crlf"] and snapshot.differs_from_blob.keys() <= snapshot.files.keys():
        return {}
    return {
        prefix + path: version_in_git(repository, file, snapshot.umask)
        for path, file in list_commit(workspace, repository).items()
        if repository["crlf"] or prefix + path in snapshot.differs_from_blob
    }


def _copy_conversion_settings(source: WorkTree, clone: WorkTree, head: str | None) -> None:
    """Give the clone the project's line endings and filters, so that the same files are clean in it."""
    listing = source.try_git("config", "--local", "-z", "--get-regexp", _CONVERSION_SETTINGS) or b""
    for setting in os.fsdecode(listing).split("\0")[:-1]:
        name, _, value = setting.partition("\n")
        clone.git("config", name, value or "true")
    if head:
        clone.git("read-tree", "HEAD")
        clone.try_git("update-index", "-q", "--refresh")
