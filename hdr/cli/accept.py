"""`hdr accept`, whose parts `hdr review` uses too."""

import os

import click

from hdr.checks import notify
from hdr.checks.done.dismiss import dismiss
from hdr.checks.guarded import close_findings
from hdr.checks.registry import checks_of
from hdr.cli.answers import Accepted, accepted, approve_call, parse_duration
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
from hdr.policy.changes import accept_policy, pending_changes
from hdr.policy.sources import DECISIONS_FOLDER, project_policy_path, user_policy_path
from hdr.state.notices import OpenNotices
from hdr.state.questions import is_code
from hdr.state.records import AcceptRecord
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.workspace import Workspace


@click.command()
@click.argument("subjects", nargs=-1, metavar="[CODE|PATH]...")
@click.option("--for", "duration", metavar="SPAN", help="Allow such calls for this long: 30m, 2h, 1d.")
@click.option("--policy", is_flag=True, help="Accept the policy files as they now are.")
@click.option(
    "--check", "checks", multiple=True, metavar="ID", help="Dismiss an unmet check. May be repeated."
)
@json_option
def accept(
    subjects: tuple[str, ...], policy: bool, checks: tuple[str, ...], duration: str | None, as_json: bool
) -> None:
    """Approve a stopped call, a changed file or the policy.

    \b
    hdr accept CODE        allows a stopped call once (a committed script, until
                           it changes), or dismisses a notice
    hdr accept PATH        closes the finding on a file, and keeps the file as it is
    hdr accept --policy    puts the policy's rewrites and loosenings in force
    hdr accept --check ID  dismisses an unmet done check, until its files change
    """
    workspace = current_workspace()
    require_person("hdr accept")
    if not (subjects or policy or checks):
        raise click.UsageError("Name a CODE or a PATH, or give --policy or --check.")
    seconds = parse_duration(duration) if duration else 0
    if seconds and not (subjects and all(map(is_code, subjects))):
        raise click.UsageError("--for goes with a CODE. `hdr waive` lifts a rule for paths.")
    results = [accept_policy_change(workspace)] if policy else []
    try:
        for id in checks:
            results.append(dismiss_check(workspace, id))
        for subject in subjects:
            if is_code(subject) and not os.path.lexists(resolve_argument(workspace, subject)):
                results.append(accept_code(workspace, subject.lower(), seconds))
            else:
                results.append(accept_file(workspace, subject))
    finally:  # what was accepted before an error is still reported
        if as_json:
            print_json({"accepted": results})
        else:
            for each in results:
                say(each["message"])


def dismiss_check(workspace: Workspace, id: str) -> Accepted:
    workspace.require_tree()
    with workspace.tree_state.lock():
        dismiss(workspace, id)
    message = f"Dismissed the check {id}, until the agent changes its files again."
    return Accepted(what="check", subject=id, rules=[], message=message)


def accept_code(workspace: Workspace, code: str, seconds: float) -> Accepted:
    if notice := OpenNotices(workspace.tree_state).find(code):
        with workspace.tree_state.lock():
            notify.close(workspace, notice, "accepted")
        record = AcceptRecord(type="accept", what="code", subject=code, rules=[notice.kind])
        return accepted(record, f"Left as it is: {notice.title}: {notice.subject}")
    return approve_call(workspace, code, seconds)


def accept_file(workspace: Workspace, subject: str) -> Accepted:
    workspace.require_tree()
    path = resolve_argument(workspace, subject)
    with workspace.tree_state.lock():
        closed = {rule for check in checks_of(workspace) for rule in check.accept(path)}
        for notice in OpenNotices(workspace.tree_state).all():
            if notice.paths and all(is_under(f"{workspace.root}/{each}", path) for each in notice.paths):
                notify.close(workspace, notice, "accepted")
                closed.add(notice.kind)
    rules = sorted(closed)
    name = workspace.relative(path)
    if not rules and not os.path.lexists(path):
        hint = "`hdr check` lists the open findings, and `hdr report` the waiting codes."
        raise HdrError(f"{subject} is neither a waiting code nor a file with a finding", hint=hint)
    record = AcceptRecord(type="accept", what="path", subject=name, rules=rules)
    if not rules:
        return accepted(record, f"No finding is open on {name}.")
    write_to_journal(workspace, record)
    waits = name.startswith(".hdr") and active_policy(workspace).has_unaccepted_changes
    later = " What it loosens waits for `hdr accept --policy`." if waits else ""
    return accepted(record, f"Accepted {name} as it now is.{later}")


def accept_policy_change(workspace: Workspace) -> Accepted:
    with workspace.tree_state.lock():
        changes, differs = pending_changes(workspace), active_policy(workspace).has_unaccepted_changes
        if workspace.tree:
            decisions = f"{workspace.root}/{DECISIONS_FOLDER}"
            extended = [f"{workspace.root}/{path}" for path in active_policy(workspace).extended_files]
            for path in (project_policy_path(workspace), user_policy_path(workspace), decisions, *extended):
                close_findings.accept_path(workspace, path)
        accept_policy(workspace)
    record = AcceptRecord(type="accept", what="policy", subject="; ".join(changes), rules=[])
    if not changes and not differs:
        return accepted(record, "Nothing in the policy was waiting.")
    write_to_journal(workspace, record)
    return accepted(record, "\n  ".join(["Accepted the policy" + (":" if changes else "."), *changes]))
