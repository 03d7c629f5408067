"""Applies policies to effects: gives the gate the policies, and the facts from the disk and from git."""

from __future__ import annotations

import os
import time

from hdr.effects.model import Branches, Effect, Loss
from hdr.gate.compiled_policy import Policy, Rule
from hdr.gate.judge import Facts, ProjectPaths, judge
from hdr.gate.record import Answers
from hdr.gate.verdict import Hit, Verdict
from hdr.path_kinds import TOOL_FOLDERS, has_marker, is_output
from hdr.policy.active import active_policy
from hdr.repo import find_root
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, read_bytes, relative
from hdr.workspace import Workspace

UNSURE_RULE = "hdr.unsure"
_MAX_LISTED_FILES = 50_000


class LiveFacts:
    """`Facts` from the disk and from git. The answers are cached, and kept for the journal."""

    def __init__(self, workspace: Workspace, session: str = "") -> None:
        self._workspace, self._session = workspace, session
        self.answers = Answers()
        self.partly_listed: list[str] = []  # the folders for which `files_under` stopped early

    def loss(self, effect: Effect) -> Loss:
        if id(effect) not in self.answers.losses:
            from hdr.losses.classify import loss_of

            self.answers.losses[id(effect)] = loss_of(effect, self._workspace, self._session)
        return self.answers.losses[id(effect)]

    def files_under(self, path: str) -> list[str]:
        if path not in self.answers.files_under:
            self.answers.files_under[path], is_whole = _files_under(path, self._workspace.root)
            self.partly_listed += [] if is_whole else [path]
        return self.answers.files_under[path]

    def files_changed(self, effect: Effect) -> list[str]:
        if id(effect) not in self.answers.selected_files:
            from hdr.losses.uncommitted import affected_files

            paths = affected_files(effect, self._workspace)
            if (
                (effect.kind == "discard" or effect.change.removes_linked_tree)
                and paths
                and self._workspace.tree
            ):
                from hdr.snapshots.file_history import agent_made

                # Undoing an agent's changes, as `git merge --abort` does, takes nothing from a person.
                names = {self._workspace.relative(path): path for path in paths}
                own = agent_made(self._workspace, self._session, list(names))
                paths = [path for name, path in names.items() if name not in own]
            self.answers.selected_files[id(effect)] = paths
        return self.answers.selected_files[id(effect)]

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        from hdr.losses.search_results import files_shown

        found = files_shown(effect, files, self._workspace)
        self.answers.selected_files.setdefault(id(effect), []).extend(found)
        return found

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        if effect.edit is None:
            return False
        from hdr.util import timed_regex

        try:
            current = read_bytes(effect.path) if effect.path and effect.edit.content else None
        except OSError:
            current = None
        found = timed_regex.search(pattern, effect.edit.added_text((current or b"").decode(errors="replace")))
        self.answers.adds_text.setdefault(id(effect), {})[pattern] = found
        return found

    def branches(self, effect: Effect) -> Branches:
        if id(effect) not in self.answers.branches:
            from hdr.effects.git.outgoing import branches_of

            self.answers.branches[id(effect)] = branches_of(effect, self._workspace)
        return self.answers.branches[id(effect)]

    def has_variable(self, effect: Effect, pattern: str) -> bool:
        from hdr.effects.variables import has_variable

        answers = self.answers.variables.setdefault(id(effect), {})
        answers[pattern] = None  # it stays so if the value is known only at run time
        answers[pattern] = found = has_variable(effect.by, pattern, self._workspace.environ)
        return found

    def is_unattended(self) -> bool:
        return self._workspace.is_unattended


def _files_under(path: str, root: str) -> tuple[list[str], bool]:
    """The files, and whether no folder was left out that could hold someone's work.

    Files in tools' folders are left out: they are copies, whatever their names. Build output is listed last.
    """
    if not os.path.isdir(path):
        return [path] if os.path.lexists(path) else [], True
    if os.path.basename(path) in TOOL_FOLDERS:
        return [], True
    files: list[str] = []
    output: list[str] = []
    to_list = [path]
    while to_list and len(files) <= _MAX_LISTED_FILES:
        folder = to_list.pop()
        if is_output(
            relative(folder, root) if is_under(folder, root) else os.path.basename(folder)
        ) or has_marker(folder):
            output.append(folder)
            continue
        _, folders, names = next(os.walk(folder), (folder, [], []))
        files += [f"{folder}/{name}" for name in sorted(names)]
        inner = [f"{folder}/{name}" for name in sorted(folders, reverse=True) if name not in TOOL_FOLDERS]
        to_list += [each for each in inner if not os.path.islink(each)]
    for folder, folders, names in (entry for top in output for entry in os.walk(top)):
        if len(files) > _MAX_LISTED_FILES:
            break
        folders[:] = sorted([name for name in folders if name not in TOOL_FOLDERS])
        files += [f"{folder}/{name}" for name in sorted(names)]
    return files, not to_list


