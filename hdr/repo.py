"""The only code that runs git on the user's repository. It never writes to it."""

from __future__ import annotations

import os

from hdr.path_kinds import is_sandbox_placeholder
from hdr.util.errors import HdrError
from hdr.util.hints import TYPE_CHECKING, Iterable, Mapping, Sequence, cached_property, fast_dataclass
from hdr.util.paths import read_bytes

if TYPE_CHECKING:
    from hdr.util.child_process import ChildProcess


HOOK_GIT_TIMEOUT = 8.0
GIT_SYMLINK_MODE, GIT_SUBMODULE_MODE = "120000", "160000"
LFS_POINTER = b"version https://git-lfs.github.com/spec/"  # how a Git LFS pointer file begins
# These are set when hdr runs inside a Git hook, and would point git away from any other repository.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
SANDBOX_IGNORE_FILE = "sandbox-ignore"
_FIXED_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_LITERAL_PATHSPECS, _MAGIC_PATHSPECS = {"GIT_LITERAL_PATHSPECS": "1"}, {"GIT_LITERAL_PATHSPECS": "0"}
_MAX_PATH_ARGUMENTS = 200

_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--"),
)


class GitError(HdrError):
    """git failed or timed out. A caller must never take that for a clean tree."""


@fast_dataclass
class StatusEntry:
    """One line of `git status`. `path` is from the root, and ends in `/` for a folder."""

    code: str  # index and work tree, as in `.M`; `??` untracked, `!!` ignored, `UU` unmerged
    path: str
    head_mode: str = ""  # empty where HEAD lacks the path, or it is unmerged


@fast_dataclass
class Status:
    head: str | None  # None before the first commit
    branch: str | None  # None when HEAD is detached
    entries: list[StatusEntry]


@fast_dataclass
class StoredFile:
    """A file, link or submodule in a commit or in the index."""

    mode: str
    id: str
    size: int | None = None  # only where it was asked for

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StoredFile) and (self.mode, self.id) == (other.mode, other.id)

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def is_submodule(self) -> bool:
        return self.mode == GIT_SUBMODULE_MODE

    @property
    def is_symlink(self) -> bool:
        return self.mode == GIT_SYMLINK_MODE


def find_root(path: str) -> str | None:
    """The work tree that contains a resolved path, found without starting git."""
    while True:
        marker = os.path.join(path, ".git")
        if os.path.isfile(marker) or os.path.exists(marker + "/HEAD"):
            return path
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)


def stamp_of(root: str) -> os.stat_result | None:
    """The status of a file that Git made with the work tree and hardly ever writes again."""
    for name in (".git/description", ".git/config", ".git"):
        try:
            return os.stat(f"{root}/{name}")
        except OSError:
            continue
    return None


def without_git_location(environ: Mapping[str, str]) -> dict[str, str]:
    """Also without the file of ignored names that `hdr sandbox on` gives the agent's Git."""
    kept = {name: value for name, value in environ.items() if name not in _LOCATION_VARIABLES}
    if kept.get("GIT_CONFIG_VALUE_0", "").endswith(f"/{SANDBOX_IGNORE_FILE}"):
        kept["GIT_CONFIG_KEY_0"] = "hdr.unused"
    return kept


def submodule_folders(root: str, *, nested: bool) -> list[str]:
    """The folders of the submodules that are checked out in a work tree, found without starting git."""
    pairs = [
        line.partition("=") for line in os.fsdecode(read_bytes(f"{root}/.gitmodules") or b"").split("\n")
    ]
    names = [value.strip().strip('"') for key, _, value in pairs if key.strip() == "path"]
    folders = [os.path.realpath(f"{root}/{name}") for name in names]
    found = [
        folder for folder in folders if folder.startswith(f"{root}/") and os.path.lexists(f"{folder}/.git")
    ]
    return found + [inner for folder in found if nested for inner in submodule_folders(folder, nested=True)]


