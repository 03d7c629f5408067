"""A judgement's effects and facts as JSON values, so that a call can be judged again later."""

from __future__ import annotations

from hdr.effects.model import Effect, GitSelection, Loss, Run, Search
from hdr.util.text import truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from hdr.gate.verdict import Verdict

MOST_EFFECTS = 100
MOST_PATHS = 50


class Answers:
    """The facts that one judgement was given."""

    def __init__(self) -> None:
        self.losses: dict[int, Loss] = {}  # by the identity of the effect
        self.files: dict[str, list[str]] = {}
        self.picked: dict[int, list[str]] = {}
        self.additions: dict[tuple[int, str], bool] = {}


def to_record(
    effects: Sequence[Effect], answers: Answers, verdict: Verdict, words_of: Callable[[Run], list[str]]
) -> dict[str, Any]:
    """`effects` and `facts` of a journal line. Long lists are cut, but never what a rule matched."""
    hits = [*verdict.hits, *verdict.waived]
    matched, named = {id(hit.effect) for hit in hits}, {path for hit in hits for path in hit.paths}
    kept = [e for number, e in enumerate(effects) if number < MOST_EFFECTS or id(e) in matched]
    partial = len(kept) < len(effects)

    def trimmed(paths: Sequence[str]) -> list[str]:
        nonlocal partial
        partial = partial or len(paths) > MOST_PATHS
        return [*paths[:MOST_PATHS], *[path for path in paths[MOST_PATHS:] if path in named][:MOST_PATHS]]

    runs = {id(effect.by): effect.by for effect in kept if effect.by}
    run_numbers = {key: number for number, key in enumerate(runs)}
    lines = []
    for effect in kept:
        line: dict[str, Any] = {"kind": effect.kind}
        line |= {key: getattr(effect, key) for key in ("path", "name", "link", "creates", "recursive")}
        line |= {"detail": effect.detail if effect.kind == "use" else "", "text": effect.edit is not None}
        line |= {"selects": effect.selects_files}
        line = {key: value for key, value in line.items() if value}
        if effect.by:
            line["by"] = run_numbers[id(effect.by)]
        if id(effect) in answers.picked:
            line["picked"] = trimmed(answers.picked[id(effect)])
        if loss := answers.losses.get(id(effect)):
            line["loss"] = {"kind": loss.kind, "paths": trimmed(loss.paths)}
        if adds := {
            pattern: found for (key, pattern), found in answers.additions.items() if key == id(effect)
        }:
            line["adds"] = adds
        lines.append(line)
    files = {folder: trimmed(paths) for folder, paths in answers.files.items()}
    described = [_describe(run, words_of(run)) for run in runs.values()]
    return {"effects": lines, "facts": {"runs": described, "files": files, "partial": partial}}


def _describe(run: Run, words: list[str]) -> dict[str, Any]:
    # A flag such as `-pSECRET` goes only where its word may.
    allowed = " ".join(words)
    flags = [flag.partition("=")[0] for flag in sorted(set(run.flags))]
    flags = [flag for flag in flags if len(flag) <= 2 or flag in allowed]
    shown = [truncate(word.partition("\n")[0], 120) for word in words]
    return {
        "words": shown,
        "flags": flags,
        "wrapper": run.is_wrapper,
        **({"remote": True} if run.remote else {}),
    }


class Recalled:
    """The effects of a journal line, and `Facts` that answer as they were answered then."""

    def __init__(self, record: dict[str, Any]) -> None:
        facts, lines = record.get("facts", {}), record.get("effects", [])
        runs = [
            Run(run["words"], flags=run["flags"], is_wrapper=run["wrapper"], remote="remote" in run)
            for run in facts.get("runs", ())
        ]
        self.effects = [_effect(line, runs) for line in lines]
        self.unknown: list[str] = []  # what a rule asked and the line does not hold
        self._lines = {id(effect): line for effect, line in zip(self.effects, lines, strict=True)}
        self._files: dict[str, list[str]] = facts.get("files", {})
        self.is_partial: bool = facts.get("partial", False)

    def loss(self, effect: Effect) -> Loss:
        if loss := self._lines[id(effect)].get("loss"):
            return Loss(loss["kind"], loss["paths"])
        self.unknown.append(f"what would have been lost at {effect.path or effect.name}")
        return Loss("nothing")

    def files_under(self, path: str) -> list[str]:
        for folder, files in self._files.items():
            if f"{path}/".startswith(f"{folder}/"):
                return [file for file in files if f"{file}/".startswith(f"{path}/")]
        self.unknown.append(f"which files were under {path}")
        return []

    def picked(self, effect: Effect) -> list[str]:
        line = self._lines[id(effect)]
        if "picked" not in line and "loss" not in line:
            self.unknown.append(f"which files would have changed under {effect.path}")
        return list(line["picked"] if "picked" in line else line.get("loss", {}).get("paths", ()))

    def shown(self, effect: Effect, files: list[str]) -> list[str]:
        line = self._lines[id(effect)]
        if "picked" not in line:
            self.unknown.append(f"what the search of {effect.path} found")
        return [file for file in files if file in line.get("picked", ())]

    def adds(self, effect: Effect, pattern: str) -> bool:
        line = self._lines[id(effect)]
        if line.get("text") and pattern not in line.get("adds", {}):
            self.unknown.append(f"the text that was written to {effect.path}")
        return bool(line.get("adds", {}).get(pattern))


def _effect(line: dict[str, Any], runs: Sequence[Run]) -> Effect:
    given: dict[str, Any] = {
        key: line[key] for key in ("name", "detail", "link", "creates", "recursive") if key in line
    }
    effect = Effect(line["kind"], line.get("path"), by=runs[line["by"]] if "by" in line else None, **given)
    if line.get("selects") and effect.kind == "read":
        effect.search = Search()
    elif line.get("selects"):
        effect.git = GitSelection()
    return effect
