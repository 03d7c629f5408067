"""Judges a work tree as it is, with what hdr's hooks have seen there."""

from collections.abc import Iterator

from hdr.apply_policy import judge_effects
from hdr.checks.decisions.evaluate import evaluate
from hdr.checks.guarded.findings import open_findings, restore_command
from hdr.checks.guarded.ledger import has_baseline
from hdr.checks.guarded.watch import catch_up
from hdr.checks.weakened_tests import review
from hdr.ci.decisions import decision_effects, decision_item, edits_under, problem_item
from hdr.ci.model import POLICY, Item, Outcome, Unchecked
from hdr.ci.rules import Diff
from hdr.ci.trees import Tree
from hdr.policy.active import active_policy
from hdr.policy.compile import compile_policy
from hdr.policy.loosening import loosenings
from hdr.policy.problems import PolicyError
from hdr.policy.sources import PROJECT_FILE, read_sources
from hdr.state.session import latest_session
from hdr.util.text import short_list
from hdr.workspace import Workspace


def check_work_tree(workspace: Workspace) -> Outcome:
    catch_up(workspace)
    outcome = Outcome("the work tree")
    outcome.items += _findings(workspace) if workspace.tree else ()
    try:
        compile_policy(read_sources(workspace))
    except PolicyError as error:
        # An open finding on the file says more, and the accepted policy still stands.
        outcome.is_complete = bool(outcome.items)
        outcome.items += map(problem_item, error.problems)
    policies = active_policy(workspace).policies
    if not outcome.items and (loosened := loosenings(policies[0], policies[-1])):
        message = (
            "The policy files are looser than the accepted policy, which still "
            f"applies: {short_list(loosened)}"
        )
        advice = "`hdr accept --policy` accepts them."
        outcome.items.append(Item(POLICY, "warning", message, PROJECT_FILE, [PROJECT_FILE], advice=advice))
    found = {item.id for item in outcome.items}
    is_watched = workspace.tree is not None and has_baseline(workspace)
    for decision in active_policy(workspace).decisions:
        is_append_only = decision["check"]["kind"] == "append_only"
        if is_append_only and workspace.tree is None:
            outcome.unchecked.append(Unchecked(decision["id"], decision["source"], "this is no repository"))
        elif decision["id"] not in found:
            item = decision_item(decision, *evaluate(workspace, decision))
            if is_append_only and not is_watched:
                item = edits_under(_uncommitted(workspace), decision) or item
            if item.level == "error":
                item.heed(judge_effects(workspace, decision_effects(workspace.root, item)))
            outcome.items.append(item)
    if is_watched:
        outcome.items += _weakened_tests(workspace)
    else:
        why = "no hook has run here, so there is no baseline; `hdr check --base REF` needs none"
        outcome.unchecked.append(Unchecked("guarded files", "baseline", why))
    return outcome


def _uncommitted(workspace: Workspace) -> Diff:
    """With no baseline, the last commit stands in for it."""
    repository = workspace.require_tree()
    head = Tree.of_commit(repository, repository.commit_of("HEAD"))
    return Diff(workspace, head, head.with_uncommitted())


def _findings(workspace: Workspace) -> Iterator[Item]:
    for finding in open_findings(workspace):
        item = Item(finding.id, "error", finding.message, finding.source, list(finding.paths))
        item.is_undecided = finding.status == "ERROR"
        if item.paths and not item.is_undecided:
            item.advice = f"`{restore_command(workspace, item.paths)}` takes it back; `hdr accept` keeps it."
        yield item


def _weakened_tests(workspace: Workspace) -> Iterator[Item]:
    """Where they only warn, the latest session's; where they are denied, until they are put right."""
    latest = latest_session(workspace.state, workspace.tree_state)
    for session, weakenings in review.open_weakenings(workspace):
        for path, found in review.by_path(weakenings).items():
            verdict = review.verdict_on(workspace, path)
            if verdict in ("ask", "deny") or (verdict == "warn" and latest and latest.key == session.key):
                yield Item(
                    review.RULE,
                    "warning" if verdict == "warn" else "error",
                    f"{path}: {review.describe(found, 20)}",
                    "tests",
                    [path],
                    {path: max(found[0].line, 1)},
                    f"Put them back, or agree with `{review.accept_command(workspace, path)}`.",
                )
