"""Turns the rules, waivers and checks of one file into the plain data of a compiled policy."""

import re
import shlex
from collections.abc import Callable
from typing import Any, cast

from hdr.effects.model import Loss
from hdr.gate.compiled_policy import PATH_MATCHERS
from hdr.gate.matchers import matcher_keys
from hdr.gate.policy_data import DoneData, RuleData, WaiverData
from hdr.path_kinds import DOTENV_PATTERNS
from hdr.policy.document import Document
from hdr.policy.patterns import compile_paths
from hdr.policy.problems import PolicyError, Problem, nearest

MATCHERS = matcher_keys(role="selects")
EFFECT_KINDS = ("use", "run", "read", "write", "delete", "discard", "connect")
Fields = dict[str, Any]


class Mistake(ValueError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class Entries:
    def __init__(self, document: Document, origin: str, source: str) -> None:
        self.document = document
        self._origin, self._source = origin, source
        self._problems: list[Problem] = []
        # The schema has checked each table's keys and types.
        self.rules = cast("list[RuleData]", self._section("rule", self._rule))
        self.waivers = cast("list[WaiverData]", self._section("waiver", self._compiled))
        self.done = cast("list[DoneData]", self._section("done", self._compiled))
        for key in ("drop", "keep"):
            for pattern in document.data.get("output", {}).get(key, ()):
                try:
                    _check_regex(pattern)
                except ValueError as error:
                    self._problems.append(document.problem(("output", key), str(error)))
        if self._problems:
            raise PolicyError(self._problems)

    def _section(self, name: str, build: Callable[[Fields], Fields]) -> list[Fields]:
        built: list[Fields] = []
        ids: set[str] = set()
        for number, table in enumerate(self.document.data.get(name, ())):
            try:
                if table.get("id") in ids:
                    raise Mistake("id", f"the id `{table['id']}` is used twice")
                ids |= {table["id"]} if "id" in table else set()
                built.append(build(table) | {"origin": self._origin, "source": self._source})
            except Mistake as mistake:
                self._problems.append(self.document.problem((name, number, mistake.key), str(mistake)))
        return built

    def _compiled(self, table: Fields) -> Fields:
        fields = dict(table)
        for key, value in table.items():
            try:
                if key in (*PATH_MATCHERS, "paths", "when"):
                    if self._origin == "pack" and value[:1] == ["<dotenv>"]:
                        value = [*DOTENV_PATTERNS, *value[1:]]
                    fields[key] = compile_paths(value, absolute=self._origin != "project")
                elif key in (*matcher_keys(value_type="commands"), "commands") and isinstance(value, list):
                    fields[key] = [_words(command) for command in value]
                elif key == "content":
                    _check_regex(value)
            except ValueError as error:
                raise Mistake(key, str(error)) from None
        return fields

    def _rule(self, table: Fields) -> Fields:
        name = f"the rule `{table['id']}`"
        if not any(key in table for key in MATCHERS):
            raise Mistake("id", f"{name} matches nothing; give it one of {', '.join(MATCHERS)}")
        if table["verdict"] == "rewrite" and not ("command" in table and "to" in table):
            raise Mistake("verdict", f"{name} is a rewrite, so it needs `command` and `to`")
        if table["verdict"] != "rewrite" and "to" in table:
            raise Mistake("to", f'`to` needs verdict = "rewrite" in {name}')
        if "host" in table and (other := next((k for k in (*PATH_MATCHERS, "content") if k in table), None)):
            raise Mistake("host", f"no one effect has both `host` and `{other}`; make {name} two rules")
        if (
            "content" in table
            and {"read", "delete"} & table.keys()
            and not {"write", "create"} & table.keys()
        ):
            raise Mistake("content", f"`content` looks at added text, so {name} needs `write` or `create`")
        for flag in [flag for key in matcher_keys(value_type="flags") for flag in table.get(key, ())]:
            if not flag.startswith("-"):
                raise Mistake("flags", f"the flag `{flag}` must start with a dash")
        for loss in table.get("loss", ()):
            if loss not in Loss.KINDS:
                raise Mistake("loss", f"unknown loss `{loss}`{nearest(loss, Loss.KINDS)}")
        for effect in table.get("effect", ()):
            if "." not in effect and effect.partition(":")[0] not in EFFECT_KINDS:
                raise Mistake("effect", f"unknown effect `{effect}`{nearest(effect, EFFECT_KINDS)}")
        fields = self._compiled(table)
        if "host" in fields:
            fields["host"] = [re.sub(r"\w+://|:\d+|/.*", "", host.strip().lower()) for host in fields["host"]]
        return fields


def _words(command: str) -> list[str]:
    try:
        program, *rest = shlex.split(command)
    except ValueError:
        raise ValueError(f"the command {command!r} has an unclosed quote") from None
    if {"|", "&&", "||", ";"} & set(rest):
        raise ValueError(f"{command!r} is several commands; name one program and its first words")
    return [program.rpartition("/")[2], *rest]


def _check_regex(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
