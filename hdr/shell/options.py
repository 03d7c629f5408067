"""Splits a program's arguments into options and operands, as getopt does."""

from __future__ import annotations

from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

SHELLS = frozenset("sh bash zsh dash ksh ash mksh pdksh yash posh rbash fish csh tcsh".split())
DOWNLOADERS = frozenset(["curl", "wget", "wget2", "fetch", "aria2c", "http", "https", "xh", "curlie", "lynx"])
_VERSIONED = ("ruby", "perl", "php", "bash", "ksh")


def family(program: str) -> str:
    """`python` for `python3.12`, and so on."""
    program = program.removesuffix(".exe")
    bare = program.rstrip("0123456789.")
    return "python" if bare in ("python", "pypy") else bare if bare in _VERSIONED else program


class Options:
    """`valued` names the options that take a value, with spaces between them.

    Options may follow operands, unless `leading` says after how many operands they end. They also end
    after one of the `final` options. With `abbreviated`, the start of a long `valued` option stands for it.
    """

    def __init__(
        self,
        words: Sequence[Word],
        valued: str = "",
        *,
        leading: int | None = None,
        final: str = "",
        abbreviated: bool = False,
    ) -> None:
        self.given: list[tuple[str, Word | None]] = []
        self.operands: list[Word] = []
        self.before_dashes: int | None = None  # how many operands came before `--`
        self._valued = valued.split()
        self._abbreviated = abbreviated
        at = 0
        while at < len(words) and not (final and self.given and self.given[-1][0] in final.split()):
            word = words[at]
            if word.text == "--":
                self.before_dashes = len(self.operands)
                at += 1
                break
            if len(word.text) > 1 and word.text[0] == "-":
                at += self._read(word, words[at + 1] if at + 1 < len(words) else Word(""))
            elif len(self.operands) == leading:
                break
            else:
                self.operands.append(word)
                at += 1
        self.operands += words[at:]

    def _read(self, word: Word, following: Word) -> int:
        """Note one word of options. Returns how many words that used."""
        text = word.text
        name, equals, _ = text.partition("=")
        if text.startswith("--") or (name in self._valued and (len(name) > 2 or not equals)):
            name = in_full(name, self._valued) if self._abbreviated else name
            if equals:
                self.given.append((name, tail(word, text.index("=") + 1)))
                return 1
            self.given.append((name, following if name in self._valued else None))
            return 2 if name in self._valued else 1
        for place, letter in enumerate(text[1:100], 2):
            if "-" + letter in self._valued:
                self.given.append(("-" + letter, tail(word, place) if text[place:] else following))
                return 1 if text[place:] else 2
            self.given.append(("-" + letter, None))
        return 1

    def has(self, names: str) -> bool:
        wanted = names.split()
        return any(name in wanted for name, _ in self.given)

    def values(self, names: str) -> list[Word]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted and value]

    def value(self, names: str) -> Word | None:
        values = self.values(names)
        return values[-1] if values else None


def in_full(name: str, known: Sequence[str]) -> str:
    """The long option that `name` abbreviates, if there is just one."""
    fitting = [option for option in known if option.startswith(name)]
    return fitting[0] if len(fitting) == 1 and name != "--" else name


def tail(word: Word, start: int) -> Word:
    return Word(word.text[start:], origin=word.origin)


def quoted(word: Word) -> Word:
    """The word as it must be written for a shell to read it back."""
    return Word(
        word.glob or "'" + word.text.replace("'", "'\\''") + "'", source=word.source, origin=word.origin
    )
