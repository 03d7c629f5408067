"""A person's answers to a stopped call: `hdr accept CODE` and `hdr decline CODE`."""

import re
import time
from typing import TypedDict

import click

from hdr.cli.common import current_workspace, json_option, print_json, require_person, say
from hdr.secrets.masking import redact
from hdr.state.accepted_scripts import AcceptedScripts
from hdr.state.answers import Answer, Answers
from hdr.state.notices import approval_notice
from hdr.state.questions import Question, Questions
from hdr.state.records import AcceptRecord, Record
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MAX_SECONDS = 30 * 86400


class Accepted(TypedDict):
    what: str
    subject: str
    rules: list[str]
    message: str


def accepted(record: AcceptRecord, message: str) -> Accepted:
    return Accepted(what=record["what"], subject=record["subject"], rules=record["rules"], message=message)


def parse_duration(text: str) -> float:
    """The seconds in a span such as `2h` or `1h30m`."""
    spelled = text.lower().replace(" ", "")
    parts = re.findall(r"(\d{1,9}(?:\.\d+)?)(s(?:ec)?|m(?:in)?|h(?:ours?|r)?|d(?:ays?)?)", spelled)
    seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in parts)
    if not seconds or "".join(map("".join, parts)) != spelled:
        raise HdrError(
            f"hdr does not understand the length of time {text!r}", hint="Give a span, such as 30m, 2h or 1d."
        )
    if seconds > _MAX_SECONDS:
        raise HdrError(f"{text} is more than 30 days", hint="`hdr waive` lifts a rule for longer.")
    return seconds


def approve_call(workspace: Workspace, code: str, seconds: float = 0) -> Accepted:
    """Let a stopped call through once or, with `seconds`, all calls like it for that long."""
    questions = Questions(workspace.state)
    question = waiting_call(workspace, code)
    answers = Answers(Workspace(question["root"], workspace.environ).tree_state)
    record = AcceptRecord(type="accept", what="code", subject=code, rules=question["rules"])
    records: list[Record] = [record]
    how_long = "once"
    if seconds:
        if not (subjects := question.get("subjects")):
            hint = "Accept it once, or let the agent try again first."
            raise HdrError(f"an older hdr stored the call {code}, so --for cannot cover it", hint=hint)
        answer = Answer(
            code=code, summary=question["summary"], subjects=subjects, until=time.time() + seconds
        )
        answers.replace(code, answer)
        questions.close_covered(question["root"], subjects, "approved")
        notice = approval_notice(answer)
        records.append(notice.record("open"))
        how_long = (
            f"until {time.strftime('%Y-%m-%d %H:%M', time.localtime(answer['until']))}, in any spelling"
        )
    else:
        _waiting(questions.approve(code), code)
        answers.replace(code, None)
        if keys := question.get("script_keys"):
            AcceptedScripts(workspace.state, question["root"]).add(keys)
            how_long = "until the script changes"
    Session(workspace.state, question["session"]).record(question["root"], records)
    end = f"\n`hdr decline {code}` ends that early." if seconds else ""
    return accepted(
        record, f"Approved {how_long}: {describe_call(question)}\nTell the agent to try it again.{end}"
    )


def decline_call(workspace: Workspace, code: str, why: str = "") -> Accepted:
    questions = Questions(workspace.state)
    question = _waiting(questions.close(code, "declined"), code)
    project = Workspace(question["root"], workspace.environ)
    why = redact(" ".join(why.split()), project)
    answer = Answer(code=code, summary=question["summary"], subjects=question.get("subjects", []), why=why)
    Answers(project.tree_state).replace(code, answer)
    if keys := question.get("script_keys"):
        AcceptedScripts(workspace.state, question["root"]).remove(keys)
    record = AcceptRecord(type="accept", what="declined", subject=code, rules=question["rules"], why=why)
    Session(workspace.state, question["session"]).record(question["root"], [record])
    heard = "your reason" if why else "that you said no"
    return accepted(
        record, f"Declined: {describe_call(question)}\nAn agent that tries it again hears {heard}."
    )


def waiting_call(workspace: Workspace, code: str) -> Question:
    return _waiting(Questions(workspace.state).find(code), code)


def _waiting(question: Question | None, code: str) -> Question:
    if question is None:
        hint = "A code works once and lasts a week. Let the agent try again for a new one."
        raise HdrError(f"no call is waiting under the code {code}", hint=hint)
    return question


def describe_call(question: Question) -> str:
    paths = f"\n  concerning {short_list(question['paths'], 20)}" if question["paths"] else ""
    return f"{question['summary']}\n  in {question['cwd']}{paths}"


@click.command()
@click.argument("codes", nargs=-1, required=True, metavar="CODE...")
@click.option("--why", default="", metavar="TEXT", help="The reason, for an agent that tries again.")
@json_option
def decline(codes: tuple[str, ...], why: str, as_json: bool) -> None:
    """Say no to a stopped call.

    The call no longer needs you. An agent that tries it again, in any session, is refused and told your
    reason. `hdr accept CODE` still lets it through.
    """
    workspace = current_workspace()
    require_person("hdr decline")
    declined = []
    try:
        for code in codes:
            declined.append(decline_call(workspace, code.lower(), why))
    finally:  # what was declined before an error is still reported
        if as_json:
            print_json({"declined": declined})
        for each in [] if as_json else declined:
            say(each["message"])
