"""`hdr accept`."""

import os

import click

from hdr.checks.guarded.findings import accept_path
from hdr.checks.registry import checks_of
from hdr.cli.common import (
    current_workspace,
    json_option,
    print_json,
    record,
    require_person,
    resolve_argument,
    say,
)
from hdr.policy.active import accept_policy, active_policy
from hdr.policy.pending import pending
from hdr.policy.sources import DECISIONS_FOLDER, project_policy_path, user_policy_path
from hdr.state.questions import Questions, is_code
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace

Accepted = dict[str, object]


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
    accepted = [_policy(workspace)] if policy else []
    try:
        for subject in subjects:
            names_file = os.path.lexists(resolve_argument(workspace, subject))
            is_path = names_file or not is_code(subject)
            accepted.append(_path(workspace, subject) if is_path else _code(workspace, subject.lower()))
    finally:
        if as_json:
            print_json({"accepted": accepted})
        for each in () if as_json else accepted:
            say(str(each["message"]))


def _code(workspace: Workspace, code: str) -> Accepted:
    ask = Questions(workspace.state).approve(code)
    if ask is None:
        hint = "A code works once and lasts a week. Let the agent try again for a new one."
        raise HdrError(f"no call is waiting under the code {code}", hint=hint)
    entry = {"what": "code", "subject": code, "rules": ask["rules"]}
    Session(workspace.state, ask["session"]).record(ask["root"], [{"type": "accept", **entry}])
    stakes = f"\n  concerning {short_list(ask['paths'], 20)}" if ask["paths"] else ""
    message = f"Approved once: {ask['summary']}\n  in {ask['cwd']}{stakes}\nTell the agent to try it again."
    return {**entry, "message": message}


def _path(workspace: Workspace, subject: str) -> Accepted:
    workspace.require_tree()
    path = resolve_argument(workspace, subject)
    with workspace.tree_state.lock():
        rules = sorted({rule for check in checks_of(workspace) for rule in check.accept(path)})
    name = workspace.relative(path)
    if not rules and not os.path.lexists(path):
        hint = "`hdr check` lists the open findings, and `hdr report` the waiting codes."
        raise HdrError(f"{subject} is neither a waiting code nor a file with a finding", hint=hint)
    entry = {"what": "path", "subject": name, "rules": rules}
    if not rules:
        return {**entry, "message": f"No finding is open on {name}."}
    record(workspace, [{"type": "accept", **entry}])
    waits = name.startswith(".hdr") and active_policy(workspace).has_unaccepted_changes
    later = " What it loosens waits for `hdr accept --policy`." if waits else ""
    return {**entry, "message": f"Accepted {name} as it now is.{later}"}


def _policy(workspace: Workspace) -> Accepted:
    with workspace.tree_state.lock():
        changes, differs = pending(workspace), active_policy(workspace).has_unaccepted_changes
        if workspace.tree:
            for path in (
                project_policy_path(workspace),
                user_policy_path(workspace),
                f"{workspace.root}/{DECISIONS_FOLDER}",
            ):
                accept_path(workspace, path)
        accept_policy(workspace)
    entry = {"what": "policy", "subject": "; ".join(changes), "rules": []}
    if not changes and not differs:
        return {**entry, "message": "Nothing in the policy was waiting."}
    record(workspace, [{"type": "accept", **entry}])
    return {**entry, "message": "\n  ".join(["Accepted the policy" + (":" if changes else "."), *changes])}
