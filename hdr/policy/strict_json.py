"""A strict JSON parser for decision records, which knows the line of each value."""

import json
import math
import re

from hdr.policy.problems import KeyPath
from hdr.util.jsontext import Json
from hdr.util.text import decode

MAX_BYTES = 4 << 20
MAX_DEPTH = 128
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}:,]|[^][{}:,"\s]+', re.DOTALL)


class InvalidJson(ValueError):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.cause, self.line = cause, line


class StrictJson:
    """Raises `InvalidJson` for bad syntax, a repeated key, NaN, or a file past the limits."""

    def __init__(self, raw: bytes) -> None:
        if len(raw) > MAX_BYTES:
            raise InvalidJson("the file is larger than 4 MiB")
        try:
            self._text = decode(raw).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise InvalidJson("the file is neither UTF-8 nor UTF-16; save it as UTF-8", line) from None
        self._offsets: dict[KeyPath, int] = {}
        self._check_depth()
        self.value = self._parse()
        self._record_offsets()

    def line_of(self, key_path: KeyPath) -> int:
        """The line of a value, or of the nearest one around it."""
        while key_path and key_path not in self._offsets:
            key_path = key_path[:-1]
        return self._line_at(self._offsets.get(key_path, 0))

    def _line_at(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _check_depth(self) -> None:
        depth = 0
        for token in _TOKEN.finditer(self._text):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if depth > MAX_DEPTH:
                raise InvalidJson(f"the nesting is deeper than {MAX_DEPTH}", self._line_at(token.start()))

    def _parse(self) -> Json:
        try:
            return json.loads(self._text)
        except json.JSONDecodeError as error:
            raise InvalidJson(f"not valid JSON: {_syntax_cause(error)}", error.lineno) from None
        except ValueError:
            raise InvalidJson("a number has too many digits") from None

    def _record_offsets(self) -> None:
        """Walks the tokens of text that is known to parse. `key_path` is the path to the current value."""
        key_path: list[str | int] = []
        previous = ""
        for token in _TOKEN.finditer(self._text):
            word, at = token[0], token.start()
            if word in ("}", "]"):
                key_path.pop()
            elif word == "," and isinstance(key_path[-1], int):
                key_path[-1] += 1
            elif word not in (",", ":") and previous in ("{", ",") and isinstance(key_path[-1], str):
                key_path[-1] = json.loads(word)
                if tuple(key_path) in self._offsets:
                    raise InvalidJson(f"the key {word} is repeated", self._line_at(at))
                self._offsets[tuple(key_path)] = at
            elif word not in (",", ":"):
                self._offsets.setdefault(tuple(key_path), at)
                if word in ("{", "["):
                    key_path.append("" if word == "{" else 0)
                elif word[0] in "NI-0123456789" and not math.isfinite(float(word)):  # NaN, Infinity
                    raise InvalidJson(f"{word[:20]} is not a finite number", self._line_at(at))
            previous = word


def _syntax_cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    if rest.startswith(("//", "/*", "#")):
        return "a decision cannot hold comments; its `rationale` is the place for them"
    if rest.startswith("```"):
        return "it holds a Markdown code fence"
    if rest.startswith(("<<<<<<<", "=======")):
        return "it holds a merge conflict"
    if rest.startswith(("'", "“", "”")):
        return 'strings need straight double quotes (")'
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "a comma stands before a closing bracket"
    if error.msg.startswith("Invalid \\"):
        return "a backslash must be doubled; in a path, write /"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
