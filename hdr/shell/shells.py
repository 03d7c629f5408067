"""Follows text that a shell is given to run: `sh -c`, a pipe, a script, `eval`, `source` and `trap`."""

from __future__ import annotations

from hdr.path_kinds import sets_variables
from hdr.shell.model import PIPE_PATH, UNKNOWN, ScriptLine, Word
from hdr.shell.options import quoted
from hdr.shell.parser import parse
from hdr.shell.walk_state import (
    ALIAS_PREFIX,
    ARGUMENTS,
    ZSH,
    CommandContext,
    Frame,
    NextScopes,
    Scope,
    Walker,
    distinct_scopes,
)
from hdr.shell.written_files import path_of
from hdr.util.hints import Mapping, Sequence

_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_LONG_OPTIONS_WITH_VALUE = ("--rcfile", "--init-file")


def walk_shell(context: CommandContext) -> NextScopes:
    name, first = context.command.name, context.command.words[0]
    arguments = context.arguments
    if name == "eval":
        context.command.is_wrapper = True
        words = arguments[1:] if arguments and arguments[0].text == "--" else arguments
        return run_text(context, join_words(words), context.scope, context.frame, in_place=True)
    if name in ("source", "."):
        if not arguments:
            return context.unchanged
        scope = context.scope.with_variable(ARGUMENTS, arguments[1:]) if arguments[1:] else context.scope
        return _run_file(context, arguments[0], scope, in_place=True)
    if "shell" in context.command.entry.traits:
        _start_shell(context)
    elif "shell" in context.walker.catalogue.find(interpreter := _interpreter(first)).traits:
        _run_file(context, first, child_scope(context, context.command.words))
    elif interpreter:
        with context.walker.budget.nested():
            context.start([Word(interpreter), *context.command.words], context.scope, context.frame)
    else:
        context.frame.record_output(UNKNOWN)
    return context.unchanged


def _interpreter(script: Word) -> str:
    """Return the program that would run a file which the same text has written."""
    text = script.content.text if script.content else UNKNOWN
    if text.startswith("#!"):
        names = [word.rpartition("/")[2] for word in text[2:200].partition("\n")[0].split()]
        return next((name for name in names if name != "env" and not name.startswith("-")), "")
    return "sh" if script.text.endswith((".sh", ".bash")) or not text.startswith(UNKNOWN) else ""


def _start_shell(context: CommandContext) -> None:
    words, letters, options = list(context.arguments), "", set()
    while words and words[0].text[:1] in ("-", "+"):
        text = words.pop(0).text
        if text in ("-", "--"):
            break
        if text in ("--version", "--help"):
            letters += "n"
        elif text == "--command":
            letters += "c"
        elif words and (text in _LONG_OPTIONS_WITH_VALUE or (text[1:2] != "-" and text[-1] in "oO")):
            options.add(words.pop(0).text)
        letters += text[1:] if text[0] == "-" and text[1] != "-" else ""
    if "e" in letters:
        options.add("errexit")
    if context.command.program == "zsh":
        options.add(ZSH)
    if "n" in letters:
        context.frame.record_output(UNKNOWN)
        return
    reads_input = "c" not in letters and ("s" in letters or not words)
    arguments = words[1:] if "c" in letters else words
    if reads_input:
        arguments = [context.command.words[0], *words]
    scope = child_scope(context, arguments).replace(options=frozenset(options))
    if reads_input:
        run_input(context, scope, context.frame)
    elif "c" not in letters:
        _run_file(context, words[0], scope)
    elif words:
        context.command.is_wrapper = True
        run_text(context, words[0], scope, context.frame)


def child_scope(
    context: CommandContext, arguments: Sequence[Word] = (), variables: Mapping[str, Word] | None = None
) -> Scope:
    """Return the scope of a new shell, whose `$0` is the first of `arguments`."""
    variables = context.variables if variables is None else variables
    inherited = {name: [value] for name, value in variables.items()}
    exported = [name for name in context.scope.functions if name + "()" in context.scope.exported]
    return Scope(context.scope.cwd).replace(
        variables={**inherited, "0": arguments[:1] or [Word("sh")], ARGUMENTS: arguments[1:]},
        exported=frozenset([*variables, *[name + "()" for name in exported]]),
        functions={name: context.scope.functions[name] for name in exported},
    )


