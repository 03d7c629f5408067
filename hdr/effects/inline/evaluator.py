"""Reads inline code from left to right, and works out the arguments of the functions in `functions.txt`.

It follows assignments, concatenation and path helpers, and ignores control flow.
"""

from __future__ import annotations

import os

from hdr.effects.inline.actions import WALK_RESULT, Action, Actions
from hdr.effects.inline.lexer import InlineToken, tokens_of
from hdr.effects.inline.model import Value
from hdr.shell.model import Command, Word
from hdr.util.hints import Mapping, Sequence, fast_dataclass

_OPERAND_KINDS = {"name", "string", "command", "list", "(", "[", "{"}
_SKIPPED_KEYWORDS = ("await", "new", "const", "let", "var", "my", "our", "return")
_ENDS_BARE_CALL = ("or", "and", "if", "unless", "for", "foreach", "while", "do")
_MAX_NESTING = 60
_ARGUMENT_LISTS = {"sys.argv": 1, "process.argv": 1, "ARGV": 0, "$ARGV": 0}  # the first argument's index
_BUILTINS = "open exec eval system spawn input str list file copy glob compile".split()
_GLOBAL_OBJECTS = ("builtins", "Kernel", "Process", "CORE", "child_process", "globalThis")


@fast_dataclass
class _TokenCursor:
    tokens: Sequence[InlineToken]
    at: int = 0

    def kind(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].kind if self.at + ahead < len(self.tokens) else ""

    def text(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].text if self.at + ahead < len(self.tokens) else ""

    def next(self) -> InlineToken:
        self.at += 1
        return self.tokens[self.at - 1]

    def take(self, text: str) -> bool:
        found = self.text() == text
        if found:
            self.at += 1
        return found

    def dotted_name(self) -> str:
        names = []
        while self.kind() == "name":
            names.append(self.next().text)
            if not self.take("."):
                break
        return ".".join(names)


def known_functions(language: str, owner: type[Actions] = Actions) -> dict[str, Action]:
    with open(os.path.dirname(__file__) + "/functions.txt", encoding="utf-8") as table:
        rows = [line.split()[1:] for line in table if line.startswith(language + " ")]
    return {name: getattr(owner, action) for action, *names in rows for name in names}


