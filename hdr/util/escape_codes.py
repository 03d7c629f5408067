"""A terminal's escape sequences."""

import re

SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[78=>Mc])"


def strip_codes(text: str) -> str:
    return re.sub(SEQUENCE, "", text)
