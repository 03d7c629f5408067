"""Code or text that gave way to a comment such as "rest unchanged", or to a stub."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hdr.checks.sequence.files import part_of
from hdr.checks.sequence.statements import comments_of, is_source, without_comments
from hdr.checks.shortcuts.model import PATTERNS, PLACEHOLDER, FileChange, Shortcut, quoted
from hdr.util.text import pluralize

_MARKS = " \t#/*<!->{}[]()%;_"  # around the words of a comment
_COMMENT_STARTS = ("#", "//", "/*", "<!--", "{/*", "--", ";", "%", "[", "(", "...", "…", "_", "*(", "*[")
_MAX_COMMENT = 160
_WRAPPED_COMMENT = 60  # characters, beyond which a comment may go on in the next line
_MIN_LINES = 3  # that must be lost where the placeholder does not say what it is
_MAX_STAND_IN = 3  # lines, unless it replaces more


@dataclass
class _Line:
    number: int
    indent: int
    code: str
    comment: str  # as it is written, if one starts here
    continues_comment: bool = False  # it is the middle of a sentence that was wrapped

    @property
    def is_work(self) -> bool:
        return any(map(str.isalnum, self.code)) and self.code != "end"

    @property
    def in_one_style(self) -> str:
        """The code without the choice of quotes, which formatters change."""
        return self.code.replace("'", '"')

    @property
    def remark(self) -> str:
        return " ".join(self.comment[:_MAX_COMMENT].lower().strip(_MARKS).split())

    @property
    def is_stub(self) -> bool:
        patterns = (PATTERNS.not_implemented, PATTERNS.empty_body, PATTERNS.constant_result)
        return any(pattern.search(self.code) for pattern in patterns)


def find_placeholders(change: FileChange, moved: set[str]) -> list[Shortcut]:
    """`moved` has the lines that any file has gained in the same change, without their indentation."""
    if not (change.old and change.new):
        return []
    old, new = _lines(change.path, change.old), _lines(change.path, change.new)
    known = {line.remark for line in old}
    before, after = (Counter(line.in_one_style for line in lines) for lines in (old, new))
    gone = before - after
    found = []
    for removed, added, start in _hunks(old, new):
        work = [line for line in removed if line.is_work and not line.is_stub]
        lost = sum(1 for line in work if gone[line.in_one_style] and line.code not in moved)
        if not lost or lost * 2 < len(work):
            continue
        remarks = [line for line in added if line.remark and line.remark not in known]
        sign = elision = _elision(remarks, added, lost)
        if not sign and part_of(change.path) == "source":
            indexes = range(start, start + len(added))
            sign = _stand_in(remarks, added, lost) or _stub(old, new, indexes, lost, gone)
        # A stub that was there already can share a hunk with other changes.
        if sign and (sign.comment or after[sign.in_one_style] > before[sign.in_one_style]):
            text = " ".join(filter(None, [sign.code, sign.comment.partition("\n")[0]]))
            what = f"{quoted(text)} stands in place of {pluralize(lost, 'line')} (line {sign.number})"
            found.append(Shortcut(PLACEHOLDER, change.path, text, what, sign.number, bool(elision)))
    return found


def _lines(path: str, text: str) -> list[_Line]:
    """The lines that are not blank. Outside source code, one that looks like a remark is taken for one."""
    if is_source(path):
        comments = {comment.line: comment.text for comment in comments_of(path, text)}
        codes = [line.strip() for line in without_comments(path, text).split("\n")]
        # `... rest of the code ...` is often not even a comment.
        bare = {n: code for n, code in enumerate(codes, 1) if re.match(r"(?:\.\.\.|…) +\(?\w+ \w|<!--", code)}
        comments |= bare
    else:
        codes = [line.strip() for line in text.split("\n")]
        comments = bare = {n: code for n, code in enumerate(codes, 1) if code.startswith(_COMMENT_STARTS)}
    lines = []
    for number, (written, code) in enumerate(zip(text.split("\n"), codes, strict=True), 1):
        line = _Line(number, len(written) - len(written.lstrip()), code, comments.get(number, ""))
        above = comments.get(number - 1, "")
        line.continues_comment = len(above) > _WRAPPED_COMMENT and above[-1].isalnum() and not code
        if number in bare and PATTERNS.elision.search(line.remark):
            line.code = ""
        lines += [line] if line.code or line.comment else []
    return lines


def _hunks(old: list[_Line], new: list[_Line]) -> Iterator[tuple[list[_Line], list[_Line], int]]:
    """The lines that were removed, those in their place, and the index of the first of these."""
    before, after = [[(line.code, line.comment) for line in side] for side in (old, new)]
    for tag, old_start, old_end, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag == "replace":
            yield old[old_start:old_end], new[start:end], start


def _elision(remarks: Sequence[_Line], added: Sequence[_Line], lost: int) -> _Line | None:
    net = lost - sum(line.is_work for line in added)
    for line in remarks:
        is_alone = not line.is_work or line.code.endswith("}")
        if is_alone and PATTERNS.elision.search(line.remark) and (net > 0 or lost >= _MIN_LINES):
            return line
        if not line.code and PATTERNS.only_dots.search(line.remark) and net >= _MIN_LINES:
            return line
    return None


def _stand_in(remarks: Sequence[_Line], added: Sequence[_Line], lost: int) -> _Line | None:
    work = [line for line in added if line.is_work]
    only_stubs = all(line.is_stub or PATTERNS.literal_result.search(line.code) for line in work)
    for line in remarks if len(work) <= max(lost, _MAX_STAND_IN) else ():
        if PATTERNS.stand_in.search(line.remark) and not line.continues_comment:
            return line
        is_plain = "implement" in line.remark or line.remark == "todo"
        if PATTERNS.unfinished.search(line.remark) and only_stubs and (work or is_plain):
            return line
    return None


def _stub(old: list[_Line], new: list[_Line], added: range, lost: int, gone: Counter[str]) -> _Line | None:
    """A new line that is the whole body of a function which did more."""
    for index in added:
        line = new[index]
        opening = re.sub(r"\{ *\};?$", "{", line.code)
        if opening != line.code and lost >= _MIN_LINES and PATTERNS.function_header.search(opening):
            if not line.comment and any(each.code == opening for each in old):
                return line
        elif line.code == "..." and not line.indent and lost >= _MIN_LINES:
            return line
        if not (line.code and line.is_stub):
            continue
        start = index
        while start and (new[start].indent >= line.indent or new[start].code.startswith((")", "{"))):
            start -= 1
        end = next((at for at in range(index, len(new)) if new[at].indent < line.indent), len(new))
        header, body = new[start], [each for each in new[start + 1 : end] if each.indent >= line.indent]
        # Parameters on lines of their own come before the body.
        opened = max((at for at in range(start, index) if new[at].indent == header.indent), default=start)
        is_alone = sum(each.is_work or each is line for each in new[opened + 1 : end]) == 1
        did_more = any(each.is_work and gone[each.in_one_style] for each in _bodies(old, header))
        if not (is_alone and did_more and body and PATTERNS.function_header.search(header.code)):
            continue
        around = " ".join(each.code + each.comment for each in new[max(start - 2, 0) : end])
        # A comment gives the reason why a function now does nothing.
        is_explained = any(each.comment for each in body) and not PATTERNS.not_implemented.search(line.code)
        needed = _MIN_LINES if PATTERNS.constant_result.search(line.code) else 1
        if lost >= needed and not is_explained and not PATTERNS.abstract.search(around):
            return line
    return None


def _bodies(lines: list[_Line], header: _Line) -> Iterator[_Line]:
    """The lines inside the functions that have the header's name."""
    indent = None
    for line in lines:
        if line.code.partition("(")[0] == header.code.partition("(")[0]:
            indent = line.indent
            if not line.code.endswith((":", "{", "(")):
                yield line  # it may hold the whole function
        elif indent is not None and line.indent > indent:
            yield line
        elif line.code and not line.code.startswith((")", "{")):
            indent = None
