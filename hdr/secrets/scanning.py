"""Helpers shared by the finders of secrets. They avoid `re`, whose import is too slow for a hook."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Span = tuple[int, int, str]  # start, end, and the kind of secret

DIGITS = "0123456789"
CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
ALNUM = CAPITALS.lower() + CAPITALS + DIGITS
URL_SAFE = ALNUM + "_-"
BASE64 = ALNUM + "+/="
MARKER_START = "[hdr-masked:"

_SECRET_ENDINGS = ("secret", "token", "password", "passwd", "passphrase", "apikey", "credentials")
_SECRET_WORDS = ("pass", "pwd", "pw", "key", "auth", "pat", "salt", "credential", "creds", "secrets")
# After a secret's name, these make it the name of something else: `TOKEN_URL`, `SECRET_NAME`.
_DESCRIPTORS = (
    *("url", "uri", "endpoint", "host", "file", "path", "dir", "name", "id", "arn", "type", "header"),
    *("algorithm", "issuer", "audience", "prefix", "region", "provider", "backend", "model", "limit"),
    *("ttl", "expiry", "seconds", "length", "size", "enabled", "required", "mode", "version", "template"),
)
_NON_SECRET_KEY_KINDS = ("public", "publishable", "sort", "primary", "foreign", "partition", "cache", "gpg")
_PLACEHOLDER_WORDS = (
    *("xxxx", "****", "....", "your_", "your-", "yourp", "changeme", "change_me", "change-me"),
    *("placeholder", "redacted", "replace_me", "replace-me", "_here", "-here", MARKER_START),
)
_NAME_ENDINGS = (
    *("secret", "token", "password", "key", "key-data", "key_base"),
    *("auth", "authorization", "bearer", "sessionid", "sig"),
)
_AUTH_SCHEMES = ("bearer ", "basic ", "token ")
_MIN_VALUE_LENGTH = 16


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


def find_named_values(text: str) -> list[tuple[int, int, int]]:
    """Finds long values after a word such as `token`, as (end of the name, start and end of the value)."""
    lowered = text.encode("ascii", "replace").lower().decode()  # `str.lower` can change the length
    found = []
    for ending in _NAME_ENDINGS:
        for at in find_all(lowered, ending):
            name_end = at + len(ending)
            start = skip_over(text, name_end, "\"'\\:= \t>,")
            if start == name_end:
                continue
            if lowered.startswith(_AUTH_SCHEMES, start):
                start = text.index(" ", start) + 1
            end = skip_over(text, start, URL_SAFE + "+/.~%")
            if end - start >= _MIN_VALUE_LENGTH:
                found.append((name_end, start, end))
    return found


def is_random(value: str) -> bool:
    """Whether a value looks generated. In a name or a path, by contrast, the letters form words."""
    parts = value.replace("_", "-").replace("/", "-").replace(".", "-").split("-")
    if sum(len(part) for part in parts if part.isalpha() and part.islower() and len(part) > 2) > 8:
        return False
    digits, capitals = sum(map(str.isdigit, value)), sum(map(str.isupper, value))
    # In a generated value, neighbouring characters often differ in class: digit, small letter or capital.
    classes = "".join(
        ["0" if c.isdigit() else "a" if c.islower() else "A" if c.isupper() else c for c in value]
    )
    class_changes = sum(map(classes.count, ("aA", "a0", "0a", "A0", "0A")))
    is_mixed = digits > 1 or capitals > 0.25 * len(value)
    return (is_mixed and class_changes >= 0.18 * len(value)) or (
        class_changes > 2 and digits >= 0.3 * len(value)
    )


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
    return any(word in lowered for word in _PLACEHOLDER_WORDS)


def is_secret_name(name: str) -> bool:
    """True of `DB_PASSWORD`, `apiKey` and `--auth-token`, but not of `TOKEN_URL` or `PUBLIC_KEY`."""
    words = name.lower().replace("-", " ").replace("_", " ").replace(".", " ").split()
    if not words or name in ("PWD", "key", "--key", "pass"):
        return False
    has_secret_word = "API_KEY" in name or any(word.endswith(_SECRET_ENDINGS) for word in words)
    if name.isupper() and has_secret_word:  # a variable such as `API_KEY_STAGING`
        return words[-1] not in _DESCRIPTORS and "PUBLIC" not in name
    if words[-1] == "key" or name.endswith("Key"):
        return not any(word.startswith(_NON_SECRET_KEY_KINDS) for word in words)
    return words[-1] in _SECRET_WORDS or words[-1].endswith(_SECRET_ENDINGS)
