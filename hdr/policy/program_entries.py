"""Compiles the `[[program]]` entries of one policy file."""

import os
from collections.abc import Sequence

from hdr.gate.policy_data import ProgramData
from hdr.policy.document import PolicyDocument
from hdr.policy.problems import PolicyError, Problem
from hdr.programs.catalogue import built_in_catalogue
from hdr.programs.compile import all_names, compile_entry, pack, resolve_references
from hdr.programs.model import Entry


def compile_programs(document: PolicyDocument) -> list[ProgramData]:
    """Raises `PolicyError` for the mistakes that the schema cannot express."""
    programs: list[ProgramData] = []
    problems: list[Problem] = []
    for number, table in enumerate(document.data.get("program", [])):
        if "handler" in table:
            cause = "only built-in entries name a `handler`; to use one, write `same_as` and a program's name"
            problems.append(document.problem(("program", number, "handler"), cause))
        names = ["./" + os.path.normpath(name) if "/" in name else name for name in all_names(table)]
        for name in all_names(table):
            if name.startswith(("/", "~", "../")):
                cause = f"`{name}` is outside the project; give its base name, or a path from the root"
                problems.append(document.problem(("program", number, "names"), cause))
        try:
            entry = resolve_references(compile_entry(table), built_in_catalogue().entry)
        except KeyError as error:
            cause = f"`same_as` names {error}, which is no built-in program or subcommand"
            problems.append(document.problem(("program", number, "same_as"), cause))
            continue
        effects = _only_effects(entry, names)
        adds_only = _is_strict(compile_entry(table))
        programs.append(
            {"names": names, "entry": pack(effects if adds_only else entry), "effects": pack(effects)}
        )
    if problems:
        raise PolicyError(problems)
    return programs


def _only_effects(entry: Entry, names: Sequence[str]) -> Entry:
    """Return the part of an entry that can only add effects, and so needs no acceptance."""
    return {
        "names": list(names),
        "opaque": True,
        "operands": entry.get("operands", []),
        "last_operand": entry.get("last_operand", ""),
        "chdir": entry["chdir"],
        "options": dict(sorted(entry["options"].items())),
        "prints_secret": entry.get("prints_secret", []),
        "subcommands": {word: _only_effects(each, [word]) for word, each in entry["subcommands"].items()},
    }


def _is_strict(entry: Entry) -> bool:
    """Whether `_only_effects` would take nothing from a compiled entry."""
    kept_keys = {"aliases", *_only_effects(entry, ())}
    return (
        entry["opaque"] and kept_keys >= entry.keys() and all(map(_is_strict, entry["subcommands"].values()))
    )
