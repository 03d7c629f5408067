"""What a stopped call proposed, kept so that a person can see it before answering. It holds no secret."""

from __future__ import annotations

from hdr.state.session import Session
from hdr.util.hints import TypedDict

_FOLDER = "proposals"


class ProposedFile(TypedDict):
    path: str  # from the root if it is in the project, else absolute
    old: str | None  # None where there is no file
    new: str | None
    not_kept: str  # why the two texts are missing, if they are


class Proposal(TypedDict):
    call: str  # the whole command, or a tool's arguments
    files: list[ProposedFile]


def save_proposal(session: Session, step: int, proposal: Proposal) -> None:
    (session.folder / _FOLDER).write(str(step), proposal)


def proposal_of(session: Session, step: int) -> Proposal | None:
    return (session.folder / _FOLDER).read_or_empty(str(step)) or None


def proposed_change(file: ProposedFile) -> str:
    if file["not_kept"]:
        return "unknown"
    return "added" if file["old"] is None else "deleted" if file["new"] is None else "modified"
