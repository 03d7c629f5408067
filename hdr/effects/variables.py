"""The value that a variable has for a run, for the `env` matcher."""

from __future__ import annotations

from hdr.effects.model import Run
from hdr.programs.catalogue import word_list
from hdr.shell.model import REMOVED_VARIABLES, UNKNOWN
from hdr.util.errors import HdrError
from hdr.util.hints import Mapping
from hdr.util.text import matches_word


def value_for(run: Run | None, name: str, inherited: Mapping[str, str]) -> str | None:
    """None if neither the call nor `inherited` says anything of it. A removed variable is empty."""
    if run is None:
        return inherited.get(name)
    if run.name in word_list("takes_variables_as_arguments"):
        for word in reversed(run.words[1:]):
            if word.startswith(f"{name}="):
                return UNKNOWN if "$" in word else word.partition("=")[2]
    if name in run.variables:
        return run.variables[name]
    is_removed = not {name, "*"}.isdisjoint(run.variables.get(REMOVED_VARIABLES, "").split())
    return "" if is_removed or run.remote else inherited.get(name)


def has_variable(run: Run | None, pattern: str, inherited: Mapping[str, str]) -> bool:
    """`pattern` is `NAME=VALUE`, or `NAME` for any value. Raises `HdrError` if the run decides."""
    name, _, wanted = pattern.partition("=")
    value = value_for(run, name, inherited) or ""
    if UNKNOWN in value and wanted not in ("", "*"):
        start, wanted_start = value.partition(UNKNOWN)[0], wanted.partition("*")[0]
        if not matches_word(wanted, value) and (
            start.startswith(wanted_start) or wanted_start.startswith(start)
        ):
            raise HdrError(f"the value of {name} is known only at run time; write it out")
    return bool(value) and matches_word(wanted or "*", value)
