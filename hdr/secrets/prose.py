"""Masks a prompt or an agent's message, in which a sentence can give a secret: `the password is x7Kq2`."""

from __future__ import annotations

from hdr.secrets.masking import redact
from hdr.secrets.scanning import MARKER_START, WORDS
from hdr.workspace import Workspace

_MAX_WORDS_TO_VALUE = 6  # after the word that announces it
_MIN_LENGTH = 6
_PUNCTUATION = "\"'`“”‘’()<>*.,;:?"


def redact_prose(text: str, workspace: Workspace) -> str:
    text = redact(text, workspace)
    words = text.split()
    names = [word.strip(_PUNCTUATION).lower().replace("-", "_").rpartition("_")[2] for word in words]
    values = {
        word.strip(_PUNCTUATION)
        for at, name in enumerate(names)
        if name in WORDS["prose_secret_words"]
        for word in words[at + 1 : at + 1 + _MAX_WORDS_TO_VALUE]
    }
    for value in sorted(filter(_looks_like_password, values), key=len, reverse=True):
        text = text.replace(value, f"{MARKER_START}secret]")
    return text


def _looks_like_password(word: str) -> bool:
    """Letters with digits or signs, which is not how a path, a call or a name such as `sha256` looks."""
    if len(word) < _MIN_LENGTH or MARKER_START[1:] in word or not any(map(str.isalpha, word)):
        return False
    is_path = "/" in word and word.islower()
    is_file_name = "." in word and word.partition(":")[0].rpartition(".")[2].isalpha()
    if is_path or is_file_name or "(" in word or word.lower().startswith(WORDS["prose_plain_names"]):
        return False
    return any(character.isdigit() or character in "!@#$%^&+" for character in word.rstrip("!"))
