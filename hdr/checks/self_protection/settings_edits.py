"""Whether a shell command that rewrites a settings file evidently leaves hdr's part of it alone.

`sed -i s/opus/haiku/ FILE` does, and so does `jq '.model = "haiku"' FILE > new && mv new FILE`. The
comparison after the call checks the result.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Effect, Plan, Run

_CARRIERS = ("cat", "cp", "mv", "sponge", "mktemp")
_JQ_VALUES = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1, "-o": 1}
_JQ_DROPS_INPUT = {"-n", "-s", "-R", "-f", "--null-input", "--slurp", "--raw-input", "--from-file"}
_JQ_KEY = r'\.(?:\w+|""|\[\])[\w.\[\]"?]*'
_JQ_UPDATE = rf"\.|del\(\)|{_JQ_KEY} *(?://|[-+*])?=(?!=)[^,]+|\. *[+*] *(?:\{{\}}|\$\w+)"
_SED_COMMAND = (
    r"[\s;]*(?:/(?P<address>(?:\\.|[^/\\])+)/|[\d,$]*) *(?:(?P<adds>[ai](?:\\\n|.)*)|d"
    r"|s(?P<mark>[^\w\s])(?P<pattern>(?:\\.|(?!(?P=mark))[^\\])+)(?P=mark)"
    r"(?:\\[\s\S]|(?!(?P=mark))[^\\])*(?P=mark)[g\d]*)[\s;]*"
)


def unrelated_edit(plan: Plan, write: Effect, own_text: str, names: Sequence[str]) -> bool:
    """`own_text` is hdr's part of the file, and `names` are the words with which a program could reach it."""
    if write.by is None or write.by not in plan.runs or write.name not in ("edit", "replace"):
        return False
    steps = _steps(plan, write, write.by)
    editors = [run for run in steps if run.words[0] not in _CARRIERS and not run.is_wrapper]
    related = "|".join(map(re.escape, names))
    for run in editors:
        words = [word for word in run.words[1:] if not _is_file(plan, run, word)]
        is_related = re.search(rf"\b(?:{related})\b", " ".join(words))
        if is_related or not _keeps_the_rest(run, words, own_text, run is editors[0]):
            return False
    return bool(editors)


def _steps(plan: Plan, write: Effect, writer: Run) -> list[Run]:
    """The programs from the one that reads the file to the one that writes it; none if it is not read."""
    runs = plan.runs[: plan.runs.index(writer)]
    is_in_place = write.name == "edit" and writer.words[0] not in _CARRIERS
    if is_in_place or (_is_interpreter(writer) and _reads(plan, writer, write.path)):
        return [writer]
    # A redirect empties the file first, so the text has to come from a draft.
    if write.name == "replace":
        drafts = {effect.path for effect in plan.effects if effect.kind == "write" and effect.by in runs}
        if not any(_reads(plan, writer, draft) for draft in drafts):
            return []
    readers = [index for index, run in enumerate(runs) if _reads(plan, run, write.path)]
    return [*runs[readers[-1] :], writer] if readers else []


def _paths(run: Run, words: Sequence[str]) -> set[str]:
    return {os.path.realpath(os.path.join(run.cwd or "/", word)) for word in words if "\0" not in word}


def _reads(plan: Plan, run: Run, path: str | None) -> bool:
    is_shown = any(e.kind == "read" and e.by is run and e.path == path for e in plan.effects)
    return is_shown or path in _paths(run, run.words[1:])


def _is_file(plan: Plan, run: Run, word: str) -> bool:
    return not _paths(run, [word]).isdisjoint(plan.targets)


def _is_interpreter(run: Run) -> bool:
    return run.words[0].startswith(("python", "node"))


def _keeps_the_rest(run: Run, words: list[str], own_text: str, is_first: bool) -> bool:
    if run.words[0] in ("jq", "yq"):
        program = _jq_program(words)
        # `jq empty DRAFT` only validates.
        is_check = program == "empty" and not is_first
        return is_check or (_JQ_DROPS_INPUT.isdisjoint(run.flags) and _only_updates(program))
    if run.words[0] in ("sed", "gsed", "perl"):
        scripts = [word for word in words if word and word[0] not in "-."]
        is_quiet = not {"-n", "--quiet", "--silent"}.isdisjoint(run.flags)
        return bool(scripts) and not is_quiet and all(_misses(script, own_text) for script in scripts)
    # Code on standard input is not among the words, so nothing shows what it names.
    return _is_interpreter(run) and not {"-c", "-e"}.isdisjoint(words)


def _jq_program(words: list[str]) -> str:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 1 + _JQ_VALUES.get(words[at], 0)
    return words[at] if at < len(words) else "."


def _only_updates(program: str) -> bool:
    """Whether each stage hands on the whole document, as `.a = 1` does and `.a` or `{a}` does not."""
    text = re.sub(r'"(?:\\.|[^"\\])*"', '""', " ".join(program.split()))
    outer, depth = "", 0
    for character in text:
        depth -= character in ")]}"
        outer += "" if depth else character
        depth += character in "([{"
    if re.search(r"(?:^|del\() *\.(?:\[\]|\.| *\))", text):  # every key, as in `del(.[])`
        return False
    return all(re.fullmatch(_JQ_UPDATE, stage.strip()) for stage in outer.replace("|=", "=").split("|"))


def _misses(script: str, own_text: str) -> bool:
    """Whether each command only adds lines, or needs a word that hdr's part does not have."""
    at = 0
    while at < len(script):
        command = re.compile(_SED_COMMAND).match(script, at)
        if command is None:
            return False
        patterns = [pattern for pattern in command.group("address", "pattern") if pattern]
        if not command["adds"] and not any(_needs_other_text(each, own_text) for each in patterns):
            return False
        at = command.end()
    return True


def _needs_other_text(pattern: str, own_text: str) -> bool:
    choices = re.sub(r"\\[^|]|\[[^]]*\]|\{[^}]*\}|\w[*?]", " ", pattern).split("|")
    return all(any(word not in own_text for word in re.findall(r"\w+", choice)) for choice in choices)
