"""Lists what waits for a person, the most urgent first, each with the commands that resolve it."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple, Unpack

from hdr.gate.message import WHILE_SCRIPT_STAYS
from hdr.report import model
from hdr.report.formatting import ReaderShell, paths_or_folders, quote
from hdr.report.journals import is_damage
from hdr.report.model import Need, NoticeRow
from hdr.report.project_status import ProjectStatus
from hdr.report.recheck import FindingGroup, group_open_findings
from hdr.snapshots.model import IGNORED_AND_GONE
from hdr.util.text import pluralize, short_list

_URGENT_DAYS = 3
_STEP_ACTIONS: dict[str, model.Action] = {"diff": "diff", "undo": "undo"}
_CHECK_TITLES = {"failed": "Check failed", "not-run": "Check not run"}


def list_needs(
    report: model.Report,
    questions: list[model.StoppedCall],
    statuses: list[ProjectStatus],
    shell: ReaderShell,
) -> Iterator[Need]:
    yield from _damaged_journals(report["journal_problems"])
    for status in statuses:
        yield from _project_problems(status, shell)
    yield from (_finding(group, shell) for group in group_open_findings(report["findings"]))
    yield from _lost_files(report["gaps"])
    notices = [row for row in report["notices"] if row["status"] == "open" and row["needs_person"]]
    yield from (_notice(row, shell) for row in notices)
    yield from (_question(call, shell) for call in questions)
    yield from _weakened_tests(report["weakened_tests"], shell)
    yield from (_not_checked(row, shell) for row in report["not_checked"])
    yield from _unmet_checks(report["checks"], statuses, shell)
    yield from _unguarded_sessions(report["sessions_without_hdr"], shell)
    yield from (_fault(fault, shell) for fault in report["faults"])
    yield from _expiring_waivers(report["waivers"], shell)


class _Command(NamedTuple):
    """A command that `hdr review` can carry out too."""

    command: str
    effect: str
    action: model.Action
    paths: Sequence[str] = ()


def _need(
    kind: str,
    title: str,
    subject: str,
    detail: str,
    root: str,
    *actions: tuple[str, str] | _Command,
    **origin: Unpack[model.NeedOrigin],
) -> Need:
    """Each action is a command and what it does."""
    commands = [model.SuggestedCommand(command=each[0], effect=each[1]) for each in actions]
    for command, each in zip(commands, actions, strict=True):
        if isinstance(each, _Command):
            command["action"], command["paths"] = each.action, list(each.paths)
    return Need(
        kind=kind, title=title, subject=subject, detail=detail, root=root, commands=commands, **origin
    )


def _damaged_journals(problems: list[model.JournalProblem]) -> Iterator[Need]:
    first_of_each = {problem["session"]: problem for problem in problems[::-1] if is_damage(problem)}
    for session, problem in first_of_each.items():
        detail = f"Line {problem['line']}: {problem['message']}. What it records may be wrong or incomplete."
        action = (problem["command"], "see every place")
        yield _need("journal", "Damaged journal", session, detail, "", action)


def _project_problems(status: ProjectStatus, shell: ReaderShell) -> Iterator[Need]:
    root, name = status.root, shell.short_path(status.root)
    if status.is_off:
        action = (shell.hdr_command(root, "on"), "guard it again")
        yield _need("off", "hdr is switched off", name, "Nothing is judged or recorded there.", root, action)
    if status.policy_problems:
        action = (shell.hdr_command(root, "validate"), "see every problem")
        yield _need("policy", "The policy does not load", "", status.policy_problems[0], root, action)
    elif changes := status.unaccepted_changes:
        accept = _Command(
            shell.hdr_command(root, "accept", "--policy"), "review and accept it", "accept-policy"
        )
        yield _need(
            "policy", "A policy change waits for your approval", "", short_list(changes), root, accept
        )
    for failure in status.failures:
        action = (shell.hdr_command(root, "doctor"), "find the cause")
        yield _need("unknown", "The present state is unknown", name, failure, root, action)


def _accept_paths(shell: ReaderShell, root: str, paths: list[str], effect: str) -> _Command:
    return _Command(shell.hdr_command(root, "accept", paths=paths), effect, "accept-paths", paths)


def _finding(group: FindingGroup, shell: ReaderShell) -> Need:
    root, paths, detail = group.root, paths_or_folders(group.paths), f"{group.id}: {group.message}"
    accept = _accept_paths(shell, root, paths or ["."], "keep the change")
    if not paths:
        return _need("finding", "Open finding", "", detail, root, accept)
    restore = _Command(shell.hdr_command(root, "restore", paths=paths), "put it back", "restore", paths)
    return _need("finding", "Open finding", short_list(group.paths), detail, root, restore, accept)


def _lost_files(gaps: list[str]) -> Iterator[Need]:
    suffix = f" ({IGNORED_AND_GONE})"
    if paths := [gap.removesuffix(suffix) for gap in gaps if gap.endswith(suffix)]:
        detail, action = "Git ignored it, and no snapshot held all of it.", ("hdr log", "see which call ran")
        yield _need("lost", "Gone, with no copy", short_list(paths), detail, "", action)


def _notice(row: NoticeRow, shell: ReaderShell) -> Need:
    root, code, step = row["root"], row["code"], row["step"]
    actions: list[tuple[str, str] | _Command] = []
    for command in row["commands"]:
        words, paths = command["words"], command.get("paths", [])
        if words[:1] == ["hdr"]:
            line, effect = shell.hdr_command(root, *words[1:], paths=paths), command["effect"]
            action = _STEP_ACTIONS.get(words[1]) if str(step) in words else None
            actions.append(_Command(line, effect, action, paths) if action else (line, effect))
        else:
            actions.append((shell.command_at(root, " ".join(map(quote, words + paths))), command["effect"]))
    actions.append(_Command(shell.hdr_command(root, "accept", code), "leave it as it is", "accept-notice"))
    origin = model.NeedOrigin(code=code, session=row["session"], step=step, paths=row["paths"])
    return _need(row["kind"], row["title"], row["subject"], row["message"], root, *actions, **origin)


def _question(call: model.StoppedCall, shell: ReaderShell) -> Need:
    root, code, step = call["root"], call["code"], str(call["step"])
    actions = [
        _Command(
            shell.hdr_command(root, "accept", code),
            f"let it through {WHILE_SCRIPT_STAYS}"
            if WHILE_SCRIPT_STAYS in call["reason"]
            else "let it through once; add --for 2h for a whole job",
            "approve",
        ),
        _Command(shell.hdr_command(root, "decline", code), "say no; add --why TEXT for the agent", "decline"),
        _Command(
            shell.hdr_command(root, "diff", step, "--session", call["session"]),
            "see what it would do",
            "diff",
        ),
    ]
    # The reason was written for the agent: its opening and its advice are of no use here.
    why = call["reason"].partition("Instead:")[0].split("). ", 1)[-1].strip()
    detail = ": ".join(filter(None, [", ".join(call["rules"]), why]))
    title = (
        "Asked in an earlier turn; the agent has since gone on without it"
        if call["passed_over"]
        else "Asked for your approval"
    )
    origin = model.NeedOrigin(code=code, session=call["session"], step=call["step"])
    return _need("question", title, call["summary"], detail, root, *actions, **origin)


def _weakened_tests(tests: list[model.WeakenedRow], shell: ReaderShell) -> Iterator[Need]:
    by_step: dict[tuple[str, str, str, int | None], list[str]] = {}
    for test in tests:
        if test["status"] == "open":
            text = f"{test['test']}: {test['how']}" if test["test"] else test["how"]
            by_step.setdefault((test["root"], test["session"], test["path"], test["step"]), []).append(text)
    for (root, session, path, step), texts in by_step.items():
        arguments = [str(step) if step else "--all", "--session", session]
        see = _Command(
            shell.hdr_command(root, "diff", *arguments, paths=[path]), "see the change", "diff", [path]
        )
        undo = _Command(
            shell.hdr_command(root, "undo", *arguments, paths=[path]), "take it back", "undo", [path]
        )
        keep = _accept_paths(shell, root, [path], "keep the change")
        title = "Weakened tests" if len(texts) > 1 else "Weakened test"
        yield _need(
            "weakened", title, path, short_list(texts), root, see, undo, keep, session=session, step=step
        )


def _not_checked(row: model.NotCheckedRow, shell: ReaderShell) -> Need:
    root, paths, session = row["root"], [row["path"]], row["session"]
    line = shell.hdr_command(root, "diff", "--all", "--session", session, paths=paths)
    see, keep = _Command(line, "see the change", "diff", paths), _accept_paths(shell, root, paths, "keep it")
    detail = f"{row['rule']}: {row['why']}"
    return _need("unchecked", "Not checked", row["path"], detail, root, see, keep, session=session, step=None)


def _unmet_checks(
    checks: list[model.CheckRow], statuses: list[ProjectStatus], shell: ReaderShell
) -> Iterator[Need]:
    """A check that was not due, was dismissed, ended with its task or left the policy needs nobody."""
    commands_by_root = {status.root: status.check_commands for status in reversed(statuses)}
    for check in checks:
        in_force = commands_by_root.get(check["root"])
        is_unmet = check["status"] != "passed" and check.get("due", True) and not check.get("dismissed")
        if is_unmet and (in_force is None or check["command"] in in_force):
            title = _CHECK_TITLES.get(check["status"], "Check's result unknown")
            detail = "That was its state when the session stopped. hdr does not see your own runs of it."
            action = (shell.command_at(check["root"], check["command"]), "see whether it passes now")
            line = shell.hdr_command(check["root"], "accept", "--check", check["id"])
            dismiss = _Command(line, "dismiss it", "dismiss-check")
            yield _need("check", title, check["id"], detail, check["root"], action, dismiss)


def _unguarded_sessions(sessions: list[model.UnguardedSession], shell: ReaderShell) -> Iterator[Need]:
    for harness in dict.fromkeys(session["harness"] for session in sessions):
        found = [session for session in sessions if session["harness"] == harness]
        partly = ", at least in part" if any(session["partly"] for session in found) else ""
        title = f"{pluralize(len(found), f'{harness} session')} ran without hdr{partly}"
        root, id = found[-1]["root"], found[-1]["id"]
        doctor = (shell.hdr_command(root, "doctor"), "find out why")
        replay = (shell.hdr_command(root, "replay", "--transcripts", "--session", id), "judge its calls now")
        yield _need("unguarded", title, "", "What changed then is unknown.", root, doctor, replay)


def _fault(fault: model.FaultRow, shell: ReaderShell) -> Need:
    action = (shell.hdr_command(fault["root"], "doctor"), "find the cause")
    return _need("fault", "hdr itself failed", fault["part"], fault["message"], fault["root"], action)


def _expiring_waivers(waivers: list[model.WaiverRow], shell: ReaderShell) -> Iterator[Need]:
    soon = (date.today() + timedelta(days=_URGENT_DAYS)).isoformat()
    for waiver in waivers:
        if waiver["uses"] and waiver["expiring"] and str(waiver["expires"]) <= soon:
            detail = f"Its last day is {waiver['expires']}: {waiver['justification']}"
            action = (shell.hdr_command(waiver["root"], "waive", "--help"), "renew it, or let it lapse")
            yield _need(
                "waiver",
                "A waiver that is in use expires soon",
                waiver["rule"],
                detail,
                waiver["root"],
                action,
            )
