"""Names what a command publishes, posts, copies or deploys, by the `[[action]]` entries of the catalogue."""

from __future__ import annotations

from hdr.effects.command_patterns import word_positions
from hdr.effects.model import Effect, Run
from hdr.effects.outward.arguments import is_rehearsal, matches_any, summary
from hdr.effects.outward.deploys import deploy_action, script_action, workflow_action
from hdr.programs.catalogue import built_in_catalogue
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.programs.model import Action


def actions_of(run: Run) -> list[Effect]:
    """Uses only the run itself, so that replay can name the actions of a recorded one."""
    if is_rehearsal(run):
        return []
    for entry in built_in_catalogue().actions():
        if matches_any(entry["commands"], run):
            return [] if matches_any(entry.get("unless", ()), run) else _effects(entry, run)
    name = script_action(run)
    return [Effect("act", name=name, detail=summary(run), by=run)] if name else []


def _effects(entry: Action, run: Run) -> list[Effect]:
    name, detail = entry["name"], summary(run)
    if entry.get("to_last_operand"):
        from hdr.effects.outward.copies import copy_destination

        detail = copy_destination(run)
    elif name == "deploy.run":
        name = deploy_action(run.words[1:], run.variables)
    elif name == "workflow.run":
        positions = next(filter(None, [word_positions(words, run) for words in entry["commands"]]))
        name = workflow_action(run.words[(positions[-1] or 0) + 1 :])
    return [Effect("act", name=name, detail=detail, by=run)] if detail else []
