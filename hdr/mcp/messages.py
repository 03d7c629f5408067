"""Reads the lines of MCP's stdio transport, and builds the few messages that hdr sends itself."""

import json
import re

from hdr.util.jsontext import Json, JsonObject

CALL_METHOD = "tools/call"
_PARSE_ERROR = -32700
# Some servers' parsers ignore the case of keys, so they would read a `Name` where hdr reads none.
_ENVELOPE_KEYS = ("method", "params")
_PARAMETER_KEYS = ("name", "arguments")
_ESCAPE = re.compile(rb"\\(?:u00|x)([0-9a-fA-F]{2})|[\\\0]")
_LEADING_ID = re.compile(rb'\s*\{[^{\[]*?"id"\s*:\s*(-?\d{1,18}|"[\w.:-]*")\s*,')


def messages_in(document: Json) -> list[Json]:
    """A line holds one message, or a batch of them."""
    return document if isinstance(document, list) else [document]


def line_of(document: Json) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def key_of(id: Json) -> str:
    """A server may answer the id 1 as 1.0 or "1", and clients accept that."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id)


def parse_strictly(line: bytes) -> Json:
    """Raises `ValueError` unless every server would read the line as hdr does."""
    if b"\r" in line.strip():
        raise ValueError("it holds a carriage return, at which some servers start a new message")
    try:
        document = json.loads(line.decode().rstrip("\r\n"), object_pairs_hook=_object_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    for message in messages_in(document):
        if not isinstance(message, dict):
            raise ValueError("it is not a JSON object")
        _require_lower_case(message, _ENVELOPE_KEYS)
        if isinstance(parameters := message.get("params"), dict):
            _require_lower_case(parameters, _PARAMETER_KEYS)
    return document


def parse_leniently(line: bytes) -> Json:
    """What a client may still read in the line, or None."""
    try:
        return json.loads(line.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def _object_without_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("it has the same key twice")
    return result


def _require_lower_case(fields: JsonObject, keys: tuple[str, ...]) -> None:
    for key in fields:
        if key not in keys and key.casefold() in keys:
            raise ValueError(f"its key `{key}` is not in lower case")


def may_hold_call(line: bytes) -> bool:
    """Whether a server with a more lenient parser could find a tool call in a line that hdr cannot read."""
    unescaped = _ESCAPE.sub(lambda found: bytes.fromhex((found[1] or b"").decode()), line)
    return CALL_METHOD.encode() in unescaped


def parse_error(line: bytes, text: str) -> JsonObject:
    """It has the request's id where that can be found, so that the client stops waiting."""
    found = _LEADING_ID.match(line)
    id = parse_leniently(found[1]) if found else None
    return {"jsonrpc": "2.0", "id": id, "error": {"code": _PARSE_ERROR, "message": text}}


def tool_error(id: Json, text: str) -> JsonObject:
    """Unlike an error of the protocol, this reaches the model."""
    return {"jsonrpc": "2.0", "id": id, "result": {"content": [text_block(text)], "isError": True}}


def text_block(text: str) -> JsonObject:
    return {"type": "text", "text": text}
