"""Finds the secrets in a text that is about to be published.

Masking hides whatever might be a secret. A leak stops a call, so it takes more evidence.
"""

import base64
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hdr.path_kinds import THIRD_PARTY_FOLDERS, is_dotenv, sets_variables
from hdr.secrets.credentials import is_secret_value
from hdr.secrets.made_up import is_made_up
from hdr.secrets.masking import find_secrets, secret_env_values
from hdr.secrets.scanning import WORDS, Span
from hdr.secrets.settings import is_secret_setting, setting_in
from hdr.util.paths import read_bytes
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace

PUBLISH_ACTION = "secrets.publish"
WRITE_ACTION, WRITE_RULE = "secrets.write", "secrets.written"
MAX_FILE_BYTES = 16 << 20
_MIN_URL_PASSWORD_LENGTH = 12
_MAX_DOCTEST_LENGTH = 8000
# A long word, a word such as `password`, or fields as in `user:password@host`.
_SIGN_OF_CREDENTIALS = re.compile(
    rb"[\w+/-]{16}|private|pass|secret|token|key|auth|\w:[^\s:]+[:@$]|\w:\$|\0", re.I
)
_STRUCTURED_ENDINGS = (".json", ".yml", ".yaml", ".toml", ".tfvars", ".xml", ".properties")
# Projects make these for their tests and manuals, and no vendor issues them.
_SELF_GENERATED_KINDS = ("private-key", "jwt", "credential", "password")


@dataclass(frozen=True)
class Leak:
    line: int
    what: str  # for messages, such as "the value of API_KEY". It never holds the secret
    value: str = field(repr=False)  # empty if the file as a whole is the secret


def content_to_scan(file: str) -> bytes:
    """Empty for a file that is missing, unreadable or too large."""
    try:
        return (read_bytes(file) or b"") if os.path.getsize(file) <= MAX_FILE_BYTES else b""
    except (OSError, ValueError):
        return b""


def may_hold_leak(path: str, lines: bytes, workspace: Workspace) -> bool:
    """For some of a file's lines, since `leaks_in` needs all of them."""
    return is_dotenv(path) or bool(find_secrets(_text_of(lines), workspace))


def leaks_in(path: str, content: bytes, workspace: Workspace, *, is_secret_file: bool = False) -> list[Leak]:
    """`path` is from the project's root. `is_secret_file`: its name is that of a key or of credentials."""
    text = _text_of(content)
    # `.env.test` and `.env.example` are no samples: real keys end up in both.
    is_settings = sets_variables(path) or _is_assignments(text)
    place = path.rpartition("/")[0] if is_settings else path
    is_sample = _is_sample_path(place)
    found = list(_values_in(text, workspace, is_sample=is_sample))
    if found or is_sample:
        return found
    if is_dotenv(path) or (is_secret_file and path.endswith(_STRUCTURED_ENDINGS)):
        return list(_secret_settings(text))
    return [Leak(1, "a key or credentials", "")] if is_secret_file and _holds_key(path, content) else []


def _text_of(content: bytes) -> str:
    is_binary = b"\0" in content[:8000] and not content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return "" if is_binary else decode_lossy(content)


def _is_assignments(text: str) -> bool:
    """Whether it is a dotenv file in all but its name."""
    lines = [line for line in text[:4000].split("\n")[:20] if line.strip() and not line.startswith("#")]
    return bool(lines) and all(re.match(r"(export )?[A-Z][A-Z\d_]*=", line) for line in lines)


def _values_in(text: str, workspace: Workspace, *, is_sample: bool) -> Iterator[Leak]:
    names = secret_env_values(workspace)
    line, counted_to, previous_end = 1, 0, 0
    # Of two spans with one start, the value from a dotenv file comes first: it is certain.
    for span in sorted(find_secrets(text, workspace), key=lambda span: (span[0], span[2] != "env-value")):
        start, end, kind = span
        if start >= previous_end and _is_real(text, span, is_sample=is_sample):
            line, counted_to, previous_end = line + text.count("\n", counted_to, start), start, end
            value = text[start:end]
            what = f"the value of {names[value]}" if kind == "env-value" else describe_kind(kind)
            yield Leak(line, what, value)


