"""`hdr waive`."""

import datetime
import os
import re

import click

from hdr.checks.guarded import close_findings
from hdr.checks.guarded.open_findings import open_findings
from hdr.cli.common import (
    current_workspace,
    json_option,
    print_json,
    require_person,
    resolve_argument,
    say,
    write_to_journal,
)
from hdr.policy.editing import NewWaiver, add_waiver
from hdr.policy.path_patterns import escape_wildcards
from hdr.policy.sources import PROJECT_FILE
from hdr.util.errors import HdrError
from hdr.workspace import Workspace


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
    """Make an exception to a rule, for some paths or commands or all.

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
    name = escape_wildcards(workspace.relative(absolute))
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
