"""Finds the command that a wrapper such as `sudo` or `uv run` starts, from its catalogue entry."""

from __future__ import annotations

from hdr.programs.catalogue import Program
from hdr.shell.model import REMOVED_VARIABLES, UNKNOWN, Word
from hdr.shell.options import Options, options_of, quoted, tail
from hdr.shell.walk_state import CommandContext, NextScopes, Scope
from hdr.util.hints import TYPE_CHECKING, Sequence

if TYPE_CHECKING:
    from hdr.programs.model import Wrapper


def walk_wrapper(context: CommandContext) -> NextScopes:
    command, listed_before = context.command, len(context.walker.commands)
    outcome = None
    with context.walker.budget.nested():
        if command.name == "python":
            _run_python_module(context)
        else:
            outcome = _WrappedCommand(context).find(command.entry, context.arguments)
    if len(context.walker.commands) > listed_before:
        command.is_wrapper = True
    else:
        context.frame.record_output(UNKNOWN)
    return outcome or context.unchanged


class _WrappedCommand:
    """The folder, variables and machine that the wrapper has set up so far."""

    def __init__(self, context: CommandContext) -> None:
        self.context = context
        self.scope = context.scope
        self.frame = context.frame
        self.variables = dict(context.variables)

    def find(self, program: Program, words: Sequence[Word]) -> NextScopes | None:
        """List the command. Only one that runs in the same shell has an outcome."""
        wrapper = program.wrapper or {}
        options = _parse(program, wrapper, words)
        if options.has("--help", "--version", *program.options("no_command")):
            return None
        self._set_up(program, wrapper, options)
        rest = options.operands[wrapper.get("skip", 0) :]
        if wrapper.get("after_dashes"):
            rest = [] if options.before_dashes is None else options.operands[options.before_dashes :]
        if script := options.last(*program.options("script")):
            if program.name == "env" and script.text.startswith("-"):  # `env -S '-i cmd'`
                script = Word(f"env {script.text}", origin=script.origin)
            arguments = map(quoted, rest) if wrapper.get("script_arguments") else ()
            self._run_text([script, *arguments])
        elif rest and (subcommand := program.subcommand(rest[0].text)):
            return self.find(subcommand, rest[1:])
        elif program.wrapper is not None and not wrapper.get("only_script"):
            return self._run_operands(program, wrapper, options, rest)
        return None

    def _set_up(self, program: Program, wrapper: Wrapper, options: Options) -> None:
        if wrapper.get("remote"):
            self.scope, self.variables = Scope(None), {}
            self.frame = self.frame.replace(remote=True, redirects=())
            self._take_assignments(options.values("-e", "--env"))
        elif folder := options.last(*program.chdir):
            from hdr.shell.folders import resolve_folder

            self.scope = self.scope.replace(cwd=resolve_folder(folder, self.scope.cwd))
        if wrapper.get("background"):
            self.frame = self.frame.optional().replace(background=True)
        if program.name == "env":
            self._remove_variables(options)

    def _remove_variables(self, options: Options) -> None:
        removed = [word.text for word in options.values("-u", "--unset")]
        for name in removed:
            self.variables.pop(name, None)
        if removed := ["*"] if options.has("-i", "--ignore-environment") else removed:
            earlier = self.variables.get(REMOVED_VARIABLES, Word("")).text
            self.variables[REMOVED_VARIABLES] = Word(" ".join([earlier, *removed]))

    def _run_operands(
        self, program: Program, wrapper: Wrapper, options: Options, words: list[Word]
    ) -> NextScopes | None:
        walker = self.context.walker
        if wrapper.get("only_package_tools"):
            if not words or "package-tool" not in walker.catalogue.find(words[0].text).traits:
                return None
            words = [word for word in words if word.text != "--"]
        if wrapper.get("assignments"):
            words = self._take_assignments(words)
        if not words:
            if wrapper.get("default_shell") or options.has(*program.options("shell")):
                from hdr.shell.shells import run_input

                run_input(self.context, self._shell_scope(), self.frame)
            return None
        is_shell_text = len(words) == 1 or wrapper.get("remote") or not all(map(_needs_no_quotes, words))
        if wrapper.get("joins_words") and is_shell_text:
            self._run_text(words)
            return None
        if wrapper.get("each_word"):
            self.frame = self.frame.optional()
            for word in words:
                self._run_text([word], forgiving=True)
            return None
        if wrapper.get("python_script") and (words[0].text == "-" or words[0].text.endswith(".py")):
            words = [Word("python"), *words]
        if wrapper.get("package_version"):
            words = [_without_version(words[0]), *words[1:]]
        if prefix := wrapper.get("package_prefix"):
            package = words[0].text.rpartition("/")[2]
            words = [Word(prefix + package), *[word for word in words[1:] if word.text != "--"]]
        outcome = walker.add_command(words, self.scope, self.frame, self.variables)
        return outcome if wrapper.get("same_shell") else None

    def _take_assignments(self, words: list[Word]) -> list[Word]:
        """Set the variables of the leading `NAME=value` words, and return the other words."""
        for number, word in enumerate(words):
            name, equals, _ = word.text.partition("=")
            if equals and name and "/" not in name:
                self.variables[name] = tail(word, len(name) + 1)
            elif word.text != "-":
                return words[number:]
        return []

    def _shell_scope(self) -> Scope:
        from hdr.shell.shells import child_scope

        return child_scope(self.context, (), self.variables).replace(cwd=self.scope.cwd)

    def _run_text(self, words: Sequence[Word], *, forgiving: bool = False) -> None:
        from hdr.shell.shells import join_words, run_text

        run_text(self.context, join_words(words), self._shell_scope(), self.frame, forgiving=forgiving)


def _parse(program: Program, wrapper: Wrapper, words: Sequence[Word]) -> Options:
    if pairs := program.options("pair"):  # drop the second value of each
        words = [word for at, word in enumerate(words) if at < 2 or words[at - 2].text not in pairs]
    reads_all = wrapper.get("options_anywhere") or wrapper.get("after_dashes")
    return options_of(
        program,
        words,
        end_after=None if reads_all else wrapper.get("skip", 0),
        final=program.options("script") if wrapper.get("script_arguments") else (),
    )


def _needs_no_quotes(word: Word) -> bool:
    return all(character.isalnum() or character in "-_./:,+@%" for character in word.text)


def _without_version(word: Word) -> Word:
    name = word.text[:1] + word.text[1:].partition("@")[0].partition("==")[0]
    return word if name == word.text else Word(name, source=word.source, span=word.span, origin=word.origin)


def _run_python_module(context: CommandContext) -> None:
    """`python -m pip` runs `pip`. The span of that word covers all three, so that a rewrite replaces them."""
    options = options_of(context.command.entry, context.arguments, end_after=0, final=("-c", "-m"))
    if not (name := options.value("-m")):
        return
    words = context.command.words
    replaced = words[: len(words) - len(options.operands)]
    start, end = replaced[0].span, replaced[-1].span
    source = " ".join([word.source for word in replaced])
    span = (start[0], end[1]) if start and end and end[1] - start[0] == len(source) else None
    module = Word(name.removesuffix(".__main__"), source=source, span=span)
    commands, index = context.walker.commands, len(context.walker.commands)
    context.start([module, *options.operands], context.scope, context.frame)
    commands[index].is_python_module = True
