"""A new clone, with the files as they were after a step."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from stat import S_ISLNK, S_ISREG
from typing import TYPE_CHECKING

from hdr.repo import WorkTree
from hdr.snapshots import commits
from hdr.snapshots.disk import MEGABYTE, Disk
from hdr.snapshots.history import content_of
from hdr.snapshots.model import Record, Snapshot, checkout_mode, is_git_data, is_within, parents
from hdr.snapshots.store import Missing
from hdr.snapshots.timeline import Timeline, net_changes
from hdr.snapshots.writer import Writer
from hdr.util.errors import HdrError, Refusal
from hdr.worktree.file_stat import changed_before

if TYPE_CHECKING:
    from hdr.snapshots.model import Version

_PLAIN = ("-c", "protocol.file.allow=always", "-c", "core.hooksPath=/dev/null")
_LARGEST_UNSAVED = 16 * MEGABYTE
_CONVERSION = r"^(core\.(autocrlf|eol)|filter\..*)$"


@dataclass
class Fork:
    folder: str
    branch: str | None
    commit: str | None
    left_out: dict[str, str] = field(default_factory=dict)  # by path, why


def fork(timeline: Timeline, step: int, folder: str) -> Fork:
    timeline.require(step)
    existed = os.path.lexists(folder)
    if existed and (not os.path.isdir(folder) or os.listdir(folder)):
        raise Refusal(f"{folder} exists and is not an empty folder", hint="Name a new folder.")
    snapshot = _state_after(timeline, step)
    try:
        return _build(timeline, snapshot, folder, step)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if existed:
            os.makedirs(folder, exist_ok=True)
        raise


def _whole_snapshots(timeline: Timeline, step: int) -> Iterator[tuple[str, int]]:
    """Each tree with the step after which it stands: the latest up to `step` first, then later ones."""
    trees: dict[int, str] = {}
    for record in timeline.records:
        before, after = record.snapshots
        # Times two, so that "before step 4" comes after "after step 3".
        for place, tree in ((2 * record.step - 1, before), (2 * record.step, after)):
            if tree:
                trees.setdefault(place, tree)
    for place in sorted(trees, key=lambda place: (place > 2 * step, abs(place - 2 * step))):
        yield trees[place], place // 2


def _state_after(timeline: Timeline, step: int) -> Snapshot:
    """The nearest whole snapshot whose commit git still has, moved to the step by the recorded changes."""
    tree = timeline.workspace.require_tree()
    for tree_id, stands_after in _whole_snapshots(timeline, step):
        snapshot = timeline.store.get_snapshot(tree_id)
        head = snapshot.repositories[""]["head"]
        if head is None or tree.commit_of(head):
            low, high = sorted((stands_after, step))
            records = [record for record in timeline.records if low < record.step <= high and record.finished]
            _replay(snapshot, records, side=int(stands_after <= step))
            return snapshot
    raise HdrError(
        "the session has no whole snapshot on a commit that the repository still has",
        hint="`hdr diff` and `hdr undo` may still work. `hdr log` shows what was saved.",
    )


def _replay(snapshot: Snapshot, records: list[Record], side: int) -> None:
    snapshot.files |= {path: pair[side] for path, pair in net_changes(records).items()}
    for record in records if side else reversed(records):
        for folder, modes in record.folders.items():
            snapshot.folders.pop(folder, None)
            if (mode := modes[side]) is not None:
                snapshot.folders[folder] = mode


def _build(timeline: Timeline, snapshot: Snapshot, folder: str, step: int) -> Fork:
    workspace = timeline.workspace
    source = workspace.require_tree()
    result = Fork(folder, snapshot.branch, snapshot.repositories[""]["head"], dict(snapshot.gaps))
    clones = []
    files: dict[str, Version | None] = {}
    for place, repository in sorted(snapshot.repositories.items()):
        origin = os.path.dirname(repository["objects"]) if place else source.root
        if os.path.isdir(origin):
            clone = WorkTree(os.path.join(folder, place), workspace.environ, source.timeout)
            source.git(*_PLAIN, "clone", "-q", "--no-checkout", "--no-hardlinks", "--", origin, clone.root)
            _check_out(clone, repository["head"], None if place else snapshot.branch)
            clones.append(clone)
            files |= _converted(timeline, snapshot, place)
    writer = Writer(folder)
    files = {p: v for p, v in (files | snapshot.files).items() if p[0] != "/" and not is_git_data(p)}
    for path, version in sorted(files.items(), key=lambda item: item[1] is not None):
        try:
            if version:
                writer.write(path, version[0], content_of(workspace, timeline.store, path, version))
            else:
                writer.remove(path)
                _remove_emptied(writer, path)
        except Missing as error:
            result.left_out.setdefault(path, error.message)
    _add_edits_between_steps(timeline, step, writer, result)
    for path, mode in sorted(snapshot.folders.items(), reverse=True):
        if path[0] != "/" and not files.get(path):
            writer.make_folder(path)
            writer.set_folder_mode(path, mode)
    _convert_alike(source, clones[0], result.commit)
    return result


def _add_edits_between_steps(timeline: Timeline, step: int, writer: Writer, fork: Fork) -> None:
    """No snapshot may have a person's edit, but a file last changed before the step still is as it was."""
    moment = max([record.ended for record in timeline.records if record.step <= step], default=0)
    later = {path for record in timeline.records if record.step > step for path in record.changes}
    source, clone = Disk(timeline.workspace.root), Disk(fork.folder)
    for path in _differing(timeline.workspace.require_tree(), fork.commit):
        if path in later or is_within(path, fork.left_out):
            continue
        with suppress(OSError):
            status = source.stat(path)
            if not (status and (S_ISREG(status.st_mode) or S_ISLNK(status.st_mode))):
                continue
            # A file keeps its times when its folder is moved.
            moved = [source.stat(folder) for folder in parents(path) if not clone.is_folder(folder)]
            is_as_then = all(each and changed_before(each, moment) for each in (status, *moved))
            if is_as_then and status.st_size <= _LARGEST_UNSAVED:
                content = source.read(path, status)
                if content is not None:
                    writer.write(path, status.st_mode, content)


