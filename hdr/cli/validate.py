"""`hdr validate`."""

import datetime
import sys
from pathlib import Path

import click

from hdr.checks.guarded.compare_files import notice_policy_from_git
from hdr.cli.common import current_workspace, json_option, print_json, resolve_argument, say
from hdr.gate.compiled_policy import Policy
from hdr.policy.changes import pending_changes
from hdr.policy.compile import compile_policy
from hdr.policy.decision_records import symlink_problems
from hdr.policy.document import schema
from hdr.policy.loosening import describe_waiver
from hdr.policy.problems import PolicyError, Problem
from hdr.policy.sources import PROJECT_FILE, read_sources, with_policy_text
from hdr.util.text import pluralize


@click.command()
@click.argument("file", required=False)
@click.option("--schema", "show_schema", is_flag=True, help="Print the policy's JSON schema, for an editor.")
@json_option
def validate(file: str | None, show_schema: bool, as_json: bool) -> None:
    """Check the policy files and decision records for mistakes.

    FILE is checked in place of the project's policy. The exit status is 1 if there is a mistake.
    """
    if show_schema:
        print_json(schema())
        return
    workspace = current_workspace()
    notice_policy_from_git(workspace)
    sources = read_sources(workspace)
    if file:
        sources = with_policy_text(workspace, sources, Path(resolve_argument(workspace, file)).read_bytes())
    policy, notes = None, []
    try:
        policy = compile_policy(sources)
        problems = [Problem(**remark) for remark in policy.remarks]
        problems += symlink_problems(workspace.root, policy.decisions)
        notes = _expired_waivers(policy)
        waiting = [] if file else pending_changes(workspace)
        notes += [f"Waits for `hdr accept --policy`: {change}." for change in waiting]
    except PolicyError as error:
        problems = list(error.problems)
    if file:
        problems = [Problem(file, p.line, p.cause) if p.file == PROJECT_FILE else p for p in problems]
    if as_json:
        print_json({"valid": not problems, "problems": [each._asdict() for each in problems], "notes": notes})
    else:
        for problem in problems:
            say(str(problem), colour="red")
        for note in notes:
            say(note, colour="yellow")
        if policy and not problems:
            say(_summary(policy, has_file=sources.project is not None))
    sys.exit(1 if problems else 0)


def _expired_waivers(policy: Policy) -> list[str]:
    today = datetime.date.today().isoformat()
    return [
        f"The waiver of {describe_waiver(waiver.fields)} expired on {waiver.expires} and no longer applies."
        for waiver in policy.waivers
        if waiver.has_expired(today)
    ]


def _summary(policy: Policy, *, has_file: bool) -> str:
    origins = [rule.origin for rule in policy.rules]
    parts = [
        pluralize(origins.count("pack"), "built-in rule"),
        pluralize(origins.count("project") + origins.count("user"), "rule") + " of your own",
        pluralize(len(policy.waivers), "waiver"),
        pluralize(len(policy.done), "check"),
        pluralize(len(policy.decisions), "decision"),
    ]
    if "admin" in origins:
        parts.insert(1, pluralize(origins.count("admin"), "rule") + " of the administrator's")
    if policy.data["programs"]:
        parts.append(pluralize(len(policy.data["programs"]), "program"))
    missing = "" if has_file else f" There is no {PROJECT_FILE}; `hdr init` writes one."
    return f"The policy is valid: {', '.join(parts)}.{missing}"
