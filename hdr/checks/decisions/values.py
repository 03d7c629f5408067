"""Reads and compares values in JSON and TOML files, for `json_equals` and `toml_equals`."""

import json
import re
import tomllib
from datetime import date, time

from hdr.gate.policy_data import DecisionCheck
from hdr.secrets.masking import redact
from hdr.util.errors import HdrError
from hdr.util.json_comments import strict_json
from hdr.util.text import decode, truncate


def value_mismatch(check: DecisionCheck, content: bytes) -> str | None:
    """How the value in a file differs from the expected one, or None if it does not."""
    path, pointer, expected = check["path"], check["pointer"], check["expected"]
    language, parse = ("TOML", tomllib.loads) if check["kind"] == "toml_equals" else ("JSON", _parse_json)
    try:
        found = _follow_pointer(parse(decode(content)), pointer)
        if _is_equal(found, expected):
            return None
    except LookupError:
        return f"{path} has no {pointer}, which must be {_format(expected)}"
    except (ValueError, RecursionError) as error:
        raise HdrError(f"{path} is not valid {language} ({error})") from None
    subject = f"{pointer} in {path}" if pointer else path
    return f"{subject} is {_format(found)}, not {_format(expected)}"


def _parse_json(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return json.loads(strict_json(text))


def _follow_pointer(value: object, pointer: str) -> object:
    for token in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value[token.replace("~1", "/").replace("~0", "~")]
        elif isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,9}", token):
            value = value[int(token)]
        else:
            raise LookupError(token)
    return value


def _is_equal(found: object, expected: object) -> bool:
    if isinstance(found, date | time):
        return found.isoformat() == str(expected).replace("Z", "+00:00")
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(_is_equal(found[key], expected[key]) for key in found)
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(_is_equal, found, expected))
    return isinstance(found, bool) == isinstance(expected, bool) and found == expected


def _format(value: object) -> str:
    # Secrets are removed, because the message goes into the journal and into CI logs.
    return truncate(redact(json.dumps(value, ensure_ascii=False, default=str)), 60)
