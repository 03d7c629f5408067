"""What each kind of call in `inline_calls.py` does. Each method takes the first argument and the rest."""

from __future__ import annotations

import os

from hdr.effects.inline import Inline, Touch
from hdr.shell.commands import commands_of_partial_text
from hdr.shell.model import UNKNOWN, BadSyntax, Unreadable, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Literal

    from hdr.shell.model import Command

_LONGEST_TEXT = 100_000
_MOST_SHELLS = 200
_LISTED = UNKNOWN + "\1"  # a hole that stands for each name in a folder


class Value:
    """What is known of an expression: its text, with holes, or its items, or the dotted name that it is."""

    def __init__(
        self,
        text: str = UNKNOWN,
        *,
        items: Sequence[Value] | None = None,
        name: str = "",
        keyword: str = "",
        is_glob: bool = False,
        is_download: bool = False,
    ) -> None:
        self.text = text if len(text) <= _LONGEST_TEXT else UNKNOWN
        self.items = items
        self.name = name
        self.keyword = keyword  # of the argument that it is
        self.is_glob = is_glob
        self.is_download = is_download

    @property
    def is_text(self) -> bool:
        return self.text != UNKNOWN or (self.is_download and not self.name)

    def but(self, **changes: Any) -> Value:
        return Value(**self.__dict__ | changes)

    def each(self) -> Sequence[Value]:
        return [self] if self.items is None else self.items

    def combined(self, operator: str, right: Value) -> Value:
        if self.items is not None and operator == "+":
            return Value(items=[*self.items, *right.each()][:1000])
        if right.items is not None and operator != "%":
            return Value(items=[self.combined(operator, item.but(items=None)) for item in right.items[:100]])
        text = self.text + right.text
        if operator == "/":
            text = os.path.join(self.text, right.text)
        elif operator == "%":
            text = self.text
            for item in right.each():
                text = text.replace("%s", item.text, 1)
        is_download = self.is_download or right.is_download
        return Value(text, is_glob=self.is_glob or right.is_glob, is_download=is_download)


