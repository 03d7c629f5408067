"""The two commands that close a finding: `hdr accept` keeps the file, and `hdr restore` puts it back."""

import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from hdr.checks.guarded.attribution import update_decision_status
from hdr.checks.guarded.baseline import ABSENT, LINK, VIA_LINK, Baseline, digest_of, is_regular_file, mode_of
from hdr.checks.guarded.compare_files import BaselineComparison, compare_for_command, compare_in_memory
from hdr.checks.guarded.findings import (
    LOST_BASELINE,
    Finding,
    argument_selects,
    group_findings,
    record_findings,
)
from hdr.checks.guarded.forbidden_commits import ForbiddenCommits
from hdr.checks.guarded.guarded_paths import absolute_path
from hdr.checks.protocol import Notes
from hdr.state.baseline_files import has_baseline
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.paths import is_real_folder, is_under, parent_folders, write_atomically
from hdr.workspace import Workspace
from hdr.worktree.blobs import latest_commits_of


def accept_path(workspace: Workspace, argument: str) -> list[Finding]:
    """Accept the files at or under an absolute path as they now are, and return the findings closed."""
    if not has_baseline(workspace.tree_state):
        return []
    is_selected = partial(argument_selects, workspace, argument)
    with workspace.tree_state.lock():
        comparison = BaselineComparison(workspace)
        comparison.run()
        baseline = comparison.baseline
        closed = {path: baseline.findings.pop(path) for path in list(filter(is_selected, baseline.findings))}
        for path in closed:
            state = baseline.read_file(path)
            baseline.accept(path, state.version, state.signature, state.content)
            # The policy in an accepted file still waits for `hdr accept --policy`.
            if baseline.guarded.is_policy(path) and not path.startswith("/"):
                baseline.edited_policies.append(path)
        update_decision_status(baseline, closed)
        # A finding that this very comparison opened is in no journal yet, and stays out of them.
        just_opened = comparison.attribution.opened if comparison.attribution else {}
        in_journals = {path: finding for path, finding in closed.items() if not just_opened.pop(path, None)}
        for by_path in (baseline.closed_findings, baseline.removed_hooks):
            for path in list(filter(is_selected, by_path)):
                del by_path[path]
        accepts_lost_baseline = baseline.was_lost and is_under(workspace.root, argument)
        if accepts_lost_baseline:
            baseline.was_lost = False
        comparison.save_for_command()
        in_commits = ForbiddenCommits(workspace).forget(is_selected)
        record_findings(workspace, in_journals, "accepted", "", Notes())
    return group_findings({**in_commits, **closed}) + ([LOST_BASELINE] if accepts_lost_baseline else [])


@dataclass(frozen=True)
class RestoredFile:
    path: str
    action: Literal["restored", "removed", "unchanged", "failed"]  # `unchanged`: it has no open finding
    displaced: str | None = None  # the backup of what was at the path
    problem: str | None = None


def restore(workspace: Workspace, arguments: Sequence[str]) -> list[RestoredFile]:
    """Restore every open finding at or under these absolute paths. hdr's state may be read-only."""
    workspace.require_tree()
    if not has_baseline(workspace.tree_state):
        raise HdrError(
            "hdr has no baseline of this work tree, because no agent has run here",
            hint="`git restore PATH` brings back what is committed.",
        )
    with workspace.tree_state.lock():
        # Save a comparison first, if possible, so that each finding is recorded before it is closed.
        with suppress(OSError):
            compare_for_command(workspace)
        baseline, backups = compare_in_memory(workspace).baseline, _Backups(workspace)
        results = []
        for argument in dict.fromkeys(arguments):
            if not any(argument_selects(workspace, argument, path) for path in baseline.findings):
                _require_guarded(baseline, argument)
                results.append(RestoredFile(workspace.relative(argument), "unchanged"))
        paths = _paths_to_restore(baseline, arguments)
        # Removals come first, since a new file may be where a folder was.
        for path in sorted(paths, key=lambda path: (baseline.versions[path] != ABSENT, path)):
            results.append(_restore_file(baseline, path, backups))
        with suppress(OSError):
            compare_for_command(workspace)
    return results


def _paths_to_restore(baseline: Baseline, arguments: Sequence[str]) -> set[str]:
    workspace = baseline.workspace
    paths = {p for p in baseline.findings if any(argument_selects(workspace, each, p) for each in arguments)}
    # A symlink in a folder's place is removed, so every file that was reached through it is restored.
    not_followed = [path for path in paths if not baseline.guarded.follows_symlink(path)]
    obstacles = {_obstacle(workspace, path) for path in not_followed}
    for link in filter(os.path.islink, obstacles):
        paths |= {path for path in baseline.versions if is_under(absolute_path(workspace, path), link)}
    return paths


class ChangedGuardedFile:
    """A file that `restore` would put back."""

    def __init__(self, baseline: Baseline, path: str) -> None:
        self._baseline, self._accepted = baseline, baseline.versions[path]
        self.path, self.version = path, baseline.read_file(path).version
        self.change = (
            "added" if self._accepted == ABSENT else "deleted" if self.version == ABSENT else "modified"
        )

    def read(self) -> tuple[bytes, bytes]:
        """Return the accepted content and the present one."""
        now = self._baseline.read_file(self.path)
        if now.content is None and now.version != ABSENT:
            raise HdrError("the file is large, or cannot be read")
        old = (
            b"" if self._accepted == ABSENT else _accepted_content(self._baseline, self.path, self._accepted)
        )
        return old, now.content or b""


