"""`hdr install`, and what `hdr init` and `hdr uninstall` share with it."""

from dataclasses import asdict

import click

from hdr.cli.common import agent_variable, current_workspace, json_option, print_json, require_person, say
from hdr.harnesses import NAMES, all_facts
from hdr.harnesses.profile import InstallScope
from hdr.install import setup
from hdr.workspace import Workspace

HARNESS_CHOICE = click.Choice(NAMES, case_sensitive=False)
force_option = click.option(
    "--force", is_flag=True, help="If you edited hdr's plugin file, keep a copy and go on."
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
