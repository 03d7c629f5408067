"""The searches that every text gets, for tokens and for named values, and the helpers of all finders.

They avoid `re`, whose import is too slow for a hook.
"""

from __future__ import annotations

from hdr.util.hints import Iterator
from hdr.util.paths import read_lists

Span = tuple[int, int, str]  # start, end, and the kind of secret
DIGITS = "0123456789"
CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
ALNUM = CAPITALS.lower() + CAPITALS + DIGITS
URL_SAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/="
MARKER_START = "[hdr-masked:"
COLUMN_BARS = "|│┃║"
MIN_VALUE_LENGTH = 16  # of a value that only its name gives away

ROWS = read_lists(__file__, "vocabulary.txt")
WORDS = {name: tuple(" ".join(rows).split()) for name, rows in ROWS.items() if "formats" not in name}
_ALPHABETS = {
    "hex": DIGITS + "abcdef",
    "capitals": CAPITALS + DIGITS,
    "alnum": ALNUM,
    "word": ALNUM + "_",
    "url": URL_SAFE,
    "dotted": URL_SAFE + ".",
    "path": URL_SAFE + "/",
    "unreserved": URL_SAFE + ".~",
    "base64": BASE64,
    "any-base64": BASE64 + "_-",
}
_AUTH_SCHEMES = ("bearer ", "basic ", "token ")
_MIN_TOKEN_LENGTH = 20
_MAX_HEADING_LENGTH = 400
_LONG_TEXT = 20_000
_NO_LETTERS = bytes(range(65)) + b"[\\]^_`{|}~"
_ONLY_LETTERS = bytes.maketrans(_NO_LETTERS, b" " * len(_NO_LETTERS))


class _TokenFormat:
    def __init__(self, row: str, *, must_look_random: bool) -> None:
        self.kind, alphabet, min_length, *self.prefixes = row.split()
        self.alphabet, self.min_length = _ALPHABETS[alphabet], int(min_length)
        self.must_look_random = must_look_random


_FORMATS = [_TokenFormat(row, must_look_random=False) for row in ROWS["token_formats"]]
_FORMATS += [_TokenFormat(row, must_look_random=True) for row in ROWS["ambiguous_token_formats"]]


def find_all(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))


def skip_over(text: str, at: int, alphabet: str) -> int:
    """The first position from `at` on whose character is not in `alphabet`."""
    while piece := text[at : at + 128]:
        rest = piece.lstrip(alphabet)
        at += len(piece) - len(rest)
        if rest:
            break
    return at


def find_named_values(text: str) -> tuple[list[tuple[int, int, int]], bool]:
    """Finds long values after a word such as `token`, as (end of the name, start and end of the value).

    Also returns whether such a word ends a table's cell.
    """
    lowered = text.encode("ascii", "replace").lower().decode()  # `str.lower` can change the length
    found, in_table = [], False
    for ending in WORDS["candidate_endings"]:
        for at in find_all(lowered, ending):
            name_end = at + len(ending)
            in_table = in_table or _ends_cell(text, name_end)
            start = skip_over(text, name_end, "\"'\\:= \t>,")
            if start == name_end:
                continue
            if lowered.startswith(_AUTH_SCHEMES, start):
                start = text.index(" ", start) + 1
            end = skip_over(text, start, URL_SAFE + "+/.~%")
            if end - start >= MIN_VALUE_LENGTH:
                found.append((name_end, start, end))
    return found, in_table


def is_csv_heading(line: str) -> bool:
    """Whether a line is names with only commas between them. Code has a space after a comma."""
    names = line.rstrip("\r").split(",")
    return len(names) > 1 and all(_is_column_name(name.strip('"')) for name in names)


def _is_column_name(name: str) -> bool:
    return name[:1].isalpha() and name.replace(" ", "_").replace("-", "_").isidentifier()


def _ends_cell(text: str, end: int) -> bool:
    """Whether the word that ends here is the last of a table's cell."""
    after = text[end : end + 120].lstrip("`")
    if after[:1] in ('"', ",", "\r", "\n"):
        start = text.rfind("\n", max(0, end - _MAX_HEADING_LENGTH), end) + 1
        whole_line = (text[start:end] + after).partition("\n")[0] if end - start < _MAX_HEADING_LENGTH else ""
        if is_csv_heading(whole_line):
            return True
    following = after.lstrip(" \t")[:1]
    if following not in ("\r", "\n"):
        # In code, a gap leads to a comment or an operator.
        has_gap = after.startswith(("  ", "\t")) and following in URL_SAFE + "+\"'`"
        return bool(following) and (has_gap or following in COLUMN_BARS)
    # The last cell of a heading.
    line = text[max(0, end - 80) : end].rpartition("\n")[2].strip()
    return line.rstrip(URL_SAFE).endswith(("  ", "\t", "|", "| ", "│ "))


