"""Evaluates the expressions of a Python or JavaScript file, which has arguments, a path and options."""

import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence

from hdr.effects.inline.actions import Action, Actions
from hdr.effects.inline.evaluator import InlineEvaluator, known_functions
from hdr.effects.inline.lexer import InlineToken, tokens_of
from hdr.effects.inline.model import AccessKind, Value
from hdr.effects.scripts.files import ScriptFiles
from hdr.shell.model import UNKNOWN, Command
from hdr.shell.options import Options

TRUE, FALSE, NOTHING = Value(name="True"), Value(name="False"), Value(name="None")
_TRUTHS = {"True": True, "true": True} | dict.fromkeys(["False", "false", "None", "null", "undefined"], False)
_PARSED = "parse_args()"  # the name of what argparse returns; no variable can have it
# Expressions that are given a plain name, so that they can be variables.
_SPELLINGS = [
    (re.compile(r"sys\.argv\[1:\]|(process|Bun)\.argv\.slice\(2\)|Deno\.args"), "__arguments"),
    (re.compile(r"\b(sys|process|Bun)\.argv\b"), "__argv"),
    (re.compile(r"import\.meta\.(dirname|dir)\b"), "__dirname"),
    (re.compile(r"import\.meta\.(url|filename|path)\b"), "__filename"),
    (re.compile(r"import\.meta\.main|require\.main ===? module"), "__is_main"),
    (re.compile(r"(?<=[{,])\s*cwd\s*(?=}|,[^)]*})"), "cwd: cwd"),
]


def truth_of(value: Value) -> bool | None:
    """None stands for unknown."""
    if value.items is not None:
        return True if value.items else None
    return _TRUTHS.get(value.name) if UNKNOWN in value.text else bool(value.text)


def are_equal(left: Value, right: Value) -> bool | None:
    if left.is_glob or right.is_glob:
        return None
    texts = [value.name if value.name in _TRUTHS else value.text for value in (left, right)]
    if UNKNOWN in "".join(texts):
        return None
    return texts[0] == texts[1] or {left.name, right.name} <= {"None", "null", "undefined"}


def contains(container: Value, item: Value) -> bool | None:
    results = [None] if container.items is None else [are_equal(each, item) for each in container.items]
    return True if True in results else None if None in results else False


def as_value(truth: bool | None) -> Value:
    return Value() if truth is None else TRUE if truth else FALSE


