"""Reads settings in any of the usual formats, as a flat list."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from xml.etree import ElementTree

from hdr.checks.shortcuts.model import UnreadableFile
from hdr.util.json_comments import strict_json

_MAX_SETTINGS = 20_000  # YAML's aliases can make a short file endless
_SCOPE_KEYS = ("files", "module", "include", "includes")
_ASSIGNMENT = re.compile(
    r"""(?m)^[^#/\n]*?(\w+)(?:\.set)? *(?:[=( ] *)(?:\w+: *)?["']?(true|false|[\d.]+)\b"""
)


@dataclass(frozen=True)
class Setting:
    """A list gives one of these for each item."""

    key: str  # with dots between its parts
    value: str
    scope: tuple[str, ...] = ()  # the paths or modules to which it is limited
    mark: str = ""  # see `settings_in`


def load(path: str, text: str) -> object:
    """Raises `UnreadableFile`."""
    try:
        return _load(path.rpartition("/")[2].removesuffix(".dist"), text) if text.strip() else {}
    except (ValueError, SyntaxError, RecursionError, configparser.Error) as error:
        raise UnreadableFile(path) from error


def _load(name: str, text: str) -> object:
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith((".js", ".cjs", ".mjs", ".ts", ".mts", ".cts")):
        from hdr.checks.shortcuts.javascript_objects import objects_in

        return objects_in(text)
    if name.endswith((".json", ".jsonc")) or text.lstrip().startswith(("{", "//", "/*")):
        return json.loads(strict_json(text))
    if name.endswith((".yml", ".yaml", ".neon", ".eslintrc")):
        return _load_yaml(text.expandtabs(4) if name.endswith(".neon") else text)
    if name.endswith((".xml", ".csproj", ".props")):
        return _from_xml(ElementTree.fromstring(text))
    if name.endswith("ignore"):
        return {"ignores": [line.strip() for line in text.split("\n") if line.strip()[:1] not in ("", "#")]}
    if name.endswith((".gradle", ".kts", ".rb", ".simplecov")):
        return [{key: value} for key, value in _ASSIGNMENT.findall(text)]
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    parser.read_string(text)
    return {name: {key: _ini_value(key, value) for key, value in parser[name].items()} for name in parser}


def _load_yaml(text: str) -> object:
    import yaml

    try:
        # This loader makes only strings, lists and dictionaries, whatever the tags say.
        return next(iter(list(yaml.load_all(text, yaml.BaseLoader))[::-1]), {})
    except yaml.YAMLError as error:
        raise ValueError from error


def _ini_value(key: str, value: str) -> object:
    if key.replace("_", "-").endswith("per-file-ignores"):
        entries = re.findall(r"(\S+?) *: *((?:[A-Z]+\d*\b[, ]*)+)", value)
        return {pattern: codes.replace(",", " ").split() for pattern, codes in entries}
    return value if key in ("addopts", "commands") else value.replace(",", " ").split()


def _from_xml(element: ElementTree.Element) -> object:
    children = [{child.tag.rpartition("}")[2]: _from_xml(child)} for child in element]
    return [element.attrib, *children] if children or element.attrib else (element.text or "").strip()


def settings_in(
    document: object, mark_of: Callable[[dict[str, object]], str] = lambda table: ""
) -> list[Setting]:
    """Each gets the first mark that `mark_of` gives to a table around it."""

    def flatten(value: object, key: str, scope: tuple[str, ...], mark: str, depth: int) -> Iterator[Setting]:
        if key.endswith("addopts"):
            yield from options_in(" ".join(texts_in(value)).split(), f"{key}.")
        elif depth > 20:
            yield Setting(key, "", scope)
        elif isinstance(value, dict):
            mark = mark or mark_of(value)
            for name, inner in value.items():
                inner_key = f"{key}.{name}".removeprefix(".") if key else name
                yield from flatten(inner, inner_key, scope, mark, depth + 1)
        elif isinstance(value, list):
            for item in value:
                limits = [item[name] for name in _SCOPE_KEYS if isinstance(item, dict) and name in item]
                yield from flatten(
                    item, key, tuple(texts_in(limits[0])) if limits else scope, mark, depth + 1
                )
        else:
            yield Setting(key, str(value).lower() if isinstance(value, bool) else str(value), scope, mark)

    return list(islice(flatten(document, "", (), "", 0), _MAX_SETTINGS))


def options_in(words: Sequence[str], prefix: str) -> Iterator[Setting]:
    """The options of a command line. The word after a flag is taken for its value."""
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word.startswith("-"):
            name, _, value = word.partition("=")
            value = value or ("true" if following.startswith("-") else following)
            yield from (Setting(prefix + name, item) for item in value.split(","))


def texts_in(value: object) -> list[str]:
    """A string, or those of a list and of the lists in it."""
    items = value if isinstance(value, list) else [value]
    inner = [each for item in items for each in (item if isinstance(item, list) else [item])]
    return [each for each in inner if isinstance(each, str)]


def table_in(value: object, *keys: str) -> dict[str, object]:
    """The dictionary under these keys, with what YAML's `<<` merges into it. Empty if there is none."""
    if not isinstance(value, dict):
        return {}
    merged = value.get("<<")
    table = {
        k: v for each in (merged if isinstance(merged, list) else [merged]) for k, v in table_in(each).items()
    }
    table |= value
    return table_in(table.get(keys[0]), *keys[1:]) if keys else table
