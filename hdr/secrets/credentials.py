"""Finds secrets by their context: in a URL, in a header, or after a name such as `api_key`."""

from __future__ import annotations

from hdr.secrets.scanning import (
    ALNUM,
    URL_SAFE,
    Span,
    count_character_classes,
    find_all,
    is_placeholder,
    is_random,
    skip_over,
)
from hdr.util.hints import Iterable, Iterator

_URL_AUTHORITY = URL_SAFE + ".~%!$&*+,;=:@^(){}"
_SAMPLE_PASSWORDS = (
    *("pwd", "pw", "secret", "token", "bar", "test", "testing", "root", "admin", "example"),
    *("postgres", "guest", "tiger", "xyz", "x-oauth-basic"),
)
# How a secret's name ends, without its `_` and `-`. Many other keys and tokens are no secrets.
_SECRET_NAMES = (
    *("secret", "secretkey", "secretkeybase", "password", "authorization", "bearer"),
    *("apikey", "accesskey", "accountkey", "masterkey", "encryptionkey", "clientkeydata"),
    *("accesstoken", "refreshtoken", "authtoken", "apitoken", "bottoken", "privatetoken"),
    *("sessiontoken", "securitytoken", "vaulttoken"),
)
_NON_SECRET_WORDS = ("PUBLIC", "PAGE", "NEXT", "CSRF", "CONTINUATION")
_NAMES_BEFORE_SPACE = (
    "bearer",
    "password",
    "secretaccesskey",
    "authtoken",
)  # a mere space may follow these names
_MIN_TOKEN_LENGTH = 28  # after a name as general as `token` or `auth`


def find_in_urls(text: str) -> Iterator[Span]:
    for at in find_all(text, "://"):
        start = at + 3
        user_info, at_sign, _ = text[start : skip_over(text, start, _URL_AUTHORITY)].rpartition("@")
        if not at_sign:
            continue
        user, _, password = user_info.partition(":")
        if (
            len(user) >= 24
            and user.isalnum()
            and count_character_classes(user) > 1
            and not is_placeholder(user)
        ):
            yield start, start + len(user), "token"
        if _is_password(password, user):
            yield start + len(user) + 1, start + len(user_info), "password"


def _is_password(password: str, user: str) -> bool:
    if len(password) < 3 or password == user or password.lower() in _SAMPLE_PASSWORDS:
        return False
    is_variable = password.isupper() and password.replace("_", "").isalpha()
    is_sample = password.isalpha() and password[1:].islower() and "pass" in password.lower()
    is_pattern = password.startswith("(") or "{" in password or password in (".*?", ".+?")
    return not (is_variable or is_sample or is_pattern or is_placeholder(password))


def find_named_secrets(text: str, candidates: Iterable[tuple[int, int, int]]) -> Iterator[Span]:
    """Picks the secrets among the results of `find_named_values`."""
    for name_end, start, end in candidates:
        before = text[max(0, name_end - 80) : name_end]
        name = before[len(before.rstrip(URL_SAFE)) :]
        preceding, value = before.removesuffix(name), text[start:end].rstrip(".")
        is_parameter = preceding.endswith(("?", "&"))
        is_value = (
            text[end : end + 1] != "(" and value[:1] in ALNUM + "+/_-" and not is_placeholder(value[:32])
        )
        if (
            is_value
            and _introduces_secret(preceding, name, text[name_end:start], len(value))
            and is_random(value[:200])
        ):
            yield start, skip_over(text, start + len(value), "="), "token" if is_parameter else "credential"


def _introduces_secret(preceding: str, name: str, separator: str, length: int) -> bool:
    """Whether a secret follows `name`. `separator` is the text between the name and the value."""
    bare_name = name.lower().replace("_", "").replace("-", "")
    is_resource = preceding.endswith(("::", "checksum/")) or (
        preceding.endswith(":") and separator == ":"
    )  # as in an ARN
    if is_resource or any(word in name.upper() for word in _NON_SECRET_WORDS):
        return False
    if "=" not in separator and ":" not in separator:
        is_pair = bare_name.endswith("authorization") and "," in separator  # `("Authorization", "...")`
        return (
            is_pair
            or (separator == " " and bare_name.endswith(_NAMES_BEFORE_SPACE))
            or (separator == ">" and bare_name.endswith(_SECRET_NAMES))
        )
    if bare_name in ("token", "sig") and preceding.endswith(("?", "&")):
        return True
    if bare_name == "sessionid":
        return preceding.lower().endswith(("cookie: ", "; "))
    is_variable = name.isupper() and name.endswith("_TOKEN")
    return (
        is_variable
        or bare_name.endswith(_SECRET_NAMES)
        or (bare_name in ("token", "auth") and length >= _MIN_TOKEN_LENGTH)
    )
