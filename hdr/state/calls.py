"""A session's open calls: one file each, so that no hook pays for those that never ended."""

from __future__ import annotations

from hdr.state.home import file_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.state.session import Session


class OpenCalls:
    def __init__(self, session: Session) -> None:
        self._folder = session.folder / "open"

    def get(self, call: str) -> dict[str, Any] | None:
        return self._folder.read_or_empty(file_name(call)) or None

    def all(self) -> list[dict[str, Any]]:
        calls = [self._folder.read_or_empty(name) for name in self._folder.names()]
        return sorted(filter(None, calls), key=lambda call: call["step"]["number"])

    def put(self, call: str, about: dict[str, Any]) -> None:
        self._folder.write(file_name(call), about)

    def remove(self, call: str) -> None:
        self._folder.remove(file_name(call))
