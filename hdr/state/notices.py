"""Notices: things that happened which the agent hears once, and the report shows.

A check makes one with `checks/notify.py`. One that needs a person stays under "Needs you", also after its
session, until its check finds it resolved or a person accepts it. Any other is only listed.
"""

from __future__ import annotations

import time

from hdr.state.home import Folder, digest
from hdr.state.questions import code_for
from hdr.util.hints import TYPE_CHECKING, Sequence, fast_dataclass
from hdr.util.jsontext import JsonObject

if TYPE_CHECKING:
    from hdr.state.answers import Answer
    from hdr.state.records import NoticeCommand, NoticeRecord, NoticeStatus

NOTICES_FOLDER = "notices"


@fast_dataclass
class Notice:
    kind: str  # the id of its rule, or else a dotted name such as `work.lost`
    subject: str  # a few words or a path. A later notice of the same kind and subject replaces this one
    title: str  # hdr's own words for the kind, such as "Uncommitted work is gone"
    message: str  # for the person
    for_agent: str = ""  # what the agent is told at once, if anything
    before_stop: str = ""  # the reason with which one Stop is blocked, if the notice is still open then
    needs_person: bool = False
    paths: Sequence[str] = ()  # from the root. `hdr accept PATH` closes it, and so does its code
    step: int | None = None
    commands: Sequence[NoticeCommand] = ()  # what the person can run. The report adds `hdr accept CODE`
    details: JsonObject = {}  # what `Check.is_resolved` needs. It is stored as it is, so it holds no secret
    session: str = ""  # `Session.key`, which `notify` sets
    code: str = ""  # which `notify` sets too, unless it is given

    def record(self, status: NoticeStatus) -> NoticeRecord:
        return {
            "type": "notice",
            "kind": self.kind,
            "code": self.code,
            "status": status,
            "title": self.title,
            "subject": self.subject,
            "message": self.message,
            "needs_person": self.needs_person,
            "paths": list(self.paths),
            "step": self.step,
            "commands": list(self.commands),
        }


class OpenNotices:
    """The notices of one work tree that can still be resolved. The caller holds the work tree's lock."""

    def __init__(self, tree_state: Folder) -> None:
        self._folder = tree_state / NOTICES_FOLDER

    def code_of(self, kind: str, subject: str) -> str:
        return code_for(f"{digest(self._folder.path)} {kind} {subject}")

    def all(self, *kinds: str) -> list[Notice]:
        found = [self.find(name.removesuffix(".json")) for name in self._folder.names()]
        return [notice for notice in found if notice and (not kinds or notice.kind in kinds)]

    def find(self, code: str) -> Notice | None:
        stored = self._folder.read_or_empty(f"{code}.json")
        return Notice(**stored["notice"]) if stored else None

    def save(self, notice: Notice) -> None:
        self._folder.write(f"{notice.code}.json", {"notice": vars(notice)})

    def remove(self, notice: Notice) -> None:
        self._folder.remove(f"{notice.code}.json")


def approval_notice(approval: Answer) -> Notice:
    """Lists `hdr accept CODE --for` in the report of each session that it concerns."""
    rules = ", ".join({subject["rule"]: None for subject in approval["subjects"]})
    until = time.strftime("%Y-%m-%d %H:%M", time.localtime(approval["until"]))
    message = f"You allowed `{approval['summary']}` and calls like it ({rules}) until {until}."
    notice = Notice("approval.for-a-while", approval["code"], "Allowed for a while", message)
    notice.code = code_for(f"{notice.kind} {approval['code']}")
    return notice


def diff_and_undo(step: int, session_id: str, path: str) -> list[NoticeCommand]:
    """The commands of a notice about what a step did to one file."""
    words = [str(step), "--session", session_id]
    return [
        {"words": ["hdr", "diff", *words], "paths": [path], "effect": "see the change"},
        {"words": ["hdr", "undo", *words], "paths": [path], "effect": "take it back"},
    ]
