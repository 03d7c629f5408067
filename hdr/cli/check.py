"""`hdr check`: for people, Git hooks and CI."""

import sys

import click

from hdr.checks.results import POLICY
from hdr.ci import formats
from hdr.ci.run import check_branch, check_staged, check_work_tree
from hdr.cli.common import current_workspace, json_option, print_json, say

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
@click.option("--format", "form", type=_FORMATS, help="How to print the result. The default is text.")
@json_option
def check(base: str | None, staged: bool, allow: tuple[str, ...], form: str | None, as_json: bool) -> None:
    """Check the work tree, the staged changes or a branch.

    By default it lists the open findings, and checks every decision and the policy. With --base or --staged
    it needs none of hdr's state, so it works in a fresh clone. The exit status is 1 if there is a finding.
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
