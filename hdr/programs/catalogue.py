"""Looks programs up by name. An entry stays packed until it is asked for."""

from __future__ import annotations

import marshal
import os
import sys

from hdr import __version__
from hdr.state.home import Folder, State
from hdr.util.hints import TYPE_CHECKING, Mapping, Sequence, cast
from hdr.util.text import matches_word

if TYPE_CHECKING:
    from hdr.programs.model import Action, Ecosystem, Entry, Hosts, Request, Tool

_FOLDER = os.path.dirname(__file__)
_CACHE_FILE = "programs"
TOOL_PREFIX = "mcp:"  # starts the name of an MCP tool, also among the entries that policies add


class Program:
    """A program or one of its subcommands. `hdr/policy/schemas/policy.json` describes the fields."""

    def __init__(self, entry: Entry, name: str = "", *, is_built_in: bool = False) -> None:
        self.is_built_in = is_built_in
        # `grep` for the alias `egrep`. It is empty for a program without an entry.
        self.name = name if name in entry["names"] else entry["names"][0]
        self.traits = entry.get("traits", [])
        self.handler = entry.get("handler", "")
        self.language = entry.get("language", "")
        self.opaque = entry.get("opaque", True)
        self.operand_roles = entry.get("operands", [])
        self.last_operand = entry.get("last_operand", "")
        self.chdir = entry.get("chdir", [])
        self.wrapper = entry.get("wrapper")
        self.read_only = entry.get("read_only", [])
        self.prints_secret = entry.get("prints_secret", [])
        self.stores_secret = entry.get("stores_secret", [])
        self.downloads_with = entry.get("downloads_with", [])
        self.prints_cache_folder = entry.get("prints_cache_folder", [])
        self.shell_escapes = entry.get("shell_escapes", [])
        self.destructive_words = entry.get("destructive_words", [])
        self.suffix = entry.get("suffix", "")
        self.subcommands = entry.get("subcommands", {})
        self._options = entry.get("options", {})

    def options(self, kind: str) -> Sequence[str]:
        """Return the list `options.KIND`. `value` holds every option that takes a value."""
        return self._options.get(kind, ())

    def subcommand(self, word: str) -> Program | None:
        return Program(self.subcommands[word]) if word in self.subcommands else None


UNKNOWN_PROGRAM = Program({"names": [""]})


class Catalogue:
    """The built-in entries, and those that policies add."""

    def __init__(self, packed: Mapping[str, bytes]) -> None:
        self._packed = packed
        self.added_entries: Mapping[str, Sequence[bytes]] = {}  # from policies, compiled, by name
        self._found: dict[str, Program | None] = {}

    def find(self, name: str) -> Program:
        """Return the built-in entry for a base name, or else a policy's, or else `UNKNOWN_PROGRAM`."""
        return self.built_in(name) or next(iter(self.added(name)), UNKNOWN_PROGRAM)

    def added(self, name: str) -> list[Program]:
        """Return the entries that policies have for a name."""
        return [Program(marshal.loads(entry), name) for entry in self.added_entries.get(name, ())]

    def entry(self, name: str) -> Entry:
        """Return the compiled data of a built-in entry. Raises `KeyError`."""
        entry: Entry = marshal.loads(self._packed[name])
        return entry

    def tools(self, table: str) -> list[Tool]:
        """Return the built-in entries for MCP tools, of the table `tool` or `guessed_tool`."""
        entries: list[Tool] = marshal.loads(self._packed[f"//{table}"])
        return entries

    def actions(self) -> list[Action]:
        return cast("list[Action]", marshal.loads(self._packed["//action"]))

    def requests(self) -> list[Request]:
        return cast("list[Request]", marshal.loads(self._packed["//request"]))

    def ecosystems(self) -> list[Ecosystem]:
        return cast("list[Ecosystem]", marshal.loads(self._packed["//ecosystem"]))

    def hosts(self) -> list[Hosts]:
        return cast("list[Hosts]", marshal.loads(self._packed["//hosts"]))

    def may_match(self, table: str, program: str, words: Sequence[str]) -> bool:
        """A quick test of whether an entry of `action` or `ecosystem` could match a command."""
        packed = self._packed.get(f"//{table}/{program}")
        needed = marshal.loads(packed) if packed else ()
        return any(
            matches_word(each.partition("=")[0], word.partition("=")[0]) for each in needed for word in words
        )

    def built_in(self, name: str) -> Program | None:
        if name not in self._found:
            self._found[name] = self._unpack(name)
        return self._found[name]

    def _unpack(self, name: str) -> Program | None:
        name = name.removesuffix(".exe")
        for key, needed_trait in (
            (name, ""),
            (name.partition(".")[0] + ".*", ""),
            (name.rstrip("0123456789."), "versioned"),
            (name.lower(), "any-case"),
        ):
            if key in self._packed:
                program = Program(self.entry(key), key, is_built_in=True)
                if not needed_trait or needed_trait in program.traits:
                    return program
        return None


_word_lists: dict[str, tuple[str, ...]] = {}
_loaded: dict[str, bytes] = {}  # the built-in entries by name, and the word lists by `/NAME`


def built_in_catalogue(cache: Folder | None = None, *, store: bool = False) -> Catalogue:
    """Load the catalogue once in a process, from the cache if possible. With `store`, update the cache."""
    if not _loaded:
        _loaded.update(_load(cache or State(os.environ).cache, store))
    return Catalogue(_loaded)


def word_list(name: str) -> tuple[str, ...]:
    """Return a list of `words.toml`."""
    if name not in _word_lists:
        built_in_catalogue()
        _word_lists[name] = tuple(marshal.loads(_loaded["/" + name]))
    return _word_lists[name]


def _load(cache: Folder, store: bool) -> dict[str, bytes]:
    times = [os.stat(path).st_mtime_ns for path in (*built_in_files(), f"{_FOLDER}/compile.py")]
    key = repr((__version__, sys.hexversion, times)).encode()
    try:
        stored = cache.read_bytes(_CACHE_FILE) or b""
        if stored.startswith(key):
            return dict(marshal.loads(stored[len(key) :]))
    except (OSError, EOFError, ValueError, TypeError):
        pass  # a damaged cache is replaced
    from hdr.programs.compile import pack_files

    packed = pack_files(built_in_files())
    try:
        if store:
            cache.write_bytes(_CACHE_FILE, key + marshal.dumps(packed))
    except OSError:
        pass  # the next process compiles again
    return packed


def built_in_files() -> list[str]:
    return sorted([f"{_FOLDER}/{name}" for name in os.listdir(_FOLDER) if name.endswith(".toml")])
