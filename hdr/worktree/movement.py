"""What Git has done to a work tree, read from its reflogs.

The reflogs count, not the text of a command: a script may pull, and `git checkout REV -- path` moves nothing.
"""

from __future__ import annotations

import os
import time

from hdr.effects.model import Run
from hdr.repo import WorkTree
from hdr.state.home import digest
from hdr.util.hints import Container, Sequence, TypedDict, fast_dataclass
from hdr.util.paths import is_under, read_bytes
from hdr.worktree.calls import Step
from hdr.worktree.file_stat import changed_before, signature_at


class Position(TypedDict, total=False):
    """Where Git stood at a comparison. Empty before the first."""

    stamp: str  # the signature of Git's own files; while it stays the same, the reflogs need no reading
    time: float
    head: str
    log: str  # the digest of the newest entries of HEAD's reflog
    merging: list[str]  # the commits that were being merged
    stashes: list[str]
    sparse: str  # the signatures of the files that configure a sparse checkout
    others: dict[str, int]  # the size of HEAD's reflog in each of the repository's other work trees


_MAX_ENTRIES = 500
_ENTRIES_IN_DIGEST = 8
_HEAD_LOGS = ("logs/HEAD", "reftable/tables.list")
_MERGE_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
_AUTOSTASHES = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")
_SPARSE_SETTINGS = ("info/sparse-checkout", "config.worktree")
# Git's subcommands, which are also the first words of their reflog entries.
_MAKES_COMMITS = ("commit", "revert", "am")
_BRINGS_COMMITS = ("switch", "checkout", "pull", "merge", "rebase", "cherry-pick")
_PLAIN_COMMITS = ("commit", "commit (amend)", "commit (initial)")
MOVES_HEAD = (*_BRINGS_COMMITS, "reset")
# These put only committed or stashed content into files. `checkout` can also be told which file to replace.
_ONLY_CHECKS_OUT = ("switch", "pull", "merge", "rebase", "cherry-pick", "stash")


class ReflogEntry:
    def __init__(self, line: str) -> None:
        self.fields = line.split("\0")
        self.commit, parents, selector, message = self.fields
        self.parents = parents.split()
        self.time = int(selector.rpartition("{")[2].rstrip("}"))
        # As in `rebase (finish): returning to refs/heads/main`.
        self.action, _, self.detail = message.partition(": ")
        self.subcommand = self.action.split(" ")[0].rstrip(":")

    @property
    def makes_commit(self) -> bool:
        return self.subcommand in _MAKES_COMMITS or self.action.endswith("(continue)")

    @property
    def is_unfinished_rebase(self) -> bool:
        is_rebase = self.subcommand in ("rebase", "pull") and self.action.endswith(")")
        return is_rebase and not self.action.endswith("(finish)")


def read_reflog(tree: WorkTree, ref: str) -> list[ReflogEntry]:
    """The newest entry comes first."""
    style = ("--no-show-signature", "--date=unix", "--format=%H%x00%P%x00%gd%x00%gs")
    found = tree.try_git("log", "-g", f"-{_MAX_ENTRIES}", *style, ref, "--") or b""
    return [ReflogEntry(line) for line in found.decode(errors="replace").split("\n") if line]


def head_signature(tree: WorkTree) -> str:
    """Changes whenever HEAD moves, and is found without starting git."""
    return " ".join([signature_at(f"{tree.git_dir}/{name}") for name in ("HEAD", *_HEAD_LOGS)])


def head_log_size(tree: WorkTree) -> int:
    log = f"{tree.git_dir}/logs/HEAD"
    return os.path.getsize(log) if os.path.isfile(log) else 0


def commits_logged(git_dir: str, start: int) -> list[tuple[str, str]]:
    """HEAD before and after each `git commit`, other than of a merge, from a position in its reflog on."""
    lines = (read_bytes(f"{git_dir}/logs/HEAD") or b"")[start:].decode(errors="replace").split("\n")
    actions = {line: line.partition("\t")[2].partition(":")[0] for line in lines}
    ids = [line.split(" ") for line in lines if actions[line] in _PLAIN_COMMITS]
    return [(old, new) for old, new, *_ in ids]


def head_moved_at(tree: WorkTree) -> float:
    files = [f"{tree.git_dir}/{name}" for name in ("HEAD", *_HEAD_LOGS)]
    return max([os.path.getctime(file) for file in files if os.path.exists(file)], default=0.0)


def stash_signature(tree: WorkTree) -> str:
    return signature_at(f"{tree.common_dir}/logs/refs/stash")


