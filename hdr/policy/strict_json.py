"""Reads JSON that a person wrote, and names the line and the cause of each mistake."""

import json
import math
import re

from hdr.policy.problems import ADVICE, KeyPath, PolicyError, Problem
from hdr.util.jsontext import Json
from hdr.util.text import decode

_MAX_BYTES = 4 << 20
_MAX_DEPTH = 128
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}:,]|[^][{}:,"\s]+', re.DOTALL)


class StrictJson:
    """Knows each value's line. Raises `PolicyError` for bad syntax, a repeated key, NaN or a huge file."""

    def __init__(self, raw: bytes, file: str) -> None:
        self.file = file
        if len(raw) > _MAX_BYTES:
            raise self._error("the file is larger than 4 MiB")
        try:
            self._text = decode(raw).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise self._error("the file is neither UTF-8 nor UTF-16; save it as UTF-8", line) from None
        self._offsets: dict[KeyPath, int] = {}
        self._check_depth()
        self.value = self._parse()
        self._record_offsets()

    def line_of(self, key_path: KeyPath) -> int:
        """The line of a value, or of the nearest one around it."""
        while key_path and key_path not in self._offsets:
            key_path = key_path[:-1]
        return self._line_at(self._offsets.get(key_path, 0))

    def _error(self, cause: str, line: int = 1) -> PolicyError:
        return PolicyError([Problem(self.file, line, cause)])

    def _line_at(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _check_depth(self) -> None:
        depth = 0
        for token in _TOKEN.finditer(self._text):
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
            if depth > _MAX_DEPTH:
                raise self._error(f"the nesting is deeper than {_MAX_DEPTH}", self._line_at(token.start()))

    def _parse(self) -> Json:
        try:
            return json.loads(self._text)
        except json.JSONDecodeError as error:
            raise self._error(f"not valid JSON: {_syntax_cause(error)}", error.lineno) from None
        except ValueError:
            raise self._error("a number has too many digits") from None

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
                    raise self._error(f"the key {word} is repeated", self._line_at(at))
                self._offsets[tuple(key_path)] = at
            elif word not in (",", ":"):
                self._offsets.setdefault(tuple(key_path), at)
                if word in ("{", "["):
                    key_path.append("" if word == "{" else 0)
                elif word[0] in "NI-0123456789" and not math.isfinite(float(word)):  # NaN, Infinity
                    raise self._error(f"{word[:20]} is not a finite number", self._line_at(at))
            previous = word


def _syntax_cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    for sign, cause in ADVICE["json_causes"].items():
        if re.match(sign, rest):
            return cause
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "there is a comma before a closing bracket"
    if error.msg.startswith("Invalid \\"):
        return "a backslash must be doubled; in a path, write /"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
