"""`hdr check` and `hdr validate`: for people, Git hooks and CI."""

import datetime
import sys
from pathlib import Path

import click

from hdr.checks.guarded.compare_files import notice_policy_from_git
from hdr.checks.results import POLICY
from hdr.ci import formats
from hdr.ci.run import check_branch, check_staged, check_work_tree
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

_FORMATS = click.Choice(["text", "json", "github", "sarif"])


@click.command()
@click.option("--base", metavar="REF", help="Judge the change since HEAD forked from REF, by REF's policy.")
@click.option("--staged", is_flag=True, help="Judge the staged changes, by HEAD's policy.")
@click.option(
    "--allow",
    multiple=True,
    metavar="ID",
    help="Let a rule or decision pass; `policy` lets a loosened policy pass. May be repeated.",
)
@click.option("--format", "form", type=_FORMATS, help="How to print the result.  [default: text]")
@json_option
def check(base: str | None, staged: bool, allow: tuple[str, ...], form: str | None, as_json: bool) -> None:
    """Check the work tree, the staged changes or a branch.

    With neither --base nor --staged, it lists the open findings, evaluates every decision and loads the
    policy. With either, it needs none of hdr's state, so it works in a fresh clone.

    Exit status: 0 no finding, 1 a finding, 2 hdr could not do its job.
    """
    if base is not None and staged:
        raise click.UsageError("Give --base or --staged, not both.")
    if base == "":
        raise click.UsageError("--base is empty. Name a branch or a commit, such as origin/main.")
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"Give --json or --format {form}, not both.")
    allowed = {id for given in allow for id in given.replace(",", " ").split()}
    workspace = current_workspace()
    if base:
        report = check_branch(workspace, base, may_fix_policy=POLICY in allowed)
    elif staged:
        report = check_staged(workspace, may_fix_policy=POLICY in allowed)
    else:
        report = check_work_tree(workspace)
    report.allow(allowed)
    if as_json or form == "json":
        print_json(formats.as_json(report))
    elif form == "sarif":
        print_json(formats.as_sarif(report))
    elif form == "github":
        say("\n".join(formats.as_annotations(report)))
    else:
        for line, colour in formats.as_text(report):
            say(line, colour=colour)
    sys.exit(report.exit_status)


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
