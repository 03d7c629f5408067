"""What the view draws. Every text in these is already masked and printable.

The functions in them read or change hdr's state, so only the worker calls them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hdr.cli.common import Line
from hdr.report.sessions import ProgressCallback


class Span(NamedTuple):
    text: str
    style: str = ""  # as rich spells it


class Paragraph(NamedTuple):
    spans: Sequence[Span] = ()
    indent: int = 0  # of the rows after the first
    is_code: bool = False  # if so, it is one span, which is cut at the margin and not between words


@dataclass
class Plan:
    """What a key would do."""

    text: list[Paragraph]
    # Takes what the person typed, and returns the outcome. None if there is nothing to do.
    carry_out: Callable[[str], list[Line]] | None
    versions: object = None  # of the files, which `text` may leave out

    def is_same_as(self, other: "Plan") -> bool:
        return (self.text, self.versions) == (other.text, other.versions)


@dataclass
class Choice:
    key: str
    label: str
    plan: Callable[[], Plan]
    question: str = ""  # what the person is asked to type, if anything
    default: str = ""


@dataclass
class Entry:
    id: str  # the same from one reading to the next
    title: Span
    subtitle: Span
    details: Callable[[], list[Paragraph]]
    choices: Sequence[Choice] = ()
    contents: "Source | None" = None  # what Enter opens
    contents_name: str = ""
    version: object = None  # the details are read again when this changes; if it is None, every time
    is_need: bool = False


@dataclass
class Listing:
    headline: Span
    subject: str = ""
    rows: list[Entry | Span] = field(default_factory=list)  # a span is a heading or a remark
    if_empty: list[Paragraph] = field(default_factory=list)  # shown in place of details


# Yields a listing each time that it knows more. Only the last is complete.
Source = Callable[[ProgressCallback], Iterator[Listing]]


def style_of(line: Line) -> str:
    return " ".join(filter(None, ["bold" * line.bold, line.colour or "red" * line.err]))
