"""The answers that an entry offers. Each shows a plan, and then calls the function of its command."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Concatenate, ParamSpec

from hdr.checks.guarded import close_findings
from hdr.cli.accept import accept_code, accept_file, accept_policy_change, dismiss_check
from hdr.cli.answers import Accepted, approve_call, decline_call, describe_call, parse_duration, waiting_call
from hdr.cli.common import Line
from hdr.cli.restore import restored_lines
from hdr.cli.review import details
from hdr.cli.review.model import Choice, Plan
from hdr.cli.review.writing import MAX_BYTES, Writer, open_project
from hdr.cli.undo import outcome_lines, plan_lines, plan_undo
from hdr.policy.changes import pending_changes
from hdr.report.file_diffs import NotShown
from hdr.report.model import Need
from hdr.snapshots.disk import Disk
from hdr.snapshots.file_history import content_of
from hdr.snapshots.model import content_id_of
from hdr.snapshots.recovery.undo_apply import apply_undo
from hdr.snapshots.recovery.undo_plan import FileAction
from hdr.util.errors import HdrError
from hdr.util.text import short_list

P = ParamSpec("P")
_DEFAULT_SPAN = "2h"


class Choices:
    """Makes the choices of one project's entries."""

    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self._root, self._environ = root, environ

    def of_need(self, need: Need) -> Iterator[Choice]:
        for command in need["commands"]:
            paths = command.get("paths", [])
            match command.get("action"):
                case "approve":
                    yield self._choice("a", "approve", _approve, need)
                    longer = self._choice("w", "approve for a while", _approve_for_a_while, need)
                    yield replace(longer, question="For how long? (30m, 2h, 1d)", default=_DEFAULT_SPAN)
                case "decline":
                    decline = self._choice("d", "decline", _decline, need)
                    yield replace(decline, question="Why? (optional; the agent is told)")
                case "restore":
                    yield self.restore(paths)
                case "undo":
                    yield self.undo("undo", need["session"], need["step"], paths)
                case "accept-paths":
                    yield self.keep(need, paths)
                case "accept-notice":
                    yield self._choice("k", "keep as it is", _keep_notice, need)
                case "accept-policy":
                    yield self._choice("a", "approve", _approve_policy)
                case "dismiss-check":
                    yield self._choice("k", "keep as it is", _dismiss_check, need["subject"])

    def restore(self, paths: Sequence[str]) -> Choice:
        return self._choice("r", "restore", _restore, paths)

    def keep(self, need: Need, paths: Sequence[str]) -> Choice:
        return self._choice("k", "keep", _keep_paths, need, paths)

    def undo(self, label: str, session: str, step: int | None, scope: Sequence[str] = ()) -> Choice:
        return self._choice("u", label, _undo, session, step, scope)

    def _choice(
        self,
        key: str,
        label: str,
        plan: Callable[Concatenate[Writer, P], Plan],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Choice:
        return Choice(
            key, label, lambda: plan(Writer(open_project(self._root, self._environ)), *args, **kwargs)
        )


def _plan(out: Writer, carry_out: Callable[[str], Iterable[Line]], versions: object = None) -> Plan:
    return Plan(out.text, lambda typed: out.safe_lines(carry_out(typed)), versions)


def _said(*results: Accepted) -> list[Line]:
    return [Line(result["message"]) for result in results]


def _add_call(out: Writer, need: Need) -> None:
    out.gap()
    out.add(describe_call(waiting_call(out.workspace, need["code"])))
    details.add_proposal(out, need["session"], need["step"] or 0, need["subject"])


def _approve(out: Writer, need: Need) -> Plan:
    is_script = waiting_call(out.workspace, need["code"]).get("script_keys")
    out.add(f"Let this call through {'until its script changes' if is_script else 'once'}", "bold")
    out.add("Nothing runs now. The agent has to try it again.")
    _add_call(out, need)
    return _plan(out, lambda _: _said(approve_call(out.workspace, need["code"])))


def _approve_for_a_while(out: Writer, need: Need) -> Plan:
    out.add("Let calls like this one through for a while", "bold")
    covered: dict[str, list[str]] = {}
    for subject in waiting_call(out.workspace, need["code"]).get("subjects", []):
        covered.setdefault(subject["rule"], []).append(subject.get("path", "this call, in any spelling"))
    for rule, subjects in covered.items():
        out.add(f"The rule {rule} will not ask about {short_list(list(dict.fromkeys(subjects)), 20)}.")
    _add_call(out, need)
    return _plan(out, lambda span: _said(approve_call(out.workspace, need["code"], parse_duration(span))))


def _decline(out: Writer, need: Need) -> Plan:
    out.add("Say no to this call", "bold")
    out.add("An agent that tries it again, in any later session, is refused and hears why.")
    _add_call(out, need)
    return _plan(out, lambda why: _said(decline_call(out.workspace, need["code"], why)))


def _restore(out: Writer, paths: Sequence[str]) -> Plan:
    out.add(f"Put {short_list(paths)} back as last accepted", "bold")
    out.add("hdr keeps a copy of what is there now.")
    versions, arguments = (
        details.add_findings(out, paths, backwards=True),
        details.absolute(out.workspace, paths),
    )
    return _plan(out, lambda _: restored_lines(close_findings.restore(out.workspace, arguments)), versions)


def _keep_paths(out: Writer, need: Need, paths: Sequence[str]) -> Plan:
    out.add(f"Keep the changes to {'every guarded file' if paths == ['.'] else short_list(paths)}", "bold")
    out.add("The files stay as they are now, and every entry about them leaves the list.")
    versions, arguments = details.add_findings(out, paths), details.absolute(out.workspace, paths)
    if "session" in need and not versions:
        # The change can be accepted even where its snapshot is gone.
        with suppress(HdrError):
            details.add_changes(out, need["session"], need["step"], paths)
    return _plan(out, lambda _: _said(*[accept_file(out.workspace, path) for path in arguments]), versions)


def _keep_notice(out: Writer, need: Need) -> Plan:
    out.add("Leave this as it is", "bold")
    out.add(f"No file changes. The entry leaves the list.\n\n{need['title']}: {need['detail']}")
    return _plan(out, lambda _: _said(accept_code(out.workspace, need["code"], 0)))


def _approve_policy(out: Writer) -> Plan:
    out.add("Put the changed policy in force", "bold")
    for change in pending_changes(out.workspace):
        out.add(f"  {change}")
    versions = details.add_findings(out, [".hdr"])
    return _plan(out, lambda _: _said(accept_policy_change(out.workspace)), versions)


def _dismiss_check(out: Writer, id: str) -> Plan:
    details.require_project(out.workspace)
    out.add(f"Dismiss the check {id}", "bold")
    out.add("It is not run. It leaves the list until an agent changes its files again.")
    return _plan(out, lambda _: _said(dismiss_check(out.workspace, id)))


def _undo(out: Writer, session: str, step: int | None, scope: Sequence[str]) -> Plan:
    steps, warnings = details.session_steps(out.workspace, session), list[Line]()
    plan = plan_undo(steps, [step] if step else [], not step, scope, warnings.extend)
    out.lines([*plan_lines(steps, plan, not step), *warnings])
    if plan.is_empty:
        out.lines(outcome_lines(steps, plan, None))
        return Plan(out.text, None)
    out.diffs((action.path, action.verb, partial(_contents, out, action)) for action in plan.actions)

    def carry_out(_: str) -> Iterator[Line]:
        with out.workspace.tree_state.lock():
            outcome = apply_undo(steps, plan)
        yield from outcome_lines(steps, plan, outcome)
        # The commands in those lines work only there, and the view may cover many projects.
        yield Line(f"  in {out.workspace.root}")

    return _plan(out, carry_out, plan.actions)


def _contents(out: Writer, action: FileAction) -> tuple[bytes, bytes]:
    """The file as it is now, which no snapshot may hold yet, and as the undo would leave it."""
    path, wanted, disk = action.path, action.wanted, Disk(out.workspace.root)
    out.saved.require_public(path, {content_id_of(each) for each in (action.current, wanted) if each})
    status = disk.stat(path) if action.current else None
    if status and status.st_size > MAX_BYTES:
        raise NotShown("the file is large")
    now = (disk.read(path, status) if status else None) or b""
    if action.merged is not None:
        return now, action.merged
    return now, content_of(out.saved.store, path, wanted) if wanted else b""
