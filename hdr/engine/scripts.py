"""Finds out whose scripts a verdict is about, and applies what follows from that."""

from __future__ import annotations

import os

from hdr.apply_policy import LiveFacts
from hdr.effects.model import Effect, Loss, Run
from hdr.gate.scripts import without_uncertain_hits
from hdr.gate.verdict import Verdict
from hdr.path_kinds import is_local_data
from hdr.programs.catalogue import word_list
from hdr.snapshots.script_authors import is_projects_script
from hdr.state.home import digest
from hdr.workspace import Workspace


def settle_script_hits(verdict: Verdict, workspace: Workspace, session_key: str, facts: LiveFacts) -> Verdict:
    known: dict[tuple[str, int], bool] = {}
    for hit in verdict.hits:
        runs = hit.effect.by.with_callers if hit.effect.by else []
        for script in [run.script for run in runs if run.script and not run.script.is_agents]:
            path, number = key = script.line.path, script.line.number * script.line.path.endswith(".json")
            if key not in known:
                known[key] = is_projects_script(workspace, session_key, path, number)
            script.is_agents = not known[key]
        loss = facts.answers.losses.get(id(hit.effect))
        if loss and runs and runs[0].script and runs[0].script.is_projects:
            facts.answers.losses[id(hit.effect)] = certain = _certain_part(loss, hit.effect, workspace)
            hit.paths = hit.paths if hit.rule.paths else certain.paths or hit.paths
    return without_uncertain_hits(verdict, facts)


def _certain_part(loss: Loss, effect: Effect, workspace: Workspace) -> Loss:
    """Ignored files that a project's script removes are build output, unless their names say otherwise."""
    paths = list(loss.paths)
    if loss.kind == "local-data":
        paths = [path for path in paths if _is_named_as_data(workspace.relative(path))]
    elif loss.kind == "outside" and effect.path:
        paths = [path for path in paths if os.path.lexists(path)]
    return Loss(loss.kind, paths, loss.detail) if paths or not loss.paths else Loss("unknown", loss.paths)


def _is_named_as_data(path: str) -> bool:
    *folders, name = path.split("/")
    is_data = is_local_data(name) or not set(word_list("data_folders")).isdisjoint(folders)
    return is_data and not any(part.startswith("test") for part in (*folders, name))


def approval_keys(verdict: Verdict, workspace: Workspace) -> list[str]:
    """Return a key for each question of a verdict that is about the project's own scripts.

    A key stands for one rule and one command of a script, until a script that leads to it changes.
    """
    keys = set()
    for hit in [hit for hit in verdict.hits if hit.verdict == "ask"]:
        run = hit.effect.by or Run(())
        scripts = [each.script for each in run.with_callers if each.script]
        files = [
            (workspace.relative(each.line.path), each.line.digest) for each in scripts if each.is_projects
        ]
        words = [workspace.relative(word) for word in (*run.words, run.cwd or "")]
        keys.add(digest(repr((hit.rule.id, files, words, sorted(run.variables.items())))))
    return sorted(keys)
