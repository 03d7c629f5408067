"""Leaked secrets: those in a commit or a push, and those written into a file that Git would track."""

from __future__ import annotations

import os

from hdr.checks.protocol import Check, EndedCall, Notes
from hdr.effects.model import Effect, Plan
from hdr.path_kinds import is_cache, is_dotenv
from hdr.secrets.masking import find_secrets
from hdr.state.session import Session
from hdr.util.hints import TYPE_CHECKING, Iterator
from hdr.util.paths import is_under, read_bytes

if TYPE_CHECKING:
    from hdr.checks.diff import Diff
    from hdr.checks.results import CheckReport
    from hdr.state.notices import Notice

_CARRYING_SUBCOMMANDS = ("add", "commit", "push", "send-pack")
_MAX_BYTES_AFTER_CALL = 8 << 20


class LeakedSecrets(Check):
    name = "leaked secrets"
    actions_in_diff = frozenset(["secrets.write", "secrets.publish"])
    notice_kinds = frozenset(["secrets.written"])

    def predict(self, plan: Plan, session: Session | None) -> list[Effect]:
        found: list[Effect] = []
        if any(run.git and run.git.subcommand in _CARRYING_SUBCOMMANDS for run in plan.runs):
            from hdr.checks.leaked_secrets import in_git

            found += in_git.predict(self.workspace, plan)
        writes = [e for e in plan.effects if e.edit and self._may_leak(e.path or "", e.edit.added_text())]
        if writes and self.workspace.tree:
            from hdr.checks.leaked_secrets import written

            found += written.predict(self.workspace, writes, in_session=session is not None)
        return found

    def after_call(self, ended: EndedCall, session: Session, notes: Notes) -> None:
        if ended.ran is False:
            return
        if paths := [path for path, text in self._written_texts(ended) if self._may_leak(path, text)]:
            from hdr.checks.leaked_secrets import written

            written.after_call(self.workspace, session, ended.step, paths, notes)

    def is_resolved(self, notice: Notice) -> bool:
        from hdr.checks.leaked_secrets import written

        return written.is_resolved(self.workspace, notice)

    def check_diff(self, diff: Diff, report: CheckReport) -> None:
        from hdr.checks.leaked_secrets import in_ci

        in_ci.check_diff(diff, report)

    def _may_leak(self, path: str, text: str) -> bool:
        """A quick test, which nearly every write fails."""
        is_in_project = is_under(path, self.workspace.root)
        return is_in_project and (is_dotenv(path) or bool(find_secrets(text, self.workspace)))

    def _written_texts(self, ended: EndedCall) -> Iterator[tuple[str, str]]:
        """Absolute paths, each with the text that an edit tool added, or else with the whole file's."""
        if ended.call and ended.call.edits:
            for edit in ended.call.edits:
                path = os.path.join(ended.call.cwd, edit.move_to or edit.path)
                yield os.path.realpath(path), edit.added_text()
            return
        root, changes, bytes_left = self.workspace.root, ended.changes, _MAX_BYTES_AFTER_CALL
        names = [name for name in changes.paths("call", "unknown") if not is_cache(name)]
        # Without a snapshot, only the targets are known.
        for path in [f"{root}/{name}" for name in names] if changes.changes else ended.step.targets:
            try:
                if not os.path.islink(path) and (size := os.path.getsize(path)) <= bytes_left:
                    bytes_left -= size
                    content = read_bytes(path) or b""
                    yield path, "" if b"\0" in content else content.decode(errors="replace")
            except OSError:
                continue  # it was deleted, or Git could not read it either
