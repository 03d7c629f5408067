"""Rules of the `tests` pack that a check applies itself, and reports as notices."""

from collections.abc import Sequence
from dataclasses import dataclass

from hdr.apply_policy import judge_effects
from hdr.checks.notify import is_resolved
from hdr.checks.protocol import Check
from hdr.checks.results import CheckReport, CheckResult, Level
from hdr.effects.model import Effect, Run
from hdr.state.notices import OpenNotices
from hdr.state.session import latest_session
from hdr.workspace import Workspace


@dataclass(frozen=True)
class NoticeRule:
    id: str
    action: str  # the effect that the rule matches
    title: str

    def effect(self, workspace: Workspace, path: str = "", detail: str = "", by: Run | None = None) -> Effect:
        return Effect("act", f"{workspace.root}/{path}" if path else None, self.action, detail, by)

    def verdict(self, workspace: Workspace, path: str = "") -> str:
        """`pass` if the rule is off, or waived for that path from the root."""
        return judge_effects(workspace, [self.effect(workspace, path)]).name


def add_open_notices(check: Check, rules: Sequence[NoticeRule], report: CheckReport) -> None:
    """For `hdr check`. A warning is listed only for the latest session, and an error until it is fixed."""
    workspace, by_id = check.workspace, {rule.id: rule for rule in rules}
    latest = latest_session(workspace.state, workspace.tree_state)
    for notice in OpenNotices(workspace.tree_state).all(*by_id):
        verdict = by_id[notice.kind].verdict(workspace, *notice.paths[:1])
        is_shown = verdict != "warn" or (latest is not None and latest.key == notice.session)
        if verdict != "pass" and is_shown and not is_resolved([check], notice):
            level: Level = "warning" if verdict == "warn" else "error"
            message, advice = f"{notice.subject}: {notice.message}", f"Agree with `hdr accept {notice.code}`."
            lines = {notice.paths[0]: notice.details["line"]} if notice.paths else {}
            report.results.append(
                CheckResult(notice.kind, level, message, "tests", [*notice.paths], lines, advice)
            )
