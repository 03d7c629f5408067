"""Secrets that their surroundings give away: in URLs, in headers and after a few telling names."""

from __future__ import annotations

from hdr.output.scan import ALNUM, BASE64, URL_SAFE, is_placeholder, places, run_end, variety

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hdr.output.scan import Span

_AUTHORITY = URL_SAFE + ".~%!$&*+,;=:@^(){}"
_SAMPLE_PASSWORDS = (
    *("password", "pass", "passwd", "pwd", "pw", "secret", "token", "mypassword", "mysecretpassword"),
    *("bar", "test", "root", "admin", "example", "postgres", "guest", "x-oauth-basic"),
)
_SCHEMES = ("bearer ", "basic ", "token ")
# A name in small letters, what its value is made of, and the least of it.
_NAMED = (
    ("secret_access_key", BASE64, 40),
    ("secretaccesskey", BASE64, 40),
    ("aws_session_token", BASE64, 100),
    ("sessiontoken", BASE64, 100),
    ("accountkey", BASE64, 80),
    ("_authtoken", BASE64 + "_-", 32),
    ("client-key-data", BASE64, 100),
    ("x-api-key", BASE64 + "_-", 20),
    ("authorization", BASE64 + "_-.~", 16),
)
_PARAMETERS = (
    "access_token=",
    "api_key=",
    "apikey=",
    "client_secret=",
    "password=",
    "private_token=",
    "token=",
)


def find_in_urls(text: str) -> Iterator[Span]:
    for at in places(text, "://"):
        start = at + 3
        user_info, at_sign, _ = text[start : run_end(text, start, _AUTHORITY)].rpartition("@")
        if not at_sign:
            continue
        user, _, password = user_info.partition(":")
        if len(user) >= 24 and user.isalnum() and variety(user) > 1 and not is_placeholder(user):
            yield start, start + len(user), "token"
        if _is_password(password, user):
            yield start + len(user) + 1, start + len(user_info), "password"
    for name in _PARAMETERS:
        for at in places(text, name):
            if text[at - 1 : at] in ("?", "&"):
                start = at + len(name)
                value = text[start : run_end(text, start, URL_SAFE + ".%+")]
                if _looks_random(value, 16):
                    yield start, start + len(value), "token"


def _is_password(password: str, user: str) -> bool:
    if len(password) < 3 or password == user or password.lower() in _SAMPLE_PASSWORDS:
        return False
    is_variable = password.isupper() and password.replace("_", "").isalpha()
    is_pattern = password.startswith("(") or "{" in password or password in (".*?", ".+?")
    return not (is_variable or is_pattern or is_placeholder(password))


def find_named(text: str, lowered: str) -> Iterator[Span]:
    """`lowered` is the text in small letters, at the same offsets."""
    for name, alphabet, least in _NAMED:
        end = 0
        for at in places(lowered, name):
            after = at + len(name)
            if at < end:
                continue
            start = run_end(text, after, "\"'\\:= \t")
            if not text[after:start].strip("\"'\\"):
                continue
            if lowered.startswith(_SCHEMES, start):
                start = text.index(" ", start) + 1
            end = run_end(text, start, alphabet)
            if text[end : end + 1] != "(" and _looks_random(text[start:end], least):
                yield start, end, "credential"


def _looks_random(value: str, least: int) -> bool:
    """Tells a value from the name of the variable that holds it."""
    if len(value) < least or is_placeholder(value[:32]):
        return False
    digits = sum(map(str.isdigit, value))
    capitals = sum(map(str.isupper, value))
    is_name = value.count("_") + value.count("-") + value.count(".") > 1 and digits < 3
    return not is_name and value[0] in ALNUM + "+/" and (digits > 1 or 0.3 < capitals / len(value) < 0.8)
