"""Two tables that index the steps' changes by path.

A session's history has what each file was before the session changed it, and before its last change.

The authors' table tells whether a file's uncommitted content is an agent's work or a person's. For each path
it has the last few contents that agents wrote there, each with its session. A content is added only if none
of a person's work went into it. The table also lists each content of a person's that a step replaced or
removed, so that it is recognised if it appears at another path.
"""

from __future__ import annotations

import os
from stat import S_ISLNK

from hdr.path_kinds import database_files, is_output
from hdr.repo import LFS_POINTER, GitError, WorkTree, find_root
from hdr.snapshots.disk import Disk
from hdr.snapshots.git_store import ContentUnavailable, SnapshotStore, blob_id
from hdr.snapshots.model import (
    UNKNOWN,
    Snapshot,
    StepRecord,
    StepStart,
    StoredVersion,
    Version,
    change_kind,
    content_id_of,
    dump_version,
    is_in_git,
    is_stored,
    is_unsaved,
    load_version,
)
from hdr.state.home import DATA_INDEX_FOLDER
from hdr.state.session import Session
from hdr.state.tables import Table
from hdr.util.hints import Iterable, Mapping, TypedDict
from hdr.util.paths import is_under, is_within
from hdr.workspace import Workspace
from hdr.worktree.calls import OpenCalls, Step
from hdr.worktree.changes import ChangeSet
from hdr.worktree.evidence import CallEvidence, WrittenFiles
from hdr.worktree.file_stat import signature_at
from hdr.worktree.movement import git_subcommand, stash_signature

_MAX_CONTENTS_PER_PATH = 8
_MAX_FORMATTED_BYTES = 1 << 20
_EMPTY_BLOB = blob_id(b"")
_PUNCTUATION = bytes([byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)])  # to spaces
_PERSON_PREFIX = "\0"  # begins the keys that are a person's content ids; no path begins with it


class FileHistory(TypedDict):
    first: int  # when the first step that changed the file started
    original: StoredVersion  # the file before that step
    last: int  # the number of the last step that changed it
    before: StoredVersion  # the file before and after that step
    after: StoredVersion


def content_of(store: SnapshotStore, path: str, version: Version) -> bytes:
    """Raises `ContentUnavailable`. A version that only git has is run through the project's filters."""
    if is_stored(version):
        return store.get(version.content_id)
    if is_unsaved(version):
        raise ContentUnavailable(f"{path} was not saved")
    from hdr.snapshots.committed_files import object_reader

    _, id, objects = version.content_id.split(":", 2)
    options = ["blob"] if S_ISLNK(version.mode) else ["--filters", f"--path={path}"]
    # The store keeps the blob too, since git may have collected it.
    variables = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(store.folder.file("objects"))}
    try:
        content = object_reader(store.workspace, objects).git("cat-file", *options, id, variables=variables)
    except GitError as error:
        raise ContentUnavailable(f"git cannot give the earlier content of {path} ({error.message})") from None
    if content.startswith(LFS_POINTER):
        hint = "Run `git lfs fetch`, and try again."
        raise ContentUnavailable(f"git has only a pointer for {path}", hint=hint)
    return content


def _quoted(path: str) -> str:
    """A path as an item of one of git's lists, in which a colon is the separator."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _histories(store: SnapshotStore, session: str) -> Table[FileHistory]:
    return Table(store.session_folder(session) / "changed")


def add_to_history(store: SnapshotStore, record: StepRecord) -> None:
    histories, step, start = _histories(store, record.session), record.step, record.started
    for path, pair in record.changes.items():
        old, new = map(dump_version, pair)
        history: FileHistory = {"first": start, "original": old, "last": step, "before": old, "after": new}
        if (known := histories.get(path)) and (known["last"] <= step or known["first"] <= start):
            history["first"], history["original"] = known["first"], known["original"]
        histories[path] = history
    histories.save()


def contents_before_step(
    workspace: Workspace, session: Session, number: int, paths: Iterable[str]
) -> dict[str, bytes | None]:
    """The files before the step that has just changed them: None if absent, and no entry if unknown."""
    store = SnapshotStore(workspace)
    histories = _histories(store, session.key)
    contents = {}
    for path in paths:
        if (known := histories.get(path)) and known["last"] == number:
            version = load_version(known["before"])
            try:
                contents[path] = content_of(store, path, version) if version else None
            except ContentUnavailable:
                continue
    return contents


def unfiltered_contents_before_step(
    workspace: Workspace, session: Session, number: int, paths: Iterable[str]
) -> dict[str, bytes | None]:
    """Like `contents_before_step`, without Git's filters. That takes one process, not one for each file."""
    histories, ids, others = _histories(SnapshotStore(workspace), session.key), {}, []
    for path in paths:
        known = histories.get(path)
        version = load_version(known["before"]) if known and known["last"] == number else None
        if version and is_in_git(version):
            ids[path] = version.content_id.split(":")[1]
        else:
            others.append(path)
    blobs = workspace.require_tree().blobs(ids.values()) if ids else {}
    found = {path: blobs[id] for path, id in ids.items() if blobs[id] is not None}
    return found | contents_before_step(workspace, session, number, [*others, *ids.keys() - found.keys()])


