"""What waits for a person, the most pressing first, each with the commands that settle it."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from hdr.report.journals import HARMLESS
from hdr.report.pending import open_groups
from hdr.report.standing import Standing
from hdr.report.suggest import Place, covering
from hdr.snapshots.model import VANISHED
from hdr.util.text import pluralize, short_list

Item = dict[str, Any]
_URGENT_DAYS = 3


def needs_of(report: Item, questions: list[Item], standings: list[Standing], place: Place) -> list[Item]:
    return [
        *_damage(report["journal_problems"]),
        *[need for standing in standings for need in _of_project(standing, place)],
        *[_finding(finding, place) for finding in open_groups(report["findings"])],
        *_vanished(report["gaps"]),
        *[_question(call, place) for call in questions],
        *_weakened([test for test in report["weakened_tests"] if test["status"] == "open"], place),
        *[_check(check, place) for check in report["checks"] if _is_unmet(check, standings)],
        *_unguarded(report["sessions_without_hdr"], place),
        *[_fault(fault, place) for fault in report["faults"]],
        *[_waiver(waiver, place) for waiver in report["waivers"] if _runs_out(waiver)],
    ]


def _is_unmet(check: Item, standings: list[Standing]) -> bool:
    """One that went with its task, or left the policy, needs nobody."""
    present = (standing.checks for standing in standings if standing.root == check["root"])
    in_force = next(present, None)
    return check["status"] != "passed" and (in_force is None or check["command"] in in_force)


def _runs_out(waiver: Item) -> bool:
    soon = (date.today() + timedelta(days=_URGENT_DAYS)).isoformat()
    return bool(waiver["uses"] and waiver["expiring"] and waiver["expires"] <= soon)


def _need(kind: str, title: str, subject: str, detail: str, root: str, *actions: tuple[str, str]) -> Item:
    """`title` is hdr's own text. `subject` and `detail` may be anyone's."""
    commands = [{"command": command, "effect": effect} for command, effect in actions]
    return {
        "kind": kind,
        "title": title,
        "subject": subject,
        "detail": detail,
        "root": root,
        "commands": commands,
    }


def _damage(problems: list[Item]) -> Iterator[Item]:
    firsts = {problem["session"]: problem for problem in problems[::-1] if problem["kind"] not in HARMLESS}
    for session, problem in firsts.items():
        detail = f"Line {problem['line']}: {problem['message']}. What it records may be wrong or incomplete."
        yield _need(
            "journal", "Damaged journal", session, detail, "", (problem["command"], "see every place")
        )


def _of_project(standing: Standing, place: Place) -> Iterator[Item]:
    root = standing.root
    if standing.is_off:
        detail = "Nothing is judged or recorded there."
        yield _need(
            "off",
            "hdr is switched off",
            place.short(root),
            detail,
            root,
            (place.hdr(root, "on"), "guard it again"),
        )
    if standing.policy_problems:
        action = (place.hdr(root, "validate"), "see every problem")
        yield _need("policy", "The policy does not load", "", standing.policy_problems[0], root, action)
    elif standing.waiting:
        action = (place.hdr(root, "accept", "--policy"), "put it in force")
        yield _need("policy", "A change of the policy waits", "", short_list(standing.waiting), root, action)
    for failure in standing.failures:
        action = (place.hdr(root, "doctor"), "find the cause")
        yield _need("unknown", "The present state is unknown", place.short(root), failure, root, action)


def _finding(finding: Item, place: Place) -> Item:
    root, paths, detail = finding["root"], finding["paths"], f"{finding['id']}: {finding['message']}"
    accept = (place.hdr(root, "accept", paths=covering(paths) or ["."]), "keep the change")
    if not paths:
        return _need("finding", "Open finding", "", detail, root, accept)
    restore = (place.hdr(root, "restore", paths=covering(paths)), "put it back")
    return _need("finding", "Open finding", short_list(paths), detail, root, restore, accept)


def _vanished(gaps: list[str]) -> Iterator[Item]:
    ending = f" ({VANISHED})"
    if paths := [gap.removesuffix(ending) for gap in gaps if gap.endswith(ending)]:
        detail = "Git ignored it, and no snapshot held all of it."
        yield _need(
            "lost", "Gone, with no copy", short_list(paths), detail, "", ("hdr log", "see which call ran")
        )


def _question(call: Item, place: Place) -> Item:
    action = (place.hdr(call["root"], "accept", call["code"]), "let it through once")
    # The reason was written for the agent: its opening and its advice are of no use here.
    why = call["reason"].partition("Instead:")[0].split("). ", 1)[-1].strip()
    detail = ": ".join(filter(None, [", ".join(call["rules"]), why]))
    title = "Asked in an earlier turn, and passed over" if call["passed_over"] else "Asked for your approval"
    return _need("question", title, call["summary"], detail, call["root"], action)


def _weakened(tests: list[Item], place: Place) -> Iterator[Item]:
    by_step: dict[tuple[str, str, str, int | None], list[Item]] = {}
    for test in tests:
        by_step.setdefault((test["root"], test["session"], test["path"], test["step"]), []).append(test)
    for (root, session, path, step), found in by_step.items():
        detail = short_list(
            [f"{test['test']}: {test['how']}" if test["test"] else test["how"] for test in found]
        )
        which = [str(step) if step else "--all", "--session", session]
        see = (place.hdr(root, "diff", *which, paths=[path]), "see the change")
        undo = (place.hdr(root, "undo", *which, paths=[path]), "take it back")
        keep = (place.hdr(root, "accept", paths=[path]), "keep the change")
        yield _need("weakened", "Weakened test" + "s" * (len(found) > 1), path, detail, root, see, undo, keep)


def _check(check: Item, place: Place) -> Item:
    title = {"failed": "Check failed", "not-run": "Check not run"}.get(
        check["status"], "Check's result unknown"
    )
    detail = "That is how the session left it. hdr sees only the agent's runs."
    action = (place.at_root(check["root"], check["command"]), "see whether it passes now")
    return _need("check", title, check["id"], detail, check["root"], action)


def _unguarded(sessions: list[Item], place: Place) -> Iterator[Item]:
    for harness in dict.fromkeys(session["harness"] for session in sessions):
        found = [session for session in sessions if session["harness"] == harness]
        partly = ", at least in part" if any(session["partly"] for session in found) else ""
        title = f"{pluralize(len(found), f'{harness} session')} ran without hdr{partly}"
        root = found[-1]["root"]
        doctor = (place.hdr(root, "doctor"), "find out why")
        replay = (
            place.hdr(root, "replay", "--transcripts", "--session", found[-1]["id"]),
            "judge its calls now",
        )
        yield _need("unguarded", title, "", "What changed then is unknown.", root, doctor, replay)


def _fault(fault: Item, place: Place) -> Item:
    action = (place.hdr(fault["root"], "doctor"), "find the cause")
    return _need("fault", "hdr itself failed", fault["part"], fault["message"], fault["root"], action)


def _waiver(waiver: Item, place: Place) -> Item:
    detail = f"Its last day is {waiver['expires']}: {waiver['justification']}"
    action = (place.hdr(waiver["root"], "waive", "--help"), "renew it, or let it lapse")
    return _need("waiver", "A waiver in use runs out", waiver["rule"], detail, waiver["root"], action)
