"""Works out what a terminal would show."""

import re

_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def strip_codes(text: str) -> str:
    return _CODE.sub("", text)
