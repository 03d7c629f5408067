"""Predicts the commits and pushes of a call that would contain a forbidden change to a guarded file."""

from __future__ import annotations

import os

from hdr.checks.guarded.baseline import digest_of, is_same_version, version_of_blob
from hdr.checks.guarded.compare_files import compare_in_memory
from hdr.checks.guarded.findings import argument_selects, restore_command
from hdr.checks.guarded.forbidden_commits import ForbiddenCommits
from hdr.checks.self_protection.commands import hdr_command
from hdr.effects.model import ANY_NAME, Effect, GitStep, Run
from hdr.state.baseline_files import has_baseline
from hdr.state.home import digest
from hdr.util.hints import Sequence
from hdr.workspace import Workspace
from hdr.worktree.blobs import blob_contents, blobs_at


def published_findings(workspace: Workspace, runs: Sequence[Run]) -> list[Effect]:
    """An `hdr.publish` action for each forbidden change that one of these runs would commit or push."""
    effects: list[Effect] = []
    trackers: dict[str, _ForbiddenChanges] = {}
    for run in runs:
        command, step = hdr_command(run), run.git if run.git and run.git.run is run else None
        if not step and not (command and command.name == "restore"):
            continue
        there = Workspace((step and step.place) or run.cwd or workspace.cwd, workspace.environ)
        if there.tree and has_baseline(there.tree_state):
            if there.root not in trackers:
                trackers[there.root] = _ForbiddenChanges(workspace if there.root == workspace.root else there)
            if step:
                effects += trackers[there.root].published_by(step)
            else:
                trackers[there.root].restore(run, there.cwd)
    return effects


class _ForbiddenChanges:
    """Tracks through one call's commands whether each forbidden change is on disk or committed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._tree = workspace, workspace.require_tree()
        comparison = compare_in_memory(workspace)
        self._open = {path: each for path, each in comparison.baseline.findings.items() if path[0] != "/"}
        self._closed = comparison.baseline.closed_findings
        attribution = comparison.attribution  # it may have found forbidden commits that are not stored yet
        self._forbidden = (attribution and attribution.forbidden) or ForbiddenCommits(workspace)
        self._paths = {*self._open, *self._closed, *self._forbidden.paths}  # all that may have such a change
        self._forbidden_on_disk = set(self._open)
        self._on_disk_at: dict[int, set[str]] = {}  # the same when each git command runs, by its run's `id`
        self._fixed_by_commit: set[str] = set()  # this call commits the accepted content

    def restore(self, run: Run, cwd: str) -> None:
        """Take in a run of `hdr restore`."""
        for word in run.words[run.words.index("restore") + 1 :]:
            argument = os.path.normpath(os.path.join(cwd, word))
            restored = {path for path in self._open if argument_selects(self._workspace, argument, path)}
            self._forbidden_on_disk = self._forbidden_on_disk - restored

    def published_by(self, step: GitStep) -> list[Effect]:
        self._on_disk_at[id(step.run)] = self._forbidden_on_disk
        if not self._paths or step.arguments.has("--dry-run", "--help"):
            return []
        if step.subcommand == "commit":
            return [self._effect(step.run, path, "staged") for path in self._committed(step)]
        if step.subcommand == "push" and not step.arguments.has("-n"):
            return [self._effect(step.run, path, "committed") for path in self._pushed(step)]
        return []

    def _committed(self, step: GitStep) -> list[str]:
        from hdr.effects.git.staging import files_taken

        taken = files_taken(step, self._tree, self._paths)
        files = [file for file in taken if file.path in self._paths and not file.is_committed]
        is_forbidden = self._read_index([file.path for file in files if file.object])
        for file in [file for file in files if not file.object]:
            is_forbidden[file.path] = file.path in self._on_disk_at.get(id(file.staged_by), self._open)
        forbidden = set(filter(is_forbidden.get, is_forbidden))
        self._fixed_by_commit |= is_forbidden.keys() - forbidden - self._forbidden_on_disk
        return sorted(forbidden.intersection([entry.path for entry in self._tree.status().entries]))

    def _read_index(self, paths: list[str]) -> dict[str, bool]:
        """For each staged path, whether the index has a forbidden change to it now."""
        staged, is_forbidden = self._tree.blobs([f":0:{path}" for path in paths]), {}
        for path in paths:
            content = staged[f":0:{path}"]
            digests = [""] if content is None else [digest(content), digest(content.replace(b"\n", b"\r\n"))]
            if finding := self._open.get(path):
                changes_only_mode = digest_of(finding["seen"]) == digest_of(finding["accepted"])
                is_forbidden[path] = changes_only_mode or digest_of(finding["accepted"]) not in digests
            else:
                is_forbidden[path] = path in self._closed and digest_of(self._closed[path]["seen"]) in digests
        return is_forbidden

    def _pushed(self, step: GitStep) -> list[str]:
        from hdr.effects.git.outgoing import Outgoing

        push = Outgoing(step).push
        sources = [ref.source for ref in push.refs if ref.source] if push else []
        head, found = self._tree.commit_of("HEAD"), set()
        for source in sources:
            if (tip := (None if ANY_NAME in source else self._tree.commit_of(source)) or head) is None:
                continue
            paths = sorted(self._paths - self._fixed_by_commit if tip == head else self._paths)
            blobs = blobs_at(self._tree, tip, paths)
            contents = blob_contents(self._tree, [blobs.get(path) for path in paths])
            unpushed = (tip, "--not", "--remotes")
            for path in paths:
                content = contents[blobs.get(path)]
                version = version_of_blob(blobs.get(path), content)
                is_open = path in self._open and is_same_version(version, self._open[path]["seen"])
                is_forbidden = self._forbidden.violation_in(path, content, unpushed)
                if is_forbidden or (is_open and self._changed_in(unpushed, path)):
                    found.add(path)
        return sorted(found)

    def _changed_in(self, revisions: Sequence[str], path: str) -> bool:
        return bool(self._tree.git("--literal-pathspecs", "rev-list", "-1", *revisions, "--", path))

    def _effect(self, run: Run, path: str, missing_step: str) -> Effect:
        if path in self._forbidden_on_disk:
            detail = f"`{restore_command(self._workspace, [path])}` puts it back"
        else:
            detail = f"{path} is back on disk, but not yet {missing_step}"
        return Effect("act", f"{self._workspace.root}/{path}", name="hdr.publish", detail=detail, by=run)
