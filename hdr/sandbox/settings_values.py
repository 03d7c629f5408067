"""Sets values in the text of a JSON or TOML settings file, and takes them out again. Nothing else changes."""

import json
from collections.abc import MutableMapping
from typing import Protocol

import tomlkit

from hdr.harnesses.sandbox import SettingValues
from hdr.install.json_document import JsonDocument
from hdr.install.user_file import UNTOUCHED_HINT
from hdr.util.errors import HdrError
from hdr.util.jsontext import Json, JsonObject, value_at

Keys = tuple[str, ...]


class Settings(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def value(self) -> JsonObject: ...

    def put(self, keys: Keys, value: Json) -> None:
        """Set a value, and add the tables above it that are missing."""

    def drop(self, keys: Keys) -> None: ...


class _JsonSettings(JsonDocument):
    def put(self, keys: Keys, value: Json) -> None:
        parent = value_at(self.value, *keys[:-1])
        if parent is None:
            self.put(keys[:-1], {keys[-1]: value})
        elif keys[-1] in parent:
            self.replace(keys, value)
        else:
            self.append(keys[:-1], value, keys[-1])

    def drop(self, keys: Keys) -> None:
        self.remove(keys)


class _TomlSettings:
    def __init__(self, text: str) -> None:
        self._document = tomlkit.parse(text)

    @property
    def text(self) -> str:
        return self._document.as_string()

    @property
    def value(self) -> JsonObject:
        return self._document.unwrap()

    def put(self, keys: Keys, value: Json) -> None:
        self._table(keys[:-1])[keys[-1]] = value

    def drop(self, keys: Keys) -> None:
        del self._table(keys[:-1])[keys[-1]]

    def _table(self, keys: Keys) -> MutableMapping[str, Json]:
        table: MutableMapping[str, Json] = self._document
        for key in keys:
            if key not in table:
                table[key] = {}
            table = table[key]
        return table


def open_settings(path: str, text: str | None) -> Settings:
    try:
        if path.endswith(".toml"):
            return _TomlSettings(text or "")
        text = text if text and text.strip() else "{}\n"
        if isinstance(json.loads(text), dict):
            return _JsonSettings(text)
        problem = "it is not a JSON object"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise HdrError(f"{path} cannot be read: {problem}", hint=f"{UNTOUCHED_HINT} Correct it and try again.")


def add_values(settings: Settings, values: SettingValues, path: str) -> None:
    present = settings.value
    for keys, value in values.items():
        for depth in range(1, len(keys) + isinstance(value, list)):
            kind, name = (dict, "table") if depth < len(keys) else (list, "list")
            if not isinstance(value_at(present, *keys[:depth]), kind | None):
                raise HdrError(f"{path}: `{'.'.join(keys[:depth])}` is not a {name}", hint=UNTOUCHED_HINT)
        old = value_at(present, *keys)
        if isinstance(value, list):
            value = [*(old or []), *[item for item in value if item not in (old or [])]]
        if value != old:
            settings.put(keys, value)


def remove_values(settings: Settings, values: SettingValues, original: JsonObject) -> None:
    """Take out what `add_values` added to `original`. What others have changed since then stays."""
    for keys, added in values.items():
        now, old = value_at(settings.value, *keys), value_at(original, *keys)
        if isinstance(added, list) and isinstance(now, list):
            wanted = [item for item in now if item not in added or item in (old or [])] or old
        else:
            wanted = old if now == added else now
        if wanted != now and wanted is not None:
            settings.put(keys, wanted)
        elif wanted != now:
            settings.drop(keys)
        for depth in range(len(keys) - 1, 0, -1):
            if value_at(settings.value, *keys[:depth]) == {} and value_at(original, *keys[:depth]) is None:
                settings.drop(keys[:depth])


def has_values(present: JsonObject, values: SettingValues) -> bool:
    for keys, value in values.items():
        now = value_at(present, *keys)
        are_lists = isinstance(now, list) and isinstance(value, list)
        if now != value and not (are_lists and all(item in now for item in value)):
            return False
    return True
