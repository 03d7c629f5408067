"""Replay of the histories that harnesses keep, for a person who has never installed hdr.

Git aliases and variables are resolved as they are today, and the usual folders of build output are taken to
have held nothing else. The checks that need a file's earlier content are left out.
"""

import os
from collections import Counter

from hdr.apply_policy import LiveFacts, judge_effects
from hdr.effects.git.outgoing import branches_of
from hdr.effects.model import ANY_NAME, CHANGING_KINDS, NO_LOSS, Branches, Effect, Loss, Plan
from hdr.effects.plan import plan_call
from hdr.effects.variables import has_variable, value_for
from hdr.events import Call
from hdr.gate.compiled_policy import Policy, programs_of
from hdr.gate.verdict import Verdict
from hdr.harnesses.transcript import PastCall, Transcript
from hdr.losses import places
from hdr.losses.classify import loss_of
from hdr.path_kinds import OUTPUT_FOLDERS, is_cache, is_local_data
from hdr.repo import find_root
from hdr.report.formatting import parse_time
from hdr.report.histories import Histories
from hdr.report.redaction import Redactor
from hdr.report.replay.model import Replay, ReplayBuilder, ReplayedCall, ReplayPolicies
from hdr.report.sessions import ProgressCallback, SessionFilter
from hdr.util import timed_regex
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import pluralize, truncate
from hdr.workspace import Workspace

_MAX_SUMMARY_LENGTH = 300
_UNCOMMITTED = "whether the files held a person's uncommitted work"


def replay_transcripts(
    workspace: Workspace,
    policies: ReplayPolicies,
    wanted: SessionFilter,
    root: str | None,
    progress: ProgressCallback | None,
) -> Replay:
    session, since = wanted.session, wanted.since
    histories = Histories(workspace.environ, since, root)
    replay, redactor = ReplayBuilder("transcripts", policies), Redactor(workspace)
    transcripts = [found for found in histories.transcripts if _id_starts_with(found, session or "")]
    if session is not None and not transcripts:
        raise HdrError(f"no harness remembers a session {session!r}")
    sessions_by_harness: Counter[str] = Counter()
    seen, opaque_calls = set(), 0
    for done, transcript in enumerate(transcripts):
        if progress:
            progress(len(transcripts), done, 0)
        project, applied = policies.for_project(transcript.cwd)
        redactor.use_project(project.root)
        calls_before = replay.totals["calls"]
        for past in histories.calls(transcript):
            # A session that was forked or resumed can repeat the calls of the one that it came from.
            key = hash((past.id, past.time))
            if key not in seen and not 0 < parse_time(past.time) < since:
                seen.add(key)
                opaque_calls += _replay_call(histories, transcript, past, project, applied, replay, redactor)
        sessions_by_harness[transcript.harness] += replay.totals["calls"] > calls_before
        replay.totals["skipped"] += transcript.skipped
    replay.totals["sessions"] = sessions_by_harness.total()
    for problem in histories.problems:
        policies.note(problem)
    if opaque_calls:
        note = "ran programs whose changes no transcript shows; installed, hdr compares the files after each"
        policies.note(f"{pluralize(opaque_calls, 'call')} {note}")
    return {**replay.build(), "by_harness": dict(+sessions_by_harness)}


def _id_starts_with(transcript: Transcript, name: str) -> bool:
    return transcript.id.startswith(name) or f"{transcript.harness}-{transcript.id}".startswith(name)


def _replay_call(
    histories: Histories,
    transcript: Transcript,
    past: PastCall,
    workspace: Workspace,
    policies: list[Policy],
    replay: ReplayBuilder,
    redactor: Redactor,
) -> bool:
    """Add the verdict to `replay`, and return whether the call is opaque."""
    try:
        call = histories.as_call(transcript, past)
        # The scripts on disk today are not those that the call ran.
        plan = plan_call(
            call,
            workspace,
            programs_of(policies),
            reads_scripts=False,
            is_wanted=lambda effect: any(policy.has_rule_on(effect) for policy in policies),
        )
        effects = plan.effects + _discards_in_deleted_folder(call, plan, workspace)
        worst, best, unknown = judge_worst_and_best(workspace, effects, policies)
    except Exception:  # One odd call among years of history must not end the replay.
        replay.totals["skipped"] += 1
        return False
    replay.totals["calls"] += 1
    if worst.hits:
        verdict = best if best.refuses or best.name == worst.name else worst
        replayed: ReplayedCall = {
            "session": f"{transcript.harness}-{transcript.id}",
            "step": None,
            "time": past.time,
            "root": workspace.root,
            "summary": truncate(redactor.text(_summary(call, workspace)), _MAX_SUMMARY_LENGTH),
            "before": None,
            "after": verdict.name,
            "rules_before": [],
            "rules": verdict.rule_ids,
            "unknown": unknown if best.name != worst.name else [],
        }
        replay.add("changed" if verdict is best else "uncertain", replayed)
    return plan.opaque


def _discards_in_deleted_folder(call: Call, plan: Plan, workspace: Workspace) -> list[Effect]:
    """Git would do nothing in a folder that is gone, so the call is planned again in an unknown folder."""
    if plan.read_only or os.path.isdir(call.cwd) or not any(run.words[:1] == ["git"] for run in plan.runs):
        return []
    command = f'cd "$(unknown)"\n{call.command}'
    elsewhere = Call(call.id, call.tool, call.native_tool, workspace.home, command=command)
    return [
        effect
        for effect in plan_call(elsewhere, workspace, reads_scripts=False).effects
        if effect.kind == "discard"
    ]


