"""Guarded files in `hdr check`: the open findings, or the rules about files that a diff breaks."""

from hdr.checks.diff import Diff
from hdr.checks.guarded import overdue_calls
from hdr.checks.guarded.baseline import UNKNOWN_ORIGIN
from hdr.checks.guarded.compare_files import UNLISTED, compare_in_memory
from hdr.checks.guarded.findings import restore_command
from hdr.checks.guarded.open_findings import findings_in
from hdr.checks.results import CheckReport, CheckResult, Level
from hdr.gate.compiled_policy import Rule
from hdr.gate.verdict import Hit
from hdr.state.baseline_files import has_baseline
from hdr.state.notices import OpenNotices
from hdr.util.text import short_list
from hdr.workspace import Workspace


def check_work_tree(workspace: Workspace, report: CheckReport) -> None:
    if workspace.tree is None or not has_baseline(workspace.tree_state):
        why = "no hook has run here, so there is no baseline; `hdr check --base REF` needs none"
        report.add_not_checked("guarded files", "baseline", why)
        return
    comparison = compare_in_memory(workspace)
    for notice in OpenNotices(workspace.tree_state).all(UNKNOWN_ORIGIN):
        for path in notice.paths:
            report.add_not_checked(UNKNOWN_ORIGIN, "baseline", notice.message.rstrip("."), path)
    for change in comparison.attribution.accepted if comparison.attribution else ():
        if change.is_undecided:
            report.add_not_checked(UNKNOWN_ORIGIN, "baseline", overdue_calls.describe(change), change.path)
    for folder in comparison.unreadable_folders:
        report.add_not_checked("guarded files", "baseline", UNLISTED, folder)
    for finding in findings_in(comparison.baseline):
        result = CheckResult(finding.id, "error", finding.message, finding.source, list(finding.paths))
        result.is_undecided = finding.status == "ERROR"
        if result.paths and not result.is_undecided:
            restore = restore_command(workspace, result.paths)
            result.advice = f"`{restore}` takes it back; `hdr accept` keeps it."
        report.results.append(result)


def check_diff(diff: Diff, report: CheckReport) -> None:
    verdict = diff.judge(diff.effects())
    groups: dict[tuple[str, str], list[Hit]] = {}  # by rule id and the text about its waiver
    for hit in verdict.hits:
        groups.setdefault((hit.rule.id, ""), []).append(hit)
    for hit in verdict.waived:
        groups.setdefault((hit.rule.id, f"waived: {hit.waiver and hit.waiver.justification}"), []).append(hit)
    for (_, waived), hits in groups.items():
        result, rule = _result_of(diff, hits), hits[0].rule
        if waived:
            result.lower_to("note", waived)
        elif why := _why_not_in_a_diff(rule, diff):
            if rule.origin == "pack":
                continue
            result.lower_to("warning", f"not checked: {why}")
        report.results.append(result)
    for rule in diff.policy.rules:
        if why := _why_not_in_a_diff(rule, diff):
            report.add_not_checked(rule.id, rule.source, why)


def _result_of(diff: Diff, hits: list[Hit]) -> CheckResult:
    rule = hits[0].rule
    paths = list(dict.fromkeys(diff.workspace.relative(path) for hit in hits for path in hit.paths))
    message = f"{short_list([diff.describe(path) for path in paths], 5)}. {rule.reason}"
    lines = {path: line for path in paths if (line := diff.matched_lines.get((rule.content, path)))}
    level: Level = "error" if hits[0].verdict == "deny" else "warning"
    result = CheckResult(rule.id, level, message, rule.source, paths, lines, rule.instead)
    if lookup_error := next((hit.lookup_error for hit in hits if hit.lookup_error), ""):
        result.level, result.is_undecided = "error", True
        result.message = f"{short_list(paths)}: {lookup_error}"
    return result


def _why_not_in_a_diff(rule: Rule, diff: Diff) -> str | None:
    """Why a diff cannot show whether a rule was kept, or None if it can."""
    if rule.origin == "decision" and not rule.tool:
        return None
    if not (rule.content or rule.paths.keys() - {"read"}) or rule.command or rule.flags or rule.tool:
        return "it is about tool calls, not about files"
    if rule.branch and not diff.branch:
        return "no branch is checked out; `git switch -c NAME` names it"
    if rule.env or rule.unattended:
        return "a diff does not show the session in which a change was made"
    if rule.unless_command or rule.unless_flags:
        return "a diff does not show which program made a change"
    return "a diff does not show what a change cost" if rule.loss or rule.effect else None
