"""Self-protection in `hdr check`: a policy that does not load or is loosened, and hooks that were removed."""

from collections.abc import Iterator

from hdr.checks.diff import Diff
from hdr.checks.results import POLICY, CheckReport, CheckResult
from hdr.checks.self_protection.hook_settings import hook_loss
from hdr.harnesses import project_settings
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.loosening import loosenings
from hdr.policy.problems import PolicyError, Problem
from hdr.policy.sources import PROJECT_FILE, is_decision_record, read_sources
from hdr.util.text import short_list
from hdr.workspace import Workspace


def check_work_tree(workspace: Workspace, report: CheckReport) -> None:
    """A looser policy is reported only if `report` has no other result: an open finding says more."""
    try:
        compile_policy(read_sources(workspace))
    except PolicyError as error:
        report.is_complete = bool(report.results)
        report.results += map(_result_of, error.problems)
    policies = active_policy(workspace).policies
    if not report.results and (loosened := short_list(loosenings(policies[0], policies[-1]))):
        message = f"The policy files are looser than the accepted policy, which still applies: {loosened}"
        advice = "`hdr accept --policy` accepts them."
        warning = CheckResult(POLICY, "warning", message, PROJECT_FILE, [PROJECT_FILE], advice=advice)
        report.results.append(warning)


def check_diff(diff: Diff, report: CheckReport) -> None:
    try:
        found = [*_removed_hooks(diff), *_policy_loosenings(diff)]
    except PolicyError as error:
        report.results += map(_result_of, error.problems)
        return
    advice = "A change is judged by the policy of its base. A reviewer can pass this with --allow policy."
    for what, paths in found:
        message = f"The policy is loosened: {what}."
        report.results.append(CheckResult(POLICY, "error", message, paths[0], paths, advice=advice))


def _result_of(problem: Problem) -> CheckResult:
    lines = {problem.file: problem.line}
    return CheckResult(POLICY, "error", str(problem), problem.file, [problem.file], lines, is_undecided=True)


def _policy_loosenings(diff: Diff) -> list[tuple[str, list[str]]]:
    proposed = diff.proposed_policy
    if proposed is None:
        return []
    try:
        # Compare with the merge base: merging does not undo what the base has tightened since.
        earlier = compile_policy(diff.old.policy_sources())
    except PolicyError:
        earlier = diff.policy
    extended = diff.old.policy_sources().extended | diff.new.policy_sources().extended
    paths = [p for p in diff.paths if p.lower() == PROJECT_FILE or p in extended or is_decision_record(p)]
    return [(what, paths or [PROJECT_FILE]) for what in loosenings(earlier, proposed)]


def _removed_hooks(diff: Diff) -> Iterator[tuple[str, list[str]]]:
    for path, harness in project_settings().items():
        if path in diff.paths:
            file, old, new = f"{diff.workspace.root}/{path}", diff.old.content(path), diff.new.content(path)
            # A branch may bring the entries that a newer hdr writes, so only their events are compared.
            if lost := hook_loss(diff.workspace, harness, file, old, new, by_installer=True):
                yield f"in {path}, {lost.message}", [path]
