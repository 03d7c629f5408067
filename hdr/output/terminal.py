"""Works out what a terminal would show: no colour, and only the last state of what was redrawn."""

import re

from hdr.output.shapes import is_alarming
from hdr.util.escape_codes import SEQUENCE

_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_CONTROL = re.compile(rf"({SEQUENCE}|[\r\n]|\x08+)")
_WIDEST = 200


class Screen:
    """`lines` as they would stand at the end. `numbers` says on which line of the text each was written."""

    def __init__(self, text: str) -> None:
        text = _COLOUR.sub("", text).replace("\r\n", "\n")
        if "\r" not in text and "\x1b" not in text and "\b" not in text:
            self.lines = text.split("\n")
            self.numbers = list(range(1, len(self.lines) + 1))
            return
        painter = _Painter()
        for at, piece in enumerate(_CONTROL.split(text)):
            if at % 2:
                painter.control(piece)
            elif piece:
                painter.write(piece)
        self.lines, self.numbers = painter.finish()


class _Painter:
    """Text at the start of a row replaces the row. What it replaces is kept if it is a diagnostic."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = [[]]
        self._numbers = [1]
        self._rescued: dict[str, tuple[int, int]] = {}  # text: row, line number
        self._row = 0
        self._number = 1
        self._at_start = True

    def write(self, text: str) -> None:
        if self._at_start:
            self._erase(self._row)
            self._numbers[self._row] = self._number
        self._rows[self._row].append(text)
        self._at_start = False

    def control(self, code: str) -> None:
        if code == "\n":
            self._number += 1
            self._move(1)
        elif code == "\r":
            self._at_start = True
        elif code[0] == "\b":
            self._back(len(code))
        elif code == "\x1bM":
            self._move(-1)
        elif code[1] == "[" and (code[2:-1].isdigit() or len(code) == 3):
            self._command(code[-1], int(code[2:-1][:6] or 0))

    def _command(self, letter: str, amount: int) -> None:
        if letter in "AF":
            self._move(-(amount or 1))
        elif letter in "BE":
            self._move(min(amount or 1, len(self._rows) - self._row))
        elif (letter == "G" and amount <= 1) or (letter == "D" and amount >= _WIDEST):
            self._at_start = True
        elif letter == "D":
            self._back(amount or 1)
        elif letter in "CG" and not self._at_start:
            self.write(" ")
        elif letter == "K" and (amount or self._at_start):
            self._erase(self._row)
        elif letter == "J" and not amount:
            while len(self._rows) > self._row + 1:
                self._erase(len(self._rows) - 1)
                del self._rows[-1], self._numbers[-1]
            if self._at_start:
                self._erase(self._row)

    def _move(self, rows: int) -> None:
        self._row = max(0, self._row + rows)
        self._at_start = True
        if self._row == len(self._rows):
            self._rows.append([])
            self._numbers.append(self._number)

    def _back(self, columns: int) -> None:
        row = self._rows[self._row]
        while row and columns > 0:
            last = row.pop()
            if len(last) > columns:
                # A piece at a time, so that a long row is not copied at every step back.
                left = last[:-columns]
                row += [left[:-_WIDEST], left[-_WIDEST:]] if len(left) > 2 * _WIDEST else [left]
            self._rescue(last[-columns:], self._row)
            columns -= len(last)

    def _erase(self, row: int) -> None:
        if self._rows[row]:
            self._rescue("".join(self._rows[row]), row)
            self._rows[row] = []

    def _rescue(self, text: str, row: int) -> None:
        if text not in self._rescued and is_alarming(text):
            self._rescued[text] = row, self._numbers[row]

    def finish(self) -> tuple[list[str], list[int]]:
        lines = ["".join(row) for row in self._rows]
        standing = set(lines)
        placed = [
            (row, 0, number, text)
            for text, (row, number) in self._rescued.items()
            if text not in standing and text.strip() not in "".join(lines[row : row + 1])
        ]
        placed += [(row, 1, self._numbers[row], line) for row, line in enumerate(lines)]
        placed.sort(key=lambda entry: entry[:2])
        return [entry[3] for entry in placed], [entry[2] for entry in placed]
