"""Secrets that their surroundings give away: in URLs, in headers and after a few telling names."""

from __future__ import annotations

from hdr.secrets.scan import ALNUM, URL_SAFE, is_placeholder, is_random, places, run_end, variety

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from hdr.secrets.scan import Span

_AUTHORITY = URL_SAFE + ".~%!$&*+,;=:@^(){}"
_SAMPLE_PASSWORDS = (
    *("pwd", "pw", "secret", "token", "bar", "test", "testing", "root", "admin", "example"),
    *("postgres", "guest", "tiger", "xyz", "x-oauth-basic"),
)
# How a secret's name ends, without its `_` and `-`. Many other keys and tokens are no secrets.
_NAMES = (
    *("secret", "secretkey", "secretkeybase", "password", "authorization", "bearer"),
    *("apikey", "accesskey", "accountkey", "masterkey", "encryptionkey", "clientkeydata"),
    *("accesstoken", "refreshtoken", "authtoken", "apitoken", "bottoken", "privatetoken"),
    *("sessiontoken", "securitytoken", "vaulttoken"),
)
_NO_SECRET = ("PUBLIC", "PAGE", "NEXT", "CSRF", "CONTINUATION")
_SPACED = ("bearer", "password", "secretaccesskey", "authtoken")  # in a header, `.netrc` or a command
_LONG = 28  # for a name that says little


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


def _is_password(password: str, user: str) -> bool:
    if len(password) < 3 or password == user or password.lower() in _SAMPLE_PASSWORDS:
        return False
    is_variable = password.isupper() and password.replace("_", "").isalpha()
    is_sample = password.isalpha() and password[1:].islower() and "pass" in password.lower()
    is_pattern = password.startswith("(") or "{" in password or password in (".*?", ".+?")
    return not (is_variable or is_sample or is_pattern or is_placeholder(password))


def find_named(text: str, candidates: Iterable[tuple[int, int, int]]) -> Iterator[Span]:
    for after, start, end in candidates:
        before = text[max(0, after - 80) : after]
        name = before[len(before.rstrip(URL_SAFE)) :]
        lead, value = before.removesuffix(name), text[start:end].rstrip(".")
        is_parameter = lead.endswith(("?", "&"))
        is_value = (
            text[end : end + 1] != "(" and value[:1] in ALNUM + "+/_-" and not is_placeholder(value[:32])
        )
        if is_value and _is_telling(lead, name, text[after:start], len(value)) and is_random(value[:200]):
            yield start, run_end(text, start + len(value), "="), "token" if is_parameter else "credential"


def _is_telling(lead: str, name: str, gap: str, length: int) -> bool:
    plain = name.lower().replace("_", "").replace("-", "")
    is_resource = lead.endswith(("::", "checksum/")) or (lead.endswith(":") and gap == ":")  # as in an ARN
    if is_resource or any(word in name.upper() for word in _NO_SECRET):
        return False
    if "=" not in gap and ":" not in gap:
        is_pair = plain.endswith("authorization") and "," in gap
        return is_pair or (gap == " " and plain.endswith(_SPACED)) or (gap == ">" and plain.endswith(_NAMES))
    if plain in ("token", "sig") and lead.endswith(("?", "&")):
        return True
    if plain == "sessionid":
        return lead.lower().endswith(("cookie: ", "; "))
    is_variable = name.isupper() and name.endswith("_TOKEN")
    return is_variable or plain.endswith(_NAMES) or (plain in ("token", "auth") and length >= _LONG)
