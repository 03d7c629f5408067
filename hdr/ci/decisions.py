"""What a change does to decisions, to their history and to the policy itself."""

from collections.abc import Iterator
from dataclasses import replace

from hdr.checks.decisions.evaluate import (
    FOLDER,
    breaks_append_only,
    evaluate,
    evaluate_in,
    is_record,
    paths_of,
)
from hdr.checks.self_protection.hook_settings import hook_loss
from hdr.ci.model import POLICY, Item
from hdr.ci.rules import Diff
from hdr.effects.model import Effect
from hdr.gate.compiled_policy import Policy
from hdr.gate.policy_data import DecisionData
from hdr.harnesses.registry import project_settings
from hdr.policy.compile import compile_policy
from hdr.policy.decisions import history_change
from hdr.policy.loosening import loosenings
from hdr.policy.problems import PolicyError, Problem
from hdr.policy.sources import PROJECT_FILE
from hdr.util.paths import is_under
from hdr.util.text import short_list

HISTORY = "core.history"


def decision_item(decision: DecisionData, status: str, message: str) -> Item:
    item = Item(decision["id"], "none", message, decision["source"], paths_of(decision))
    if status != "PASS":
        item.level, item.is_undecided, item.advice = (
            "error",
            status == "ERROR",
            f"Why: {decision['rationale']}",
        )
    return item


def decision_effects(root: str, item: Item) -> list[Effect]:
    return [Effect("act", f"{root}/{path}", name=f"decision.{item.id}") for path in item.paths]


def problem_item(problem: Problem) -> Item:
    where = {problem.file: problem.line}
    return Item(POLICY, "error", str(problem), problem.file, [problem.file], where, is_undecided=True)


def judged_decisions(diff: Diff, policy: Policy, proposed: Policy | None) -> Iterator[Item]:
    """The base's decisions, and those that the change adds."""
    known = {decision["id"] for decision in policy.decisions}
    added = [decision for decision in (proposed.decisions if proposed else ()) if decision["id"] not in known]
    for decision in [*policy.decisions, *added]:
        if decision["check"]["kind"] == "tool_denied":
            continue
        result = evaluate_in(diff.new, decision)
        is_as_before = result[0] != "PASS" and evaluate_in(diff.old, decision) == result
        # A commit lacks what only a checkout has: a submodule's files, LFS content, converted line endings.
        if is_as_before and (on_disk := evaluate(diff.workspace, decision))[0] == "PASS":
            result = on_disk
        edited = edits_under(diff, decision)
        item = edited or decision_item(decision, *result)
        is_new = decision in added and decision["source"] in diff.paths
        if item.level == "error" and is_as_before and not edited and not is_new:
            item.soften("warning", "it failed before this change too")
        elif item.level == "error":
            item.heed(diff.judge(decision_effects(diff.workspace.root, item), policy))
        yield item


def edits_under(diff: Diff, decision: DecisionData) -> Item | None:
    """How a change breaks an `append_only` decision, if it does."""
    if decision["check"]["kind"] != "append_only":
        return None
    folder = decision["check"]["path"]
    inside = [
        path for path in diff.paths if path in diff.old.entries and (folder == "." or is_under(path, folder))
    ]
    diff.old.load(inside)
    diff.new.load(inside)
    edited = [p for p in inside if breaks_append_only(p, diff.old.content(p), diff.new.content(p))]
    if not edited:
        return None
    changes = short_list([diff.describe(path) for path in edited], 5)
    return replace(decision_item(decision, "FAIL", f"{decision['title']}: {changes}"), paths=edited)


def rewritten_history(diff: Diff) -> Iterator[Item]:
    before, after = diff.old.sources().decisions, diff.new.sources().decisions
    renamed = [raw for name, raw in after.items() if name not in before]
    for name, old in [(name, raw) for name, raw in before.items() if raw != after.get(name)]:
        path, heirs = f"{FOLDER}/{name}", [after[name]] if name in after else renamed
        had_history = history_change(None, old) != "rewritten"
        if had_history and all(history_change(old, new) == "rewritten" for new in heirs):
            message = (
                f"{path} is {'rewritten' if name in after else 'gone'}, and a decision's history only grows."
            )
            advice = "Keep the earlier entries, and append one that amends or retires the decision."
            yield Item(HISTORY, "error", message, "core", [path], advice=advice)


def policy_change(diff: Diff, policy: Policy) -> tuple[Policy | None, list[Item]]:
    """The policy that the change proposes, if that is another, and what it loosens."""
    old, new = diff.old.sources(), diff.new.sources()
    found, proposed = list(_lost_hooks(diff)), None
    if old.content != new.content:
        try:
            proposed = compile_policy(new)
        except PolicyError as error:
            return None, [problem_item(problem) for problem in error.problems]
        try:
            # Against the merge base, since what the base has tightened meanwhile is not undone by merging.
            earlier = compile_policy(old)
        except PolicyError:
            earlier = policy
        changed = [path for path in diff.paths if path.lower() == PROJECT_FILE or is_record(path)]
        found += [(what, changed or [PROJECT_FILE]) for what in loosenings(earlier, proposed)]
    advice = "A change is judged by the policy of its base. A reviewer can pass this with --allow policy."
    return proposed, [
        Item(POLICY, "error", f"The policy is loosened: {what}.", paths[0], paths, advice=advice)
        for what, paths in found
    ]


def _lost_hooks(diff: Diff) -> Iterator[tuple[str, list[str]]]:
    for path, harness in project_settings().items():
        if path in diff.paths:
            old, new = diff.old.content(path), diff.new.content(path)
            # A branch may bring the entries that a newer hdr writes, so only their events are compared.
            if lost := hook_loss(
                diff.workspace, harness, f"{diff.workspace.root}/{path}", old, new, by_installer=True
            ):
                yield f"in {path}, {lost.message}", [path]
