"""Works out what a terminal would show: no colour, and only the last state of what was redrawn."""

import re

from hdr.output.shortening.output_lines import is_diagnostic
from hdr.util.escape_codes import SEQUENCE

_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_CONTROL = re.compile(rf"({SEQUENCE}|[\r\n]|\x08+)")
_MAX_COLUMNS = 200


def screen_lines(text: str) -> tuple[list[str], list[int]]:
    """The lines that a terminal shows at the end, and the number of the text's line that wrote each."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    if "\r" not in text and "\x1b" not in text and "\b" not in text:
        lines = text.split("\n")
        return lines, list(range(1, len(lines) + 1))
    terminal = _Terminal()
    for at, piece in enumerate(_CONTROL.split(text)):
        if at % 2:  # `split` puts the control codes at the odd positions
            terminal.control(piece)
        elif piece:
            terminal.write(piece)
    return terminal.finish()


class _Terminal:
    """Text written at the start of a row replaces the row. An overwritten error or warning is kept."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = [[]]
        self._numbers = [1]
        self._overwritten: dict[str, tuple[int, int]] = {}  # text: row, line number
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
            self._move_rows(1)
        elif code == "\r":
            self._at_start = True
        elif code[0] == "\b":
            self._move_back(len(code))
        elif code == "\x1bM":
            self._move_rows(-1)
        elif code[1] == "[" and (code[2:-1].isdigit() or len(code) == 3):
            self._control_sequence(code[-1], int(code[2:-1][:6] or 0))

    def _control_sequence(self, letter: str, amount: int) -> None:
        """Applies `ESC [ amount letter`: A to G move the cursor, K erases in a row, and J erases below."""
        if letter in "AF":
            self._move_rows(-(amount or 1))
        elif letter in "BE":
            self._move_rows(min(amount or 1, len(self._rows) - self._row))
        elif (letter == "G" and amount <= 1) or (letter == "D" and amount >= _MAX_COLUMNS):
            self._at_start = True
        elif letter == "D":
            self._move_back(amount or 1)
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

    def _move_rows(self, rows: int) -> None:
        self._row = max(0, self._row + rows)
        self._at_start = True
        if self._row == len(self._rows):
            self._rows.append([])
            self._numbers.append(self._number)

    def _move_back(self, columns: int) -> None:
        row = self._rows[self._row]
        while row and columns > 0:
            last = row.pop()
            if len(last) > columns:
                # A piece at a time, so that a long row is not copied at every step back.
                left = last[:-columns]
                is_long = len(left) > 2 * _MAX_COLUMNS
                row += [left[:-_MAX_COLUMNS], left[-_MAX_COLUMNS:]] if is_long else [left]
            self._keep_if_diagnostic(last[-columns:], self._row)
            columns -= len(last)

    def _erase(self, row: int) -> None:
        if self._rows[row]:
            self._keep_if_diagnostic("".join(self._rows[row]), row)
            self._rows[row] = []

    def _keep_if_diagnostic(self, text: str, row: int) -> None:
        if text not in self._overwritten and is_diagnostic(text):
            self._overwritten[text] = row, self._numbers[row]

    def finish(self) -> tuple[list[str], list[int]]:
        lines = ["".join(row) for row in self._rows]
        visible = set(lines)
        overwritten = [
            (row, number, text)
            for text, (row, number) in self._overwritten.items()
            if text not in visible and text.strip() not in "".join(lines[row : row + 1])
        ]
        final = [(row, self._numbers[row], line) for row, line in enumerate(lines)]
        # The sort is stable, so an overwritten line comes before the one that replaced it.
        placed = sorted(overwritten + final, key=lambda entry: entry[0])
        return [text for _, _, text in placed], [number for _, number, _ in placed]
