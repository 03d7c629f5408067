"""Parses one policy file, however an editor saved it, and checks it against the published schema."""

import datetime
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, Required, TypedDict

from hdr.gate.policy_data import PlainRuleKeys
from hdr.policy.problems import ADVICE, KeyPath, PolicyError, Problem, suggestion
from hdr.policy.sources import UNREADABLE
from hdr.programs.model import Entry, Example, Tool
from hdr.state.records import VerdictName
from hdr.util.jsontext import Json, JsonObject
from hdr.util.text import decode

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPE_NAMES = {"array": "a list", "object": "a table", "string": "text", "boolean": "true or false"}
_LIST_SCHEMAS = ("#/$defs/strings", "#/$defs/optional")
_PROGRAM_KEY_TYPES = Entry.__annotations__ | Example.__annotations__
SettingValue = bool | float | str | list[str]


class RuleTable(PlainRuleKeys, total=False):
    read: list[str]
    write: list[str]
    create: list[str]
    delete: list[str]
    command: list[str]
    unless_command: list[str]
    host: list[str]
    catches: list[str]
    spares: list[str]


class WaiverTable(TypedDict):
    rule: str
    justification: str
    paths: NotRequired[list[str]]
    commands: NotRequired[list[str]]
    expires: NotRequired[str]


class DoneTable(TypedDict):
    id: str
    command: str
    when: NotRequired[list[str]]
    before: NotRequired[list[str]]


class SandboxTable(TypedDict, total=False):
    write: list[str]
    read: list[str]
    hosts: list[str]
    network: bool


class PolicyTables(TypedDict, total=False):
    """A valid policy file. Keys are in lower case, dates are text, and a single string became a list."""

    version: Required[int]
    extends: list[str]
    off_by_default: bool  # only in a pack
    mode: str
    packs: dict[str, bool | str]
    verdicts: dict[str, VerdictName]
    rule: list[RuleTable]
    waiver: list[WaiverTable]
    done: list[DoneTable]
    limits: dict[str, float]
    sandbox: SandboxTable
    program: list[Entry]
    tool: list[Tool]
    output: dict[str, SettingValue]
    journal: dict[str, SettingValue]
    snapshots: dict[str, SettingValue]


@cache
def schema(file_name: str = "policy.json") -> JsonObject:
    loaded: JsonObject = json.loads((Path(__file__).parent / "schemas" / file_name).read_bytes())
    return loaded


class PolicyDocument:
    """One parsed policy file. Raises `PolicyError`."""

    def __init__(self, raw: bytes, file: str, *, validate: bool = True) -> None:
        self.file = file
        self.text = self._decode(raw)
        try:
            parsed = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise PolicyError([self._syntax_problem(str(error))]) from None
        except RecursionError:
            raise PolicyError([Problem(file, 1, "values are nested too deeply")]) from None
        data = self._normalize(parsed, ())
        if validate and (problems := self._schema_problems(data)):
            raise PolicyError(problems)
        _wrap_single_strings(data)
        self.data: PolicyTables = data

    def problem(self, key_path: KeyPath, cause: str) -> Problem:
        """A problem at the line of this key, or of the nearest table around it."""
        lines = dict(_key_lines(self.text))
        while key_path and key_path not in lines:
            key_path = key_path[:-1]
        return Problem(self.file, lines.get(key_path, 1), cause)

    def _decode(self, raw: bytes) -> str:
        if raw.startswith(UNREADABLE):
            cause = f"cannot be read: {raw.removeprefix(UNREADABLE).decode()}"
            raise PolicyError([Problem(self.file, 1, cause)])
        try:
            return re.sub(r"\r\n?", "\n", decode(raw))
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise PolicyError([Problem(self.file, line, "not UTF-8 text; save the file as UTF-8")]) from None

    def _syntax_problem(self, message: str) -> Problem:
        cause, _, where = message.rpartition(" (at ")
        lines = self.text.rstrip("\n").split("\n")
        number = min(int(found[1]), len(lines)) if (found := re.match(r"line (\d+)", where)) else len(lines)
        hints = [hint for sign, hint in ADVICE["toml_hints"].items() if re.search(sign, lines[number - 1])]
        cause = "; ".join([cause[:1].lower() + cause[1:], *hints[:1]])
        return Problem(self.file, number, f"not valid TOML: {cause}")

    def _normalize(self, value: Json, key_path: KeyPath) -> Json:
        """Puts keys and keywords in lower case, and turns dates into text."""
        if isinstance(value, list):
            return [self._normalize(item, (*key_path, number)) for number, item in enumerate(value)]
        if isinstance(value, dict):
            keys_are_rule_ids = key_path == ("verdicts",)
            table: JsonObject = {}
            for key, item in _dotted_items(value) if keys_are_rule_ids else value.items():
                name = key if keys_are_rule_ids else key.lower()
                if name in table:
                    raise PolicyError([self.problem((*key_path, name), f"`{name}` is given twice")])
                takes_list = key_path[-1:] == ("options",) or _PROGRAM_KEY_TYPES.get(name) == list[str]
                is_single = key_path[:1] == ("program",) and takes_list and isinstance(item, str)
                if key_path[:1] == ("tool",) and isinstance(item, str):
                    is_single = (
                        key_path[-1] in ("when", "unless") or Tool.__annotations__.get(name) == list[str]
                    )
                table[name] = self._normalize([item] if is_single else item, (*key_path, name))
            return table
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()[:10]
        is_keyword = key_path[-1] in ("mode", "verdict") or key_path[0] in ("packs", "verdicts", "journal")
        return value.strip().lower() if is_keyword and isinstance(value, str) else value

    def _schema_problems(self, data: JsonObject) -> list[Problem]:
        # This import takes longer than compiling the packs, and a project with no policy file never needs it.
        from jsonschema import Draft202012Validator as Validator

        version = data.get("version")
        if isinstance(version, int) and version > 1:
            return [self.problem(("version",), f"version {version} is for a newer hdr; upgrade hdr")]
        errors = list(Validator(schema(), format_checker=Validator.FORMAT_CHECKER).iter_errors(data))
        mistakes = dict.fromkeys(mistake for error in errors for mistake in _explain(error))
        return sorted((self.problem(*mistake) for mistake in mistakes), key=lambda problem: problem.line)


