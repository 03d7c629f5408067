"""Which commands run tests."""

import os
import re
from typing import Literal

from hdr.programs.catalogue import word_list
from hdr.shell.model import Command
from hdr.shell.options import options_of
from hdr.util.text import matches_word

# runner: a test runner itself. task: a task that starts one, as `npm test` does. script: a shell script with
# a test's name. possible: it may run tests among other things, as `make check` does, so its output decides.
Kind = Literal["runner", "task", "script", "possible"]
_TEST_NAME = re.compile(r"(?i)(?<![a-z])(?:run|unit)?(?:tests?|specs?|e2e)(?![a-z])|(?<=[a-z])(?-i:Tests?)\b")


def kind_of(command: Command) -> Kind | None:
    if not command.words or command.is_wrapper or "builtin" in command.entry.traits:
        return None
    options = {word.text.partition("=")[0] for word in command.words[1:]}
    if not options.isdisjoint(word_list("options_that_run_nothing")):
        return None
    program, operands = program_and_operands(command)
    if _is_listed(program, [*operands[:1], *options.intersection(["--test"])], word_list("test_runners")):
        return "runner"
    if program == "npm" and command.words[1:2] and command.words[1].text == "ci":
        return None  # it installs packages
    # `npm` takes one task, and `make` any number.
    tasks = operands[:1] if "subcommands" in command.entry.traits else operands
    is_task_runner = program in word_list("task_runners")
    if is_task_runner and any(_TEST_NAME.search(task) or task == "t" for task in tasks):
        return "task"
    if _is_listed(program, [*tasks, " ".join(operands[:2])], word_list("commands_that_may_test")):
        return "possible"
    if is_task_runner:
        return "possible" if any(map(_is_check_name, tasks)) else None
    if program == command.name and (command.entry.name or "/" not in command.words[0].text):
        return None  # it is no script
    is_shell_script = os.path.splitext(program)[1] in ("", ".sh", ".bash")
    if _TEST_NAME.search(program):
        # `python test_it.py` is as often the agent's own experiment.
        return "script" if is_shell_script else "possible"
    return "possible" if _is_check_name(program) else None


def program_and_operands(command: Command) -> tuple[str, list[str]]:
    """`manage.py` and `test` for `python manage.py test`; `npm` and `test` for `npm run -s test`."""
    options = options_of(command.entry, command.words[1:])
    operands = [word.text for word in options.operands if not word.text.startswith("+")]  # `cargo +nightly`
    is_script = operands and not options.has("--test", *command.entry.options("code"))
    if "interpreter" in command.entry.traits and is_script:
        return os.path.basename(operands[0]), operands[1:]
    if command.name in word_list("task_runners"):
        operands = operands[2:] if operands[:1] == ["workspace"] else operands
        if operands[:1] in (["run"], ["run-script"], ["task"]) and command.name != "task":
            # `bun run test` is a task, and `bun test` is bun's own runner.
            return "npm" if command.name in ("bun", "deno") else command.name, operands[1:]
    return command.name, operands


def _is_listed(program: str, arguments: list[str], listed: tuple[str, ...]) -> bool:
    forms = [program, *[f"{program} {argument}" for argument in arguments]]
    return any(matches_word(pattern, form) for pattern in listed for form in forms)


def _is_check_name(name: str) -> bool:
    return not set(re.split(r"[^a-z]+", name.lower())).isdisjoint(word_list("check_names"))
