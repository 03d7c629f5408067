"""Replaces the output of a command that the agent runs again, if the model has just read that output.

The session keeps a `SeenOutput` for each command that lately gave long output. The engine forgets
them all at a prompt and at a session's start, which also follow a rewind, a resume and a compaction.
"""

import time
from collections.abc import Sequence

from hdr.events import Event, Result
from hdr.harnesses import adapter_of
from hdr.output import originals
from hdr.output.shortening.changes import describe_repeat
from hdr.secrets.masking import mask
from hdr.state.session import SeenOutput, Session
from hdr.util.errors import HdrError
from hdr.workspace import Workspace
from hdr.worktree.calls import Step

# Claude Code can clear all but its last few results, or old ones after a pause, and tells no hook.
_MAX_STEPS_BACK = 4
_MAX_AGE_SECONDS = 300


class RepeatFilter:
    """For one shell call that has ended. `key` names its command and folder."""

    def __init__(self, workspace: Workspace, session: Session, step: Step, key: str) -> None:
        self._workspace, self._session, self._step, self._key = workspace, session, step, key

    def replacement(
        self, event: Event, result: Result, shown: str, original: str, keep: Sequence[str]
    ) -> str | None:
        """What the model reads in place of `shown`, if anything. `original` is saved for `hdr expand`."""
        compaction = adapter_of(event.harness).last_compaction(event)
        if compaction is None:
            return None
        with self._session:
            data, call_id = self._session.data, self._step.call_id
            # A call whose start hdr missed gets its number later.
            number = self._step.number or data.get("steps", 0) + 1
            steps = max(number, data.get("steps", 0))
            data["outputs"] = outputs = self._still_in_context(compaction, steps)
            seen = outputs.get(self._key)
            if seen and seen["call"] == call_id:
                return None
            outputs.pop(self._key, None)
            if seen and seen["status"] == result.exit_status and self._may_refer_to(seen, number):
                earlier, content = self._load(seen["ref"]), originals.as_bytes(original)
                text = earlier and describe_repeat(earlier, shown, originals.ref_of(content), result, keep)
                if text and originals.save(self._workspace, content):
                    if seen.get("last_call") != call_id:
                        seen["last_call"], seen["last_step"] = call_id, number
                    seen["has_changed"] = earlier != shown
                    outputs[self._key] = seen
                    return text
            if originals.save(self._workspace, content := originals.as_bytes(shown)):
                outputs[self._key] = SeenOutput(
                    ref=originals.ref_of(content),
                    call=call_id,
                    step=number,
                    steps_at_end=steps,
                    time=time.time(),
                    status=result.exit_status,
                    compaction=compaction,
                )
        return None

    def _still_in_context(self, compaction: int, last_step: int) -> dict[str, SeenOutput]:
        return {
            key: seen
            for key, seen in self._session.data.get("outputs", {}).items()
            if self._is_second_delivery(seen)
            or (
                seen["compaction"] == compaction
                and last_step - seen["step"] <= _MAX_STEPS_BACK
                and 0 <= time.time() - seen["time"] < _MAX_AGE_SECONDS
            )
        }

    def _is_second_delivery(self, seen: SeenOutput) -> bool:
        """If hdr is registered twice, each event comes twice, and must get the same answer."""
        return self._step.call_id in (seen["call"], seen.get("last_call"))

    def _may_refer_to(self, seen: SeenOutput, number: int) -> bool:
        ran_in_parallel = number <= seen["steps_at_end"]
        asks_again_at_once = seen.get("last_step") == number - 1
        is_last_run = not seen.get("has_changed")
        return self._is_second_delivery(seen) or (
            is_last_run and not ran_in_parallel and not asks_again_at_once
        )

    def _load(self, ref: str) -> str | None:
        try:
            text = originals.load(self._workspace, ref).decode(errors="surrogateescape")
        except HdrError:
            return None
        # A diff quotes it, and one of its values may have become a known secret since.
        return mask(text, self._workspace)[0]
