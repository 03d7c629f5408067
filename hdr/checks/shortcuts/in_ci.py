"""Shortcuts in `hdr check --base` and `--staged`."""

from hdr.checks.diff import Diff
from hdr.checks.results import CheckReport, CheckResult, Level
from hdr.checks.shortcuts.comments import describe_suppressions
from hdr.checks.shortcuts.find import ShortcutSearch
from hdr.checks.shortcuts.model import (
    CHECK_WEAKENED,
    RULES,
    SUPPRESSED,
    UNREADABLE,
    FileChange,
    by_rule_and_path,
    describe,
)
from hdr.checks.shortcuts.signs import is_watched, text_of


def check_diff(diff: Diff, report: CheckReport) -> None:
    if not any(rule.action in each.effect for rule in RULES for each in diff.policy.rules):
        return
    contents = diff.contents(list(filter(is_watched, diff.paths)))
    changes = [
        FileChange(path, text_of(old), text_of(new)) for path, old, new in contents if text_of(new) or not new
    ]
    search = ShortcutSearch(changes, lambda: [path for path in diff.old.entries if path in diff.new.entries])
    for (rule, path), found in by_rule_and_path(search.found).items():
        verdict = diff.judge([rule.effect(diff.workspace, path)])
        for hit in (verdict.hits or verdict.waived)[:1]:
            level: Level = "error" if verdict.name == "deny" else "warning"
            message, lines = f"{path}: {describe(found)}", {path: found[0].line}
            result = CheckResult(hit.rule.id, level, message, hit.rule.source, [path], lines)
            result.apply_verdict(verdict)
            report.results.append(result)
    for path in sorted(search.unreadable):
        report.add_not_checked(CHECK_WEAKENED.id, "tests", UNREADABLE, path)
    for change in changes:
        if counted := describe_suppressions(change):
            report.results.append(
                CheckResult(SUPPRESSED, "note", f"{change.path}: {counted}", "tests", [change.path])
            )
