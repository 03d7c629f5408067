"""Parses the script of a sed command."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN
from hdr.shell.options import Options


class SedScript:
    """The text that a script adds, the files that it writes or inserts, and the commands that it runs."""

    def __init__(self, options: Options) -> None:
        scripts, self.operand_files = options.values("-e", "--expression"), options.operands
        if not scripts and not options.has("-f", "--file"):
            scripts, self.operand_files = options.operands[:1], options.operands[1:]
        text = "\n".join([word.text for word in scripts])
        self.added: list[str] = []
        self.written: list[str] = []
        self.inserted: list[str] = []
        self.commands: list[str] = []
        self.lines: list[str] = []  # what each substitution makes of a line
        self.substitutions: list[tuple[str, str]] = []  # pattern and new text, of those for every line
        self.deletions: list[str] = []  # the pattern of each `/PATTERN/d`
        self._text, self._at = text, 0
        while self._at < len(text):
            self._read_command(self._take())

    def _take(self) -> str:
        self._at += 1
        return self._text[self._at - 1 : self._at]

    def _until(self, ends: str) -> str:
        start = self._at
        while (character := self._take()) and character not in ends:
            if character == "\\":
                self._at += 1
        return self._text[start : self._at - 1]

    def _read_command(self, letter: str) -> None:
        if letter in "/\\":
            is_first_address = self._text[: self._at - 1].rstrip(" ")[-1:] in ("", ";", "\n")
            pattern = self._until("/" if letter == "/" else self._take())
            if is_first_address and self._text[self._at :].lstrip(" ").startswith("d"):
                self.deletions.append(pattern)
        elif letter in "sy":
            self._read_substitution(self._take())
        elif letter in "aic":
            self.added.append(self._until("\n").lstrip("\\\n "))
        elif letter in "wW":
            self.written.append(self._until("\n").strip())
        elif letter in "rR":
            self.inserted.append(self._until("\n").strip())
        elif letter == "e":
            self.commands.append(self._until("\n"))
        elif letter in "#:btT":  # a comment or a label
            self._until("\n" if letter == "#" else ";\n")

    def _read_substitution(self, delimiter: str) -> None:
        has_address = self._text[: self._at - 2].rstrip(" ")[-1:] not in ("", ";", "\n")
        pattern, text = self._until(delimiter), self._until(delimiter).replace("\\n", "\n")
        if not has_address:
            self.substitutions.append((pattern, text))
        self.added.append(text)
        for reference in ("&", "\\1", "\\2", "\\3"):
            text = text.replace(reference, UNKNOWN)
        self.lines.append(text.replace("\\" + delimiter, delimiter) + (UNKNOWN if pattern == "^" else ""))
        while (flag := self._text[self._at : self._at + 1]) in tuple("egpiImM0123456789"):
            if flag == "e":
                self.commands.append(self.lines[-1])
            self._at += 1
