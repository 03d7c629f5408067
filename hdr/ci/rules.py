"""The rules that a diff can show, applied to one."""

import re
from collections.abc import Iterator
from functools import cached_property

from hdr.apply_policy import judge_effects
from hdr.checks.weakened_tests.deselection import Deselections
from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.review import ACTION, by_path, describe
from hdr.checks.weakened_tests.weakenings import weakenings
from hdr.ci.model import Item, Level, Unchecked
from hdr.ci.trees import Tree
from hdr.effects.model import Effect, Loss
from hdr.gate.compiled_policy import Policy, Rule
from hdr.gate.verdict import Hit, Verdict
from hdr.util import timed_regex
from hdr.util.edits import new_lines
from hdr.util.text import decode_lossy, short_list
from hdr.workspace import Workspace


class Diff:
    """The change from one tree to another. It also answers the gate's questions, as `Facts`."""

    def __init__(self, workspace: Workspace, old: Tree, new: Tree) -> None:
        self.workspace, self.old, self.new = workspace, old, new
        self.paths = new.changes_from(old)
        self.lines: dict[tuple[str, str], int] = {}  # by pattern and path: where added text matched

    def effects(self) -> list[Effect]:
        """A rename is a delete and a create, so that a rule sees both names."""
        return [
            Effect(
                "write", f"{self.workspace.root}/{path}", name="edit", creates=path not in self.old.entries
            )
            if path in self.new.entries
            else Effect("delete", f"{self.workspace.root}/{path}", name="remove")
            for path in self.paths
        ]

    def judge(self, effects: list[Effect], policy: Policy) -> Verdict:
        return judge_effects(self.workspace, effects, policies=[policy], facts=self)

    def describe(self, path: str) -> str:
        if path in self.new.entries:
            return f"{path} {'changed' if path in self.old.entries else 'added'}"
        moved = self._added.get(self.old.entries[path].id)
        return f"{path} renamed to {moved}" if moved else f"{path} deleted"

    def loss(self, effect: Effect) -> Loss:
        return Loss("nothing")

    def files_under(self, path: str) -> list[str]:
        return [path]

    def files_changed(self, effect: Effect) -> list[str]:
        return [effect.path or ""]

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return []

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        path = self.workspace.relative(effect.path or "")
        old, text = self._texts[path]
        # What a new file took over from one that is gone has only moved.
        added = new_lines(old if path in self.old.entries else self._removed, text)
        if not timed_regex.search(pattern, added):
            return False
        found = re.search(pattern, added, re.MULTILINE)
        line = added.split("\n")[added.count("\n", 0, found.start())] if found else ""
        self.lines[pattern, path] = text.splitlines().index(line) + 1 if line else 1
        return True

    @cached_property
    def _texts(self) -> dict[str, tuple[str, str]]:
        self.old.load(self.paths)
        self.new.load(self.paths)
        return {
            path: (decode_lossy(self.old.content(path)), decode_lossy(self.new.content(path)))
            for path in self.paths
        }

    @cached_property
    def _added(self) -> dict[str, str]:
        added = [path for path in self.paths if path not in self.old.entries]
        return {self.new.entries[path].id: path for path in added}

    @cached_property
    def _removed(self) -> str:
        return "\n".join(self._texts[path][0] for path in self.paths if path not in self.new.entries)


def blind_spot(rule: Rule) -> str | None:
    """Why a diff cannot show whether a rule was kept."""
    if rule.effect == [ACTION] or (rule.origin == "decision" and not rule.tool):
        return None
    if not (rule.content or rule.paths.keys() - {"read"}) or rule.command or rule.flags or rule.tool:
        return "it is about tool calls, not about files"
    if rule.unless_command or rule.unless_flags:
        return "a diff does not show which program made a change"
    return "a diff does not show what a change cost" if rule.loss or rule.effect else None


def unchecked(policy: Policy, items: list[Item]) -> list[Unchecked]:
    """A rule that has an item says there what was not checked."""
    rules = [
        rule for rule in policy.rules if all(item.id != rule.id or item.level == "none" for item in items)
    ]
    found = [Unchecked(rule.id, rule.source, why) for rule in rules if (why := blind_spot(rule))]
    return found + [Unchecked(check.id, "[[done]]", "hdr runs no command") for check in policy.done]


def broken_rules(diff: Diff, policy: Policy) -> Iterator[Item]:
    verdict = diff.judge(diff.effects(), policy)
    groups: dict[tuple[str, str], list[Hit]] = {}
    for hits, is_waived in ((verdict.hits, False), (verdict.waived, True)):
        for hit in hits:
            waived = f"waived: {hit.waiver.justification}" if is_waived and hit.waiver else ""
            groups.setdefault((hit.rule.id, waived), []).append(hit)
    for (_, waived), hits in groups.items():
        rule = hits[0].rule
        paths = list(dict.fromkeys(diff.workspace.relative(path) for hit in hits for path in hit.paths))
        message = f"{short_list([diff.describe(path) for path in paths], 5)}. {rule.reason}"
        lines = {path: diff.lines[rule.content, path] for path in paths if (rule.content, path) in diff.lines}
        level: Level = "error" if hits[0].verdict == "deny" else "warning"
        item = Item(rule.id, level, message, rule.source, paths, lines, rule.instead)
        if doubt := next((hit.doubt for hit in hits if hit.doubt), ""):
            item.level, item.is_undecided, item.message = "error", True, f"{short_list(paths)}: {doubt}"
        if waived:
            item.soften("note", waived)
        elif why := blind_spot(rule):
            if rule.origin == "pack":
                continue
            item.soften("warning", f"not checked: {why}")
        yield item


def weakened_tests(diff: Diff, policy: Policy) -> Iterator[Item]:
    paths = [path for path in diff.paths if language_of(path)]
    if not any(ACTION in rule.effect for rule in policy.rules):
        return
    diff.old.load(paths)
    diff.new.load(paths)
    before, after = {}, {}
    for path in paths:
        old, new = read_suite(path, diff.old.content(path)), read_suite(path, diff.new.content(path))
        if old is not None and new is not None:
            before[path], after[path] = old, new
    left_out = Deselections(before, after, diff.new.entries.keys, diff.new.content)
    for path, found in by_path([*weakenings(before, after), *left_out]).items():
        verdict = diff.judge([Effect("act", f"{diff.workspace.root}/{path}", name=ACTION)], policy)
        rule = (verdict.hits or verdict.waived)[0].rule
        line = min((item.line for item in found if item.line), default=1)
        level: Level = "error" if verdict.name == "deny" else "warning"
        item = Item(rule.id, level, f"{path}: {describe(found, 20)}", rule.source, [path], {path: line})
        item.heed(verdict)
        yield item
