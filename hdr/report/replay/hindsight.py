"""Judges a call from a transcript, for which the state of the files at the time is unknown."""

import os

from hdr.apply_policy import LiveFacts, judge_effects
from hdr.effects.model import CHANGING_KINDS, Effect, Loss
from hdr.gate.compiled_policy import Policy
from hdr.gate.verdict import Verdict
from hdr.losses import places
from hdr.losses.classify import loss_of
from hdr.path_kinds import OUTPUT_FOLDERS, is_cache, is_local_data
from hdr.repo import find_root
from hdr.util import timed_regex
from hdr.util.paths import is_under
from hdr.workspace import Workspace

NOTHING = Loss("nothing")
_UNCOMMITTED = "whether the files held a person's uncommitted work"


def judge_worst_and_best(
    workspace: Workspace, effects: list[Effect], policies: list[Policy]
) -> tuple[Verdict, Verdict, list[str]]:
    """Return the verdicts for the worst and the best case, and what the difference depends on."""
    facts = _AssumedFacts(workspace, is_worst_case=True)
    worst = facts.judge(effects, policies)
    best = _AssumedFacts(workspace, is_worst_case=False).judge(effects, policies) if worst.hits else worst
    certain = {(hit.rule.id, id(hit.effect)) for hit in best.hits}
    uncertain = [hit.effect for hit in worst.hits if (hit.rule.id, id(hit.effect)) not in certain]
    unknowns = [facts.unknowns.get(id(e)) or "which files existed" for e in uncertain]
    return worst, best, list(dict.fromkeys(unknowns))


class _AssumedFacts:
    """The gate's `Facts`. Whatever does not follow from the paths alone is assumed to be worst or best."""

    def __init__(self, workspace: Workspace, *, is_worst_case: bool) -> None:
        self._workspace, self._is_worst_case = workspace, is_worst_case
        self.unknowns: dict[int, str] = {}  # what had to be assumed, by `id(effect)`

    def judge(self, effects: list[Effect], policies: list[Policy]) -> Verdict:
        for effect in effects:
            # That a file is there today says nothing of whether this call made it.
            if effect.kind == "write" and effect.name in ("replace", "clobber", "append"):
                effect.creates = self._is_worst_case
        return judge_effects(self._workspace, effects, policies=policies, facts=self)

    def loss(self, effect: Effect) -> Loss:
        path = effect.path
        if effect.dropped:
            return self._assumed_loss(effect, "history", "whether those commits existed anywhere else")
        if effect.kind not in CHANGING_KINDS or effect.change.keeps_work:
            return loss_of(effect, self._workspace, "")
        if path is None:
            if effect.kind == "discard":
                return self._assumed_loss(effect, "unknown", _UNCOMMITTED)
            if effect.unknown_path and effect.unknown_path.within is not None:
                return self._assumed_loss(effect, "unknown", "which files the command picked")
            return loss_of(effect, self._workspace, "")
        if effect.kind == "write" and effect.name in ("mode", "edit", "append"):
            return loss_of(effect, self._workspace, "")
        if effect.kind == "delete" and not effect.git and (vital := self._vital(effect, path)):
            return Loss("vital", [path], vital)
        return self._loss_of_content(effect, path)

    def _vital(self, effect: Effect, path: str) -> str:
        workspace, emptied = self._workspace, effect.change.emptied_folder
        if emptied in ("/", workspace.home):
            return places.vital_name(emptied, workspace)
        if not effect.recursive or effect.name == "move":
            return ""
        return (
            "the repository's history"
            if path == f"{workspace.root}/.git"
            else places.vital_name(path, workspace)
        )

    def _loss_of_content(self, effect: Effect, path: str) -> Loss:
        workspace, name = self._workspace, self._workspace.relative(path)
        is_inside = places.in_project(path, workspace)
        if effect.name == "move" or is_cache(name) or (name.endswith(".lock") and "/.git/" in path):
            return NOTHING
        if not is_inside and (
            places.is_temp(path, workspace) or places.is_scratch(path, workspace) or is_under(path, "/dev")
        ):
            return NOTHING
        if is_inside and OUTPUT_FOLDERS.intersection(name.split("/")):
            return NOTHING
        if not is_inside and not find_root(path):
            return self._assumed_loss(effect, "outside", "whether there was data outside the project")
        if is_local_data(path):
            return self._assumed_loss(effect, "local-data", "whether local data had no copy in Git")
        if effect.name == "replace":
            return NOTHING
        return self._assumed_loss(effect, "person", _UNCOMMITTED)

    def _assumed_loss(self, effect: Effect, kind: str, unknown: str) -> Loss:
        self.unknowns[id(effect)] = unknown
        return Loss(kind, [effect.path] if effect.path else []) if self._is_worst_case else NOTHING

    def files_under(self, path: str) -> list[str]:
        """Today's files are assumed to have existed then."""
        return LiveFacts(self._workspace).files_under(path) if self._is_worst_case else []

    def files_changed(self, effect: Effect) -> list[str]:
        return [effect.path] if self._is_worst_case and effect.path and not os.path.isdir(effect.path) else []

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return LiveFacts(self._workspace).files_shown(effect, files) if self._is_worst_case else []

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        return effect.edit is not None and timed_regex.search(pattern, effect.edit.added_text())
