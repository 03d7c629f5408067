"""What the functions in `functions.txt` do, applied to values that are only partly known."""

from __future__ import annotations

import os

from hdr.effects.inline.model import AccessKind, FileAccess, InlineEffects, Value
from hdr.shell.model import UNKNOWN, BadSyntax, Command, Unreadable, Word
from hdr.shell.options import quoted
from hdr.shell.walker import commands_of
from hdr.util.hints import Callable, Mapping, Sequence

Action = Callable[["Actions", Value, list[Value]], Value]

_MAX_COMMANDS = 200
_ANY_NAME = UNKNOWN + "\1"  # the text of a value that is, in turn, each name in a folder
# The names of the values that `os.walk` and `sys.stdin.read` return. No variable can have them.
WALK_RESULT = "walk()"
_STANDARD_INPUT = "input()"


class Actions:
    """Each public method stands for a library function. It takes the first argument, then the others."""

    def __init__(self, command: Command, environ: Mapping[str, str]) -> None:
        self.language = command.entry.language
        self.command = command
        self.environ = environ
        self.effects = InlineEffects()
        self.folder = ""  # the folder after `chdir`, relative to that of the command
        self.mentions_temporary = False
        self._evaluations = 0
        self.name_filters: list[str] = []  # globs for the file names that the code's conditions select
        self.written: list[str] = []  # by earlier statements, whose effects are no longer in `effects`
        self._commands_run = 0
        self._settings: Value | None = None  # the latest result of `read_dotenv`, and what that read
        self._settings_reads: list[FileAccess] = []

    def read(self, code: str) -> None:
        """Apply the actions that `code` calls. `InlineEvaluator` implements it."""
        raise NotImplementedError

    def _record(self, kind: AccessKind, how: str, target: Value, recursive: bool = False) -> Value:
        values = target.as_list()
        if how == "remove":
            values = [glob for value in values for glob in self._as_globs(value)]
        for value in values:
            text = os.path.join(self.folder, value.text)
            # The interpreter is opaque anyway, so an unknown path is reported only if a tree is deleted.
            is_skipped = text.startswith(UNKNOWN) and (self.mentions_temporary or not recursive)
            if value.text and not is_skipped and (UNKNOWN not in text or kind == "delete"):
                source = text.replace(UNKNOWN, "...") if text.strip(UNKNOWN) else "a computed path"
                word = Word(text, source=source, glob=text if value.is_glob else None)
                self.effects.files.append(FileAccess(kind, how, word, recursive))
        return Value()

    def _as_globs(self, value: Value) -> list[Value]:
        """Return globs for the names that a loop over a folder removes: those that it tests for, or all."""
        text = value.text.replace("**/" + _ANY_NAME + "/", "**/").replace(_ANY_NAME, "*")
        if (text == value.text and not value.is_glob) or UNKNOWN in text:
            return [value]
        names = self.name_filters if os.path.basename(text) == "*" else []
        return [Value(text[:-1] + name, is_glob=True) for name in names] or [Value(text, is_glob=True)]

    def remove(self, target: Value, rest: list[Value]) -> Value:
        if self.language == "perl":
            target = Value(items=[each for value in (target, *rest) for each in value.as_list()])
        return self._record("delete", "remove", target, _keyword(rest, "recursive").name == "true")

    def remove_tree(self, target: Value, _: list[Value]) -> Value:
        return self._record("delete", "remove", target, True)

    def read_file(self, target: Value, _: list[Value]) -> Value:
        if target.text.startswith(("http://", "https://")):
            return Value(is_download=True)
        return self._record("read", "", target)

    def read_dotenv(self, target: Value, rest: list[Value]) -> Value:
        """It returns a dictionary of the file's settings."""
        count = len(self.effects.files)
        self._settings = self.read_file(target, rest)
        self._settings_reads = self.effects.files[count:]
        return self._settings

    def keys_of(self, value: Value, _: list[Value]) -> Value:
        """A list stays as it is. Of settings that no variable holds, only the names are left."""
        if value is not self._settings:
            return value
        self.effects.files = [
            each for each in self.effects.files if all(each is not read for read in self._settings_reads)
        ]
        return Value()

    def write(self, target: Value, _: list[Value]) -> Value:
        return self._record("write", "replace", target)

    def append(self, target: Value, _: list[Value]) -> Value:
        return self._record("write", "append", target)

    def open(self, target: Value, rest: list[Value]) -> Value:
        mode = (rest[0] if rest and not rest[0].keyword else _keyword(rest, "mode")).text
        if "w" in mode or "x" in mode:
            return self.write(target, [])
        if "+" in mode:
            self._record("write", "edit", target)
        return self.append(target, []) if "a" in mode else self.read_file(target, [])

    def perl_open(self, _: Value, rest: list[Value]) -> Value:
        """Perl's `open(F, ">", $path)` and `open(F, ">$path")`."""
        first = rest[0].text.strip() if rest else UNKNOWN
        target = rest[1] if rest[1:] else Value(first.strip("+<>| "))
        if "|" in (first[:1], first[-1:]):
            return self.run_shell(target, rest[2:])
        return self.open(target, [Value("a" if first.startswith(">>") else "w" if ">" in first[:2] else "r")])

    def move(self, source: Value, rest: list[Value]) -> Value:
        self._record("delete", "move", source, os.path.isdir(os.path.join(self._cwd() or "/", source.text)))
        return self.copy(source, rest)

    def copy(self, source: Value, rest: list[Value]) -> Value:
        target = rest[0] if rest else Value()
        if os.path.isdir(os.path.join(self._cwd() or "/", target.text)):
            target = target.combined("/", Value(os.path.basename(source.text)))
        # Writing a new file and moving it over the target is one way to edit the target.
        written = [file.path.text for file in self.effects.files[-50:] if file.kind == "write"]
        written += self.written
        return self._record("write", "replace" if source.text in written else "clobber", target)

    def _cwd(self, rest: Sequence[Value] = ()) -> str | None:
        given = _keyword(rest, "cwd")
        path = os.path.join(self.command.cwd or UNKNOWN, self.folder, given.text if given.keyword else "")
        return None if UNKNOWN in path else os.path.normpath(path)

    def run_shell(self, first: Value, rest: list[Value]) -> Value:
        """Run shell text or, in Ruby and Perl, a program with its arguments."""
        given = [value for value in rest if not value.keyword]
        if first.items is not None or (given and self.language in ("ruby", "perl")):
            return self._run_words([*first.as_list(), *given], rest)
        self.effects.runs_download |= first.is_download and not first.text.strip(UNKNOWN)
        return self._run_text(first.text, rest)

    def run_subprocess(self, first: Value, rest: list[Value]) -> Value:
        """Python's `subprocess`, which takes a list of words, or text for a shell."""
        if first.items is None or _keyword(rest, "shell").name == "True":
            return self.run_shell(first if first.items is None else (first.items or [Value()])[0], rest)
        return self._run_words(first.items, rest)

    def spawn(self, program: Value, rest: list[Value]) -> Value:
        words = [word for value in rest[:1] for word in value.as_list() if not word.keyword]
        if _keyword(rest, "shell").name == "true":
            return self._run_text(" ".join([word.text for word in (program, *words)]), rest)
        return self._run_words([*program.as_list(), *words], rest)

    def exec_program(self, _: Value, rest: list[Value]) -> Value:
        return self._run_words([word for value in rest for word in value.as_list()], [])

    def _run_words(self, words: Sequence[Value], rest: list[Value]) -> Value:
        texts = [word.text if word.is_glob else quoted(Word(word.text)).text for word in words]
        return self._run_text(" ".join(texts), rest)

    def _run_text(self, text: str, rest: list[Value]) -> Value:
        if text.lstrip("'").startswith(UNKNOWN):
            return Value()
        self._commands_run += 1
        if self._commands_run > _MAX_COMMANDS:
            raise Unreadable(f"the inline code starts more than {_MAX_COMMANDS} commands")
        try:
            commands = commands_of(text, self._cwd(rest), self.environ, is_nested=True)
        except BadSyntax:  # the text is only partly known, so the real text may be valid
            return Value()
        for command in commands:
            command.remote |= self.command.remote
            command.status_visible = command.later_commands_need_it = False
        self.effects.commands += commands
        return Value()

    def evaluate(self, code: Value, _: list[Value]) -> Value:
        self.effects.runs_download |= code.is_download
        self.effects.runs_input |= code.name == _STANDARD_INPUT
        self._evaluations += 1
        if code.is_text and self._evaluations < 20:
            self.read(code.text)
        return Value()

    def chdir(self, folder: Value, _: list[Value]) -> Value:
        self.folder = Value(self.folder).combined("/", folder).text
        return Value()

    def join_paths(self, first: Value, rest: list[Value]) -> Value:
        for value in rest:
            relative = value if self.language == "python" else value.replace(text=value.text.lstrip("/"))
            first = first.combined("/", relative)
        return first.replace(keyword="")

    def parent(self, path: Value, _: list[Value]) -> Value:
        is_plain = UNKNOWN not in path.text and not path.is_glob
        return Value(os.path.dirname(path.text.rstrip("/")) or ".") if is_plain else Value()

    def strip(self, value: Value, rest: list[Value]) -> Value:
        return value.replace(text=value.text.strip(rest[0].text)) if rest and rest[0].is_text else value

    def identity(self, value: Value, _: list[Value]) -> Value:
        return value

    def expand_home(self, value: Value, _: list[Value]) -> Value:
        home = self.home(value, []).text
        text = home + value.text[1:] if value.text.partition("/")[0] == "~" else value.text
        return value.replace(text=text.replace("${HOME}", home).replace("$HOME", home))

    def expand_path(self, value: Value, rest: list[Value]) -> Value:
        """Ruby's `File.expand_path(PATH, FOLDER)`, where the folder is often a file that `..` then leaves."""
        path = self.expand_home(value, [])
        if not rest:
            return path
        joined = rest[0].combined("/", path)
        return joined.replace(text=os.path.normpath(joined.text)) if UNKNOWN not in joined.text else Value()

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

    def join_strings(self, separator: Value, rest: list[Value]) -> Value:
        items = rest[0].items if rest else None
        return Value(separator.text[:100].join([item.text for item in items])) if items else Value()

    def glob(self, first: Value, rest: list[Value]) -> Value:
        return self.join_paths(first, [value for value in rest if not value.keyword]).replace(is_glob=True)

    def recursive_glob(self, folder: Value, rest: list[Value]) -> Value:
        return self.glob(folder, [Value("**"), *rest])

    def list_paths(self, folder: Value, _: list[Value]) -> Value:
        return self.glob(folder, [Value("*")])

    def list_names(self, *_: object) -> Value:
        return Value(_ANY_NAME)

    def walk(self, top: Value, _: list[Value]) -> Value:
        folder = Value(f"{top.text}/**/{_ANY_NAME}")
        return Value(items=[folder, Value(_ANY_NAME), Value(_ANY_NAME)], name=WALK_RESULT)

    def home(self, *_: object) -> Value:
        return Value("~" if self.command.remote else self.environ.get("HOME") or UNKNOWN)

    def cwd(self, *_: object) -> Value:
        return Value(self._cwd() or UNKNOWN)

    def temporary_path(self, *_: object) -> Value:
        return Value(os.path.join(self.environ.get("TMPDIR") or "/tmp", "fresh-temporary"))

    def getenv(self, name: Value, _: list[Value]) -> Value:
        if name.text in self.command.variables:
            return Value(self.command.variables[name.text])
        return self.home() if name.text == "HOME" else Value()

    def import_module(self, name: Value, _: list[Value]) -> Value:
        return Value(name=name.text.removeprefix("node:").replace("/", "."))

    def connect_file(self, path: Value, _: list[Value]) -> Value:
        self.effects.databases.append(Word(path.text))
        return Value()

    def connect_server(self, *_: object) -> Value:
        self.effects.databases.append(None)
        return Value()

    def connect_url(self, url: Value, _: list[Value]) -> Value:
        scheme, _slashes, path = url.text.partition("://")
        is_file = scheme.startswith("sqlite")
        return self.connect_file(Value(path[1:]), []) if is_file else self.connect_server()

    def empty_database(self, *_: object) -> Value:
        self.effects.empties_database = True
        return Value()

    def query(self, text: Value, _: list[Value]) -> Value:
        self.effects.queries.append(text.text)
        return Value()

    def download(self, *_: object) -> Value:
        return Value(is_download=True)

    def convert(self, value: Value, _: list[Value]) -> Value:
        return Value(is_environment=value.holds_environment)

    def send(self, url: Value, rest: list[Value]) -> Value:
        if any(value.holds_environment for value in rest):
            self.effects.environment_sent_to.append(url.text)
        return Value(is_download=True)

    def read_stdin(self, *_: object) -> Value:
        return Value(name=_STANDARD_INPUT)


def _keyword(arguments: Sequence[Value], keyword: str) -> Value:
    """Return the keyword argument, or the member of an object of options, that has this name."""
    given = [each for value in arguments for each in (value, *(value.items or ())) if each.keyword == keyword]
    return given[0] if given else Value()
