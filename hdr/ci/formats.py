"""The result of `hdr check` as text, as JSON, as GitHub's annotations and in SARIF 2.1.0."""

import os
from collections.abc import Iterator
from urllib.parse import quote

from hdr import __version__
from hdr.checks.results import CheckReport, CheckResult, NotChecked
from hdr.policy.sources import PROJECT_FILE, pack_names
from hdr.state.home import digest
from hdr.util.text import pluralize, printable

FORMAT_VERSION = 1
_LEVELS = ("error", "warning", "note", "none")
_LABELS = {"warning": "WARN", "note": "NOTE"}
_COLOURS = {"error": "red", "warning": "yellow", "none": "green"}
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def _by_severity(report: CheckReport) -> list[CheckResult]:
    return sorted(report.results, key=lambda item: _LEVELS.index(item.level))


def _locations(item: CheckResult) -> list[tuple[str, int]]:
    """Return the project's files and lines at which a code review tool should show a result."""
    inside = [path for path in item.paths if not path.startswith(("/", "~/")) and path != "."]
    fallback = item.source if item.source.startswith(".hdr/") else PROJECT_FILE
    return [(path, max(item.lines.get(path, 1), 1)) for path in inside or [fallback]]


def _full_message(item: CheckResult) -> str:
    return f"{item.message.rstrip('.')}. {item.advice}" if item.advice else item.message


def as_json(report: CheckReport) -> dict[str, object]:
    return {
        "version": FORMAT_VERSION,
        "status": ("PASS", "FAIL", "ERROR")[report.exit_status],
        "base": report.base,
        "merge_base": report.merge_base,
        "findings": [
            {"id": item.id, "status": item.status, "level": item.level, "message": item.message}
            | {"source": item.source, "paths": item.paths, "lines": item.lines}
            for item in _by_severity(report)
        ],
        "unchecked": [
            {key: value for key, value in vars(entry).items() if value} for entry in report.not_checked
        ],
    }


def as_text(report: CheckReport) -> Iterator[tuple[str, str | None]]:
    """Yield each line with its colour."""
    for item in _by_severity(report):
        label = _LABELS.get(item.level, item.status)
        yield f"{label:5} {_one_line(f'{item.id}: {item.message}')}", _COLOURS.get(item.level)
        if item.advice:
            yield f"      {_one_line(item.advice)}", None
    for line in _unchecked_lines(report.not_checked):
        yield line, None
    yield _summary(report), None


def as_annotations(report: CheckReport) -> Iterator[str]:
    """GitHub Actions' workflow commands. Users' text stays inside one, and cannot start another."""
    for item in _by_severity(report):
        if item.level != "none":
            kind = "notice" if item.level == "note" else item.level
            title = _escape(f"hdr {item.id}", _PROPERTY_ESCAPES)
            message = _escape(_full_message(item), _MESSAGE_ESCAPES)
            for path, line in _locations(item):
                yield f"::{kind} file={_escape(path, _PROPERTY_ESCAPES)},line={line},title={title}::{message}"
    for text in [*_unchecked_lines(report.not_checked), _summary(report)]:
        yield text.replace("##[", "## [")


def _escape(text: str, table: dict[int, str]) -> str:
    return printable(text, keep="\r\n").translate(table)


def _one_line(text: str) -> str:
    return printable(text.strip())


def _unchecked_lines(unchecked: list[NotChecked]) -> Iterator[str]:
    packs = pack_names()
    for entry in unchecked:
        if entry.path:
            yield _one_line(f"Not checked: {entry.id} in {entry.path} ({entry.why}).")
    unchecked = [entry for entry in unchecked if not entry.path]
    own = [entry for entry in unchecked if entry.source not in packs]
    for why in dict.fromkeys(entry.why for entry in own):
        yield _one_line(f"Not checked: {', '.join(entry.id for entry in own if entry.why == why)} ({why}).")
    if names := sorted({entry.source for entry in unchecked if entry.source in packs}):
        yield f"Not checked: the packs {', '.join(names)} (only their rules about calls; a diff has none)."


def _summary(report: CheckReport) -> str:
    failures, warnings = len(report.of_level("error")), len(report.of_level("warning"))
    counted = [pluralize(failures, "finding") if failures else "no finding"]
    counted += [pluralize(warnings, "warning")] if warnings else []
    if files := {entry.path for entry in report.not_checked if entry.path}:
        counted.append(f"{pluralize(len(files), 'file')} not checked")
    return _one_line(f"hdr checked {report.subject}: {', '.join(counted)}.")


def as_sarif(report: CheckReport) -> dict[str, object]:
    """What is allowed is no result, because GitHub ignores `suppressions` and would open an alert for it."""
    items = [item for item in _by_severity(report) if item.level not in ("note", "none")]
    sources = {item.id: item.source for item in items}
    rules = [
        {"id": id, "shortDescription": _sarif_message(f"{id} ({source})")} for id, source in sources.items()
    ]
    texts = [f"Allowed: {item.id}: {_full_message(item)}" for item in report.of_level("note")]
    texts += [f"Not checked: {entry.id} ({entry.why})." for entry in report.not_checked]
    notes = [{"level": "note", "message": _sarif_message(text)} for text in texts]
    run = {
        "tool": {"driver": {"name": "hdr", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": report.is_complete, "toolExecutionNotifications": notes}],
        "results": [
            _sarif_result(item, list(sources).index(item.id), *location)
            for item in items
            for location in _locations(item)
        ],
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_result(item: CheckResult, rule_index: int, path: str, line: int) -> dict[str, object]:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {
        "ruleId": item.id,
        "ruleIndex": rule_index,
        "level": item.level,
        "message": _sarif_message(_full_message(item)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}],
        "partialFingerprints": {"hdr/v1": digest(f"{item.id}\0{path}\0{item.message}")[:32]},
    }


def _sarif_message(text: str) -> dict[str, str]:
    """In SARIF, braces mark a placeholder and `[text](target)` a link."""
    return {"text": printable(text, keep="\n").replace("{", "{{").replace("}", "}}").replace("](", "] (")}