def _differing(tree: WorkTree, commit: str | None) -> set[str]:
    """The files that may now be other than a commit has them."""
    listing = commit and tree.try_git("diff-tree", "-r", "-z", "--name-only", commit, "HEAD")
    return {*os.fsdecode(listing or b"").split("\0")[:-1], *[entry.path for entry in tree.status().entries]}


def _check_out(clone: WorkTree, head: str | None, branch: str | None) -> None:
    if head:
        clone.git(*_PLAIN, "checkout", "-qf", *(["-B", branch] if branch else ["--detach"]), head, "--")
    elif branch:
        clone.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        clone.git("update-ref", "-d", "HEAD")


def _converted(timeline: Timeline, snapshot: Snapshot, place: str) -> dict[str, "Version | None"]:
    """The clean files that are not saved, and that the project's own settings would check out otherwise."""
    repository, prefix = snapshot.repositories[place], place and place + "/"
    if not repository["crlf"] and not snapshot.converted.keys() - snapshot.files.keys():
        return {}
    return {
        prefix + path: (checkout_mode(mode, snapshot.umask), f"git:{id}:{repository['objects']}")
        for path, (mode, id, _) in commits.entries(timeline.workspace, repository).items()
        if repository["crlf"] or prefix + path in snapshot.converted
    }


def _remove_emptied(writer: Writer, path: str) -> None:
    while path := os.path.dirname(path):
        writer.remove_folder(path)


def _convert_alike(source: WorkTree, clone: WorkTree, head: str | None) -> None:
    """Give the clone the project's line endings and filters, so that the same files are clean in it."""
    listing = source.try_git("config", "--local", "-z", "--get-regexp", _CONVERSION) or b""
    for setting in os.fsdecode(listing).split("\0")[:-1]:
        name, _, value = setting.partition("\n")
        clone.git("config", name, value or "true")
    if head:
        clone.git("read-tree", "HEAD")
        clone.try_git("update-index", "-q", "--refresh")
