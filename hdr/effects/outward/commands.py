"""Names what a command publishes, posts, copies or deploys, by the `[[action]]` entries of the catalogue."""

from __future__ import annotations

from hdr.effects.command_patterns import word_positions
from hdr.effects.invocation import Invocation
from hdr.effects.outward.arguments import is_rehearsal, matches_any, summary
from hdr.effects.outward.deploys import deploy_action, script_action, workflow_action
from hdr.programs.catalogue import word_list
from hdr.util.hints import TYPE_CHECKING
from hdr.util.paths import is_under

if TYPE_CHECKING:
    from hdr.programs.model import Action


def plan_actions(invocation: Invocation) -> None:
    run = invocation.run
    if is_rehearsal(run):
        return
    for entry in invocation.planner.catalogue.actions():
        if matches_any(entry["commands"], run):
            if not matches_any(entry.get("unless", ()), run):
                _plan_entry(entry, invocation)
            return
    if name := script_action(run):
        invocation.add_action(name, summary(run))


def _plan_entry(entry: Action, invocation: Invocation) -> None:
    run, name, detail = invocation.run, entry["name"], summary(invocation.run)
    if entry.get("destination") == "last-operand":
        from hdr.effects.outward.copies import copy_destination

        detail = copy_destination(run)
    elif entry.get("destination") == "database":
        from hdr.effects.outward.copies import loaded_database

        detail = loaded_database(invocation)
    elif name == "deploy.run":
        name = deploy_action([*run.words[1:], *_chosen_earlier(invocation)], run.variables)
    elif name == "workflow.run":
        positions = next(filter(None, [word_positions(words, run) for words in entry["commands"]]))
        name = workflow_action(run.words[(positions[-1] or 0) + 1 :])
    if detail:
        invocation.add_action(name, detail)


def _chosen_earlier(invocation: Invocation) -> list[str]:
    """The folder within the project, and the environment that an earlier command of the call selects."""
    run, state = invocation.run, invocation.state
    patterns = [text.split() for text in word_list("environment_selectors")]
    runs = [effect.by for effect in state.effects if effect.kind == "run" and effect.by]
    chosen = [each.words[-1] for each in runs if matches_any(patterns, each)][-1:]
    is_inside = run.folder and is_under(run.folder, state.workspace.root)
    return chosen + ([f"./{state.workspace.relative(run.folder)}"] if run.folder and is_inside else [])
