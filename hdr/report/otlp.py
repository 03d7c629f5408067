"""Sessions as OpenTelemetry traces: a span for each session, and under it one for each call.

The journal's fields become attributes such as `hdr.verdict`. Prompts and messages are never sent.
"""

import logging
from collections.abc import Iterator, Mapping
from itertools import islice
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags
from opentelemetry.util.types import AttributeValue

from hdr import __version__
from hdr.report.formatting import parse_time
from hdr.report.journal_lines import REQUIRED_FIELDS, rule_ids
from hdr.report.journals import Journal
from hdr.report.redaction import Redactor
from hdr.report.sessions import SessionSelection
from hdr.report.tally import MAX_ITEMS, Tally
from hdr.state.home import digest
from hdr.state.records import CallRecord, ResultRecord
from hdr.util.errors import HdrError
from hdr.util.text import printable
from hdr.workspace import Workspace

_BATCH_SIZE = 500
_TIMEOUT_SECONDS = 10


class _LastLogMessage(logging.Handler):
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


def send(workspace: Workspace, selection: SessionSelection, url: str) -> int:
    """Send the sessions, and return how many spans were sent. Span ids come from the journals' hashes."""
    exporter = OTLPSpanExporter(endpoint=traces_endpoint(url), timeout=_TIMEOUT_SECONDS)
    last_log, logger = _LastLogMessage(), logging.getLogger("opentelemetry")
    logger.addHandler(last_log)
    redactor = Redactor(workspace)
    resource = Resource.create({"service.name": "hdr", "service.version": __version__})
    spans = (span for journal in selection.journals() for span in _Trace(resource).spans(journal, redactor))
    sent = 0
    try:
        while batch := list(islice(spans, _BATCH_SIZE)):
            if exporter.export(batch) is not SpanExportResult.SUCCESS:
                raise HdrError(
                    redactor.value(f"the receiver took {sent:,} spans and then no more: {last_log.message}"),
                    hint="It must speak OTLP over HTTP, usually on port 4318.",
                )
            sent += len(batch)
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call, unused-ignore]
        logger.removeHandler(last_log)
    return sent


class _Trace:
    def __init__(self, resource: Resource) -> None:
        self._resource = resource
        self._origin = ""  # the hash of the journal's first line

    def spans(self, journal: Journal, redactor: Redactor) -> Iterator[ReadableSpan]:
        tally = Tally()
        open_calls: dict[int | None, CallRecord] = {}  # by step
        for record in map(redactor.record, journal.records()):
            self._origin = self._origin or record["hash"]
            tally.add(record)
            if record["type"] == "call":
                if earlier := open_calls.pop(record.get("step"), None):
                    yield self._call_span(earlier, earlier)
                open_calls[record.get("step")] = record
            elif record["type"] == "result" and record.get("step") in open_calls:
                yield self._call_span(open_calls.pop(record.get("step")), record)
            elif record["type"] not in ("start", "end"):
                time = record["time"]
                yield self._span(f"hdr {record['type']}", record["hash"], time, time, _attributes(record))
            if len(open_calls) > MAX_ITEMS:
                oldest = open_calls.pop(next(iter(open_calls)))
                yield self._call_span(oldest, oldest)
        yield from (self._call_span(call, call) for call in open_calls.values())
        if self._origin:
            names = {"harness": tally.harness, "session": tally.id, "root": tally.root}
            counts = {name: tally.counts[name] for name in ("calls", "stopped", "changes", "unseen")}
            attributes = _attributes({**names, "intact": journal.is_intact, **counts})
            yield self._span("hdr session", "", tally.first, tally.last, attributes)

    def _call_span(self, call: CallRecord, result: CallRecord | ResultRecord) -> ReadableSpan:
        """For a call that has no result, `result` is the call itself."""
        hook_ms = call.get("ms", 0) + (result.get("ms", 0) if result is not call else 0)
        attributes = _attributes({**call, **result, "rules": rule_ids(call), "ms": float(hook_ms)})
        attributes["hdr.approved"] = bool(call.get("approved") or result.get("approved"))
        attributes["gen_ai.operation.name"] = "execute_tool"
        attributes["gen_ai.tool.name"] = tool = printable(call.get("native") or call.get("tool", ""))
        if attributes.get("hdr.status") == "failed":
            attributes["error.type"] = str(attributes.get("hdr.exit") or "tool_error")
        return self._span(f"execute_tool {tool}", call["hash"], call["time"], result["time"], attributes)

    def _span(
        self, name: str, hash: str, start: str, end: str, attributes: dict[str, AttributeValue]
    ) -> ReadableSpan:
        """With no `hash`, it is the session's own span."""

        def context(line_hash: str) -> SpanContext:
            trace, span = digest(self._origin)[:32], digest(self._origin + line_hash)[-16:]
            return SpanContext(int(trace, 16), int(span, 16), False, TraceFlags(TraceFlags.SAMPLED))

        is_error = "error.type" in attributes or name == "hdr fault"
        return ReadableSpan(
            name,
            context(hash),
            parent=context("") if hash else None,
            resource=self._resource,
            attributes=attributes,
            status=Status(StatusCode.ERROR if is_error else StatusCode.UNSET),
            start_time=round(parse_time(start) * 1000) * 10**6,
            end_time=round(parse_time(end) * 1000) * 10**6,
            instrumentation_scope=InstrumentationScope("hdr", __version__),
        )


def _attributes(fields: Mapping[str, object]) -> dict[str, AttributeValue]:
    """Attributes are flat, so of a list of objects only the path or the rule of each is kept."""
    attributes: dict[str, AttributeValue] = {}
    for name, value in fields.items():
        if name in REQUIRED_FIELDS or value in ("", []):
            continue
        if isinstance(value, list):
            texts = [v.get("path") or v.get("rule") if isinstance(v, dict) else v for v in value]
            attributes[f"hdr.{name}"] = [printable(str(text)) for text in texts]
        elif isinstance(value, str | int | float):
            attributes[f"hdr.{name}"] = printable(value, keep="\n") if isinstance(value, str) else value
    return attributes
