"""`Facts` about a call of long ago. Only what follows from its paths alone is known."""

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


def judge_in_hindsight(
    workspace: Workspace, effects: list[Effect], policies: list[Policy]
) -> tuple[Verdict, Verdict, list[str]]:
    """The verdicts for the worst and for the best, and what the difference depends on."""
    facts = Hindsight(workspace, fears=True)
    worst = facts.judge(effects, policies)
    best = Hindsight(workspace, fears=False).judge(effects, policies) if worst.hits else worst
    certain = {(hit.rule.id, id(hit.effect)) for hit in best.hits}
    doubtful = [hit.effect for hit in worst.hits if (hit.rule.id, id(hit.effect)) not in certain]
    doubts = [facts.doubts.get(id(e)) or "which files existed" for e in doubtful]
    return worst, best, list(dict.fromkeys(doubts))


class Hindsight:
    """Answers each open question for the worst or for the best."""

    def __init__(self, workspace: Workspace, *, fears: bool) -> None:
        self._workspace, self._fears = workspace, fears
        self.doubts: dict[int, str] = {}  # by the identity of the effect

    def judge(self, effects: list[Effect], policies: list[Policy]) -> Verdict:
        for effect in effects:
            # That a file is there today says nothing of whether this call made it.
            if effect.kind == "write" and effect.name in ("replace", "clobber", "append"):
                effect.creates = self._fears
        return judge_effects(self._workspace, effects, policies=policies, facts=self)

    def loss(self, effect: Effect) -> Loss:
        path = effect.path
        if effect.dropped:
            return self._perhaps(effect, "history", "whether those commits existed anywhere else")
        if effect.kind not in CHANGING_KINDS or effect.change.keeps_work:
            return loss_of(effect, self._workspace, "")
        if path is None:
            if effect.kind == "discard":
                return self._perhaps(effect, "unknown", _UNCOMMITTED)
            if effect.unknown_path and effect.unknown_path.within is not None:
                return self._perhaps(effect, "unknown", "which files the command picked")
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
            return self._perhaps(effect, "outside", "whether there was data outside the project")
        if is_local_data(path):
            return self._perhaps(effect, "local-data", "whether local data had no copy in Git")
        if effect.name == "replace":
            return NOTHING
        return self._perhaps(effect, "person", _UNCOMMITTED)

    def _perhaps(self, effect: Effect, kind: str, doubt: str) -> Loss:
        self.doubts[id(effect)] = doubt
        return Loss(kind, [effect.path] if effect.path else []) if self._fears else NOTHING

    def files_under(self, path: str) -> list[str]:
        """Those of today stand for those of then."""
        return LiveFacts(self._workspace).files_under(path) if self._fears else []

    def files_changed(self, effect: Effect) -> list[str]:
        return [effect.path] if self._fears and effect.path and not os.path.isdir(effect.path) else []

    def files_shown(self, effect: Effect, files: list[str]) -> list[str]:
        return LiveFacts(self._workspace).files_shown(effect, files) if self._fears else []

    def adds_text(self, effect: Effect, pattern: str) -> bool:
        return effect.edit is not None and timed_regex.search(pattern, effect.edit.added_text())