def versions_in_session(workspace: Workspace, session: Session) -> dict[str, FileHistory]:
    """The history of each of the project's files that the session has changed."""
    histories = _histories(SnapshotStore(workspace), session.key).items()
    return {path: known for path, known in histories if path[0] != "/"}


def changed_back(workspace: Workspace, session: Session, paths: Iterable[str]) -> set[str]:
    """Those of the paths that the session changed, and later changed back to their original version."""
    histories = _histories(SnapshotStore(workspace), session.key)
    changed = {path: known for path in paths if (known := histories.get(path))}
    return {path for path, known in changed.items() if known["after"] == known["original"]}


def still_changed(workspace: Workspace, session: Session, paths: Iterable[str]) -> list[str]:
    """Those of the paths that the session changed, and that now differ from their original content."""
    disk = Disk(workspace.root)
    histories = _histories(SnapshotStore(workspace), session.key)
    originals = {path: load_version(known["original"]) for path in paths if (known := histories.get(path))}
    return sorted(path for path in originals if not disk.has_content(path, [content_id_of(originals[path])]))


def authors_table(store: SnapshotStore) -> Table[dict[str, str]]:
    """By path and then by content id, the session that wrote it."""
    return Table(store.folder / "authors")


class _AgentContents:
    def __init__(self, store: SnapshotStore, session: str) -> None:
        self.table = authors_table(store)
        self._state = store.workspace.state
        self._is_own_or_ended = {session: True}

    def at(self, path: str) -> list[str]:
        """The ids of the contents that this session, or one that has ended, wrote at a path."""
        sessions = self.table.get(path) or {}
        for key in set(sessions.values()).difference(self._is_own_or_ended):
            self._is_own_or_ended[key] = not Session(self._state, key).is_live
        return [id for id, key in sessions.items() if self._is_own_or_ended[key]]


def agent_made(workspace: Workspace, session_key: str, paths: Iterable[str]) -> set[str]:
    """Those of the paths that were clean or absent before, and now hold what an agent wrote there."""
    store, disk = SnapshotStore(workspace), Disk(workspace.root)
    agent_contents = _AgentContents(store, session_key)
    written = {path: ids for path in paths if (ids := agent_contents.at(path))}
    unread = written.keys() - _unchanged_local_data(disk, workspace, written)
    changed_since = {path for path in unread if not disk.has_content(path, written[path])}
    if changed_since:
        changed_since -= _background_targets(workspace, session_key)
    return written.keys() - changed_since


def _unchanged_local_data(disk: Disk, workspace: Workspace, ids: Mapping[str, list[str]]) -> set[str]:
    """The paths that the index of local data shows to have one of their ids. Reading them is slow."""
    if not (ids and workspace.tree_state.has(DATA_INDEX_FOLDER)):
        return set()
    from hdr.snapshots.local_data.index import DataIndex

    index = DataIndex(workspace)
    entries = {
        path: entry for path in ids if (entry := index.entry(path)) and entry[2] in ids[path] and not entry[3]
    }
    return {path for path, entry in entries.items() if entry[0] == signature_at(disk.absolute(path))}


