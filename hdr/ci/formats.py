"""The result of `hdr check` as text, as JSON and as GitHub's annotations."""

from collections.abc import Iterator

from hdr.checks.results import CheckReport, CheckResult, NotChecked
from hdr.policy.sources import PROJECT_FILE, pack_names
from hdr.util.text import pluralize, printable

FORMAT_VERSION = 1
_ORDER = ("error", "warning", "note", "none")
_LABELS = {"warning": "WARN", "note": "NOTE"}
_COLOURS = {"error": "red", "warning": "yellow", "none": "green"}
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def by_severity(report: CheckReport) -> list[CheckResult]:
    return sorted(report.results, key=lambda item: _ORDER.index(item.level))


def locations(item: CheckResult) -> list[tuple[str, int]]:
    """Return the project's files and lines at which a code review tool should show a result."""
    inside = [path for path in item.paths if not path.startswith(("/", "~/")) and path != "."]
    fallback = item.source if item.source.startswith(".hdr/") else PROJECT_FILE
    return [(path, max(item.lines.get(path, 1), 1)) for path in inside or [fallback]]


def full_message(item: CheckResult) -> str:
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
            for item in by_severity(report)
        ],
        "unchecked": [
            {key: value for key, value in vars(entry).items() if value} for entry in report.not_checked
        ],
    }


def as_text(report: CheckReport) -> Iterator[tuple[str, str | None]]:
    """Yield each line with its colour."""
    for item in by_severity(report):
        label = _LABELS.get(item.level, item.status)
        yield f"{label:5} {_one_line(f'{item.id}: {item.message}')}", _COLOURS.get(item.level)
        if item.advice:
            yield f"      {_one_line(item.advice)}", None
    for line in _unchecked_lines(report.not_checked):
        yield line, None
    yield _summary(report), None


def as_annotations(report: CheckReport) -> Iterator[str]:
    """GitHub Actions' workflow commands. Users' text stays inside one, and cannot start another."""
    for item in by_severity(report):
        for path, line in locations(item) if item.level != "none" else ():
            about = {"file": path, "line": str(line), "title": f"hdr {item.id}"}
            properties = ",".join(
                f"{key}={_escape(value, _PROPERTY_ESCAPES)}" for key, value in about.items()
            )
            kind = "notice" if item.level == "note" else item.level
            yield f"::{kind} {properties}::{_escape(full_message(item), _MESSAGE_ESCAPES)}"
    for text in [*_unchecked_lines(report.not_checked), _summary(report)]:
        yield text.replace("##[", "## [")


def _escape(text: str, table: dict[int, str]) -> str:
    return printable(text, keep="\r\n").translate(table)


def _one_line(text: str) -> str:
    return printable(text.strip())


def _unchecked_lines(unchecked: list[NotChecked]) -> Iterator[str]:
    packs = pack_names()
    yield from (
        _one_line(f"Not checked: {entry.id} in {entry.path} ({entry.why}).")
        for entry in unchecked
        if entry.path
    )
    unchecked = [entry for entry in unchecked if not entry.path]
    own = [entry for entry in unchecked if entry.source not in packs]
    for why in dict.fromkeys(entry.why for entry in own):
        yield _one_line(f"Not checked: {', '.join(entry.id for entry in own if entry.why == why)} ({why}).")
    if names := sorted({entry.source for entry in unchecked if entry.source in packs}):
        yield f"Not checked: the packs {', '.join(names)} (a diff cannot show tool calls)."


def _summary(report: CheckReport) -> str:
    failures, warnings = len(report.of_level("error")), len(report.of_level("warning"))
    counted = [pluralize(failures, "finding") if failures else "no finding"]
    counted += [pluralize(warnings, "warning")] if warnings else []
    if files := {entry.path for entry in report.not_checked if entry.path}:
        counted.append(f"{pluralize(len(files), 'file')} not checked")
    return _one_line(f"hdr checked {report.subject}: {', '.join(counted)}.")
