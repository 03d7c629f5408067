"""One command of a call, with the methods by which a handler reports what it reads, changes and runs."""

from __future__ import annotations

import os
import stat

from hdr.effects.model import Effect, Run, Search
from hdr.effects.plan_state import PathContext, PlanState
from hdr.path_kinds import is_dotenv
from hdr.programs.catalogue import Catalogue, Program, word_list
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import Options, options_of, tail
from hdr.util.edits import FileEdit
from hdr.util.hints import Protocol, Sequence


class NestedPlanner(Protocol):
    """Plans what a command runs in turn. `commands.ShellPlanner` is the implementation."""

    catalogue: Catalogue

    def plan_text(self, text: str, cwd: str | None, outer: Command, *, reconstructed: bool) -> None: ...
    def plan_commands(self, commands: Sequence[Command], outer: Command) -> None: ...
    def plan_script_commands(self, commands: Sequence[Command], caller: Invocation) -> None: ...
    def inside_script(self, command: Command, caller: Invocation) -> Invocation: ...


def is_disk(path: str) -> bool:
    if not path.startswith("/dev/") or UNKNOWN in path:
        return False
    is_block_device = os.path.exists(path) and stat.S_ISBLK(os.stat(path).st_mode)
    return is_block_device or path.removeprefix("/dev/").startswith(word_list("disk_prefixes"))


def is_stream(path: str) -> bool:
    """Whether it is `/dev/null`, `/dev/stderr` or the like, which store nothing."""
    is_device = path.startswith(("/dev/", "/proc/self/fd/")) and not path.startswith("/dev/shm")
    return is_device and ".." not in path and UNKNOWN not in path


def names_remote_file(word: Word) -> bool:
    """Whether it is like `host:file` or `s3://bucket`."""
    return ":" in word.text.partition("/")[0]


class Invocation(PathContext):
    def __init__(
        self, planner: NestedPlanner, state: PlanState, command: Command, run: Run, program: Program
    ) -> None:
        super().__init__(state, command, run)
        self.planner = planner
        self.program = program  # the entry that is being applied
        self.name = program.name or command.program

    def with_program(self, program: Program) -> Invocation:
        return Invocation(self.planner, self.state, self.command, self.run, program)

    def options(self) -> Options:
        """Parse the words by the program's entry."""
        return options_of(self.program, self.words)

    def parse_and_set_flags(self) -> Options:
        """Like `options`, where the entry has the whole syntax: rules then match the parsed flags."""
        options = self.options()
        self.run.flags = options.flags
        return options

    def read(self, word: Word, *, sent: bool = False, search: Search | None = None) -> None:
        """The file's content goes to standard output, or with `sent` to another place."""
        if word.text == "-" or word.text.startswith(("http://", "https://")):
            return
        paths = self.paths(word)
        if paths is None:
            from hdr.effects.unresolved_paths import likely_paths

            paths = likely_paths(self, word)
        elif word.content and word.content.known and not any(map(os.path.lexists, paths)):
            return  # the call itself contains the text of the new file
        for path in paths:
            if not is_stream(path) and (sent or self._exposes(path)):
                effect = self.state.effect_on("read", path)
                effect.by, effect.search = self.run, search if effect.recursive else None
                self.state.reads.setdefault(self.command, []).append(effect)

    def _exposes(self, path: str) -> bool:
        if self.command.output_shown and self.name in ("cat", "head", "tail"):
            return True  # the commonest case, answered without the import
        from hdr.effects.exposure import is_exposed

        return is_exposed(self.command, self.state, dotenv=is_dotenv(path))

    def request(self, url: Word) -> None:
        if url.text.startswith("file://"):
            self.read(tail(url, len("file://")), sent=True)
        else:
            self.connect(url.text)

    def write(
        self,
        word: Word,
        how: str,
        *,
        recursive: bool = False,
        edit: FileEdit | None = None,
        follow: bool = True,
    ) -> list[Effect]:
        if is_disk(word.text):
            self.add_action("files.wipe-disk", word.source)
        if is_stream(word.text):
            return []
        effects = self._change(Effect("write", name=how, recursive=recursive, edit=edit), word, follow)
        if how == "replace" and not word.known:
            self.state.written_unknown.add(_identity(word))
        if how != "mode":
            self.state.written.update([effect.path for effect in effects if effect.path])
        return effects

    def delete(self, word: Word, *, recursive: bool = False, how: str = "remove") -> list[Effect]:
        template = Effect("delete", name=how, recursive=recursive)
        template.change.loses_nothing = self.has_written(word) and not recursive
        return self._change(template, word, follow=False)

    def has_written(self, word: Word) -> bool:
        """Whether the call has written a whole file by this name, which is known only at run time."""
        return _identity(word) in self.state.written_unknown

    def _change(self, template: Effect, word: Word, follow: bool) -> list[Effect]:
        template.by = self.run
        paths = self.paths(word)
        if paths is None or word.glob is not None:
            from hdr.effects.unresolved_paths import change_many

            return change_many(self, template, word, paths, follow)
        return [self.add_effect(template, path, follow) for path in paths]

    def run_text(self, text: str, cwd: str | None, *, reconstructed: bool = False) -> None:
        """The program gives this text to a shell. It is `reconstructed` if hdr put it together from parts."""
        self.planner.plan_text(text, cwd, self.command, reconstructed=reconstructed)

    def run_commands(self, commands: Sequence[Command]) -> None:
        """The program starts these commands, without a shell."""
        self.planner.plan_commands(commands, self.command)

    def treat_as(self, words: Sequence[Word]) -> None:
        """The command does what these words would do."""
        remote, shown = self.command.remote, self.command.output_shown
        self.run_commands([Command(words, self.cwd, remote=remote, output_shown=shown)])


def _identity(word: Word) -> tuple[object, ...]:
    """Return a key that is equal for two uses of one run-time name."""
    return word.text, word.source.replace('"', ""), *word.origin
