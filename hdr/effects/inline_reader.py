"""Reads inline code from left to right, working out the strings that reach the calls in `inline_calls.py`.

It follows assignments, concatenation and path helpers, and takes no notice of control flow.
"""

from __future__ import annotations

from hdr.effects.inline_actions import Actions, Value
from hdr.effects.inline_calls import CALLS
from hdr.effects.inline_tokens import Token, tokens_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hdr.shell.model import Command, Word

_OPERANDS = ("name", "string", "command", "list", "(", "[", "{")
_NOT_VALUES = ("await", "new", "const", "let", "var", "my", "our", "return")
_ENDS_BARE_CALL = ("or", "and", "if", "unless", "for", "foreach", "while", "do")
_MOST_NESTING = 60


class _Cursor:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.at = 0

    def kind(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].kind if self.at + ahead < len(self.tokens) else ""

    def text(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].text if self.at + ahead < len(self.tokens) else ""

    def next(self) -> Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def take(self, text: str) -> bool:
        found = self.text() == text
        self.at += found
        return found

    def dotted(self) -> str:
        names = []
        while self.kind() == "name":
            names.append(self.next().text)
            if not self.take("."):
                break
        return ".".join(names)


class Reader(Actions):
    def __init__(
        self, language: str, command: Command, environ: Mapping[str, str], arguments: Sequence[Word]
    ) -> None:
        super().__init__(language, command, environ)
        self.calls = CALLS[language]
        self.names: dict[str, Value] = {}
        self.arguments = [Value(word.text) for word in arguments]
        self.nesting = 0

    def read(self, code: str) -> None:
        self.mentions_temporary |= any(word in code.lower() for word in ("temp", "tmp", "__pycache__"))
        self.name_tests += _name_tests(code)
        self._sequence(tokens_of(code, self.language))

    def _sequence(self, tokens: Sequence[Token]) -> list[Value]:
        """Read statements or arguments. Returns the value of each stretch between commas."""
        texts = [token.text for token in tokens]
        if "for" in texts[1:] and ";" not in texts and self.language == "python":  # a comprehension
            tokens = [*tokens[texts.index("for") :], Token("operator", ";"), *tokens[: texts.index("for")]]
        cursor, values = _Cursor(tokens), list[Value]()
        is_first = True
        while cursor.kind():
            if cursor.take(","):
                is_first = True
            elif (value := self._statement(cursor)) is not None:
                if is_first:
                    values.append(value)
                else:
                    values[-1] = Value(keyword=values[-1].keyword)
                is_first = False
        return values

    def _statement(self, cursor: _Cursor) -> Value | None:
        word = cursor.text()
        if cursor.kind() not in _OPERANDS or word in _NOT_VALUES:
            cursor.next()
        elif self.language == "python" and word in ("import", "from"):
            self._imports(cursor)
        elif (
            cursor.kind() == "name"
            and cursor.text(1) in ("=", ":", "in", "of")
            and word not in ("else", "try")
        ):
            return self._binding(cursor)
        elif cursor.kind() == "{" and cursor.text(1) in ("=", "from"):
            self._destructuring(cursor)
        else:
            value = self._expression(cursor)
            if cursor.text() == "as" and cursor.kind(1) == "name":
                self.names[cursor.text(1)] = value
            return value
        return None

    def _binding(self, cursor: _Cursor) -> Value:
        """`x = ...`, `for x in ...`, or a keyword argument."""
        is_loop = cursor.at and cursor.tokens[cursor.at - 1].text in ("for", *_NOT_VALUES)
        unpacked = [token.text for token in cursor.tokens[max(0, cursor.at - 4) : cursor.at + 1 : 2]]
        name, operator = cursor.next().text, cursor.next().text
        while cursor.text() in _NOT_VALUES:
            cursor.next()
        if operator == ":" and (self.language == "python" or cursor.kind() not in _OPERANDS):
            return Value()
        value = self._expression(cursor)
        if value.name == "walk()":  # `for root, folders, files in os.walk(top)`
            self.names |= zip(unpacked, value.each(), strict=False)
        elif operator == "=" or (operator != ":" and is_loop):
            self.names[name] = value
        return value.but(keyword=name)

    def _imports(self, cursor: _Cursor) -> None:
        package = cursor.dotted() + "." if cursor.take("from") else ""
        if not cursor.take("import"):
            return
        names = _Cursor(cursor.next().inside) if cursor.kind() == "(" else cursor
        while name := names.dotted():
            self.names[names.dotted() if names.take("as") else name] = Value(name=package + name)
            if not names.take(","):
                break

    def _destructuring(self, cursor: _Cursor) -> None:
        """`const {rm} = require("fs")` and `import {rm} from "fs"`."""
        names, is_import = cursor.next().inside, cursor.next().text == "from"
        cursor.take("await")
        source = self._expression(cursor)
        module = self.module(source, []).name if is_import else source.name
        for at, name in enumerate(names):
            original = names[at - 2] if at > 1 and names[at - 1].text in (":", "as") else name
            if name.kind == "name":
                self.names[name.text] = Value(name=f"{module}.{original.text}")

    def _expression(self, cursor: _Cursor) -> Value:
        if cursor.kind() not in _OPERANDS:
            return Value()
        if self.nesting > _MOST_NESTING:
            cursor.next()
            return Value()
        self.nesting += 1
        value = self._chain(cursor)
        while cursor.text() in ("+", "/", "%") and cursor.kind(1) in _OPERANDS:
            operator, right = cursor.next().text, self._chain(cursor)
            value = value.combined(operator, right)
        self.nesting -= 1
        return value

    def _chain(self, cursor: _Cursor) -> Value:
        """An operand with the attributes, calls and subscripts after it."""
        value = self._operand(cursor)
        receiver: Value | None = None
        while True:
            action = self._action(value.name, receiver)
            if cursor.text() == "." and cursor.kind(1) == "name":
                cursor.next()
                attribute = cursor.next().text
                if attribute in ("each", "forEach"):
                    self._bind_block(cursor, value)
                if action == "variable" and attribute.isupper():
                    value = self.variable(Value(attribute), [])
                    continue
                receiver = self._call(action, receiver, []) if action in ("home", "cwd") else value
                value = Value(name=f"{value.name[-60:]}.{attribute}", is_download=value.is_download)
                continue
            if cursor.kind() == "(" or (cursor.kind() in ("[", "{") and action in ("variable", "glob")):
                inside = cursor.next().inside
                is_bare_key = action == "variable" and len(inside) == 1 and inside[0].text.isupper()
                arguments = [Value(inside[0].text)] if is_bare_key else self._sequence(inside)
                value = (
                    self._call(action, receiver, arguments)
                    if action
                    else Value(is_download=value.is_download)
                )
            elif cursor.kind() == "string" and value.name in ("$", "Bun.$"):
                value = self.shell(self._operand(cursor), [])
            elif cursor.kind() == "[" and not (action and self.language == "ruby"):
                value = self._subscript(value, cursor.next().inside)
            elif action and self.language in ("ruby", "perl"):
                value = self._call(action, receiver, self._bare_arguments(cursor))
            else:
                return value
            receiver = None

    def _bind_block(self, cursor: _Cursor, items: Value) -> None:
        """`items.each { |name| ... }` and `items.forEach((name) => ...)`."""
        tokens = cursor.tokens[cursor.at : cursor.at + 3]
        while tokens and tokens[0].kind in ("(", "{"):
            tokens = tokens[0].inside[:3]
        for token in [token for token in tokens if token.kind == "name" and token.text != "do"][:1]:
            self.names[token.text] = items

    def _operand(self, cursor: _Cursor) -> Value:
        token = cursor.next()
        if token.kind == "name":
            known = self.names.get(token.text)
            return (
                known.but(keyword="")
                if known and not (cursor.kind() == "(" and not known.name)
                else Value(name=token.text)
            )
        if token.kind in ("string", "command"):
            value = Value("")
            for piece in token.inside:
                inner = [Value(piece.text)] if piece.kind == "string" else self._sequence(piece.inside)
                value = value.combined("+", inner[0] if len(inner) == 1 else Value())
            return self.shell(value, []) if token.kind == "command" else value
        if token.kind == "list":
            return Value(items=[Value(word.inside[0].text) for word in token.inside])
        self.nesting += 1
        values = self._sequence(token.inside)
        self.nesting -= 1
        return values[0] if token.kind == "(" and len(values) == 1 else Value(items=values)

    def _subscript(self, value: Value, inside: Sequence[Token]) -> Value:
        self._sequence(inside)
        index = inside[0].text if len(inside) == 1 else ""
        if (
            value.name in ("sys.argv", "process.argv", "ARGV", "$ARGV")
            and len(index) == 1
            and index.isdecimal()
        ):
            return ([Value()] * ("." in value.name) + self.arguments + [Value()] * 10)[int(index)]
        return Value()

    def _bare_arguments(self, cursor: _Cursor) -> list[Value]:
        """Ruby and Perl need no parentheses."""
        arguments = []
        while cursor.kind() in _OPERANDS[:-1] and cursor.text() not in _ENDS_BARE_CALL:
            cursor.take("my")
            arguments.append(self._expression(cursor))
            if not cursor.take(","):
                break
        return arguments

    def _action(self, name: str, receiver: Value | None) -> str:
        names = name.split(".")
        if receiver and receiver.is_text:
            return self.calls.get("." + names[-1], "")
        for start in range(len(names)):
            key = ".".join(names[start:])
            # A builtin such as `open` or `exec` is not the method of that name on some other object.
            if key in self.calls and not (start and key in _BUILTINS and names[start - 1] not in _GLOBALS):
                return self.calls[key]
        return ""

    def _call(self, action: str, receiver: Value | None, arguments: list[Value]) -> Value:
        if receiver and receiver.is_text:
            arguments = [receiver, *arguments]
        first, *rest = arguments or [Value()]
        result: Value = getattr(self, action)(first, rest)
        return result

    def evaluate(self, code: Value, _: list[Value]) -> Value:
        self.found.runs_download |= code.is_download
        self.found.runs_input |= code.name == "input()"
        self.evaluations += 1
        if code.is_text and self.evaluations < 20:
            self.read(code.text)
        return Value()


def _name_tests(code: str) -> list[str]:
    """The strings by which conditions in loops choose what to work on: `if name.endswith(".pyc")`."""
    globs = []
    start = min(
        [at for mark in ("for ", "for(", ".forEach", ".filter") if (at := code.find(mark)) >= 0] or [0]
    )
    lines = code[start:].split("\n")[:2000]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        condition = line.replace("filter(", "if ").replace("if(", "if ").partition("if ")[2].partition(":")[0]
        skips = "continue" in line or following.strip() == "continue"
        if (" not " in f" {condition}" or "!" in condition) == skips:
            texts = [text for text in condition.replace('"', "'").split("'")[1::2] if text != "__main__"]
            globs += [
                f"*{text}" if text[0] == "." else f"*{text}*" for text in texts if text and "/" not in text
            ]
    return globs[:20]


_BUILTINS = "open exec eval system spawn input str list file copy glob compile".split()
_GLOBALS = ("builtins", "Kernel", "Process", "CORE", "child_process", "globalThis")
