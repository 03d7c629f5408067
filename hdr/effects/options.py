"""A program's options as it reads them: with abbreviations, negations and attached values."""

from __future__ import annotations

from hdr.shell.model import Word
from hdr.shell.options import Options, in_full

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Arguments:
    def __init__(self, split: Options) -> None:
        self.options = split.given
        self.operands = split.operands
        self.dashes = split.before_dashes  # how many operands stand before `--`

    def has(self, *names: str) -> bool:
        """Whether one of these spellings of an option is on. A later `--no-NAME` turns it off."""
        negations = [f"--no-{name[2:]}" for name in names if name.startswith("--")]
        for name, _ in reversed(self.options):
            if name in names or name in negations:
                return name in names
        return False

    def values(self, *names: str) -> list[Word]:
        return [value for name, value in self.options if value and name in names]

    def value(self, *names: str) -> str:
        given = self.values(*names)
        return given[-1].text if given else ""

    @property
    def flags(self) -> list[str]:
        """The options as rules see them."""
        spelled = [f"{name}={value.text}" for name, value in self.options if value and name[1] == "-"]
        return [name for name, _ in self.options] + [text for text in spelled if len(text) < 80]


def parse(
    words: Sequence[Word], valued: str = "", *, plain: str = "", attached: str = "", in_order: bool = False
) -> Arguments:
    """Split words by a program's syntax. Each list of options is one string, separated by spaces.

    A `valued` option takes the next word, an `attached` one only the rest of its own (`-i.bak`). Long
    options in `valued` and `plain` may be abbreviated. With `in_order`, the first operand ends the options.
    """
    if plain or attached:
        texts = [word.text for word in words]
        end = texts.index("--") if "--" in texts else len(words)
        words = [*[_regular(word, valued, plain, attached) for word in words[:end]], *words[end:]]
    return Arguments(Options(words, valued, leading=0 if in_order else None))


def _regular(word: Word, valued: str, plain: str, attached: str) -> Word:
    """An option spelled in full, and without an attached value."""
    text = word.text
    if text.startswith("--"):
        name, equals, value = text.partition("=")
        text = in_full(name, f"{valued} {plain}".split()) + equals + value
    elif text.startswith("-"):
        stops = f"{valued} {attached}".split()
        at = next((at for at, letter in enumerate(text[:20]) if "-" + letter in stops), 0)
        text = text[: at + 1] if "-" + text[at] in attached.split() else text
    return word if text == word.text else Word(text, source=word.source, origin=word.origin)


def guess_flags(words: Sequence[Word]) -> list[str]:
    """The options of a program whose syntax hdr does not know. `-rf` may be one option or two."""
    flags = []
    for word in words:
        text = word.text
        if text == "--":
            break
        if text.startswith("-") and 1 < len(text) < 200:
            flags.append(text)
            if 2 < len(text) <= 6 and text[1:].isalpha():
                flags += ["-" + letter for letter in text[1:]]
    return flags
