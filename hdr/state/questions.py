"""Stopped calls that wait for a person. Each has a short code, and `hdr accept CODE` allows it once."""

from __future__ import annotations

import os
import time

from hdr.state.home import State, digest
from hdr.util.hints import NotRequired, TypedDict


class AskedCall(TypedDict):
    """What the person is shown of the call."""

    root: str
    cwd: str
    session: str  # `Session.key`
    summary: str
    rules: list[str]
    paths: list[str]
    script_keys: NotRequired[list[str]]  # what an approval adds to `AcceptedScripts`


class Question(AskedCall):
    question: str  # the whole digest, of which the code is the start
    time: float
    approved: bool
    used_by: NotRequired[str]  # the attempt that used the approval


_CODE_LENGTH = 8
_EXPIRY_SECONDS = 7 * 24 * 3600


def code_for(question: str) -> str:
    return digest(question)[:_CODE_LENGTH]


def is_code(text: str) -> bool:
    return len(text) == _CODE_LENGTH and not text.lower().strip("0123456789abcdef")


class Questions:
    def __init__(self, state: State) -> None:
        self._folder = state.folder / "asks"

    def find(self, code: str) -> Question | None:
        """Return the question with this code, unless it has expired or its approval has been used."""
        stored = self._read(code) if is_code(code) else None
        if stored and not stored.get("used_by") and time.time() - stored["time"] < _EXPIRY_SECONDS:
            return stored
        return None

    def approve(self, code: str) -> Question | None:
        with self._folder.lock():
            if stored := self.find(code):
                self._folder.write(f"{code}.json", {**stored, "approved": True})
            return stored

    def ask(self, code: str, question: str, attempt: str, call: AskedCall) -> bool:
        """Use up the approval and return True if there is one. Otherwise store the question for a person.

        `attempt` identifies this try of the call, because two registered hooks may both ask about it.
        """
        whole_digest = digest(question)
        with self._folder.lock():
            stored = self._read(code)
            if stored and stored.get("question") == whole_digest and stored.get("approved"):
                if stored.get("used_by") == attempt:
                    return True
                if self.find(code):
                    self._folder.write(f"{code}.json", {**stored, "used_by": attempt})
                    return True
            new = {**call, "question": whole_digest, "time": time.time(), "approved": False}
            self._folder.write(f"{code}.json", new)
            return False

    def remove(self, code: str) -> None:
        self._folder.remove(f"{code}.json")

    def remove_expired(self) -> None:
        for name in self._folder.names():
            if time.time() - os.path.getmtime(self._folder.file(name)) > _EXPIRY_SECONDS:
                self._folder.remove(name)

    def _read(self, code: str) -> Question | None:
        return self._folder.read_or_empty(f"{code}.json") or None
