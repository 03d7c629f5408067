"""Leaked secrets in `hdr check --base` and `--staged`."""

from hdr.checks.diff import Diff
from hdr.checks.leaked_secrets.scanner import MESSAGE, LeakingFile, Scanner
from hdr.checks.results import CheckReport, CheckResult, Level
from hdr.effects.model import Effect
from hdr.secrets.leaks import PUBLISH_ACTION, WRITE_ACTION

_ADVICE = "Take it out of every commit. If it has been pushed, revoke it."


def check_diff(diff: Diff, report: CheckReport) -> None:
    if not any(WRITE_ACTION in rule.effect for rule in diff.policy.rules):
        return
    tree = diff.new.repository
    scanner = Scanner(diff.workspace, tree, diff.judge)
    paths = [
        path for path in diff.paths if path in diff.new.entries and not diff.new.entries[path].is_symlink
    ]
    changed = {path: (old or b"", new or b"") for path, old, new in diff.contents(paths)}
    found = scanner.in_files({path: new for path, (_, new) in changed.items()}, diff.old.commit)
    # During a merge, the old tree also has the files that the other side brings.
    for file in found:
        file.leaks = [
            leak for leak in file.leaks if not leak.value or leak.value.encode() not in changed[file.path][0]
        ]
    found = [file for file in found if file.leaks]
    if diff.new.commit and diff.old.commit:
        named = {file.path for file in found}
        commits = tree.git("rev-list", diff.new.commit, f"^{diff.old.commit}").decode().split()
        found += [file for file in scanner.in_commits(commits) if file.path not in named]
    report.results += filter(None, [_result(diff, file) for file in found])


def _result(diff: Diff, file: LeakingFile) -> CheckResult | None:
    paths = [] if file.path == MESSAGE else [file.path]
    path = f"{diff.workspace.root}/{file.path}" if paths else None
    written, published = [diff.judge([Effect("act", path, name)]) for name in (WRITE_ACTION, PUBLISH_ACTION)]
    if not (hits := written.hits or written.waived):
        return None
    level: Level = "error" if written.refuses or published.name == "deny" else "warning"
    lines = {} if file.commit else dict.fromkeys(paths, file.leaks[0].line)
    result = CheckResult(
        hits[0].rule.id, level, f"The change adds {file}", hits[0].rule.source, paths, lines, _ADVICE
    )
    for verdict in (written, published):
        if verdict.waived and result.level != "note":
            result.apply_verdict(verdict)
    return result
