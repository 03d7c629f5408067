"""Finds the commands in a task that check something, and whether their failure counts."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hdr.checks.shortcuts.model import PATTERNS
from hdr.checks.shortcuts.tasks import Task
from hdr.checks.shortcuts.tools import is_listed
from hdr.checks.test_runs.commands import kind_of, program_and_operands
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Command, Unreadable
from hdr.shell.walker import commands_of

# possible: it may run any check, as `make ci` does. other: a script or a task whose name says nothing.
Kind = Literal["test", "lint", "build", "possible", "other"]


@dataclass(eq=False)
class CheckCommand:
    place: str
    kind: Kind
    program: str
    words: tuple[str, ...]  # with the program
    excuse: str  # why its failure does not count
    is_task: bool = False  # it starts one of the project's tasks

    @property
    def text(self) -> str:
        return " ".join(self.words).replace(UNKNOWN, "…")


def check_commands(task: Task) -> Iterator[CheckCommand]:
    try:
        commands = commands_of(f"set {task.options}\n{task.text}" if task.options else task.text, None, {})
    except Unreadable:
        # It may be for another shell, and may run anything.
        yield CheckCommand(task.place, "possible", "", tuple(task.text.split()), task.excuse)
        return
    for outer in commands:
        if outer.is_wrapper or not outer.words:
            continue
        command = _started_by(outer)
        if kind := _kind(command, task):
            words = (command.name, *[word.text for word in command.words[1:]])
            excuse = task.excuse or ("" if outer.status_visible else _hidden_by(task, outer))
            is_task = command.name in word_list("task_runners")
            yield CheckCommand(task.place, kind, program_and_operands(command)[0], words, excuse, is_task)


def _started_by(command: Command) -> Command:
    """`jest` for `nyc jest`, and `pytest` for `$PYTHON -m pytest`."""
    if not command.words[0].known or is_listed("starters", command.name):
        for start in range(1, min(len(command.words), 8)):
            text = shlex.join(word.text.replace(UNKNOWN, "…") for word in command.words[start:])
            try:
                inner = commands_of(text, None, {})[-1:] if text[0].isalpha() else []
            except Unreadable:
                continue
            if inner and inner[0].words and (kind_of(inner[0]) == "runner" or _is_linter(inner[0])):
                return inner[0]
    return command


def _is_linter(command: Command) -> bool:
    program, operands = program_and_operands(command)
    return is_listed("linters", program, " ".join([program, *operands[:1]]))


def _kind(command: Command, task: Task) -> Kind | None:
    program, operands = program_and_operands(command)
    words, traits = [word.text for word in command.words], command.entry.traits
    if _is_linter(command):
        formats = program in ("black", "isort", "prettier") or not {"fmt", "format"}.isdisjoint(operands[:1])
        only_checks = any(word.startswith(("--check", "--diff", "--list", "-c", "-l")) for word in words)
        return "other" if is_listed("fixing_options", *words) or (formats and not only_checks) else "lint"
    if is_listed("runners_of_many_tasks", command.name):
        return "possible"
    runs_tasks = command.name in word_list("task_runners")
    if command.name in ("npm", "yarn", "pnpm", "bun") and set(operands[:1]) & {"install", "add", "i", "ci"}:
        return "possible" if "run" in words else None
    # It gets no test's name from options such as `-DskipTests`, and must still be compared with what it was.
    bare = command.replace(
        words=[w for w in command.words if w.text == "--test" or not _runs_nothing(w.text)]
    )
    kind = kind_of(bare)
    if kind in ("runner", "task", "script"):
        return "test"
    is_script = "interpreter" in traits and operands and not {"-c", "-e", "-p", "--eval"} & set(words)
    is_script = is_script or (not command.entry.name and ("/" in words[0] or not command.words[0].known))
    names = operands if runs_tasks else [program] if is_script else []
    if any(map(PATTERNS.lint_task.search, names)):
        return "lint"
    if kind or (
        is_script and PATTERNS.check_task.search(task.title or task.place) and words[0] != "./action"
    ):
        return "possible"
    if is_listed("builds", " ".join([program, *operands[:1]])) or any(map(PATTERNS.build_task.search, names)):
        return "build"
    return "other" if runs_tasks or is_script or not command.entry.name else None


def _runs_nothing(word: str) -> bool:
    return word.partition("=")[0] in word_list("options_that_run_nothing")


def _hidden_by(task: Task, command: Command) -> str:
    """The text that hides a command's exit status. Empty if the script may pass that on in its own way."""
    text = re.sub(r"(?m)^\s*#.*", "", task.text).replace("\\\n", " ")
    words = [word.source for word in command.words[:2]]
    lines = [line for line in text.split("\n") if all(word in line for word in words)]
    passes_status_on = PATTERNS.passes_status_on.search(text)
    for line in lines:
        after = line.partition(words[0])[2]
        # In `pytest; rc=$?; cleanup || true; exit $rc`, only the cleanup may fail.
        after = after.partition(";")[0] if passes_status_on else after
        if plain := re.search(r"\|\| *(?:true|:|exit 0)(?!\w)", after):
            return f"`{plain[0]}`"
    if passes_status_on:
        return ""
    if found := PATTERNS.hides_every_status.search(text):
        return f"`{found[0]}`"
    for line in lines:
        before, _, after = line.partition(words[0])
        after = re.sub(r"; *(?:fi|done)\b.*", "", after)
        is_retried = " ".join(words) in after
        if not is_retried and (found := PATTERNS.hides_status.search(after)):
            return f"`{after[found.start() :].strip()[:40]}`"
        if re.fullmatch(r"\s*(?:if +|(?:true|:) *\|\|)?!? *", before) and before.strip():
            return f"`{before.strip()}`"
    return ""
