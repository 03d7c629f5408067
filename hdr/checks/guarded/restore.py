"""Putting guarded files back. What is there now is set aside first, so nothing is lost."""

import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hdr.checks.guarded.compare import Comparison
from hdr.checks.guarded.contents import ABSENT, digest_of, mode_of
from hdr.checks.guarded.findings import is_named, peek
from hdr.checks.guarded.guards import full_path
from hdr.checks.guarded.ledger import has_baseline
from hdr.checks.guarded.watch import settle
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, write_atomically
from hdr.workspace import Workspace

_SEARCHED_COMMITS = "-20"


@dataclass(frozen=True)
class Restored:
    path: str
    action: str  # `restored`, `removed`, `unchanged` (no finding is open on it) or `failed`
    displaced: str | None = None  # where what stood there is now
    problem: str | None = None


def restore(workspace: Workspace, paths: Sequence[str]) -> list[Restored]:
    """Restore every open finding at or under these absolute paths. hdr's state may be read-only."""
    workspace.require_tree()
    if not has_baseline(workspace):
        raise HdrError(
            "hdr has no baseline of this work tree, because no agent has run here",
            hint="`git restore PATH` brings back what is committed.",
        )
    with workspace.tree_state.lock():
        # Stored first where that is possible, so that a finding is on record before it goes.
        with suppress(OSError):
            settle(workspace)
        comparison, results, shelf = peek(workspace), [], _Shelf(workspace)
        findings = comparison.ledger.findings
        wanted = {
            path: [name for name in findings if is_named(full_path(workspace, name), path)] for path in paths
        }
        for path in [path for path, names in wanted.items() if not names]:
            _require_guarded(comparison, path)
            results.append(Restored(workspace.relative(path), "unchanged"))
        # Removals come first, since a new file may stand where a folder was.
        names = {name for each in wanted.values() for name in each}
        versions = comparison.ledger.versions
        # A symlink in a folder's place goes, and with it every file that was reached through it.
        links = {_obstacle(workspace, name) for name in names if not comparison.guards.is_followed(name)}
        for link in filter(os.path.islink, links):
            names |= {name for name in versions if is_under(full_path(workspace, name), link)}
        for name in sorted(names, key=lambda name: (versions[name] != ABSENT, name)):
            results.append(_put_back(comparison, name, shelf))
        with suppress(OSError):
            settle(workspace)
    return results


def _require_guarded(comparison: Comparison, path: str) -> None:
    workspace, name = comparison.workspace, comparison.workspace.relative(path)
    known = [full_path(workspace, known) for known in comparison.ledger.versions]
    is_covered = comparison.guards.covers(name) or comparison.guards.scope.covers_all_of(name)
    if not is_covered and not any(is_under(file, path) for file in known):
        raise HdrError(
            f"{name} is not a guarded file, so hdr keeps no accepted version of it",
            hint="`hdr check` lists the open findings, and `hdr undo` takes back other changes.",
        )


def _put_back(comparison: Comparison, name: str, shelf: "_Shelf") -> Restored:
    version, displaced = comparison.ledger.versions[name], None
    try:
        content = None if version == ABSENT else _accepted_content(comparison, name, version)
        target, obstacle = _destination(comparison, name, version)
        if os.path.lexists(obstacle):
            displaced = shelf.keep(obstacle)
            if os.path.isdir(obstacle) and not os.path.islink(obstacle):
                shutil.rmtree(obstacle)
            elif content is None or obstacle != target or mode_of(version) == "link":
                os.unlink(obstacle)
        if content is None:
            return Restored(name, "removed", displaced)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if (mode := mode_of(version)) == "link":
            os.symlink(os.fsdecode(content), target)
        else:
            write_atomically(target, content, mode=int(mode, 8) if mode.isdigit() else None)
        return Restored(name, "restored", displaced)
    except HdrError as error:
        return Restored(name, "failed", displaced, str(error))
    except OSError as error:
        return Restored(name, "failed", displaced, error.strerror or str(error))


def _accepted_content(comparison: Comparison, name: str, version: str) -> bytes:
    """hdr's own copy, or for a file that was too large to copy, the same bytes from Git."""
    if (content := comparison.ledger.copies.get(version)) is not None:
        return content
    tree = comparison.workspace.require_tree()
    if not name.startswith("/"):
        commits = (
            tree.try_git("--literal-pathspecs", "rev-list", _SEARCHED_COMMITS, "HEAD", "--", name) or b""
        )
        for revision in (":0", *commits.decode().split()):
            (content,) = tree.blobs([f"{revision}:{name}"]).values()
            if content is not None and digest(content) == digest_of(version):
                return content
    raise HdrError(
        "neither hdr nor Git has a copy of its accepted content",
        hint="A person puts it back from elsewhere, or accepts the change with `hdr accept`.",
    )


def _destination(comparison: Comparison, name: str, version: str) -> tuple[str, str]:
    """Where to write, and what stands in the way: the file itself, or something where its folder belongs."""
    workspace, target = comparison.workspace, full_path(comparison.workspace, name)
    if name.startswith("/") or comparison.guards.is_followed(name):
        folder, last = os.path.split(target)
        real = os.path.realpath(target) if mode_of(version) == "via" else f"{os.path.realpath(folder)}/{last}"
        if not name.startswith("/") and not is_under(real, workspace.root):
            raise HdrError(f"a symlink leads out of the project, to {real}", hint="A person mends it there.")
        return real, real
    return target, _obstacle(workspace, name)


def _obstacle(workspace: Workspace, name: str) -> str:
    """The baseline never looks behind a symlink, so a link on the way is part of the change."""
    parts = name.split("/")
    for folder in ["/".join([workspace.root, *parts[:length]]) for length in range(1, len(parts))]:
        if os.path.islink(folder) or (os.path.lexists(folder) and not os.path.isdir(folder)):
            return folder
    return full_path(workspace, name)


class _Shelf:
    """A new private folder for what a restore displaces: in hdr's state, or else among temporary files."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder: str | None = None

    def keep(self, path: str) -> str | None:
        """None for a pipe or a socket, which holds nothing."""
        if not (os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path)):
            return None
        self._folder = self._folder or self._make()
        kept = os.path.join(self._folder, self._workspace.relative(path).lstrip("/"))
        os.makedirs(os.path.dirname(kept), exist_ok=True)
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.copytree(path, kept, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(path, kept, follow_symlinks=False)
        return kept

    def _make(self) -> str:
        prefix, shelves = time.strftime("%Y%m%d-%H%M%S-"), self._workspace.tree_state / "displaced"
        try:
            shelves.make()
            return tempfile.mkdtemp(prefix=prefix, dir=shelves.path)
        except OSError:
            return tempfile.mkdtemp(prefix=f"hdr-displaced-{prefix}")
