"""`hdr accept`."""

import os
from typing import TypedDict

import click

from hdr.checks.guarded.close_findings import accept_path
from hdr.checks.registry import checks_of
from hdr.cli.common import (
    current_workspace,
    json_option,
    print_json,
    require_person,
    resolve_argument,
    say,
    write_to_journal,
)
from hdr.policy.active import active_policy
from hdr.policy.pending import accept_policy, pending_changes
from hdr.policy.sources import DECISIONS_FOLDER, project_policy_path, user_policy_path
from hdr.state.questions import Questions, is_code
from hdr.state.records import AcceptRecord
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace


class Accepted(TypedDict):
    what: str
    subject: str
    rules: list[str]
    message: str


@click.command("accept")
@click.argument("subjects", nargs=-1, metavar="[CODE|PATH]...")
@click.option("--policy", is_flag=True, help="Accept the policy files as they now are.")
@json_option
def command(subjects: tuple[str, ...], policy: bool, as_json: bool) -> None:
    """Approve a stopped call, a changed file or the policy.

    \b
    hdr accept CODE      lets the call that was given this code through, once
    hdr accept PATH      closes the finding on a file, and keeps the file as it is
    hdr accept --policy  puts the policy's rewrites and loosenings in force
    """
    workspace = current_workspace()
    require_person(workspace, "hdr accept")
    if not subjects and not policy:
        raise click.UsageError("Name a CODE or a PATH, or give --policy.")
    accepted = [_accept_policy(workspace)] if policy else []
    try:
        for subject in subjects:
            if is_code(subject) and not os.path.lexists(resolve_argument(workspace, subject)):
                accepted.append(_accept_code(workspace, subject.lower()))
            else:
                accepted.append(_accept_path(workspace, subject))
    finally:  # what was accepted before an error is still reported
        if as_json:
            print_json({"accepted": accepted})
        else:
            for each in accepted:
                say(each["message"])


def _accept_code(workspace: Workspace, code: str) -> Accepted:
    question = Questions(workspace.state).approve(code)
    if question is None:
        hint = "A code works once and lasts a week. Let the agent try again for a new one."
        raise HdrError(f"no call is waiting under the code {code}", hint=hint)
    record = AcceptRecord(type="accept", what="code", subject=code, rules=question["rules"])
    Session(workspace.state, question["session"]).record(question["root"], [record])
    paths = f"\n  concerning {short_list(question['paths'], 20)}" if question["paths"] else ""
    call = f"{question['summary']}\n  in {question['cwd']}{paths}"
    return _result(record, f"Approved once: {call}\nTell the agent to try it again.")


def _accept_path(workspace: Workspace, subject: str) -> Accepted:
    workspace.require_tree()
    path = resolve_argument(workspace, subject)
    with workspace.tree_state.lock():
        rules = sorted({rule for check in checks_of(workspace) for rule in check.accept(path)})
    name = workspace.relative(path)
    if not rules and not os.path.lexists(path):
        hint = "`hdr check` lists the open findings, and `hdr report` the waiting codes."
        raise HdrError(f"{subject} is neither a waiting code nor a file with a finding", hint=hint)
    record = AcceptRecord(type="accept", what="path", subject=name, rules=rules)
    if not rules:
        return _result(record, f"No finding is open on {name}.")
    write_to_journal(workspace, record)
    waits = name.startswith(".hdr") and active_policy(workspace).has_unaccepted_changes
    later = " What it loosens waits for `hdr accept --policy`." if waits else ""
    return _result(record, f"Accepted {name} as it now is.{later}")


def _accept_policy(workspace: Workspace) -> Accepted:
    with workspace.tree_state.lock():
        changes, differs = pending_changes(workspace), active_policy(workspace).has_unaccepted_changes
        if workspace.tree:
            decisions = f"{workspace.root}/{DECISIONS_FOLDER}"
            for path in (project_policy_path(workspace), user_policy_path(workspace), decisions):
                accept_path(workspace, path)
        accept_policy(workspace)
    record = AcceptRecord(type="accept", what="policy", subject="; ".join(changes), rules=[])
    if not changes and not differs:
        return _result(record, "Nothing in the policy was waiting.")
    write_to_journal(workspace, record)
    return _result(record, "\n  ".join(["Accepted the policy" + (":" if changes else "."), *changes]))


def _result(record: AcceptRecord, message: str) -> Accepted:
    return Accepted(what=record["what"], subject=record["subject"], rules=record["rules"], message=message)