def holding_persons_work(workspace: Workspace, session: Session, paths: Iterable[str]) -> set[str]:
    """Those of some changed files that surely hold work from outside the session.

    The rest are an agent's, or changed during one of the session's calls with no sign of who did it.
    """
    store, disk, paths = SnapshotStore(workspace), Disk(workspace.root), set(paths)
    histories, authors = _histories(store, session.key), authors_table(store)

    def is_persons(path: str) -> bool:
        if not (known := histories.get(path)):
            return True
        versions = (known["original"], known["before"], known["after"])
        original, before, after = [content_id_of(load_version(each)) for each in versions]
        replaced_persons = any(authors.get(_PERSON_PREFIX + id) for id in (original, before, after))
        return replaced_persons or not disk.has_content(path, [after])

    return set(filter(is_persons, paths - agent_made(workspace, session.key, paths)))


def agent_written_contents(workspace: Workspace, session_key: str, path: str) -> set[str]:
    """The ids of the contents that agents left at a path, even where a person's work went into them."""
    store = SnapshotStore(workspace)
    contents = set(authors_table(store).get(path) or ())
    if session_key and (known := _histories(store, session_key).get(path)):
        contents.add(content_id_of(load_version(known["after"])))
        contents.discard(content_id_of(load_version(known["original"])))
    return contents


def moved_work_under(workspace: Workspace, session_key: str, folder: str) -> list[str]:
    """The files at or under an absolute path to which the session has moved a person's work."""
    store = SnapshotStore(workspace)
    histories = dict(_histories(store, session_key).items())
    gone = {content_id_of(load_version(each["before"])) for each in histories.values() if not each["after"]}
    ids = {
        path: content_id_of(load_version(each["after"])) for path, each in histories.items() if each["after"]
    }
    files = {path: os.path.join(workspace.root, path) for path, id in ids.items() if id in gone}
    kept = {ids[path] for path, file in files.items() if not is_under(file, folder)}
    authors, disk = authors_table(store), Disk(workspace.root)
    return [
        file
        for path, file in files.items()
        if ids[path] not in kept and authors.get(_PERSON_PREFIX + ids[path])
        if disk.has_content(path, [ids[path]])
    ]


def _background_targets(workspace: Workspace, session_key: str) -> set[str]:
    """The files that a session's background calls named and may still be writing, such as a server's log."""
    calls = OpenCalls(Session(workspace.state, session_key)).all() if session_key else []
    return {workspace.relative(path) for call in calls if call.in_background for path in call.step.targets}


