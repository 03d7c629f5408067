"""What the agent is told at the start, so that it need not learn the project's rules by refusal."""

from __future__ import annotations

import time

from hdr.checks.done import task
from hdr.checks.guarded.findings import open_findings, restore_command
from hdr.gate.matchers import describe_matchers
from hdr.policy.active import active_policy
from hdr.util.errors import HdrError
from hdr.util.text import short_list, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.gate.compiled_policy import Policy, Rule
    from hdr.workspace import Workspace

_MOST_LINES = 12
_VERBS = {"deny": "refused", "ask": "put to a person", "warn": "discouraged"}


def briefing(workspace: Workspace) -> str:
    policy = active_policy(workspace)
    rules = {
        rule.id: (rule, each) for each in policy.policies for rule in each.rules if rule.origin != "pack"
    }
    lines = [_rule_line(rule, each) for rule, each in rules.values()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"{len(lines) - _MOST_LINES} more rules: `hdr explain` lists them."]
    for check in policy.done[:_MOST_LINES]:
        when = f"changing {short_list(check.when.texts)}" if check.when else "changing files"
        lines.append(
            f"After {when}, `{check.command}` must pass before you stop. Do not hide its exit status."
        )
    if current := task.current(workspace):
        checks = "".join([f" `{check}` must pass." for check in current["checks"]])
        scope = f" Write only in {short_list(current['scope'], 8)}." if current["scope"] else ""
        lines.append(f"Task: {truncate(current['goal'], 200)}.{scope}{checks}")
    try:
        findings = open_findings(workspace) if workspace.tree else []
    except HdrError:
        findings = []
        lines.append("Whether any finding is open is unknown: `hdr check` says why.")
    for finding in findings[:_MOST_LINES]:
        if finding.paths:
            restore = restore_command(workspace, finding.paths)
            lines.append(
                f"Open finding ({finding.id}): {short_list(finding.paths)}. `{restore}` puts it back."
            )
        else:
            lines.append(finding.message)
    return "\n- ".join(["hdr guards this project:", *lines]) if lines else ""


def _rule_line(rule: Rule, policy: Policy) -> str:
    if rule.origin == "decision":
        return f"{rule.id} must stay true: {truncate(rule.reason, 200)}"
    today = time.strftime("%Y-%m-%d")
    waivers = [waiver for waiver in policy.waivers_of(rule.id) if not waiver.has_expired(today)]
    waived = [text for waiver in waivers if waiver.paths for text in waiver.paths.texts]
    verb = (
        f"rewritten to `{rule.to}`"
        if rule.verdict == "rewrite" and not rule.softened
        else _VERBS.get("warn" if rule.softened else rule.verdict)
    )
    exception = f", except {short_list(waived)}" if waived else ""
    return (
        f"{rule.id} ({verb}): {truncate(describe_matchers(rule), 160)}{exception}. "
        f"{truncate(' '.join(rule.reason.split()), 160)}"
    )
