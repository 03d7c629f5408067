"""Reads the statements that a Ruby file is certain to run, and the methods that they call by name.

hdr has no parser for Ruby, so a statement is taken to be an unindented line with the indented ones after it.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from hdr.effects.inline.evaluator import InlineEvaluator
from hdr.effects.inline.lexer import tokens_of
from hdr.effects.inline.model import InlineEffects, Value
from hdr.effects.inline.table_wipes import has_model_wipe, uses_test_database
from hdr.effects.scripts.model import CodeEffects
from hdr.shell.model import UNKNOWN, Command, ScriptText, Unreadable

_MAX_STATEMENTS = 500
_HEREDOC = r"""(?<=<<)[~-]?["'`]?([A-Z_]+)\b.*?(?:^[ \t]*\1$|\Z)"""
_NOT_CODE = re.compile(rf"{_HEREDOC}|^=begin\b.*?(?:^=end\b|\Z)|^__END__$.*", re.DOTALL | re.MULTILINE)
_CONTINUATION = r"(?:[ \t#)\]}]|(?:end|else|elsif|when|rescue|ensure)\b).*|$"
_STATEMENT = re.compile(rf"^[^\s#].*(?:\n(?:{_CONTINUATION}))*", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r""""[^"\n]*"|'[^'\n]*'|#.*""")
_METHOD = re.compile(r"def (\w+)(?:\(\))?[ \t]*\n")
_MAIN_GUARD = re.compile(r"\bif (__FILE__ == \$(0|PROGRAM_NAME)|\$(0|PROGRAM_NAME) == __FILE__)")
_EXITS = {"exit", "abort", "raise", "return"}
_DEFINITIONS = {"def", "class", "module"}
_CONDITIONS = {"if", "unless", "case", "while", "until", "rescue", "and", "or", "&&", "||", " ? "}
# A block is certain to run only where it is given to one of these.
_BLOCK_RUNNERS = {"each", "each_child", "find_each", "glob", "map", "chdir", "open", "transaction"}
_DATABASE_LIBRARIES = ("config/environment", "active_record", "sequel", "mongoid")


def read_ruby(command: Command, script: ScriptText, environ: Mapping[str, str]) -> list[CodeEffects]:
    evaluator, path = InlineEvaluator(command, environ, command.words[1:]), script.start.path
    evaluator.names |= {"__FILE__": Value(path), "__dir__": Value(os.path.dirname(path))}
    is_test = uses_test_database(script.text) or "test" in command.variables.values()
    has_database = any(name in script.text for name in _DATABASE_LIBRARIES) and not is_test
    code = _NOT_CODE.sub(lambda text: "''" + "\n" * text[0].count("\n"), script.text)
    found, may_not_run = [], False
    with contextlib.suppress(Unreadable):  # what was found before a limit still counts
        for number, statement in islice(_statements(code, 1, {}), _MAX_STATEMENTS):
            words = set(re.findall(r"\w+|&&|\|\|| \? |\{", _STRING_OR_COMMENT.sub("", statement)))
            if not _is_certain(words):
                may_not_run |= bool(words & _EXITS) and not words & _DEFINITIONS
                _forget_changes(evaluator, statement, words)
                continue
            effects = _effects_of(evaluator, statement, words)
            effects.empties_database = has_database and has_model_wipe(tokens_of(statement, "ruby"))
            if any(vars(effects).values()):
                line = script.start.replace(number=number, is_program=True)
                found.append(CodeEffects(line, effects, may_not_run))
            if words & _EXITS:
                break
    return found


def _is_certain(words: set[str]) -> bool:
    may_skip_block = words & {"do", "{"} and not words & _BLOCK_RUNNERS
    return not (may_skip_block or words & (_CONDITIONS | _DEFINITIONS))


def _forget_changes(evaluator: InlineEvaluator, statement: str, words: set[str]) -> None:
    """A statement that hdr skips may have changed its variables, or the folder."""
    if not words & _DEFINITIONS:
        evaluator.names |= dict.fromkeys(re.findall(r"\b(\w+) *[|+]*=(?![=~>])", statement), Value())
        evaluator.folder = UNKNOWN if words & {"chdir", "cd"} else evaluator.folder


def _effects_of(evaluator: InlineEvaluator, statement: str, words: set[str]) -> InlineEffects:
    folder, effects = evaluator.folder, InlineEffects()
    evaluator.effects = effects
    evaluator.read(statement)
    if words & {"do", "{"}:  # `Dir.chdir` with a block goes back afterwards
        evaluator.folder = folder
    evaluator.written += [access.path.text for access in effects.files if access.kind == "write"]
    # Programs load their settings, so reading a secret file is no finding.
    effects.files = [access for access in effects.files if access.kind != "read"]
    return effects


def _statements(code: str, first_line: int, methods: dict[str, tuple[str, int]]) -> Iterator[tuple[int, str]]:
    """Each statement with its line. The first call of a method without parameters gives the method's body."""
    for found in _STATEMENT.finditer(code):
        number, statement = first_line + code.count("\n", 0, found.start()), found[0].rstrip()
        unguarded = _MAIN_GUARD.sub("", statement)
        if method := _METHOD.match(statement):
            methods[method[1]] = _body(statement), number + 1
        elif _MAIN_GUARD.match(statement):
            yield from _statements(_body(statement), number + 1, methods)
        elif called := methods.pop(unguarded.strip().removesuffix("()"), None):
            yield from _statements(*called, methods)
        else:
            yield number, unguarded


def _body(block: str) -> str:
    """The lines after the first, up to an `end`, `else` or `rescue`, and without their indentation."""
    body = re.split(r"\n[a-z]", block)[0].partition("\n")[2]
    indentation = re.search(r"^[ \t]+(?=\S)", body, re.MULTILINE)
    return re.sub(rf"(?m)^{indentation[0]}", "", body) if indentation else ""
