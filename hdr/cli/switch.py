"""`hdr off` and `hdr on`."""

import click

from hdr.checks.guarded.compare_files import compare_for_command
from hdr.cli.common import current_workspace, json_option, print_json, require_person, say, write_to_journal
from hdr.state.home import ADMIN_POLICY, has_admin_policy, is_off, set_switch
from hdr.util.errors import Refusal


@click.command()
@json_option
def off(as_json: bool) -> None:
    """Stop guarding this project until `hdr on`.

    The hooks stay registered, and let every call pass. What changes meanwhile counts as your own work.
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