def is_random(value: str) -> bool:
    """Whether a value looks generated. In a name or a path, by contrast, the letters form words."""
    parts = value.replace("_", "-").replace("/", "-").replace(".", "-").split("-")
    if sum(len(part) for part in parts if part.isalpha() and part.islower() and len(part) > 2) > 8:
        return False
    digits, capitals = sum(map(str.isdigit, value)), sum(map(str.isupper, value))
    # In a generated value, neighbouring characters often differ in class: digit, small letter or capital.
    classes = ["0" if c.isdigit() else "a" if c.islower() else "A" if c.isupper() else c for c in value]
    class_changes = sum(map("".join(classes).count, ("aA", "a0", "0a", "A0", "0A")))
    is_mixed = digits > 1 or capitals > 0.25 * len(value)
    has_many_digits = class_changes > 2 and digits >= 0.3 * len(value)
    return has_many_digits or (is_mixed and class_changes >= 0.18 * len(value))


def count_character_classes(value: str) -> int:
    """How many of these a value has: small letters, capitals, digits."""
    return (value != value.upper()) + (value != value.lower()) + any(digit in value for digit in DIGITS)


def is_placeholder(value: str) -> bool:
    """Whether a value is a variable, a template's field or a note to fill something in."""
    if not value.strip("*xX.0") or value.startswith(("<", "{", "`", "%(", "#{")) or value in ("%s", "%v"):
        return True
    if value[0] in "$%" and (value[1:2] in "{(" or value.strip("$%").isidentifier()):
        return True
    lowered = value.lower()
    return MARKER_START in lowered or any(part in lowered for part in WORDS["placeholder_parts"])


def is_secret_name(name: str) -> bool:
    """True of `DB_PASSWORD`, `apiKey` and `--auth-token`, but not of `TOKEN_URL` or `PUBLIC_KEY`."""
    words = name.lower().replace("-", " ").replace("_", " ").replace(".", " ").split()
    if not words or name in ("PWD", "key", "--key", "pass"):
        return False
    has_secret_word = "API_KEY" in name or any(word.endswith(WORDS["secret_endings"]) for word in words)
    if name.isupper() and has_secret_word:  # a variable such as `API_KEY_STAGING`
        return words[-1] not in WORDS["descriptors"] and "PUBLIC" not in name
    if words[-1] == "key" or name.endswith("Key"):
        return not any(word.startswith(WORDS["non_secret_key_kinds"]) for word in words)
    return words[-1] in WORDS["secret_last_words"] or words[-1].endswith(WORDS["secret_endings"])


def find_tokens(text: str) -> Iterator[Span]:
    """Finds tokens by the format that their issuer gives them, such as `ghp_` and 36 letters or digits."""
    if len(text) < _MIN_TOKEN_LENGTH:
        return
    # A long text has few different words, and looking through those rules most prefixes out.
    words = b" ".join(set(_letter_words(text))) if len(text) > _LONG_TEXT else None
    for token_format in _FORMATS:
        for prefix in token_format.prefixes:
            if (words is None or all(word in words for word in _letter_words(prefix))) and prefix in text:
                yield from _starting_with(prefix, text, token_format)


def _letter_words(text: str) -> list[bytes]:
    return text.encode("ascii", "replace").translate(_ONLY_LETTERS).split()


def _starting_with(prefix: str, text: str, token_format: _TokenFormat) -> Iterator[Span]:
    kind, min_length = token_format.kind, token_format.min_length
    start = text.find(prefix)
    while start >= 0:
        end = body_start = start + len(prefix)
        # Azure's and Telegram's tokens have their fixed part in the middle.
        is_inner = prefix == "8Q~" or (prefix == ":AA" and text[max(0, start - 8) : start].isdigit())
        if is_inner or _starts_word(text, start):
            end = skip_over(text, body_start, token_format.alphabet)
            body = text[body_start:end].rstrip(".")
            is_real = len(body) >= min_length and _is_real_token(kind, prefix, body, text[end : end + 1])
            if is_real and (not token_format.must_look_random or is_random(body[:200])):
                yield body_start if kind == "webhook" else start, body_start + len(body), kind
        start = text.find(prefix, end)


def _starts_word(text: str, at: int) -> bool:
    """Also true after an escaped newline, a percent-encoded character or a colour code."""
    before = text[max(0, at - 24) : at]
    if not before or before[-1] not in ALNUM or before[-2:-1] == "\\" or before[-3:-2] == "%":
        return True
    return before[:-1].rstrip(DIGITS + ";").endswith("\x1b[")


def _is_real_token(kind: str, prefix: str, body: str, following: str) -> bool:
    """Rules out placeholders, and names in code that only begin like a token."""
    if kind == "jwt":
        return body.count(".") >= 2 and count_character_classes(body) > 1
    # A long random value holds any four letters now and then, so only its start can make it a placeholder.
    if is_placeholder(body[:32]) and (len(body) < 60 or len(set(body)) < 30):
        return False
    if prefix in ("AKIA", "ASIA", "AIza"):  # these prefixes also turn up in Base64
        return len(body) <= (20 if kind == "aws-key" else 40) and not following.isalnum()
    if prefix == "sk-" and not body.startswith(("ant-api", "ant-oat", "ant-admin", "proj-", "svcacct-")):
        longest = max(body.replace("_", "-").split("-"), key=len)
        return len(longest) >= 16 and count_character_classes(longest) > 1
    is_name = prefix in ("hvs.", "SG.", "tskey-", "xapp-") and not any(digit in body for digit in DIGITS)
    return not is_name
