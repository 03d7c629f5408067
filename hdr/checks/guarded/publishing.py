"""Commits and pushes that would carry a finding's change out of the work tree."""

from __future__ import annotations

import os

from hdr.checks.guarded.contents import digest_of, is_same, version_in_git
from hdr.checks.guarded.findings import is_named, peek, restore_command
from hdr.checks.guarded.ledger import has_baseline
from hdr.checks.guarded.revisions import blobs_at, contents_of
from hdr.checks.guarded.taints import Taints
from hdr.checks.self_protection.commands import hdr_command
from hdr.effects.model import Effect
from hdr.effects.options import parse
from hdr.shell.model import Word
from hdr.state.home import digest
from hdr.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run
    from hdr.effects.options import Arguments

_VALUED = {
    "commit": """-m --message -F --file -C --reuse-message -c --reedit-message --author --date --fixup
        --squash -t --template --cleanup --trailer --pathspec-from-file""",
    "push": "--repo -o --push-option --receive-pack --exec",
    "restore": "-s --source",
}


def published_findings(workspace: Workspace, runs: Sequence[Run]) -> list[Effect]:
    found: list[Effect] = []
    trees: dict[str, _Publishing] = {}
    for run in runs:
        command = hdr_command(run)
        action = run.words[1] if run.words[0] == "git" and len(run.words) > 1 else ""
        if not action and not (command and command.name == "restore"):
            continue
        there = Workspace(run.cwd or workspace.cwd, workspace.environ)
        if there.tree and has_baseline(there):
            if there.root not in trees:
                trees[there.root] = _Publishing(workspace if there.root == workspace.root else there)
            found += trees[there.root].follow(run, action, there.cwd)
    return found


