"""A person's answers that outlast one call: `hdr accept CODE --for 2h` and `hdr decline CODE`."""

from __future__ import annotations

import time

from hdr.state.home import Folder
from hdr.util.hints import NotRequired, Sequence, TypedDict
from hdr.util.paths import is_under

_FILE = "answers.json"
_MAX_ANSWERS = 200


class Subject(TypedDict):
    """One thing that a question is about, in a form that does not depend on how the call was spelled."""

    rule: str
    path: NotRequired[str]  # from the root if it is in the project, else absolute
    action: NotRequired[str]  # without a path: a digest of what is done, and to what
    flags: NotRequired[list[str]]  # the options of that command which may make it do more


class Answer(TypedDict):
    code: str
    summary: str
    subjects: list[Subject]
    until: NotRequired[float]  # such calls are allowed until then. Without it, they were declined
    why: NotRequired[str]


def covers(wide: Sequence[Subject], narrow: Sequence[Subject]) -> bool:
    return bool(narrow) and all(any(_covers(each, subject) for each in wide) for subject in narrow)


def _covers(wide: Subject, narrow: Subject) -> bool:
    if wide["rule"] != narrow["rule"] or wide.get("action") != narrow.get("action"):
        return False
    if "path" in wide and "path" in narrow:
        return is_under(narrow["path"], wide["path"])
    return set(narrow.get("flags", ())) <= set(wide.get("flags", ()))


class Answers:
    """Those of one work tree."""

    def __init__(self, tree_state: Folder) -> None:
        self._folder = tree_state

    def all(self) -> list[Answer]:
        """Oldest first, without approvals that have run out."""
        stored: list[Answer] = self._folder.read_or_empty(_FILE).get("answers", [])
        return [answer for answer in stored if answer.get("until", float("inf")) > time.time()]

    def allowing(self, subjects: Sequence[Subject]) -> list[Answer]:
        """The approvals that together cover all the subjects, or none."""
        approvals = [answer for answer in self.all() if "until" in answer]
        if not covers([subject for answer in approvals for subject in answer["subjects"]], subjects):
            return []
        return [answer for answer in approvals if any(covers(answer["subjects"], [s]) for s in subjects)]

    def declining(self, code: str, subjects: Sequence[Subject]) -> Answer | None:
        """The refusal of this very call, or else the latest of one that shares a subject with it."""
        refusals = [answer for answer in reversed(self.all()) if "until" not in answer]
        same = [answer for answer in refusals if answer["code"] == code]
        alike = [answer for answer in refusals if any(covers(answer["subjects"], [s]) for s in subjects)]
        return next(iter(same + alike), None)

    def replace(self, code: str, answer: Answer | None) -> None:
        with self._folder.lock():
            others = [each for each in self.all() if each["code"] != code]
            if answer or self._folder.has(_FILE):
                self._folder.write(_FILE, {"answers": [*others, *filter(None, [answer])][-_MAX_ANSWERS:]})
