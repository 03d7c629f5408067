"""`hdr uninstall`."""

from dataclasses import asdict

import click

from hdr.cli.common import current_workspace, json_option, print_json, require_person, say
from hdr.cli.install import HARNESS_CHOICE, chosen_scopes, force_option, show_result
from hdr.harnesses.profile import InstallScope
from hdr.harnesses.registry import all_facts
from hdr.install.setup import uninstall


@click.command()
@click.argument("harness", type=HARNESS_CHOICE)
@click.option("--user", is_flag=True, help="Only your own registration.")
@click.option("--project", is_flag=True, help="Only this project's registration.")
@force_option
@json_option
def command(harness: str, user: bool, project: bool, force: bool, as_json: bool) -> None:
    """Remove hdr from a harness.

    With neither --user nor --project, both registrations go. Other hooks, the policy and hdr's
    records stay.
    """
    workspace = current_workspace()
    require_person(workspace, "hdr uninstall")
    both: list[InstallScope] = ["user", "project"] if workspace.tree else ["user"]
    changed = []
    for scope in chosen_scopes(user, project) or both:
        if (removal := uninstall(workspace, harness, scope, force=force)).files:
            changed.append(removal)
            if not as_json:
                show_result(workspace, removal)
    if as_json:
        print_json({"removed": [asdict(removal) for removal in changed]})
    elif not changed:
        say(f"hdr is not registered with {all_facts()[harness].title} there, so nothing changed.")
