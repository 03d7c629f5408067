"""Checks the examples in a policy file: each rule's `catches` and `spares`, and each program's `examples`."""

import json
from collections.abc import Mapping, Sequence

from hdr.effects.git.outgoing import branches_of
from hdr.effects.model import ANY_NAME, OUTWARD_ACTIONS, Branches, Effect, Loss, Plan
from hdr.effects.plan import plan_call
from hdr.effects.variables import has_variable
from hdr.events import Call
from hdr.gate.compiled_policy import Rule
from hdr.gate.judge import ProjectPaths, RuleTester
from hdr.gate.policy_data import ProgramData
from hdr.policy.entries import PolicyEntries
from hdr.policy.problems import Problem
from hdr.programs.model import Example
from hdr.util import timed_regex
from hdr.util.edits import FileEdit
from hdr.util.paths import expand_tilde, relative
from hdr.workspace import Workspace

# Examples are judged where nothing exists, so that a policy loads the same on every machine.
_HOME = "/nonexistent/home"
_ROOT = f"{_HOME}/project"
_ATTENDED = "attended:"  # starts an example of a call that a person would be asked about


class _WorstCaseFacts:
    """Stands in for the repository, and answers so that the rule matches wherever it could."""

    def __init__(self, rule: Rule, *, is_attended: bool) -> None:
        self._rule, self._is_attended = rule, is_attended

    def loss(self, effect: Effect) -> Loss:
        return Loss(self._rule.loss[0] if self._rule.loss else "person", [effect.path] if effect.path else [])

    def files_under(self, path: str) -> list[str]:
        return [path, f"{path}/file"]

    def files_changed(self, effect: Effect) -> list[str]:
        return self.files_under(effect.path) if effect.path else []

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return []

    def branches(self, effect: Effect) -> Branches:
        """Unless the example says which branch it is on, it is on the rule's first."""
        found = branches_of(effect, None)
        first = self._rule.branch[0].replace("*", "x")
        return Branches(
            [first if name == ANY_NAME else name for name in found.names], lambda: [*found.defaults, first]
        )

    def has_variable(self, effect: Effect, pattern: str) -> bool:
        return has_variable(effect.by, pattern, {})

    def is_unattended(self) -> bool:
        return not self._is_attended

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        return effect.edit is not None and timed_regex.search(pattern, effect.edit.added_text())


def failed_examples(entries: PolicyEntries, earlier_programs: list[ProgramData]) -> list[Problem]:
    """The file's own `[[program]]` entries apply in full here, whether or not they are accepted."""
    problems = []
    programs: dict[str, list[bytes]] = {}
    for program in [*earlier_programs, *entries.programs]:
        for name in program["names"]:
            programs.setdefault(name, []).append(program["entry"])
    for number, entry in enumerate(entries.document.data.get("program", [])):
        for expected in entry.get("examples", []):
            for cause in example_mismatches(expected, programs):
                problems.append(entries.document.problem(("program", number, "examples"), cause))
    tables = entries.document.data.get("rule", [])
    for number, (table, fields) in enumerate(zip(tables, entries.rules, strict=True)):
        for key, examples in (("catches", table.get("catches", [])), ("spares", table.get("spares", []))):
            for example in examples:
                is_caught = _catches(Rule(fields), example, programs)
                if is_caught != (key == "catches"):
                    verb = "catches" if is_caught else "does not catch"
                    cause = f"the rule `{fields['id']}` {verb} {example!r}, which `{key}` lists"
                    problems.append(entries.document.problem(("rule", number, key), cause))
    return problems


def example_mismatches(example: Example, programs: Mapping[str, Sequence[bytes]]) -> list[str]:
    """Describes each way in which a program's example differs from what its command would do."""
    plan = _plan(example["command"], programs)

    def targets(kind: str) -> list[str]:
        effects = [effect for effect in plan.effects if effect.kind == kind]
        return sorted({relative(e.path, _ROOT) if e.path and kind != "act" else e.name for e in effects})

    # An example need not list the actions that only say what leaves the machine, or commits.
    listed, optional = example.get("actions", []), (*OUTWARD_ACTIONS, "git.commit")
    actions = [name for name in targets("act") if name in listed or not name.startswith(optional)]
    comparisons: dict[str, tuple[object, object]] = {
        "runs": ([run.words[0] for run in plan.runs[1:]], example.get("runs", [])),
        "reads": (targets("read"), sorted(example.get("reads", []))),
        "writes": (targets("write"), sorted(example.get("writes", []))),
        "deletes": (targets("delete"), sorted(example.get("deletes", []))),
        "connects": (targets("connect"), sorted(example.get("connects", []))),
        "actions": (actions, sorted(listed)),
        "opaque": (plan.opaque, example.get("opaque", False)),
    }
    return [
        f"the example {example['command']!r} gives {key} = {json.dumps(found)}, not {json.dumps(expected)}"
        for key, (found, expected) in comparisons.items()
        if found != expected
    ]


def _plan(command: str, programs: Mapping[str, Sequence[bytes]], *, in_full: bool = False) -> Plan:
    call = Call("example", "shell", "Bash", _ROOT, command=command)
    return plan_call(call, Workspace(_ROOT, {"HOME": _HOME}), programs, is_wanted=lambda effect: in_full)


def _catches(rule: Rule, example: str, programs: Mapping[str, Sequence[bytes]]) -> bool:
    is_attended, example = example.startswith(_ATTENDED), example.removeprefix(_ATTENDED).strip()
    effects = _plan(example, programs, in_full=True).effects
    if not rule.command and not any(effect.kind in ("write", "delete") for effect in effects):
        effects = [*effects, *_effects_of_bare_example(rule, example)]
    tester = RuleTester(effects, _WorstCaseFacts(rule, is_attended=is_attended), ProjectPaths(_ROOT, _HOME))
    return any(tester.hit(rule, effect) for effect in effects)


def _effects_of_bare_example(rule: Rule, example: str) -> list[Effect]:
    """The effects of an example that is no command but added text, a path, a host or a tool name."""
    if rule.content:
        patterns = [text for paths in rule.paths.values() for text in paths.texts]
        path = f"{_ROOT}/{patterns[0].strip('/').replace('*', 'x') if patterns else 'file'}"
        return [Effect("write", path, creates=True, edit=FileEdit(path, content=example))]
    if " " in example:
        return []
    path = expand_tilde(example, _HOME) if example.startswith("~/") else f"{_ROOT}/{example}"
    return [
        Effect("read", path),
        Effect("write", path, creates=True),
        Effect("delete", path),
        Effect("connect", name=example.rpartition("://")[2].partition("/")[0]),
        Effect("use", name=example, detail=example),
    ]
