"""Replaces the words that a rewrite rule names, and nothing else of the command."""

from __future__ import annotations

from hdr.gate.words import positions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run
    from hdr.gate.verdict import Hit
    from hdr.policy.model import Rule

    Splice = tuple[int, int, str]

_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")


def is_rewritten(rule: Rule, run: Run, runs: Sequence[Run]) -> bool:
    """Whether the command already reads as the rule wants, as `uv run pytest` does for `pytest`."""
    wanted = rule.to.split()
    wanted[0] = wanted[0].rpartition("/")[2]
    if not any(set(pattern) <= set(wanted) for pattern in rule.command):
        return False
    return any(positions(wanted, other) for other in runs if other is run or _wraps(other, run))


def _wraps(wrapper: Run, run: Run) -> bool:
    ending = [word.rpartition("/")[2] for word in wrapper.words[-len(run.words) :]]
    return wrapper.is_wrapper and ending == [word.rpartition("/")[2] for word in run.words]


def rewritten(command: str, hits: Sequence[Hit]) -> str | None:
    """The new command, or None where the words cannot be replaced soundly, as in `$PIP install`."""
    splices: dict[tuple[int, int], str] = {}
    done: set[int] = set()
    for hit in hits:
        run = hit.effect.by
        if run is None or id(run) in done:
            continue
        done.add(id(run))
        found = _splices(hit.rule, run)
        if found is None or any(_is_elsewhere(command[start:end], run) for start, end, _ in found):
            return None
        splices |= {(start, end): text for start, end, text in found}
    for (start, end), text in sorted(splices.items(), reverse=True):
        if not text and command[start - 1 : start] == " ":
            start -= 1
        command = command[:start] + text + command[end:]
    return command


def _is_elsewhere(text: str, run: Run) -> bool:
    """Whether the words name a program of another environment, which the replacement would not reach."""
    folder = text.split(" ")[0].strip("'\"").rpartition("/")[0]
    is_here = bool(run.cwd) and f"{folder}/".startswith(f"{run.cwd}/")
    return folder.startswith(("/", "~", "..", "$")) and folder not in _SYSTEM_FOLDERS and not is_here


def _splices(rule: Rule, run: Run) -> list[Splice] | None:
    pattern, places = next((p, found) for p in rule.command if (found := positions(p, run)))
    splices = []
    for place, old, new in zip(places, pattern, _aligned(pattern, rule.to.split()), strict=True):
        if old != new:
            span = run.spans[place] if place is not None and place < len(run.spans) else None
            if span is None:
                return None
            splices.append((*span, new))
    return splices


def _aligned(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """One replacement for each old word, so that options between the words keep their place."""
    extra = len(new) - len(old)
    if extra <= 0:
        return [*new, *[""] * -extra]
    if new[0] == old[0]:
        return [*new[: len(old) - 1], " ".join(new[len(old) - 1 :])]
    return [" ".join(new[: extra + 1]), *new[extra + 1 :]]
