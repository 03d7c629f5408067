"""Questions that wait for a person, each under a short code that lets its call through once."""

from __future__ import annotations

import os
import time

from hdr.state.home import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.state.home import State

CODE_LENGTH = 8
KEPT_SECONDS = 7 * 24 * 3600


def code_for(question: str) -> str:
    return digest(question)[:CODE_LENGTH]


def is_code(text: str) -> bool:
    return len(text) == CODE_LENGTH and not text.lower().strip("0123456789abcdef")


class Asks:
    """A question holds `root`, `cwd`, `session`, `summary`, `rules`, `paths`, and `approved`."""

    def __init__(self, state: State) -> None:
        self._folder = state.home / "asks"

    def find(self, code: str) -> dict[str, Any] | None:
        """The question, while it can still be accepted."""
        ask = self._folder.read_or_empty(f"{code}.json") if is_code(code) else {}
        return ask if ask and not ask.get("used_by") and time.time() - ask["time"] < KEPT_SECONDS else None

    def approve(self, code: str) -> dict[str, Any] | None:
        with self._folder.lock():
            if ask := self.find(code):
                self._folder.write(f"{code}.json", {**ask, "approved": True})
            return ask

    def pose(self, code: str, question: str, attempt: str, about: dict[str, Any]) -> bool:
        """Use up the approval if there is one; otherwise leave the question for a person.

        `attempt` names this try of the call, because two registrations may both ask about it.
        """
        name, whole = f"{code}.json", digest(question)
        with self._folder.lock():
            ask = self._folder.read_or_empty(name)
            if ask.get("question") == whole and ask.get("approved"):
                if ask.get("used_by") == attempt:
                    return True
                if self.find(code):
                    self._folder.write(name, {**ask, "used_by": attempt})
                    return True
            self._folder.write(name, {**about, "question": whole, "time": time.time(), "approved": False})
            return False

    def close(self, code: str) -> None:
        """The call has run, so the question is settled."""
        self._folder.remove(f"{code}.json")

    def prune(self) -> None:
        for name in self._folder.names():
            if time.time() - os.path.getmtime(self._folder.file(name)) > KEPT_SECONDS:
                self._folder.remove(name)