class _Publishing:
    """Follows one call's commands in a work tree, keeping track of where each rejected change is."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._tree = workspace, workspace.require_tree()
        comparison = peek(workspace)
        self._findings = {
            path: f for path, f in comparison.ledger.findings.items() if not path.startswith("/")
        }
        self._rejected = comparison.ledger.rejected
        self._taints = (comparison.outcome and comparison.outcome.taints) or Taints(workspace)
        self._suspects = set(self._findings) | set(self._rejected) | self._taints.paths
        self._on_disk = set(self._findings)
        self._staged_anew: dict[str, bool] = {}  # whether this call has staged the rejected change
        self._mended: set[str] = set()  # this call commits the accepted content

    def follow(self, run: Run, action: str, cwd: str) -> list[Effect]:
        if not self._suspects:
            return []
        arguments = parse([Word(word) for word in run.words[2:]], _VALUED.get(action, ""), attached="-S -u")
        operands = [word.text for word in arguments.operands]
        if arguments.has("--dry-run", "--help") or (action != "commit" and arguments.has("-n")):
            return []
        if action == "commit":
            return [self._refusal(run, path, "commit") for path in self._committed(arguments, operands, cwd)]
        if action == "push":
            return [self._refusal(run, path, "push") for path in self._pushed(arguments, operands)]
        if action in ("add", "stage", "rm"):
            only_tracked = action == "rm" or "-u" in run.flags or arguments.has("--update")
            for path in self._selected(operands, cwd, untracked=not only_tracked):
                self._staged_anew[path] = path in self._on_disk and not arguments.has("--cached")
        elif action == "reset" or (action == "restore" and arguments.has("-S", "--staged")):
            named = [name for name in operands if name != "HEAD"]
            self._staged_anew |= dict.fromkeys(self._selected(named, cwd, untracked=True), False)
        elif not action:
            named = [
                os.path.normpath(os.path.join(cwd, word))
                for word in run.words[run.words.index("restore") + 1 :]
            ]
            self._on_disk -= {
                p for p in self._on_disk if any(is_named(f"{self._workspace.root}/{p}", n) for n in named)
            }
        return []

    def _selected(self, pathspecs: list[str], cwd: str, *, untracked: bool) -> set[str]:
        """The suspect paths that pathspecs select. One that is known only at run time could be any."""
        if not pathspecs or any(mark in spec for spec in pathspecs for mark in ("$", "`", "{}")):
            pathspecs = [":/"]
        kinds = ("-c", "-o", "--exclude-standard") if untracked else ("-c",)
        listing = self._tree.try_git("-C", cwd, "ls-files", "-z", "--full-name", *kinds, "--", *pathspecs)
        return self._suspects.intersection(os.fsdecode(listing or b"").split("\0"))

    def _committed(self, arguments: Arguments, pathspecs: list[str], cwd: str) -> list[str]:
        takes_all = arguments.has("-a", "--all", "--pathspec-from-file")
        from_disk = self._selected(pathspecs, cwd, untracked=False) if pathspecs or takes_all else set()
        takes_index = not pathspecs or arguments.has("-i", "--include")
        codes = {e.path: e.code for e in self._tree.status().entries if e.path in self._suspects}
        bad = {path: path in self._on_disk for path in from_disk}
        if takes_index:
            staged = [path for path, code in codes.items() if code[0] not in ".?"]
            bad = self._rejected_in_index(staged) | self._staged_anew | bad
        self._mended |= {path for path, is_bad in bad.items() if not is_bad and path not in self._on_disk}
        return sorted([path for path, is_bad in bad.items() if is_bad and path in codes])

    def _rejected_in_index(self, paths: list[str]) -> dict[str, bool]:
        staged = self._tree.blobs([f":0:{path}" for path in paths])
        known = self._rejected | self._findings
        found = {}
        for path in paths:
            content = staged[f":0:{path}"]
            forms = (
                [""] if content is None else [digest(c) for c in (content, content.replace(b"\n", b"\r\n"))]
            )
            if path in self._findings:
                is_only_mode = digest_of(known[path]["seen"]) == digest_of(known[path]["accepted"])
                found[path] = is_only_mode or digest_of(known[path]["accepted"]) not in forms
            else:
                found[path] = path in known and digest_of(known[path]["seen"]) in forms
        return found

    def _pushed(self, arguments: Arguments, operands: list[str]) -> list[str]:
        if arguments.has("--delete", "-d"):
            return []
        tips = [refspec.lstrip("+").partition(":")[0] for refspec in operands[1:]]
        if arguments.has("--all", "--branches", "--mirror"):
            tips = self._tree.git("for-each-ref", "--format=%(objectname)", "refs/heads").decode().split()
        head, found = self._tree.commit_of("HEAD"), set()
        for name in filter(None, tips or ["HEAD"]):
            if (tip := self._tree.commit_of(name) or head) is None:
                continue
            paths = sorted(self._suspects - self._mended if tip == head else self._suspects)
            blobs = blobs_at(self._tree, tip, paths)
            contents = contents_of(self._tree, [blobs.get(path) for path in paths])
            unpushed = (tip, "--not", "--remotes")
            for path in paths:
                blob = blobs.get(path)
                version = version_in_git(blob[0] if blob else "", contents[blob])
                is_open = path in self._findings and is_same(version, self._findings[path]["seen"])
                if self._taints.find(path, contents[blob], unpushed) or (
                    is_open and self._touches(unpushed, path)
                ):
                    found.add(path)
        return sorted(found)

    def _touches(self, revisions: Sequence[str], path: str) -> bool:
        return bool(self._tree.git("--literal-pathspecs", "rev-list", "-1", *revisions, "--", path))

    def _refusal(self, run: Run, path: str, action: str) -> Effect:
        if path in self._on_disk:
            state = f"`{restore_command(self._workspace, [path])}` puts it back"
        else:
            state = f"{path} is back on disk, but not yet {'staged' if action == 'commit' else 'committed'}"
        return Effect("act", f"{self._workspace.root}/{path}", name="hdr.publish", detail=state, by=run)
