"""Tells which lines of a dotenv file, or of another file of settings, hold a secret."""

import re
from collections.abc import Iterator

from hdr.secrets.credentials import is_secret_value
from hdr.secrets.masking import mask
from hdr.secrets.scanning import MIN_VALUE_LENGTH, WORDS, is_placeholder, is_secret_name

_SETTING = re.compile(r"""[\s#]*(?:export\s+)?["']?(?P<name>[A-Za-z_][\w.-]*)["']?\s*[=:]\s*(?P<value>.*)""")
_LONG_WORD = re.compile(rf"[\w+/-]{{{MIN_VALUE_LENGTH},}}")


def setting_in(line: str) -> tuple[str, str] | None:
    """The name and the bare value that a line sets, even if it is commented out."""
    found = _SETTING.match(line)
    if found is None:
        return None
    return found["name"], found["value"].partition(" #")[0].strip().rstrip(",").strip("\"'")


def is_secret_setting(name: str, value: str) -> bool:
    """Whether a value is filled in, and its name says that it is a secret."""
    if is_placeholder(value) or value.lower() in WORDS["switch_values"] or is_public(name):
        return False
    words = re.split(r"[_.-]", name.lower())
    if words[-1] in WORDS["descriptors"]:
        return False
    return is_secret_name(name) or (name.isupper() and any(word in ("key", "pass", "pwd") for word in words))


def is_public(name: str) -> bool:
    return any(word in name.lower() for word in WORDS["public_name_parts"])


def may_be_secret(lines: list[str]) -> Iterator[bool]:
    """For each line of a dotenv file. A line that hdr does not understand may be one."""
    open_quote = ""
    for line in lines:
        if open_quote:  # a value of several lines
            open_quote = "" if open_quote in line else open_quote
            yield True
            continue
        is_comment = line.lstrip().startswith("#") or not line.strip()
        name, value = setting_in(line) or ("", "")
        written = "" if is_comment else line.partition("=")[2].strip()
        if written[:1] in ("'", '"') and written.count(written[0]) == 1:
            open_quote = written[0]
        if not (name or is_comment) or is_secret_setting(name, value):
            yield True
        else:
            is_identifier = is_public(name) or name.lower().endswith("_id")
            yield bool(mask(line)[1]) or (
                not is_identifier and any(map(is_secret_value, _LONG_WORD.findall(value or line)))
            )
