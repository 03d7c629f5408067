"""Sessions as OpenTelemetry traces: a span for each session, and under it one for each call."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from hdr import __version__
from hdr.report.journals import Journal, Record
from hdr.report.redaction import Redactor
from hdr.report.selection import Selection
from hdr.report.tally import MOST_ITEMS, Tally, rule_ids
from hdr.report.times import moment_of
from hdr.state.home import digest
from hdr.util.errors import HdrError
from hdr.util.text import printable
from hdr.workspace import Workspace

BATCH = 500
PATIENCE = 10
_ENVELOPE = ("v", "seq", "time", "type", "prev", "hash")


class _LastComplaint(logging.Handler):
    """The exporter says why it failed only to its logger."""

    message = "no answer"

    def emit(self, record: logging.LogRecord) -> None:
        self.message = record.getMessage()


def traces_endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise HdrError("--otlp needs an http or https address", hint="For example http://localhost:4318.")
    return url if parts.path.strip("/") else parts._replace(path="/v1/traces").geturl()


def send(workspace: Workspace, selection: Selection, url: str) -> int:
    """Returns how many spans were sent. Their ids come from the journals' hashes, so they are stable."""
    exporter = OTLPSpanExporter(endpoint=traces_endpoint(url), timeout=PATIENCE)
    complaint, logger = _LastComplaint(), logging.getLogger("opentelemetry")
    logger.addHandler(complaint)
    redactor, resource = (
        Redactor(workspace),
        Resource.create({"service.name": "hdr", "service.version": __version__}),
    )
    spans = (span for journal in selection.journals() for span in _Trace(resource).spans(journal, redactor))
    sent = 0
    try:
        for batch in _batches(spans):
            if exporter.export(batch) is not SpanExportResult.SUCCESS:
                raise HdrError(
                    redactor.value(f"the receiver took {sent:,} spans and then no more: {complaint.message}"),
                    hint="It must speak OTLP over HTTP, usually on port 4318.",
                )
            sent += len(batch)
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call, unused-ignore]
        logger.removeHandler(complaint)
    return sent


def _batches(spans: Iterable[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    batch = []
    for span in spans:
        batch.append(span)
        if len(batch) == BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


class _Trace:
    def __init__(self, resource: Resource) -> None:
        self._resource = resource
        self._origin = ""  # the hash of the journal's first line

    def spans(self, journal: Journal, redactor: Redactor) -> Iterator[ReadableSpan]:
        tally, waiting = Tally(), dict[int | None, Record]()
        for record in redactor.records(journal):
            self._origin = self._origin or record["hash"]
            tally.add(record)
            if record["type"] == "call":
                if before := waiting.pop(record.get("step"), None):
                    yield self._call(before, before)
                waiting[record.get("step")] = record
            elif record["type"] == "result" and record.get("step") in waiting:
                yield self._call(waiting.pop(record.get("step")), record)
            elif record["type"] not in ("start", "end"):
                yield self._span(
                    f"hdr {record['type']}", record["hash"], record["time"], record["time"], _fields(record)
                )
            if len(waiting) > MOST_ITEMS:
                oldest = waiting.pop(next(iter(waiting)))
                yield self._call(oldest, oldest)
        yield from (self._call(call, call) for call in waiting.values())
        if self._origin:
            about = {
                "harness": tally.harness,
                "session": tally.id,
                "root": tally.root,
                "intact": journal.is_intact,
            }
            about |= {name: tally.counts[name] for name in ("calls", "stopped", "changes", "unseen")}
            yield self._span("hdr session", "", tally.first, tally.last, _fields(about))

    def _call(self, call: Record, result: Record) -> ReadableSpan:
        hooks = call.get("ms", 0) + (result.get("ms", 0) if result is not call else 0)
        fields = _fields(call | result | {"rules": rule_ids(call), "ms": float(hooks)})
        fields["hdr.approved"] = bool(call.get("approved") or result.get("approved"))
        fields |= {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": printable(call.get("native", "")),
        }
        name = f"execute_tool {printable(call.get('tool', ''))}"
        return self._span(name, call["hash"], call["time"], result["time"], fields)

    def _span(self, name: str, hash: str, start: str, end: str, fields: dict[str, Any]) -> ReadableSpan:
        """With no `hash`, it is the session's own span."""

        def context(mark: str) -> SpanContext:
            trace, span = digest(self._origin)[:32], digest(self._origin + mark)[-16:]
            return SpanContext(int(trace, 16), int(span, 16), False, TraceFlags(TraceFlags.SAMPLED))

        is_error = fields.get("hdr.status") == "failed" or name == "hdr fault"
        return ReadableSpan(
            name,
            context(hash),
            parent=context("") if hash else None,
            resource=self._resource,
            attributes=fields,
            status=Status(StatusCode.ERROR if is_error else StatusCode.UNSET),
            start_time=round(moment_of(start) * 1000) * 10**6,
            end_time=round(moment_of(end) * 1000) * 10**6,
            instrumentation_scope=InstrumentationScope("hdr", __version__),
        )


def _fields(record: Record) -> dict[str, Any]:
    """Attributes are flat: of a list of objects, the path or the rule of each is kept."""
    fields: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, list):
            texts = [
                item.get("path") or item.get("rule") if isinstance(item, dict) else item for item in value
            ]
            value = [printable(str(text)) for text in texts]
        if name not in _ENVELOPE and value not in ("", []) and not isinstance(value, dict):
            fields[f"hdr.{name}"] = printable(value, keep="\n") if isinstance(value, str) else value
    return fields