def read_stash_log(tree: WorkTree) -> bytes:
    """A line for each stash, the oldest first. A line's second word is the stash's commit."""
    return (read_bytes(f"{tree.common_dir}/logs/refs/stash") or b"") if stash_signature(tree) else b""


@fast_dataclass
class HeadMove:
    old: str
    new: str
    brings_commits: bool  # a switch, pull or merge; not a new commit or a local reset


def brought_by_git(
    tree: WorkTree, step: Step, paths: list[str], uncommitted: Container[str]
) -> tuple[set[str], list[HeadMove]]:
    """Those of a call's changed paths that only Git changed, and the moves that may have changed the rest."""
    brought = _written_by_git_alone(tree, step, paths, uncommitted)
    if len(brought) == len(paths) or not (step.opaque or any(map(git_subcommand, step.runs))):
        return brought, []
    moves = head_moves_since(tree, step.started, _count_new_entries(tree, step))
    pulls = [move for move in moves if move.brings_commits]
    if pulls:
        # Other programs ran too, so a file counts only if a pull or the like changed it and nothing else did.
        pulled: set[str] = set()
        edited = {entry.path for entry in tree.status().entries}
        for move in moves:
            changed = tree.changed_paths(move.old, move.new)
            (pulled if move.brings_commits else edited).update(changed)
        brought |= pulled - edited
    return brought, pulls


def moved_work(
    tree: WorkTree, step: Step, paths: set[str], uncommitted: Container[str], *, used_stash: bool
) -> set[str]:
    """Those of Git's changes by which uncommitted work left a file, or came back from a stash."""
    if not paths or any({"--abort", "--skip"}.intersection(run.flags) for run in step.runs):
        return set()  # what an abort removes came with the merge
    now = {entry.path for entry in tree.status().entries}
    if used_stash and not any(git_subcommand(run) in MOVES_HEAD for run in step.runs):
        return {path for path in paths if path in uncommitted or path in now}
    left = {path for path in paths if path in uncommitted and path not in now}
    return left | {path for path in paths if used_stash and path in now and path not in uncommitted}


def _written_by_git_alone(
    tree: WorkTree, step: Step, paths: list[str], uncommitted: Container[str]
) -> set[str]:
    """The paths that, going by the call's commands, only a switch, pull, merge or stash can have changed."""
    subcommands = set(map(git_subcommand, step.runs))
    if subcommands.isdisjoint(_ONLY_CHECKS_OUT):
        return set()
    named = [target for target in step.targets if target != tree.root]
    unnamed = {path for path in paths if not any(is_under(f"{tree.root}/{path}", each) for each in named)}
    if not runs_other_programs(step) and subcommands.isdisjoint(("apply", "am")):
        if any(map(_applies_stash, step.runs)):
            return unnamed
        # Git stages what it brings. A person saved the other files, perhaps while a question waited.
        unstaged = [entry.path for entry in tree.status().entries if entry.code[1] in "?MT"]
        return unnamed - {path for path in unstaged if path not in uncommitted}
    if "stash" in subcommands and "commit" not in subcommands:
        # A file that now equals HEAD was put back by the stash.
        return unnamed - {entry.path for entry in tree.status().entries}
    return set()


def _count_new_entries(tree: WorkTree, step: Step) -> int | None:
    """How many entries HEAD's reflog has gained during a call. None if only their times can tell."""
    log = None if step.reflog_size is None else read_bytes(f"{tree.git_dir}/logs/HEAD")
    return log[step.reflog_size :].count(b"\n") if log and len(log) >= (step.reflog_size or 0) else None


def head_moves_since(tree: WorkTree, moment: float, count: int | None = None) -> list[HeadMove]:
    """The oldest move comes first. The reflog has whole seconds, so a `count` of its new entries is exact."""
    logs = [log for name in _HEAD_LOGS if os.path.exists(log := f"{tree.git_dir}/{name}")]
    if all(changed_before(os.stat(log), int(moment * 1e9)) for log in logs):
        return []
    entries = read_reflog(tree, "HEAD")
    moves: list[HeadMove] = []
    for entry, previous in zip(entries[:count], entries[1:], strict=False):  # noqa: RUF007
        if count is None and entry.time < int(moment):
            break
        # The steps of a rebase count as one move: half-way through, the branch's own commits are missing.
        if entry.is_unfinished_rebase and moves and moves[-1].brings_commits:
            moves[-1].old = previous.commit
        else:
            moves.append(HeadMove(previous.commit, entry.commit, _brings_commits(tree, entry)))
    return [move for move in reversed(moves) if move.old != move.new]