class InlineEvaluator(Actions):
    def __init__(self, command: Command, environ: Mapping[str, str], arguments: Sequence[Word]) -> None:
        super().__init__(command, environ)
        self.actions = known_functions(self.language, type(self))
        self.names: dict[str, Value] = {}
        self.arguments = [Value(word.text) for word in arguments]
        self.nesting = 0

    def read(self, code: str) -> None:
        self.mentions_temporary |= any(word in code.lower() for word in ("temp", "tmp", "__pycache__"))
        self.name_filters += name_filters(code)
        self._sequence(tokens_of(code, self.language))

    def _sequence(self, tokens: Sequence[InlineToken]) -> list[Value]:
        """Read statements or arguments, and return one value for each comma-separated part."""
        texts = [token.text for token in tokens]
        if "for" in texts[1:] and ";" not in texts and self.language == "python":
            # Read a comprehension's `for` first, since it binds the names that come before it.
            loop = texts.index("for")
            tokens = [*tokens[loop:], InlineToken("operator", ";"), *tokens[:loop]]
        cursor, values = _TokenCursor(tokens), list[Value]()
        is_first = True
        while cursor.kind():
            follows_key = cursor.at > 0 and cursor.tokens[cursor.at - 1].text == ":"
            if cursor.take(","):
                is_first = True
            elif (value := self._statement(cursor)) is not None:
                if is_first:
                    values.append(value)
                else:
                    values[-1] = Value(keyword=values[-1].keyword)
                    values[-1].is_environment = follows_key and value.holds_environment
                is_first = False
        return values

    def _statement(self, cursor: _TokenCursor) -> Value | None:
        kind, word, following = cursor.kind(), cursor.text(), cursor.text(1)
        if kind not in _OPERAND_KINDS or word in _SKIPPED_KEYWORDS:
            cursor.next()
        elif self.language == "python" and word in ("import", "from"):
            self._imports(cursor)
        elif kind == "name" and following in ("=", ":", "in", "of") and word not in ("else", "try"):
            return self._binding(cursor)
        elif kind == "{" and following in ("=", "from"):
            self._destructuring(cursor)
        else:
            value = self._expression(cursor)
            if cursor.text() == "as" and cursor.kind(1) == "name":
                self.names[cursor.text(1)] = value
            return value
        return None

    def _binding(self, cursor: _TokenCursor) -> Value:
        """Read `x = ...`, `for x in ...` or a keyword argument."""
        is_loop = cursor.at and cursor.tokens[cursor.at - 1].text in ("for", *_SKIPPED_KEYWORDS)
        unpacked = [token.text for token in cursor.tokens[max(0, cursor.at - 4) : cursor.at + 1 : 2]]
        name, operator = cursor.next().text, cursor.next().text
        while cursor.text() in _SKIPPED_KEYWORDS:
            cursor.next()
        if operator == ":" and (self.language == "python" or cursor.kind() not in _OPERAND_KINDS):
            return Value()
        value = self._expression(cursor)
        if value.name == WALK_RESULT:  # `for root, folders, files in os.walk(top)`
            self.names |= zip(unpacked, value.as_list(), strict=False)
        elif operator == "=" or (operator != ":" and is_loop):
            self.names[name] = value
        return value.replace(keyword=name)

    def _imports(self, cursor: _TokenCursor) -> None:
        package = cursor.dotted_name() + "." if cursor.take("from") else ""
        if not cursor.take("import"):
            return
        names = _TokenCursor(cursor.next().inside) if cursor.kind() == "(" else cursor
        while name := names.dotted_name():
            self.names[names.dotted_name() if names.take("as") else name] = Value(name=package + name)
            if not names.take(","):
                break

    def _destructuring(self, cursor: _TokenCursor) -> None:
        """Read `const {rm} = require("fs")` or `import {rm} from "fs"`."""
        names, is_import = cursor.next().inside, cursor.next().text == "from"
        cursor.take("await")
        source = self._expression(cursor)
        module = self.import_module(source, []).name if is_import else source.name
        for at, name in enumerate(names):
            original = names[at - 2] if at > 1 and names[at - 1].text in (":", "as") else name
            if name.kind == "name":
                self.names[name.text] = Value(name=f"{module}.{original.text}")

    def _expression(self, cursor: _TokenCursor) -> Value:
        if cursor.kind() not in _OPERAND_KINDS:
            return Value()
        if self.nesting > _MAX_NESTING:
            cursor.next()
            return Value()
        self.nesting += 1
        value = self._postfix_expression(cursor)
        while cursor.text() in ("+", "/", "%") and cursor.kind(1) in _OPERAND_KINDS:
            operator, right = cursor.next().text, self._postfix_expression(cursor)
            value = value.combined(operator, right)
        self.nesting -= 1
        return value

    def _postfix_expression(self, cursor: _TokenCursor) -> Value:
        """Read an operand with the attributes, calls and subscripts after it."""
        value = self._operand(cursor)
        receiver: Value | None = None
        while True:
            action = self._action(value.name, receiver)
            if cursor.text() == "." and cursor.kind(1) == "name":
                cursor.next()
                attribute = cursor.next().text
                if attribute in ("each", "forEach"):
                    self._bind_block_parameter(cursor, value)
                if attribute == "keys":
                    value = self.keys_of(value, [])
                if action is Actions.getenv and attribute.isupper():
                    value = self.getenv(Value(attribute), [])
                    continue
                if attribute in ("parent", "parents") and value.is_text:
                    steps = cursor.next().inside if attribute == "parents" and cursor.kind() == "[" else ()
                    number = steps[0].text if steps else "0"
                    for _ in range(int(number) + 1 if len(number) == 1 and number.isdecimal() else 0):
                        value = self.parent(value, [])
                    continue
                is_folder = action in (Actions.home, Actions.cwd)  # Ruby calls these without parentheses
                receiver = self._call(action, receiver, []) if action and is_folder else value
                is_environment = attribute in ("copy", "encode") and value.holds_environment
                value = Value(name=f"{value.name[-60:]}.{attribute}", is_download=value.is_download)
                value.is_environment = is_environment
                if value.name in self.names:  # as for `self.folder`
                    value, receiver = self.names[value.name], None
                continue
            is_lookup = cursor.kind() in ("[", "{") and action in (Actions.getenv, Actions.glob)  # `ENV["X"]`
            if cursor.kind() == "(" or is_lookup:
                inside = cursor.next().inside
                is_bare_key = action is Actions.getenv and len(inside) == 1 and inside[0].text.isupper()
                arguments = [Value(inside[0].text)] if is_bare_key else self._sequence(inside)
                unknown = Value(is_download=value.is_download, is_environment=value.is_environment)
                value = self._call(action, receiver, arguments) if action else unknown
            elif cursor.kind() == "string" and value.name.rpartition(".")[2] == "$":
                value = self.run_shell(self._operand(cursor), [])
            elif cursor.kind() == "[" and not (action and self.language == "ruby"):
                value = self._subscript(value, cursor.next().inside)
            elif action and self.language in ("ruby", "perl"):
                value = self._call(action, receiver, self._bare_arguments(cursor))
            else:
                return value
            receiver = None

    def _bind_block_parameter(self, cursor: _TokenCursor, items: Value) -> None:
        """Bind `name` in `items.each { |name| ... }` or `items.forEach((name) => ...)`."""
        tokens = cursor.tokens[cursor.at : cursor.at + 3]
        while tokens and tokens[0].kind in ("(", "{"):
            tokens = tokens[0].inside[:3]
        for token in [token for token in tokens if token.kind == "name" and token.text != "do"][:1]:
            self.names[token.text] = items

    def _operand(self, cursor: _TokenCursor) -> Value:
        token = cursor.next()
        if token.kind == "name":
            known = self.names.get(token.text)
            if known and (known.name or cursor.kind() != "("):
                return known.replace(keyword="")
            return Value(name=token.text)
        if token.kind in ("string", "command"):
            value = Value("")
            for piece in token.inside:
                inner = [Value(piece.text)] if piece.kind == "string" else self._sequence(piece.inside)
                value = value.combined("+", inner[0] if len(inner) == 1 else Value())
            return self.run_shell(value, []) if token.kind == "command" else value
        if token.kind == "list":
            return Value(items=[Value(word.inside[0].text) for word in token.inside])
        self.nesting += 1
        values = self._sequence(token.inside)
        self.nesting -= 1
        if token.kind == "(" and len(values) == 1:
            return values[0]
        return Value(items=values, is_environment=any(value.holds_environment for value in values))

    def _subscript(self, value: Value, inside: Sequence[InlineToken]) -> Value:
        self._sequence(inside)
        index = inside[0].text if len(inside) == 1 else ""
        if value.name in _ARGUMENT_LISTS and len(index) == 1 and index.isdecimal():
            position = int(index) - _ARGUMENT_LISTS[value.name]
            if 0 <= position < len(self.arguments):
                return self.arguments[position]
        return Value()

    def _bare_arguments(self, cursor: _TokenCursor) -> list[Value]:
        """Read arguments that have no parentheses, as Ruby and Perl allow."""
        arguments = []
        while cursor.kind() in _OPERAND_KINDS - {"{"} and cursor.text() not in _ENDS_BARE_CALL:
            cursor.take("my")
            arguments.append(self._expression(cursor))
            if not cursor.take(","):
                break
        return arguments

    def _action(self, name: str, receiver: Value | None) -> Action | None:
        names = name.split(".")
        if receiver and receiver.is_text:
            return self.actions.get("." + names[-1])
        for start in range(len(names)):
            key = ".".join(names[start:])
            # A builtin such as `open` or `exec` is not the method of that name on some other object.
            is_other_method = start and key in _BUILTINS and names[start - 1] not in _GLOBAL_OBJECTS
            if key in self.actions and key.startswith("."):  # a method of a value that is unknown
                method = self.actions[key]
                return lambda actions, first, rest: method(actions, Value(), [first, *rest])
            if key in self.actions and not is_other_method:
                return self.actions[key]
        return None

    def _call(self, action: Action, receiver: Value | None, arguments: list[Value]) -> Value:
        if receiver and receiver.is_text:
            arguments = [receiver, *arguments]
        first, *rest = arguments or [Value()]
        return action(self, first, rest)


def name_filters(code: str) -> list[str]:
    """Return globs for the file names that conditions in loops select: `if name.endswith(".pyc")`."""
    globs = []
    loops = [code.find(mark) for mark in ("for ", "for(", ".forEach", ".filter") if mark in code]
    lines = code[min(loops, default=0) :].split("\n")[:2000]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        condition = line.replace("filter(", "if ").replace("if(", "if ").partition("if ")[2].partition(":")[0]
        skips = "continue" in line or following.strip() == "continue"
        is_negated = " not " in f" {condition}" or "!" in condition
        if is_negated == skips:  # `if MATCH: work`, or `if not MATCH: continue`
            texts = [text for text in condition.replace('"', "'").split("'")[1::2] if text != "__main__"]
            names = [text for text in texts if text and "/" not in text]
            globs += [f"*{name}" if name[0] == "." else f"*{name}*" for name in names]
    return globs[:20]
