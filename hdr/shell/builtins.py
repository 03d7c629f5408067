"""The builtins that change variables or the flow of control."""

from __future__ import annotations

from hdr.shell.model import HOLE, Word
from hdr.shell.options import Options, tail
from hdr.shell.scanner import is_name
from hdr.shell.scope import ALIAS, ARGUMENTS, LOCALS, MOST_SCOPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hdr.shell.programs import Call
    from hdr.shell.scope import Outcome, Scope


def run_builtin(call: Call) -> Outcome:
    return _BUILTINS[call.command.program](call)


def _declare(call: Call) -> Outcome:
    """Words that look like assignments have been assigned already, while they were expanded."""
    scope, builtin = call.scope, call.command.program
    if builtin == "local" and not call.walker.calls:
        return [], [scope]
    options = Options(call.arguments)
    names = []
    for word in options.operands:
        name, equals, _ = word.text.partition("=")
        bare = name.rstrip("+").partition("[")[0]
        if not is_name(bare):
            continue
        names.append(bare)
        if equals and not word.source.startswith(bare):
            scope = scope.setting(bare, [tail(word, len(name) + 1)])
        elif not equals and builtin == "local":
            scope = scope.setting(bare, [])
    if options.has("-f"):
        return [scope.but(exported=scope.exported.union([name + "()" for name in names]))], []
    if builtin == "export" or options.has("-x"):
        change = scope.exported.difference if options.has("-n") else scope.exported.union
        return [scope.but(exported=change(names))], []
    if options.has("-n -i -l -u"):
        scope = scope.forgetting(names)
    if LOCALS in scope.variables and builtin != "readonly" and not options.has("-g"):
        scope = scope.setting(LOCALS, [*scope.variables[LOCALS], *map(Word, names)])
    return [scope], []


def _unset(call: Call) -> Outcome:
    scope, options = call.scope, Options(call.arguments)
    for word in options.operands:
        name = word.text
        if options.has("-f") or (name in scope.functions and name not in scope.variables):
            scope = scope.but(functions={key: body for key, body in scope.functions.items() if key != name})
        else:
            scope = scope.setting(name, []) if is_name(name) else scope.forgetting([name.partition("[")[0]])
    return [scope], []


def _read(call: Call) -> Outcome:
    fills_array = call.command.program != "read"
    options = Options(call.arguments, "-d -n -O -s -u -C -c" if fills_array else "-a -d -i -n -N -p -t -u")
    names = [word.text for word in options.values("-a") + options.operands]
    names = names or ["MAPFILE" if fills_array else "REPLY"]
    stdin = call.frame.stdin
    lines = stdin.splitlines() if stdin and HOLE not in stdin else []
    is_plain = not fills_array and not options.has("-a -d -n -N -u")
    separators = call.variable("IFS")
    if not is_plain or not 0 < len(lines) < MOST_SCOPES or (separators and separators.text and names[1:]):
        unknown = call.scope.forgetting(names, () if options.has("-u") else call.frame.piped_from)
        return [unknown], [unknown]
    return [_with_fields(call.scope, names, line) for line in lines], [call.scope.forgetting(names)]


def _with_fields(scope: Scope, names: list[str], line: str) -> Scope:
    fields = line.strip().split(None, len(names) - 1)
    for number, name in enumerate(names):
        scope = scope.setting(name, [Word(fields[number] if number < len(fields) else "")])
    return scope


def _alias(call: Call) -> Outcome:
    scope = call.scope
    for word in call.arguments:
        name, equals, _ = word.text.partition("=")
        scope = scope.setting(ALIAS + name, [tail(word, len(name) + 1)]) if equals else scope
    return [scope], []


def _getopts(call: Call) -> Outcome:
    scope = call.scope.forgetting(["OPTARG", "OPTIND", *[word.text for word in call.arguments[1:2]]])
    return [scope], [scope]


def _let(call: Call) -> Outcome:
    from hdr.shell.variables import forget_assigned

    scope = forget_assigned(call.scope, " ".join([word.text for word in call.arguments]))
    return [scope], [scope]


def _printf(call: Call) -> Outcome:
    from hdr.shell.outputs import printf

    if len(call.arguments) < 2:
        return call.unchanged
    return [call.scope.setting(call.arguments[1].text, [Word(printf(call.arguments[2:]))])], []


def _set(call: Call) -> Outcome:
    words, options = list(call.arguments), set(call.scope.options)
    while words and words[0].text[:1] in ("-", "+") and words[0].text != "--":
        sign, *letters = list(words.pop(0).text)
        names = ["errexit"] if "e" in letters else []
        if "o" in letters and words:
            names.append(words.pop(0).text)
        options = options.union(names) if sign == "-" else options.difference(names)
    scope = call.scope.but(options=frozenset(options))
    return [scope.setting(ARGUMENTS, words[words[0].text == "--" :]) if words else scope], []


def _shift(call: Call) -> Outcome:
    arguments = call.scope.variables.get(ARGUMENTS)
    if arguments is None:
        return call.unchanged
    given = call.arguments[0].text if call.arguments else "1"
    count = int(given) if given.isdecimal() and len(given) < 6 else len(arguments)
    if given.isdecimal() and all(word.known and not word.glob for word in arguments[:count]):
        shifted = call.scope.setting(ARGUMENTS, arguments[count:])
        return ([shifted], []) if count <= len(arguments) else ([], [call.scope])
    return [call.scope.setting(ARGUMENTS, [Word(HOLE), *arguments[1:]])], [call.scope]


def _trap(call: Call) -> Outcome:
    options = Options(call.arguments, leading=0)
    if len(options.operands) > 1 and not options.given and options.operands[0].text not in ("", "-"):
        call.command.is_wrapper = True
        call.walker.traps.append((call, options.operands[0]))
    return [call.scope], []


def _jump(call: Call) -> Outcome:
    walker, name = call.walker, call.command.program
    status = call.arguments[0].text if call.arguments else "0"
    if name in ("exit", "return") and not (status.isdigit() and status.strip("0")):
        walker.may_have_ended = True
    if (name == "return" and not walker.calls) or (name in ("break", "continue") and not call.frame.in_loop):
        return call.unchanged  # bash complains and goes on
    walker.jumps.setdefault(name, []).append(call.scope)
    return [], []


_BUILTINS: dict[str, Callable[[Call], Outcome]] = {
    **dict.fromkeys(["export", "declare", "typeset", "local", "readonly"], _declare),
    **dict.fromkeys(["read", "mapfile", "readarray"], _read),
    **dict.fromkeys(["exit", "return", "break", "continue"], _jump),
    "alias": _alias,
    "unset": _unset,
    "getopts": _getopts,
    "let": _let,
    "printf": _printf,
    "set": _set,
    "shift": _shift,
    "trap": _trap,
}
