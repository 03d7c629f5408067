"""The paths that decisions are about. Every edit loads this, and only one that touches them loads more."""

from __future__ import annotations

import os

from hdr.effects.model import Plan
from hdr.harnesses import all_facts
from hdr.policy.active import active_policy
from hdr.policy.sources import DECISIONS_FOLDER
from hdr.util.hints import TYPE_CHECKING, Sequence
from hdr.util.paths import is_under
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.gate.policy_data import DecisionData

APPEND_ONLY = "it is append-only"  # why a path may not be edited


def paths_of(decision: DecisionData) -> list[str]:
    """The files and folders, from the root, on which a decision depends."""
    check = decision["check"]
    if check["kind"] == "hdr_hooks":
        return registration_files(check["harnesses"])
    return [check["path"]] if "path" in check else []


def may_affect_decisions(workspace: Workspace, plan: Plan) -> bool:
    """Whether a call changes a decision record, or a path that a decision is about."""
    paths = [path for decision in active_policy(workspace).decisions for path in paths_of(decision)]
    absolute = [f"{workspace.root}/{path}" for path in (DECISIONS_FOLDER, *paths)]
    places = [*map(os.path.normpath, absolute), *map(os.path.realpath, absolute)]
    return any(
        is_under(target, place) or is_under(place, target) for target in plan.targets for place in places
    )


def registration_files(harnesses: Sequence[str]) -> list[str]:
    """The files that can register hdr. Personal ones are left out, so that every clone has the same."""
    return [path for name in harnesses for path in all_facts()[name].project_files if ".local." not in path]
