"""What the shell did to a command's output on its way to the agent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hdr.shell.model import Command
from hdr.shell.options import options_of

_DEFAULT_LINES = 10  # of `head` and `tail`
_STRIPPED_LINES = 2
_GREP_OPTIONS_THAT_ONLY_ADD = {"-E", "-i", "-e", "-a", "-A", "-B", "-C", "--color", "--line-buffered"}


@dataclass
class Filters:
    """The commands that a command's output went through."""

    commands: list[Command]
    first_lines: int | None = None  # `head` kept this many
    last_lines: int | None = None  # `tail` kept this many
    selects_lines: bool = False  # `grep` kept some lines, among them those that mention a failure
    problem: str = ""  # why the output that is left proves nothing

    def may_have_cut(self, lines_left: int) -> bool:
        """A harness strips blank lines from both ends of the output, so a few more may have been there."""
        limits = [limit for limit in (self.first_lines, self.last_lines) if limit is not None]
        return self.selects_lines or any(lines_left + _STRIPPED_LINES >= limit for limit in limits)


def filters_after(command: Command, commands: Sequence[Command]) -> Filters:
    """It follows pipes, and files: in `pytest > log; tail log`, `tail` is a filter too."""
    stages, files = [command], _files_written(command)
    for later in commands[commands.index(command) + 1 :]:
        reads_file = "filter" in later.entry.traits and any(word.text in files for word in later.words[1:])
        if reads_file or any(stage in later.piped_from for stage in stages):
            stages.append(later)
            files |= _files_written(later)
    filters = Filters(stages[1:])
    if not any(stage.output_shown for stage in stages):
        filters.problem = "its output was not shown"
    for stage in filters.commands:
        _add(filters, stage)
    return filters


def _files_written(command: Command) -> set[str]:
    # A file that is appended to may still hold an earlier run's summary.
    return {each.target.text for each in command.redirects if each.operator == ">" and each.descriptor == 1}


def _add(filters: Filters, stage: Command) -> None:
    arguments = " ".join(word.text for word in stage.words[1:])
    if stage.name in ("cat", "tee") or stage.is_wrapper:
        return
    if stage.name in ("head", "tail") and not re.search(r"(?:^| )(?:-c|--bytes|-n ?[-+]|\+)", arguments):
        number = re.search(r"(?:^| )(?:-n ?|--lines[= ]|-)(\d{1,9})\b", arguments)
        count = int(number[1]) if number else _DEFAULT_LINES
        if stage.name == "head":
            filters.first_lines = min(count, filters.first_lines or count)
        else:
            filters.last_lines = min(count, filters.last_lines or count)
    elif stage.name == "grep" and _keeps_failures(stage, arguments):
        filters.selects_lines = True
    else:
        filters.problem = f"`{stage.name}` may have hidden a failure"


def _keeps_failures(grep: Command, arguments: str) -> bool:
    given = {name for name, _ in options_of(grep.entry, grep.words[1:]).given}
    words = re.split(r"[\s|()\\]+", arguments.lower() if "-i" in given else arguments)
    return given <= _GREP_OPTIONS_THAT_ONLY_ADD and not {"fail", "failed"}.isdisjoint(words)
