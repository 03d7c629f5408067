"""After a call: mask and shorten its output, find what it changed, and pass that to the checks."""

from __future__ import annotations

import time

from hdr.checks.protocol import EndedCall
from hdr.engine.context import EventContext, start_git_status_early
from hdr.engine.loops import note_result
from hdr.events import Call, Reply, Result
from hdr.policy.active import active_policy, has_done_checks
from hdr.secrets.masking import redact
from hdr.state.home import SANDBOX_FOLDER, SANDBOX_VARIABLE, digest, file_name
from hdr.state.session import MAX_IDLE_SECONDS
from hdr.util.hints import TYPE_CHECKING, Iterable
from hdr.workspace import Workspace
from hdr.worktree.calls import OpenCall, Step, UnrecordedCalls
from hdr.worktree.changes import ChangeSet, changed_file
from hdr.worktree.file_stat import file_time_ns

if TYPE_CHECKING:
    from hdr.output.filtering import FilteredOutput
    from hdr.state.records import ResultRecord, ResultStatus
    from hdr.worktree.evidence import CallEvidence


_MAX_CHANGES_IN_JOURNAL = 200
# When many calls end without an after-event, only the last few get a snapshot, to limit the hook's time.
_MAX_LATE_SNAPSHOTS = 8
_MAX_HOOK_DELAY_MS = 3000  # from a call's end until its hook has started


def after_call(context: EventContext, call: Call, result: Result) -> Reply:
    open_call = None
    with context.catch_faults("journal"):
        open_call = context.open_calls.get(call.id) or _find_by_rewritten_command(context, call)
        if open_call and open_call.was_asked:
            # If this hook fails or is killed, the call must not pass for one that a person refused.
            context.open_calls.note_after_event(open_call.step.call_id, arrived=True)
    ending = CallEnding(context, open_call or _unseen_call(context, call), call, result)
    step = ending.step
    if open_call and step.opaque:
        start_git_status_early(ending.workspace)

    filtered = _filter_output(context, ending, call, result)
    reply = Reply(output=filtered.text if filtered else None)
    context.save_early_reply(reply)
    if result.exit_status is None and any("hdr" in run.words[:1] for run in step.runs):
        # `hdr run` prints the exit status for harnesses that do not pass it on.
        from hdr.output.exit_status import reported_status

        result.exit_status = reported_status(step, result.output)

    if open_call and step.opaque:
        # The checks need these after the snapshot. Loading them now overlaps with git's run.
        import hdr.checks.guarded.compare_files
        import hdr.checks.registry  # noqa: F401

    with context.catch_faults("journal"), context.locks(ending.workspace, lock_tree=not step.read_only):
        if context.remember_event(context.after_event_key(call)):
            ending.finish(take_snapshot=True, output=filtered)
    if not (open_call or step.read_only) and ending.workspace.tree and context.why_not_recorded:
        UnrecordedCalls(ending.workspace.tree_state).add(step.session, step.call_id)
    ending.finish_in_other_trees()
    return reply


def _find_by_rewritten_command(context: EventContext, call: Call) -> OpenCall | None:
    """If call ids are hashes of the input, a call that hdr rewrote comes back with another id."""
    if not (context.event.call_nonce and call.command):
        return None
    command = digest(call.command)
    return next((each for each in context.open_calls.all() if each.rewritten_digest == command), None)


def _unseen_call(context: EventContext, call: Call) -> OpenCall:
    """A substitute if no call is open: hdr missed the before-event, or this after-event is a repeat."""
    from hdr.effects.plan import plan_call
    from hdr.engine.call_record import CallDescriber

    plan = plan_call(call, context.workspace, active_policy(context.workspace).programs)
    step = CallDescriber(context.workspace).step(context.session, call, plan)
    return OpenCall(step, context.workspace.root)


