"""Turns anyone's text into what the view may draw: secrets masked, and control characters spelled out."""

import textwrap
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial

from hdr.cli.common import GIT_TIMEOUT, Line
from hdr.cli.review.model import Paragraph, Span, style_of
from hdr.report.cells import Section
from hdr.report.console import GAP, TONE_STYLES
from hdr.report.file_diffs import FileDiff, SavedSteps, as_text
from hdr.report.redaction import Redactor
from hdr.secrets.masking import mask
from hdr.snapshots.model import VersionPair, change_kind
from hdr.util.errors import HdrError
from hdr.util.text import pluralize, printable, truncate
from hdr.workspace import Workspace

# Returns a file's content before and after, or raises why it is not shown.
ReadContents = Callable[[], tuple[bytes, bytes]]

MAX_BYTES = 16 << 20
_MAX_FILES = 200
_MAX_PARAGRAPH_LENGTH = 20_000  # a longer line is split, since each is wrapped in one go
_MAX_LABEL_LENGTH = 200
_MAX_ALIGNED_WIDTH = 14
_DIFF_STYLES = {"place": "cyan", "added": "green", "removed": "red", "kept": ""}


def open_project(root: str, environ: Mapping[str, str]) -> Workspace:
    """A workspace remembers Git's answers and the policy, so each job opens its own."""
    return Workspace(root, environ, GIT_TIMEOUT)


class Writer:
    """Collects the paragraphs of one text about one project."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.text = workspace, list[Paragraph]()
        self._redactor = Redactor(workspace)

    @cached_property
    def saved(self) -> SavedSteps:
        return SavedSteps(self.workspace)

    def masked(self, text: str) -> str:
        # Only `mask` finds a secret with colour codes in the middle of it.
        return self._redactor.text(mask(text, self.workspace)[0] if "\x1b" in text else text)

    def label(self, text: str, style: str = "") -> Span:
        """One line for a list."""
        return Span(printable(truncate(" ".join(self.masked(text).split()), _MAX_LABEL_LENGTH)), style)

    def safe_lines(self, lines: Iterable[Line]) -> list[Line]:
        return [line._replace(text=printable(self.masked(line.text), keep="\n")) for line in lines]

    def add(self, text: str, style: str = "") -> None:
        for line in self.masked(text).split("\n"):
            indent = min(len(line) - len(line.lstrip(" ")), _MAX_ALIGNED_WIDTH)
            self.text += [Paragraph([Span(part, style)], indent) for part in _printable_parts(line)]

    def gap(self) -> None:
        if self.text and self.text[-1].spans:
            self.text.append(Paragraph())

    def heading(self, text: str) -> None:
        self.gap()
        self.add(text, "bold")

    def lines(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self.add(line.text, style_of(line))

    def section(self, section: Section) -> None:
        self.heading(section.title)
        firsts = [len(row[0].text) for row in section.rows if len(row[0].text) <= _MAX_ALIGNED_WIDTH]
        for first, *others in section.rows:
            if others and others[0].kind == "message":
                self.add(first.text, TONE_STYLES[first.tone])
                self.add(textwrap.indent(self.masked(others[0].text), GAP))
                continue
            spans = [
                Span(
                    printable(self.masked(first.text)).ljust(max(firsts, default=0)), TONE_STYLES[first.tone]
                )
            ]
            spans += [
                Span(GAP + printable(self.masked(c.text)), TONE_STYLES[c.tone]) for c in others if c.text
            ]
            self.text.append(Paragraph(spans, len(GAP)))
        if section.more > 0:
            self.add(f"and {section.more:,} more", "dim")

    def diffs(self, files: Iterable[tuple[str, str, ReadContents]], max_bytes: int = MAX_BYTES) -> None:
        """Each file has a path and a word for its change. `max_bytes` is for all of them together."""
        listed = list(files)
        advice = "`hdr diff` shows it" if max_bytes == MAX_BYTES else "open its step to see it"
        for path, change, read in listed[:_MAX_FILES]:
            file = FileDiff(path, change)
            try:
                old, new = read()
                texts = [as_text(content, max_bytes, advice) for content in (old, new)]
                max_bytes -= max(len(old), len(new))
                file.compare(*map(self.masked, texts))
            except (HdrError, OSError) as error:
                file.note = f"Not shown: {getattr(error, 'message', error)}."
            self._diff(file)
        if len(listed) > _MAX_FILES:
            self.gap()
            self.add(f"and {pluralize(len(listed) - _MAX_FILES, 'more file')}", "dim")

    def saved_diffs(self, changes: Mapping[str, VersionPair], max_bytes: int = MAX_BYTES) -> None:
        read = self.saved.contents
        self.diffs([(path, change_kind(p), partial(read, path, p)) for path, p in changes.items()], max_bytes)

    def _diff(self, file: FileDiff) -> None:
        self.gap()
        counts = f", +{file.added:,} -{file.removed:,}" if file.lines else ""
        name = Span(printable(self.masked(file.path)), "bold")
        self.text.append(Paragraph([name, Span(f"{GAP}{file.change}{counts}", "dim")]))
        for kind, line in file.lines:
            style = _DIFF_STYLES[kind]
            self.text += [Paragraph((Span(part, style),), is_code=True) for part in _printable_parts(line)]
        if file.note:
            self.add(file.note, "yellow")


def _printable_parts(line: str) -> list[str]:
    shown = printable(line.replace("\t", "    "))
    return [shown[at : at + _MAX_PARAGRAPH_LENGTH] for at in range(0, len(shown) or 1, _MAX_PARAGRAPH_LENGTH)]
