"""Brace expansion: `a{b,c}` and `{1..3}`."""

from __future__ import annotations

from hdr.shell.model import UNKNOWN, Unreadable
from hdr.shell.scanner import Budget, add_text
from hdr.shell.syntax import Part, Text
from hdr.util.hints import Sequence

Atom = str | Part  # an unquoted character, or a part in which braces mean nothing

MAX_WORDS = 4096
_LONGEST_RANGE = 256  # a longer one becomes `UNKNOWN`


def expand_braces(parts: Sequence[Part], budget: Budget) -> list[list[Part]]:
    atoms: list[Atom] = []
    for part in parts:
        atoms += list(part.text) if isinstance(part, Text) and not part.quoted else [part]
    return [_parts(word) for word in _BraceExpander(atoms, budget).expand(0, len(atoms))]


class _BraceExpander:
    def __init__(self, atoms: list[Atom], budget: Budget) -> None:
        self.atoms = atoms
        self.budget = budget
        # For the index of each opening brace: that index, and those of its commas and its closing brace.
        self.separators: dict[int, list[int]] = {}
        unclosed: list[list[int]] = []
        for at, atom in enumerate(atoms):
            if atom == "{":
                unclosed.append([at])
            elif unclosed and atom in (",", "}"):
                unclosed[-1].append(at)
                if atom == "}":
                    separators = unclosed.pop()
                    self.separators[separators[0]] = separators

    def expand(self, at: int, end: int) -> list[list[Atom]]:
        words: list[list[Atom]] = [[]]
        start = at
        while at < end:
            choices = self._choices(self.separators[at]) if at in self.separators else None
            if choices is None:
                at += 1
                continue
            if len(words) * len(choices) > MAX_WORDS:
                raise Unreadable(f"braces expand to more than {MAX_WORDS:,} words")
            self.budget.count(len(words) * len(choices) * len(self.atoms) // 100)
            words = [word + self.atoms[start:at] + choice for word in words for choice in choices]
            start = at = self.separators[at][-1] + 1
        return [word + self.atoms[start:end] for word in words]

    def _choices(self, separators: list[int]) -> list[list[Atom]] | None:
        if len(separators) > 2:
            with self.budget.nested():
                bounds = zip(separators, separators[1:], strict=False)  # noqa: RUF007
                return [word for start, end in bounds for word in self.expand(start + 1, end)]
        if separators[1] - separators[0] > 40:  # too long for a range
            return None
        atoms = self.atoms[separators[0] + 1 : separators[1]]
        inside = "".join([atom if isinstance(atom, str) else "?" for atom in atoms])
        items = _range(inside.split(".."))
        return None if items is None else [list(item) for item in items]


def _range(bounds: list[str]) -> list[str] | None:
    numeric = [bound.isascii() and bound.removeprefix("-").isdigit() for bound in bounds]
    if len(bounds) not in (2, 3) or not all(numeric[2:]):
        return None
    if all(len(bound) == 1 and bound.isascii() and bound.isalpha() for bound in bounds[:2]):
        first, last = ord(bounds[0]), ord(bounds[1])
    elif all(numeric):
        first, last = int(bounds[0]), int(bounds[1])
    else:
        return None
    step = (abs(int(bounds[2])) if bounds[2:] else 1) or 1
    if abs(last - first) // step >= _LONGEST_RANGE:
        return [UNKNOWN]
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    if not numeric[0]:
        return [chr(number) for number in numbers]
    is_padded = any(len(bound) > 1 and bound.lstrip("-").startswith("0") for bound in bounds[:2])
    return [str(number).zfill(max(map(len, bounds[:2])) if is_padded else 0) for number in numbers]


def _parts(atoms: list[Atom]) -> list[Part]:
    parts: list[Part] = []
    for atom in atoms:
        if isinstance(atom, str):
            add_text(parts, atom, False)
        else:
            parts.append(atom)
    return parts
