"""Holds a rule to its own `catches` and `spares`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hdr.effects.model import Effect, Loss
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.gate.compiled_policy import Rule
from hdr.gate.judge import ProjectPaths, RuleTester
from hdr.util import timed_regex
from hdr.util.edits import FileEdit
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.policy.entries import Entries
    from hdr.policy.problems import Problem

# Examples are judged where nothing exists, so that a policy loads the same on every machine.
_HOME = "/nonexistent/home"
_ROOT = f"{_HOME}/project"


class _WorstCase:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def loss(self, effect: Effect) -> Loss:
        return Loss(self._rule.loss[0] if self._rule.loss else "person", [effect.path] if effect.path else [])

    def files_under(self, path: str) -> list[str]:
        return [path, f"{path}/file"]

    def files_changed(self, effect: Effect) -> list[str]:
        return self.files_under(effect.path) if effect.path else []

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return []

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        return effect.edit is not None and timed_regex.search(pattern, effect.edit.added_text())


def contradictions(entries: Entries) -> list[Problem]:
    problems = []
    for number, fields in enumerate(entries.rules):
        for key, expected, verb in (("catches", True, "does not catch"), ("spares", False, "catches")):
            for example in fields.get("catches", ()) if expected else fields.get("spares", ()):
                if _catches(Rule(fields), example) != expected:
                    cause = f"the rule `{fields['id']}` {verb} {example!r}, which `{key}` lists"
                    problems.append(entries.document.problem(("rule", number, key), cause))
    return problems


def _catches(rule: Rule, example: str) -> bool:
    call = Call("example", "shell", "Bash", _ROOT, command=example)
    effects = plan_call(call, Workspace(_ROOT, {"HOME": _HOME})).effects
    if not rule.command and not any(effect.kind in ("write", "delete") for effect in effects):
        effects = [*effects, *_read_literally(rule, example)]
    matcher = RuleTester(effects, _WorstCase(rule), ProjectPaths(_ROOT, _HOME))
    return any(matcher.hit(rule, effect) for effect in effects)


def _read_literally(rule: Rule, example: str) -> list[Effect]:
    """An example may also be the bare thing that the rule matches: added text, a path, a host or a tool."""
    if rule.content:
        bases = [base for paths in rule.paths.values() for base in paths.texts]
        path = f"{_ROOT}/{bases[0].strip('/').replace('*', 'x') if bases else 'file'}"
        return [Effect("write", path, creates=True, edit=FileEdit(path, content=example))]
    if " " in example:
        return []
    path = _HOME + example[1:] if example.startswith("~/") else f"{_ROOT}/{example}"
    return [
        Effect("read", path),
        Effect("write", path, creates=True),
        Effect("delete", path),
        Effect("connect", name=example.rpartition("://")[2].partition("/")[0]),
        Effect("use", name=example, detail=example),
    ]
