"""The commands that connect hdr with a harness or switch it off, and the `hook` that they register."""

import sys
from dataclasses import asdict

import click

from hdr.checks.guarded.compare_files import compare_for_command
from hdr.cli.common import (
    agent_variable,
    current_workspace,
    json_option,
    print_json,
    require_person,
    say,
    say_error,
    write_to_journal,
)
from hdr.harnesses import NAMES, all_facts
from hdr.harnesses.profile import InstallScope, all_profiles
from hdr.hook import run_hook
from hdr.install import setup
from hdr.install.starter import Starter, write_starter_policy
from hdr.policy.active import active_policy
from hdr.state.home import ADMIN_POLICY, has_admin_policy, is_off, set_switch
from hdr.util.errors import HdrError, Refusal
from hdr.workspace import Workspace

HARNESS_CHOICE = click.Choice(NAMES, case_sensitive=False)
force_option = click.option("--force", is_flag=True, help="Set aside a plugin file that you edited.")
_COMMIT_ADVICE = (
    "Commit these files to guard every clone. Where hdr is not installed, the hooks refuse each call "
    "and say how to install it."
)


def chosen_scopes(user: bool, project: bool) -> list[InstallScope]:
    if user and project:
        raise click.UsageError("Give --user or --project, not both.")
    return ["user"] if user else ["project"] if project else []


def show_result(workspace: Workspace, result: setup.InstallResult) -> None:
    whose = "all your projects" if result.scope == "user" else "this project"
    say(f"{all_facts()[result.harness].title}, for {whose}", bold=True)
    for file in result.files:
        say(f"  {file.action:9} {workspace.relative(file.path)}")
        if file.backup:
            say(f"  Your edited copy is kept as {file.backup}")
    for step in result.steps_left:
        say(f"  {step}", colour="yellow")


def _show_starter(workspace: Workspace, starter: Starter, strict: bool) -> None:
    say("Policy", bold=True)
    for file in (starter.policy, *starter.records):
        say(f"  {file.action:9} {workspace.relative(file.path)}")
    for offer in starter.offers:
        say(f"  {'on' if strict else 'offered':9} {offer.title}")
    if starter.offers and not strict:
        say("  `hdr init --strict` switches these on.")


@click.command()
@click.argument("harness", type=HARNESS_CHOICE)
@click.option("--user", is_flag=True, help="For all your projects (the default).")
@click.option("--project", is_flag=True, help="For this project, in files that can be committed.")
@click.option(
    "--shell-prefix",
    is_flag=True,
    help="Also shorten and mask the output of failed commands (Claude Code on Linux).",
)
@force_option
@json_option
def install(harness: str, user: bool, project: bool, shell_prefix: bool, force: bool, as_json: bool) -> None:
    """Register hdr with a harness.

    Only hdr's own entries change. Run it again after an upgrade to bring them up to date.
    """
    workspace = current_workspace()
    [scope] = chosen_scopes(user, project) or ["user"]
    if force:
        require_person("hdr install --force")
    installer = setup.Installer(workspace, harness, scope)
    result = installer.install(by_person=not agent_variable(), force=force, shell_prefix=shell_prefix)
    if advice := setup.path_advice(workspace):
        result.steps_left.append(advice)
    if as_json:
        print_json(asdict(result))
    else:
        show_result(workspace, result)


@click.command()
@click.option(
    "--harness",
    "harnesses",
    type=HARNESS_CHOICE,
    multiple=True,
    help="Register with this harness. Repeat it for several. Default: those that are present.",
)
@click.option("--strict", is_flag=True, help="Switch on the rules that fit, and ask before outward work.")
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


@click.command()
@json_option
def off(as_json: bool) -> None:
    """Stop guarding this project until `hdr on`.

    The hooks stay registered and answer nothing. What changes meanwhile counts as your own work.
    """
    require_person("hdr off")
    if has_admin_policy():
        hint = "`hdr waive` lifts a rule that the administrator has not set."
        raise Refusal(f"hdr stays on, because an administrator has set a policy in {ADMIN_POLICY}", hint=hint)
    _switch(on=False, as_json=as_json)


@click.command()
@json_option
def on(as_json: bool) -> None:
    """Guard this project again after `hdr off`."""
    _switch(on=True, as_json=as_json)


def _switch(*, on: bool, as_json: bool) -> None:
    workspace = current_workspace()
    with workspace.tree_state.lock():
        changed = is_off(workspace.tree_state) == on
        if changed:
            if workspace.tree:
                compare_for_command(workspace, end_calls=not on)
            set_switch(workspace.tree_state, on=on)
            write_to_journal(workspace, {"type": "switch", "on": on})
    if as_json:
        print_json({"on": on, "changed": changed, "root": workspace.root})
    else:
        advice = "" if on else " `hdr on` turns it on again."
        say(f"hdr is {'on' if on else 'off'} in {workspace.root}.{advice}")


@click.command()
@click.option("--harness", required=True, type=click.Choice(NAMES), help="The harness that is calling.")
def hook(harness: str) -> None:
    """Answer one event of a harness: JSON in, JSON out.

    `hdr install` registers this command. It is not for typing.
    """
    run_hook([harness])
