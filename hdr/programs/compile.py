"""Turns `[[program]]` tables into the form that `Catalogue` loads."""

import marshal
import tomllib
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

from hdr.programs.model import Entry, Tool

# The lists under `options` whose options take the next word as their value.
_TAKE_A_VALUE = "value pair project read send write edit delete code sql script file".split()
_INHERITED = "project read send write edit delete opaque".split()  # these mean the same after a subcommand
_PACKAGE_COMMANDS = ("add", "add_by_option", "run", "run_by_option", "create")


def pack_files(files: Iterable[str]) -> dict[str, bytes]:
    """Return each program's compiled entry by its name, word lists by `/NAME`, and tools by `//TABLE`."""
    documents = [tomllib.loads(Path(path).read_text("utf-8")) for path in files]
    entries = [compile_entry(entry) for document in documents for entry in document.get("program", [])]
    by_name = {name: entry for entry in entries for name in entry["names"]}
    packed: dict[str, bytes] = {}
    for entry in entries:
        packed |= dict.fromkeys(all_names(entry), pack(resolve_references(entry, by_name.__getitem__)))
    for document in documents:
        packed |= {"/" + name: marshal.dumps(words) for name, words in document.get("words", {}).items()}
    for table in ("tool", "guessed_tool"):
        packed[f"//{table}"] = marshal.dumps([each for doc in documents for each in doc.get(table, [])])
    return packed | _pack_command_tables(documents)


def _pack_command_tables(documents: list[dict[str, Any]]) -> dict[str, bytes]:
    """Also returns, by `//TABLE/PROGRAM`, the words of which a command needs one to match an entry."""
    packed: dict[str, bytes] = {}
    for table in ("action", "request", "ecosystem", "hosts"):
        entries = [entry for document in documents for entry in document.get(table, [])]
        last_words: dict[str, set[str]] = {}
        for entry in entries:
            keys = [key for key in entry if key in ("commands", "unless", *_PACKAGE_COMMANDS)]
            entry |= {key: _commands(entry[key]) for key in keys}
            for words in [words for key in keys if key != "unless" for words in entry[key]]:
                last_words.setdefault(words[0], set()).add(words[-1] if words[1:] else "*")
            if table == "ecosystem":
                entry["commands"] = {key: entry.pop(key) for key in keys if key != "unless"}
        packed[f"//{table}"] = marshal.dumps(entries)
        if table != "hosts":
            packed |= {f"//{table}/{name}": marshal.dumps(sorted(each)) for name, each in last_words.items()}
    return packed


def _commands(texts: list[str]) -> list[list[str]]:
    """`a|b c` stands for `a c` and `b c`."""
    return [list(words) for text in texts for words in product(*[word.split("|") for word in text.split()])]


def all_names(entry: Entry) -> list[str]:
    return [*entry["names"], *entry.get("aliases", [])]


def pack(entry: Entry | Tool) -> bytes:
    return marshal.dumps(dict(entry), 2)  # in this version, equal entries give equal bytes


def compile_entry(written: Entry, parent: Entry | None = None) -> Entry:
    """Fill in the defaults, file the subcommands by word, and list all options that take a value."""
    entry, parent = written.copy(), parent or Entry()
    entry.pop("examples", None)
    entry.setdefault("opaque", "operands" not in entry and parent.get("opaque", True))
    if "options-first" in parent.get("traits", []):
        parent = Entry()  # its options end before the subcommand
    entry["chdir"] = [*parent.get("chdir", []), *entry.get("chdir", [])]
    options, inherited = dict(entry.get("options", {})), parent.get("options", {})
    redefined = {option for listed in options.values() for option in listed}
    for key in _INHERITED:
        options[key] = [*options.get(key, []), *sorted(set(inherited.get(key, [])) - redefined)]
    own = [option for key in _TAKE_A_VALUE for option in options.get(key, [])]
    kept = [option for option in inherited.get("value", []) if option not in options.get("flag", [])]
    options["value"] = list(dict.fromkeys([*own, *entry["chdir"], *kept]))
    entry["options"], entry["subcommands"] = options, {}
    subcommands = entry.pop("subcommand", [])
    for subcommand in subcommands:
        compiled = compile_entry(subcommand, entry)
        for name in subcommand["names"]:
            _add_subcommand(entry, name.split(), {**compiled, "subcommands": {}})
    if any("wrapper" in each or "same_as" in each for each in (entry, *subcommands)):
        entry["traits"] = [*entry.get("traits", []), "wrapper"]
    return entry


def _add_subcommand(program: Entry, words: list[str], subcommand: Entry) -> None:
    level = program
    for word in words[:-1]:
        level = level["subcommands"].setdefault(word, compile_entry({"names": [word]}, program))
    if earlier := level["subcommands"].get(words[-1]):
        subcommand["subcommands"] = earlier["subcommands"]
    level["subcommands"][words[-1]] = subcommand


def resolve_references(entry: Entry, look_up: Callable[[str], Entry]) -> Entry:
    """Replace each `same_as` by the entry that it names. Raises `KeyError` where there is none."""
    if "same_as" not in entry:
        subcommands = {word: resolve_references(each, look_up) for word, each in entry["subcommands"].items()}
        return {**entry, "subcommands": subcommands}
    name, *words = entry["same_as"].split()
    target = look_up(name)
    for word in words:
        target = target["subcommands"][word]
    if words:
        if not (target["opaque"] or "operands" in target or "wrapper" in target or target["subcommands"]):
            raise KeyError(entry["same_as"])  # as for `git push`, only the handler knows its effects
        handler = entry.get("handler") or target.get("handler", "")
        return {**target, "names": entry["names"], "traits": entry["traits"], "handler": handler}
    return {**target, "names": [name]}  # a handler tells `cp` from `mv` by the name