def _filter_output(
    context: EventContext, ending: CallEnding, call: Call, result: Result
) -> FilteredOutput | None:
    from hdr.output.filtering import filter_repeat, filter_result

    with context.catch_faults("output"):
        settings = active_policy(context.workspace).settings["output"]
        if result.replacing_is_lossy:
            settings = {**settings, "shorten": False}
        filtered = filter_result(
            context.workspace,
            settings,
            ending.step,
            call,
            result,
            lambda masked: context.save_early_reply(Reply(output=masked)),
        )
        if filtered.fault:
            context.notes.records.append({"type": "fault", "part": "output", "message": filtered.fault})
        with context.catch_faults("output"):
            filter_repeat(context.workspace, settings, context.session, context.event, ending.step, filtered)
        return filtered
    return None


def _may_have_met_sandbox(context: EventContext, step: Step, result: Result) -> bool:
    shows_files = step.read_only and step.shows_content and not result.failed
    if context.session.data.get("sandbox") == "" or shows_files or not result.output:
        return False
    settings = context.workspace.tree_state / SANDBOX_FOLDER
    return SANDBOX_VARIABLE in context.workspace.environ or settings.has(context.event.harness)


def end_batch(context: EventContext) -> None:
    """End the calls that the event lists as over. A batch that lists none ends all of its agent's."""
    event = context.event
    with context.catch_faults("journal"):
        if event.kind == "batch_end" and not event.ended_calls:
            end_calls(context, [call for call in context.open_calls.all() if call.subagent == event.subagent])
        end_calls(context, filter(None, map(context.open_calls.get, event.ended_calls)))


def end_foreground_calls(context: EventContext) -> None:
    """An interrupted turn sends no Stop. So end the main agent's calls; a subagent's may still run."""
    with context.catch_faults("journal"):
        end_calls(context, [call for call in context.open_calls.all() if not call.subagent])


def end_calls(context: EventContext, calls: Iterable[OpenCall], *, background_too: bool = False) -> None:
    """End calls that had no after-event, or whose command went on in the background after it."""
    ended = [call for call in calls if background_too or not call.in_background]
    for call in ended:
        ending = CallEnding(context, call)
        with (
            context.catch_faults("journal"),
            context.locks(ending.workspace, lock_tree=not call.step.read_only),
        ):
            if context.open_calls.get(call.step.call_id):  # another hook may have ended it meanwhile
                ending.finish(take_snapshot=call in ended[-_MAX_LATE_SNAPSHOTS:])
        ending.finish_in_other_trees()


def end_unrecorded_calls(context: EventContext) -> None:
    """Give a step to each call that hdr could not record, now that it can. The caller holds the locks."""
    open_ids = {file_name(call.step.call_id) for call in context.open_calls.all()}
    for step in UnrecordedCalls(context.workspace.tree_state).steps():
        is_abandoned = time.time() - step.started > MAX_IDLE_SECONDS
        if step.session == context.session.key and step.call_id not in open_ids:
            CallEnding(context, OpenCall(step, context.workspace.root)).finish(take_snapshot=True)
        elif is_abandoned:
            message = f"session {step.session} had {step.label}"
            context.notes.records.append({"type": "fault", "part": "journal", "message": message})
            context.write_records(context.workspace)
            UnrecordedCalls(context.workspace.tree_state).remove(step)


