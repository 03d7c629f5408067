"""Decision records: the files of `.hdr/decisions`, their validation and their history."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.resources import files as package_files
from typing import Any, Literal

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from hdr.gate.policy_data import DecisionData
from hdr.policy.decisions_json import Document, InvalidJson, Place
from hdr.policy.problems import Problem
from hdr.util.paths import is_under
from hdr.util.text import truncate

FOLDER = ".hdr/decisions"
_TYPES = {"object": "an object", "array": "a list", "string": "text"}


@dataclass
class _Record:
    id: str
    source: str
    history: list[dict[str, Any]]
    supersedes: list[str]
    document: Document

    def check_place(self, entry: int) -> Place:
        return ("history", entry, "check") if "history" in self.document.value else ("check",)


def is_decision_file(name: str) -> bool:
    """Whether a name in the folder is read as a decision. Editors' and macOS's side files are not."""
    return name.lower().endswith(".json") and not name.startswith(".") and "/" not in name


def parse_decisions(files: Mapping[str, bytes]) -> tuple[list[DecisionData], list[Problem]]:
    """The decisions in force, and what is wrong with the files. A faulty file yields no decision."""
    records: dict[str, _Record] = {}
    problems: list[Problem] = []
    for name in sorted(filter(is_decision_file, files)):
        record, faults = _read(f"{FOLDER}/{name}", files[name])
        problems += faults
        if record and (first := records.setdefault(record.id, record)) is not record:
            cause = f"the id {record.id} is already used by {first.source}"
            problems.append(Problem(record.source, record.document.line_of(("id",)), cause))
    superseded = {id for record in records.values() for id in record.supersedes}
    in_force = [r for r in records.values() if r.id not in superseded and "check" in r.history[-1]]
    return [_decision(record) for record in in_force], problems


def escapes(root: str, decisions: Iterable[Mapping[str, Any]]) -> list[Problem]:
    """The decisions whose path leaves the project through a symlink, which only the disk can show."""
    return [
        Problem(decision["source"], decision["line"], f"the path {path} leaves the project through a symlink")
        for decision in decisions
        if (path := decision["check"].get("path")) and not is_under(os.path.realpath(f"{root}/{path}"), root)
    ]


def history_change(old: bytes | None, new: bytes | None) -> Literal["same", "new", "appended", "rewritten"]:
    """What became of one decision's file. An agent may add a `new` one, and a person may append."""
    if old == new:
        return "same"
    before, after = (None if raw is None else _read("", raw)[0] for raw in (old, new))
    if after is None:
        return "rewritten"
    if before is None:
        # A file that did not load had no history to keep.
        return "new" if len(after.history) == 1 and not after.supersedes else "appended"
    converted = before.document.value["schema_version"] < after.document.value["schema_version"]
    kept = [dict(entry) for entry in after.history[: len(before.history)]]
    if converted:
        kept[0].pop("date", None)
    elif before.supersedes != after.supersedes:
        return "rewritten"
    # Compared as JSON, where `true` is not `1`.
    if before.id != after.id or json.dumps(kept, sort_keys=True) != json.dumps(
        before.history, sort_keys=True
    ):
        return "rewritten"
    return "appended" if converted or len(after.history) > len(kept) else "same"


def _read(source: str, raw: bytes) -> tuple[_Record | None, list[Problem]]:
    try:
        document = Document(raw)
    except InvalidJson as error:
        return None, [Problem(source, error.line, error.cause)]
    fields, record = document.value, None
    faults = [fault for error in _validator().iter_errors(fields) for fault in _explain(error)]
    if not faults:
        history = fields.get("history") or [{key: fields[key] for key in ("title", "rationale", "check")}]
        record = _Record(fields["id"], source, history, _listed(fields.get("supersedes", [])), document)
        faults = list(_faults_beyond_schema(record))
    located = sorted({(document.line_of(place), cause) for place, cause in faults})
    return (None if faults else record), [Problem(source, line, cause) for line, cause in located]


@cache
def _validator() -> Draft202012Validator:
    schema = package_files("hdr.policy").joinpath("schemas/decision.schema.json").read_bytes()
    return Draft202012Validator(json.loads(schema), format_checker=FormatChecker(["date"]))


def _explain(error: ValidationError) -> Iterator[tuple[Place, str]]:
    place: Place = tuple(error.absolute_path)
    schema: Any = error.schema
    found: Any = error.instance
    wanted: Any = error.validator_value
    subject = "a decision"
    if place:
        subject = (
            f"`{place[-1]}`" if isinstance(place[-1], str) else f"entry {place[-1] + 1} of `{place[-2]}`"
        )
    shown = truncate(json.dumps(found, ensure_ascii=False), 40)
    if error.validator == "additionalProperties":
        for key in found.keys() - schema["properties"].keys():
            yield (*place, key), f"unknown field `{key}`{_suggestion(key, schema['properties'])}"
    elif error.validator == "required":
        yield from [(place, f"{subject} lacks `{key}`") for key in wanted if key not in found]
    elif error.validator == "enum" and found in map(str, wanted):
        yield place, f"{subject} is a number, so write {found} without quotes"
    elif error.validator == "enum":
        choices = [str(choice) for choice in wanted]
        advice = (isinstance(found, str) and _suggestion(found, choices)) or ""
        yield place, f"unknown {subject} {shown}{advice or '; use one of ' + ', '.join(choices)}"
    elif error.validator == "maxItems":
        yield place, f"{subject} has more than {wanted:,} entries"
    elif error.validator == "minItems":
        yield place, f"{subject} is empty"
    else:
        form = _TYPES[wanted] if error.validator == "type" and not place else schema.get("description")
        actual = "" if isinstance(found, dict) else f", not {shown}"
        yield place, f"{subject} must be {form or _TYPES[wanted]}{actual}"


def _suggestion(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(choices), 1)
    return f" (did you mean `{close[0]}`?)" if close else ""


def _faults_beyond_schema(record: _Record) -> Iterator[tuple[Place, str]]:
    if record.id in record.supersedes:
        yield ("supersedes",), f"{record.id} cannot supersede itself"
    for number, entry in enumerate(record.history):
        given = entry.get("check", {}).get("path", ".")
        place = (*record.check_place(number), "path")
        if re.match(r"/|~/|[A-Za-z]:/|\.\.(/|$)", _normal(given)):
            yield place, f"the path {given} leaves the project; give it from the project's root"
        elif re.search("[\0-\x1f\ud800-\udfff]", given):
            yield place, f"the path {given!a} holds a control character; write / between folders"


def _decision(record: _Record) -> DecisionData:
    entry = record.history[-1]
    check = dict(entry["check"])
    if check["kind"] == "claude_hook":
        check = {"kind": "hdr_hooks", "harnesses": "claude", "events": check.get("events") or check["event"]}
    check |= {key: _listed(check[key]) for key in ("tools", "events", "harnesses") if key in check}
    if "path" in check:
        check["path"] = _normal(check["path"])
    line = record.document.line_of(record.check_place(len(record.history) - 1))
    return {
        "id": record.id,
        "title": entry["title"],
        "rationale": entry["rationale"],
        "check": check,
        "source": record.source,
        "line": line,
    }


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