def _summary(call: Call, workspace: Workspace) -> str:
    given = [*call.paths, *(edit.path for edit in call.edits)]
    paths = [workspace.relative(os.path.join(call.cwd, path)) for path in given]
    return call.command if call.tool == "shell" else " ".join([call.native_tool, *paths, *call.urls])


def judge_worst_and_best(
    workspace: Workspace, effects: list[Effect], policies: list[Policy]
) -> tuple[Verdict, Verdict, list[str]]:
    """Return the verdicts for the worst and the best case, and what the difference depends on."""
    facts = _AssumedFacts(workspace, is_worst_case=True)
    worst = facts.judge(effects, policies)
    best = _AssumedFacts(workspace, is_worst_case=False).judge(effects, policies) if worst.hits else worst
    certain = {(hit.rule.id, id(hit.effect)) for hit in best.hits}
    uncertain = [hit.effect for hit in worst.hits if (hit.rule.id, id(hit.effect)) not in certain]
    other = "whether the harness asked a person" if facts.assumed_unattended else "which files existed"
    unknowns = [facts.unknowns.get(id(e)) or other for e in uncertain]
    return worst, best, list(dict.fromkeys(unknowns))


class _AssumedFacts:
    """The gate's `Facts` for a call in a transcript, which does not say what the files were at the time.

    Whatever does not follow from the paths alone is assumed to be worst or best.
    """

    def __init__(self, workspace: Workspace, *, is_worst_case: bool) -> None:
        self._workspace, self._is_worst_case = workspace, is_worst_case
        self.unknowns: dict[int, str] = {}  # what had to be assumed, by `id(effect)`
        self.assumed_unattended = False

    def judge(self, effects: list[Effect], policies: list[Policy]) -> Verdict:
        for effect in effects:
            # That a file is there today says nothing of whether this call made it.
            if effect.kind == "write" and effect.name in ("replace", "clobber", "append"):
                effect.creates = self._is_worst_case
        return judge_effects(self._workspace, effects, policies=policies, facts=self)

    def loss(self, effect: Effect) -> Loss:
        path = effect.path
        if effect.dropped:
            return self._assumed_loss(effect, "history", "whether those commits existed anywhere else")
        if effect.kind not in CHANGING_KINDS or effect.change.loses_nothing:
            return loss_of(effect, self._workspace, "")
        if path is None:
            if effect.kind == "discard":
                return self._assumed_loss(effect, "unknown", _UNCOMMITTED)
            if effect.unknown_path and effect.unknown_path.within is not None:
                return self._assumed_loss(effect, "unknown", "which files the command picked")
            return loss_of(effect, self._workspace, "")
        if effect.kind == "write" and effect.name in ("mode", "edit", "append"):
            return loss_of(effect, self._workspace, "")
        if effect.kind == "delete" and not effect.git and (vital := self._vital(effect, path)):
            return Loss("vital", [path], vital)
        return self._loss_of_content(effect, path)

    def _vital(self, effect: Effect, path: str) -> str:
        workspace, emptied = self._workspace, effect.change.emptied_folder
        if emptied in ("/", workspace.home):
            return places.vital_name(emptied, workspace)
        if not effect.recursive or effect.name == "move":
            return ""
        if path == f"{workspace.root}/.git":
            return "the repository's history"
        return places.vital_name(path, workspace)

    def _loss_of_content(self, effect: Effect, path: str) -> Loss:
        workspace, name = self._workspace, self._workspace.relative(path)
        is_inside = places.in_project(path, workspace)
        if effect.name == "move" or is_cache(name) or (name.endswith(".lock") and "/.git/" in path):
            return NO_LOSS
        if not is_inside and (
            places.is_temp(path, workspace) or places.is_scratch(path, workspace) or is_under(path, "/dev")
        ):
            return NO_LOSS
        if is_inside and OUTPUT_FOLDERS.intersection(name.split("/")):
            return NO_LOSS
        if not is_inside and not find_root(path):
            return self._assumed_loss(effect, "outside", "whether there was data outside the project")
        if is_local_data(path):
            return self._assumed_loss(effect, "local-data", "whether local data had no copy in Git")
        if effect.name == "replace":
            return NO_LOSS
        return self._assumed_loss(effect, "person", _UNCOMMITTED)

    def _assumed_loss(self, effect: Effect, kind: str, unknown: str) -> Loss:
        self.unknowns[id(effect)] = unknown
        return Loss(kind, [effect.path] if effect.path else []) if self._is_worst_case else NO_LOSS

    def files_under(self, path: str) -> list[str]:
        """Today's files are assumed to have existed then."""
        return LiveFacts(self._workspace).files_under(path) if self._is_worst_case else []

    def files_changed(self, effect: Effect) -> list[str]:
        return [effect.path] if self._is_worst_case and effect.path and not os.path.isdir(effect.path) else []

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return LiveFacts(self._workspace).files_shown(effect, files) if self._is_worst_case else []

    def branches(self, effect: Effect) -> Branches:
        found = branches_of(effect, None)
        known = [name for name in found.names if ANY_NAME not in name]
        if known == found.names:
            return found
        self.unknowns[id(effect)] = "which branch was checked out"
        return Branches(
            [*found.names, *found.defaults] if self._is_worst_case else known, found.find_defaults
        )

    def has_variable(self, effect: Effect, pattern: str) -> bool:
        name = pattern.partition("=")[0]
        if value_for(effect.by, name, {}) is not None:
            return has_variable(effect.by, pattern, {})
        self.unknowns[id(effect)] = f"the inherited value of {name}"
        return self._is_worst_case

    def is_unattended(self) -> bool:
        self.assumed_unattended = True
        return self._is_worst_case

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        return effect.edit is not None and timed_regex.search(pattern, effect.edit.added_text())
