"""Follows text that a shell is given to run: `sh -c`, a pipe, a script, `eval`, `source` and `trap`."""

from __future__ import annotations

from hdr.shell.model import HOLE, PIPE_PATH, Word
from hdr.shell.options import quoted
from hdr.shell.parser import parse
from hdr.shell.programs import DOWNLOADERS, SHELLS, family
from hdr.shell.scope import ALIAS, ARGUMENTS, Scope, joined

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hdr.shell.commands import Walker
    from hdr.shell.programs import Call
    from hdr.shell.scope import Frame, Outcome

_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_VALUED = ("--rcfile", "--init-file")


def run_shell(call: Call) -> Outcome:
    name, first = family(call.command.program), call.command.words[0]
    if name == "eval":
        call.command.is_wrapper = True
        words = call.arguments[bool(call.arguments) and call.arguments[0].text == "--" :]
        return run_text(call, as_one(words), call.scope, call.frame, in_place=True)
    if name in ("source", "."):
        scope = call.scope.setting(ARGUMENTS, call.arguments[1:]) if call.arguments[1:] else call.scope
        return _run_file(call, call.arguments[0], scope, in_place=True) if call.arguments else call.unchanged
    if name in SHELLS:
        _start_shell(call)
    elif (interpreter := _interpreter(first)) in SHELLS:
        _run_file(call, first, child_scope(call, call.command.words))
    elif interpreter:
        with call.walker.budget:
            call.walker.start(
                [Word(interpreter), *call.command.words], call.scope, call.frame, call.variables
            )
    else:
        call.frame.write(HOLE)
    return call.unchanged


def _interpreter(script: Word) -> str:
    """The program that would run a file which the same text has written."""
    text = script.content.text if script.content else HOLE
    if text.startswith("#!"):
        names = [word.rpartition("/")[2] for word in text[2:200].partition("\n")[0].split()]
        return next((name for name in names if name != "env" and not name.startswith("-")), "")
    return "sh" if script.text.endswith((".sh", ".bash")) or not text.startswith(HOLE) else ""


def _start_shell(call: Call) -> None:
    words, letters, options = list(call.arguments), "", set()
    while words and words[0].text[:1] in ("-", "+"):
        text = words.pop(0).text
        if text in ("-", "--"):
            break
        if text in ("--version", "--help"):
            letters += "n"
        elif text == "--command":
            letters += "c"
        elif words and (text in _VALUED or (text[1:2] != "-" and text[-1] in "oO")):
            options.add(words.pop(0).text)
        letters += text[1:] if text[0] == "-" and text[1] != "-" else ""
    options.update(["errexit"] if "e" in letters else [])
    if "n" in letters:
        call.frame.write(HOLE)
        return
    reads_input = "c" not in letters and ("s" in letters or not words)
    arguments = [call.command.words[0], *words] if reads_input else words[1:] if "c" in letters else words
    scope = child_scope(call, arguments).but(options=frozenset(options))
    if reads_input:
        run_input(call, scope, call.frame)
    elif "c" not in letters:
        _run_file(call, words[0], scope)
    elif words:
        call.command.is_wrapper = True
        run_text(call, words[0], scope, call.frame)


def child_scope(
    call: Call, arguments: Sequence[Word] = (), variables: Mapping[str, Word] | None = None
) -> Scope:
    """The scope of a new shell, whose `$0` is the first of `arguments`."""
    variables = call.variables if variables is None else variables
    inherited = {name: [value] for name, value in variables.items()}
    exported = [name for name in call.scope.functions if name + "()" in call.scope.exported]
    return Scope(call.scope.cwd).but(
        variables={**inherited, "0": arguments[:1] or [Word("sh")], ARGUMENTS: arguments[1:]},
        exported=frozenset([*variables, *[name + "()" for name in exported]]),
        functions={name: call.scope.functions[name] for name in exported},
    )


def run_input(call: Call, scope: Scope, frame: Frame, *, in_place: bool = False) -> Outcome:
    """Run what comes on standard input."""
    feeders = frame.piped_from
    is_file = frame.stdin is None and all(command.program == "cat" for command in feeders)
    if is_file:  # the same as `bash FILE`
        frame.write(HOLE)
        return call.unchanged
    call.command.is_wrapper = True
    code = Word(HOLE if frame.stdin is None else frame.stdin, source="its input", origin=feeders)
    return run_text(call, code, scope, frame.but(stdin=None, piped_from=()), in_place=in_place)


def _run_file(call: Call, file: Word, scope: Scope, *, in_place: bool = False) -> Outcome:
    """A script stays opaque even where its text is known, since something else may have changed it."""
    if file.text in _STANDARD_INPUT:
        return run_input(call, scope, call.frame, in_place=in_place)
    content = file.content
    if content and (file.text == PIPE_PATH or any(c.program in DOWNLOADERS for c in content.origin)):
        code = Word(content.text, source=file.source, origin=content.origin)
        return run_text(call, code, scope, call.frame, in_place=in_place)
    if content and content.text.strip(HOLE):
        outcome = run_text(call, content, scope, call.frame, in_place=in_place, forgiving=True)
        call.command.runs_unknown_code = None
        return outcome
    call.frame.write(HOLE)
    return call.unchanged


def run_text(
    call: Call, code: Word, scope: Scope, frame: Frame, *, in_place: bool = False, forgiving: bool = False
) -> Outcome:
    """Run a word as shell text. A hole in it counts as part of a word, unless it stands for the program."""
    walker = call.walker
    if not code.known and not code.text.replace(HOLE, "").strip():
        call.command.runs_unknown_code = code
        frame.write(HOLE)
        return call.unchanged
    first = len(walker.commands)
    with walker.budget:
        script = parse(code.text, walker.budget, _offset(code), forgiving=forgiving)
        frame = frame.but(origin=code.origin)
        outcome = walker.walk(script, [scope], frame) if in_place else walker.shell(script, scope, frame)
    if not code.known and any(command.program == HOLE for command in walker.commands[first:]):
        call.command.runs_unknown_code = code
    return outcome


def _offset(code: Word) -> int | None:
    """Where the word's text stands in the outermost text, if it stands there letter for letter."""
    if code.span is None:
        return None
    if code.source[1:-1] == code.text and code.source[0] in "'\"":
        return code.span[0] + 1
    return None


def as_one(words: Sequence[Word]) -> Word:
    """Words joined by spaces, as `eval`, `ssh` and `watch` join them."""
    if len(words) == 1:
        return words[0]
    return Word(
        " ".join([word.text for word in words]),
        source=" ".join([word.source for word in words]),
        origin=[command for word in words for command in word.origin],
    )


def run_alias(call: Call) -> None:
    """Whether a shell expands aliases depends on its settings, so the command is listed both ways."""
    key = ALIAS + call.command.words[0].text
    code = as_one([*call.scope.variables[key], *map(quoted, call.arguments)])
    run_text(call, code, call.scope.setting(key, []), call.frame.aside(), forgiving=True)


def run_traps(walker: Walker, scopes: list[Scope]) -> None:
    """A trap sees the variables as they are when the shell ends."""
    traps, walker.traps = walker.traps, []
    for call, code in traps:
        for scope in joined(scopes) or [call.scope]:
            run_text(call, code, scope, call.frame.aside().but(sink=None))