def _explain(error: "ValidationError") -> Iterator[tuple[KeyPath, str]]:
    """Rewords a schema error for the author of a policy."""
    key_path: KeyPath = tuple(error.absolute_path)
    names = [part for part in key_path if isinstance(part, str)] or ["the policy"]
    key, header = names[-1], f"[[{'.'.join(names)}]]"
    given: Json = error.instance
    wanted: Json = error.validator_value
    keys = error.schema.get("properties", {}) if isinstance(error.schema, dict) else {}
    match error.validator:
        case "additionalProperties":
            for unknown in given.keys() - keys.keys():
                intended = ADVICE["intended_keys"].get(unknown, "")
                ending = suggestion(intended if intended in keys else unknown, keys)
                if unknown in ("extends", "version", "mode") and key_path:
                    ending = "; put it at the top of the file, above the first table"
                elif intended not in keys and (tables := _tables_with_key(unknown)):
                    ending = f" here; it belongs in {' or '.join(tables)}"
                yield (*key_path, unknown), f"unknown key `{unknown}`{ending}"
        case "required":
            for missing in [name for name in wanted if name not in given]:
                example = "; start the file with `version = 1`" if missing == "version" else ""
                yield key_path, f"{f'this {header}' if key_path else key} needs `{missing}`{example}"
        case "enum":
            choices = [json.dumps(choice).strip('"') for choice in wanted]
            yield key_path, f"`{key}` cannot be {json.dumps(given)}{suggestion(str(given), choices)}"
        case "const":
            yield key_path, f"`{key}` must be the number {wanted}, not {json.dumps(given)}"
        case "type" if wanted == "array" and isinstance(given, dict):
            yield key_path, f"write {header}, with two brackets"
        case "type":
            kinds: Sequence[str] = [wanted] if isinstance(wanted, str) else wanted
            named = " or ".join(_TYPE_NAMES.get(kind, f"a {kind}") for kind in kinds)
            yield key_path, f"`{key}` must be {named}, not {json.dumps(given)[:60]}"
        case "pattern" if key == "id":
            yield key_path, f"the id {json.dumps(given)} may hold only letters, digits and . _ : / -"
        case "pattern" if key_path[0] == "program" and wanted != r"\S":
            form = "one word" if key in ("names", "aliases") else "an option, with its dash and no value"
            yield key_path, f"each item of `{key}` must be {form}, not {json.dumps(given)}"
        case "pattern" | "minItems" | "minLength":
            yield key_path, f"`{key}` is empty"
        case "format":
            yield key_path, f"`{key}` must be a date written YYYY-MM-DD, not {json.dumps(given)}"
        case _:
            yield key_path, f"`{key}`: {error.message}"


def _tables_with_key(key: str) -> list[str]:
    return [
        f"[[{name}]]" if "items" in spec else f"[{name}]"
        for name, spec in schema()["properties"].items()
        if key in spec.get("items", spec).get("properties", ())
    ]


def _wrap_single_strings(data: JsonObject) -> None:
    """Makes a list of each string that the schema allows in place of one."""
    if isinstance(data.get("extends"), str):
        data["extends"] = [data["extends"]]
    for section in data.keys() & {"rule", "waiver", "done", "output", "sandbox"}:
        spec = schema()["properties"][section]
        keys = spec.get("items", spec)["properties"]
        for table in data[section] if "items" in spec else [data[section]]:
            for key, value in table.items():
                if isinstance(value, str) and keys[key].get("$ref") in _LIST_SCHEMAS:
                    table[key] = [value]


def _dotted_items(table: JsonObject, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Joins nested keys with dots, because TOML reads an unquoted `git.discard` as a nested table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted_items(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _key_lines(text: str) -> Iterator[tuple[KeyPath, int]]:
    """The line number of each table and key. No TOML library keeps them."""
    table: KeyPath = ()
    positions: dict[str, int] = {}
    # Empty the multi-line strings, whose lines could look like keys.
    text = re.sub(r'(?s)""".*?"""|\'\'\'.*?\'\'\'', lambda found: "\n" * found[0].count("\n"), text)
    for number, line in enumerate(text.lower().split("\n"), 1):
        if header := re.match(r"\s*(\[\[?)\s*([\w.-]+)\s*\]", line):
            brackets, name = header.groups()
            positions[name] = positions.get(name, -1) + 1
            if positions[name] == 0:
                yield (name,), number
            table = (name, positions[name]) if brackets == "[[" else (name,)
            parent, _, child = name.partition(".")
            if parent == "program" and child:  # `[[program.subcommand]]` counts from 0 in each program
                table = (parent, positions.get(parent, 0), child, *table[1:])
                yield table[:3], number
            elif parent == "program":
                positions.pop("program.subcommand", None)
            yield table, number
        elif key := re.match(r"""\s*["']?([^\s"'=#]+)["']?\s*=""", line):
            yield (*table, key[1]), number
            yield (*table, *key[1].split(".")), number
