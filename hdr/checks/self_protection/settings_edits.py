"""Whether a shell command that rewrites a settings file clearly leaves hdr's part of it alone.

`sed -i s/opus/haiku/ FILE` does, and so does `jq '.model = "haiku"' FILE > new && mv new FILE`. The
comparison after the call checks the result.
"""

import os
import re
from collections.abc import Sequence

from hdr.effects.model import Effect, Plan, Run

# Programs that move text between files without changing it.
_COPYING_PROGRAMS = ("cat", "cp", "mv", "sponge", "mktemp")
# How many values each of jq's options takes.
_JQ_VALUE_COUNTS = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1, "-o": 1}
_JQ_DROPS_INPUT = {"-n", "-s", "-R", "-f", "--null-input", "--slurp", "--raw-input", "--from-file"}
_JQ_KEY = r'\.(?:\w+|""|\[\])[\w.\[\]"?]*'
# A stage of a jq program that outputs the whole document, once strings and brackets are emptied.
_JQ_UPDATE = rf"\.|del\(\)|{_JQ_KEY} *(?://|[-+*])?=(?!=)[^,]+|\. *[+*] *(?:\{{\}}|\$\w+)"
# One sed command with an optional address: append or insert, delete, or substitute.
_SED_COMMAND = (
    r"[\s;]*(?:/(?P<address>(?:\\.|[^/\\])+)/|[\d,$]*) *(?:(?P<adds>[ai](?:\\\n|.)*)|d"
    r"|s(?P<delimiter>[^\w\s])(?P<pattern>(?:\\.|(?!(?P=delimiter))[^\\])+)(?P=delimiter)"
    r"(?:\\[\s\S]|(?!(?P=delimiter))[^\\])*(?P=delimiter)[g\d]*)[\s;]*"
)


def is_unrelated_edit(plan: Plan, write: Effect, hdr_text: str, names: Sequence[str]) -> bool:
    """`hdr_text` is hdr's part of the file, and `names` are the words with which a program could reach it."""
    if write.by is None or write.by not in plan.runs or write.name not in ("edit", "replace"):
        return False
    runs = _runs_from_read_to_write(plan, write, write.by)
    editors = [run for run in runs if run.words[0] not in _COPYING_PROGRAMS and not run.is_wrapper]
    related = "|".join(map(re.escape, names))
    for run in editors:
        words = [word for word in run.words[1:] if not _is_changed_file(plan, run, word)]
        is_related = re.search(rf"\b(?:{related})\b", " ".join(words))
        if is_related or not _keeps_hdr_text(run, words, hdr_text, run is editors[0]):
            return False
    return bool(editors)


def _runs_from_read_to_write(plan: Plan, write: Effect, writer: Run) -> list[Run]:
    """The runs from the one that reads the file to the one that writes it; none if it is not read."""
    runs = plan.runs[: plan.runs.index(writer)]
    is_in_place = write.name == "edit" and writer.words[0] not in _COPYING_PROGRAMS
    if is_in_place or (_is_python_or_node(writer) and _reads(plan, writer, write.path)):
        return [writer]
    # A redirect empties the file first, so the text has to come from a temporary file.
    if write.name == "replace":
        written = {effect.path for effect in plan.effects if effect.kind == "write" and effect.by in runs}
        if not any(_reads(plan, writer, path) for path in written):
            return []
    readers = [index for index, run in enumerate(runs) if _reads(plan, run, write.path)]
    return [*runs[readers[-1] :], writer] if readers else []


def _paths(run: Run, words: Sequence[str]) -> set[str]:
    return {os.path.realpath(os.path.join(run.cwd or "/", word)) for word in words if "\0" not in word}


def _reads(plan: Plan, run: Run, path: str | None) -> bool:
    has_read_effect = any(e.kind == "read" and e.by is run and e.path == path for e in plan.effects)
    return has_read_effect or path in _paths(run, run.words[1:])


def _is_changed_file(plan: Plan, run: Run, word: str) -> bool:
    return not _paths(run, [word]).isdisjoint(plan.targets)


def _is_python_or_node(run: Run) -> bool:
    return run.name in ("python", "node")


def _keeps_hdr_text(run: Run, words: list[str], hdr_text: str, is_first: bool) -> bool:
    if run.words[0] in ("jq", "yq"):
        program = _jq_program(words)
        # `jq empty FILE` only validates.
        is_check = program == "empty" and not is_first
        return is_check or (_JQ_DROPS_INPUT.isdisjoint(run.flags) and _jq_only_updates(program))
    if run.words[0] in ("sed", "gsed", "perl"):
        scripts = [word for word in words if word and word[0] not in "-."]
        is_quiet = not {"-n", "--quiet", "--silent"}.isdisjoint(run.flags)
        are_harmless = all(_sed_keeps_hdr_text(script, hdr_text) for script in scripts)
        return bool(scripts) and are_harmless and not is_quiet
    # Code on standard input is not among the words, so nothing shows what it names.
    return _is_python_or_node(run) and not {"-c", "-e"}.isdisjoint(words)


def _jq_program(words: list[str]) -> str:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 1 + _JQ_VALUE_COUNTS.get(words[at], 0)
    return words[at] if at < len(words) else "."


def _jq_only_updates(program: str) -> bool:
    """Whether each stage outputs the whole document, as `.a = 1` does and `.a` or `{a}` does not."""
    text = re.sub(r'"(?:\\.|[^"\\])*"', '""', " ".join(program.split()))
    outer, depth = "", 0  # `outer` is the text with its brackets emptied
    for character in text:
        depth -= character in ")]}"
        outer += "" if depth else character
        depth += character in "([{"
    if re.search(r"(?:^|del\() *\.(?:\[\]|\.| *\))", text):  # every key, as in `del(.[])`
        return False
    return all(re.fullmatch(_JQ_UPDATE, stage.strip()) for stage in outer.replace("|=", "=").split("|"))


def _sed_keeps_hdr_text(script: str, hdr_text: str) -> bool:
    """Whether each command only adds lines, or needs a word that hdr's part does not have."""
    at = 0
    while at < len(script):
        command = re.compile(_SED_COMMAND).match(script, at)
        if command is None:
            return False
        patterns = [pattern for pattern in command.group("address", "pattern") if pattern]
        if not command["adds"] and not any(_cannot_match(each, hdr_text) for each in patterns):
            return False
        at = command.end()
    return True


def _cannot_match(pattern: str, hdr_text: str) -> bool:
    """Whether every alternative of the pattern has a literal word that the text lacks."""
    choices = re.sub(r"\\[^|]|\[[^]]*\]|\{[^}]*\}|\w[*?]", " ", pattern).split("|")
    return all(any(word not in hdr_text for word in re.findall(r"\w+", choice)) for choice in choices)
