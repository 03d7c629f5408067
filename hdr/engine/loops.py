"""Notices an agent that repeats a call and gets the same result, with nothing changed in between.

The session's lock is held. A result is looked at only once its call has come a second time.
"""

from __future__ import annotations

import time

from hdr.effects.model import LOOP_ACTION, Effect
from hdr.engine.context import EventContext
from hdr.events import Call
from hdr.state.home import digest
from hdr.util import jsontext
from hdr.util.hints import TYPE_CHECKING
from hdr.worktree.calls import Step

if TYPE_CHECKING:
    from hdr.engine.assess import Assessment

_REPEATS = 8
_MAX_CALLS = 16  # the longest cycle of calls that is noticed
_DIGEST_LENGTH = 8
_WAITING_SECONDS = 4.0
_LABELS = ("description", "justification")  # arguments that do not change what a call does
_END_LENGTH = 500
_COMPARED_LENGTH = 8000  # from the end of a result


def note_result(context: EventContext, step: Step, call: Call, output: str, *, has_changes: bool) -> None:
    data, key = context.session.data, _call_key(context.event.subagent, call)
    recent = data.get("calls", "")
    is_new = f"{key} " not in recent
    data["calls"] = f"{recent.replace(f'{key} ', '')}{key} "[-_MAX_CALLS * (_DIGEST_LENGTH + 1) :]
    # A call of a new kind that may write can change what hdr does not watch, as by installing a package.
    if has_changes or (is_new and not step.read_only) or _waits(step, call):
        forget_repeats(context)
    elif not is_new:
        words = [word for word in output[-_COMPARED_LENGTH:].split() if word.isalpha() or not _varies(word)]
        result = digest(" ".join(words))[:_DIGEST_LENGTH]
        repeats = {name: last for name, last in data.get("repeats", {}).items() if name in recent}
        last_result, times = repeats.get(key, (result, 1))
        repeats[key] = (result, times + 1 if last_result == result else 1)
        data["repeats"] = repeats
        if repeats[key][1] == _REPEATS:
            _tell(context, step)


def loop_effects(context: EventContext, call: Call) -> list[Effect]:
    """The effect for the gate if the call would go on with a loop."""
    _, times = context.session.data["repeats"].get(_call_key(context.event.subagent, call), ("", 0))
    return [Effect("act", name=LOOP_ACTION)] if times >= _REPEATS else []


def drop_repeated_warning(assessment: Assessment) -> None:
    """A rule that only warns of a loop has done so when the loop was noticed."""
    verdict = assessment.verdict
    if not any(hit.verdict in ("ask", "deny") for hit in verdict.hits if hit.effect.name == LOOP_ACTION):
        verdict.hits = [hit for hit in verdict.hits if hit.effect.name != LOOP_ACTION]
        assessment.effects = [effect for effect in assessment.effects if effect.name != LOOP_ACTION]


def forget_repeats(context: EventContext) -> None:
    context.session.data.pop("repeats", None)


def _call_key(subagent: str, call: Call) -> str:
    text = call.command or jsontext.dumps(
        {name: _shortened(value) for name, value in call.arguments.items() if name not in _LABELS}
    )
    return digest(f"{subagent} {call.native_tool} {call.cwd} {text}")[:_DIGEST_LENGTH]


def _shortened(value: object) -> object:
    """A long text, such as a file's content, is known by its length and its two ends."""
    if isinstance(value, str) and len(value) > 2 * _END_LENGTH:
        return f"{len(value)} {value[:_END_LENGTH]} {value[-_END_LENGTH:]}"
    return value


def _varies(word: str) -> bool:
    """Whether a word is a clock time, a duration, or a temporary or log file, which vary by run."""
    word = word.strip("()[],.")
    is_duration = word.endswith("s") and word.rstrip("ms").replace(".", "").isdigit()
    return is_duration or (word[:1].isdigit() and ":" in word) or "/tmp/" in word or word.endswith(".log")


def _waits(step: Step, call: Call) -> bool:
    """Whether the call pauses. A slow call that only looks, such as `gh run watch`, is waiting too."""
    if step.read_only and time.time() - step.started > _WAITING_SECONDS:
        return True
    return any("waits" in run.traits for run in step.runs)


def _tell(context: EventContext, step: Step) -> None:
    from hdr.apply_policy import judge_effects
    from hdr.checks.notify import notify
    from hdr.state.notices import Notice

    if hits := judge_effects(context.workspace, [Effect("act", name=LOOP_ACTION)]).hits:
        rule = hits[0].rule
        news = f"`{step.label}` gave the same result {_REPEATS} times, with nothing changed in between."
        notice = Notice(rule.id, step.label, "Repeated call", news, f"hdr ({rule.id}): {news} {rule.instead}")
        notice.step = step.number
        notify(context.workspace, context.session, context.notes, notice)
