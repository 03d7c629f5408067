"""Parameter expansions that change a value: `${x%.txt}`, `${x//a/b}`, `${x:1:2}` and `${x^^}`."""

from __future__ import annotations

from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.syntax import Parameter
from hdr.shell.walk_state import Expansion
from hdr.util.hints import Sequence

_LONGEST_VALUE = 512


def transform_values(
    expansion: Expansion, parameter: Parameter, argument: str, values: Sequence[Word]
) -> list[Word]:
    is_list = parameter.name in ("@", "*") or parameter.index is not None
    is_supported = UNKNOWN not in argument and not (is_list and parameter.operator == ":")
    results = []
    for value in values:
        text = None
        if is_supported and value.is_literal and len(value.text + argument) < _LONGEST_VALUE:
            expansion.walker.budget.count(len(value.text) * len(argument) // 100)
            text = _apply(parameter.operator, argument, value.text)
        results.append(Word(UNKNOWN, origin=value.origin) if text is None else Word(text))
    return results


def _apply(operator: str, argument: str, text: str) -> str | None:
    cuts = range(len(text) + 1)
    if operator in ("#", "##"):
        found = [cut for cut in cuts if matches(argument, text[:cut])] or [0]
        return text[found[0 if operator == "#" else -1] :]
    if operator in ("%", "%%"):
        found = [cut for cut in cuts if matches(argument, text[cut:])] or [len(text)]
        return text[: found[-1 if operator == "%" else 0]]
    if operator.startswith("/"):
        return _replace(operator, argument, text)
    if operator == ":":
        return _slice(argument, text)
    if argument:
        return None
    changed = text.upper() if operator[0] == "^" else text.lower()
    return changed if len(operator) == 2 else changed[:1] + text[1:]


def _replace(operator: str, argument: str, text: str) -> str | None:
    if any(mark in argument for mark in "*?[\\&") or argument.count("/") > 1:
        return None
    old, _, new = argument.partition("/")
    if operator == "/#":
        return new + text[len(old) :] if text.startswith(old) else text
    if operator == "/%":
        return text.removesuffix(old) + new if text.endswith(old) else text
    return text.replace(old, new, -1 if operator == "//" else 1) if old else text


def _slice(argument: str, text: str) -> str | None:
    try:
        start, *length = [int(number.strip(" ()") or "0") for number in argument.split(":")]
    except ValueError:
        return None
    return text[start:][: length[0]] if length else text[start:]
