"""Splits a program's arguments into options and operands, as getopt does."""

from __future__ import annotations

from hdr.programs.catalogue import Program
from hdr.shell.model import Word
from hdr.util.hints import Sequence

_NO_DRY_RUN = ("--dry-run=false", "--dry-run=none")


class Options:
    """The parsed arguments of one command.

    A `valued` option takes the next word, and an `attached` one only the rest of its own word (`-i.bak`).
    The long options in `abbreviable` may be cut short. Options may follow operands, unless `end_after` says
    after how many operands they end. They also end after one of the `final` options.
    """

    def __init__(
        self,
        words: Sequence[Word],
        valued: Sequence[str] = (),
        *,
        attached: Sequence[str] = (),
        abbreviable: Sequence[str] = (),
        end_after: int | None = None,
        final: Sequence[str] = (),
    ) -> None:
        self.given: list[tuple[str, Word | None]] = []  # each option with its value, in order
        self.operands: list[Word] = []
        self.before_dashes: int | None = None  # how many operands came before `--`
        self._valued, self._attached, self._abbreviable = valued, attached, abbreviable
        at = 0
        while at < len(words) and not (self.given and self.given[-1][0] in final):
            word = words[at]
            if word.text == "--":
                self.before_dashes = len(self.operands)
                at += 1
                break
            if len(word.text) > 1 and word.text[0] == "-":
                at += self._read(word, words[at + 1] if at + 1 < len(words) else Word(""))
            elif len(self.operands) == end_after:
                break
            else:
                self.operands.append(word)
                at += 1
        self.operands += words[at:]

    def _read(self, word: Word, following: Word) -> int:
        """Record the options in one word, and return how many words they use."""
        text = word.text
        name, equals, _ = text.partition("=")
        if text.startswith("--") or (name in self._valued and (len(name) > 2 or not equals)):
            candidates = [option for option in self._abbreviable if option.startswith(name)]
            if len(candidates) == 1 and name.startswith("--") and name != "--":
                name = candidates[0]
            if equals:
                self.given.append((name, tail(word, text.index("=") + 1)))
                return 1
            self.given.append((name, following if name in self._valued else None))
            return 2 if name in self._valued else 1
        for end, letter in enumerate(text[1:100], 2):
            name = "-" + letter
            if text[end:] and (name in self._valued or name in self._attached):
                self.given.append((name, tail(word, end)))
                return 1
            if name in self._valued:
                self.given.append((name, following))
                return 2
            self.given.append((name, None))
        return 1

    def has(self, *names: str) -> bool:
        """Whether one of these spellings of an option is on. A later `--no-NAME` turns it off."""
        negations = [f"--no-{name[2:]}" for name in names if name.startswith("--")]
        for name, _ in reversed(self.given):
            if name in names or name in negations:
                return name in names
        return False

    def values(self, *names: str) -> list[Word]:
        return [value for name, value in self.given if value and name in names]

    def last(self, *names: str) -> Word | None:
        values = self.values(*names)
        return values[-1] if values else None

    def value(self, *names: str) -> str:
        """Return the text of the last value, or an empty string."""
        word = self.last(*names)
        return word.text if word else ""

    @property
    def flags(self) -> list[str]:
        """The options as rules match them: each name, and `--name=value` for long ones."""
        spelled = [f"{name}={value.text}" for name, value in self.given if value and name[1] == "-"]
        return [name for name, _ in self.given] + [text for text in spelled if len(text) < 80]


def options_of(
    program: Program, words: Sequence[Word], *, end_after: int | None = None, final: Sequence[str] = ()
) -> Options:
    """Parse words by the syntax in a program's catalogue entry."""
    valued, flags = program.options("value"), program.options("flag")
    abbreviates = bool(flags) or "abbreviations" in program.traits
    if end_after is None and "options-first" in program.traits:
        end_after = 0
    return Options(
        words,
        valued,
        attached=program.options("attached"),
        abbreviable=[*valued, *flags] if abbreviates else (),
        end_after=end_after,
        final=final,
    )


def parse_options(words: Sequence[Word], valued: str = "", *, in_order: bool = False) -> Options:
    """Parse words by a syntax that only code needs, such as that of a builtin.

    `valued` is one string with spaces. With `in_order`, the first operand ends the options.
    """
    return Options(words, valued.split(), end_after=0 if in_order else None)


def guess_flags(words: Sequence[Word]) -> list[str]:
    """Return the options of a program whose syntax is unknown. `-rf` may be one option or two."""
    flags = []
    for word in words:
        text = word.text
        if text == "--":
            break
        if text.startswith("-") and 1 < len(text) < 200 and text not in _NO_DRY_RUN:
            flags.append(text)
            if 2 < len(text) <= 6 and text[1:].isalpha():
                flags += ["-" + letter for letter in text[1:]]
    return flags


def tail(word: Word, start: int) -> Word:
    return Word(word.text[start:], origin=word.origin)


def quoted(word: Word) -> Word:
    """Return the word as it must be written for a shell to read it back."""
    text = word.glob or "'" + word.text.replace("'", "'\\''") + "'"
    return Word(text, source=word.source, origin=word.origin)