def _brings_commits(tree: WorkTree, entry: ReflogEntry) -> bool:
    """`git reset --hard origin/main` is as good as a pull. A reset to a local commit is not."""
    if entry.subcommand != "reset":
        return entry.subcommand in _BRINGS_COMMITS or entry.action == "commit (merge)"
    name = entry.detail.removeprefix("moving to ")
    if name == "FETCH_HEAD":
        return True
    ref = tree.try_git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name) or b""
    return ref.startswith(b"refs/remotes/")


@fast_dataclass
class GitSources:
    """The commits and stashes from which content can have come into the work tree."""

    old_head: str  # HEAD at the last comparison
    checked_out: str  # where a switch, pull, merge, rebase or reset last put HEAD, if any
    merged: list[str]  # commits that are being merged in, or were until now
    stashes: list[str]  # those that were made, applied or dropped
    sparse_changed: bool = False  # the patterns of a sparse checkout were changed or applied


class Movement(GitSources):
    """What Git has done since an earlier `Position`. `runs` are those of the calls that were running."""

    def __init__(self, tree: WorkTree, earlier: Position, runs: Sequence[Run]) -> None:
        super().__init__(earlier.get("head", ""), "", [], [])
        self.position = earlier.copy()  # to be stored for the next comparison
        self.new_commits: list[tuple[str, str]] = []  # the base and the id of each new commit or stash
        self.new_commits_elsewhere: list[tuple[str, str]] = []  # the same for the other work trees
        self.was_reset = False  # a reset took HEAD to another commit
        self.switches: list[tuple[str, str]] = []  # the commits before and after each switch of branch
        self.new_trees: list[str] = []  # the Git directories of the work trees that were added
        self._tree, self._earlier = tree, earlier
        self._git_runs = [run for run in runs if git_subcommand(run)]
        if (git_signature := _git_signature(tree)) != earlier.get("stamp"):
            self._read_reflogs(git_signature)
        self._read_runs()
        self._read_other_trees()
        sparse = "\n".join([signature_at(f"{tree.git_dir}/{name}") for name in _SPARSE_SETTINGS])
        # Release 0.1.0 stored signatures with spaces in place of colons.
        self.sparse_changed |= sparse != earlier.get("sparse", sparse).replace(" ", ":")
        self.position["sparse"] = sparse

    @property
    def happened(self) -> bool:
        has_commits = self.new_commits or self.new_commits_elsewhere or self.merged or self.stashes
        return bool(has_commits or self.checked_out or self.sparse_changed)

    def sources_of_commit_on(self, base: str) -> GitSources:
        """What can have gone into a commit that was made on `base`."""
        new = {commit for _, commit in self.new_commits}
        return GitSources(base, "", self.merged, [stash for stash in self.stashes if stash not in new])

    def _read_reflogs(self, git_signature: str) -> None:
        tree, earlier, now = self._tree, self._earlier, time.time()
        entries = read_reflog(tree, "HEAD")
        head = tree.commit_of("HEAD") or ""
        merging, stashes = self._commits_in(_MERGE_HEADS), self._commits_in(_AUTOSTASHES)
        if stash_signature(tree) or _has_reftable(tree):
            stashes += [entry.commit for entry in read_reflog(tree, "refs/stash")]
        self.position = {"stamp": git_signature, "time": now, "head": head, "log": _digest_of_newest(entries)}
        self.position |= {"merging": merging, "stashes": stashes}
        if not earlier:
            return
        if not head:
            # On an orphan branch Git shows no reflog. Only `switch --orphan` takes the files away.
            self.position["log"] = earlier["log"]
            if self.old_head and not tree.files():
                self.checked_out, self.was_reset = "HEAD", True
        self._follow_head(_entries_after(earlier, entries), head)
        self.merged += merging + earlier["merging"]
        new = [stash for stash in stashes if stash not in earlier["stashes"]]
        self.stashes += new + [stash for stash in earlier["stashes"] if stash not in stashes]
        for stash in new:
            # A stash's third parent holds its untracked files.
            self.new_commits += [(f"{stash}^1", stash), ("", f"{stash}^3")]

    def _follow_head(self, entries: list[ReflogEntry], head: str) -> None:
        current = self.old_head
        for entry in reversed(entries):
            if entry.makes_commit:
                self.new_commits.append((current, entry.commit))
                self.merged += entry.parents[1:]
            else:
                self.checked_out = entry.commit
                self.was_reset |= entry.action == "reset" and entry.commit != current
                if entry.subcommand in ("checkout", "") and entry.commit != current:
                    self.switches.append((current, entry.commit))
            current = entry.commit
        if head and head != current:
            # The reflog is off, so only the commands tell a pull from a commit.
            subcommands = set(map(git_subcommand, self._git_runs))
            if subcommands.isdisjoint(MOVES_HEAD) or not subcommands.isdisjoint(_MAKES_COMMITS):
                self.new_commits.append((current, head))
            else:
                self.checked_out = head
                if not subcommands.isdisjoint(("switch", "checkout")):
                    self.switches.append((current, head))

    def _read_runs(self) -> None:
        """These commands change files and leave no trace in the reflogs."""
        for run in self._git_runs:
            subcommand, words = run.words[1], run.words[2:]
            self.sparse_changed |= subcommand == "sparse-checkout"
            if _applies_stash(run):
                self.stashes += self.position["stashes"]
            elif subcommand in MOVES_HEAD and {"--squash", "--no-commit", "-n"}.intersection(run.flags):
                names = ["FETCH_HEAD"] if subcommand == "pull" else [w for w in words if w[:1] != "-"]
                self.merged += [commit for name in names for commit in self._commits_named(name)]

    def _read_other_trees(self) -> None:
        """A call can add a work tree, commit there, and merge that. Their reflogs are read without git."""
        common = self._tree.common_dir
        linked = os.listdir(f"{common}/worktrees") if os.path.isdir(f"{common}/worktrees") else []
        git_dirs = [common, *[f"{common}/worktrees/{name}" for name in linked]]
        logs = [f"{git_dir}/logs/HEAD" for git_dir in git_dirs if git_dir != self._tree.git_dir]
        self.position["others"] = sizes = {log: os.path.getsize(log) for log in logs if os.path.isfile(log)}
        if not self._earlier:
            return
        self.new_trees = [
            log.removesuffix("/logs/HEAD") for log in sizes if log not in self._earlier["others"]
        ]
        for log, size in sizes.items():
            if size > (old_size := self._earlier["others"].get(log, 0)):
                for line in (read_bytes(log) or b"")[old_size:size].decode(errors="replace").splitlines():
                    if line.partition("\t")[2].startswith("commit"):
                        base, commit, _ = line.split(" ", 2)
                        self.new_commits_elsewhere.append((base, commit))

    def _commits_named(self, name: str) -> list[str]:
        """The commit of that name, or those in a range."""
        listing = ("rev-list", f"-{_MAX_ENTRIES}", "--no-walk", "--end-of-options", name, "--")
        return (self._tree.try_git(*listing) or b"").decode().split()

    def _commits_in(self, files: Sequence[str]) -> list[str]:
        """The commits that files such as `.git/MERGE_HEAD` name. With reftable, those are refs."""
        tree = self._tree
        words = [word for name in files for word in (read_bytes(f"{tree.git_dir}/{name}") or b"").split()]
        commits = [word.decode() for word in words if word.isalnum()]
        if _has_reftable(tree):
            commits += filter(None, [tree.commit_of(name) for name in files if "/" not in name])
        return commits


