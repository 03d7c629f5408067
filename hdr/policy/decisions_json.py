"""Strict JSON that remembers on which line each value stands."""

import json
import math
import re
from typing import Any

from hdr.util.text import decode

MOST_BYTES = 4 << 20
MOST_DEPTH = 128
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}:,]|[^][{}:,"\s]+', re.DOTALL)

Place = tuple[str | int, ...]


class InvalidJson(ValueError):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.cause, self.line = cause, line


class Document:
    """Raises `InvalidJson` for bad syntax, a repeated key, NaN, or a file past the limits."""

    def __init__(self, raw: bytes) -> None:
        if len(raw) > MOST_BYTES:
            raise InvalidJson("the file is larger than 4 MiB")
        try:
            self._text = decode(raw).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise InvalidJson("the file is neither UTF-8 nor UTF-16; save it as UTF-8", line) from None
        self._offsets: dict[Place, int] = {}
        self._check_depth()
        self.value = self._parse()
        self._index()

    def line_of(self, place: Place) -> int:
        """The line of a value, or of the nearest one around it."""
        while place and place not in self._offsets:
            place = place[:-1]
        return self._line_at(self._offsets.get(place, 0))

    def _line_at(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _check_depth(self) -> None:
        depth = 0
        for token in _TOKEN.finditer(self._text):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if depth > MOST_DEPTH:
                raise InvalidJson(f"the nesting is deeper than {MOST_DEPTH}", self._line_at(token.start()))

    def _parse(self) -> Any:
        try:
            return json.loads(self._text)
        except json.JSONDecodeError as error:
            raise InvalidJson(f"not valid JSON: {_syntax_cause(error)}", error.lineno) from None
        except ValueError:
            raise InvalidJson("a number has too many digits") from None

    def _index(self) -> None:
        place: list[str | int] = []
        last = ""
        for token in _TOKEN.finditer(self._text):
            word, at = token[0], token.start()
            if word in ("}", "]"):
                place.pop()
            elif word == "," and isinstance(place[-1], int):
                place[-1] += 1
            elif word not in (",", ":") and last in ("{", ",") and isinstance(place[-1], str):
                place[-1] = json.loads(word)
                if tuple(place) in self._offsets:
                    raise InvalidJson(f"the key {word} is repeated", self._line_at(at))
                self._offsets[tuple(place)] = at
            elif word not in (",", ":"):
                self._offsets.setdefault(tuple(place), at)
                if word in ("{", "["):
                    place.append("" if word == "{" else 0)
                elif word[0] in "NI-0123456789" and not math.isfinite(float(word)):
                    raise InvalidJson(f"{word[:20]} is not a finite number", self._line_at(at))
            last = word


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
