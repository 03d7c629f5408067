"""Stores a call's effects and facts in its journal line, so that `hdr replay` can judge it again."""

from __future__ import annotations

from hdr.effects.model import OUTWARD_ACTIONS, Branches, Effect, EffectKind, Loss, Run
from hdr.gate.verdict import Verdict
from hdr.util.hints import Callable, NotRequired, Required, Sequence, TypedDict, cast, fast_dataclass
from hdr.util.text import truncate


class StoredLoss(TypedDict):
    kind: str
    paths: list[str]


class StoredEffect(TypedDict, total=False):
    """The fields of an `Effect` that are not empty, and the answers about it."""

    kind: Required[EffectKind]
    path: str
    name: str
    link: str
    creates: bool
    recursive: bool
    detail: str
    for_tests: bool
    text: bool  # the text to be written was known
    selects: bool  # `Effect.selects_files`
    by: int  # a position in `StoredFacts.runs`
    picked: list[str]  # the answer of `files_changed` or `files_shown`
    loss: StoredLoss
    adds: dict[str, bool]  # the answers of `adds_text`, by pattern
    branches: list[str]  # the answer of `branches`
    default_branches: list[str]
    env: dict[str, bool | None]  # the answers of `has_variable`, by pattern; None if it had none


class StoredScript(TypedDict):
    """An `InScript`."""

    file: str
    line: int
    flags: list[str]  # the names of its fields that are true, and `is_program` and `is_typed`
    caller: NotRequired[int]  # a position in `StoredFacts.runs`


class StoredRun(TypedDict):
    words: list[str]
    flags: list[str]
    wrapper: bool
    remote: NotRequired[bool]
    script: NotRequired[StoredScript]


class StoredFacts(TypedDict, total=False):
    runs: list[StoredRun]
    files: dict[str, list[str]]  # the answers of `files_under`
    branch: str  # checked out in the project when the call began; empty if none was
    unattended: bool
    partial: bool  # some effects or paths were left out


COPIED_FIELDS = ("path", "name", "creates", "recursive", "detail", "for_tests")  # of an `Effect`, unchanged
_MAX_EFFECTS = 100
_MAX_PATHS = 50


@fast_dataclass
class Answers:
    """The answers that `Facts` gave while one call was judged. An integer key is an effect's `id()`."""

    losses: dict[int, Loss] = {}
    files_under: dict[str, list[str]] = {}
    selected_files: dict[int, list[str]] = {}  # from `files_changed` and `files_shown`
    adds_text: dict[int, dict[str, bool]] = {}
    branches: dict[int, Branches] = {}
    variables: dict[int, dict[str, bool | None]] = {}


def to_record(
    effects: Sequence[Effect],
    answers: Answers,
    verdict: Verdict,
    words_of: Callable[[Run], list[str]],
    detail_of: Callable[[Effect], str],
) -> tuple[list[StoredEffect], StoredFacts]:
    """The `effects` and `facts` of a journal line. Long lists are cut, but keep what a rule matched."""
    hits = [*verdict.hits, *verdict.waived]
    matched_effects = {id(hit.effect) for hit in hits}
    matched_paths = {path for hit in hits for path in hit.paths}
    words: dict[int, list[str]] = {}  # by a run's `id()`
    effects = _without_repeats(effects, matched_effects, words, words_of)
    kept = [
        e for at, e in enumerate(effects) if at < _MAX_EFFECTS or id(e) in matched_effects or _is_outward(e)
    ]
    is_partial = len(kept) < len(effects)

    def shorten(paths: Sequence[str]) -> list[str]:
        nonlocal is_partial
        is_partial = is_partial or len(paths) > _MAX_PATHS
        matched = [path for path in paths[_MAX_PATHS:] if path in matched_paths]
        return [*paths[:_MAX_PATHS], *matched[:_MAX_PATHS]]

    runs = {id(run): run for effect in kept if effect.by for run in reversed(effect.by.with_callers)}
    run_numbers = {key: number for number, key in enumerate(runs)}
    stored_effects = [_store_effect(effect) for effect in kept]
    for effect, stored in zip(kept, stored_effects, strict=True):
        if _is_outward(effect) and (detail := detail_of(effect)):
            stored["detail"] = detail
        if effect.by:
            stored["by"] = run_numbers[id(effect.by)]
        if id(effect) in answers.selected_files:
            stored["picked"] = shorten(answers.selected_files[id(effect)])
        if loss := answers.losses.get(id(effect)):
            stored["loss"] = {"kind": loss.kind, "paths": shorten(loss.paths)}
        if id(effect) in answers.adds_text:
            stored["adds"] = answers.adds_text[id(effect)]
        if id(effect) in answers.variables:
            stored["env"] = answers.variables[id(effect)]
        if branches := answers.branches.get(id(effect)):
            stored["branches"] = list(branches.names)
            if "defaults" in vars(branches):  # a rule has asked for them
                stored["default_branches"] = list(branches.defaults)
    files = {folder: shorten(paths) for folder, paths in answers.files_under.items()}
    stored_runs = [_store_run(run, words.get(id(run)) or words_of(run)) for run in runs.values()]
    for run, stored_run in zip(runs.values(), stored_runs, strict=True):
        if script := run.script:
            fields = {**vars(script), "is_program": script.line.is_program, "is_typed": run.is_typed}
            flags = [name for name, value in fields.items() if value is True]
            stored_run["script"] = {"file": script.line.path, "line": script.line.number, "flags": flags}
            if script.caller:
                stored_run["script"]["caller"] = run_numbers[id(script.caller)]
    return stored_effects, {"runs": stored_runs, "files": files, "partial": is_partial}


def _without_repeats(
    effects: Sequence[Effect],
    matched: set[int],
    words: dict[int, list[str]],
    words_of: Callable[[Run], list[str]],
) -> list[Effect]:
    """Leave out the runs in scripts that would be stored like an earlier one, and fill in `words`."""
    kept, seen = [], set[object]()
    for effect in effects:
        run, key = effect.by, None
        if effect.kind == "run" and run and run.script and not run.is_typed:
            words[id(run)] = words_of(run)
            key = (run.script.caller, run.script.may_not_run, tuple(words[id(run)]), *run.flags)
        if key is None or key not in seen or id(effect) in matched:
            kept.append(effect)
        seen.add(key)
    return kept


def _is_outward(effect: Effect) -> bool:
    return effect.kind == "act" and effect.name.startswith(OUTWARD_ACTIONS)


def _store_effect(effect: Effect) -> StoredEffect:
    fields = {name: getattr(effect, name) for name in ("kind", *COPIED_FIELDS)}
    fields["link"] = effect.named_path
    if effect.kind != "use":
        del fields["detail"]  # it can quote the command
    fields["text"], fields["selects"] = effect.edit is not None, effect.selects_files
    return cast(StoredEffect, {key: value for key, value in fields.items() if value})


def flags_among(words: list[str], flags: Sequence[str]) -> list[str]:
    """`words` have been redacted, so a long flag such as `-pSECRET` is kept only if it is still in them."""
    names, line = [flag.partition("=")[0] for flag in sorted(set(flags))], " ".join(words)
    return [name for name in names if len(name) <= 2 or name in line]


def _store_run(run: Run, words: list[str]) -> StoredRun:
    stored: StoredRun = {
        "words": [truncate(word.partition("\n")[0], 120) for word in words],
        "flags": flags_among(words, run.flags),
        "wrapper": run.is_wrapper,
    }
    if run.remote:
        stored["remote"] = True
    return stored
