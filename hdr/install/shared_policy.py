"""The steps of `hdr extend`: fetch a shared policy, copy it under `.hdr/vendor/`, and name it in `extends`.

The copy's first line records where it came from, so that the record is reviewed and guarded with it.
"""

import difflib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from hdr.checks.guarded.close_findings import accept_path
from hdr.checks.guarded.compare_files import compare_for_command
from hdr.policy.active import active_policy
from hdr.policy.changes import accept_tightening
from hdr.policy.compile import compile_policy
from hdr.policy.document import PolicyDocument
from hdr.policy.editing import with_extends
from hdr.policy.entries import PolicyEntries
from hdr.policy.sources import (
    MISSING,
    PROJECT_FILE,
    Sources,
    project_policy_path,
    read_extended,
    read_sources,
)
from hdr.repo import WorkTree, without_git_location
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes, write_atomically
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace

_FOLDER = ".hdr/vendor"
_HEADER = "# Copied by `hdr extend`; `hdr extend --update` replaces it. Origin: "
_USUAL_FILES = ("policy.toml", PROJECT_FILE)
_GIT_URL = re.compile(r"\w[\w+.-]*://|[\w.-]+@[\w.-]+:")
_FETCH_TIMEOUT = 300
_Reader = Callable[[str], bytes | None]


@dataclass(frozen=True)
class Origin:
    source: str  # a Git URL, or a file or a repository: absolute, or from the project's root
    file: str = ""  # the policy's path in a repository
    ref: str = ""  # the branch, tag or commit that an update follows; empty for the default branch
    commit: str = ""  # the one that was copied


@dataclass
class SharedCopy:
    path: str  # from the project's root
    origin: Origin
    action: Literal["created", "updated", "unchanged"] = "created"
    diff: list[str] = field(default_factory=list)


def origin_of(workspace: Workspace, source: str, file: str, ref: str) -> Origin:
    """`source` is as a person typed it."""
    if _GIT_URL.match(source):
        if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@", source):
            raise HdrError(
                "the URL holds a credential, and it would be committed", hint="Use a credential helper."
            )
        return Origin(source, file, ref)
    path = os.path.realpath(os.path.join(workspace.cwd, os.path.expanduser(source)))
    if is_under(path, f"{workspace.root}/.hdr"):
        raise HdrError(f"{source} is under .hdr/ already", hint=f"Name it in `extends` in {PROJECT_FILE}.")
    return Origin(path if os.path.isabs(source) else os.path.relpath(path, workspace.root), file, ref)


def copies_in(workspace: Workspace) -> list[SharedCopy]:
    """The extended files that `hdr extend` copied."""
    found = []
    for path, content in sorted(read_sources(workspace).extended.items()):
        if (line := decode_lossy(content).partition("\n")[0]).startswith(_HEADER):
            try:
                fields = json.loads(line.removeprefix(_HEADER))
                found.append(SharedCopy(path, Origin(**{key: str(value) for key, value in fields.items()})))
            except (ValueError, TypeError, AttributeError):
                hint = "Remove the file, and run `hdr extend SOURCE` again."
                raise HdrError(f"{path}:1: the line that names its origin is damaged", hint=hint) from None
    return found


def new_copy(workspace: Workspace, origin: Origin, name: str) -> SharedCopy:
    """Where a shared policy goes. One that was copied before keeps its place."""
    for copy in copies_in(workspace):
        if copy.origin.source == origin.source and origin.file in ("", copy.origin.file) and not name:
            return SharedCopy(copy.path, replace(origin, file=copy.origin.file))
    words = re.split(r"[/:]", f"{origin.source}/{origin.file}")
    stems = [re.sub(r"(?i)\.(toml|git)$", "", word).lstrip(".") for word in words]
    stem = name or next((stem for stem in reversed(stems) if stem not in ("", "policy", "hdr")), "shared")
    path = f"{_FOLDER}/{re.sub(r'[^A-Za-z0-9_.-]+', '-', stem).lstrip('.').removesuffix('.toml')}.toml"
    return SharedCopy(path, origin)


def copy_in(workspace: Workspace, copies: list[SharedCopy]) -> None:
    """Fetches each and fills in its result. Nothing is written unless the policy then loads."""
    workspace.require_tree()
    files: dict[str, bytes] = {}
    for copy in copies:
        own = _files_of_earlier_copy(workspace, copy)
        with _opened(workspace, copy.origin) as (copy.origin, read):
            fetched = _fetch_files(copy, read)
        for path, content in fetched.items():
            old = files.get(path) or read_bytes(f"{workspace.root}/{path}")
            if old not in (None, content) and path not in own:
                raise HdrError(f"{path} exists, and is not from this source", hint="Choose another --name.")
            names = (f"a/{path}", f"b/{path}")
            lines = [decode_lossy(each).splitlines() for each in (old, content)]
            copy.diff += difflib.unified_diff(lines[0], lines[1], *names, lineterm="")
        copy.action = "unchanged" if not copy.diff else "updated" if own else "created"
        files |= fetched
    with workspace.tree_state.lock():
        _write(workspace, read_sources(workspace), files, [copy.path for copy in copies])


