"""Tell a program's options from its operands, as getopt does."""

from __future__ import annotations

from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Arguments:
    def __init__(self) -> None:
        self.options: list[tuple[str, Word | None]] = []
        self.operands: list[Word] = []
        self.dashes: int | None = None  # how many operands stand before `--`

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
    parsed, takes_value = Arguments(), valued.split()
    rest = iter(words)
    for word in rest:
        text = word.text
        if text == "--":
            parsed.dashes = len(parsed.operands)
            parsed.operands += rest
        elif len(text) < 2 or text[0] != "-":
            parsed.operands.append(word)
            if in_order:
                parsed.operands += rest
        elif text[1] == "-" or text in takes_value:
            given, equals, _ = text.partition("=")
            name = _in_full(given, takes_value + plain.split()) if plain else given
            if equals:
                parsed.options.append((name, tail(word, len(given) + 1)))
            else:
                parsed.options.append((name, next(rest, None) if name in takes_value else None))
        else:
            for at in range(1, min(len(text), 40)):
                name = "-" + text[at]
                if name in takes_value or name in attached.split():
                    value = tail(word, at + 1) if text[at + 1 :] else None
                    parsed.options.append(
                        (name, value or (next(rest, None) if name in takes_value else None))
                    )
                    break
                parsed.options.append((name, None))
    return parsed


def tail(word: Word, start: int) -> Word:
    """The part of a word after a prefix such as `--output=`."""
    return Word(
        word.text[start:], source=word.text[start:] if word.known else word.source, origin=word.origin
    )


def _in_full(name: str, known: list[str]) -> str:
    if name in known:
        return name
    fitting = [option for option in known if option.startswith(name)]
    return fitting[0] if len(fitting) == 1 else name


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
