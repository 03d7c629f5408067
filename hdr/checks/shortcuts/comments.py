"""Comments and attributes that silence a type checker or a linter."""

import re
from collections import Counter

from hdr.checks.sequence.statements import comments_of, is_source
from hdr.checks.shortcuts.model import CHECK_WEAKENED, PATTERNS, FileChange, Shortcut, quoted
from hdr.checks.shortcuts.signs import may_be_shortcut
from hdr.util.text import pluralize

_RULE_NAME = re.compile(r"[\w@/:.-]+")


def new_exemptions(change: FileChange) -> list[Shortcut]:
    if not (change.old.strip() and is_source(change.path)):
        return []
    # One that is reworded, or that names fewer rules, is not new.
    known = [_words(text) for text, _ in _exemptions(change.path, change.old)]
    return [
        Shortcut(CHECK_WEAKENED, change.path, text, f"{quoted(text)} exempts the whole file", line)
        for text, line in _exemptions(change.path, change.new)
        if not any(_covers(old, _words(text)) for old in known)
    ]


def lost_requirements(change: FileChange) -> list[Shortcut]:
    """Lines like `#![deny(warnings)]`, from a file that stays."""
    if not (change.new.strip() and is_source(change.path)):
        return []
    kept = {word for text in PATTERNS.requirement.findall(change.new) for word in _words(text)}
    lost = [
        text for text in PATTERNS.requirement.findall(change.old) if _words(text) - kept - {"deny", "forbid"}
    ]
    return [Shortcut(CHECK_WEAKENED, change.path, text, f"{quoted(text)} is gone", 1) for text in lost]


def describe_suppressions(change: FileChange) -> str:
    """How many more the file has of each kind, or "". In a new file, one for the whole file counts too."""
    if not (is_source(change.path) and may_be_shortcut(change.old, change.new)):
        return ""
    added = _suppressions(change.path, change.new) - _suppressions(change.path, change.old)
    if not change.old.strip():
        added.update("whole file" for _ in _exemptions(change.path, change.new))
    kinds = ", ".join(f"{count} {kind}" for kind, count in added.most_common())
    return f"{pluralize(added.total(), 'new suppression')} ({kinds})" if added else ""


def _suppressions(path: str, text: str) -> Counter[str]:
    exempting = {line for _, line in _exemptions(path, text)}
    comments = [comment.text for comment in comments_of(path, text) if comment.line not in exempting]
    found = [*map(PATTERNS.suppression.search, comments), *PATTERNS.suppressing_code.finditer(text)]
    return Counter(" ".join(each[0].strip(" \t#[(").split()) for each in found if each)


def _exemptions(path: str, text: str) -> list[tuple[str, int]]:
    """The text and the line of each."""
    in_code = PATTERNS.exempting_code.finditer(text) if path.endswith((".rs", ".java", ".kt")) else []
    found = [(each[0], text.count("\n", 0, each.start()) + 1) for each in in_code]
    comments, lines = comments_of(path, text), text.split("\n")
    ends = [comment.line for comment in comments if PATTERNS.end_of_exemption.search(comment.text)]
    for comment in comments:
        if not lines[comment.line - 1].lstrip().startswith(comment.text.partition("\n")[0]):
            continue  # it follows code
        is_indented = lines[comment.line - 1][0].isspace()
        lasts = not is_indented and all(end < comment.line for end in ends)
        if (
            PATTERNS.exemption.match(comment.text)
            or (comment.is_before_code and PATTERNS.exemption_at_top.match(comment.text))
            or (lasts and PATTERNS.exemption_until_end.match(comment.text))
        ):
            found.append((comment.text.strip(), comment.line))
    return found


def _words(text: str) -> set[str]:
    directive = re.split(r"\s(?:--|#|//)\s", text)[0]
    return {word.strip(":/.") for word in _RULE_NAME.findall(directive)} - {""}


def _covers(old: set[str], new: set[str]) -> bool:
    """Whether an exemption that was there already covers as much. One that names no rule covers all."""
    bare = {"ruff", "flake8", "noqa", "eslint-disable", "type", "ignore", "nolint"}
    old, new = ({"ruff" if word == "flake8" else word for word in each} for each in (old, new))
    return old <= new if old <= bare else new <= old and not new <= bare
