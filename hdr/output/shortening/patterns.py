"""The regular expressions of `patterns.txt`, as the attributes of `PATTERNS`."""

import re

from hdr.util.paths import read_lists

_ALTERNATIVES = read_lists(__file__, "patterns.txt")


def _source(name: str) -> str:
    """An entry as one regular expression, with each `{name}` in it filled in."""
    return re.sub(r"\{([a-z_]+)\}", lambda found: f"(?:{_source(found[1])})", "|".join(_ALTERNATIVES[name]))


class _Patterns:
    def __getattr__(self, name: str) -> re.Pattern[str]:
        """Compiles a pattern at its first use. Compiling them all takes longer than most shortening."""
        pattern = re.compile(_source(name))
        setattr(self, name, pattern)
        return pattern


PATTERNS = _Patterns()