def changed_files(workspace: Workspace, arguments: Sequence[str]) -> list[ChangedGuardedFile]:
    """Return the files with an open finding at or under these absolute paths. Nothing is stored."""
    if not has_baseline(workspace.tree_state):
        return []
    baseline = compare_in_memory(workspace).baseline
    return [ChangedGuardedFile(baseline, path) for path in sorted(_paths_to_restore(baseline, arguments))]


@dataclass
class _Backups:
    """A new private folder for what a restore replaces: in hdr's state, or else among temporary files."""

    workspace: Workspace

    def add(self, path: str) -> str | None:
        """Copy what is at an absolute path, and return where to. A pipe or a socket has nothing to copy."""
        if not (os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path)):
            return None
        backup = os.path.join(self._folder, self.workspace.relative(path).lstrip("/"))
        os.makedirs(os.path.dirname(backup), exist_ok=True)
        if is_real_folder(path):
            shutil.copytree(path, backup, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(path, backup, follow_symlinks=False)
        return backup

    @cached_property
    def _folder(self) -> str:
        prefix, parent = time.strftime("%Y%m%d-%H%M%S-"), self.workspace.tree_state / "displaced"
        try:
            parent.make()
            return tempfile.mkdtemp(prefix=prefix, dir=parent.path)
        except OSError:
            return tempfile.mkdtemp(prefix=f"hdr-displaced-{prefix}")


def _require_guarded(baseline: Baseline, argument: str) -> None:
    workspace, guarded, path = baseline.workspace, baseline.guarded, baseline.workspace.relative(argument)
    holds_guarded = any(is_under(absolute_path(workspace, known), argument) for known in baseline.versions)
    if not (guarded.covers(path) or guarded.area.covers_all_of(path) or holds_guarded):
        raise HdrError(
            f"{path} is not a guarded file, so hdr keeps no accepted version of it",
            hint="`hdr check` lists the open findings, and `hdr undo` takes back other changes.",
        )


def _restore_file(baseline: Baseline, path: str, backups: _Backups) -> RestoredFile:
    version, backup = baseline.versions[path], None
    try:
        content = None if version == ABSENT else _accepted_content(baseline, path, version)
        target, obstacle = _target_and_obstacle(baseline, path, version)
        if os.path.lexists(obstacle):
            backup = backups.add(obstacle)
            if is_real_folder(obstacle):
                shutil.rmtree(obstacle)
            elif content is None or obstacle != target or mode_of(version) == LINK:
                os.unlink(obstacle)
        if content is None:
            return RestoredFile(path, "removed", backup)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if mode_of(version) == LINK:
            os.symlink(os.fsdecode(content), target)
        else:
            permissions = int(mode_of(version), 8) if is_regular_file(version) else None
            write_atomically(target, content, mode=permissions)
        return RestoredFile(path, "restored", backup)
    except HdrError as error:
        return RestoredFile(path, "failed", backup, str(error))
    except OSError as error:
        return RestoredFile(path, "failed", backup, error.strerror or str(error))


def _accepted_content(baseline: Baseline, path: str, version: str) -> bytes:
    """hdr's own copy or, for a file that was too large to copy, the same bytes from Git."""
    if (content := baseline.copies.get(version)) is not None:
        return content
    tree = baseline.workspace.require_tree()
    if not path.startswith("/"):
        for revision in (":0", *latest_commits_of(tree, path, "HEAD")):  # `:0` is the index
            (content,) = tree.blobs([f"{revision}:{path}"]).values()
            if content is not None and digest(content) == digest_of(version):
                return content
    raise HdrError(
        "neither hdr nor Git has a copy of its accepted content",
        hint="A person puts it back from elsewhere, or accepts the change with `hdr accept`.",
    )


def _target_and_obstacle(baseline: Baseline, path: str, version: str) -> tuple[str, str]:
    """Where to write, and what may be in the way: the file itself, or something in the place of a folder."""
    workspace, target = baseline.workspace, absolute_path(baseline.workspace, path)
    if not path.startswith("/") and not baseline.guarded.follows_symlink(path):
        return target, _obstacle(workspace, path)
    folder, name = os.path.split(target)
    for above in parent_folders(path):
        if not os.path.isdir(absolute := absolute_path(workspace, above)) and os.path.lexists(absolute):
            return target, absolute
    real = os.path.realpath(target) if mode_of(version) == VIA_LINK else f"{os.path.realpath(folder)}/{name}"
    if not path.startswith("/") and not is_under(real, workspace.root):
        raise HdrError(
            f"a symlink leads out of the project, to {real}", hint="A person must repair it there."
        )
    return real, real


def _obstacle(workspace: Workspace, path: str) -> str:
    """The first folder above a file that is now a symlink or no folder at all, or else the file itself."""
    folder = workspace.root
    for name in path.split("/")[:-1]:
        folder += f"/{name}"
        if os.path.islink(folder) or (os.path.lexists(folder) and not os.path.isdir(folder)):
            return folder
    return absolute_path(workspace, path)
