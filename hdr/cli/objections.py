"""The answers to an objection of hdr: `restore` the file, `accept` the change, or `waive` the rule."""

import datetime
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from hdr.checks import notify
from hdr.checks.done.dismiss import dismiss
from hdr.checks.guarded import close_findings
from hdr.checks.guarded.guarded_paths import GuardedPaths
from hdr.checks.guarded.open_findings import open_findings
from hdr.checks.registry import checks_of
from hdr.cli.answers import Accepted, accepted, approve_call, parse_duration
from hdr.cli.common import (
    GIT_TIMEOUT,
    Line,
    current_workspace,
    json_option,
    print_json,
    require_person,
    resolve_argument,
    say,
    say_lines,
    write_to_journal,
)
from hdr.policy.active import active_policy
from hdr.policy.changes import NewWaiver, accept_policy, add_waiver, pending_changes
from hdr.policy.sources import DECISIONS_FOLDER, PROJECT_FILE, project_policy_path, user_policy_path
from hdr.repo import find_root
from hdr.state.notices import OpenNotices
from hdr.state.questions import is_code
from hdr.state.records import AcceptRecord
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.workspace import Workspace

_RESTORE_MESSAGES = {
    "restored": "Restored {path}.",
    "removed": "Removed {path}, which was not there before.",
    "unchanged": "Nothing to restore: no finding is open on {path}.",
}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@json_option
def restore(paths: tuple[str, ...], as_json: bool) -> None:
    """Put guarded files back as they were last accepted.

    A folder stands for every open finding in it. What is there now is kept, and the output says where.
    An agent may run this.
    """
    workspace = current_workspace()
    by_root: dict[str, list[str]] = {}
    for path in [resolve_argument(workspace, path) for path in paths]:
        by_root.setdefault(_root_of(workspace, path), []).append(path)
    results = [
        result
        for root, named in by_root.items()
        for result in close_findings.restore(Workspace(root, workspace.environ, GIT_TIMEOUT), named)
    ]
    if as_json:
        print_json({"files": [asdict(result) for result in results]})
    say_lines(line for line in restored_lines(results) if line.err or not as_json)
    if any(result.problem for result in results):
        sys.exit(2)


def restored_lines(results: list[close_findings.RestoredFile]) -> Iterator[Line]:
    for result in results:
        if result.problem:
            yield Line(f"hdr: cannot restore {result.path}: {result.problem}", err=True)
        else:
            yield Line(_RESTORE_MESSAGES[result.action].format(path=result.path))
        if result.displaced:
            yield Line(f"  The content that was there is kept in {result.displaced}")


def _root_of(workspace: Workspace, path: str) -> str:
    """Return the work tree of a path. The user's settings count as this one's, even in another repository."""
    root = find_root(path) or workspace.root
    if root != workspace.root and workspace.relative(path) in GuardedPaths(workspace).core_files:
        return workspace.root
    return root


@click.command()
@click.argument("subjects", nargs=-1, metavar="[CODE|PATH]...")
@click.option("--for", "duration", metavar="SPAN", help="Allow calls like CODE's for this long: 30m, 2h, 1d.")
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
    hdr accept CODE        lets the call that was given this code through, once
                           (a committed script's command, until the script changes),
                           or takes the notice with this code off the list
    hdr accept PATH        closes the finding on a file, and keeps the file as it is
    hdr accept --policy    puts the policy's rewrites and loosenings in force
    hdr accept --check ID  takes an unmet check off the list, until its files change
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


@click.command()
@click.argument("rule")
@click.option("--justification", "--why", "-j", required=True, help="Why the rule does not apply here.")
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="Only this path. May be repeated.")
@click.option("--command", "commands", multiple=True, help="Only this command. May be repeated.")
@click.option("--expires", metavar="WHEN", help="The last day: 2030-06-30, or 14d from today.")
@click.option("--user", "for_user", is_flag=True, help="Write to your own policy, not the project's.")
@json_option
def waive(
    rule: str,
    justification: str,
    paths: tuple[str, ...],
    commands: tuple[str, ...],
    expires: str | None,
    for_user: bool,
    as_json: bool,
) -> None:
    """Lift a rule, for some paths or commands or as a whole.

    \b
    Example:
      hdr waive frozen-spec --path spec/draft.md --why "Still being drafted." --expires 14d
    """
    workspace = current_workspace()
    require_person("hdr waive")
    if not justification.strip():
        raise HdrError("a waiver needs a justification", hint="Say why with --justification.")
    patterns = [_waiver_pattern(workspace, path) for path in paths]
    waiver = NewWaiver(rule, justification.strip(), patterns, list(commands), _last_day(expires))
    with workspace.tree_state.lock():
        is_watched = workspace.tree is not None and not for_user
        is_clean = is_watched and all(PROJECT_FILE not in found.paths for found in open_findings(workspace))
        file = add_waiver(workspace, waiver, for_user=for_user)
        if is_clean:  # then this edit is the only change, and must not become a finding
            close_findings.accept_path(workspace, file)
    subject = f"a waiver of {rule}"
    write_to_journal(workspace, {"type": "accept", "what": "policy", "subject": subject, "rules": []})
    if as_json:
        print_json({**vars(waiver), "expires": waiver.expires and str(waiver.expires), "file": file})
    else:
        scope = f" for {', '.join([*patterns, *commands])}" if patterns or commands else ""
        until = f" until {waiver.expires}" if waiver.expires else ""
        say(f"Waived {rule}{scope}{until}, in {workspace.relative(file)}.")


def _waiver_pattern(workspace: Workspace, path: str) -> str:
    """Turn a path typed from the current directory into a pattern from the project's root."""
    absolute = resolve_argument(workspace, path)
    if path.startswith(("~", "!")) or not (os.path.lexists(absolute) or path.startswith("../")):
        return path
    name = re.sub(r"([\[\]?])", r"\\\1", workspace.relative(absolute))
    return name if "/" in name.lstrip("/") else f"/{name}"


def _last_day(text: str | None) -> datetime.date | None:
    if text is None:
        return None
    today = datetime.date.today()
    try:
        days = re.fullmatch(r"(\d+)d", text)
        day = today + datetime.timedelta(int(days[1])) if days else datetime.date.fromisoformat(text)
    except (ValueError, OverflowError):
        hint = "Write YYYY-MM-DD, or days as in 14d."
        raise HdrError(f"--expires {text} is not a date", hint=hint) from None
    if day < today:
        raise HdrError(f"--expires {text} is in the past, so the waiver would never apply")
    return day