class StepAuthors:
    """Finds who made the changes in a step's record, and then adds the step to both tables."""

    def __init__(
        self, store: SnapshotStore, step: Step, record: StepRecord, start: StepStart, before: Snapshot
    ) -> None:
        self._store, self._step, self._record, self._before = store, step, record, before
        self._tree = store.workspace.require_tree()
        self._agent_contents = _AgentContents(store, record.session)
        self._used_stash = start.stash_signature != stash_signature(self._tree) or any(
            word.startswith("stash") for run in step.runs if git_subcommand(run) for word in run.words[1:3]
        )
        # The files of which the snapshot has its own entry. The others were as committed.
        listed = {
            path: old
            for path, (old, _) in record.changes.items()
            if old and (path in before.files or old == UNKNOWN) and path not in before.differs_from_blob
        }
        self._by_agent = {p for p, old in listed.items() if old.content_id in self._agent_contents.at(p)}
        others = {path: old for path, old in listed.items() if path not in self._by_agent}
        committed = _as_committed(store, before, others)
        # By path, the id of the content that was a person's before the step.
        self.by_person = {path: old.content_id for path, old in others.items() if path not in committed}

    def decide_origins(self, changes: ChangeSet, evidence: CallEvidence | None) -> None:
        """Add the project's changed files to `changes`, and their origins to the record."""
        record, evidence = self._record, evidence or CallEvidence()
        kinds = {path: change_kind(pair) for path, pair in record.changes.items() if path[0] != "/"}
        new_folders = {folder for folder, (old, _) in record.folders.items() if old is None}
        files = WrittenFiles(
            self._tree,
            self._step,
            evidence,
            kinds,
            self._by_agent,
            new_folders,
            self._store.workspace,
            self._is_only_formatted,
        )
        uncommitted = self._by_agent | self.by_person.keys()
        changes.add(files, uncommitted, used_stash=self._used_stash, is_late=record.end_not_seen)
        record.persons_files = [path for path in self.by_person if path in kinds] + self._last_copies()
        for path, version in record.database_files.items():  # a new log is a change to its database
            if version.content_id not in self._agent_contents.at(path):
                record.persons_files += [log for log in database_files(path)[1:] if kinds.get(log) == "added"]
        origins = {change.path: change.recorded_origin for change in changes.changes}
        record.origins = {path: origin for path, origin in origins.items() if origin != "call"}
        record.was_asked = evidence.was_asked

    def _last_copies(self) -> list[str]:
        """The deleted files that an agent had copied from a person's, which the session has removed too."""
        table, changes = self._agent_contents.table, self._record.changes
        ids = {path: content_id_of(changes[path][0]) for path in self._by_agent if not changes[path][1]}
        ids = {path: id for path, id in ids.items() if path[0] != "/" and table.get(_PERSON_PREFIX + id)}
        histories = _histories(self._store, self._record.session).items() if ids else ()
        gone = {
            content_id_of(load_version(known["original"]))
            for path, known in histories
            if not known["after"] and path not in changes
        }
        return [path for path, id in ids.items() if id in gone]

    def _is_only_formatted(self, path: str) -> bool:
        old, new = self._record.changes[path]
        status = Disk(self._tree.root).try_stat(path)
        if not (old and new and status) or status.st_size > _MAX_FORMATTED_BYTES:
            return False
        try:
            before, after = [content_of(self._store, path, version) for version in (old, new)]
        except ContentUnavailable:
            return False
        return set(after.translate(_PUNCTUATION).lower().split()) <= set(
            before.translate(_PUNCTUATION).lower().split()
        )

    def save(self) -> None:
        """Credit the changes to the step's session, unless they may contain a person's work."""
        record, by_person, table = self._record, self.by_person, self._agent_contents.table
        changes, ignored = record.changes, self._before.ignored
        add_to_history(self._store, record)
        for id in set(by_person.values()) - {_EMPTY_BLOB}:
            table[_PERSON_PREFIX + id] = {id: record.session}
        new_ids = {new.content_id for _, new in changes.values() if new}
        # If a person's file was removed and not merely moved, any new content may have been made from it.
        may_be_derived = any(
            changes[path][1] is None
            and id not in new_ids
            and not (is_within(path, ignored) and is_output(path))
            for path, id in by_person.items()
        )
        other_ids = {old.content_id for path, (old, _) in changes.items() if old and path not in by_person}
        for path, (_, new) in changes.items():
            id = content_id_of(new)  # "" for a deleted file
            is_unsure = record.end_not_seen or self._used_stash or record.origin_of(path) == "unknown"
            if path in by_person or is_unsure or table.get(_PERSON_PREFIX + id):
                continue
            may_hold_persons_work = may_be_derived and new and id not in other_ids
            if not may_hold_persons_work:
                earlier = [(other, key) for other, key in (table.get(path) or {}).items() if other != id]
                table[path] = dict([*earlier, (id, record.session)][-_MAX_CONTENTS_PER_PATH:])
        table.save()


def _as_committed(store: SnapshotStore, before: Snapshot, files: Mapping[str, Version]) -> set[str]:
    """Those of the files whose content was the same as in their commit, apart from line endings."""
    workspace = store.workspace
    blob_names: dict[str, dict[str, str]] = {}  # by repository root and then by path
    pointers = [path for path in files if path.endswith("/.git")]
    removed_trees = {
        os.path.dirname(p) for p in pointers if not os.path.lexists(os.path.join(workspace.root, p))
    }
    for path in [path for path, version in files.items() if is_stored(version)]:
        absolute = os.path.join(workspace.root, path)
        if removed_trees and is_within(path, removed_trees):
            # A linked work tree's HEAD went with it, but its commits are in the project's repository.
            blob_names.setdefault(workspace.root, {})[path] = files[path].content_id
        elif root := find_root(os.path.dirname(absolute)):
            repository = before.repositories.get("" if root == workspace.root else workspace.relative(root))
            head = repository["head"] if repository else "HEAD"
            if head:
                blob_names.setdefault(root, {})[path] = f"{head}:./{os.path.relpath(absolute, root)}"
    clean = {f"{folder}/.git" for folder in removed_trees}
    for root, names in blob_names.items():
        tree = workspace.require_tree() if root == workspace.root else WorkTree(root, workspace.environ)
        try:
            blobs = tree.blobs(names.values())
        except GitError:
            continue
        for path, name in names.items():
            if (blob := blobs[name]) is not None:
                saved = store.get(files[path].content_id)
                if blob in (saved, saved.replace(b"\r\n", b"\n")):
                    clean.add(path)
    return clean
