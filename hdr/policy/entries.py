"""Compiles the rules, waivers, done checks and programs of one policy file."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, cast

from hdr.effects.model import Loss
from hdr.gate.compiled_policy import PATH_KEYS, PATH_MATCHERS
from hdr.gate.matchers import matcher_keys
from hdr.gate.policy_data import DoneData, ProgramData, RuleData, WaiverData
from hdr.path_kinds import DOTENV_PATTERNS
from hdr.policy.document import PolicyDocument, RuleTable
from hdr.policy.path_patterns import compile_paths
from hdr.policy.problems import KeyPath, PolicyError, Problem, suggestion
from hdr.programs.catalogue import TOOL_PREFIX, built_in_catalogue
from hdr.programs.compile import all_names, compile_entry, pack, resolve_references
from hdr.programs.model import Entry, Tool

MATCHERS = matcher_keys(role="selects")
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
            if isinstance(patterns, list):
                for cause in filter(None, map(_regex_mistake, patterns)):
                    self._add_problem(("output", key), cause)
        self.programs: list[ProgramData] = []
        for number, table in enumerate(data.get("program", [])):
            self._add_program(table, ("program", number))
        self.tools = [_compile_tool(table) for table in data.get("tool", [])]
        if self._problems:
            raise PolicyError(self._problems)

    def _add_problem(self, key_path: KeyPath, cause: str) -> None:
        self._problems.append(self.document.problem(key_path, cause))

    def _add_program(self, table: Entry, key_path: KeyPath) -> None:
        if "handler" in table:
            cause = "only built-in entries name a `handler`; to use one, write `same_as` and a program's name"
            self._add_problem((*key_path, "handler"), cause)
        for name in all_names(table):
            if name.startswith(("/", "~", "../")):
                cause = f"`{name}` is outside the project; give its base name, or a path from the root"
            elif "*" in name or "\\" in name:
                cause = f"`{name}` would match no program; name each one in full, with `/` between folders"
            elif "/" in name and (keys := table.keys() & {"wrapper", "traits", "language"}):
                cause = f"`{min(keys)}` needs a base name, not the path `{name}`"
            else:
                continue
            self._add_problem((*key_path, "names"), cause)
        try:
            entry = resolve_references(compile_entry(table), built_in_catalogue().entry)
        except KeyError as error:
            cause = f"`same_as` names {error}, which is no built-in program or subcommand"
            self._add_problem((*key_path, "same_as"), cause)
            return
        names = ["./" + os.path.normpath(name) if "/" in name else name for name in all_names(table)]
        effects = pack(_only_effects(entry, names))
        whole = effects if _has_only_effects(compile_entry(table)) else pack(entry)
        self.programs.append({"names": names, "entry": whole, "effects": effects})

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
                self._add_problem((section, number, error.key), str(error))
        return compiled

    def _compile_value(self, key: str, value: object) -> object:
        if key == "content" and (cause := _regex_mistake(str(value))):
            raise _InvalidKey(key, cause)
        if not isinstance(value, list):
            return value
        if key in PATH_KEYS:
            if self.origin == "pack" and value[:1] == ["<dotenv>"]:
                value = [*DOTENV_PATTERNS, *value[1:]]
            try:
                return compile_paths(value, absolute=self.origin != "project")
            except ValueError as error:
                raise _InvalidKey(key, str(error)) from None
        if key in (*matcher_keys(value_type="commands"), "commands", "before"):
            return [_command_words(key, command) for command in value]
        if key == "host":
            # People paste whole URLs, so the scheme, port and path are dropped.
            return [re.sub(r"\w+://|:\d+|/.*", "", host.strip().lower()) for host in value]
        return value


def _check_rule(table: RuleTable) -> None:
    name, keys = f"the rule `{table['id']}`", table.keys()
    if keys.isdisjoint(MATCHERS):
        raise _InvalidKey(
            "id", f"{name} matches nothing; say what it applies to with one of the keys {', '.join(MATCHERS)}"
        )
    if table["verdict"] == "rewrite" and not keys >= {"command", "to"}:
        raise _InvalidKey("verdict", f"{name} is a rewrite, so it needs `command` and `to`")
    if table["verdict"] != "rewrite" and "to" in keys:
        raise _InvalidKey("to", f'`to` needs verdict = "rewrite" in {name}')
    if "host" in keys and (other := next((key for key in (*PATH_MATCHERS, "content") if key in keys), None)):
        raise _InvalidKey("host", f"a rule cannot have both `host` and `{other}`; make {name} two rules")
    if "content" in keys and keys & {"read", "delete"} and not keys & {"write", "create"}:
        raise _InvalidKey("content", f"`content` looks at added text, so {name} needs `write` or `create`")
    for flag in table.get("flags", []) + table.get("unless_flags", []):
        if not flag.startswith("-"):
            raise _InvalidKey("flags", f"the flag `{flag}` must start with a dash")
    if "branch" in keys and all(pattern.startswith("!") for pattern in table["branch"]):
        raise _InvalidKey("branch", f'`branch` has only exceptions in {name}; put "*" before them')
    for variable in table.get("env", ()):
        if not re.match(r"[A-Za-z_]\w*($|=[^ ])", variable):
            raise _InvalidKey(
                "env", f"`{variable}` names no variable; write NAME=VALUE, or NAME for any value"
            )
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


def _regex_mistake(pattern: str) -> str | None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"{pattern!r} is not a regular expression: {error}"
    return None


def _compile_tool(table: Tool) -> ProgramData:
    """Until a person accepts it, the entry only adds effects to those that hdr knows or guesses."""
    names = [TOOL_PREFIX + name.removeprefix(TOOL_PREFIX) for name in table["names"]]
    entry, effects = table.copy(), table.copy()
    entry["opaque"], effects["opaque"] = table.get("opaque", False), True
    return {"names": names, "entry": pack(entry), "effects": pack(effects)}


def _only_effects(entry: Entry, names: Sequence[str]) -> Entry:
    """Return the part of an entry that can only add effects, and so needs no acceptance."""
    return {
        "names": list(names),
        "opaque": True,
        "operands": entry.get("operands", []),
        "last_operand": entry.get("last_operand", ""),
        "chdir": entry["chdir"],
        "options": dict(sorted(entry["options"].items())),
        "prints_secret": entry.get("prints_secret", []),
        "subcommands": {word: _only_effects(each, [word]) for word, each in entry["subcommands"].items()},
    }


def _has_only_effects(entry: Entry) -> bool:
    """Whether `_only_effects` would take nothing from a compiled entry."""
    loses_no_key = entry.keys() <= {"aliases", *_only_effects(entry, ())}
    return entry["opaque"] and loses_no_key and all(map(_has_only_effects, entry["subcommands"].values()))
