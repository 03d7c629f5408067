"""Reads the rules and variables of a Makefile and of the files that it includes."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.make_variables import Variable, Variables, split_outside_references
from hdr.effects.scripts.model import ShellText
from hdr.shell.model import UNKNOWN, ScriptLine, ScriptText

_MAX_FILES = 30
_MODIFIERS = r"((?:(?:export|override|private)\s+)*)"
ASSIGNMENT = re.compile(
    _MODIFIERS + r"((?:[^\s:=#$]|\$[({][^)}]*[)}])+?)\s*(:{1,3}=|[?+!]?=)\s*(.*)", re.DOTALL
)
_DEFINE = re.compile(_MODIFIERS + r"define\s+([^\s:=?+]+)\s*(\S*)")
_CONDITION = re.compile(r"(else\s+)?(ifeq|ifneq|ifdef|ifndef)\b\s*(.*)")


@dataclass
class RecipeLine:
    text: str
    start: ScriptLine
    is_certain: bool


@dataclass
class Rule:
    prerequisites: list[str]
    is_certain: bool  # false inside a condition that hdr cannot decide
    recipe: list[RecipeLine] = field(default_factory=list)
    pattern: str = ""  # of a static pattern rule
    is_double_colon: bool = False


@dataclass
class _Condition:
    """None stands for unknown."""

    holds: bool | None
    was_taken: bool | None  # this branch or an earlier one


class Makefile:
    def __init__(self, cwd: str, files: ScriptFiles, variables: Variables) -> None:
        self._cwd, self._files, self.variables = cwd, files, variables
        self.rules: dict[str, list[Rule]] = {}  # by target
        self.target_variables: dict[str, list[tuple[str, str, str]]] = {}  # name, operator and value
        self.exported: set[str] = set()
        self.first_target = ""
        self.while_reading: list[ShellText] = []  # what `$(shell ...)` runs before any recipe
        self._conditions: list[_Condition] = []
        self._paths: list[str] = []
        self._rule: Rule | None = None

    @property
    def _is_certain(self) -> bool:
        return all(condition.holds for condition in self._conditions)

    @property
    def _is_skipped(self) -> bool:
        return any(condition.holds is False for condition in self._conditions)

    def read(self, name: str) -> bool:
        """Return whether the file could be read."""
        path = os.path.join(self._cwd, name)
        script = self._files.read(path) if path not in self._paths and len(self._paths) < _MAX_FILES else None
        if script is None:
            return False
        self._paths.append(path)
        self.variables.values["MAKEFILE_LIST"] = Variable(" ".join(self._paths))
        lines = _joined_lines(script)
        for text, start in lines:
            if text.startswith("\t") and self._rule:
                if not self._is_skipped:
                    self._rule.recipe.append(RecipeLine(text[1:], start, self._is_certain))
                continue
            text = re.sub(r"(?<!\\)#.*", "", re.sub(r"\s*\\\n\s*", " ", text)).strip()
            if define := _DEFINE.match(text):
                body = "\n".join(line for line, _ in _until_endef(lines))
                self._assign(define[1], define[2], define[3] or "=", body)
            elif text and not self._read_condition(text) and not self._is_skipped:
                self._read_statement(text, start)
            while self.variables.shell_texts:
                command = self.variables.shell_texts.pop(0)
                may_not_run = not self._is_certain
                self.while_reading.append(ShellText(command, start, self._cwd, may_not_run=may_not_run))
        return True

    def _read_condition(self, text: str) -> bool:
        match = _CONDITION.match(text)
        if not (match or text in ("else", "endif")):
            return False
        earlier: bool | None = False
        if (not match or match[1]) and self._conditions:
            earlier = self._conditions.pop().was_taken
        if text != "endif":
            holds = (
                False if earlier or self._is_skipped else self._test(match[2], match[3]) if match else True
            )
            was_taken = True if earlier or holds else None if None in (earlier, holds) else False
            self._conditions.append(_Condition(None if holds and earlier is None else holds, was_taken))
        return True

    def _test(self, kind: str, text: str) -> bool | None:
        if kind in ("ifdef", "ifndef"):
            value = self.variables.value(self.variables.expand(text).strip())
            return None if value == UNKNOWN else bool(value) == (kind == "ifdef")
        quoted = re.fullmatch(r"""["'](.*)["']\s+["'](.*)["']""", text)
        sides = quoted.groups() if quoted else split_outside_references(text[1:-1], ",", 1)
        values = [self.variables.expand(side).strip() for side in sides]
        if len(values) != 2 or UNKNOWN in "".join(values):
            return None
        return (values[0] == values[1]) == (kind == "ifeq")

    def _assign(self, modifiers: str, name: str, operator: str, text: str) -> None:
        name, self._rule = self.variables.expand(name), None
        if self._is_skipped:
            return
        if "override" in modifiers and operator != "+=":
            self.variables.overridden.discard(name)
        if "export" in modifiers:
            self.exported.add(name)
        self.variables.assign(name, operator, text, is_certain=self._is_certain)

    def _read_statement(self, text: str, start: ScriptLine) -> None:
        keyword, *rest = text.split(None, 1)
        self._rule = None
        if assignment := ASSIGNMENT.fullmatch(text):
            self._assign(*assignment.groups())
        elif keyword in ("include", "-include", "sinclude"):
            for name in self.variables.expand("".join(rest)).split():
                for each in self._files.glob(name, self._cwd) or () if "*" in name else [name]:
                    if not self.read(each):
                        self.variables.is_incomplete = True
        elif keyword == "export":
            self.exported.update(self.variables.expand("".join(rest)).split())
        elif len(parts := split_outside_references(text, ":", 1)) == 2:
            self._read_rule(self.variables.expand(parts[0].rstrip("&")).split(), parts[1], start)
        else:
            self.variables.expand(text)

    def _read_rule(self, targets: list[str], text: str, start: ScriptLine) -> None:
        if assignment := ASSIGNMENT.fullmatch(text.strip()):
            for target in targets:
                value = assignment[4] if self._is_certain else UNKNOWN
                self.target_variables.setdefault(target, []).append((assignment[2], assignment[3], value))
                self.exported.update([assignment[2]] if "export" in assignment[1] else [])
            return
        needed, *recipe = split_outside_references(text.removeprefix(":"), ";", 1)
        pattern, _, needed = self.variables.expand(needed).rpartition(":")
        rule = self._rule = Rule(needed.replace("|", " ").split(), self._is_certain)
        rule.pattern, rule.is_double_colon = pattern.strip(), text.startswith(":")
        rule.recipe += [RecipeLine(line, start, self._is_certain) for line in recipe]
        for target in targets:
            self.rules.setdefault(target, []).append(rule)
            if not (self.first_target or "%" in target or (target[0] == "." and "/" not in target)):
                self.first_target = target if self._is_certain else UNKNOWN


def _joined_lines(script: ScriptText) -> Iterator[tuple[str, ScriptLine]]:
    """Each line with those that continue it."""
    number = 1
    for text in re.split(r"(?<!\\)\n", script.text):
        yield text, script.start.replace(number=number)
        number += text.count("\n") + 1


def _until_endef(lines: Iterator[tuple[str, ScriptLine]]) -> Iterator[tuple[str, ScriptLine]]:
    for line in lines:
        if line[0].split()[:1] == ["endef"]:
            return
        yield line
