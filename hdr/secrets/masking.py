"""Puts a marker in place of each secret value, and keeps such markers out of files."""

from __future__ import annotations

from hdr.secrets.known import known_values
from hdr.secrets.scan import MARKER_START, named_values, places, run_end
from hdr.secrets.tokens import find_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.secrets.scan import Span
    from hdr.workspace import Workspace

# A finder is loaded only for text that holds one of its cues.
_COMMAND_CUES = ("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "_pat", "salt")
_PROGRAM_CUES = ("curl", "mysql", "mariadb", "redis-cli", " login")


def mask(text: str, workspace: Workspace | None = None) -> tuple[str, int]:
    """Content without its secrets, and how many were masked. Every line keeps its number."""
    masked, number = _replace(text, _find(text, workspace))
    if "\x1b[" in masked:
        from hdr.util.escape_codes import strip_codes

        # `grep --color` puts codes in the middle of a secret.
        plain = strip_codes(masked)
        if hidden := _find(plain, workspace):
            masked, more = _replace(plain, hidden)
            number += more
    return masked, number


def redact(text: str, workspace: Workspace | None = None) -> str:
    """A command or a message as the journal may hold it. Beyond `mask`, it hides what a name gives away."""
    spans = _find(text, workspace)
    if "=" in text or ":" in text or " -" in text:
        lowered = text.lower()
        if any(cue in lowered for cue in _COMMAND_CUES + _PROGRAM_CUES):
            from hdr.secrets.arguments import find_in_command

            spans += find_in_command(text)
    return _replace(text, spans)[0]


def _find(text: str, workspace: Workspace | None) -> list[Span]:
    if len(text) < 8:
        return []
    spans = list(find_tokens(text))
    if "PRIVATE KEY" in text:
        from hdr.secrets.privatekeys import find_private_keys

        spans += find_private_keys(text)
    if "://" in text and "@" in text:
        from hdr.secrets.credentials import find_in_urls

        spans += find_in_urls(text)
    if named := named_values(text):
        from hdr.secrets.credentials import find_named

        spans += find_named(text, named)
    for value in known_values(workspace) if workspace else ():
        spans += [(at, at + len(value), "env-value") for at in places(text, value)]
    return spans


def _replace(text: str, spans: list[Span]) -> tuple[str, int]:
    parts: list[str] = []
    done = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= done:
            parts += text[done:start], f"{MARKER_START}{kind}]"
        done = max(done, end)
    return "".join([*parts, text[done:]]), len(parts) // 2


def count_markers(text: str) -> int:
    ends = [
        run_end(text, at + len(MARKER_START), "abcdefghijklmnopqrstuvwxyz-")
        for at in places(text, MARKER_START)
    ]
    return sum(text.startswith("]", end) and text[end - 1] != ":" for end in ends)