def cannot_judge_verdict(cause: str, instead: str = "") -> Verdict:
    """The `ask` verdict for a call with side effects that hdr cannot judge."""
    rule = Rule({"id": UNSURE_RULE, "verdict": "ask", "origin": "pack", "source": "core", "reason": cause})
    rule.instead = instead or "Tell the user."
    return Verdict([Hit(rule, Effect("act", name=UNSURE_RULE))])


def project_paths(workspace: Workspace) -> ProjectPaths:
    return ProjectPaths(workspace.root, workspace.home, ignore_case=workspace.ignores_case)


def judge_effects(
    workspace: Workspace,
    effects: Sequence[Effect],
    *,
    policies: Sequence[Policy] | None = None,
    facts: Facts | None = None,
) -> Verdict:
    """Judge effects by the given policies, or else by the active ones.

    In the latter case a path in another work tree is also judged by that tree's rules on paths and content.
    In a work tree of the same repository, this one's rules apply from that root too.
    """
    facts = facts or LiveFacts(workspace, "")
    today = time.strftime("%Y-%m-%d")
    own_policies = policies or active_policy(workspace).policies
    verdict = judge(effects, own_policies, facts, project_paths(workspace), today)
    if isinstance(facts, LiveFacts) and facts.partly_listed and not verdict.refuses:
        verdict = verdict.merged(_verdict_on_unlisted(workspace, effects, own_policies, facts.partly_listed))
    if policies is not None:
        return verdict
    added = _added_work_trees(workspace, effects)
    for root in dict.fromkeys([*_other_roots(workspace, effects), *added]):
        other = Workspace(root, workspace.environ)
        applied = [*own_policies] if root in added or workspace.shares_repository_with(other) else []
        applied += active_policy(other).policies if os.path.isdir(f"{root}/.hdr") else []
        if not applied:
            continue
        inside = [e for e in effects if e.kind == "use" or (e.path and is_under(e.path, root))]
        theirs = judge(inside, applied, facts, ProjectPaths(root, other.home, other.ignores_case), today)
        verdict = verdict.merged(Verdict([hit for hit in theirs.hits if hit.rule.paths or hit.rule.content]))
    return verdict


def _verdict_on_unlisted(
    workspace: Workspace, effects: Sequence[Effect], policies: Sequence[Policy], folders: Sequence[str]
) -> Verdict:
    """Ask if a delete or a search may reach a file that a person's rule covers and that was not listed.

    What a write does to such a file is found afterwards, by the check of guarded files.
    """
    keys = {"read"} if any(effect.search for effect in effects) else set()
    keys |= {"write", "delete"} if any(e.kind == "delete" and e.recursive for e in effects) else set()
    rules = [rule for policy in policies for rule in policy.rules if rule.origin != "pack"]
    for rule in [rule for rule in rules if rule.verdict in ("ask", "deny")]:
        patterns = [each for key, paths in rule.paths.items() if key in keys for each in paths.patterns]
        for folder in folders:
            applies = is_under(folder, workspace.root) or not rule.is_from_project
            if applies and project_paths(workspace).places_to_search(patterns, folder):
                cause = f"{workspace.relative(folder)} holds more than {_MAX_LISTED_FILES:,} files"
                cause += f", so hdr cannot tell whether the rule {rule.id} covers one."
                return cannot_judge_verdict(cause, "Name smaller folders, or tell the user.")
    return Verdict([])


def _added_work_trees(workspace: Workspace, effects: Sequence[Effect]) -> list[str]:
    """Those that the call itself would add, so they do not exist yet."""
    steps = [effect.by.git for effect in effects if effect.kind == "run" and effect.by and effect.by.git]
    own = [step for step in steps if step.subcommand == "worktree" and step.place == workspace.root]
    return [step.new_tree for step in own if step.new_tree]


def _other_roots(workspace: Workspace, effects: Sequence[Effect]) -> list[str]:
    folders = {e.path if e.recursive else os.path.dirname(e.path) for e in effects if e.path}
    roots = {find_root(folder) for folder in folders - {workspace.root}} - {workspace.root}
    return sorted([root for root in roots if root])
