"""Keeps what was read from a script, so that the next call need not parse it.

An entry is found by the command, its folder and its environment. It holds while each file and folder that the
reader looked at is the same, by content. Only commands are kept: their effects are worked out at every call.
"""

from __future__ import annotations

import marshal
import os
import sys

from hdr import __version__
from hdr.effects.inline.model import FileAccess, InlineEffects
from hdr.effects.invocation import Invocation
from hdr.effects.scripts.files import Question, ScriptFiles
from hdr.effects.scripts.model import CodeEffects, Reading
from hdr.shell.model import Command, Redirect, ScriptLine, Word
from hdr.state.home import digest
from hdr.util.hints import Any, Iterable, Sequence

_CLASSES = (Reading, Command, Word, Redirect, ScriptLine, CodeEffects, InlineEffects, FileAccess)
_NAME_LENGTH = 2  # of an entry's file, so that there are 256 at most and a new entry replaces an old one
_KNOWN_VALUES = ("HOME", "TMPDIR", "USER", "LOGNAME", "XDG_")  # of other variables, readers use only the name

# An object as its class, its plain fields, and its fields that hold the numbers of other objects.
_Packed = tuple[int, dict[str, Any], dict[str, Any]]


class CacheEntry:
    def __init__(self, invocation: Invocation, inputs: Sequence[str]) -> None:
        self._workspace, self._catalogue = invocation.state.workspace, invocation.planner.catalogue
        self._folder = self._workspace.state.cache / "scripts"
        command, environ = invocation.command, self._workspace.environ
        self.key = digest(
            repr(
                (
                    (
                        __version__,
                        sys.hexversion,
                        os.stat(__file__).st_mtime_ns,
                        self._catalogue.added_entries,
                    ),
                    [(word.text, word.source, word.glob) for word in command.words],
                    (command.cwd, command.variables, command.remote, command.is_python_module, inputs),
                    [(name, name.startswith(_KNOWN_VALUES) and environ[name]) for name in sorted(environ)],
                    self._workspace.root,
                )
            )
        )

    def load(self, files: ScriptFiles) -> Reading | None:
        try:
            key, questions, answers, packed = marshal.loads(
                self._folder.read_bytes(self.key[:_NAME_LENGTH]) or b""
            )
            return self._unpack(packed) if key == self.key and answers == _answers(files, questions) else None
        except (OSError, EOFError, ValueError, TypeError, LookupError):
            return None  # a missing or damaged entry is replaced

    def store(self, files: ScriptFiles, reading: Reading) -> None:
        """Only a hook stores anything. A reading that holds a secret is not stored."""
        from hdr.secrets.masking import redact

        if not self._workspace.in_hook:
            return
        objects, packed = _pack(reading)
        commands = [each for each in objects if isinstance(each, Command)]
        lines = [" ".join([word.text for word in command.words]) for command in commands]
        lines += {f"{name}={value}" for command in commands for name, value in command.variables.items()}
        text = "\n".join([*lines, *[command.stdin or "" for command in commands]])
        if redact(text) != text:
            return
        questions = list(files.questions)
        try:
            content = marshal.dumps((self.key, questions, _answers(files, questions), packed))
            self._folder.write_bytes(self.key[:_NAME_LENGTH], content)
        except (OSError, ValueError):
            pass  # the next call reads the script again

    def _unpack(self, packed: list[_Packed]) -> Reading:
        objects: list[Any] = [object.__new__(_CLASSES[number]) for number, _, _ in packed]
        for each, (_, fields, references) in zip(objects, packed, strict=True):
            for name, numbers in references.items():
                fields[name] = objects[numbers] if type(numbers) is int else [objects[n] for n in numbers]
            each.__dict__ = fields
        for each in objects:
            if type(each) is Command:
                each.entry = self._catalogue.find(each.program)
        reading: Reading = objects[0]
        return reading


def _answers(files: ScriptFiles, questions: Iterable[Question]) -> str:
    return repr([files.answer(*question) for question in questions])


def _pack(reading: Reading) -> tuple[list[object], list[_Packed]]:
    """Commands refer to each other, so objects are numbered. `pickle` would take too long to import."""
    objects: list[object] = [reading]
    numbers = {id(reading): 0}

    def number_of(value: object) -> int:
        if id(value) not in numbers:
            numbers[id(value)] = len(objects)
            objects.append(value)
        return numbers[id(value)]

    packed: list[_Packed] = []
    for each in objects:  # the list grows as references are found
        fields: dict[str, Any] = {}
        references: dict[str, Any] = {}
        for name, value in vars(each).items():
            if type(value) in _CLASSES:
                references[name] = number_of(value)
            elif isinstance(value, list | tuple) and value and type(value[0]) in _CLASSES:
                references[name] = [number_of(item) for item in value]
            elif name != "entry":
                fields[name] = value
        packed.append((_CLASSES.index(type(each)), fields, references))
    return objects, packed
