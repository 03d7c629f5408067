"""Decisions in `hdr check`: whether each one holds, and whether a change rewrites their history."""

from collections.abc import Iterator
from dataclasses import replace

from hdr.apply_policy import judge_effects
from hdr.checks.decisions.decision_paths import paths_of
from hdr.checks.decisions.evaluate import DecisionResult, breaks_append_only, evaluate
from hdr.checks.diff import Diff, Tree
from hdr.checks.results import CheckReport, CheckResult
from hdr.effects.model import Effect
from hdr.gate.policy_data import DecisionData
from hdr.policy.active import active_policy
from hdr.policy.decision_records import history_change
from hdr.policy.problems import PolicyError
from hdr.policy.sources import DECISIONS_FOLDER
from hdr.state.baseline_files import has_baseline
from hdr.util.paths import is_under
from hdr.util.text import short_list
from hdr.workspace import Workspace
from hdr.worktree.files import Files


def check_work_tree(workspace: Workspace, report: CheckReport) -> None:
    with_finding = {result.id for result in report.results}
    for decision in active_policy(workspace).decisions:
        is_append_only = decision["check"]["kind"] == "append_only"
        if is_append_only and workspace.tree is None:
            report.add_not_checked(decision["id"], decision["source"], "this is no repository")
        elif decision["id"] not in with_finding:
            result = _result_of(decision, evaluate(decision, Files(workspace.root)))
            if is_append_only and not has_baseline(workspace.tree_state):
                result = _append_only_result(_uncommitted_changes(workspace), decision) or result
            if result.level == "error":
                result.apply_verdict(judge_effects(workspace, _effects_of(workspace.root, result)))
            report.results.append(result)


def _uncommitted_changes(workspace: Workspace) -> Diff:
    repository = workspace.require_tree()
    head = Tree.of_commit(repository, repository.commit_of("HEAD"))
    return Diff(workspace, head, head.with_uncommitted(), active_policy(workspace).accepted)


def check_diff(diff: Diff, report: CheckReport) -> None:
    """The decisions of the base are evaluated, and those that the change adds."""
    try:
        proposed = diff.proposed_policy.decisions if diff.proposed_policy else []
    except PolicyError:
        proposed = []  # self-protection reports the mistake
    known = {decision["id"] for decision in diff.policy.decisions}
    added = [decision for decision in proposed if decision["id"] not in known]
    for decision in [*diff.policy.decisions, *added]:
        if decision["check"]["kind"] != "tool_denied":
            is_new = decision in added and decision["source"] in diff.paths
            report.results.append(_result_in_diff(diff, decision, is_new=is_new))
    report.results += _rewritten_histories(diff)


def _result_in_diff(diff: Diff, decision: DecisionData, *, is_new: bool) -> CheckResult:
    outcome = evaluate(decision, diff.new)
    failed_before = not outcome.holds and vars(evaluate(decision, diff.old)) == vars(outcome)
    # A commit lacks what only a checkout has: a submodule's files, LFS content, converted line endings.
    if failed_before and (on_disk := evaluate(decision, Files(diff.workspace.root))).holds:
        outcome = on_disk
    edited = _append_only_result(diff, decision)
    result = edited or _result_of(decision, outcome)
    if result.level == "error" and failed_before and not edited and not is_new:
        result.lower_to("warning", "it failed before this change too")
    elif result.level == "error":
        result.apply_verdict(diff.judge(_effects_of(diff.workspace.root, result)))
    return result


def _result_of(decision: DecisionData, outcome: DecisionResult) -> CheckResult:
    result = CheckResult(decision["id"], "none", decision["title"], decision["source"], paths_of(decision))
    if not outcome.holds:
        result.message += f": {outcome.problem}"
        result.level, result.is_undecided = "error", outcome.status == "ERROR"
        result.advice = f"Why: {decision['rationale']}"
    return result


def _effects_of(root: str, result: CheckResult) -> list[Effect]:
    return [Effect("act", f"{root}/{path}", name=f"decision.{result.id}") for path in result.paths]


def _append_only_result(diff: Diff, decision: DecisionData) -> CheckResult | None:
    """How a change breaks an `append_only` decision, if it does."""
    if decision["check"]["kind"] != "append_only":
        return None
    folder = decision["check"]["path"]
    paths = [p for p in diff.paths if p in diff.old.entries and (folder == "." or is_under(p, folder))]
    edited = [path for path, old, new in diff.contents(paths) if breaks_append_only(path, old, new)]
    if not edited:
        return None
    changes = short_list([diff.describe(path) for path in edited], 5)
    return replace(_result_of(decision, DecisionResult("FAIL", changes)), paths=edited)


def _rewritten_histories(diff: Diff) -> Iterator[CheckResult]:
    before, after = diff.old.policy_sources().decisions, diff.new.policy_sources().decisions
    added = [content for name, content in after.items() if name not in before]
    for name, old in before.items():
        if old == after.get(name) or history_change(None, old) == "rewritten":
            continue  # unchanged, or it had no valid history to keep
        # A record that is gone may have been renamed.
        successors = [after[name]] if name in after else added
        if all(history_change(old, new) == "rewritten" for new in successors):
            path, state = f"{DECISIONS_FOLDER}/{name}", "rewritten" if name in after else "gone"
            message = f"{path} is {state}, and a decision's history only grows."
            advice = "Keep the earlier entries, and append one that amends or retires the decision."
            yield CheckResult("core.history", "error", message, "core", [path], advice=advice)