def git_subcommand(run: Run) -> str:
    """Empty if the run is not one of git."""
    return run.words[1] if len(run.words) > 1 and run.words[0] == "git" else ""


def runs_other_programs(step: Step) -> bool:
    """Whether something other than git makes the call opaque."""
    opaque = {run.words[0] for run in step.runs if run.opaque}
    return step.opaque and opaque != {"git"}


def _applies_stash(run: Run) -> bool:
    return git_subcommand(run) == "stash" and not {"apply", "pop", "branch"}.isdisjoint(run.words[2:])


def _has_reftable(tree: WorkTree) -> bool:
    return os.path.isdir(f"{tree.common_dir}/reftable")


def _git_signature(tree: WorkTree) -> str:
    """Changes when HEAD, a merge or the stash does, and is found without starting git."""
    head = read_bytes(f"{tree.git_dir}/HEAD") or b""
    branch = os.fsdecode(head).removeprefix("ref:").strip()
    files = [f"{tree.git_dir}/{name}" for name in (*_HEAD_LOGS, *_MERGE_HEADS, *_AUTOSTASHES)]
    files += [f"{tree.common_dir}/{name}" for name in (branch, "logs/refs/stash", "reftable/tables.list")]
    return digest(head + "\n".join(map(signature_at, files)).encode())[:32]


def _digest_of_newest(entries: list[ReflogEntry]) -> str:
    return digest(repr([entry.fields for entry in entries[:_ENTRIES_IN_DIGEST]]))[:32]


def _entries_after(position: Position, entries: list[ReflogEntry]) -> list[ReflogEntry]:
    for count in range(len(entries) + 1):
        if _digest_of_newest(entries[count : count + _ENTRIES_IN_DIGEST]) == position["log"]:
            return entries[:count]
    # The reflog was pruned in the meantime.
    return [entry for entry in entries if entry.time >= int(position["time"])]
