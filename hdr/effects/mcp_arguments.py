"""The arguments of an MCP tool, found by name however a server spells them."""

from __future__ import annotations

from hdr.programs.catalogue import word_list
from hdr.util import jsontext
from hdr.util.hints import Mapping, Sequence
from hdr.util.jsontext import Json
from hdr.util.text import matches_word


def _key(name: str) -> str:
    """`file_path`, `filePath` and `file-path` are one name."""
    return name.lower().replace("_", "").replace("-", "")


class Arguments:
    def __init__(self, given: Mapping[str, Json]) -> None:
        self._given = dict(given)
        for name in word_list("mcp_argument_wrappers"):
            if isinstance(inner := given.get(name), dict):
                self._given |= inner

    def values(self, *names: str) -> list[Json]:
        """`edits.old_text` is that key of the object `edits`, or of each object in the list `edits`."""
        found: list[Json] = []
        for name in names:
            level: list[Json] = [self._given]
            for part in map(_key, name.split(".")):
                objects = [each for each in _without_lists(level) if isinstance(each, dict)]
                level = [value for each in objects for key, value in each.items() if _key(key) == part]
            found += [value for value in level if value is not None]
        return found

    def texts(self, *names: str) -> list[str]:
        """The values as text, with each item of a list on its own."""
        values = _without_lists(self.values(*names))
        return [value if isinstance(value, str) else jsontext.dumps(value) for value in values]

    def texts_ending_in(self, endings: Sequence[str]) -> list[str]:
        """The values of the arguments whose names have one of these endings."""
        return self.texts(*[name for name in self._given if _key(name).endswith(tuple(map(_key, endings)))])

    def has_value(self, names: str, patterns: Sequence[str]) -> bool:
        """`names` is one name, or several with `|`. Only the pattern "" matches a missing argument."""
        texts = [text.lower() for text in self.texts(*names.split("|")) if text]
        if not texts:
            return "" in patterns
        return any(matches_word(pattern.lower(), text) for pattern in patterns for text in texts)

    def all_strings(self) -> list[str]:
        """Every string at any depth."""
        found: dict[str, None] = {}
        waiting: list[Json] = [self._given]
        for value in waiting:
            if isinstance(value, str):
                found[value] = None
            elif isinstance(value, dict | list):
                waiting += value.values() if isinstance(value, dict) else value
        return list(found)


def _without_lists(values: list[Json]) -> list[Json]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]