def _files_of_earlier_copy(workspace: Workspace, copy: SharedCopy) -> set[str]:
    if not any(
        (old.path, old.origin.source) == (copy.path, copy.origin.source) for old in copies_in(workspace)
    ):
        return set()
    extended = read_sources(workspace).extended
    return {copy.path, *read_extended(extended[copy.path], extended.get, copy.path)}


def _fetch_files(copy: SharedCopy, read: _Reader) -> dict[str, bytes]:
    """The shared policy and the files that it extends, by their paths in the project."""
    origin = copy.origin
    name = origin.file or os.path.basename(origin.source)
    if (content := read(name)) is None:
        raise HdrError(f"{origin.source} has no file {name}", hint="Name the policy with --file PATH.")
    document = PolicyDocument(content, f"{origin.source}:{name}" if origin.file else origin.source)
    PolicyEntries(document, "project", document.file)  # raises, with the lines of the source and not the copy
    text = document.text
    text = re.sub(f"^{re.escape(_HEADER)}.*\n", "", text)
    recorded = {key: value for key, value in asdict(origin).items() if value}

    def read_beside(path: str) -> bytes | None:
        if not is_under(path, _FOLDER):
            raise HdrError(f"{name} extends a file outside its own folder, which hdr does not copy")
        return read(os.path.join(os.path.dirname(name), os.path.relpath(path, _FOLDER)))

    others = read_extended(content, read_beside, copy.path)
    if missing := [path for path in others if others[path] == MISSING]:
        raise HdrError(f"{name} extends {os.path.relpath(missing[0], _FOLDER)}, which {origin.source} lacks")
    return {copy.path: f"{_HEADER}{json.dumps(recorded)}\n{text}".encode(), **others}


def _write(workspace: Workspace, before: Sources, files: dict[str, bytes], paths: list[str]) -> None:
    policy = before.project
    if policy is not None:
        PolicyDocument(policy, PROJECT_FILE)  # raises if it cannot be edited
    for path in [path for path in paths if path not in before.extended]:
        policy = with_extends(policy, path.removeprefix(".hdr/"))
    extended = read_extended(policy, lambda path: files.get(path) or read_bytes(f"{workspace.root}/{path}"))
    compile_policy(before.with_project((policy, before.decisions, extended)))
    compare_for_command(workspace)
    had_other_changes = active_policy(workspace).has_unaccepted_changes
    written = {f"{workspace.root}/{path}": content for path, content in files.items()}
    written[project_policy_path(workspace)] = policy or b""
    for file, content in written.items():
        if read_bytes(file) != content:
            os.makedirs(os.path.dirname(file), exist_ok=True)
            write_atomically(os.path.realpath(file), content)
    workspace.cached_policy = None
    if not had_other_changes:  # then these are the only changes, and must not become findings
        for file in written:
            accept_path(workspace, file)
        accept_tightening(workspace)


@contextmanager
def _opened(workspace: Workspace, origin: Origin) -> Iterator[tuple[Origin, _Reader]]:
    """The origin with its commit and file filled in, and a function that reads a file of the source."""
    is_url = bool(_GIT_URL.match(origin.source))
    place = origin.source if is_url else os.path.normpath(os.path.join(workspace.root, origin.source))
    if not is_url and not os.path.isdir(place):
        if not os.path.isfile(place):
            raise HdrError(f"{place} does not exist", hint="Name a policy file, a repository or a Git URL.")
        if origin.file or origin.ref:
            raise HdrError(f"--file and --ref are for a repository, and {place} is a file")
        yield origin, lambda name: read_bytes(os.path.join(os.path.dirname(place), name))
        return
    with tempfile.TemporaryDirectory(prefix="hdr-extend-") as folder:
        _clone(workspace, place, folder)
        clone = WorkTree(folder, workspace.environ, _FETCH_TIMEOUT)
        if (commit := clone.commit_of(origin.ref or "HEAD")) is None:
            wanted = f"branch, tag or commit `{origin.ref}`" if origin.ref else "commit on its default branch"
            raise HdrError(
                f"{origin.source} has no {wanted}", hint="Name a branch, tag or commit with --ref."
            )

        def read(name: str) -> bytes | None:
            return clone.try_git("cat-file", "blob", f"{commit}:{os.path.normpath(name)}")

        file = origin.file or next((name for name in _USUAL_FILES if read(name)), _USUAL_FILES[0])
        yield replace(origin, file=file, commit=commit), read


def _clone(workspace: Workspace, source: str, folder: str) -> None:
    """A bare clone checks nothing out, so no filter or hook of the source runs."""
    command = ["git", "-c", "protocol.ext.allow=never", "clone", "--quiet", "--bare", "--", source, folder]
    environ = without_git_location(workspace.environ)
    try:
        done = subprocess.run(command, env=environ, capture_output=True, timeout=_FETCH_TIMEOUT)
    except subprocess.TimeoutExpired:
        raise HdrError(f"{source} gave no answer within {_FETCH_TIMEOUT} s") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise HdrError(
            f"git cannot fetch {source}: {cause}", hint="Name a policy file, a repository or a Git URL."
        )
