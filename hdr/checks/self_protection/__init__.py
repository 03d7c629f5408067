"""Self-protection: an agent may not change hdr's policy, state, program or hooks.

Each such change becomes an `act` effect named `hdr.*`, which a rule of the `core` pack refuses.
"""

from __future__ import annotations

from hdr.checks.protocol import Check
from hdr.effects.model import CHANGING_KINDS, Effect, Plan, Run
from hdr.harnesses import all_facts
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport


class SelfProtection(Check):
    name = "self-protection"
    actions_in_diff = frozenset(["hdr.policy", "hdr.hooks"])

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        actions = []
        if changes := [effect for effect in plan.effects if effect.path and effect.kind in CHANGING_KINDS]:
            from hdr.checks.self_protection.protected_paths import actions_on_files

            actions += actions_on_files(self.workspace, plan, changes)
        for run in plan.runs:
            if not run.remote and _may_concern_hdr(run):
                from hdr.checks.self_protection.commands import action_of_run

                if action := action_of_run(self.workspace, plan, run):
                    actions.append(action)
        return actions

    def check_work_tree(self, report: CheckReport) -> None:
        from hdr.checks.self_protection import in_ci

        in_ci.check_work_tree(self.workspace, report)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.self_protection import in_ci

        in_ci.check_diff(diff, report)


def _may_concern_hdr(run: Run) -> bool:
    """A quick test, so that most calls need not import `commands.py`."""
    text = " ".join(run.words).lower()
    # `pipx uninstall-all` and `uv tool uninstall --all` remove hdr without naming it.
    if "hdr" in text or " uninstall-all" in text or " tool " in text:
        return True
    return any(text.startswith(program) for facts in all_facts().values() for program in facts.programs)
