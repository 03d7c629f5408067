"""The result of `hdr check` in SARIF 2.1.0, for code scanning."""

import os
from urllib.parse import quote

from hdr import __version__
from hdr.checks.results import CheckReport, CheckResult
from hdr.ci.formats import by_severity, full_message, locations
from hdr.state.home import digest
from hdr.util.text import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def as_sarif(report: CheckReport) -> dict[str, object]:
    items = [item for item in by_severity(report) if item.level != "none"]
    sources = {item.id: item.source for item in items}
    rules = [{"id": id, "shortDescription": _message(f"{id} ({source})")} for id, source in sources.items()]
    notes = [
        {"level": "note", "message": _message(f"Not checked: {entry.id} ({entry.why}).")}
        for entry in report.not_checked
    ]
    run = {
        "tool": {"driver": {"name": "hdr", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": report.is_complete, "toolExecutionNotifications": notes}],
        "results": [
            _result(item, list(sources).index(item.id), *location)
            for item in items
            for location in locations(item)
        ],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(item: CheckResult, rule_index: int, path: str, line: int) -> dict[str, object]:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    result = {
        "ruleId": item.id,
        "ruleIndex": rule_index,
        "level": item.level,
        "message": _message(full_message(item)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}],
        "partialFingerprints": {"hdr/v1": digest(f"{item.id}\0{path}\0{item.message}")[:32]},
    }
    return result | ({"suppressions": [{"kind": "external"}]} if item.level == "note" else {})


def _message(text: str) -> dict[str, str]:
    """In SARIF, braces mark a placeholder and `[text](target)` a link."""
    return {"text": printable(text, keep="\n").replace("{", "{{").replace("}", "}}").replace("](", "] (")}
