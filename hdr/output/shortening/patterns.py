"""Reads files of named regular expressions. `patterns.txt` describes their format."""

import re

from hdr.util.paths import read_lists


class Patterns:
    """Each entry of the file is an attribute. It is compiled at its first use, since compiling is slow."""

    def __init__(self, file_name: str, *, beside: str = __file__) -> None:
        self.alternatives = read_lists(beside, file_name)

    def __getattr__(self, name: str) -> re.Pattern[str]:
        pattern = re.compile(self._source(name))
        setattr(self, name, pattern)
        return pattern

    def _source(self, name: str) -> str:
        source = "|".join(self.alternatives[name])
        return re.sub(r"\{([a-z_]+)\}", lambda reference: f"(?:{self._source(reference[1])})", source)


PATTERNS = Patterns("patterns.txt")
