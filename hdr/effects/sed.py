"""What a sed script reads, writes and runs."""

from __future__ import annotations

from hdr.effects.options import parse
from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.invocation import Invocation

_VALUED = "-e -f -l --expression --file"


def plan_sed(call: Invocation) -> None:
    call.words = _with_attached_suffix(call.words)
    arguments = call.parse(_VALUED, plain="--in-place", attached="-i -I")
    scripts, files = arguments.values("-e", "--expression"), arguments.operands
    if arguments.has("-f", "--file"):
        call.run.opaque = True
    elif not scripts:
        scripts, files = files[:1], files[1:]
    script = _SedScript("\n".join([word.text for word in scripts]))
    call.run.opaque |= bool(script.commands)
    for text in script.commands:
        call.run_text(text, call.cwd, pieced=True)
    for name in script.inserted:
        call.read(Word(name))
    for name in script.files:
        call.write(Word(name), "replace")
    if arguments.has("-i", "-I", "--in-place"):
        edit_in_place(call, files, "\n".join(script.added))
        if suffix := _backup_suffix(call.words):
            call.run.opaque |= "*" in suffix
            for path in [path for word in files for path in call.paths(word) or ()]:
                call.write(Word(path + suffix), "edit")
    else:
        for word in files:
            call.read(word)


def lines_printed(words: Sequence[Word]) -> list[str]:
    """The lines that sed with these arguments builds, with holes for what comes from its input."""
    return _script_of(words).lines


def substitutions(words: Sequence[Word]) -> list[tuple[str, str]]:
    """The pattern and the new text of each substitution that applies to every line."""
    return _script_of(words).substitutions


def _script_of(words: Sequence[Word]) -> _SedScript:
    arguments = parse(words, _VALUED)
    scripts = arguments.values("-e", "--expression") or arguments.operands[:1]
    return _SedScript("\n".join([word.text for word in scripts]))


def edit_in_place(call: Invocation, files: Sequence[Word], added: str = "") -> None:
    from hdr.util.edits import FileEdit

    for word in files:
        call.write(word, "edit", edit=FileEdit(word.text, added=added) if added else None)


def _backup_suffix(words: Sequence[Word]) -> str:
    for text in [word.text for word in words if word.text.startswith("-")]:
        if text.startswith("--i"):
            return text.partition("=")[2]
        if (rest := text[1:].lstrip("nErsz"))[:1] in ("i", "I"):
            return rest[1:]
    return ""


def _with_attached_suffix(words: Sequence[Word]) -> Sequence[Word]:
    """BSD takes the suffix of `-i` as a word of its own. No script is empty or begins with a dot."""
    for at, word in enumerate(words[:-2]):
        if not word.text.startswith("-"):
            break
        suffix = words[at + 1].text
        if word.text[1:].lstrip("nErsz") in ("i", "I") and suffix[:1] in ("", "."):
            return [*words[:at], Word(word.text + suffix), *words[at + 2 :]]
    return [word for word in words if word.text]


class _SedScript:
    """The text that a script adds, the files that it writes or inserts, and the commands that it runs."""

    def __init__(self, text: str) -> None:
        self.added: list[str] = []
        self.files: list[str] = []
        self.inserted: list[str] = []
        self.commands: list[str] = []
        self.lines: list[str] = []  # what each substitution makes of a line
        self.substitutions: list[tuple[str, str]] = []
        self._text, self._at = text, 0
        while self._at < len(text):
            self._read_command(self._take())

    def _take(self) -> str:
        self._at += 1
        return self._text[self._at - 1 : self._at]

    def _until(self, ends: str) -> str:
        start = self._at
        while (character := self._take()) and character not in ends:
            self._at += character == "\\"
        return self._text[start : self._at - 1]

    def _read_command(self, letter: str) -> None:
        if letter in "/\\":
            self._until("/" if letter == "/" else self._take())
        elif letter in "sy":
            self._read_substitution(self._take())
        elif letter in "aic":
            self.added.append(self._until("\n").lstrip("\\\n "))
        elif letter in "wW":
            self.files.append(self._until("\n").strip())
        elif letter in "rR":
            self.inserted.append(self._until("\n").strip())
        elif letter == "e":
            self.commands.append(self._until("\n"))
        elif letter == "#":
            self._until("\n")
        elif letter in ":btT":
            self._until(";\n")

    def _read_substitution(self, delimiter: str) -> None:
        has_address = self._text[: self._at - 2].rstrip(" ")[-1:] not in ("", ";", "\n")
        pattern, text = self._until(delimiter), self._until(delimiter).replace("\\n", "\n")
        self.substitutions += [] if has_address else [(pattern, text)]
        self.added.append(text)
        for reference in ("&", "\\1", "\\2", "\\3"):
            text = text.replace(reference, UNKNOWN)
        self.lines.append(text.replace("\\" + delimiter, delimiter) + (UNKNOWN if pattern == "^" else ""))
        while (flag := self._text[self._at : self._at + 1]) in tuple("egpiImM0123456789"):
            self.commands += self.lines[-1:] if flag == "e" else []
            self._at += 1
