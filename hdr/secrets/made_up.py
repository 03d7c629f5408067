"""Tells values that only have the form of a secret: made up for a test, or a vendor's example."""

from __future__ import annotations

from hdr.secrets.scanning import WORDS

_MIN_GENERATED_LENGTH = 20
_MAX_LABEL_LENGTH = 5  # of a part such as `api03`
_MAX_SHARE_IN_RUNS = 0.55


def is_made_up(value: str) -> bool:
    value = value[:400]
    if any(part in value for part in WORDS["example_keys"]) or _has_word(value, "made_up_words"):
        return True
    parts = value.replace("_", "-").replace(".", "-").split("-")
    if len(parts) > 1 and all(len(part) <= _MAX_LABEL_LENGTH or _is_word(part) for part in parts):
        return sum(len(part) for part in parts if len(part) > 2 and _is_word(part)) * 2 > len(value)
    # A sandbox's real key may say `test` too, but in a part of its own.
    generated = [part for part in parts if len(part) >= _MIN_GENERATED_LENGTH]
    if _has_word("-".join(generated) or value, "test_words"):
        return True
    # As in `abcdef123456` and `aaaa`.
    codes = [ord(character) for character in value.lower()]
    in_runs = sum(0 <= codes[at] - codes[at - 1] <= 1 for at in range(1, len(codes)))
    return in_runs >= _MAX_SHARE_IN_RUNS * len(codes)


def _has_word(value: str, list_name: str) -> bool:
    """Other mixtures of small letters and capitals turn up by chance."""
    return any(form in value for word in WORDS[list_name] for form in (word, word.upper(), word.title()))


def _is_word(part: str) -> bool:
    return part.isalpha() and (part.islower() or part.isupper() or part.istitle())
