"""`hdr init`."""

from dataclasses import asdict

import click

from hdr.cli.common import agent_variable, current_workspace, json_option, print_json, say
from hdr.cli.install import HARNESS_CHOICE, show_result
from hdr.harnesses.registry import NAMES, all_facts, all_profiles
from hdr.install.setup import install, is_present, path_advice, write_starter_policy
from hdr.policy.active import active_policy
from hdr.policy.sources import PROJECT_FILE
from hdr.util.errors import HdrError

_COMMIT_ADVICE = (
    "Commit these files to guard every clone. Where hdr is not installed, the hooks then refuse each call."
)


@click.command()
@click.option(
    "--harness",
    "harnesses",
    type=HARNESS_CHOICE,
    multiple=True,
    help="Register with this harness. Repeat it for several. Default: those that are present.",
)
@json_option
def command(harnesses: tuple[str, ...], as_json: bool) -> None:
    """Guard this repository: write a policy and register the hooks.

    An existing policy and other people's hooks stay as they are, so it is safe to run again.
    """
    workspace = current_workspace()
    by_person = not agent_variable(workspace)
    policy = write_starter_policy(workspace, by_person=by_person)
    notes = [f"The policy does not load: {problem}" for problem in active_policy(workspace).problems]
    chosen = list(dict.fromkeys(harnesses))
    chosen = chosen or [profile.facts.name for profile in all_profiles() if is_present(workspace, profile)]
    if not chosen:
        chosen = [NAMES[0]]
        title = all_facts()[NAMES[0]].title
        notes.append(f"No harness was found, so {title} is assumed. --harness names another.")
    registered, errors = [], []
    for harness in chosen:
        try:
            registered.append(install(workspace, harness, "project", by_person=by_person))
        except HdrError as error:
            errors.append(error)
    if advice := path_advice(workspace):
        notes.append(advice)
    if as_json:
        done = {"policy": asdict(policy), "harnesses": [asdict(each) for each in registered]}
        print_json({**done, "notes": notes, "errors": [str(error) for error in errors]})
    else:
        say("Policy", bold=True)
        say(f"  {policy.action:9} {PROJECT_FILE}")
        for each in registered:
            show_result(workspace, each)
        for note in notes:
            say(note, colour="yellow")
        if any(file.action != "unchanged" for each in registered for file in each.files):
            say(_COMMIT_ADVICE)
    for failure in errors:
        say("\n".join(filter(None, [f"hdr: {failure.message}", failure.hint])), err=True)
    if errors:
        raise click.exceptions.Exit(max(error.exit_status for error in errors))
