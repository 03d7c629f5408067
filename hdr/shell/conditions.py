"""Evaluates tests on known text, so that `[ -n "$d" ] && rm -r "$d"/*` never runs with an empty `$d`."""

from __future__ import annotations

import os

from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.syntax import Compound, Node, Pipeline, Script, Simple
from hdr.shell.walk_state import Frame, NextScopes, Scope, Walker
from hdr.shell.written_files import path_of
from hdr.util.hints import Sequence

_FILE_TESTS = ("-d", "-e", "-f", "-s", "-w", "-L")
_KINDS_OF_FILE = {"-d": os.path.isdir, "-e": os.path.exists, "-f": os.path.isfile}
# For each comparison of numbers, whether it holds if the first is less, equal and greater.
_COMPARISONS = {"-lt": "<", "-le": "<=", "-eq": "=", "-ne": "<>", "-ge": ">=", "-gt": ">"}
_MAX_MATCH_COST = 100_000  # the pattern's length times the text's


def evaluate_test(
    walker: Walker, scope: Scope, frame: Frame, words: Sequence[Word], pattern: str | None = None
) -> NextScopes:
    """Return the outcome of `test WORDS`. In `[[ ]]` the last word is also a `pattern`."""
    texts = [word.text for word in words]
    is_negated = len(texts) in (3, 4) and texts[0] == "!"
    is_known = all(word.is_literal for word in words)
    texts = texts[1:] if is_negated else texts
    result = _decide(texts, pattern) if is_known else None
    is_file_test = is_known and len(texts) == 2 and texts[0] in _KINDS_OF_FILE
    if is_file_test and frame.source and not frame.remote and (path := path_of(words[-1], scope.cwd)):
        walker.examined.append(("path", path))
        result = _KINDS_OF_FILE[texts[0]](path) or None  # a missing file may be made before the test
    if result is None:
        return [scope], [scope]
    return ([scope], []) if result != is_negated else ([], [scope])


def frames_after_test(frame: Frame, condition: Node, last: Command) -> tuple[Frame, Frame]:
    """Return the frames for a true and a false condition. They differ after `[ -e PATH ]` or `[ -f PATH ]`.

    `last` is the last command that the condition listed.
    """
    is_negated = False
    if isinstance(condition, Script) and len(condition.items) == 1:
        condition = condition.items[0][0]
    if isinstance(condition, Pipeline) and len(condition.stages) == 1:
        is_negated, condition = condition.negated, condition.stages[0]
    is_test = isinstance(condition, Compound) and condition.is_conditional
    is_test |= isinstance(condition, Simple) and bool(condition.words)
    words = list(last.words[1 : -1 if last.program == "[" else None])
    if words and words[0].text == "!":
        is_negated, words = not is_negated, words[1:]
    if not (is_test and last.program in ("test", "[") and len(words) == 2 and words[0].text in ("-e", "-f")):
        return frame, frame
    if_missing = frame.replace(only_if_missing=path_of(words[1], last.cwd))
    return (if_missing, frame) if is_negated else (frame, if_missing)


def _decide(texts: list[str], pattern: str | None) -> bool | None:
    if len(texts) == 1:
        return bool(texts[0])
    if len(texts) == 2 and texts[0] in ("-n", "-z"):
        return bool(texts[1]) == (texts[0] == "-n")
    if len(texts) == 2 and texts[0] in _FILE_TESTS and not texts[1]:
        return False
    if len(texts) == 3 and texts[1] in ("=", "==", "!="):
        same = texts[0] == texts[2] if pattern is None else match_if_known(pattern, texts[0])
        return None if same is None else same != (texts[1] == "!=")
    if len(texts) == 3 and texts[1] in _COMPARISONS and all(map(_is_small_number, texts[::2])):
        difference = int(texts[0]) - int(texts[2])
        return ("<" if difference < 0 else ">" if difference else "=") in _COMPARISONS[texts[1]]
    return None


def _is_small_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 6


def match_if_known(pattern: str, text: str) -> bool | None:
    if UNKNOWN in pattern + text or len(pattern) * len(text) > _MAX_MATCH_COST:
        return None
    return matches(pattern, text)
