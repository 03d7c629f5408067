"""Parses and validates the files of `.hdr/decisions`, and compares two versions of one."""

import json
import math
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, TypedDict

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from hdr.gate.policy_data import DecisionCheck, DecisionData
from hdr.policy.document import schema
from hdr.policy.problems import ADVICE, KeyPath, PolicyError, Problem
from hdr.policy.sources import DECISIONS_FOLDER, is_decision_file
from hdr.util.jsontext import Json
from hdr.util.paths import is_under
from hdr.util.text import decode, truncate

_VALIDATOR = Draft202012Validator(schema("decision.schema.json"), format_checker=FormatChecker(["date"]))
_TYPE_NAMES = {"object": "an object", "array": "a list", "string": "text"}
_MAX_BYTES = 4 << 20
_MAX_DEPTH = 128
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}:,]|[^][{}:,"\s]+', re.DOTALL)


class _StrictJson:
    """Knows each value's line. Raises `PolicyError` for bad syntax, a repeated key, NaN or a huge file."""

    def __init__(self, raw: bytes, file: str) -> None:
        self.file = file
        if len(raw) > _MAX_BYTES:
            raise self._error("the file is larger than 4 MiB")
        try:
            self._text = decode(raw).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise self._error("the file is neither UTF-8 nor UTF-16; save it as UTF-8", line) from None
        self._offsets: dict[KeyPath, int] = {}
        self._check_depth()
        self.value = self._parse()
        self._record_offsets()

    def line_of(self, key_path: KeyPath) -> int:
        """The line of a value, or of the nearest one around it."""
        while key_path and key_path not in self._offsets:
            key_path = key_path[:-1]
        return self._line_at(self._offsets.get(key_path, 0))

    def _error(self, cause: str, line: int = 1) -> PolicyError:
        return PolicyError([Problem(self.file, line, cause)])

    def _line_at(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _check_depth(self) -> None:
        depth = 0
        for token in _TOKEN.finditer(self._text):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if depth > _MAX_DEPTH:
                raise self._error(f"the nesting is deeper than {_MAX_DEPTH}", self._line_at(token.start()))

    def _parse(self) -> Json:
        try:
            return json.loads(self._text)
        except json.JSONDecodeError as error:
            raise self._error(f"not valid JSON: {_syntax_cause(error)}", error.lineno) from None
        except ValueError:
            raise self._error("a number has too many digits") from None

    def _record_offsets(self) -> None:
        """Walks the tokens of text that is known to parse. `key_path` is the path to the current value."""
        key_path: list[str | int] = []
        previous = ""
        for token in _TOKEN.finditer(self._text):
            word, at = token[0], token.start()
            if word in ("}", "]"):
                key_path.pop()
            elif word == "," and isinstance(key_path[-1], int):
                key_path[-1] += 1
            elif word not in (",", ":") and previous in ("{", ",") and isinstance(key_path[-1], str):
                key_path[-1] = json.loads(word)
                if tuple(key_path) in self._offsets:
                    raise self._error(f"the key {word} is repeated", self._line_at(at))
                self._offsets[tuple(key_path)] = at
            elif word not in (",", ":"):
                self._offsets.setdefault(tuple(key_path), at)
                if word in ("{", "["):
                    key_path.append("" if word == "{" else 0)
                elif word[0] in "NI-0123456789" and not math.isfinite(float(word)):  # NaN, Infinity
                    raise self._error(f"{word[:20]} is not a finite number", self._line_at(at))
            previous = word


def _syntax_cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    for sign, cause in ADVICE["json_causes"].items():
        if re.match(sign, rest):
            return cause
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "there is a comma before a closing bracket"
    if error.msg.startswith("Invalid \\"):
        return "a backslash must be doubled; in a path, write /"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")


class _HistoryEntry(TypedDict, total=False):
    """One version of a decision, or its retirement, which has `status` and no `check`."""

    date: str
    status: str
    title: str
    rationale: str
    check: Json  # as written: a list may be one string, and `claude_hook` is an older kind


@dataclass
class _DecisionRecord:
    id: str
    history: list[_HistoryEntry]
    supersedes: list[str]
    document: _StrictJson

    def check_key_path(self, entry: int) -> KeyPath:
        return ("history", entry, "check") if "history" in self.document.value else ("check",)


def parse_decisions(files: Mapping[str, bytes]) -> tuple[list[DecisionData], list[Problem]]:
    """The decisions that apply, and the problems in the files. A file with a problem yields no decision."""
    records: dict[str, _DecisionRecord] = {}
    problems: list[Problem] = []
    for name in sorted(filter(is_decision_file, files)):
        record, mistakes = _parse_record(f"{DECISIONS_FOLDER}/{name}", files[name])
        problems += mistakes
        if record and (first := records.setdefault(record.id, record)) is not record:
            cause = f"the id {record.id} is already used by {first.document.file}"
            problems.append(Problem(record.document.file, record.document.line_of(("id",)), cause))
    superseded = {id for record in records.values() for id in record.supersedes}
    current = [record for record in records.values() if record.id not in superseded]
    return [_decision(record) for record in current if "check" in record.history[-1]], problems


def unknown_superseded(files: Mapping[str, bytes]) -> Iterator[Problem]:
    """A remark for each `supersedes` that names no record, and so retires nothing. The files must load."""
    if not any(b"supersedes" in content.replace(b"\0", b"") for content in files.values()):
        return
    parsed = [_parse_record(f"{DECISIONS_FOLDER}/{n}", files[n])[0] for n in filter(is_decision_file, files)]
    records = {record.id: record for record in parsed if record}
    for record in records.values():
        for id in [id for id in record.supersedes if id not in records]:
            cause = f"`supersedes` names {id}, which no record has, so it retires nothing"
            yield Problem(record.document.file, record.document.line_of(("supersedes",)), cause)


def symlink_problems(root: str, decisions: Iterable[DecisionData]) -> list[Problem]:
    """A problem for each decision whose path leaves the project through a symlink."""
    return [
        Problem(decision["source"], decision["line"], f"the path {path} leaves the project through a symlink")
        for decision in decisions
        if (path := decision["check"].get("path")) and not is_under(os.path.realpath(f"{root}/{path}"), root)
    ]


def history_change(old: bytes | None, new: bytes | None) -> Literal["same", "new", "appended", "rewritten"]:
    """How one decision's file changed. An agent may add a `new` one, and a person may append."""
    if old == new:
        return "same"
    before, after = (None if raw is None else _parse_record("", raw)[0] for raw in (old, new))
    if after is None:
        return "rewritten"
    if before is None:
        # A file that did not load had no history to keep.
        return "new" if len(after.history) == 1 and not after.supersedes else "appended"
    converted = before.document.value["schema_version"] < after.document.value["schema_version"]
    kept = [dict(entry) for entry in after.history[: len(before.history)]]
    if converted:
        kept[0].pop("date", None)  # a version 1 record has no date, and may gain one
    elif before.supersedes != after.supersedes:
        return "rewritten"
    # Compare as JSON text, because Python takes `true` and `1` as equal.
    is_history_kept = json.dumps(kept, sort_keys=True) == json.dumps(before.history, sort_keys=True)
    if before.id != after.id or not is_history_kept:
        return "rewritten"
    return "appended" if converted or len(after.history) > len(kept) else "same"


def _parse_record(source: str, raw: bytes) -> tuple[_DecisionRecord | None, list[Problem]]:
    try:
        document = _StrictJson(raw, source)
    except PolicyError as error:
        return None, list(error.problems)
    fields, record = document.value, None
    mistakes = [mistake for error in _VALIDATOR.iter_errors(fields) for mistake in _explain(error)]
    if not mistakes:
        history = fields.get("history") or [
            _HistoryEntry(title=fields["title"], rationale=fields["rationale"], check=fields["check"])
        ]
        supersedes = _as_list(fields.get("supersedes", []))
        record = _DecisionRecord(fields["id"], history, supersedes, document)
        mistakes = list(_mistakes_beyond_schema(record))
    located = sorted({(document.line_of(key_path), cause) for key_path, cause in mistakes})
    return (None if mistakes else record), [Problem(source, line, cause) for line, cause in located]


def _explain(error: ValidationError) -> Iterator[tuple[KeyPath, str]]:
    """Rewords a schema error for the author of a record."""
    key_path: KeyPath = tuple(error.absolute_path)
    rules: Json = error.schema
    found: Json = error.instance
    wanted: Json = error.validator_value
    last = key_path[-1] if key_path else None
    subject = "a decision" if last is None else f"`{last}`"
    if isinstance(last, int):
        subject = f"entry {last + 1} of `{key_path[-2]}`"
    shown = truncate(json.dumps(found, ensure_ascii=False), 40)
    if error.validator == "additionalProperties":
        for key in found.keys() - rules["properties"].keys():
            yield (*key_path, key), f"unknown field `{key}`{_suggestion(key, rules['properties'])}"
    elif error.validator == "required":
        yield from [(key_path, f"{subject} lacks `{key}`") for key in wanted if key not in found]
    elif error.validator == "enum" and found in map(str, wanted):
        yield key_path, f"{subject} is a number, so write {found} without quotes"
    elif error.validator == "enum":
        choices = [str(choice) for choice in wanted]
        advice = (isinstance(found, str) and _suggestion(found, choices)) or ""
        yield key_path, f"unknown {subject} {shown}{advice or '; use one of ' + ', '.join(choices)}"
    elif error.validator == "maxItems":
        yield key_path, f"{subject} has more than {wanted:,} entries"
    elif error.validator == "minItems":
        yield key_path, f"{subject} is empty"
    else:
        form = None if error.validator == "type" and not key_path else rules.get("description")
        actual = "" if isinstance(found, dict) else f", not {shown}"
        yield key_path, f"{subject} must be {form or _TYPE_NAMES[wanted]}{actual}"


def _suggestion(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(choices), 1)
    return f" (did you mean `{close[0]}`?)" if close else ""


def _mistakes_beyond_schema(record: _DecisionRecord) -> Iterator[tuple[KeyPath, str]]:
    if record.id in record.supersedes:
        yield ("supersedes",), f"{record.id} cannot supersede itself"
    for number, entry in enumerate(record.history):
        given = entry["check"].get("path", ".") if "check" in entry else "."
        key_path = (*record.check_key_path(number), "path")
        if re.match(r"/|~/|[A-Za-z]:/|\.\.(/|$)", _normalize_path(given)):
            yield key_path, f"the path {given} leaves the project; give it from the project's root"
        elif re.search("[\0-\x1f\ud800-\udfff]", given):
            yield key_path, f"the path {given!a} holds a control character; write / between folders"


def _decision(record: _DecisionRecord) -> DecisionData:
    entry = record.history[-1]
    written = entry["check"]
    if written["kind"] == "claude_hook":
        events = written.get("events") or written["event"]
        written = {"kind": "hdr_hooks", "harnesses": "claude", "events": events}
    check: DecisionCheck = written.copy()
    for key in ("tools", "events", "harnesses"):
        if key in written:
            check[key] = _as_list(written[key])
    if "path" in check:
        check["path"] = _normalize_path(check["path"])
    line = record.document.line_of(record.check_key_path(len(record.history) - 1))
    title, rationale, source = entry["title"], entry["rationale"], record.document.file
    return DecisionData(id=record.id, title=title, rationale=rationale, check=check, source=source, line=line)


def _normalize_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