class Actions:
    def __init__(self, language: str, command: Command, environ: Mapping[str, str]) -> None:
        self.language = language
        self.command = command
        self.environ = environ
        self.found = Inline()
        self.folder = ""  # where the code has moved to, from the command's folder
        self.mentions_temporary = False
        self.evaluations = 0
        self.name_tests: list[str] = []  # as globs, what the code's conditions ask of a name
        self._shells = 0

    def _touch(
        self, kind: Literal["read", "write", "delete"], name: str, target: Value, recursive: bool = False
    ) -> Value:
        values = target.each()
        for value in [one for each in values for one in self._chosen(each)] if name == "remove" else values:
            text = os.path.join(self.folder, value.text)
            # The interpreter is opaque anyway. Of wholly unknown targets only a tree is worth a question.
            is_vague = text.startswith(UNKNOWN) and not (recursive and not self.mentions_temporary)
            if value.text and not is_vague and (UNKNOWN not in text or kind == "delete"):
                source = text.replace(UNKNOWN, "...") if text.strip(UNKNOWN) else "a computed path"
                word = Word(text, source=source, glob=text if value.is_glob else None)
                self.found.touches.append(Touch(kind, name, word, recursive=recursive))
        return Value()

    def _chosen(self, value: Value) -> list[Value]:
        """A loop over a folder removes the names that the code tests for, or else all of them."""
        text = value.text.replace("**/" + _LISTED + "/", "**/").replace(_LISTED, "*")
        if (text == value.text and not value.is_glob) or UNKNOWN in text:
            return [value]
        names = self.name_tests if os.path.basename(text) == "*" else []
        return [Value(text[:-1] + name, is_glob=True) for name in names] or [Value(text, is_glob=True)]

    def remove(self, target: Value, rest: list[Value]) -> Value:
        if self.language == "perl":
            target = Value(items=[each for value in (target, *rest) for each in value.each()])
        return self._touch("delete", "remove", target, _keyword(rest, "recursive").name == "true")

    def remove_tree(self, target: Value, _: list[Value]) -> Value:
        return self._touch("delete", "remove", target, True)

    def read_file(self, target: Value, _: list[Value]) -> Value:
        if target.text.startswith(("http://", "https://")):
            return Value(is_download=True)
        return self._touch("read", "", target)

    def write(self, target: Value, _: list[Value]) -> Value:
        return self._touch("write", "replace", target)

    def append(self, target: Value, _: list[Value]) -> Value:
        return self._touch("write", "append", target)

    def open(self, target: Value, rest: list[Value]) -> Value:
        mode = (rest[0] if rest and not rest[0].keyword else _keyword(rest, "mode")).text
        if "w" in mode or "x" in mode:
            return self.write(target, [])
        if "+" in mode:
            self._touch("write", "edit", target)
        return self.append(target, []) if "a" in mode else self.read_file(target, [])

    def open_handle(self, _: Value, rest: list[Value]) -> Value:
        """Perl's `open(F, ">", $path)` and `open(F, ">$path")`."""
        first = rest[0].text.strip() if rest else UNKNOWN
        target = rest[1] if rest[1:] else Value(first.strip("+<>| "))
        if "|" in (first[:1], first[-1:]):
            return self.shell(target, rest[2:])
        return self.open(target, [Value("a" if first.startswith(">>") else "w" if ">" in first[:2] else "r")])

    def move(self, source: Value, rest: list[Value]) -> Value:
        self._touch("delete", "move", source, os.path.isdir(os.path.join(self._cwd() or "/", source.text)))
        return self.copy(source, rest)

    def copy(self, source: Value, rest: list[Value]) -> Value:
        target = rest[0] if rest else Value()
        if os.path.isdir(os.path.join(self._cwd() or "/", target.text)):
            target = target.combined("/", Value(os.path.basename(source.text)))
        # Writing a draft and moving it into place is an edit.
        is_draft = any(
            touch.kind == "write" and touch.word.text == source.text for touch in self.found.touches[-50:]
        )
        return self._touch("write", "replace" if is_draft else "clobber", target)

    def _cwd(self, rest: Sequence[Value] = ()) -> str | None:
        given = _keyword(rest, "cwd")
        path = os.path.join(self.command.cwd or UNKNOWN, self.folder, given.text if given.keyword else "")
        return None if UNKNOWN in path else os.path.normpath(path)

    def shell(self, first: Value, rest: list[Value]) -> Value:
        """Shell text, or in Ruby and Perl a program with its arguments."""
        given = [value for value in rest if not value.keyword]
        if first.items is not None or (given and self.language in ("ruby", "perl")):
            return self._start([*first.each(), *given], rest)
        self.found.runs_download |= first.is_download and not first.text.strip(UNKNOWN)
        return self._run(first.text, rest)

    def start(self, first: Value, rest: list[Value]) -> Value:
        """Python's `subprocess`: a list of words, or text for a shell."""
        if first.items is None or _keyword(rest, "shell").name == "True":
            return self.shell(first if first.items is None else (first.items or [Value()])[0], rest)
        return self._start(first.items, rest)

    def start_with(self, program: Value, rest: list[Value]) -> Value:
        words = [word for value in rest[:1] for word in value.each() if not word.keyword]
        if _keyword(rest, "shell").name == "true":
            return self._run(" ".join([word.text for word in (program, *words)]), rest)
        return self._start([*program.each(), *words], rest)

    def start_path(self, _: Value, rest: list[Value]) -> Value:
        return self._start([word for value in rest for word in value.each()], [])

    def _start(self, words: Sequence[Value], rest: list[Value]) -> Value:
        quoted = [
            word.text if word.is_glob else "'" + word.text.replace("'", "'\\''") + "'" for word in words
        ]
        return self._run(" ".join(quoted), rest)

    def _run(self, text: str, rest: list[Value]) -> Value:
        if text.lstrip("'").startswith(UNKNOWN):
            return Value()
        self._shells += 1
        if self._shells > _MOST_SHELLS:
            raise Unreadable(f"the inline code starts more than {_MOST_SHELLS} commands")
        try:
            commands = commands_of_partial_text(text, self._cwd(rest), self.environ)
        except BadSyntax:  # the text is pieced together, so the fault may be in how it was read
            return Value()
        for command in commands:
            command.remote |= self.command.remote
            command.status_visible = command.must_succeed = False
        self.found.commands += commands
        return Value()

    def chdir(self, folder: Value, _: list[Value]) -> Value:
        self.folder = Value(self.folder).combined("/", folder).text
        return Value()

    def join(self, first: Value, rest: list[Value]) -> Value:
        for value in rest:
            relative = value if self.language == "python" else value.but(text=value.text.lstrip("/"))
            first = first.combined("/", relative)
        return first.but(keyword="")

    def same(self, value: Value, _: list[Value]) -> Value:
        return value

    def expand(self, value: Value, _: list[Value]) -> Value:
        home = self.home(value, []).text
        text = home + value.text[1:] if value.text.partition("/")[0] == "~" else value.text
        return value.but(text=text.replace("${HOME}", home).replace("$HOME", home))

    def split(self, value: Value, rest: list[Value]) -> Value:
        return Value() if rest else Value(items=[Value(word.strip("'\"")) for word in value.text.split()])

    def format(self, template: Value, rest: list[Value]) -> Value:
        first, *fields = template.text.split("{")
        named = {value.keyword or str(number): value for number, value in enumerate(rest)}
        result = Value(first)
        for number, field in enumerate(fields[:100]):
            key, _, after = field.partition("}")
            result = result.combined("+", Value(named.get(key or str(number), Value()).text + after))
        return result

    def glue(self, separator: Value, rest: list[Value]) -> Value:
        items = rest[0].items if rest else None
        return Value(separator.text[:100].join([item.text for item in items])) if items else Value()

    def glob(self, first: Value, rest: list[Value]) -> Value:
        return self.join(first, [value for value in rest if not value.keyword]).but(is_glob=True)

    def deep_glob(self, folder: Value, rest: list[Value]) -> Value:
        return self.glob(folder, [Value("**"), *rest])

    def children(self, folder: Value, _: list[Value]) -> Value:
        return self.glob(folder, [Value("*")])

    def names_in(self, *_: object) -> Value:
        return Value(_LISTED)

    def walk(self, top: Value, _: list[Value]) -> Value:
        return Value(items=[Value(f"{top.text}/**/{_LISTED}"), Value(_LISTED), Value(_LISTED)], name="walk()")

    def home(self, *_: object) -> Value:
        return Value("~" if self.command.remote else self.environ.get("HOME") or UNKNOWN)

    def cwd(self, *_: object) -> Value:
        return Value(self._cwd() or UNKNOWN)

    def temporary(self, *_: object) -> Value:
        return Value(os.path.join(self.environ.get("TMPDIR") or "/tmp", "fresh-temporary"))

    def variable(self, name: Value, _: list[Value]) -> Value:
        if name.text in self.command.variables:
            return Value(self.command.variables[name.text])
        return self.home() if name.text == "HOME" else Value()

    def module(self, name: Value, _: list[Value]) -> Value:
        return Value(name=name.text.removeprefix("node:").replace("/", "."))

    def connect_file(self, path: Value, _: list[Value]) -> Value:
        self.found.databases.append(Word(path.text))
        return Value()

    def connect(self, *_: object) -> Value:
        self.found.databases.append(None)
        return Value()

    def connect_url(self, url: Value, _: list[Value]) -> Value:
        scheme, _slashes, path = url.text.partition("://")
        return self.connect_file(Value(path[1:]), []) if scheme.startswith("sqlite") else self.connect()

    def flush(self, *_: object) -> Value:
        self.found.flush = "a call that empties a database"
        return Value()

    def query(self, text: Value, _: list[Value]) -> Value:
        self.found.queries.append(text.text)
        return Value()

    def download(self, *_: object) -> Value:
        return Value(is_download=True)

    def input(self, *_: object) -> Value:
        return Value(name="input()")


def _keyword(arguments: Sequence[Value], keyword: str) -> Value:
    """A keyword argument, or a member of an object of options."""
    given = [each for value in arguments for each in (value, *(value.items or ())) if each.keyword == keyword]
    return given[0] if given else Value()
