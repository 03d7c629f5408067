"""Finds the file that a command runs, and passes it to the reader for its kind."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.scripts.files import ScriptFiles
from hdr.effects.scripts.model import Reading, ShellText
from hdr.programs.catalogue import Catalogue, Program, word_list
from hdr.shell.model import Command, ScriptText, Unreadable, Word
from hdr.shell.options import options_of
from hdr.shell.parser import parse
from hdr.shell.scanner import Budget
from hdr.shell.walk_state import ARGUMENTS, ZSH, Frame, Scope
from hdr.shell.walker import TreeWalker
from hdr.util.hints import Sequence

_MAX_TEXTS = 300
_JAVASCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")


def read_command(invocation: Invocation, files: ScriptFiles, inputs: Sequence[str]) -> Reading:
    command = invocation.command
    # The result is cached by the words' text, so it must not refer to the call's other commands.
    words = [Word(word.text, source=word.source, glob=word.glob) for word in command.words]
    own = Command(words, command.cwd, command.entry, command.variables, remote=command.remote)
    reader = _Reader(invocation, own, files)
    try:
        reader.read(inputs)
    except (Unreadable, RecursionError):
        pass  # what was found before the limit still counts
    files.questions |= dict.fromkeys(reader.walker.examined)
    reader.reading.commands = [each for each in reader.walker.distinct_commands() if _matters(each)]
    return reader.reading


def _matters(command: Command) -> bool:
    """False for `cd`, `echo text` and the like, which would only make a script slower to judge."""
    has_target = any(redirect.target.text != "/dev/null" for redirect in command.redirects)
    if has_target or command.piped_from or any(word.origin for word in command.words):
        return True
    if command.program in ("echo", "printf"):
        return not all(word.known for word in command.words)
    is_listing = len(command.words) == 1 and command.program in ("set", "export")
    return is_listing or command.program not in word_list("shell_bookkeeping")


class _Reader:
    def __init__(self, invocation: Invocation, command: Command, files: ScriptFiles) -> None:
        self.invocation, self.command, self.files = invocation, command, files
        self.environ = invocation.state.workspace.environ
        self.reading = Reading()
        catalogue = invocation.planner.catalogue
        self.walker = TreeWalker(self.environ, catalogue, Budget(), read_sourced=files.read_sourced)

    def read(self, inputs: Sequence[str]) -> None:
        command, first = self.command, self.command.words[0]
        if self.invocation.command.runs_unknown_code:
            for file in filter(None, map(self.files.read, inputs)):
                self._run(self.walker.catalogue.find("sh"), file, [first])
            return
        if "/" in first.text and (script := self._file(first)):
            # A shell script that the same call writes has been walked already, and so has its interpreter.
            if not self.invocation.command.words[0].content:
                self._run(interpreter_of(script, self.walker.catalogue), script, command.words)
            return
        if self.invocation.command.is_python_module:
            module = first.text.replace(".", "/")
            if script := self._file(Word(module + ".py")) or self._file(Word(module + "/__main__.py")):
                self._run(self.walker.catalogue.find("python"), script, command.words)
            return
        if "task-runner" in command.entry.traits and command.cwd and not command.remote:
            texts = self._task_texts(command.cwd)
            for text in texts[:_MAX_TEXTS]:
                self._walk(text)
            if texts:
                return
        if command.entry.language or "shell" in command.entry.traits:
            self._read_operand(inputs)

    def _task_texts(self, cwd: str) -> list[ShellText]:
        if self.command.name == "make":
            from hdr.effects.scripts.make import make_texts

            return make_texts(self.command, cwd, self.files, self.environ)
        if self.command.name == "just":
            from hdr.effects.scripts.just import just_texts

            return just_texts(self.command, cwd, self.files, self.environ)
        if self.command.name == "mise":
            from hdr.effects.scripts.mise import mise_texts

            return mise_texts(self.command, cwd, self.files, self.environ)
        from hdr.effects.scripts.package_json import package_texts

        return package_texts(self.command, cwd, self.files)

    def _read_operand(self, inputs: Sequence[str]) -> None:
        """Read the script of `bash FILE`, `node FILE` or `bash < FILE`."""
        command, program = self.command, self.command.entry
        words = command.words[1:]
        if command.name in ("deno", "bun") and words and words[0].text == "run":
            words = words[1:]
        if "shell" in program.traits:  # `-euo pipefail`
            words = [word for word in words if not word.text.startswith("+")]
        options = options_of(program, words, end_after=0)
        no_script = ("-c", "-n") if "shell" in program.traits else ("-c", "-m", "--check", "--test")
        if options.has("--version", "--help", *no_script, *program.options("code")):
            return
        operands, is_shell = options.operands, "shell" in program.traits
        if not operands or operands[0].text == "-" or (is_shell and options.has("-s")):
            arguments = [command.words[0], *[word for word in operands if word.text != "-"]]
            for script in filter(None, map(self.files.read, inputs)):
                self._run(program, script, arguments)
        elif not (is_shell and self.invocation.command.words[-len(operands)].content):
            endings = ("", ".js", ".ts") if program.language == "javascript" else ("",)
            found = (self._file(Word(operands[0].text + ending)) for ending in endings)
            if file := next(filter(None, found), None):
                self._run(program, file, operands, stops_at_error=options.has("-e"))

    def _file(self, word: Word) -> ScriptText | None:
        path = self.invocation.path(word)
        return self.files.read(path) if path else None

    def _run(
        self, interpreter: Program, script: ScriptText, words: Sequence[Word], *, stops_at_error: bool = False
    ) -> None:
        """`words` are the script's name and its arguments."""
        if "shell" in interpreter.traits or script.start.path.endswith(".sh"):
            text = ShellText(script.text, script.start, self.command.cwd, arguments=words)
            text.stops_at_error, text.is_zsh = stops_at_error, interpreter.name == ZSH
            self._walk(text)
        elif interpreter.language in ("python", "javascript"):
            from hdr.effects.scripts.programs import read_program

            command = self.command.replace(entry=interpreter, words=words)
            self.reading.code += read_program(command, script, self.files, self.environ)
        elif interpreter.language == "ruby":
            from hdr.effects.scripts.ruby import read_ruby

            self.reading.code += read_ruby(
                self.command.replace(entry=interpreter, words=words), script, self.environ
            )

    def _walk(self, text: ShellText) -> None:
        variables = {**self.command.variables, **text.variables}
        name = text.arguments[:1] or [Word("sh")]
        own = {"0": name, "BASH_SOURCE": name, ARGUMENTS: text.arguments[1:]}
        scope = Scope(
            text.cwd,
            variables={key: [Word(value)] for key, value in variables.items() if key != "PWD"} | own,
            exported=frozenset(variables),
            options=frozenset(["errexit"] * text.stops_at_error + [ZSH] * text.is_zsh),
        )
        frame = Frame().replace(source=text.start, may_not_run=text.may_not_run, remote=self.command.remote)
        tree = parse(
            text.text, self.walker.budget, None, forgiving=True, start=text.start, is_zsh=text.is_zsh
        )
        self.walker.assigned = set()
        self.walker.walk_subshell(tree, scope, frame.optional() if text.may_fail else frame)


def interpreter_of(script: ScriptText, catalogue: Catalogue) -> Program:
    """Return the program that runs an executable file. A shell runs one that has no `#!` line."""
    if not script.text.startswith("#!"):
        return catalogue.find("sh" if os.path.splitext(script.start.path)[1] in ("", ".sh", ".bash") else "")
    programs = [catalogue.find(os.path.basename(word)) for word in script.text[2:200].split("\n")[0].split()]
    named = [program for program in programs if program.language or "shell" in program.traits]
    if any(program.name == "uv" for program in programs):
        return catalogue.find("python")
    return (
        named[0]
        if named
        else catalogue.find("node" if script.start.path.endswith(_JAVASCRIPT_ENDINGS) else "")
    )
