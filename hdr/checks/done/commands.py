"""Whether a program that the agent started is the command that a check names, and ran last."""

from __future__ import annotations

import os

from hdr.effects.model import Run
from hdr.events import Call
from hdr.policy.active import active_policy
from hdr.programs.catalogue import built_in_catalogue
from hdr.util.hints import Sequence
from hdr.util.paths import is_under
from hdr.workspace import Workspace
from hdr.worktree.files import may_write_anywhere
from hdr.worktree.movement import MOVES_HEAD, git_subcommand

# With one of these, a test runner or a build tool exits 0 having run nothing, or only a part.
_RUNS_NOTHING = (
    "-h --help --version -V --collect-only --co --collectonly --setup-plan --setup-only --fixtures "
    "--markers --fixtures-per-test --cache-show --list -list --listTests --list-tests --showConfig "
    "--show-config --clearCache --no-run --dry-run --just-print --if-present --exit-zero --ignore-errors "
    "--notest --init -DskipTests -Dmaven.test.skip"
)
_RUNS_A_PART = (
    "-k -m --deselect --ignore --ignore-glob --lf --last-failed --sw --stepwise --testmon -run --run-only "
    "-skip --skip -short -t --testNamePattern --test-name-pattern --testPathPattern --testPathPatterns "
    "--grep --testPathIgnorePatterns --onlyChanged --onlyFailures --changed --changedSince "
    "--findRelatedTests --shard --filter --exclude --lib --doc --test --bin --package --ignored -Dtest "
    "--tests"
)
_WEAKENING = {*_RUNS_NOTHING.split(), *_RUNS_A_PART.split()}
_WEAKENING_FOR = {"make": {"-n", "-i", "-q", "-t"}, "cargo": {"-p"}, "go": {"-c", "-n"}, "gradlew": {"-x"}}
_NO_VALUE = ("--", "--quiet", "--verbose", "--release", "--locked", "--offline", "--silent", "--nocapture")
_NAMES_A_PATH = (
    "--cov",
    "-c",
    "--config",
    "--rootdir",
    "--junitxml",
    "--junit-xml",
    "--basetemp",
    "--cache-dir",
)
_EVERYTHING = (".", "...", "test", "tests")
_SETUP_COMMANDS = ("cd", "pushd", "export", "set", "source", ".", "echo", "exit")


def may_run(command: str, runs: Sequence[Run]) -> bool:
    """A quick test, so that the check's command is not parsed after every `ls`."""
    words = command.translate(str.maketrans(dict.fromkeys("/;&|()'\"", " "))).split()
    known = {_usual_name(word) for word in words}
    return any(_normalized(run.words)[0] in known for run in runs if run.words)


def required_runs(workspace: Workspace, command: str) -> list[Run]:
    """The programs that a check's command starts, without their wrappers."""
    from hdr.effects.plan import plan_call

    call = Call("", "shell", "", workspace.root, command=command)
    runs = plan_call(call, workspace, active_policy(workspace).programs).runs
    return [run for run in runs if not run.is_wrapper and run.words[0] not in _SETUP_COMMANDS] or runs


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
        if _narrows(given, index, run.cwd or workspace.root):
            return f"the last run had `{given[index]}`"
    if run.cwd != wanted.cwd and not run.remote:
        # In a monorepo, a check without a `cd` may run in the package that holds all the changes.
        covers = all(is_under(f"{workspace.root}/{path}", run.cwd or "\0") for path in changed)
        if wanted.cwd != workspace.root or not is_under(run.cwd or "", workspace.root) or not covers:
            return "the last run was in another folder"
    return ""


def _normalized(words: Sequence[str]) -> list[str]:
    program, *rest = words
    if "interpreter" in built_in_catalogue().find(program).traits and rest and not rest[0].startswith("-"):
        program, rest = os.path.basename(rest[0]), rest[1:]
    if "runs-package-scripts" in built_in_catalogue().find(program).traits and rest[:1] in (
        ["run"],
        ["run-script"],
        ["t"],
    ):
        rest = ["test", *rest[1:]] if rest[0] == "t" else rest[1:]
    if program == "vitest" and rest[:1] == ["run"]:
        rest = rest[1:]
    return [_usual_name(program), *rest]


def _usual_name(program: str) -> str:
    return built_in_catalogue().find(program).name or program


def _narrows(words: list[str], index: int, cwd: str) -> bool:
    """Whether the argument at `index` makes the program run fewer tests, or none."""
    program, word, last = words[0], words[index], words[index - 1]
    if word.startswith("-"):
        weakening = _WEAKENING | _WEAKENING_FOR.get(program, set())
        is_cluster = word[1:2] != "-" and (program == "make" or (program == "pytest" and word[1:2] != "r"))
        letters = (
            word[1:].partition("=")[0]
            if is_cluster and word[1:2] not in "pnWocjCf"
            else word[1:2] * is_cluster
        )
        return not weakening.isdisjoint([word.partition("=")[0], *[f"-{letter}" for letter in letters]])
    if program in ("make", "just") or os.path.normpath(word) in _EVERYTHING or last in _NAMES_A_PATH:
        return False
    takes_value = (
        last.startswith("-") and "=" not in last and last not in _NO_VALUE and bool(last.strip("-qvxs"))
    )
    return not takes_value or os.path.exists(os.path.join(cwd, word.partition("::")[0]))


def changed_after_run(
    workspace: Workspace, call: Call, number: int, changed: list[str], required: list[Run]
) -> bool:
    """Whether a part of the call that follows its `number`th run may have made one of the changes."""
    from hdr.effects.plan import plan_call

    effects = plan_call(call, workspace, active_policy(workspace).programs).effects
    starts = [index for index, effect in enumerate(effects) if effect.kind == "run"]
    if number >= len(starts):
        return False
    own, files = effects[starts[number]].by, [f"{workspace.root}/{path}" for path in changed]
    earlier = {effect.path for effect in effects[: starts[number]] if effect.kind in ("write", "delete")}
    for effect in effects[starts[number] :]:
        run = effect.by
        if run is own or (run and any(_is_whole_run(workspace, wanted, run) for wanted in required)):
            continue
        if effect.kind in ("write", "delete", "discard") and effect.path:
            # `pytest | tee log` writes the check's own output.
            if any(is_under(file, effect.path) for file in files) and not (run and run.words[:1] == ["tee"]):
                return True
        elif (may_write_anywhere(effect) and not earlier.issuperset(files)) or (run and _checks_out(run)):
            return True
    return False


def _is_whole_run(workspace: Workspace, wanted: Run, run: Run) -> bool:
    return is_same_command(wanted, run) and not why_incomplete(workspace, wanted, run, ())


def _checks_out(run: Run) -> bool:
    makes_branch = not {"-b", "-c"}.isdisjoint(run.flags)
    return not makes_branch and git_subcommand(run) in (*MOVES_HEAD, "stash")
