"""The builtins that change variables or the flow of control."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import parse_options, tail
from hdr.shell.parser import DECLARATION_BUILTINS
from hdr.shell.scanner import is_name
from hdr.shell.walk_state import (
    ALIAS_PREFIX,
    ARGUMENTS,
    LOCALS,
    MAX_SCOPES,
    UNREAD_OPTIONS,
    CommandContext,
    NextScopes,
    Scope,
)
from hdr.util.hints import Callable


def _declare(context: CommandContext) -> NextScopes:
    """Words that look like assignments have been assigned already, while they were expanded."""
    scope, builtin = context.scope, context.command.program
    if builtin == "local" and not context.walker.running_functions:
        return [], [scope]
    options = parse_options(context.arguments)
    names = []
    for word in options.operands:
        name, equals, _ = word.text.partition("=")
        bare = name.rstrip("+").partition("[")[0]
        if not is_name(bare):
            continue
        names.append(bare)
        if equals and not word.source.startswith(bare):
            scope = scope.with_variable(bare, [tail(word, len(name) + 1)])
        elif not equals and builtin == "local":
            scope = scope.with_variable(bare, [])
    if options.has("-f"):  # an exported function is kept as `name()`
        return [scope.replace(exported=scope.exported.union([name + "()" for name in names]))], []
    if builtin == "export" or options.has("-x"):
        change = scope.exported.difference if options.has("-n") else scope.exported.union
        return [scope.replace(exported=change(names))], []
    if options.has("-n", "-i", "-l", "-u"):
        scope = scope.with_unknown(names)
    if LOCALS in scope.variables and builtin != "readonly" and not options.has("-g"):
        scope = scope.with_variable(LOCALS, [*scope.variables[LOCALS], *map(Word, names)])
    return [scope], []


def _unset(context: CommandContext) -> NextScopes:
    scope, options = context.scope, parse_options(context.arguments)
    for word in options.operands:
        name = word.text
        if options.has("-f") or (name in scope.functions and name not in scope.variables):
            others = {key: body for key, body in scope.functions.items() if key != name}
            scope = scope.replace(functions=others)
        elif is_name(name):
            scope = scope.with_variable(name, [])
        else:
            scope = scope.with_unknown([name.partition("[")[0]])
    return [scope], []


def _read(context: CommandContext) -> NextScopes:
    fills_array = context.command.program != "read"
    valued = "-d -n -O -s -u -C -c" if fills_array else "-a -d -i -n -N -p -t -u"
    options = parse_options(context.arguments, valued)
    names = [word.text for word in options.values("-a") + options.operands]
    names = names or ["MAPFILE" if fills_array else "REPLY"]
    stdin = context.frame.stdin
    lines = stdin.splitlines() if stdin and UNKNOWN not in stdin else []
    is_plain = not fills_array and not options.has("-a", "-d", "-n", "-N", "-u")
    separators = context.variable("IFS")
    if not is_plain or not 0 < len(lines) < MAX_SCOPES or (separators and separators.text and names[1:]):
        unknown = context.scope.with_unknown(names, () if options.has("-u") else context.frame.piped_from)
        return [unknown], [unknown]
    return [_with_fields(context.scope, names, line) for line in lines], [context.scope.with_unknown(names)]


def _with_fields(scope: Scope, names: list[str], line: str) -> Scope:
    fields = line.strip().split(None, len(names) - 1)
    for number, name in enumerate(names):
        scope = scope.with_variable(name, [Word(fields[number] if number < len(fields) else "")])
    return scope


def _alias(context: CommandContext) -> NextScopes:
    scope = context.scope
    for word in context.arguments:
        name, equals, _ = word.text.partition("=")
        scope = scope.with_variable(ALIAS_PREFIX + name, [tail(word, len(name) + 1)]) if equals else scope
    return [scope], []


def _getopts(context: CommandContext) -> NextScopes:
    scope = context.scope.with_unknown(["OPTARG", "OPTIND", *[word.text for word in context.arguments[1:2]]])
    given = scope.variables.get(ARGUMENTS, [Word(UNKNOWN)])
    unread = list(scope.variables.get(UNREAD_OPTIONS, given))
    if not context.frame.source or len(context.arguments) != 2 or not all(w.is_literal for w in unread):
        return [scope], [scope]
    letters, name = [word.text for word in context.arguments]
    option = unread[0].text if unread else ""
    if option in ("-", "--") or not option.startswith("-"):
        index = Word(str(len(given) - len(unread) + 1 + (option == "--")))
        variables = {key: value for key, value in scope.variables.items() if key != UNREAD_OPTIONS}
        return [], [scope.replace(variables={**variables, "OPTIND": [index]})]
    letter, rest = option[1], option[2:]
    if letter + ":" in letters:
        scope = scope.with_variable("OPTARG", [Word(rest)] if rest else unread[1:2])
        unread = unread[1 if rest else 2 :]
    else:
        unread[:1] = [Word("-" + rest)] if rest else []
    scope = scope.with_variable(name, [Word(letter if letter in letters else "?")])
    return [scope.with_variable(UNREAD_OPTIONS, unread)], []


def _let(context: CommandContext) -> NextScopes:
    from hdr.shell.expansion import forget_assigned

    scope = forget_assigned(context.scope, " ".join([word.text for word in context.arguments]))
    return [scope], [scope]


def _printf(context: CommandContext) -> NextScopes:
    from hdr.shell.outputs import printf

    if len(context.arguments) < 2:
        return context.unchanged
    return [context.scope.with_variable(context.arguments[1].text, [Word(printf(context.arguments[2:]))])], []


def _set(context: CommandContext) -> NextScopes:
    words, options = list(context.arguments), set(context.scope.options)
    while words and words[0].text[:1] in ("-", "+") and words[0].text != "--":
        sign, *letters = list(words.pop(0).text)
        names = ["errexit"] if "e" in letters else []
        if "o" in letters and words:
            names.append(words.pop(0).text)
        options = options.union(names) if sign == "-" else options.difference(names)
    scope = context.scope.replace(options=frozenset(options))
    if words:
        scope = scope.with_variable(ARGUMENTS, words[1:] if words[0].text == "--" else words)
    return [scope], []


def _shift(context: CommandContext) -> NextScopes:
    arguments = context.scope.variables.get(ARGUMENTS)
    if arguments is None:
        return context.unchanged
    given = context.arguments[0].text if context.arguments else "1"
    if context.arguments and context.arguments[0].source.replace(" ", "").strip('"') == "$((OPTIND-1))":
        index = context.variable("OPTIND")
        given = (
            str(int(index.text) - 1) if index and index.text.isdecimal() and len(index.text) < 6 else given
        )
    count = int(given) if given.isdecimal() and len(given) < 6 else len(arguments)
    if given.isdecimal() and all(word.is_literal for word in arguments[:count]):
        shifted = context.scope.with_variable(ARGUMENTS, arguments[count:])
        return ([shifted], []) if count <= len(arguments) else ([], [context.scope])
    return [context.scope.with_variable(ARGUMENTS, [Word(UNKNOWN), *arguments[1:]])], [context.scope]


def _trap(context: CommandContext) -> NextScopes:
    options = parse_options(context.arguments, in_order=True)
    if len(options.operands) > 1 and not options.given and options.operands[0].text not in ("", "-"):
        context.command.is_wrapper = True
        context.walker.traps.append((context, options.operands[0]))
    return [context.scope], []


def _jump(context: CommandContext) -> NextScopes:
    walker, name = context.walker, context.command.program
    status = context.arguments[0].text if context.arguments else "0"
    if name in ("exit", "return") and not (status.isdigit() and status.strip("0")):
        walker.may_have_exited = True
    if (name == "return" and not walker.running_functions) or (
        name in ("break", "continue") and not context.frame.in_loop
    ):
        return context.unchanged  # bash prints an error and continues
    walker.jumps.setdefault(name, []).append(context.scope)
    return [], []


BUILTINS: dict[str, Callable[[CommandContext], NextScopes]] = {
    **dict.fromkeys(DECLARATION_BUILTINS, _declare),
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
