"""Predicts the commits and pushes of a call that would contain a forbidden change to a guarded file."""

from __future__ import annotations

import os

from hdr.checks.guarded.baseline import digest_of, is_same_version, version_of_blob
from hdr.checks.guarded.compare_files import compare_in_memory
from hdr.checks.guarded.findings import argument_selects, restore_command
from hdr.checks.guarded.forbidden_commits import ForbiddenCommits
from hdr.checks.self_protection.commands import hdr_command
from hdr.effects.model import Effect, Run
from hdr.programs.catalogue import UNKNOWN_PROGRAM, built_in_catalogue
from hdr.shell.model import Word
from hdr.shell.options import Options
from hdr.state.baseline_files import has_baseline
from hdr.state.home import digest
from hdr.util.hints import Sequence
from hdr.workspace import Workspace
from hdr.worktree.blobs import blob_contents, blobs_at
from hdr.worktree.movement import git_subcommand


def published_findings(workspace: Workspace, runs: Sequence[Run]) -> list[Effect]:
    """An `hdr.publish` action for each forbidden change that one of these runs would commit or push."""
    effects: list[Effect] = []
    simulations: dict[str, _GitSimulation] = {}
    for run in runs:
        command = hdr_command(run)
        if not git_subcommand(run) and not (command and command.name == "restore"):
            continue
        there = Workspace(run.cwd or workspace.cwd, workspace.environ)
        if there.tree and has_baseline(there.tree_state):
            if there.root not in simulations:
                simulations[there.root] = _GitSimulation(workspace if there.root == workspace.root else there)
            effects += simulations[there.root].apply(run, there.cwd)
    return effects


def _parse_arguments(run: Run) -> Options:
    entry = built_in_catalogue().find("git").subcommand(git_subcommand(run)) or UNKNOWN_PROGRAM
    valued = entry.options("value")
    return Options([Word(word) for word in run.words[2:]], valued, attached=("-S", "-u"), abbreviable=valued)


class _GitSimulation:
    """Tracks through one call's commands whether each forbidden change is on disk, staged or committed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._tree = workspace, workspace.require_tree()
        comparison = compare_in_memory(workspace)
        self._open = {path: each for path, each in comparison.baseline.findings.items() if path[0] != "/"}
        self._closed = comparison.baseline.closed_findings
        attribution = comparison.attribution  # it may have found forbidden commits that are not stored yet
        self._forbidden = (attribution and attribution.forbidden) or ForbiddenCommits(workspace)
        self._paths = {*self._open, *self._closed, *self._forbidden.paths}  # all that may have such a change
        self._forbidden_on_disk = set(self._open)
        # For each path that this call stages or unstages: whether the index then has the forbidden change.
        self._forbidden_in_index: dict[str, bool] = {}
        self._fixed_by_commit: set[str] = set()  # this call commits the accepted content

    def apply(self, run: Run, cwd: str) -> list[Effect]:
        """Take in a run of git or of `hdr restore`, and return what it would publish."""
        if not self._paths:
            return []
        subcommand, arguments = git_subcommand(run), _parse_arguments(run)
        operands = [word.text for word in arguments.operands]
        if arguments.has("--dry-run", "--help") or (subcommand != "commit" and arguments.has("-n")):
            return []
        if subcommand == "commit":
            return [self._effect(run, path, "staged") for path in self._committed(arguments, operands, cwd)]
        if subcommand == "push":
            return [self._effect(run, path, "committed") for path in self._pushed(arguments, operands)]
        if arguments.has("--pathspec-from-file") and subcommand not in ("add", "stage"):
            return []  # hdr does not read that file, so it cannot tell that a change is unstaged
        if subcommand in ("add", "stage", "rm"):
            only_tracked = subcommand == "rm" or "-u" in run.flags or arguments.has("--update")
            reads_disk = not arguments.has("--cached")
            for path in self._selected(operands, cwd, untracked=not only_tracked):
                self._forbidden_in_index[path] = reads_disk and path in self._forbidden_on_disk
        elif subcommand == "reset" or (subcommand == "restore" and arguments.has("-S", "--staged")):
            pathspecs = [operand for operand in operands if operand != "HEAD"]
            self._forbidden_in_index |= dict.fromkeys(self._selected(pathspecs, cwd, untracked=True), False)
        elif not subcommand:
            for word in run.words[run.words.index("restore") + 1 :]:
                argument = os.path.normpath(os.path.join(cwd, word))
                restored = {path for path in self._open if argument_selects(self._workspace, argument, path)}
                self._forbidden_on_disk -= restored
        return []

    def _selected(self, pathspecs: list[str], cwd: str, *, untracked: bool) -> set[str]:
        """Those of the paths that pathspecs select. A pathspec that is known only at run time selects all."""
        if not pathspecs or any(text in pathspec for pathspec in pathspecs for text in ("$", "`", "{}")):
            pathspecs = [":/"]
        kinds = ("-c", "-o", "--exclude-standard") if untracked else ("-c",)
        listing = self._tree.try_git("-C", cwd, "ls-files", "-z", "--full-name", *kinds, "--", *pathspecs)
        return self._paths.intersection(os.fsdecode(listing or b"").split("\0"))

    def _committed(self, arguments: Options, pathspecs: list[str], cwd: str) -> list[str]:
        takes_all = arguments.has("-a", "--all", "--pathspec-from-file")
        from_disk = self._selected(pathspecs, cwd, untracked=False) if pathspecs or takes_all else set()
        codes = {entry.path: entry.code for entry in self._tree.status().entries if entry.path in self._paths}
        is_forbidden = {path: path in self._forbidden_on_disk for path in from_disk}
        if not pathspecs or arguments.has("-i", "--include"):
            staged = [path for path, code in codes.items() if code[0] not in ".?"]
            is_forbidden = self._read_index(staged) | self._forbidden_in_index | is_forbidden
        forbidden = set(filter(is_forbidden.get, is_forbidden))
        self._fixed_by_commit |= is_forbidden.keys() - forbidden - self._forbidden_on_disk
        return sorted(forbidden & codes.keys())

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

    def _pushed(self, arguments: Options, operands: list[str]) -> list[str]:
        if arguments.has("--delete", "-d"):
            return []
        sources = [refspec.lstrip("+").partition(":")[0] for refspec in operands[1:]]
        if arguments.has("--all", "--branches", "--mirror"):
            sources = self._tree.git("for-each-ref", "--format=%(objectname)", "refs/heads").decode().split()
        head, found = self._tree.commit_of("HEAD"), set()
        for source in filter(None, sources or ["HEAD"]):
            if (tip := self._tree.commit_of(source) or head) is None:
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
