"""`hdr extend`: takes a shared policy into the project, or brings the copies up to date."""

from dataclasses import asdict

import click

from hdr.cli.common import PATCH_COLOURS, current_workspace, json_option, print_json, require_person, say
from hdr.install import shared_policy
from hdr.policy.changes import pending_changes
from hdr.util.errors import HdrError


@click.command()
@click.argument("source", required=False)
@click.option("--update", is_flag=True, help="Fetch every copied policy again, and show the difference.")
@click.option(
    "--file", default="", metavar="PATH", help="The policy in the repository. The default is policy.toml."
)
@click.option("--ref", default="", help="The branch, tag or commit to copy, now and at each update.")
@click.option("--name", default="", help="Call the copy .hdr/vendor/NAME.toml.")
@json_option
def extend(source: str | None, update: bool, file: str, ref: str, name: str, as_json: bool) -> None:
    """Add a shared policy from a file or a Git repository.

    It is copied to .hdr/vendor/ with its commit, and changes only when you update it.

    \b
    Examples:
      hdr extend git@example.com:acme/policy.git --ref v2
      hdr extend --update
    """
    workspace = current_workspace()
    require_person("hdr extend")
    if source:
        copies = [
            shared_policy.new_copy(workspace, shared_policy.origin_of(workspace, source, file, ref), name)
        ]
    elif not update or file or ref or name:
        raise click.UsageError("Name a SOURCE, or give --update alone.")
    elif not (copies := shared_policy.copies_in(workspace)):
        raise HdrError("the policy extends no file that `hdr extend` copied", hint="Run `hdr extend SOURCE`.")
    shared_policy.copy_in(workspace, copies)
    waiting = pending_changes(workspace)
    if as_json:
        print_json({"copies": [asdict(copy) for copy in copies], "waiting": waiting})
        return
    for copy in copies:
        commit = f" at {copy.origin.commit[:12]}" if copy.origin.commit else ""
        say(f"{copy.action:9} {copy.path}, from {copy.origin.source}{commit}", bold=True)
        for line in copy.diff if copy.action == "updated" else ():
            say(line, colour=PATCH_COLOURS.get(line[:1]))
    for change in waiting:
        say(f"Waits for `hdr accept --policy`: {change}.", colour="yellow")
    if any(copy.diff for copy in copies):
        say("Commit .hdr/ to apply it in every clone and in CI.")
