"""Puts effects to the gate, with the policies and the facts of the work trees that they touch."""

from __future__ import annotations

import os
import time

from hdr.effects.model import Effect
from hdr.gate.judge import judge
from hdr.gate.match import Place
from hdr.gate.record import Answers, Recalled
from hdr.gate.verdict import Hit, Verdict
from hdr.policy.active import active_policy
from hdr.policy.model import Rule
from hdr.repo import find_root
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.effects.model import Loss
    from hdr.gate.facts import Facts
    from hdr.policy.model import Policy

UNSURE = "hdr.unsure"
MOST_FILES = 50_000
# A file in one of these is a tool's copy, whatever its name.
_TOOL_FOLDERS = (".git", "node_modules", "__pycache__", ".venv", ".tox", "site-packages")


class LiveFacts:
    """`Facts` from the disk and from git. Each is found once, and kept for the journal."""

    def __init__(self, workspace: Workspace, session: str = "") -> None:
        self._workspace, self._session = workspace, session
        self.answers = Answers()

    def loss(self, effect: Effect) -> Loss:
        if id(effect) not in self.answers.losses:
            from hdr.losses.find import loss_of

            self.answers.losses[id(effect)] = loss_of(effect, self._workspace, self._session)
        return self.answers.losses[id(effect)]

    def files_under(self, path: str) -> list[str]:
        if path not in self.answers.files:
            self.answers.files[path] = _files_under(path)
        return self.answers.files[path]

    def picked(self, effect: Effect) -> list[str]:
        if id(effect) not in self.answers.picked:
            from hdr.losses.find import reached_by

            paths = reached_by(effect, self._workspace)
            if effect.kind == "discard" and paths and self._workspace.tree:
                from hdr.snapshots.authorship import agent_made

                # Taking back what an agent did, as `git merge --abort` does, changes nothing of a person's.
                names = {self._workspace.relative(path): path for path in paths}
                own = agent_made(self._workspace, self._session, list(names))
                paths = [path for name, path in names.items() if name not in own]
            self.answers.picked[id(effect)] = paths
        return self.answers.picked[id(effect)]

    def shown(self, effect: Effect, files: list[str]) -> list[str]:
        from hdr.losses.searched import files_shown

        found = files_shown(effect, files, self._workspace)
        self.answers.picked.setdefault(id(effect), []).extend(found)
        return found

    def adds(self, effect: Effect, pattern: str) -> bool:
        if effect.edit is None:
            return False
        from hdr.util import timed_regex

        try:
            current = read_bytes(effect.path) if effect.path and effect.edit.content else None
        except OSError:
            current = None
        found = timed_regex.search(pattern, effect.edit.added_text((current or b"").decode(errors="replace")))
        self.answers.additions[id(effect), pattern] = found
        return found


def _files_under(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path] if os.path.lexists(path) else []
    files: list[str] = []
    for folder, folders, names in os.walk(path) if os.path.basename(path) not in _TOOL_FOLDERS else ():
        folders[:] = sorted([name for name in folders if name not in _TOOL_FOLDERS])
        files += [f"{folder}/{name}" for name in sorted(names)]
        if len(files) > MOST_FILES:
            break
    return files


def unsure(cause: str, instead: str = "") -> Verdict:
    """The verdict on a call with side effects that hdr cannot judge."""
    fields = {"id": UNSURE, "verdict": "ask", "origin": "pack", "source": "core", "reason": cause}
    return Verdict(
        [Hit(Rule({**fields, "instead": instead or "Tell the user."}), Effect("act", name=UNSURE))]
    )


def place_of(workspace: Workspace) -> Place:
    return Place(workspace.root, workspace.home, ignore_case=workspace.ignores_case)


def judge_effects(
    workspace: Workspace,
    effects: Sequence[Effect],
    *,
    session: str = "",
    policies: Sequence[Policy] | None = None,
    facts: Facts | None = None,
) -> Verdict:
    """With no `policies`, those in force; a path in another work tree answers to that tree's as well."""
    facts = facts or LiveFacts(workspace, session)
    today = time.strftime("%Y-%m-%d")
    verdict = _strictest(
        effects, policies or active_policy(workspace).policies, facts, place_of(workspace), today
    )
    for root in _other_roots(workspace, effects) if policies is None else ():
        other = Workspace(root, workspace.environ)
        inside = [e for e in effects if e.kind == "use" or (e.path and is_under(e.path, root))]
        theirs = _strictest(inside, active_policy(other).policies, facts, place_of(other), today)
        verdict = verdict.merged(Verdict([hit for hit in theirs.hits if hit.rule.paths or hit.rule.content]))
    return verdict


def rejudge(
    workspace: Workspace, record: dict[str, Any], policies: Sequence[Policy]
) -> tuple[Verdict, list[str]]:
    """Judge a journal's `call` line again. Also returns the facts that a rule needed and the line lacks."""
    recalled = Recalled(record)
    place = Place(record["root"], workspace.home, ignore_case=workspace.ignores_case)
    verdict = _strictest(recalled.effects, policies, recalled, place, record["time"][:10])
    if any(rule["id"] == UNSURE for rule in record.get("rules", ())):
        verdict = verdict.merged(unsure("hdr could not judge this call at the time."))
    if recalled.is_partial and record.get("policy") != policies[0].digest:
        recalled.unknown.append("the parts of the call that the journal leaves out")
    return verdict, list(dict.fromkeys(recalled.unknown))


def _strictest(
    effects: Sequence[Effect], policies: Sequence[Policy], facts: Facts, place: Place, today: str
) -> Verdict:
    verdict = judge(effects, policies[0], facts, place, today)
    for policy in policies[1:]:
        verdict = verdict.merged(judge(effects, policy, facts, place, today))
    return verdict


def _other_roots(workspace: Workspace, effects: Sequence[Effect]) -> list[str]:
    folders = {e.path if e.recursive else os.path.dirname(e.path) for e in effects if e.path}
    roots = {find_root(folder) for folder in folders - {workspace.root}} - {workspace.root}
    return sorted([root for root in roots if root and os.path.isdir(f"{root}/.hdr")])
