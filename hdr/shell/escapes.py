"""Backslash escapes, as `$'...'`, `printf` and `echo -e` read them."""

from __future__ import annotations

_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_HEX_WIDTHS = {"x": 2, "u": 4, "U": 8}


def unescape(text: str, *, ends_at_nul: bool = False) -> str:
    pieces, at = [], 0
    while (found := text.find("\\", at)) >= 0:
        pieces.append(text[at:found])
        character, at = _escape(text, found + 1)
        if character == "\0" and ends_at_nul:
            return "".join(pieces)
        pieces.append(character)
    return "".join(pieces) + text[at:]


def _escape(text: str, at: int) -> tuple[str, int]:
    letter = text[at : at + 1]
    if letter in _LETTERS:
        return _LETTERS[letter], at + 1
    if digits := _leading(text[at : at + 3], "01234567"):
        return chr(int(digits, 8) & 0xFF), at + len(digits)
    digits = _leading(text[at + 1 : at + 1 + _HEX_WIDTHS.get(letter, 0)], "0123456789abcdefABCDEF")
    if digits:
        code = int(digits, 16)
        is_character = code < 0xD800 or 0xDFFF < code <= 0x10FFFF
        return chr(code) if is_character else "\ufffd", at + 1 + len(digits)
    return "\\", at


def _leading(text: str, alphabet: str) -> str:
    return text[: len(text) - len(text.lstrip(alphabet))]
