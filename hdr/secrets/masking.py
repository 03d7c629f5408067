"""Replaces each secret in a text with a marker such as `[hdr-masked:github-token]`."""

from __future__ import annotations

from hdr.secrets.env_values import secret_env_values
from hdr.secrets.scanning import MARKER_START, Span, find_all, find_named_values, find_tokens, skip_over
from hdr.util.hints import TYPE_CHECKING, cast
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.state.records import Record

# A command line can hold a password only if it has one of these words. Others skip that search.
_SECRET_WORDS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "_pat", "salt")
_PROGRAMS_WITH_PASSWORDS = ("curl", "mysql", "mariadb", "redis-cli", " login")


def mask(text: str, workspace: Workspace | None = None) -> tuple[str, int]:
    """The text with its secrets masked, and how many there were. Every line keeps its number."""
    masked, count = _replace(text, _find_secrets(text, workspace))
    if "\x1b[" in masked:
        from hdr.util.escape_codes import strip_codes

        # `grep --color` puts codes in the middle of a secret.
        plain = strip_codes(masked)
        if hidden := _find_secrets(plain, workspace):
            masked, more = _replace(plain, hidden)
            count += more
    return masked, count


def redact(text: str, workspace: Workspace | None = None) -> str:
    """Masks a command or a message for the journal. Unlike `mask`, it hides any value of a secret's name."""
    spans = _find_secrets(text, workspace)
    if "=" in text or ":" in text or " -" in text:
        lowered = text.lower()
        if any(word in lowered for word in _SECRET_WORDS + _PROGRAMS_WITH_PASSWORDS):
            from hdr.secrets.command_line import find_in_command

            spans += find_in_command(text)
    return _replace(text, spans)[0]


def _find_secrets(text: str, workspace: Workspace | None) -> list[Span]:
    """Each finder is imported only for text that could hold its kind of secret."""
    if len(text) < 8:
        return []
    spans = list(find_tokens(text))
    if "PRIVATE KEY" in text:
        from hdr.secrets.private_keys import find_private_keys

        spans += find_private_keys(text)
    if "://" in text and "@" in text:
        from hdr.secrets.credentials import find_in_urls

        spans += find_in_urls(text)
    if named := find_named_values(text):
        from hdr.secrets.credentials import find_named_secrets

        spans += find_named_secrets(text, named)
    for value in secret_env_values(workspace) if workspace else ():
        spans += [(at, at + len(value), "env-value") for at in find_all(text, value)]
    return spans


def _replace(text: str, spans: list[Span]) -> tuple[str, int]:
    parts: list[str] = []
    copied_to = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= copied_to:
            parts += text[copied_to:start], f"{MARKER_START}{kind}]"
        copied_to = max(copied_to, end)
    return "".join([*parts, text[copied_to:]]), len(parts) // 2


def count_markers(text: str) -> int:
    """How many complete markers the text holds."""
    ends = [
        skip_over(text, at + len(MARKER_START), "abcdefghijklmnopqrstuvwxyz-")
        for at in find_all(text, MARKER_START)
    ]
    return sum(text.startswith("]", end) and text[end - 1] != ":" for end in ends)


def redact_record(record: Record, workspace: Workspace) -> Record:
    """Redacts every string in a journal record, since a token can be anywhere, even in a file's name."""
    texts: list[str] = []
    _collect_strings(record, texts)
    # Nearly every record has no secret, and one search of all its strings shows that.
    whole = "\n".join(texts)
    if redact(whole, workspace) == whole:
        return record
    return cast("Record", _redact_value(record, workspace))


def _collect_strings(value: object, texts: list[str]) -> None:
    if isinstance(value, str):
        texts.append(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _collect_strings(item, texts)


def _redact_value(value: object, workspace: Workspace) -> object:
    if isinstance(value, str):
        return redact(value, workspace)
    if isinstance(value, dict):
        return {redact(key, workspace): _redact_value(item, workspace) for key, item in value.items()}
    return [_redact_value(item, workspace) for item in value] if isinstance(value, list | tuple) else value
