"""What pytest's settings leave out of a run."""

from __future__ import annotations

import configparser
import shlex
import tomllib
from typing import Any

from hdr.checks.weakened_tests.model import Suite
from hdr.util.text import decode

_OPTIONS = {"--ignore": "path", "--ignore-glob": "glob", "--deselect": "id", "-k": "keywords", "-m": "marks"}


def read(raw: bytes) -> Suite:
    text, suite = decode(raw), Suite()
    settings = _settings(text)

    def add(key: str, label: str, kind: str, values: list[str]) -> None:
        suite.add_selector(label, kind, values, text.count("\n", 0, text.find(key)) + 1)

    words = _words(settings.get("addopts"))
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if option in _OPTIONS and (value := value or following):
            add("addopts", f"{option} {shlex.quote(value)}", _OPTIONS[option], [value])
    for folder in _words(settings.get("norecursedirs")):
        add("norecursedirs", f"norecursedirs {folder}", "folder", [folder])
    if paths := _words(settings.get("testpaths")):
        add("testpaths", f"testpaths {' '.join(paths)}", "only", paths)
    return suite


def _settings(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(text)
        except configparser.Error as error:
            raise ValueError(error.message) from None
        return next((dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser), {})
    for key in ("tool", "pytest", "ini_options"):
        if isinstance(document.get(key), dict):
            document = document[key]
    return document


def _words(value: object) -> list[str]:
    return [str(word) for word in value] if isinstance(value, list) else shlex.split(str(value or ""))
