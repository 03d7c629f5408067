"""What a call's test runs showed, by its exit status and its output.

The output of a run in the background is not read.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Literal

from hdr.checks.test_runs.commands import kind_of, program_and_operands
from hdr.checks.test_runs.coverage import requires_coverage
from hdr.checks.test_runs.pipes import Filters, filters_after
from hdr.checks.test_runs.summaries import Output, Runner, all_runners, runner_named
from hdr.effects.model import Run
from hdr.events import Call, Result
from hdr.policy.active import active_policy
from hdr.programs.catalogue import built_in_catalogue, word_list
from hdr.shell.model import Command, Unreadable
from hdr.shell.walker import commands_of
from hdr.workspace import Workspace

Status = Literal["passed", "failed", "unknown"]
_COULD_NOT_START = (126, 127)  # exit statuses
_MIN_LINES_WITH_COVERAGE = 10  # too little coverage is reported a few lines above the summary
_NO_SUMMARY = "its output has no summary that says that everything passed"
_CUT = "the lines that were cut off may have held a failure"


@dataclass
class Outcome:
    status: Status
    why: str = ""  # for `unknown`
    may_have_passed: bool = True  # for `unknown`. False if nothing even shows that tests ran
    tests: list[str] = field(default_factory=list)  # the failing ones, as far as the output names them
    files: list[str] = field(default_factory=list)  # as the output spells them, which may be a class's name
    operands: list[str] = field(default_factory=list)  # the paths and names that the command selected
    is_test_command: bool = False  # and not just a command that may have run tests


class EndedCommands:
    """The commands of a call that has ended, with its result."""

    def __init__(self, workspace: Workspace, call: Call, result: Result) -> None:
        self._result, self._root = result, workspace.root
        catalogue = built_in_catalogue()
        catalogue.added_entries = active_policy(workspace).programs
        try:
            self._all = commands_of(call.command, call.cwd, workspace.environ, catalogue)
        except Unreadable:
            self._all = []
        self._kinds = {command: kind for command in self._all if (kind := kind_of(command))}

    def of_tests(self) -> Outcome | None:
        """The worst outcome of the call's test runs, or None if it ran no tests."""
        tests = [command for command, kind in self._kinds.items() if kind != "possible"]
        if not tests:
            return self._of_other_commands()
        if self._result.exit_status in _COULD_NOT_START or self._output_of(tests[0]).shows_no_start():
            return None
        outcomes = [self._of_test_command(command) for command in tests]
        worst = min(outcomes, key=lambda outcome: ("failed", "unknown", "passed").index(outcome.status))
        worst.operands = [word for command in tests for word in _selection(command)]
        worst.is_test_command = True
        return worst

    def of_run(self, run: Run) -> Outcome:
        """What the output alone shows of one run, which may also be a linter or any task."""
        for command in reversed(self._all):
            arguments = [word.text if word.known else word.source for word in command.words[1:]]
            if [command.program, *arguments] == list(run.words):
                return self._by_output(command)
        return Outcome("unknown")

    def _of_test_command(self, command: Command) -> Outcome:
        result = self._result
        if result.still_running or command.background:
            return Outcome("unknown", "it went to the background")
        if command.status_visible and result.exit_status == 0 and self._kinds[command] == "runner":
            return Outcome("passed")
        outcome = self._by_output(command)
        if outcome.status == "unknown" and command.status_visible:
            if result.exit_status == 0:
                return Outcome("passed")
            # In `lint && pytest && git push`, the status may be another command's.
            if result.exit_status and all(each is command or _can_hardly_fail(each) for each in self._all):
                return _failed(self._output_of(command))
        return outcome

    def _of_other_commands(self) -> Outcome | None:
        """Any script, hook or tool may have run tests. A failure counts only if it is the project's own."""
        output = Output(self._result.output, all_runners(with_linters=False))
        is_own = any(_is_task_or_script(command) for command in self._all)
        # `python test_cart.py` needs no runner.
        has_failed_alone = self._kinds and self._result.exit_status and output.shows_failed_assertion()
        if is_own and (has_failed_alone or output.shows_failed_tests()):
            return _failed(output)
        if is_own and output.passing_summaries() and not output.shows_failed_run():
            return Outcome("passed")
        has_summary = bool(output.passing_summaries())
        may_have_run = has_summary or (self._kinds and not self._result.exit_status)
        return (
            Outcome("unknown", "it may have run tests", may_have_passed=has_summary) if may_have_run else None
        )

    def _by_output(self, command: Command) -> Outcome:
        output = self._output_of(command)
        if output.shows_failed_tests() or (output.shows_failed_run() and self._others_are_quiet(command)):
            return _failed(output)
        why = self._why_unproven(command, output)
        return Outcome("unknown", why) if why else Outcome("passed")

    def _output_of(self, command: Command) -> Output:
        runner = self._runner_of(command)
        with_linters = self._kinds.get(command) in (None, "possible")
        return Output(self._result.output, [runner] if runner else all_runners(with_linters=with_linters))

    def _runner_of(self, command: Command) -> Runner | None:
        """None for a task or a script, which may start any runner."""
        runner = runner_named(program_and_operands(command)[0] if command.words else "")
        is_task = self._kinds.get(command) != "runner" and command.name not in word_list("whole_build_tools")
        return None if runner and is_task and not runner.lints else runner

    def _why_unproven(self, command: Command, output: Output) -> str:
        """Why the output does not prove that the command passed, or "" if it does."""
        filters, runner = filters_after(command, self._all), self._runner_of(command)
        if filters.problem:
            return filters.problem
        summaries = output.passing_summaries()
        if not summaries or output.shows_interruption() or output.shows_failed_run():
            return _NO_SUMMARY
        end, last_runner = summaries[-1]
        if output.shows_failing_status_after(end):
            return "the exit status that it printed is not 0"
        if last_runner.per_part and self._timeout_of(command):
            return "`timeout` may have ended it before all its parts had run"
        sources = [each for each in self._all if each is command or self._may_print(each, last_runner)]
        if len(summaries) < len(sources) or (len(sources) > 1 and last_runner.per_part):
            return "another command of the call may have printed the summary"
        is_cut = filters.may_have_cut(output.line_count) or not output.is_whole
        if is_cut and not self._end_is_enough(command, filters, last_runner):
            return _CUT
        echoes = sum(
            "prints-arguments" in each.entry.traits for each in self._all[self._all.index(command) :]
        )
        if runner is None and (filters.selects_lines or len(output.lines_after(end)) > echoes):
            return "the summary is not the last thing that it printed"
        return ""

    def _may_print(self, command: Command, runner: Runner) -> bool:
        """Whether a command may print that runner's summary: by running it, or from an old log."""
        if command in self._kinds or self._runner_of(command):
            return self._runner_of(command) in (None, runner)
        if "prints-arguments" in command.entry.traits:
            text = "\n".join(word.text for word in command.words[1:])
            return bool(Output(text, [runner]).passing_summaries())
        if "filter" not in command.entry.traits or command.piped_from:
            return False
        return not any(command in filters_after(each, self._all).commands for each in self._all)

    def _end_is_enough(self, command: Command, filters: Filters, runner: Runner) -> bool:
        """Whether a failure would show in the last lines. A script may note one, and exit with it later."""
        words = {word.text.partition("=")[0] for word in command.words}
        is_short = filters.selects_lines or (filters.last_lines or 1 << 30) < _MIN_LINES_WITH_COVERAGE
        is_script = self._runner_of(command) is None and command.name not in word_list("task_runners")
        goes_on = any(f"{command.name} {word}" in word_list("keep_going_options") for word in words)
        is_unsafe = filters.first_lines or runner.per_part or is_script or goes_on
        is_filtered = filters.selects_lines and not runner.one_line
        return not (is_unsafe or is_filtered or (is_short and self._may_fail_above_summary(command, runner)))

    def _may_fail_above_summary(self, command: Command, runner: Runner) -> bool:
        """With too little coverage, or after Ctrl-C, the summary itself still shows only passes."""
        if any(word.text.startswith("--cov") for word in command.words):
            return True
        if any(word.endswith("INT") for word in self._timeout_of(command)):
            return True
        return runner.coverage_first and requires_coverage({self._root, command.cwd or self._root})

    def _timeout_of(self, command: Command) -> list[str]:
        """The words of the `timeout` that started a command, if one did."""
        wrappers = takewhile(lambda each: each.is_wrapper, reversed(self._all[: self._all.index(command)]))
        return [word.text for each in wrappers if each.name == "timeout" for word in each.words]

    def _others_are_quiet(self, command: Command) -> bool:
        """Whether a task runner's line about a failure can only be about this command."""
        return not any(each is not command and _is_task_or_script(each) for each in self._all)


def _can_hardly_fail(command: Command) -> bool:
    return command.is_wrapper or not command.words or command.name in word_list("commands_that_hardly_fail")


def _is_task_or_script(command: Command) -> bool:
    if not command.words or command.is_wrapper:
        return False
    is_script = "interpreter" in command.entry.traits or "/" in command.words[0].text
    return is_script or command.name in word_list("task_runners")


def _failed(output: Output) -> Outcome:
    tests, files = output.failing()
    return Outcome("failed", tests=tests, files=files)


def _selection(command: Command) -> list[str]:
    """The arguments that may select tests: paths, and the values of options such as `-k`."""
    texts = [word.text for word in command.words[1:]]
    selects = word_list("incomplete_run_options")
    by_option = [text for before, text in pairwise(texts) if before in selects]
    paths = [text for text in texts if re.search(r"^[^-].*[./]\w|::", text) and not text.startswith("./...")]
    return [*by_option, *paths]
