"""The last look at a journal record: a token can stand anywhere, even in a file's name."""

from __future__ import annotations

from hdr.secrets.masking import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hdr.workspace import Workspace


def without_secrets(record: Mapping[str, object], workspace: Workspace) -> Mapping[str, object]:
    texts: list[str] = []
    _collect(record, texts)
    # One look at all of it settles nearly every record.
    whole = "\n".join(texts)
    return record if redact(whole, workspace) == whole else dict(_redacted(record, workspace))


def _collect(value: object, texts: list[str]) -> None:
    if isinstance(value, str):
        texts.append(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _collect(item, texts)


def _redacted(value: Any, workspace: Workspace) -> Any:
    if isinstance(value, str):
        return redact(value, workspace)
    if isinstance(value, dict):
        return {redact(key, workspace): _redacted(item, workspace) for key, item in value.items()}
    return [_redacted(item, workspace) for item in value] if isinstance(value, list | tuple) else value
