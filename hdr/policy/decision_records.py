"""Parses and validates the files of `.hdr/decisions`, and compares two versions of one."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Literal, TypedDict

from hdr.gate.policy_data import DecisionCheck, DecisionData
from hdr.policy.document import schema
from hdr.policy.problems import KeyPath, PolicyError, Problem
from hdr.policy.sources import DECISIONS_FOLDER, is_decision_file
from hdr.policy.strict_json import StrictJson
from hdr.util.jsontext import Json
from hdr.util.paths import is_under
from hdr.util.text import truncate

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPE_NAMES = {"object": "an object", "array": "a list", "string": "text"}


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
    document: StrictJson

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
        document = StrictJson(raw, source)
    except PolicyError as error:
        return None, list(error.problems)
    fields, record = document.value, None
    mistakes = [mistake for error in _schema_errors(fields) for mistake in _explain(error)]
    if not mistakes:
        history = fields.get("history") or [
            _HistoryEntry(title=fields["title"], rationale=fields["rationale"], check=fields["check"])
        ]
        supersedes = _as_list(fields.get("supersedes", []))
        record = _DecisionRecord(fields["id"], history, supersedes, document)
        mistakes = list(_mistakes_beyond_schema(record))
    located = sorted({(document.line_of(key_path), cause) for key_path, cause in mistakes})
    return (None if mistakes else record), [Problem(source, line, cause) for line, cause in located]


def _schema_errors(fields: Json) -> Iterable["ValidationError"]:
    # This import is slow, and most projects have no decision records.
    from jsonschema import Draft202012Validator, FormatChecker

    validator = Draft202012Validator(schema("decision.schema.json"), format_checker=FormatChecker(["date"]))
    return validator.iter_errors(fields)


def _explain(error: "ValidationError") -> Iterator[tuple[KeyPath, str]]:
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