def describe(path: str, leaks: Sequence[Leak]) -> str:
    """Such as "a GitHub token in app.py:3"."""
    first_lines = {leak.what: leak.line for leak in reversed(leaks)}
    ordered = sorted(first_lines, key=lambda what: first_lines[what])
    more = f" and {len(ordered) - 1} more" if ordered[1:] else ""
    return f"{ordered[0]} in {path}:{first_lines[ordered[0]]}{more}"


def describe_kind(kind: str) -> str:
    """Such as "a GitHub token", for the kind in a marker."""
    titles = {word.lower(): word for word in WORDS["capitalised_kinds"]}
    words = " ".join([titles.get(word, word) for word in kind.split("-")])
    return f"an {words}" if kind.startswith(("a", "npm")) else f"a {words}"


def _is_real(text: str, span: Span, *, is_sample: bool) -> bool:
    start, end, kind = span
    value = text[start:end]
    if kind == "env-value":
        return not _is_sample_value(value)
    is_in_url = kind == "token" and text[start - 1 : start] == "="
    is_in_doctest = ">>> " in text[max(0, start - _MAX_DOCTEST_LENGTH) : start].rpartition("\n\n")[2]
    if (is_sample or is_in_doctest) and (kind in _SELF_GENERATED_KINDS or is_in_url):
        return False
    if kind == "password":
        return len(value) >= _MIN_URL_PASSWORD_LENGTH and is_secret_value(value)
    if value.startswith("eyJ"):
        return _is_usable_jwt(value)
    # An app's key for Firebase is public by design.
    return not (value.startswith("AIza") and any(sign in text for sign in WORDS["firebase_signs"]))


def _is_usable_jwt(token: str) -> bool:
    """False if it has expired, or is meant for browsers."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return claims.get("role") != "anon" and float(claims.get("exp", "inf")) > time.time()
    except (ValueError, IndexError, AttributeError, TypeError, RecursionError):
        return True


def _secret_settings(text: str) -> Iterator[Leak]:
    for number, line in enumerate(text.split("\n"), 1):
        name, value = setting_in(line) or ("", "")
        is_filled_in = " " not in value and not value.startswith(("/", "./", "~/", "[", "|", "op://"))
        if is_secret_setting(name, value) and is_filled_in and not _is_sample_value(value):
            yield Leak(number, f"the value of {name}", line.strip())


def _is_sample_value(value: str) -> bool:
    """A real password may be made of words, so here they must be words such as `dev` or `secret`."""
    lowered = value.lower()
    if value.startswith(WORDS["encrypted_beginnings"]) or lowered in WORDS["sample_passwords"]:
        return True
    if re.fullmatch(r"[a-z]+([-_. ][a-z]+)*[-_]?\d{0,4}", lowered) and not is_secret_value(value):
        return any(word in lowered for word in (*WORDS["development_words"], *WORDS["made_up_words"]))
    return "-" not in value and "_" not in value and is_made_up(value)


def _holds_key(path: str, content: bytes) -> bool:
    """False if a file with a secret's name is a stub, encrypted, or only a certificate or a public key."""
    is_public = b"-----BEGIN " in content and b"PRIVATE" not in content
    is_encrypted = (
        content[:40].decode(errors="replace").lstrip("\0").startswith(WORDS["encrypted_beginnings"])
    )
    return bool(_SIGN_OF_CREDENTIALS.search(content)) and not (
        is_public or is_encrypted or path.endswith("debug.keystore")
    )


def _is_sample_path(path: str) -> bool:
    """Whether it is a test, an example, or another project's code."""
    words = re.split(r"[^a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path).lower())
    is_foreign = not set(path.split("/")).isdisjoint(THIRD_PARTY_FOLDERS)
    return is_foreign or any(word in WORDS["test_path_words"] for word in words)
