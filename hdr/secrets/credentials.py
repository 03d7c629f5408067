"""Finds secrets by their context: in a URL, in a header, or after a name such as `api_key`."""

from __future__ import annotations

from hdr.secrets.made_up import is_made_up
from hdr.secrets.scanning import (
    ALNUM,
    URL_SAFE,
    WORDS,
    Span,
    count_character_classes,
    find_all,
    is_placeholder,
    is_random,
    skip_over,
)
from hdr.util.hints import Iterable, Iterator

_URL_AUTHORITY = URL_SAFE + ".~%!$&*+,;=:@^(){}"
_MIN_TOKEN_LENGTH = 28  # after a name as general as `token` or `auth`


def find_in_urls(text: str) -> Iterator[Span]:
    for at in find_all(text, "://"):
        start = at + 3
        user_info, at_sign, _ = text[start : skip_over(text, start, _URL_AUTHORITY)].rpartition("@")
        if not at_sign:
            continue
        user, _, password = user_info.partition(":")
        is_token = len(user) >= 24 and user.isalnum() and count_character_classes(user) > 1
        if is_token and not is_placeholder(user):
            yield start, start + len(user), "token"
        if _is_password(password, user):
            yield start + len(user) + 1, start + len(user_info), "password"


def _is_password(password: str, user: str) -> bool:
    if len(password) < 3 or password == user or password.lower() in WORDS["sample_passwords"]:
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
        if text[end : end + 1] == "(":  # a call
            continue
        if _introduces_secret(preceding, name, text[name_end:start], len(value)) and is_secret_value(value):
            kind = "token" if preceding.endswith(("?", "&")) else "credential"
            yield start, skip_over(text, start + len(value), "="), kind


def is_secret_value(value: str) -> bool:
    """Whether the value of a secret's name looks generated, and is neither code nor an example."""
    value = value[:200]
    if value[:1] not in ALNUM + "+/_-" or is_placeholder(value[:32]) or not is_random(value):
        return False
    return not (_is_code(value) or is_made_up(value))


def _is_code(value: str) -> bool:
    """Whether it is like `options.s3Env.S3_KEY` or `S3_V2_KEY`: digits make such names look random."""
    names = value.partition("(")[0].split(".")
    if not all(map(str.isidentifier, names)) or not (len(names) > 1 or ("_" in value and value.isupper())):
        return False
    return not any(len(part) >= 12 and is_random(part) for name in names for part in name.split("_"))


def names_credential(name: str, value_length: int) -> bool:
    """Stricter than `is_secret_name`, since output holds many keys and tokens that are no secrets."""
    if _names_no_secret(name):
        return False
    bare_name = _bare(name)
    if bare_name in ("token", "auth"):
        return value_length >= _MIN_TOKEN_LENGTH
    return (name.isupper() and name.endswith("_TOKEN")) or bare_name.endswith(WORDS["credential_endings"])


def _names_no_secret(name: str) -> bool:
    return any(word in name.upper() for word in WORDS["non_secret_name_parts"])


def _bare(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _introduces_secret(preceding: str, name: str, separator: str, length: int) -> bool:
    """Whether a secret follows `name`. `separator` is the text between the name and the value."""
    bare_name = _bare(name)
    # A part of a resource's name, such as an ARN.
    is_resource = preceding.endswith(("::", "checksum/")) or (preceding.endswith(":") and separator == ":")
    if is_resource or _names_no_secret(name):
        return False
    if separator == " ":
        return bare_name.endswith(WORDS["endings_before_space"])
    if separator == ">":  # an XML element
        return bare_name.endswith(WORDS["credential_endings"])
    if "=" not in separator and ":" not in separator:
        return bare_name.endswith("authorization") and "," in separator  # `("Authorization", "...")`
    if bare_name in ("token", "sig") and preceding.endswith(("?", "&")):
        return True
    if bare_name == "sessionid":
        return preceding.lower().endswith(("cookie: ", "; "))
    return names_credential(name, length)