class WorkTree:
    def __init__(self, root: str, environ: Mapping[str, str], timeout: float = HOOK_GIT_TIMEOUT) -> None:
        self.root = root
        self.timeout = timeout
        self._environ = without_git_location(environ) | _FIXED_VARIABLES
        self._folder = root  # in which git starts
        self._statuses: dict[tuple[str, ...], Status] = {}
        self._started: dict[tuple[str, ...], ChildProcess] = {}
        self._failure: GitError | None = None
        self._refs: dict[str, str] | None = None
        self._settings: dict[str, list[str]] | None = None

    @cached_property
    def git_dir(self) -> str:
        pointer = read_bytes(f"{self.root}/.git")
        target = os.fsdecode(pointer).removeprefix("gitdir:").strip() if pointer else ".git"
        return os.path.realpath(os.path.join(self.root, target))

    @cached_property
    def common_dir(self) -> str:
        pointer = os.fsdecode(read_bytes(f"{self.git_dir}/commondir") or b"").strip()
        return os.path.realpath(os.path.join(self.git_dir, pointer)) if pointer else self.git_dir

    @property
    def is_linked(self) -> bool:
        """Whether `git worktree add` made it."""
        return self.git_dir != self.common_dir

    def linked_roots(self) -> list[str]:
        """The roots of all the repository's linked work trees."""
        folder = f"{self.common_dir}/worktrees"
        names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        pointers = {name: os.fsdecode(read_bytes(f"{folder}/{name}/gitdir") or b"").strip() for name in names}
        files = [os.path.join(folder, name, pointer) for name, pointer in pointers.items() if pointer]
        return [os.path.realpath(os.path.dirname(file)) for file in files]

    def status(self, pathspecs: Sequence[str] = (), *, ignored: bool = False) -> Status:
        """What differs from HEAD, with every untracked file. An ignored folder is one entry.

        The result is cached until `discard_status`, so that the parts of one hook share one `git status`.
        """
        key = tuple(pathspecs)
        if key not in self._statuses:
            self._statuses[key] = parsed = _parse_status(self.git(*_STATUS, *key))
            parsed.entries = [entry for entry in parsed.entries if not self._is_placeholder(entry)]
        found = self._statuses[key]
        if ignored:
            return found
        return Status(found.head, found.branch, [entry for entry in found.entries if entry.code != "!!"])

    def _is_placeholder(self, entry: StatusEntry) -> bool:
        return entry.code in ("??", "!!") and is_sandbox_placeholder(f"{self.root}/{entry.path}")

    @property
    def ignores_case(self) -> bool:
        return os.path.lexists(f"{self.root}/.GIT")  # it exists only if the file system takes it for `.git`

    def start_status(self) -> None:
        """Start `git status` now, so that it runs while the hook loads the code that reads it."""
        if () not in self._statuses:
            self.start(*_STATUS)

    def start(self, *arguments: str, variables: Mapping[str, str] | None = None) -> None:
        """Start a command. The next call with the same arguments takes its result."""
        if not (arguments in self._started or self._failure):
            try:
                self._started[arguments] = self._start(arguments, variables or {})
            except OSError:
                pass  # that call gets the same error, and reports it

    def discard_status(self) -> None:
        """Drop the cached `git status`, and end the commands that were started early."""
        self._statuses.clear()
        self._refs = self._settings = None
        while self._started:
            self._started.popitem()[1].close()

    def branch(self) -> str:
        """The branch that is checked out or is being rebased, or an empty string."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            text = os.fsdecode(read_bytes(f"{self.git_dir}/{name}") or b"").removeprefix("ref: ").strip()
            if text == "refs/heads/.invalid":  # the refs are in a reftable, which only git reads
                text = os.fsdecode(self.try_git("symbolic-ref", "-q", "HEAD") or b"").strip()
            if text.startswith("refs/heads/"):
                return text.removeprefix("refs/heads/")
        return ""

    def refs(self) -> dict[str, str]:
        """Every ref by its full name. The value is the ref that it points to, if it is a symbolic one."""
        if self._refs is None:
            lines = os.fsdecode(self.git("for-each-ref", "--format=%(refname) %(symref)")).split("\n")
            self._refs = {name: target for name, _, target in [line.partition(" ") for line in lines] if name}
        return self._refs

    def settings(self) -> dict[str, list[str]]:
        """All values of git's settings, by lower-case key. The one that counts is the last."""
        if self._settings is None:
            settings: dict[str, list[str]] = {}
            for entry in self.paths("config", "-z", "--list"):
                key, has_value, value = entry.partition("\n")
                settings.setdefault(key.lower(), []).append(value if has_value else "true")
            self._settings = settings
        return self._settings

    def commit_of(self, revision: str) -> str | None:
        found = self.try_git("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
        return found.decode().strip() if found else None

    def is_pushed(self, name: str) -> bool:
        """Whether the remote branch `REMOTE/BRANCH` was last seen at the same commit as the local one."""
        local = self.commit_of(f"refs/heads/{name.partition('/')[2]}")
        return local is not None and local == self.commit_of(f"refs/remotes/{name}")

    def merge_base(self, one: str, other: str) -> str:
        """Empty if the two have no commit in common."""
        return (self.try_git("merge-base", one, other) or b"").decode().strip()

    def blobs(self, names: Iterable[str]) -> dict[str, bytes | None]:
        """The unfiltered content of objects such as `HEAD:a.txt`; None for what is missing or no file."""
        wanted = list(dict.fromkeys(names))
        found: dict[str, bytes | None] = {}
        for name in [name for name in wanted if "\n" in name or name.endswith("\r")]:
            found[name] = self.try_git("cat-file", "blob", name)
            wanted.remove(name)
        request = b"".join([os.fsencode(name) + b"\n" for name in wanted])
        answer, at = self.git("cat-file", "--batch", stdin=request) if wanted else b"", 0
        for name in wanted:
            end = answer.index(b"\n", at)
            header, at = answer[at:end].split(b" "), end + 1
            found[name] = None
            if header[-1].isdigit():
                size = int(header[-1])
                found[name] = answer[at : at + size] if header[1] == b"blob" else None
                at += size + 1
        return found

    def files(
        self, pathspecs: Sequence[str] = (), *, untracked: bool = False, options: Sequence[str] = ()
    ) -> list[str]:
        """The paths in the index and, with `untracked`, those on disk that git does not ignore.

        `options` are further options of `git ls-files`.
        """
        kinds = ("--cached", "--others", "--exclude-standard") if untracked else ()
        return self.paths("ls-files", "-z", *kinds, *options, "--", *pathspecs, variables=_MAGIC_PATHSPECS)

    def ignored_among(self, paths: Sequence[str], *, rules_from: str = "") -> list[str]:
        """Those of the paths that git's patterns ignore, whether or not they exist or are tracked.

        The `.gitignore` files under the folder `rules_from` count in place of the work tree's.
        """
        place = ("-C", rules_from, f"--git-dir={self.git_dir}", "--work-tree=.") if rules_from else ()
        request = b"".join([os.fsencode(path) + b"\0" for path in paths])
        arguments = (*place, "check-ignore", "--no-index", "-z", "--stdin")
        output = self._run(arguments, request)[1] if paths else b""
        return [name for name in os.fsdecode(output).split("\0") if name]

    def index_files(self, variables: Mapping[str, str] | None = None) -> dict[str, StoredFile]:
        """The entries of the index, by path. `variables` can name another index file."""
        found = {}
        for line in self.paths("ls-files", "-z", "--stage", variables=variables):
            details, _, path = line.partition("\t")
            mode, id, _ = details.split()
            found[path] = StoredFile(mode, id)
        return found

    def flagged_files(self) -> dict[str, str]:
        """The paths that `git status` does not examine, each with its tag from `git ls-files -v`.

        `h` is assume-unchanged, `S` is skip-worktree (as in a sparse checkout), and `s` is both.
        """
        return {line[2:]: line[0] for line in self.paths("ls-files", "-z", "-v") if line[0] in "hSs"}

    def commit_files(
        self, revision: str, paths: Sequence[str] = (), *, sizes: bool = False
    ) -> dict[str, StoredFile]:
        """The entries of a commit, by path. `paths` only saves time: the result may hold others too."""
        named = paths if len(paths) <= _MAX_PATH_ARGUMENTS else ()
        found, options = {}, "-rzl" if sizes else "-rz"
        for line in self.paths("ls-tree", options, revision, "--", *named, variables=_LITERAL_PATHSPECS):
            details, _, path = line.partition("\t")
            mode, _, id, *size = details.split()
            found[path] = StoredFile(mode, id, int(size[0]) if size and size[0].isdigit() else None)
        return found

    def changed_paths(self, old: str, new: str) -> list[str]:
        """The paths that differ between two commits."""
        return self.paths("diff-tree", "-r", "-z", "--name-only", old, new, "--")

    def paths(self, *arguments: str, variables: Mapping[str, str] | None = None) -> list[str]:
        """The NUL-separated output of a command that was given `-z`."""
        return [name for name in os.fsdecode(self.git(*arguments, variables=variables)).split("\0") if name]

    def try_git(self, *arguments: str) -> bytes | None:
        """The output, or None if git exits with an error. A git that is missing or hangs still raises."""
        status, output, stderr = self._run(arguments, b"")
        if b"dubious ownership" in stderr:
            raise self._error(arguments, stderr)
        return None if status else output

    def git(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
        """Run `status` or plumbing. Porcelain such as `git diff` rewrites the index."""
        status, output, stderr = self._run(arguments, stdin, variables)
        if status:
            raise self._error(arguments, stderr)
        return output

    def _error(self, arguments: Sequence[str], stderr: bytes) -> GitError:
        if b"dubious ownership" in stderr:
            hint = "If you trust it, add it to git's safe.directory setting."
            return GitError(f"git refuses {self.root} because another user owns it", hint=hint)
        cause = stderr.decode(errors="replace").strip().partition("\n")[0]
        return GitError(f"git {arguments[0]} failed: {cause}", hint="Check that `git status` works there.")

    def _start(self, arguments: Sequence[str], variables: Mapping[str, str]) -> ChildProcess:
        from hdr.util.child_process import ChildProcess

        # With no protocol allowed, a partial clone cannot wait on a fetch.
        command = ["git", "-C", self._folder, "-c", "protocol.allow=never", *arguments]
        return ChildProcess(command, {**self._environ, **variables})

    def _run(
        self, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str] | None = None
    ) -> tuple[int, bytes, bytes]:
        # A git that hung once is not waited for again: the hook has a deadline.
        if self._failure is None:
            try:
                child = self._started.pop(tuple(arguments), None) or self._start(arguments, variables or {})
                return child.finish(stdin, self.timeout)
            except TimeoutError:
                message = f"git gave no answer within {self.timeout:g} s"
                self._failure = GitError(message, hint="See why `git status` is slow.")
            except OSError as error:
                self._failure = GitError(f"git cannot be started ({error.strerror})", hint="Put git on PATH.")
        raise self._failure


class NewWorkTree(WorkTree):
    """A folder as git will see it after `git init`. Its repository is a temporary one, until `close`."""

    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        from tempfile import TemporaryDirectory

        super().__init__(root, environ)
        self._scratch = TemporaryDirectory()
        self.git_dir, self._folder = f"{self._scratch.name}/.git", self._scratch.name
        self.git("init", "-q", "--template=")
        self._folder = root if os.path.isdir(root) else self._scratch.name
        self._environ |= {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self._folder}

    def close(self) -> None:
        self._scratch.cleanup()


def _parse_status(output: bytes) -> Status:
    status = Status(None, None, [])
    for line in os.fsdecode(output).split("\0"):
        if line.startswith(("? ", "! ")):
            status.entries.append(StatusEntry(line[0] * 2, line[2:]))
        elif line.startswith("1 "):  # 1 CODE SUBMODULE, three modes (HEAD's first), two ids, PATH
            _, code, _, mode, *_, path = line.split(" ", 8)
            status.entries.append(StatusEntry(code, path, mode if int(mode) else ""))
        elif line.startswith("u "):  # u CODE SUBMODULE, four modes, three ids, PATH
            status.entries.append(StatusEntry("UU", line.split(" ", 10)[10]))
        elif line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            status.head = line.split(" ")[2]
        elif line.startswith("# branch.head ") and not line.endswith("(detached)"):
            status.branch = line.split(" ")[2]
    return status
