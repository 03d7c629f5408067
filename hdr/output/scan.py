"""What the finders of secrets share. They use `str` methods only, since `re` is too dear for a hook."""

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
_NO_SECRET = ("public", "publishable", "sort", "primary", "foreign", "partition", "cache", "gpg")
_STAND_INS = (
    *("xxxx", "****", "....", "your_", "your-", "yourp", "changeme", "change_me", "change-me"),
    *("placeholder", "redacted", "replace_me", "replace-me", "_here", "-here", MARKER_START),
)


def places(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))


def run_end(text: str, at: int, alphabet: str) -> int:
    """Where the characters of `alphabet` that start at `at` end."""
    while piece := text[at : at + 128]:
        rest = piece.lstrip(alphabet)
        at += len(piece) - len(rest)
        if rest:
            break
    return at


def variety(value: str) -> int:
    """How many of these a value has: small letters, capitals, digits."""
    return (value != value.upper()) + (value != value.lower()) + any(digit in value for digit in DIGITS)


def is_placeholder(value: str) -> bool:
    """Whether a value is a variable, a template's field or a note to fill something in."""
    if not value.strip("*xX.0") or value.startswith(("<", "{", "`", "%(", "#{")) or value in ("%s", "%v"):
        return True
    if value[0] in "$%" and (value[1:2] in "{(" or value.strip("$%").isidentifier()):
        return True
    lowered = value.lower()
    return any(word in lowered for word in _STAND_INS)


def names_secret(name: str) -> bool:
    """True of `DB_PASSWORD`, `apiKey` and `--auth-token`, but not of `TOKEN_URL` or `PUBLIC_KEY`."""
    words = name.lower().replace("-", " ").replace("_", " ").replace(".", " ").split()
    if not words or name in ("PWD", "key", "--key", "pass"):
        return False
    has_secret_word = "API_KEY" in name or any(word.endswith(_SECRET_ENDINGS) for word in words)
    if name.isupper() and has_secret_word:  # a variable such as `API_KEY_STAGING`
        return words[-1] not in _DESCRIPTORS and "PUBLIC" not in name
    if words[-1] == "key" or name.endswith("Key"):
        return not any(word.startswith(_NO_SECRET) for word in words)
    return words[-1] in _SECRET_WORDS or words[-1].endswith(_SECRET_ENDINGS)
