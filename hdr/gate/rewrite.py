"""Replaces the words that a rewrite rule names, and nothing else of the command."""

from __future__ import annotations

from hdr.effects.command_patterns import word_positions
from hdr.effects.model import Run
from hdr.gate.compiled_policy import Rule
from hdr.gate.verdict import Hit
from hdr.util.hints import Sequence

Replacement = tuple[int, int, str]  # start and end in the command, and the new text

_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")


def is_already_rewritten(rule: Rule, run: Run, runs: Sequence[Run]) -> bool:
    """Whether the command already has the rewritten form, as `uv run pytest` has for `pytest`."""
    if _replacements(rule, run) == []:
        return True
    wanted = rule.to.split()
    wanted[0] = wanted[0].rpartition("/")[2]
    if not any(set(pattern) <= set(wanted) for pattern in rule.command):
        return False
    return any(word_positions(wanted, other) for other in runs if other is run or _wraps(other, run))


def _wraps(wrapper: Run, run: Run) -> bool:
    ending = [word.rpartition("/")[2] for word in wrapper.words[-len(run.words) :]]
    return wrapper.is_wrapper and ending == [word.rpartition("/")[2] for word in run.words]


def rewritten(command: str, hits: Sequence[Hit]) -> str | None:
    """The new command, or None where the words cannot be replaced safely, as in `$PIP install`."""
    replacements: dict[tuple[int, int], str] = {}
    seen_runs: set[int] = set()
    for hit in hits:
        run = hit.effect.by
        if run is None or id(run) in seen_runs:
            continue
        seen_runs.add(id(run))
        found = _replacements(hit.rule, run)
        if found is None or any(_is_in_other_environment(command[start:end], run) for start, end, _ in found):
            return None
        replacements |= {(start, end): text for start, end, text in found}
    for (start, end), text in sorted(replacements.items(), reverse=True):
        if not text and command[start - 1 : start] == " ":
            start -= 1
        command = command[:start] + text + command[end:]
    return command


def _is_in_other_environment(text: str, run: Run) -> bool:
    """Whether the program has a path such as `~/venv/bin/pip`, which the replacement would not use."""
    folder = text.split(" ")[0].strip("'\"").rpartition("/")[0]
    is_here = bool(run.cwd) and f"{folder}/".startswith(f"{run.cwd}/")
    return folder.startswith(("/", "~", "..", "$")) and folder not in _SYSTEM_FOLDERS and not is_here


def _replacements(rule: Rule, run: Run) -> list[Replacement] | None:
    pattern, indexes = next((p, found) for p in rule.command if (found := word_positions(p, run)))
    replacements = []
    for index, old, new in zip(indexes, pattern, _pair_with_old_words(pattern, rule.to.split()), strict=True):
        # The run may have an alias of the old word, which the new program need not know.
        is_literal = "*" not in old and not old.startswith("-")
        if new != (run.words[index] if index and is_literal else old):
            span = run.spans[index] if index is not None and index < len(run.spans) else None
            if span is None:
                return None
            replacements.append((*span, new))
    return replacements


def _pair_with_old_words(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """One replacement for each old word, so that options between the words keep their place."""
    surplus = len(new) - len(old)
    if surplus <= 0:
        return [*new, *[""] * -surplus]
    if new[0] == old[0]:
        return [*new[: len(old) - 1], " ".join(new[len(old) - 1 :])]
    return [" ".join(new[: surplus + 1]), *new[surplus + 1 :]]