class ProgramValues(InlineEvaluator):
    """Unlike in inline code, a path that is not known is no finding, and neither is merely reading a file."""

    def __init__(self, command: Command, path: str, files: ScriptFiles, environ: Mapping[str, str]) -> None:
        super().__init__(command, environ, command.words[1:])
        self._files = files
        self.actions |= known_functions(f"{self.language}-file", type(self))
        self.mentions_temporary = True
        self.functions: dict[str, Callable[[list[Value]], Value]] = {}  # those that the file defines
        self.skips_listings = False  # a condition that hdr cannot decide selects among a folder's files
        self._declared: list[tuple[list[str], dict[str, Value]]] = []  # by `add_argument`
        given = self.arguments = [Value(UNKNOWN if word.glob else word.text) for word in command.words[1:]]
        leading = [Value(path)] if self.language == "python" else [Value("node"), Value(path)]
        self.names |= {"__argv": Value(items=[*leading, *given]), "__arguments": Value(items=given)}
        self.names |= dict.fromkeys(["__file__", "__filename"], Value(path))
        self.names |= {
            "__dirname": Value(os.path.dirname(path)),
            "__name__": Value("__main__"),
            "__is_main": TRUE,
        }

    def value_of(self, code: str) -> Value:
        for pattern, name in _SPELLINGS:
            code = pattern.sub(name, code)
        values = self._sequence(tokens_of(code.replace("\\\n", " "), self.language))
        return values[0].replace(keyword="") if len(values) == 1 else Value()

    def _sequence(self, tokens: Sequence[InlineToken]) -> list[Value]:
        if not self.nesting:
            return super()._sequence(tokens)
        texts = [",", *[token.text for token in tokens]]
        starts = [text for before, text in itertools.pairwise(texts) if before == ","]
        outer = dict(self.names)  # a keyword argument sets no variable
        values = super()._sequence(tokens)
        self.names = outer | {name: value for name, value in self.names.items() if "." in name}
        if len(starts) != len(values):
            return values
        flat: list[Value] = []
        for start, value in zip(starts, values, strict=True):
            # `*args`, `**options` or `...rest`. An unknown one may hold the folder of a command.
            is_spread = start in ("*", ".")
            flat += (
                (value.items if value.items is not None else [Value(), Value(keyword="cwd")])
                if is_spread
                else [value]
            )
        return flat

    def _action(self, name: str, receiver: Value | None) -> Action | None:
        last = name.rpartition(".")[2]
        if receiver and receiver.items is not None and last == "includes":
            return lambda _, item, __: as_value(contains(receiver, item))
        known = super()._action(name, receiver)
        function = self.functions.get(name) or (None if known else self.functions.get("." + last))
        if function and not (receiver and receiver.is_text):
            return lambda _, first, rest: function([first, *rest])
        return known

    def _call(self, action: Action, receiver: Value | None, arguments: list[Value]) -> Value:
        return super()._call(
            action, receiver, arguments or ([] if receiver and receiver.is_text else [NO_ARGUMENT])
        )

    def _subscript(self, value: Value, inside: Sequence[InlineToken]) -> Value:
        index = inside[0].text if len(inside) == 1 else ""
        if value.items is None or not (index.isdecimal() and len(index) < 3):
            return super()._subscript(value, inside)
        return value.items[int(index)] if int(index) < len(value.items) else NOTHING

    def _record(self, kind: AccessKind, how: str, target: Value, recursive: bool = False) -> Value:
        if kind == "read":
            return Value(file=os.path.join(self.folder, target.text) if UNKNOWN not in target.text else "")
        values = target.as_list()
        if how == "remove":
            values = [glob for value in values for glob in self._as_globs(value)]
        known = [value for value in values if UNKNOWN not in self.folder + value.text]
        kept = [value for value in known if not (value.is_glob and self.skips_listings)]
        return super()._record(kind, how, Value(items=kept), recursive)

    # The functions of the rows `python-file` and `javascript-file` in functions.txt.

    def expose(self, first: Value, rest: list[Value]) -> Value:
        """It prints or sends its arguments."""
        for value in [each for given in (first, *rest) for each in (given, *(given.items or ()))]:
            if value.file:
                Actions._record(self, "read", "", Value(value.file))
        return Value()

    def send(self, url: Value, rest: list[Value]) -> Value:
        self.expose(url, rest)
        return super().send(url, rest)

    def unknown(self, *_: object) -> Value:
        return Value()

    def exists(self, path: Value, _: list[Value]) -> Value:
        """A missing file may be made before the test. Each name of a listing exists."""
        is_there = path.is_glob or self._files.exists(os.path.join(self._cwd() or UNKNOWN, path.text))
        return TRUE if is_there else Value()

    def add_argument(self, first: Value, rest: list[Value]) -> Value:
        given = [first, *rest]
        names = [value.text for value in given if not value.keyword and value is not NO_ARGUMENT]
        self._declared.append((names, {value.keyword: value for value in given if value.keyword}))
        return Value()

    def parse_arguments(self, *_: object) -> Value:
        """Give each of argparse's arguments its value, as an attribute of the result."""
        has_value = [names for names, settings in self._declared if "action" not in settings]
        options = Options(self.command.words[1:], [name for names in has_value for name in names])
        operands = [Value(word.text if word.is_literal else UNKNOWN) for word in options.operands]
        is_unsure = not all(word.known for word in self.command.words)
        for names, settings in self._declared:
            name = settings["dest"].text if "dest" in settings else max(names, key=len, default="")
            action, value = settings.get("action", Value("")).text, settings.get("default", NOTHING)
            if not (names and names[0].startswith("-")):
                takes_all = settings.get("nargs", Value("?")).text != "?"
                value = Value(items=operands) if takes_all else operands.pop(0) if operands else value
            elif action in ("store_true", "store_false"):
                value = as_value(options.has(*names) == (action == "store_true"))
            elif options.has(*names):
                value = Value() if action else Value(options.value(*names))
            self.names[f"{_PARSED}.{name.lstrip('-').replace('-', '_')}"] = Value() if is_unsure else value
        return Value(name=_PARSED)


NO_ARGUMENT = Value()  # what a function gets as its first argument if the call has none
