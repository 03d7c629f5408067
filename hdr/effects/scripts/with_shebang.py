"""The body of a task that names its own interpreter in a `#!` line."""

import re


def text_for_shebang(body: str) -> str:
    """Return shell text that runs the body, with the same number on each line."""
    first, _, rest = body.partition("\n")
    if not first.startswith("#!") or re.search(r"\b(ba|z|da|k)?sh\b", first):
        return body
    interpreter = re.search(r"\b(python[\d.]*|node|ruby|perl)\b", first)
    return f"{interpreter[1]} - <<'END OF TASK'\n{rest}\nEND OF TASK\n" if interpreter else ""
