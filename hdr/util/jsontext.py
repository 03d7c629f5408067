"""JSON for the hook path: importing `json` brings in `re`, which costs a whole interpreter start.

Only small, plain documents are handled here. Anything else, every error included, goes to `json`.
The functions at the end read JSON of unknown shape, and give an empty value for a missing or odd field.
"""

from __future__ import annotations

from hdr.util.hints import Any, Mapping

# JSON from outside hdr, whose shape has not been checked yet. hdr's own records have their own types.
Json = Any
JsonObject = dict[str, Json]
# What reading such JSON can raise if it has an unexpected shape.
SHAPE_ERRORS = (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError, RecursionError)

# Beyond this many strings or escapes, the import of `json` is cheaper than reading by hand.
_MAX_TOKENS = 4000
_SPACE = " \t\r\n"
_UNESCAPED = {'"': '"', "\\": "\\", "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = {code: f"\\u{code:04x}" for code in range(32)} | {
    ord(plain): "\\" + letter for letter, plain in _UNESCAPED.items() if letter != "/"
}
_CONSTANTS = {"true": True, "false": False, "null": None}


def loads(text: str) -> Json:
    """The same as `json.loads(text, strict=False)`."""
    if text.count('"') + text.count("\\") + text.count(",") < _MAX_TOKENS:
        try:
            value, end = _parse_value(text, _skip_space(text, 0))
            if not text[end:].strip(_SPACE):
                return value
        except (ValueError, LookupError, RecursionError):
            pass
    import json

    return json.loads(text, strict=False)


def dumps(value: object) -> str:
    """The same as `json.dumps(value, separators=(",", ":"))`: one line of ASCII."""
    if isinstance(value, str):
        plain = value.translate(_ESCAPED)
        return f'"{plain}"' if plain.isascii() and "\x7f" not in plain else _dumps_by_library(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return repr(value)
    if isinstance(value, dict) and len(value) < _MAX_TOKENS:
        return "{" + ",".join([f"{dumps(str(key))}:{dumps(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple) and len(value) < _MAX_TOKENS:
        return "[" + ",".join([dumps(item) for item in value]) + "]"
    return _dumps_by_library(value)


def _dumps_by_library(value: object) -> str:
    import json

    return json.dumps(value, separators=(",", ":"))


def _skip_space(text: str, at: int) -> int:
    while text[at] in _SPACE:
        at += 1
    return at


def _parse_value(text: str, at: int) -> tuple[Json, int]:
    first = text[at]
    if first == '"':
        return _parse_string(text, at)
    if first in "{[":
        return _parse_container(text, at)
    end = at
    while end < len(text) and text[end] not in ",]} \t\r\n":
        end += 1
    word = text[at:end]
    if word in _CONSTANTS:
        return _CONSTANTS[word], end
    number = float(word) if "." in word else int(word)
    if repr(number) != word:
        raise ValueError("an unusual number")
    return number, end


def _parse_container(text: str, at: int) -> tuple[Json, int]:
    is_object = text[at] == "{"
    closer = "}" if is_object else "]"
    items: list[Json] = []
    at = _skip_space(text, at + 1)
    while items or text[at] != closer:
        if is_object:
            key, at = _parse_string(text, at)
            at = _skip_space(text, at)
            if text[at] != ":":
                raise ValueError("no colon")
            item, at = _parse_value(text, _skip_space(text, at + 1))
            items.append((key, item))
        else:
            item, at = _parse_value(text, at)
            items.append(item)
        at = _skip_space(text, at)
        if text[at] == closer:
            break
        if text[at] != ",":
            raise ValueError("no comma")
        at = _skip_space(text, at + 1)
    return (dict(items) if is_object else items), at + 1


def _parse_string(text: str, at: int) -> tuple[str, int]:
    if text[at] != '"':
        raise ValueError("no string")
    parts = []
    at += 1
    end = text.index('"', at)
    while (backslash := text.find("\\", at, end)) >= 0:
        parts.append(text[at:backslash])
        if text[backslash + 1] == "u":
            digits = text[backslash + 2 : backslash + 6]
            if digits.strip("0123456789abcdefABCDEF") or 0xD800 <= int(digits, 16) < 0xE000:
                raise ValueError("a surrogate, or not a hexadecimal number")
            parts.append(chr(int(digits, 16)))
            at = backslash + 6
        else:
            parts.append(_UNESCAPED[text[backslash + 1]])
            at = backslash + 2
        if at > end:
            end = text.index('"', at)
    parts.append(text[at:end])
    return "".join(parts), end + 1


def text_at(fields: Mapping[str, Json], *alternatives: str) -> str:
    """The value of the first of these keys that holds a non-empty string."""
    for key in alternatives:
        if isinstance(value := fields.get(key), str) and value:
            return value
    return ""


def value_at(value: object, *path: str) -> Json:
    """`value[path[0]][path[1]]...`, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def object_at(value: object, *path: str) -> JsonObject:
    found = value_at(value, *path)
    return found if isinstance(found, dict) else {}


def as_object(value: object) -> JsonObject:
    """The value as a JSON object, even if it arrives as JSON text."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def as_int(value: object) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10:
        return int(value)
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def objects_in(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings_in(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