class CallEnding:
    """Ends one open call. `call` and `result` come from its after-event, if it had one."""

    def __init__(
        self,
        context: EventContext,
        open_call: OpenCall,
        call: Call | None = None,
        result: Result | None = None,
    ) -> None:
        self._context, self._open_call, self._call, self._result = context, open_call, call, result
        self.step = open_call.step
        self.workspace: Workspace = context.workspace_at(open_call.root)
        self._start_was_seen = self.step.number > 0  # only a before-event gives a step its number
        self._ran = self._whether_it_ran()

    def _whether_it_ran(self) -> bool | None:
        """None if hdr cannot tell."""
        result = self._result
        if result is None:
            # A call that a person refuses at the harness's prompt gets no after-event.
            was_asked = self._open_call.was_asked
            return self._context.open_calls.had_after_event(self.step.call_id) if was_asked else None
        # A failure with no exit status may be the harness's own refusal of a call that never reached hdr.
        may_be_refusal = not self._start_was_seen and result.failed and not result.exit_status
        return None if may_be_refusal else True

    def finish(self, *, take_snapshot: bool, output: FilteredOutput | None = None) -> None:
        """Run the checks, and write the call's `result` line. The caller holds the locks."""
        context, step, result, workspace = self._context, self.step, self._result, self.workspace
        if not self._start_was_seen:
            self._number_unseen_step()
        if self._ran is False and take_snapshot and self._seems_to_have_run():
            self._ran = None
        may_have_run = self._ran is not False
        was_approved = bool(self._ran and self._open_call.was_asked)  # at the harness's prompt, since it ran
        if may_have_run and self._open_call.was_asked:
            step.approved_paths = step.asked_paths
        step.background = may_have_run and (step.background or bool(result and result.still_running))

        changes = ChangeSet()
        if workspace.tree and not step.read_only:
            may_be_refusal = result is not None and self._ran is None
            changes = self._find_changes(take_snapshot and may_have_run and not may_be_refusal)
        # A read-only command changes nothing, but it may be the command of a done check.
        if workspace.tree and (not step.read_only or (result and step.runs and has_done_checks(workspace))):
            ended = self._as_ended(changes)
            context.for_each_check(workspace, lambda c: c.after_call(ended, context.session, context.notes))

        if self._call and result and self._call.tool != "subagent":
            with context.catch_faults("loops"):
                note_result(context, step, self._call, result.output, has_changes=bool(changes.changes))

        if self._call and result and step.runs and _may_have_met_sandbox(context, step, result):
            from hdr.engine.sandbox import explain_failure

            with context.catch_faults("sandbox"):
                explain_failure(context, step, result.output, self._call.cwd)

        # Git's changes come last, so that they do not crowd out the call's own.
        listed = sorted(changes.changes, key=lambda each: each.recorded_origin == "git")
        del listed[_MAX_CHANGES_IN_JOURNAL:]
        record: ResultRecord = {
            "type": "result",
            "step": step.number,
            "call": step.call_id,
            "read_only": step.read_only,
            "status": self._status(),
            "exit": result.exit_status if result else None,
            "approved": was_approved,
            "changes": [changed_file(each.path, each.kind, each.recorded_origin) for each in listed],
            "changed": len(changes.changes),
            "snapshot": changes.snapshot_status,
            "gaps": changes.unsaved,
            "ms": context.elapsed_ms,
        }
        if output:
            record["bytes_before"], record["bytes_after"] = output.bytes_before, output.bytes_after
            record["masked"] = output.masked
        # If this hook is killed or cannot write, the call stays open and a later event ends it.
        stays_open = result and self._start_was_seen and not step.read_only and context.why_not_recorded
        if (
            not stays_open and changes.snapshot_status == "failed" and self._start_was_seen
        ):  # else it is a fault
            with context.catch_faults("journal"):
                self._report_unknown_changes(changes)
        context.notes.records.append(record)
        if not stays_open:
            with context.catch_faults("journal"):
                context.write_records(workspace)  # first, or a failure would leave no trace of the call
                self._close_open_call()

    def finish_in_other_trees(self) -> None:
        """Run the checks in other work trees where the call ran programs. The caller holds no lock."""
        if self._start_was_seen and self.step.opaque:
            from hdr.engine import other_trees

            ended = self._as_ended(ChangeSet())
            with self._context.catch_faults("baseline"):
                other_trees.after_call(self._context, ended, self.workspace.root)

    @property
    def _is_after_turn(self) -> bool:
        return self._context.event.kind in ("prompt", "session_start", "session_end")

    def _as_ended(self, changes: ChangeSet) -> EndedCall:
        is_refusal = self._result is not None and self._ran is None
        until_now = not (is_refusal or self._is_after_turn or self._open_call.in_background)
        return EndedCall(self.step, changes, self._call, self._result, ran=self._ran, ran_until_now=until_now)

    def _seems_to_have_run(self) -> bool:
        if self.step.read_only or not self.workspace.tree:
            return False
        from hdr.engine.asked_calls import seems_to_have_run

        with self._context.catch_faults("snapshots"):
            return seems_to_have_run(self.workspace, self._open_call, turn_goes_on=not self._is_after_turn)
        return True

    def _report_unknown_changes(self, changes: ChangeSet) -> None:
        from hdr.checks.notify import notify
        from hdr.state.notices import Notice

        context, step = self._context, self.step
        cause = changes.unsaved[0] if changes.unsaved else "the snapshot failed"
        message = f"hdr could not compare the files around step {step.number}, `{step.label}`: {cause}."
        subject = f"session {context.event.session}"
        notice = Notice("step.unknown", subject, "What a call changed is unknown", message, step=step.number)
        notice.needs_person = True
        notice.commands = [{"words": ["git", "status"], "effect": "see what is uncommitted"}]
        notify(self.workspace, context.session, context.notes, notice)

    def _number_unseen_step(self) -> None:
        step = self.step
        step.number = self._context.session.next_step()
        if not step.read_only:
            message = f"step {step.number} ran unjudged: {step.label}"
            self._context.notes.records.append({"type": "fault", "part": "gate", "message": message})

    def _close_open_call(self) -> None:
        context, step = self._context, self.step
        context.open_calls.remove(step.call_id)
        if self._open_call.was_asked:
            context.open_calls.note_after_event(step.call_id, arrived=False)
        if not step.read_only and not context.why_not_recorded:
            UnrecordedCalls(self.workspace.tree_state).remove(step)
        # Every before-hook answers before the call runs, so a later one with this id is a new call.
        for key in self._open_call.event_keys:
            context.forget_event(key)
        if self._ran and self._open_call.approval_code:
            from hdr.state.questions import Questions

            Questions(self.workspace.state).remove(self._open_call.approval_code)
        elif self._ran is False and (context.event.person_answered or context.event.kind == "prompt"):
            from hdr.state.questions import Questions

            questions, code = Questions(self.workspace.state), self._open_call.approval_code
            if (waiting := questions.find(code)) and not waiting["approved"]:  # else they accepted its code
                questions.close(code, "answered at the prompt")
        if self._result and step.background and not step.read_only:
            # It may write more, so it is ended a second time when the agent stops.
            running = OpenCall(step, self.workspace.root, in_background=True)
            if self._call and self._result.background_id:
                command = redact(self._call.command, self.workspace)
                running.background_command = (self._result.background_id, command, self._call.cwd)
            context.open_calls.save(running)

    def _find_changes(self, take_snapshot: bool) -> ChangeSet:
        from hdr.snapshots import capture

        context, step, workspace = self._context, self.step, self.workspace
        changes = ChangeSet("failed" if take_snapshot else "none")  # this stays if the snapshot raises
        with context.catch_faults("snapshots"):
            if take_snapshot:
                # By the next prompt, or while a command ran in the background, a person may have edited too.
                is_late = self._is_after_turn or self._open_call.in_background
                settings = active_policy(workspace).settings["snapshots"]
                evidence, for_person = self._evidence(), context.notes.person
                changes = capture.after(
                    workspace, step, settings, for_person, is_late=is_late, evidence=evidence
                )
            if not take_snapshot or (step.background and self._result is None):
                capture.forget_step_start(workspace, step)
        return changes

    def _evidence(self) -> CallEvidence:
        from hdr.worktree.evidence import CallEvidence

        call, result = self._call, self._result
        command, output = call.command if call else self.step.label, result.output if result else ""
        evidence = CallEvidence(command, output, self._open_call.was_asked)
        if result and result.duration_ms is not None:
            ago_ms = result.duration_ms + self._context.elapsed_ms + _MAX_HOOK_DELAY_MS
            evidence.ran_from = file_time_ns() - int(ago_ms * 1e6)
        if self._open_call.predicted:
            from hdr.engine.asked_calls import not_as_predicted

            evidence.not_as_predicted = not_as_predicted(self._open_call)
        return evidence

    def _status(self) -> ResultStatus:
        result = self._result
        if result is None:
            return "refused" if self._ran is False else "unknown"
        if result.still_running:
            return "running"
        return "failed" if result.failed or result.exit_status else "ok"
