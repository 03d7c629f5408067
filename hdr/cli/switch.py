"""`hdr off` and `hdr on`."""

import click

from hdr.checks.guarded.watch import compare_for_command
from hdr.cli.common import current_workspace, json_option, print_json, require_person, say, write_to_journal
from hdr.state.home import is_off, set_switch
from hdr.workspace import Workspace


@click.command()
@json_option
def off(as_json: bool) -> None:
    """Stop guarding this project until `hdr on`.

    The hooks stay registered and answer nothing. What changes meanwhile counts as your own work.
    """
    workspace = current_workspace()
    require_person(workspace, "hdr off")
    _switch(workspace, on=False, as_json=as_json)


@click.command()
@json_option
def on(as_json: bool) -> None:
    """Guard this project again after `hdr off`."""
    _switch(current_workspace(), on=True, as_json=as_json)


def _switch(workspace: Workspace, *, on: bool, as_json: bool) -> None:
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
        state = "on" if on else "off"
        say(f"hdr is {state} in {workspace.root}." + ("" if on else " `hdr on` turns it on again."))
