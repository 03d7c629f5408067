"""What the finders of shortcuts are given, and what they give back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hdr.checks.notice_rules import NoticeRule
from hdr.checks.shortcuts.signs import PLACEHOLDER_ACTION, WEAKEN_ACTION
from hdr.output.shortening.patterns import Patterns
from hdr.util.text import printable, truncate

PATTERNS = Patterns("patterns.txt", beside=__file__)
CHECK_WEAKENED = NoticeRule("tests.check-weakened", WEAKEN_ACTION, "A check was made weaker")
PLACEHOLDER = NoticeRule("tests.placeholder", PLACEHOLDER_ACTION, "Work was replaced by a placeholder")
RULES = (CHECK_WEAKENED, PLACEHOLDER)
SUPPRESSED = "tests.suppressed"  # the kind of the notice that counts suppressions. No rule stops them
UNREADABLE = "hdr cannot parse the file"
_MAX_NAMED = 4

# Lists the files that were there before the change and still are, from the root.
ListFiles = Callable[[], Sequence[str]]


class UnreadableFile(Exception):
    """A file with tasks or settings does not parse."""


@dataclass
class FileChange:
    """The text of a file that is absent is empty."""

    path: str
    old: str
    new: str

    def __post_init__(self) -> None:
        self.old, self.new = (
            each.removeprefix("\ufeff").replace("\r\n", "\n") for each in (self.old, self.new)
        )

    def line_with(self, *texts: str) -> int:
        """The line that has the first of these texts that any has. A new line is preferred."""
        old, lines = set(self.old.split("\n")), list(enumerate(self.new.split("\n"), 1))
        ordered = sorted(lines, key=lambda each: each[1] in old)
        return next((number for text in texts for number, line in ordered if text and text in line), 1)


@dataclass(frozen=True)
class Shortcut:
    rule: NoticeRule
    path: str
    subject: str  # what was weakened or replaced. It is the same however far that has gone
    what: str
    line: int
    is_elision: bool = False  # a remark that stands for text which was meant to stay


def by_rule_and_path(found: Sequence[Shortcut]) -> dict[tuple[NoticeRule, str], list[Shortcut]]:
    groups: dict[tuple[NoticeRule, str], list[Shortcut]] = {}
    for each in found:
        groups.setdefault((each.rule, each.path), []).append(each)
    return groups


def quoted(text: str) -> str:
    return f"`{truncate(' '.join(text.split()), 80)}`"


def describe(found: Sequence[Shortcut]) -> str:
    named = list(dict.fromkeys(printable(each.what) for each in found))
    return "; ".join(named[:_MAX_NAMED]) + (
        f"; and {len(named) - _MAX_NAMED} more" if named[_MAX_NAMED:] else ""
    )
