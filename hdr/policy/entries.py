"""Compiles the rules, waivers, done checks and programs of one policy file."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, cast

from hdr.effects.model import Loss
from hdr.gate.compiled_policy import PATH_MATCHERS
from hdr.gate.matchers import matcher_keys
from hdr.gate.policy_data import DoneData, RuleData, WaiverData
from hdr.path_kinds import DOTENV_PATTERNS
from hdr.policy.document import PolicyDocument, RuleTable
from hdr.policy.path_patterns import compile_paths
from hdr.policy.problems import PolicyError, Problem, suggestion
from hdr.policy.program_entries import compile_programs

MATCHERS = matcher_keys(role="selects")
PATH_KEYS = (*PATH_MATCHERS, "paths", "when")  # of rules, waivers and done checks
EFFECT_KINDS = ("use", "run", "read", "write", "delete", "discard", "connect")
_Table = TypeVar("_Table", bound=Mapping[str, object])


class _InvalidKey(ValueError):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class PolicyEntries:
    """Raises `PolicyError` for the mistakes that the schema cannot express."""

    def __init__(self, document: PolicyDocument, origin: str, source: str) -> None:
        self.document, self.origin, self._source = document, origin, source
        self._problems: list[Problem] = []
        data = document.data
        # Compiling keeps the keys that the schema has checked, and changes only paths and commands.
        self.rules = cast(list[RuleData], self._compile_all("rule", data.get("rule", []), _check_rule))
        self.waivers = cast(list[WaiverData], self._compile_all("waiver", data.get("waiver", [])))
        self.done = cast(list[DoneData], self._compile_all("done", data.get("done", [])))
        for key in ("drop", "keep"):
            patterns = data.get("output", {}).get(key)
            for pattern in patterns if isinstance(patterns, list) else ():
                try:
                    _check_regex(key, pattern)
                except _InvalidKey as error:
                    self._problems.append(document.problem(("output", key), str(error)))
        try:
            self.programs = compile_programs(document)
        except PolicyError as error:
            self._problems += error.problems
        if self._problems:
            raise PolicyError(self._problems)

    def _compile_all(
        self, section: str, tables: Sequence[_Table], check: Callable[[_Table], None] | None = None
    ) -> list[dict[str, object]]:
        compiled, ids = [], set[object]()
        for number, table in enumerate(tables):
            try:
                if "id" in table and table["id"] in ids:
                    raise _InvalidKey("id", f"the id `{table['id']}` is used twice")
                ids.add(table.get("id"))
                if check:
                    check(table)
                keys = [key for key in table if key not in ("catches", "spares")]
                entry = {key: self._compile_value(key, table[key]) for key in keys}
                compiled.append(entry | {"origin": self.origin, "source": self._source})
            except _InvalidKey as error:
                self._problems.append(self.document.problem((section, number, error.key), str(error)))
        return compiled

    def _compile_value(self, key: str, value: object) -> object:
        if key == "content":
            _check_regex(key, str(value))
        if not isinstance(value, list):
            return value
        if key in PATH_KEYS:
            if self.origin == "pack" and value[:1] == ["<dotenv>"]:
                value = [*DOTENV_PATTERNS, *value[1:]]
            try:
                return compile_paths(value, absolute=self.origin != "project")
            except ValueError as error:
                raise _InvalidKey(key, str(error)) from None
        if key in (*matcher_keys(value_type="commands"), "commands"):
            return [_command_words(key, command) for command in value]
        if key == "host":
            # People paste whole URLs, so the scheme, port and path are dropped.
            return [re.sub(r"\w+://|:\d+|/.*", "", host.strip().lower()) for host in value]
        return value


def _check_rule(table: RuleTable) -> None:
    name, keys = f"the rule `{table['id']}`", table.keys()
    if keys.isdisjoint(MATCHERS):
        raise _InvalidKey("id", f"{name} matches nothing; give it one of {', '.join(MATCHERS)}")
    if table["verdict"] == "rewrite" and not keys >= {"command", "to"}:
        raise _InvalidKey("verdict", f"{name} is a rewrite, so it needs `command` and `to`")
    if table["verdict"] != "rewrite" and "to" in keys:
        raise _InvalidKey("to", f'`to` needs verdict = "rewrite" in {name}')
    if "host" in keys and (other := next((key for key in (*PATH_MATCHERS, "content") if key in keys), None)):
        raise _InvalidKey("host", f"no one effect has both `host` and `{other}`; make {name} two rules")
    if "content" in keys and keys & {"read", "delete"} and not keys & {"write", "create"}:
        raise _InvalidKey("content", f"`content` looks at added text, so {name} needs `write` or `create`")
    for flag in table.get("flags", []) + table.get("unless_flags", []):
        if not flag.startswith("-"):
            raise _InvalidKey("flags", f"the flag `{flag}` must start with a dash")
    for loss in table.get("loss", ()):
        if loss not in Loss.KINDS:
            raise _InvalidKey("loss", f"unknown loss `{loss}`{suggestion(loss, Loss.KINDS)}")
    for effect in table.get("effect", ()):
        if "." not in effect and effect.partition(":")[0] not in EFFECT_KINDS:
            raise _InvalidKey("effect", f"unknown effect `{effect}`{suggestion(effect, EFFECT_KINDS)}")


def _command_words(key: str, command: str) -> list[str]:
    try:
        program, *rest = shlex.split(command)
    except ValueError:
        raise _InvalidKey(key, f"the command {command!r} has an unclosed quote") from None
    if {"|", "&&", "||", ";"} & set(rest):
        raise _InvalidKey(key, f"{command!r} is several commands; name one program and its first words")
    return [program.rpartition("/")[2], *rest]


def _check_regex(key: str, pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise _InvalidKey(key, f"{pattern!r} is not a regular expression: {error}") from None
