"""Finds the shell calls in a script of Codex's code mode, where they are written out as literals."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_VALUE = rf"""(?:{_STRING}|\[(?:{_STRING}|[^]["'`])*+\]|\((?:{_STRING}|[^()"'`])*+\)|[^][(){{}},"'`])*+"""
_FIELD = re.compile(rf"""\s*["']?(\w+)["']?\s*(?::\s*({_VALUE}))?(?:,|(?=\}}))""", re.DOTALL)
_START = re.compile(r"\bexec_command\b\s*(\(\s*\{)?")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


class ScriptedCall(NamedTuple):
    """A value is None if the script computes it."""

    command: str | None
    workdir: str | None  # empty if the call has none


def shell_calls(script: str) -> Iterator[ScriptedCall]:
    for start in _START.finditer(script):
        values, at = {"workdir": '""'}, start.end()
        while start[1] and (field := _FIELD.match(script, at)):
            values[field[1]], at = field[2] or "", field.end()
        is_whole = start[1] and script[at : at + 200].lstrip().startswith("}")
        yield ScriptedCall(_literal(values.get("cmd", "")), _literal(values["workdir"]) if is_whole else None)


def _literal(source: str) -> str | None:
    source = source.strip()
    if not re.fullmatch(_STRING, source, re.DOTALL) or (source[0] == "`" and "${" in source):
        return None
    return _ESCAPE.sub(_unescaped, source[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if len(escape[1]) > 1 or escape[1] in "bfnrt" else escape[1]
