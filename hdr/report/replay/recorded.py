"""Replay of journals, with the facts that were recorded at the time."""

import os
import shlex
from collections.abc import Sequence
from typing import Any, cast

from hdr.apply_policy import UNSURE_RULE, cannot_judge_verdict
from hdr.effects.git.branches import BranchState
from hdr.effects.model import NO_LOSS, Branches, Effect, GitSelection, InScript, Loss, Run, Search
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Policy, programs_of
from hdr.gate.judge import ProjectPaths, judge
from hdr.gate.record import COPIED_FIELDS, StoredEffect, StoredFacts, StoredScript
from hdr.gate.scripts import without_uncertain_hits
from hdr.gate.verdict import VERDICTS, Verdict
from hdr.repo import find_root
from hdr.report.journal_lines import rule_ids
from hdr.report.replay.model import Replay, ReplayBuilder, ReplayedCall, ReplayPolicies, was_judged_by
from hdr.report.replay.unrecorded import unrecorded_effects, unrecorded_facts
from hdr.report.sessions import SessionSelection
from hdr.shell.model import ScriptLine
from hdr.state.records import CallRecord
from hdr.util.errors import HdrError
from hdr.util.jsontext import SHAPE_ERRORS, JsonObject
from hdr.util.paths import is_under
from hdr.workspace import Workspace


def replay_journals(selection: SessionSelection, policies: ReplayPolicies) -> Replay:
    replay = ReplayBuilder("journals", policies)
    for journal in selection.journals():
        replay.totals["sessions"] += 1
        for record in selection.records(journal):
            if record["type"] == "call":
                try:
                    _replay_call(journal.key, record, policies, replay)
                except SHAPE_ERRORS:
                    replay.totals["skipped"] += 1
        if not journal.is_intact:
            policies.note(f"The journal of {journal.key} is not as hdr wrote it; see `hdr report --verify`")
    return replay.build()


def _replay_call(session: str, record: CallRecord, policies: ReplayPolicies, replay: ReplayBuilder) -> None:
    root, before = record["root"], record["verdict"]
    if policies.file is None and not os.path.isdir(root):
        policies.note(f"{root} is gone, and its policy with it; name one with --policy")
        replay.totals["skipped"] += 1
        return
    workspace, applied = policies.for_project(root)
    effects = [*record.get("effects", []), *_newly_described_effects(record, workspace, applied, policies)]
    effects += unrecorded_effects(record, workspace, applied)
    verdict, unknown = _rejudge(workspace, {**record, "effects": effects}, applied)
    unknown += unrecorded_facts(record, applied)
    # An objection that goes away may have rested on what the journal lacks.
    is_no_stricter = VERDICTS.index(verdict.name) <= VERDICTS.index(before)
    replay.totals["calls"] += 1
    if verdict.name == "deny":
        unknown = []  # nothing could make it stricter
    elif verdict.name != before and was_judged_by(record, applied):
        unknown = unknown or ["what else the verdict rested on, since the policy is the same"]
    if verdict.name != before or unknown:
        call: ReplayedCall = {
            "session": session,
            "step": record.get("step"),
            "time": record["time"],
            "root": root,
            "summary": record.get("summary"),
            "before": before,
            "after": verdict.name,
            "rules_before": rule_ids(record),
            "rules": verdict.rule_ids,
            "unknown": unknown,
        }
        replay.add("uncertain" if unknown and is_no_stricter else "changed", call)


def _rejudge(
    workspace: Workspace, record: JsonObject, policies: Sequence[Policy]
) -> tuple[Verdict, list[str]]:
    """Judge a journal's `call` line again. Also returns the facts that a rule needed and the line lacks."""
    facts = RecordedFacts(record.get("effects", []), record.get("facts", {}), workspace)
    project = ProjectPaths(record["root"], workspace.home, ignore_case=workspace.ignores_case)
    verdict = without_uncertain_hits(
        judge(facts.effects, policies, facts, project, record["time"][:10]), facts
    )
    if any(rule["id"] == UNSURE_RULE for rule in record.get("rules", ())):
        verdict = verdict.merged(cannot_judge_verdict("hdr could not judge this call at the time."))
    if facts.is_partial and record.get("policy") != policies[0].digest:
        facts.missing.append("the parts of the call that the journal leaves out")
    return verdict, list(dict.fromkeys(facts.missing))


def _newly_described_effects(
    record: CallRecord, workspace: Workspace, applied: list[Policy], policies: ReplayPolicies
) -> list[StoredEffect]:
    """The effects on files that a `[[program]]` gives to the recorded runs, if the policy has changed."""
    programs, runs = programs_of(applied), cast(StoredFacts, record.get("facts", {})).get("runs", [])
    described = [
        number for number, run in enumerate(runs) if run["words"][:1] and run["words"][0] in programs
    ]
    if not described or was_judged_by(record, applied):
        return []
    if any(run["words"][:1] in (["cd"], ["pushd"]) or "remote" in run for run in runs):
        policies.note("A new [[program]] is not applied to calls that changed folder or ran elsewhere")
        return []
    known = {(effect["kind"], effect.get("path")) for effect in record.get("effects", [])}
    found: list[StoredEffect] = []
    for number in described:
        call = Call("", "shell", "", record["cwd"], command=shlex.join(runs[number]["words"]))
        for effect in plan_call(call, workspace, programs, reads_scripts=False).effects:
            if effect.path and (effect.kind, effect.path) not in known:
                found.append({"kind": effect.kind, "path": effect.path, "name": effect.name, "by": number})
    return found


