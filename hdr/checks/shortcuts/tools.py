"""What `tools.toml` says of each tool."""

import functools
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from hdr.util.jsontext import JsonObject


@dataclass(eq=False)
class Tool:
    name: str
    files: dict[str, str]
    checks: str = "."  # the paths of the files that it looks at
    is_coverage: bool = False  # so leaving tests out is ordinary
    # By kind, a pattern for the keys of that kind:
    #
    # | kind                          | is weaker when                                         |
    # |-------------------------------|--------------------------------------------------------|
    # | on                            | it becomes false, or is removed                        |
    # | on_by_default                 | it becomes false                                       |
    # | off                           | it becomes true                                        |
    # | minimum, maximum              | it moves the other way, or is removed                  |
    # | levels                        | it falls, as from `error` to `warn` or `off`           |
    # | ignored_rules, selected_rules | it gains an item; it loses one                         |
    # | ignored_paths, selected_paths | files that were checked no longer are                  |
    # | inherits                      | never. If it changes, what is removed may be inherited |
    # | part_of_strict                | never. Its removal is harmless while `strict` is on    |
    keys: dict[str, str] = field(default_factory=dict)

    def prefix_in(self, path: str) -> str | None:
        name = path.rpartition("/")[2]
        return next((prefix for pattern, prefix in self.files.items() if re.fullmatch(pattern, name)), None)

    def is_of_kind(self, kind: str, key: str) -> bool:
        return kind in self.keys and re.fullmatch(self.keys[kind], key) is not None


@functools.cache
def _data() -> JsonObject:
    return tomllib.loads(Path(__file__).with_name("tools.toml").read_text())


@functools.cache
def tools() -> list[Tool]:
    """The first stands for the options of a command."""
    own = ("name", "files", "checks", "is_coverage")
    return [
        Tool(
            **{key: value for key, value in entry.items() if key in own},
            keys={key: value.replace("\n", "") for key, value in entry.items() if key not in own},
        )
        for entry in _data()["tool"]
    ]


def is_listed(list_name: str, *texts: str) -> bool:
    return any(re.fullmatch(_data()[list_name].replace("\n", ""), text) for text in texts)
