"""Comments and trailing commas, which files such as tsconfig.json and some harnesses' settings allow.

They are replaced by spaces, so that every position and line number stays.
"""

import re

STRING = r'"(?:[^"\\]|\\.)*+"'


def without_comments(text: str) -> str:
    return _blank(r"//[^\r\n]*|/\*.*?\*/", text)


def strict_json(text: str) -> str:
    return _blank(r",(?=\s*[]}])", without_comments(text))


def _blank(pattern: str, text: str) -> str:
    """Replace each match that is not inside a string."""
    string_or_match = re.compile(f"({STRING})|{pattern}", re.DOTALL)
    return string_or_match.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)
