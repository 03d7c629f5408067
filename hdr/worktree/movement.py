"""What Git has done to a work tree since the last comparison, read from its reflogs."""

from __future__ import annotations

import os
import time

from hdr.state.home import digest
from hdr.util.paths import read_bytes
from hdr.worktree.file_stat import signature_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.effects.model import Run
    from hdr.repo import WorkTree

_MOST_ENTRIES = 500
_ENTRIES_IN_MARK = 8
_MERGING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
_SET_ASIDE = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")
_SPARSE = ("info/sparse-checkout", "config.worktree")
_MAKES_COMMITS = ("commit", "revert", "am")
_MOVES_HEAD = ("switch", "checkout", "pull", "merge", "rebase", "reset", "cherry-pick")


class Route:
    """The ways by which content can have come into the work tree."""

    def __init__(self, start: str, landing: str, incoming: list[str], stashes: list[str]) -> None:
        self.start = start  # the commit at the last comparison
        self.landing = landing  # where a switch, pull, merge, rebase or reset last put HEAD, if any did
        self.incoming = incoming  # commits that are being merged in, or that were until now
        self.stashes = stashes  # made, applied or dropped
        self.resparsed = False  # the patterns of a sparse checkout were changed or applied


class Movement(Route):
    """`mark` is where Git stood, to be stored for the next comparison.

    Evidence counts, not the command's text: a script may pull, and `git checkout REV -- path` moves nothing.
    """

    def __init__(self, tree: WorkTree, earlier: dict[str, Any], runs: Sequence[Run]) -> None:
        super().__init__(earlier.get("head", ""), "", [], [])
        self.mark = earlier
        self.made: list[tuple[str, str]] = []  # commits and stashes made here, each after its base
        self.made_elsewhere: list[tuple[str, str]] = []  # the same for the other linked work trees
        self.was_reset = False  # a reset took HEAD to another commit
        self._tree = tree
        self._git = [run for run in runs if run.words[0] == "git" and len(run.words) > 1]
        if (stamp := _stamp(tree)) != earlier.get("stamp"):
            self._read_logs(earlier, stamp)
        self._read_runs()
        self._read_other_trees(earlier)
        sparse = _signatures([f"{tree.git_dir}/{name}" for name in _SPARSE])
        self.resparsed |= sparse != earlier.get("sparse", sparse)
        self.mark["sparse"] = sparse

    @property
    def happened(self) -> bool:
        commits = self.landing or self.made or self.made_elsewhere or self.incoming or self.stashes
        return bool(commits) or self.resparsed

    def route_from(self, base: str) -> Route:
        """What can have gone into a commit that was made on `base`."""
        made = {commit for _, commit in self.made}
        return Route(base, "", self.incoming, [stash for stash in self.stashes if stash not in made])

    def _read_logs(self, earlier: dict[str, Any], stamp: str) -> None:
        tree, now = self._tree, time.time()
        entries = self._reflog("HEAD")
        head = tree.commit_of("HEAD") or ""
        merging, stashes = self._pointers(_MERGING), self._pointers(_SET_ASIDE)
        if os.path.exists(f"{tree.common_dir}/logs/refs/stash") or _has_reftable(tree):
            stashes += [entry[0] for entry in self._reflog("refs/stash")]
        self.mark = {"stamp": stamp, "time": now, "head": head, "log": _fingerprint(entries)}
        self.mark |= {"merging": merging, "stashes": stashes}
        if not earlier:
            return
        if not head:
            # On an orphan branch Git shows no reflog. Only `switch --orphan` takes the files away.
            self.mark["log"] = earlier["log"]
            if self.start and not tree.files():
                self.landing, self.was_reset = "HEAD", True
        self._follow(_since(entries, earlier), head)
        self.incoming += merging + earlier["merging"]
        new = [stash for stash in stashes if stash not in earlier["stashes"]]
        self.stashes += new + [stash for stash in earlier["stashes"] if stash not in stashes]
        for stash in new:
            self.made += [(f"{stash}^1", stash), ("", f"{stash}^3")]

    def _follow(self, entries: list[list[str]], head: str) -> None:
        at = self.start
        for commit, parents, _, message in reversed(entries):
            action = message.partition(":")[0]
            if action.split(" ")[0] in _MAKES_COMMITS or action.endswith("(continue)"):
                self.made.append((at, commit))
                self.incoming += parents.split()[1:]
            else:
                self.landing = commit
                self.was_reset |= action == "reset" and commit != at
            at = commit
        if head and head != at:
            # The reflog is off, so only the commands tell a pull from a commit.
            actions = {run.words[1] for run in self._git}
            if actions.isdisjoint(_MOVES_HEAD) or not actions.isdisjoint(_MAKES_COMMITS):
                self.made.append((at, head))
            else:
                self.landing = head

    def _read_runs(self) -> None:
        """These commands change files and leave no trace in Git."""
        for run in self._git:
            action, words = run.words[1], run.words[2:]
            self.resparsed |= action == "sparse-checkout"
            if action == "stash" and {"apply", "pop", "branch"}.intersection(words):
                self.stashes += self.mark["stashes"]
            elif action in _MOVES_HEAD and {"--squash", "--no-commit", "-n"}.intersection(run.flags):
                names = ["FETCH_HEAD"] if action == "pull" else [w for w in words if not w.startswith("-")]
                self.incoming += [commit for name in names for commit in self._commits(name)]

    def _commits(self, name: str) -> list[str]:
        """The commit of that name, or those in a range."""
        listing = ("rev-list", f"-{_MOST_ENTRIES}", "--no-walk", "--end-of-options", name, "--")
        return (self._tree.try_git(*listing) or b"").decode().split()

    def _read_other_trees(self, earlier: dict[str, Any]) -> None:
        """A call can add a work tree, commit there, and merge that. Their logs are read without git."""
        common, own = self._tree.common_dir, self._tree.git_dir
        linked = os.listdir(f"{common}/worktrees") if os.path.isdir(f"{common}/worktrees") else []
        folders = [
            folder for folder in (common, *[f"{common}/worktrees/{n}" for n in linked]) if folder != own
        ]
        logs = [log for folder in folders if os.path.isfile(log := f"{folder}/logs/HEAD")]
        sizes = {log: os.path.getsize(log) for log in logs}
        self.mark = {**self.mark, "others": sizes}
        for log, size in sizes.items() if earlier else ():
            if size > (known := earlier["others"].get(log, 0)):
                for line in (read_bytes(log) or b"")[known:size].decode(errors="replace").splitlines():
                    if line.partition("\t")[2].startswith("commit"):
                        base, commit, _ = line.split(" ", 2)
                        self.made_elsewhere.append((base, commit))

    def _reflog(self, ref: str) -> list[list[str]]:
        """The newest entries first: commit, parents, time and message."""
        style = ("--no-show-signature", "--date=unix", "--format=%H%x00%P%x00%gd%x00%gs")
        found = self._tree.try_git("log", "-g", f"-{_MOST_ENTRIES}", *style, ref, "--") or b""
        return [line.split("\0") for line in found.decode(errors="replace").split("\n") if line]

    def _pointers(self, names: Sequence[str]) -> list[str]:
        folder = self._tree.git_dir
        found = [word for name in names for word in (read_bytes(f"{folder}/{name}") or b"").split()]
        commits = [word.decode() for word in found if word.isalnum()]
        if _has_reftable(self._tree):
            commits += [
                commit for name in names if "/" not in name and (commit := self._tree.commit_of(name))
            ]
        return commits