def run_input(context: CommandContext, scope: Scope, frame: Frame, *, in_place: bool = False) -> NextScopes:
    """Run what comes on standard input."""
    sources = frame.piped_from
    is_file = frame.stdin is None and all(command.program == "cat" for command in sources)
    if is_file:  # the same as `bash FILE`
        frame.record_output(UNKNOWN)
        return context.unchanged
    context.command.is_wrapper = True
    code = Word(UNKNOWN if frame.stdin is None else frame.stdin, source="its input", origin=sources)
    return run_text(context, code, scope, frame.replace(stdin=None, piped_from=()), in_place=in_place)


def _run_file(context: CommandContext, file: Word, scope: Scope, *, in_place: bool = False) -> NextScopes:
    """A script stays opaque even where its text is known, since something else may have changed it."""
    if file.text in _STANDARD_INPUT:
        return run_input(context, scope, context.frame, in_place=in_place)
    content = file.content
    is_download = content and any("downloader" in each.entry.traits for each in content.origin)
    if content and (is_download or file.text == PIPE_PATH):
        code = Word(content.text, source=file.source, origin=content.origin)
        return run_text(context, code, scope, context.frame, in_place=in_place)
    path = None if context.frame.remote else path_of(file, scope.cwd)
    if content and content.text.strip(UNKNOWN):
        # What a script writes and then runs is credited to the line that runs it.
        start = ScriptLine(path) if path and not context.frame.source else None
        outcome = run_text(
            context, content, scope, context.frame, in_place=in_place, forgiving=True, start=start
        )
        context.command.runs_unknown_code = None
        return outcome
    # A dotenv file holds secrets and no commands, and `activate` only changes `PATH`.
    is_settings = sets_variables(file.text) or file.text.endswith("bin/activate")
    if in_place and path and context.walker.read_sourced and not (content or is_settings):
        from hdr.shell.sourcing import source_file

        return source_file(context, path, scope)
    context.frame.record_output(UNKNOWN)
    return context.unchanged


def run_text(
    context: CommandContext,
    code: Word,
    scope: Scope,
    frame: Frame,
    *,
    in_place: bool = False,
    forgiving: bool = False,
    start: ScriptLine | None = None,
) -> NextScopes:
    """Run a word as shell text. If an unknown part of it would be a program's name, the code is unknown."""
    walker = context.walker
    if not code.known and not code.text.replace(UNKNOWN, "").strip():
        context.command.runs_unknown_code = code
        frame.record_output(UNKNOWN)
        return context.unchanged
    first = len(walker.commands)
    with walker.budget.nested():
        script = parse(
            code.text,
            walker.budget,
            _offset(code),
            forgiving=forgiving,
            is_zsh=ZSH in scope.options,
            start=start,
        )
        frame = frame.replace(origin=code.origin)
        outcome = (
            walker.walk(script, [scope], frame) if in_place else walker.walk_subshell(script, scope, frame)
        )
    if not code.known and any(command.program == UNKNOWN for command in walker.commands[first:]):
        context.command.runs_unknown_code = code
    return outcome


def _offset(code: Word) -> int | None:
    """Return where the word's text starts in the outermost text, if it appears there unchanged."""
    is_only_quoted = code.source[1:-1] == code.text and code.source.startswith(("'", '"'))
    return code.span[0] + 1 if code.span and is_only_quoted else None


def join_words(words: Sequence[Word]) -> Word:
    """Join words by spaces, as `eval`, `ssh` and `watch` do."""
    if len(words) == 1:
        return words[0]
    return Word(
        " ".join([word.text for word in words]),
        source=" ".join([word.source for word in words]),
        origin=[command for word in words for command in word.origin],
    )


def run_alias(context: CommandContext) -> None:
    """Whether a shell expands aliases depends on its settings, so the command is listed both ways."""
    key = ALIAS_PREFIX + context.command.words[0].text
    code = join_words([*context.scope.variables[key], *map(quoted, context.arguments)])
    run_text(context, code, context.scope.with_variable(key, []), context.frame.optional(), forgiving=True)


def run_traps(walker: Walker, scopes: list[Scope]) -> None:
    """A trap sees the variables as they are when the shell ends."""
    traps, walker.traps = walker.traps, []
    for context, code in traps:
        for scope in distinct_scopes(scopes) or [context.scope]:
            run_text(context, code, scope, context.frame.optional().uncertain().replace(captured_output=None))
