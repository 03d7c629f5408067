"""Reads one policy file as people save it, and checks it against the published schema."""

import datetime
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdr.gate.matchers import MATCHERS
from hdr.policy.problems import PolicyError, Problem, nearest
from hdr.policy.sources import UNREADABLE
from hdr.util.text import decode

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPE_NAMES = {"array": "a list", "object": "a table", "string": "text", "boolean": "true or false"}
Place = tuple[str | int, ...]
_LISTS = (
    *[matcher.key for matcher in MATCHERS if matcher.value_type != "regex"],
    *("catches", "spares", "paths", "commands", "when", "drop", "keep"),
)
_KEYWORDS = ("mode", "verdict")
# Words that people reach for, which look nothing like the right key.
_MEANT = {"path": "write", "paths": "write", "files": "write", "action": "verdict", "name": "id"}
_MEANT |= {"message": "reason", "pattern": "content", "reason": "justification", "until": "expires"}


@cache
def schema() -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads((Path(__file__).parent / "schemas/policy.json").read_text())
    return loaded


class Document:
    """A policy file. In `data`, keys are lower case, dates are text, and a lone string is a list."""

    def __init__(self, raw: bytes, file: str, *, validate: bool = True) -> None:
        self.file = file
        self.text = self._decoded(raw)
        try:
            parsed = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise PolicyError([self._syntax_problem(str(error))]) from None
        except RecursionError:
            raise PolicyError([Problem(file, 1, "values are nested too deeply")]) from None
        self.data: dict[str, Any] = self._tidied(parsed, ())
        if validate and (problems := self._schema_problems()):
            raise PolicyError(problems)
        for section, content in self.data.items():
            if section in ("rule", "waiver", "done", "output"):
                for table in content if isinstance(content, list) else [content]:
                    _wrap_lone_strings(table, keep="command" if section == "done" else "")

    def problem(self, place: Place, cause: str) -> Problem:
        lines = dict(_key_lines(self.text))
        while place and place not in lines:
            place = place[:-1]
        return Problem(self.file, lines.get(place, 1), cause)

    def _decoded(self, raw: bytes) -> str:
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
        hint = ""
        if re.search("[\u201c\u201d\u2018\u2019]", lines[number - 1]):
            hint = "; use straight quotes, not curly ones"
        elif "\u00a0" in lines[number - 1]:
            hint = "; the line holds a no-break space"
        elif "\\" in lines[number - 1]:
            hint = "; write / in paths, and put text with a backslash in 'single quotes'"
        elif re.search(r"=\s*\d+[-/.]\d+[-/.]\d+", lines[number - 1]):
            hint = "; write a date as YYYY-MM-DD"
        return Problem(self.file, number, f"not valid TOML: {cause[:1].lower()}{cause[1:]}{hint}")

    def _tidied(self, value: Any, place: Place) -> Any:
        if isinstance(value, list):
            return [self._tidied(item, (*place, number)) for number, item in enumerate(value)]
        if isinstance(value, dict):
            table: dict[str, Any] = {}
            for key, item in _flattened(value) if place == ("verdicts",) else value.items():
                name = key if place == ("verdicts",) else key.lower()
                if name in table:
                    raise PolicyError([self.problem((*place, name), f"`{name}` is given twice")])
                table[name] = self._tidied(item, (*place, name))
            return table
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()[:10]
        is_keyword = place[-1] in _KEYWORDS or place[0] in ("packs", "verdicts", "journal")
        return value.strip().lower() if is_keyword and isinstance(value, str) else value

    def _schema_problems(self) -> list[Problem]:
        from jsonschema import Draft202012Validator as Validator

        version = self.data.get("version")
        if isinstance(version, int) and version > 1:
            return [self.problem(("version",), f"version {version} is for a newer hdr; upgrade hdr")]
        errors = Validator(schema(), format_checker=Validator.FORMAT_CHECKER).iter_errors(self.data)
        causes = {found: None for error in errors for found in _causes(error)}
        return sorted((self.problem(place, cause) for place, cause in causes), key=lambda found: found.line)


def _causes(error: "ValidationError") -> Iterator[tuple[Place, str]]:
    place: Place = tuple(error.absolute_path)
    key = next((part for part in reversed(place) if isinstance(part, str)), "the policy")
    given: Any = error.instance
    wanted: Any = error.validator_value
    keys = error.schema.get("properties", {}) if isinstance(error.schema, dict) else {}
    match error.validator:
        case "additionalProperties":
            for unknown in given.keys() - keys.keys():
                meant = _MEANT[unknown] if _MEANT.get(unknown) in keys else unknown
                yield (*place, unknown), f"unknown key `{unknown}`{nearest(meant, keys)}"
        case "required":
            for missing in [name for name in wanted if name not in given]:
                example = "; start the file with `version = 1`" if missing == "version" else ""
                yield place, f"{f'this [[{key}]]' if place else key} needs `{missing}`{example}"
        case "enum":
            choices = [json.dumps(choice).strip('"') for choice in wanted]
            yield place, f"`{key}` cannot be {json.dumps(given)}{nearest(str(given), choices)}"
        case "const":
            yield place, f"`{key}` must be the number {wanted}, not {json.dumps(given)}"
        case "type" if wanted == "array" and isinstance(given, dict):
            yield place, f"write [[{key}]], with two brackets"
        case "type":
            kinds: Sequence[str] = [wanted] if isinstance(wanted, str) else wanted
            named = " or ".join(_TYPE_NAMES.get(kind, f"a {kind}") for kind in kinds)
            yield place, f"`{key}` must be {named}, not {json.dumps(given)[:60]}"
        case "pattern" if key == "id":
            yield place, f"the id {json.dumps(given)} may hold only letters, digits and . _ : / -"
        case "pattern" | "minItems":
            yield place, f"`{key}` is empty"
        case "format":
            yield place, f"`{key}` must be a date written YYYY-MM-DD, not {json.dumps(given)}"
        case _:
            yield place, f"`{key}`: {error.message}"


def _wrap_lone_strings(table: dict[str, Any], keep: str) -> None:
    for key, value in table.items():
        if key in _LISTS and key != keep and isinstance(value, str):
            table[key] = [value]


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `git.discard` as a nested table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _key_lines(text: str) -> Iterator[tuple[Place, int]]:
    """Where each table and key stands. No TOML library keeps line numbers."""
    table: Place = ()
    seen: dict[str, int] = {}
    plain = re.sub(r'(?s)""".*?"""|\'\'\'.*?\'\'\'', lambda found: "\n" * found[0].count("\n"), text)
    for number, line in enumerate(plain.lower().split("\n"), 1):
        if header := re.match(r"\s*(\[\[?)\s*([\w.-]+)\s*\]", line):
            name = header[2]
            seen[name] = seen.get(name, -1) + 1
            if not seen[name]:
                yield (name,), number
            table = (name, seen[name]) if header[1] == "[[" else (name,)
            yield table, number
        elif key := re.match(r"""\s*["']?([^\s"'=#]+)["']?\s*=""", line):
            yield (*table, key[1]), number
