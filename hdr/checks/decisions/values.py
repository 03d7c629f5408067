"""Values in JSON and TOML files, as `json_equals` and `toml_equals` read and compare them."""

import json
import re
from datetime import date, time
from typing import Any

from hdr.util.errors import HdrError
from hdr.util.text import decode, truncate

_STRING = r'("(?:[^"\\]|\\.)*+")'


def difference(check: dict[str, Any], raw: bytes) -> str | None:
    """How a file departs from the check, or None where it does not."""
    path, pointer, expected = check["path"], check["pointer"], check["expected"]
    language = "TOML" if check["kind"] == "toml_equals" else "JSON"
    try:
        found = _at(_parse_toml(decode(raw)) if language == "TOML" else _parse_json(decode(raw)), pointer)
        if _equal(found, expected):
            return None
    except LookupError:
        return f"{path} has no {pointer}, which must be {_shown(expected)}"
    except (ValueError, RecursionError) as error:
        raise HdrError(f"{path} is not valid {language} ({error})") from None
    return f"{f'{pointer} in ' if pointer else ''}{path} is {_shown(found)}, not {_shown(expected)}"


def _parse_toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _parse_json(text: str) -> Any:
    """JSON with the comments and trailing commas that tsconfig.json and its like allow."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        for extra in (r"//[^\r\n]*|/\*.*?\*/", r",(?=\s*[]}])"):
            # Line breaks stay, so that an error names the right line.
            text = re.sub(f"(?s){_STRING}|{extra}", lambda m: m[1] or " " + "\n" * m[0].count("\n"), text)
        return json.loads(text)


def _at(value: Any, pointer: str) -> Any:
    for token in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value[token.replace("~1", "/").replace("~0", "~")]
        elif isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,9}", token):
            value = value[int(token)]
        else:
            raise LookupError(token)
    return value


def _equal(found: Any, expected: Any) -> bool:
    if isinstance(found, date | time):
        return found.isoformat() == str(expected).replace("Z", "+00:00")
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(_equal(found[key], expected[key]) for key in found)
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(_equal, found, expected))
    return isinstance(found, bool) == isinstance(expected, bool) and bool(found == expected)


def _shown(value: Any) -> str:
    # The message goes into the journal and CI logs, where a secret must not.
    from hdr.secrets.masking import redact

    return truncate(redact(json.dumps(value, ensure_ascii=False, default=str)), 60)
