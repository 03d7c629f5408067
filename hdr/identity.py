"""Finds the stored state of a work tree that hdr does not recognise at its path.

A state folder is named after the work tree's path, and holds a *stamp*: an empty file that is named after the
inode and change time of a file in `.git`. A rename keeps the stamp. A copy, a restore and some mounts change
it, so then the repository's history decides whether this is the same work tree.
"""

from __future__ import annotations

import os
import time

from hdr.repo import GitError, WorkTree, stamp_of
from hdr.state.acceptance import ACCEPTED_POLICY, CARRIED_POLICY, NO_FILES, accepted_files
from hdr.state.baseline_files import BASELINE_DOCUMENT, BASELINE_FOLDER, BASELINE_MARKER
from hdr.state.home import STAMP_PREFIX, TREE_DOCUMENT, Folder, State, StateError, digest, stamp_file
from hdr.state.session import sessions_of
from hdr.util.hints import TypedDict, cached_property

_SHARED = "repository"  # in a folder that is set aside: what the repository's work trees shared
_FIRST_MESSAGES = (b"clone:", b"commit (initial):", b"initial pull", b"\n")


class TreeDocument(TypedDict, total=False):
    """The content of `tree.json`. Release 0.1.0 wrote only `root`."""

    root: str
    birth: str  # see `_birth_of`
    git_dir: str  # empty for a linked work tree
    inode: int  # of the root
    replaced: bool  # another repository has taken its place


class StoredTree:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.document: TreeDocument = folder.read_or_empty(TREE_DOCUMENT)
        self.root = self.document.get("root", "")

    @cached_property
    def last_commit(self) -> tuple[str, float]:
        """HEAD as hdr last saw it, and when. It is empty if there was none."""
        position = (self.folder / BASELINE_FOLDER).read_or_empty(BASELINE_DOCUMENT).get("git", {})
        return position.get("head", ""), position.get("time", 0.0)

    @property
    def git_dir(self) -> str:
        return self.document.get("git_dir", f"{self.root}/.git")

    def shared_folder(self, state: State) -> Folder:
        """What its repository's work trees share. For a linked work tree, nothing is there."""
        is_packed = self.document.get("replaced") or not self.git_dir
        return self.folder / _SHARED if is_packed else state.repository(self.git_dir)

    def is_gone(self) -> bool:
        """Whether the work tree is no longer at its path."""
        if self.document.get("replaced") or not os.path.isdir(self.root):
            return True
        if os.path.realpath(self.root) != self.root:
            return True  # it was moved, and a link was left in its place or in that of a folder above
        stamp = stamp_of(self.root)
        if stamp is None or self.folder.has(stamp_file(stamp)) or not self.document.get("birth"):
            return stamp is None and "birth" in self.document
        return _birth_of(WorkTree(self.root, {}))[0] not in ("", self.document["birth"])


def find_state(state: State, tree: WorkTree, stamp: os.stat_result, *, create: bool) -> Folder:
    """Puts the work tree's state under its present path. Without `create`, no new folder is made."""
    search = _Search(state, tree, stamp)
    try:
        if create or state.trees.names():
            search.run(create=create)
    except (OSError, StateError, GitError):
        pass  # the state is read-only, or from a newer hdr. The next process tries again
    return search.folder