class RecordedFacts:
    """The effects of a journal line, and `Facts` that give the answers stored in that line."""

    def __init__(self, effects: Sequence[StoredEffect], facts: StoredFacts, workspace: Workspace) -> None:
        runs = [
            Run(run["words"], flags=run["flags"], is_wrapper=run["wrapper"], remote="remote" in run)
            for run in facts.get("runs", ())
        ]
        for run, stored_run in zip(runs, facts.get("runs", ()), strict=True):
            if "script" in stored_run:
                run.script = _load_script(stored_run["script"], runs)
        self.effects = [_load_effect(stored, runs) for stored in effects]
        self.missing: list[str] = []  # descriptions of the answers that a rule needed and the line lacks
        self.is_partial = facts.get("partial", False)
        self._stored = {id(effect): stored for effect, stored in zip(self.effects, effects, strict=True)}
        self._files = facts.get("files", {})
        self._workspace, self._is_unattended = workspace, facts.get("unattended")
        may_switch = any(run.words[:2] in (["git", "switch"], ["git", "checkout"]) for run in runs)
        self._branch = None if may_switch else facts.get("branch")  # checked out during the whole call

    def loss(self, effect: Effect) -> Loss:
        if loss := self._stored[id(effect)].get("loss"):
            return Loss(loss["kind"], loss["paths"])
        self.missing.append(f"what would have been lost at {effect.path or effect.name}")
        return NO_LOSS

    def files_under(self, path: str) -> list[str]:
        for folder, files in self._files.items():
            if is_under(path, folder):
                return [file for file in files if is_under(file, path)]
        self.missing.append(f"which files were under {path}")
        return []

    def files_changed(self, effect: Effect) -> list[str]:
        stored = self._stored[id(effect)]
        if "picked" in stored:
            return list(stored["picked"])
        if "loss" in stored:
            return list(stored["loss"]["paths"])
        self.missing.append(f"which files would have changed under {effect.path}")
        return []

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        stored = self._stored[id(effect)]
        if "picked" not in stored:
            self.missing.append(f"what the search of {effect.path} found")
        return [file for file in files if file in stored.get("picked", ())]

    def branches(self, effect: Effect) -> Branches:
        stored, workspace = self._stored[id(effect)], self._workspace
        names = stored.get("branches")
        if names is None:
            is_here = not effect.path or find_root(effect.path) in (None, workspace.root)
            if (
                self._branch is None
                or not is_here
                or (effect.kind == "act" and effect.name.startswith("git."))
            ):
                self.missing.append("on which branch it happened")
                return Branches([])
            names = [self._branch] if self._branch else []
        # A repository hardly ever changes its default branch, so today's answer will do.
        today = BranchState(workspace.tree, "")
        return Branches(names, lambda: stored.get("default_branches") or today.default_branches())

    def has_variable(self, effect: Effect, pattern: str) -> bool:
        answers, name = self._stored[id(effect)].get("env", {}), pattern.partition("=")[0]
        if pattern not in answers:
            self.missing.append(f"the value of {name}")
        elif answers[pattern] is None:
            raise HdrError(f"the value of {name} was known only at run time")
        return bool(answers.get(pattern))

    def is_unattended(self) -> bool:
        if self._is_unattended is None:
            self.missing.append("whether the harness asked a person")
        return bool(self._is_unattended)

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        stored = self._stored[id(effect)]
        if stored.get("text") and pattern not in stored.get("adds", {}):
            self.missing.append(f"the text that was written to {effect.path}")
        return bool(stored.get("adds", {}).get(pattern))


def _load_script(stored: StoredScript, runs: Sequence[Run]) -> InScript:
    flags = stored["flags"]
    line = ScriptLine(
        stored["file"], stored["line"], "" if "is_typed" in flags else "read", "is_program" in flags
    )
    script = InScript(line, runs[stored["caller"]] if "caller" in stored else None)
    script.may_not_run, script.has_unknown_words = "may_not_run" in flags, "has_unknown_words" in flags
    script.is_agents = "is_agents" in flags
    return script


def _load_effect(stored: StoredEffect, runs: Sequence[Run]) -> Effect:
    fields: dict[str, Any] = {name: value for name, value in stored.items() if name in COPIED_FIELDS}
    fields["named_path"] = stored.get("link")
    effect = Effect(stored["kind"], by=runs[stored["by"]] if "by" in stored else None, **fields)
    # The journal does not say how the files were selected. An empty record makes the gate ask for them.
    if stored.get("selects") and effect.kind == "read":
        effect.search = Search()
    elif stored.get("selects"):
        effect.git = GitSelection()
    return effect
