"""Opens and closes notices. The caller holds the work tree's lock."""

from __future__ import annotations

from hdr.checks.protocol import Check, Notes
from hdr.secrets.masking import redact, redact_record
from hdr.state.home import digest
from hdr.state.notices import NOTICES_FOLDER, Notice, OpenNotices
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Iterable
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.state.records import NoticeStatus


def notify(workspace: Workspace, session: Session, notes: Notes, notice: Notice) -> None:
    """Tell the agent and write the journal's line, unless this session has had the same notice before."""
    stored = OpenNotices(workspace.tree_state)
    notice.session, notice.code = session.key, notice.code or stored.code_of(notice.kind, notice.subject)
    told, content = session.folder / NOTICES_FOLDER, digest(notice.message).encode()
    if told.read_bytes(notice.code) == content:
        return
    # These come first, so that a full disk does not keep the notice from the agent.
    notes.records.append(notice.record("open"))
    if notice.for_agent:
        notes.agent.append(redact(notice.for_agent, workspace))
    if notice.needs_person or notice.before_stop:
        for field in ("subject", "message", "for_agent", "before_stop"):
            setattr(notice, field, redact(getattr(notice, field), workspace))
        stored.save(notice)
    told.write_bytes(notice.code, content)


def close(workspace: Workspace, notice: Notice, status: NoticeStatus, notes: Notes | None = None) -> None:
    """Close an open notice. Pass `notes` if it belongs to the session whose event is being handled."""
    record, session = notice.record(status), Session(workspace.state, notice.session)
    if notes:
        notes.records.append(record)
    else:
        session.record(workspace.root, [redact_record(record, workspace)])
    OpenNotices(workspace.tree_state).remove(notice)
    if status == "cleared":  # so the agent is told if it happens again
        (session.folder / NOTICES_FOLDER).remove(notice.code)


def is_resolved(checks: Iterable[Check], notice: Notice) -> bool:
    return any(check.is_resolved(notice) for check in checks if notice.kind in check.notice_kinds)


def close_resolved(workspace: Workspace, checks: list[Check], session: Session, notes: Notes) -> None:
    for notice in OpenNotices(workspace.tree_state).all():
        if is_resolved(checks, notice):
            close(workspace, notice, "cleared", notes if notice.session == session.key else None)


def remind_before_stop(workspace: Workspace, session: Session, notes: Notes) -> None:
    stored = OpenNotices(workspace.tree_state)
    for notice in stored.all():
        if notice.before_stop and notice.session == session.key:
            notes.blocks.append(notice.before_stop)
            notice.before_stop = ""
            stored.save(notice)
