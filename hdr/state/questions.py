"""Stopped calls that wait for a person. Each has a short code, and `hdr accept CODE` allows it once."""

from __future__ import annotations

import os
import time

from hdr.state.answers import Subject, covers
from hdr.state.home import State, digest
from hdr.util.hints import Literal, NotRequired, TypedDict

Closing = Literal["declined", "approved", "answered at the prompt"]
ABSENT, COMMITTED, PUSHED = "absent", "committed", "pushed"


class AskedCall(TypedDict):
    """What the person is shown of the call."""

    root: str
    cwd: str
    session: str  # `Session.key`
    summary: str
    rules: list[str]
    paths: list[str]
    script_keys: NotRequired[list[str]]  # what an approval adds to `AcceptedScripts`
    subjects: NotRequired[list[Subject]]
    # By path, what the call wanted there: `ABSENT`, `COMMITTED`, or the digest of a text.
    # `PUSHED` is the goal for a key `REMOTE/BRANCH`.
    goals: NotRequired[dict[str, str]]
    closed: NotRequired[Closing]  # why it no longer waits. Its code still works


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

    def close(self, code: str, why: Closing) -> Question | None:
        """Take a question off the list, and take back an approval that has not been used."""
        with self._folder.lock():
            if stored := self.find(code):
                self._folder.write(f"{code}.json", {**stored, "approved": False, "closed": why})
            return stored

    def close_covered(self, root: str, subjects: list[Subject], why: Closing) -> None:
        """Close a project's waiting questions that are about nothing but these subjects."""
        for code in [name.removesuffix(".json") for name in self._folder.names()]:
            each = self.find(code)
            is_covered = each and each["root"] == root and covers(subjects, each.get("subjects", []))
            if each and is_covered and not each["approved"]:
                self.close(code, why)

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
        """The call has run, so earlier spellings of it wait no longer either."""
        stored = self._read(code)
        self._folder.remove(f"{code}.json")
        if stored:
            self.close_covered(stored["root"], stored.get("subjects", []), "approved")

    def remove_expired(self) -> None:
        for name in self._folder.names():
            if time.time() - os.path.getmtime(self._folder.file(name)) > _EXPIRY_SECONDS:
                self._folder.remove(name)

    def _read(self, code: str) -> Question | None:
        return self._folder.read_or_empty(f"{code}.json") or None
