"""Whether a run is the command that a check names, and whether it ran all of it."""

from __future__ import annotations

import os

from hdr.effects.model import Plan, Run
from hdr.events import Call
from hdr.policy.active import active_policy
from hdr.programs.catalogue import Program, built_in_catalogue, word_list
from hdr.util.hints import Sequence
from hdr.util.paths import is_under
from hdr.workspace import Workspace

_ALL_TESTS = (".", "...", "test", "tests")  # as operands, these leave no test out
_SETUP_COMMANDS = ("cd", "pushd", "export", "set", "source", ".", "echo", "exit")


def may_run(command: str, runs: Sequence[Run]) -> bool:
    """A quick test, so that the check's command is not parsed after every `ls`."""
    words = command.translate(str.maketrans(dict.fromkeys("/;&|()'\"", " "))).split()
    known = {_entry(word).name or word for word in words}
    return any(_normalized(run.words)[0] in known for run in runs if run.words)


def required_runs(workspace: Workspace, command: str) -> list[Run]:
    """The programs that a check's command starts, without their wrappers."""
    runs = plan_of(workspace, Call("", "shell", "", workspace.root, command=command)).typed_runs
    return [run for run in runs if not run.is_wrapper and run.words[0] not in _SETUP_COMMANDS] or runs


def plan_of(workspace: Workspace, call: Call) -> Plan:
    from hdr.effects.plan import plan_call

    return plan_call(call, workspace, active_policy(workspace).programs)


def is_same_command(wanted: Run, run: Run) -> bool:
    """Whether a run has the program and all the arguments of the wanted one. It may have more."""
    return _extra_arguments(wanted, run) is not None


def _extra_arguments(wanted: Run, run: Run) -> list[int] | None:
    """The indexes of the arguments that only `run` has, or None if it is another command."""
    needed, given = _normalized(wanted.words), _normalized(run.words)
    if needed[0] != given[0] or wanted.remote != run.remote:
        return None
    extra = list(range(1, len(given)))
    for word in map(os.path.normpath, needed[1:]):
        index = next((index for index in extra if os.path.normpath(given[index]) == word), None)
        if index is None:
            return None
        extra.remove(index)
    return extra


def why_incomplete(workspace: Workspace, wanted: Run, run: Run, changed: Sequence[str]) -> str:
    """Why a run of the wanted command does not count as a whole one, or "" if it does."""
    given = _normalized(run.words)
    for index in _extra_arguments(wanted, run) or ():
        if narrows(given, index, run.cwd or workspace.root):
            return f"the last run was only partial, because of its argument `{given[index]}`"
    if run.cwd != wanted.cwd and not run.remote:
        # In a monorepo, a check without a `cd` may run in the package that holds all the changes.
        covers = all(is_under(f"{workspace.root}/{path}", run.cwd or "\0") for path in changed)
        if wanted.cwd != workspace.root or not is_under(run.cwd or "", workspace.root) or not covers:
            return "the last run was in another folder"
    return ""


def _normalized(words: Sequence[str]) -> list[str]:
    """One spelling for each command: `test.sh` for `sh bin/test.sh`, and `npm test` for `npm run test`."""
    program, *rest = words
    is_interpreter = "interpreter" in _entry(program.rstrip("0123456789.")).traits
    if "shell" in _entry(program).traits:
        rest = _with_harmless_options_last(rest)
    if is_interpreter and rest and not rest[0].startswith("-"):
        program, rest = os.path.basename(rest[0]), rest[1:]
    first, runs_scripts = rest[0] if rest else "", "runs-package-scripts" in _entry(program).traits
    if runs_scripts and first == "t":
        rest[0] = "test"
    elif (runs_scripts and first in ("run", "run-script")) or (program == "vitest" and first == "run"):
        del rest[0]
    return [_entry(program).name or program, *rest]


def _with_harmless_options_last(arguments: list[str]) -> list[str]:
    """`sh -e FILE` and `bash -o pipefail FILE` run all of the script too."""
    rest, options = list(arguments), []
    while rest:
        if rest[0].rstrip("euvx") == "-":
            options += [f"-{letter}" for letter in rest.pop(0)[1:]]
        elif rest[0][-1:] == "o" and rest[0][:-1].rstrip("euvx") == "-" and rest[1:2] != ["noexec"]:
            options += [f"-{letter}" for letter in rest[0][1:-1]] + [f"-o={name}" for name in rest[1:2]]
            del rest[:2]
        else:
            break
    return rest + options


def _entry(program: str) -> Program:
    return built_in_catalogue().find(program)


def narrows(words: list[str], index: int, cwd: str) -> bool:
    """Whether the argument at `index` makes the program run fewer tests, or none."""
    program, word, previous = words[0], words[index], words[index - 1]
    if word.startswith("-"):
        names = [word.partition("=")[0]]
        # `-qk` is `-q -k`. In pytest's `-rxs`, `-Wignore` and make's `-Ctests`, the rest is a value.
        if word[1:2] != "-" and (program == "make" or (program == "pytest" and word[1:2] != "r")):
            names += [f"-{letter}" for letter in (word[1:2] if word[1:2] in "pnWocjCf" else names[0][1:])]
        general = word_list("options_that_run_nothing") + word_list("incomplete_run_options")
        return any(name in general or f"{program} {name}" in word_list("incomplete_runs") for name in names)
    if program in ("make", "just") or os.path.normpath(word) in _ALL_TESTS:
        return False
    if previous in word_list("test_runner_path_options"):
        return False
    # After an option that may take a value, the word selects tests only if it names a file.
    is_flag = "=" in previous or previous in word_list("test_runner_flags") or not previous.strip("-qvxs")
    may_be_value = previous.startswith("-") and not is_flag
    return not may_be_value or os.path.exists(os.path.join(cwd, word.partition("::")[0]))


def is_whole_run(workspace: Workspace, wanted: Run, run: Run) -> bool:
    return is_same_command(wanted, run) and not why_incomplete(workspace, wanted, run, ())