def _has_reftable(tree: WorkTree) -> bool:
    return os.path.isdir(f"{tree.common_dir}/reftable")


def _stamp(tree: WorkTree) -> str:
    """Changes when HEAD, a merge or the stash does. It costs no child process."""
    own, common = tree.git_dir, tree.common_dir
    head = read_bytes(f"{own}/HEAD") or b""
    files = [f"{own}/{name}" for name in ("logs/HEAD", "reftable/tables.list", *_MERGING, *_SET_ASIDE)]
    branch = os.fsdecode(head).removeprefix("ref:").strip()
    files += [f"{common}/{name}" for name in (branch, "logs/refs/stash", "reftable/tables.list")]
    return digest(head + _signatures(files).encode())[:32]


def _signatures(files: list[str]) -> str:
    return "\n".join([signature_at(file) for file in files])


def _fingerprint(entries: list[list[str]]) -> str:
    return digest(repr(entries[:_ENTRIES_IN_MARK]))[:32]


def _since(entries: list[list[str]], mark: dict[str, Any]) -> list[list[str]]:
    for count in range(len(entries) + 1):
        if _fingerprint(entries[count : count + _ENTRIES_IN_MARK]) == mark["log"]:
            return entries[:count]
    # The log was pruned meanwhile.
    return [entry for entry in entries if int(entry[2].rpartition("{")[2].rstrip("}")) >= int(mark["time"])]
