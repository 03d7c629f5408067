"""Ends a step: what it changed, and what the baseline, the tests and the checks make of that."""

from __future__ import annotations

from hdr.policy.active import active_policy, unpin_unaccepted_policy
from hdr.state.home import TASK
from hdr.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from hdr.engine.turn import Turn
    from hdr.events import Call, Result
    from hdr.step import Change

_MOST_CHANGES = 200
# Of calls that never reported back, only the latest are compared: each comparison costs the same.
_MOST_COMPARED = 8


def end_calls(turn: Turn, calls: Iterable[dict[str, Any]], *, background_too: bool = False) -> None:
    """End calls that had no after-event."""
    due = [opened for opened in calls if background_too or not opened.get("launched")]
    for number, opened in enumerate(due):
        step = Step.from_json(opened["step"])
        ending = Ending(turn, step, opened)
        ending.has_snapshot = number >= len(due) - _MOST_COMPARED
        with turn.guard("journal"), turn.books(ending.workspace, tree=not step.read_only):
            if turn.calls.get(step.call):
                ending.close({})
        ending.close_elsewhere()


class Ending:
    """`opened` is what the before-event left, and empty where there was none."""

    def __init__(
        self,
        turn: Turn,
        step: Step,
        opened: dict[str, Any],
        call: Call | None = None,
        result: Result | None = None,
    ) -> None:
        self._turn, self._step, self._opened, self._call, self._result = turn, step, opened, call, result
        self.workspace = turn.workspace_at(opened["root"]) if opened else turn.workspace
        self.has_snapshot = bool(opened)
        self._approved = bool(result and opened.get("asked"))
        # A refusal at the prompt sends no after-event.
        self._ran = result is not None or not opened.get("asked")
        # A call that hdr never saw begin, and that failed with no exit status, may not have started.
        self._reported = bool(result and (opened or not result.failed or result.exit_status))

    def close_elsewhere(self) -> None:
        """The same in the other work trees that the call reached. No lock may be held."""
        if self._opened and self._step.opaque:
            from hdr.engine import elsewhere

            with self._turn.guard("baseline"):
                elsewhere.end(
                    self._turn, self._step, self.workspace.root, ran=self._ran, reported=self._reported
                )

    def close(self, sizes: dict[str, int]) -> None:
        turn, step, result = self._turn, self._step, self._result
        step.approved = step.asked if self._approved else step.approved
        step.background = self._ran and (step.background or bool(result and result.still_running))
        turn.calls.remove(step.call)
        # Every before-hook answers before the call runs, so a later one with this id is a new call.
        for mark in self._opened.get("marks", ()):
            turn.forget(mark)
        if result and self._opened.get("code"):
            from hdr.state.questions import Questions

            Questions(self.workspace.state).remove(self._opened["code"])
        if result and step.background and not step.read_only:
            launched = {"root": self.workspace.root, "step": step.to_json(), "launched": True}
            turn.calls.put(step.call, launched)
        outcome: dict[str, Any] = {"changes": [], "changed": 0, "snapshot": "none", "gaps": []}
        if self.workspace.tree and not step.read_only:
            self._review(self._changes(outcome))
        elif self.workspace.tree and result and step.runs:
            self._observe([])
        turn.notes.record(
            "result",
            step=step.number,
            call=step.call,
            read_only=step.read_only,
            status=self._status(),
            exit=result.exit_status if result else None,
            approved=self._approved,
            **outcome,
            **sizes,
            ms=turn.milliseconds,
        )

    def _status(self) -> str:
        result = self._result
        if result is None:
            return "unknown" if self._ran else "refused"
        if result.still_running:
            return "running"
        return "failed" if result.failed or result.exit_status else "ok"

    def _changes(self, outcome: dict[str, Any]) -> list[Change]:
        from hdr.snapshots import capture

        turn, step, workspace = self._turn, self._step, self.workspace
        changes: list[Change] = []
        with turn.guard("snapshots"):
            is_compared = self._ran and self.has_snapshot
            if is_compared:
                outcome["snapshot"] = "failed"
                # By the next prompt, a person has had time to edit as well.
                late = turn.event.kind in ("prompt", "session_start", "session_end")
                settings = active_policy(workspace).settings["snapshots"]
                found = capture.after(workspace, turn.session, step, settings, turn.notes, late=late)
                changes = found.changes
                outcome["changes"] = [{"path": c.path, "change": c.kind} for c in changes[:_MOST_CHANGES]]
                outcome |= {"changed": len(changes), "snapshot": found.status, "gaps": found.gaps[:20]}
            if not is_compared or (step.background and self._result is None):
                capture.abandon(workspace, turn.session, step)
        return changes

    def _review(self, changes: list[Change]) -> None:
        from hdr.checks.guarded import watch

        turn = self._turn
        with turn.guard("baseline"):
            watch.end(
                self.workspace,
                turn.session,
                self._step,
                turn.notes,
                ran=self._ran,
                reported=self._reported,
            )
            unpin_unaccepted_policy(self.workspace)
        if changes:
            from hdr.checks.weakened_tests import review

            with turn.guard("watch on the tests"):
                review.review(self.workspace, turn.session, self._step, changes, turn.notes)
        if self._ran:
            self._observe(changes)

    def _observe(self, changes: list[Change]) -> None:
        turn, workspace = self._turn, self.workspace
        with turn.guard("checks"):
            if active_policy(workspace).done or workspace.tree_state.has(TASK):
                from hdr.checks.done import progress

                progress.observe(
                    workspace, turn.session, self._step, self._result, changes, turn.notes, call=self._call
                )
