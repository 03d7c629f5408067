"""`hdr init`."""

import sys
from dataclasses import asdict

import click

from hdr.cli.common import agent_variable, current_workspace, json_option, print_json, say, say_error
from hdr.cli.install import HARNESS_CHOICE, show_result
from hdr.harnesses import NAMES, all_facts
from hdr.harnesses.profile import all_profiles
from hdr.install import setup
from hdr.install.starter import Starter, write_starter_policy
from hdr.policy.active import active_policy
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_COMMIT_ADVICE = (
    "Commit these files to guard every clone. Where hdr is not installed, the hooks refuse each call "
    "and say how to install it."
)


def _show_starter(workspace: Workspace, starter: Starter, strict: bool) -> None:
    say("Policy", bold=True)
    for file in (starter.policy, *starter.records):
        say(f"  {file.action:9} {workspace.relative(file.path)}")
    for offer in starter.offers:
        say(f"  {'on' if strict else 'offered':9} {offer.title}")
    if starter.offers and not strict:
        say("  `hdr init --strict` switches these on.")


@click.command()
@click.option(
    "--harness",
    "harnesses",
    type=HARNESS_CHOICE,
    multiple=True,
    help="Register with this harness. May be repeated. The default is each one that is present.",
)
@click.option("--strict", is_flag=True, help="Switch those rules on, and ask before merges and posts.")
@json_option
def init(harnesses: tuple[str, ...], strict: bool, as_json: bool) -> None:
    """Guard this repository: write a policy and register the hooks.

    The policy offers, as comments, the rules that fit the repository's files.
    An existing policy and other people's hooks stay as they are, so it is safe to run again.
    """
    workspace = current_workspace()
    by_person = not agent_variable()
    starter = write_starter_policy(workspace, by_person=by_person, strict=strict)
    notes = [f"The policy does not load: {problem}" for problem in active_policy(workspace).problems]
    if starter.left_to_add:
        notes.append(
            f"The policy exists, so it stays as it is. These rules would fit:\n{starter.left_to_add}"
        )
    present = (profile.facts.name for profile in all_profiles() if setup.is_present(workspace, profile))
    chosen = list(dict.fromkeys(harnesses or present))
    if not chosen:
        chosen = [NAMES[0]]
        title = all_facts()[NAMES[0]].title
        notes.append(f"No harness was found, so {title} is assumed. --harness names another.")
    registered, errors = [], []
    for harness in chosen:
        try:
            registered.append(setup.Installer(workspace, harness, "project").install(by_person=by_person))
        except HdrError as error:
            errors.append(error)
    if advice := setup.path_advice(workspace):
        notes.append(advice)
    if as_json:
        done = {"policy": asdict(starter.policy), "harnesses": [asdict(each) for each in registered]}
        offered = {
            "offers": [each.title for each in starter.offers],
            "records": [*map(asdict, starter.records)],
        }
        print_json({**done, **offered, "notes": notes, "errors": [str(error) for error in errors]})
    else:
        _show_starter(workspace, starter, strict)
        for each in registered:
            show_result(workspace, each)
        for note in notes:
            say(note, colour="yellow")
        if any(file.action != "unchanged" for each in registered for file in each.files):
            say(_COMMIT_ADVICE)
            say("To protect the files outside this project too, see `hdr sandbox --help`.")
    for failure in errors:
        say_error(failure)
    sys.exit(max((error.exit_status for error in errors), default=0))
