"""Says so when a call makes a person's uncommitted work or local data disappear, or puts it in a stash.

`losses` finds what a step lost, with `session_history`, `lines` and `kinds`. `notices` and `stashes` tell of
it, and know when it is back. `overwrites` has the gate ask before a call overwrites what hdr cannot save.
"""

from __future__ import annotations

import os

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.policy.active import active_policy
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING
from hdr.worktree.calls import Step
from hdr.worktree.movement import read_stash_log

if TYPE_CHECKING:
    from hdr.state.notices import Notice

_ALWAYS_FITS_MB = 1  # a smaller file is saved unless `max_file_mb` forbids it
_HAS_STASHED = "stashed"  # a file in the folder of a session that has stashed a person's work
_STASH_LOG = "stash-log"  # in a session's folder: Git's list of stashes before the last opaque call


class LostWork(Check):
    name = "lost work"
    notice_kinds = frozenset(("work.lost", "work.unsaved", "work.stashed"))

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        writes = [e for e in plan.effects if e.kind == "write" and e.name in ("replace", "edit")]
        settings = active_policy(self.workspace).settings["snapshots"]
        if not (writes and settings["enabled"] and self.workspace.tree):
            return []
        threshold = min(_ALWAYS_FITS_MB, settings["max_file_mb"], settings["max_data_file_mb"]) * (1 << 20)
        large = [
            e for e in writes if e.path and os.path.isfile(e.path) and os.path.getsize(e.path) > threshold
        ]
        if not large:
            return []
        from hdr.checks.lost_work.overwrites import unsaved_overwrites

        return unsaved_overwrites(self.workspace, settings, large, session.key if session else "")

    def before_call(self, step: Step, session: Session, notes: Notes) -> None:
        if step.runs and session.folder.has(_HAS_STASHED):
            self._update_stashes(session, notes, None)
        if step.opaque and (tree := self.workspace.tree):
            log = read_stash_log(tree)
            if log and log != session.folder.read_bytes(_STASH_LOG):
                session.folder.write_bytes(_STASH_LOG, log)
            elif not log and session.folder.has(_STASH_LOG):
                session.folder.remove(_STASH_LOG)

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        changes, call = ended.changes, ended.call
        if ended.step.runs and session.folder.has(_HAS_STASHED):
            self._update_stashes(session, notes, ended.step)
        if ended.step.opaque and ended.result and session.folder.has(_STASH_LOG):
            self._find_dropped_stashes(session, notes, ended)
        # An edit tool names the very lines that it replaces, so it drops none by mistake.
        is_plain_edit = call and call.edits and all(e.content is None and not e.delete for e in call.edits)
        if changes.may_have_lost_work and not is_plain_edit:
            from hdr.checks.lost_work.notices import tell_of_losses

            if tell_of_losses(self.workspace, session, ended, notes):
                session.folder.write_bytes(_HAS_STASHED, b"")

    def at_stop(self, session: Session, notes: Notes, *, background_running: bool | None) -> None:
        if session.folder.has(_HAS_STASHED):
            self._update_stashes(session, notes, None)

    def is_resolved(self, notice: Notice) -> bool:
        from hdr.checks.lost_work.notices import is_back

        return is_back(self.workspace, notice)

    def _find_dropped_stashes(self, session: Session, notes: Notes, ended: EndedCall) -> None:
        before = session.folder.read_bytes(_STASH_LOG) or b""
        if not read_stash_log(self.workspace.require_tree()).startswith(before):
            from hdr.checks.lost_work.stashes import tell_of_dropped

            session.folder.remove(_STASH_LOG)
            tell_of_dropped(self.workspace, session, notes, ended.step, before)

    def _update_stashes(self, session: Session, notes: Notes, ended: Step | None) -> None:
        from hdr.checks.lost_work.stashes import update_notices

        if not update_notices(self.workspace, session, notes, ended):
            session.folder.remove(_HAS_STASHED)