class _Search:
    def __init__(self, state: State, tree: WorkTree, stamp: os.stat_result) -> None:
        self._state, self._tree, self._stamp = state, tree, stamp
        self._birth, self._born_at = _birth_of(tree)
        self._place = state.tree(tree.root)
        self.folder = self._place  # the best answer so far

    def run(self, *, create: bool) -> None:
        with self._state.trees.lock():
            if self._place.has(stamp_file(self._stamp)):  # another process was first
                return
            here = StoredTree(self._place)
            is_used = bool(self._place.names())
            if is_used and self._is_same_in_place(here):
                self._record()
                return
            moved, original = self._find_elsewhere()
            if is_used and self._agent_was_at_work(here):
                # An agent cannot shed its findings by replacing `.git`, here or where it put the old one.
                moved = None
                _copy_policy_and_findings(here, aside := _aside(self._place), *_stamps_in(self._place))
                aside.write(TREE_DOCUMENT, {**here.document, "replaced": True})
            elif is_used:
                self._set_aside(here)
            if moved:
                self._take_over(moved)
            elif original and not self._place.names() and self._agent_was_at_work(original):
                _copy_policy_and_findings(original, self._place)
            if create or self._place.names():
                self._record()

    def _is_same_in_place(self, stored: StoredTree) -> bool:
        """Without evidence either way, the state stays. So does all that release 0.1.0 wrote."""
        if "birth" not in stored.document:
            return True
        if self._birth and stored.document["birth"]:
            return self._birth == stored.document["birth"]
        return not stored.last_commit[0] or bool(self._with_known_commit([stored]))

    def _find_elsewhere(self) -> tuple[StoredTree | None, StoredTree | None]:
        """The state from before a move; and that of a work tree which is still there, if this is its copy."""
        others = []
        for name in self._state.trees.names():
            try:
                others.append(StoredTree(self._state.trees / name))
            except StateError:
                continue
        others = [each for each in others if each.root and each.folder.path != self._place.path]
        same = [each for each in others if each.folder.has(stamp_file(self._stamp))]
        same = same or [each for each in others if self._birth and each.document.get("birth") == self._birth]
        if not same:
            without_birth = [each for each in others if not each.document.get("birth") and each.is_gone()]
            same = self._with_known_commit([each for each in without_birth if each.last_commit[0]])
        same = same or list(filter(self._was_moved_and_replaced_by_agent, others))
        moved = next((each for each in same if each.is_gone()), None)
        return moved, None if moved else next(iter(same), None)

    def _was_moved_and_replaced_by_agent(self, stored: StoredTree) -> bool:
        """The folder's inode is weak evidence, so it counts only where an agent could shed a policy."""
        if stored.document.get("inode") != os.stat(self._tree.root).st_ino or not stored.is_gone():
            return False
        return accepted_files(stored.folder) not in (None, NO_FILES) and self._agent_was_at_work(stored)

    def _with_known_commit(self, stored: list[StoredTree]) -> list[StoredTree]:
        """Those whose last commit this repository has, and had at the time."""
        stored = [each for each in stored if self._born_at <= each.last_commit[1]]
        request = "".join([f"{each.last_commit[0]}\n" for each in stored]).encode()
        lines = self._tree.git("cat-file", "--batch-check", stdin=request).splitlines() if stored else []
        return [each for each, line in zip(stored, lines, strict=True) if b" commit " in line]

    def _agent_was_at_work(self, stored: StoredTree) -> bool:
        """Whether a call of a session of that work tree can have made this `.git`."""
        return any(
            session.data.get("called", 0.0) >= self._stamp.st_ctime
            or (session.is_live and (session.folder / "open").names())
            for session in sessions_of(self._state, stored.folder)
        )

    def _set_aside(self, stored: StoredTree) -> None:
        """It expires like that of a removed work tree, unless its own work tree turns up elsewhere."""
        _move_files(stored.shared_folder(self._state), stored.folder / _SHARED)
        stored.folder.write(TREE_DOCUMENT, {**stored.document, "replaced": True})
        os.rename(stored.folder.path, _aside(stored.folder).path)

    def _take_over(self, stored: StoredTree) -> None:
        self.folder = stored.folder  # where it can be read, if it cannot be moved
        shared = self._state.repository(self._tree.common_dir)
        _move_files(stored.shared_folder(self._state), shared)
        os.rename(stored.folder.path, self._place.path)
        self.folder = self._place
        for session in sessions_of(self._state, self._place):
            session.follow_move(stored.root, self._tree.root)

    def _record(self) -> None:
        """The stamp comes last, so that the search is repeated after a crash."""
        tree, place = self._tree, self._place
        git_dir = tree.git_dir if tree.git_dir == tree.common_dir else ""
        inode = os.stat(tree.root).st_ino
        place.write(
            TREE_DOCUMENT, TreeDocument(root=tree.root, birth=self._birth, git_dir=git_dir, inode=inode)
        )
        for name in _stamps_in(place):
            place.remove(name)
        place.write_bytes(stamp_file(self._stamp), b"")


def _birth_of(tree: WorkTree) -> tuple[str, int]:
    """A digest of the reflog's entry for the clone or the first commit, and its time.

    Copies share it, and clones do not. It is empty where Git keeps no such log, or the entry has expired.
    """
    try:
        with open(os.open(f"{tree.git_dir}/logs/HEAD", os.O_RDONLY | os.O_NONBLOCK), "rb") as log:
            line = log.readline(4096)
        entry, _, message = line.partition(b"\t")
        old, *_, seconds, _ = entry.split()
        if old.strip(b"0") or not (message or b"\n").startswith(_FIRST_MESSAGES):
            return "", 0
        # Two linked work trees can be added from one commit in one second.
        name = "" if tree.git_dir == tree.common_dir else os.path.basename(tree.git_dir)
        return digest(line + os.fsencode(name))[:32], int(seconds)
    except (OSError, ValueError):
        return "", 0


def _aside(folder: Folder) -> Folder:
    return Folder(f"{folder.path}-{time.time_ns()}")


def _stamps_in(folder: Folder) -> list[str]:
    return [name for name in folder.names() if name.startswith(STAMP_PREFIX)]


def _copy_policy_and_findings(source: StoredTree, target: Folder, *other_files: str) -> None:
    import shutil

    target.make()
    for name in (ACCEPTED_POLICY, CARRIED_POLICY, BASELINE_FOLDER, BASELINE_MARKER, *other_files):
        if source.folder.has(name):
            copy = shutil.copytree if name == BASELINE_FOLDER else shutil.copy
            copy(source.folder.file(name), target.file(name))


def _move_files(source: Folder, target: Folder) -> None:
    for name in source.names():
        if not target.has(name):
            target.make()
            os.rename(source.file(name), target.file(name))
