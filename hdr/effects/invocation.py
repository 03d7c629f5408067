"""One command of a call, and how its words become effects: by a handler's calls, or by their roles."""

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
from hdr.util.paths import real_path

_OPTION_ROLES = ("read", "send", "write", "edit", "delete")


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


def plan_arguments(original: Invocation, words: Sequence[Word]) -> bool:
    """Apply the roles of the operands and options. Return whether the program or its subcommand is opaque."""
    program, is_opaque = original.program, False
    invocation = original.with_program(program)  # a copy, whose folder may change
    arguments: list[tuple[str, Word]] = []  # each with its role
    while program.subcommands:
        options = options_of(program, words, end_after=0)
        subcommand = program.subcommand(options.operands[0].text) if options.operands else None
        if subcommand is None:
            break
        _change_folder(invocation, program, options)
        arguments += _option_values(program, options)
        is_opaque |= options.has(*program.options("opaque"))
        program, words = subcommand, options.operands[1:]
    # What follows a wrapper's options belongs to the command that it runs.
    options = options_of(program, words, end_after=0 if invocation.command.is_wrapper else None)
    _change_folder(invocation, program, options)
    if original.program.is_built_in and original.program.operand_roles and not original.program.opaque:
        invocation.run.flags = options.flags
    count = len(options.operands)
    roles = (program.operand_roles + program.operand_roles[-1:] * count)[:count]  # the last role repeats
    if roles and program.last_operand:
        roles[-1] = program.last_operand
    arguments += [*zip(roles, options.operands, strict=False), *_option_values(program, options)]
    if options.operands and options.has(*program.options("empties")):
        _plan_emptying(invocation, options.operands[0], options.value(*program.options("empties")))
    is_quiet = options.has(*program.options("quiet"))
    for role, word in arguments:
        if not (is_quiet and role == "read"):
            _apply_role(invocation, role, word)
    if program.options("opaque_unless") and not options.has(*program.options("opaque_unless")):
        return True
    return is_opaque or program.opaque or options.has(*program.options("opaque"))


def _plan_emptying(invocation: Invocation, folder: Word, option_value: str) -> None:
    """A scaffolder removes what a folder holds. `--overwrite=ignore` and the like keep it."""
    path = invocation.path(folder)
    if option_value in ("false", "no", "ignore") or not (path and os.path.isdir(path)):
        return
    if "keeps-git-folder" not in invocation.program.traits or not os.path.lexists(f"{path}/.git"):
        invocation.delete(folder, recursive=True)
        return
    for name in sorted(set(os.listdir(path)) - {".git"}):
        invocation.delete(Word(os.path.join(folder.text, name)), recursive=True)


def _option_values(program: Program, options: Options) -> list[tuple[str, Word]]:
    return [(role, word) for role in _OPTION_ROLES for word in options.values(*program.options(role))]


def _change_folder(invocation: Invocation, program: Program, options: Options) -> None:
    # A policy's entry must not replace a `run.folder` that the built-in entry has already changed.
    may_set_folder = invocation.program.is_built_in or invocation.run.folder == invocation.cwd
    for word in options.values(*program.chdir):
        path = invocation.path(word)
        invocation.cwd = path and real_path(path)
    project = options.last(*program.options("project"))
    if may_set_folder and (project or options.has(*program.chdir)):
        path = invocation.path(project) if project else invocation.cwd
        if project and path and (os.path.isfile(path) or path.endswith((".toml", "ustfile"))):
            path = invocation.cwd if options.has(*program.chdir) else os.path.dirname(path)
        invocation.run.folder = path and real_path(path)


def _apply_role(invocation: Invocation, role: str, word: Word) -> None:
    if role == "skip" or word.text == "-":
        return
    if role == "host":
        invocation.connect(word.text)
    elif role == "url":
        invocation.request(word)
    elif role == "read":
        invocation.read(word)
    elif role == "send":
        if not names_remote_file(word):
            invocation.read(word, sent=True)
    elif role in ("delete", "move"):
        invocation.delete(word, recursive=True, how="remove" if role == "delete" else "move")
    else:
        is_folder = os.path.isdir(invocation.path(word) or "")
        invocation.write(word, "replace" if role == "write" else "edit", recursive=is_folder)
