"""What the gate would have said of a change, had it foreseen it."""

from __future__ import annotations

from hdr.apply_policy import LiveFacts, judge_effects
from hdr.checks.guarded.guards import is_guard
from hdr.checks.guarded.wrappers import bystanders
from hdr.effects.model import Effect, Loss, Run
from hdr.gate.matchers import matches_command
from hdr.gate.verdict import VERDICTS
from hdr.policy.sources import DECISIONS_FOLDER
from hdr.policy.template import STARTER
from hdr.util.edits import FileEdit, new_lines
from hdr.worktree.calls import is_approved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hdr.checks.guarded.alteration import Alteration
    from hdr.checks.guarded.compare import Comparison
    from hdr.checks.guarded.guards import Guards
    from hdr.gate.verdict import Hit
    from hdr.workspace import Workspace
    from hdr.worktree.calls import Step


class Ruling:
    def __init__(self) -> None:
        self.stops: list[Hit] = []
        self.warnings: list[Hit] = []
        self.excuses: list[tuple[str, str]] = []  # `waiver`, `approval` or `command`, and the rule's id

    @property
    def rule_ids(self) -> list[str]:
        return [hit.rule.id for hit in self.stops + self.warnings] + [id for _, id in self.excuses]

    @property
    def objections(self) -> list[dict[str, Any]]:
        """What a finding keeps of the rules that would have stopped the change."""
        return [
            {
                "id": hit.rule.id,
                "source": hit.rule.source,
                "reason": hit.rule.reason,
                "detail": hit.effect.detail,
                "needs_call": bool(hit.rule.command or hit.rule.flags or hit.rule.tool),
            }
            for hit in self.stops
        ]


class _Hindsight(LiveFacts):
    def loss(self, effect: Effect) -> Loss:
        return Loss("nothing")


class _MadeEdit(FileEdit):
    def __init__(self, change: Alteration) -> None:
        super().__init__(change.full)
        self._change = change

    def added_text(self, current: str | None = None) -> str:
        old, new = self._change.old or b"", self._change.new or b""
        return new_lines(old.decode(errors="replace"), new.decode(errors="replace"))


def rulings_on(comparison: Comparison, changes: Sequence[Alteration]) -> dict[str, Ruling]:
    workspace, guards = comparison.workspace, comparison.guards
    acts = {change.path: _acts(comparison, change) for change in changes}
    # A call that may write a file does not excuse what an earlier one did to it.
    authors = {c.path: [] if c.path in comparison.ledger.findings else c.authors for c in changes}
    groups: dict[tuple[Run, ...], list[Alteration]] = {}
    for change in changes:
        groups.setdefault(_programs(change.full, authors[change.path]), []).append(change)
    rulings = {}
    for runs, group in groups.items():
        outcomes = [_judge(workspace, guards, group, acts, run) for run in (None, *runs)]
        for change in group:
            approved = is_approved(change.full, authors[change.path])
            found = dict(zip((None, *runs), [each.get(change.path, {}) for each in outcomes], strict=True))
            rulings[change.path] = _weigh(found, approved, bystanders(change.path, authors[change.path]))
    return rulings


def _programs(path: str, authors: list[Step]) -> tuple[Run, ...]:
    """The programs that could have made a change."""
    runs = [(author, run) for author in authors for run in author.runs]
    return tuple([run for author, run in runs if run.opaque or author.names(path)])


def _judge(
    workspace: Workspace,
    guards: Guards,
    changes: list[Alteration],
    acts: dict[str, list[tuple[str, str]]],
    run: Run | None,
) -> dict[str, dict[str, tuple[Hit, bool]]]:
    """By path and rule: the hit, if this program made every change, and whether a waiver covers it."""
    effects: dict[Effect, str] = {}
    for change in changes:
        effects[_file_effect(change, run)] = change.path
        for name, detail in acts[change.path]:
            effects[Effect("act", change.full, name=name, detail=detail, by=run)] = change.path
    use = [Effect("use", name="shell")] if run else []
    verdict = judge_effects(
        workspace, [*use, *effects], policies=guards.in_force.policies, facts=_Hindsight(workspace)
    )
    found: dict[str, dict[str, tuple[Hit, bool]]] = {}
    for hits, is_waived in ((verdict.hits, False), (verdict.waived, True)):
        for hit in hits:
            if hit.effect in effects and (hit.effect.kind == "act" or is_guard(hit.rule) or hit.rule.content):
                found.setdefault(effects[hit.effect], {}).setdefault(hit.rule.id, (hit, is_waived))
    return found


def _file_effect(change: Alteration, run: Run | None) -> Effect:
    if change.kind == "deleted":
        return Effect("delete", change.full, name="remove", by=run)
    name = "mode" if change.keeps_content else "edit"
    creates = change.kind == "added"
    return Effect("write", change.full, name=name, by=run, creates=creates, edit=_MadeEdit(change))


def _weigh(
    outcomes: dict[Run | None, dict[str, tuple[Hit, bool]]], approved: bool, idle: dict[Run, Run]
) -> Ruling:
    """None stands for an unknown program. Any one program that may make a change excuses it."""
    every = {id: hit for outcome in reversed(outcomes.values()) for id, (hit, _) in outcome.items()}
    ruling = Ruling()
    for id, hit in sorted(every.items(), key=lambda item: -VERDICTS.index(item[1].verdict)):
        # A rule that names a wrapper together with its script means that script.
        unfit = [run for run, alone in idle.items() if matches_command(hit.rule.unless_command, alone)]
        if any(outcome[id][1] for outcome in outcomes.values() if id in outcome):
            ruling.excuses.append(("waiver", id))
        elif id in outcomes[None] and not all(id in outcomes[run] or run in unfit for run in outcomes):
            ruling.excuses.append(("command", id))
        elif hit.verdict == "ask" and approved:
            ruling.excuses.append(("approval", id))
        else:
            (ruling.stops if hit.verdict in ("ask", "deny") else ruling.warnings).append(hit)
    return ruling


def _acts(comparison: Comparison, change: Alteration) -> list[tuple[str, str]]:
    """The actions that a change amounts to, each with its detail."""
    workspace, guards = comparison.workspace, comparison.guards
    acts: list[tuple[str, str]] = []
    if change.keeps_content:
        return acts
    if guards.decisions_on(change.path):
        from hdr.checks.guarded.holding import broken_by

        acts += [(f"decision.{id}", fault) for id, fault in broken_by(comparison, change)]
    if guards.is_policy(change.path):
        if change.path.startswith(DECISIONS_FOLDER):
            from hdr.policy.decisions import history_change

            if history_change(change.old, change.new) not in ("same", "new"):
                acts.append(("hdr.history", ""))
        elif not (change.kind == "added" and change.new == STARTER.encode()):
            acts.append(("hdr.policy", ""))
    elif harness := guards.settings.get(change.path):
        from hdr.checks.self_protection.hook_settings import hook_loss

        by_hdr = _ran_installer(change)
        if loss := hook_loss(workspace, harness, change.full, change.old, change.new, by_installer=by_hdr):
            acts.append(("hdr.hooks", loss.message))
    return acts


def _ran_installer(change: Alteration) -> bool:
    from hdr.checks.self_protection.commands import hdr_command

    runs = [run for author in change.authors for run in author.runs]
    return any((found := hdr_command(run)) and found.name in ("init", "install", "doctor") for run in runs)
