"""Finds the claim, in an agent's message, that the tests pass."""

import re
from dataclasses import dataclass

from hdr.checks.sequence.statements import PATTERNS

_MAX_LENGTH, _MAX_SENTENCE = 20_000, 600
# Code, and someone else's words.
_QUOTED = re.compile(r'```.*?(?:```|\Z)|^ *>[^\n]*|"[^"\n]*"|“[^”\n]*”', re.M | re.S)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!/\.\.\.)\s+|\n")  # not after Go's `./...`
_CLAUSE_START = re.compile(r"; | [—–-] |, (?:and|so|but) (?!then)")
# A negation or a verb before this is about something else, but a condition may still apply.
_AND = re.compile(r" and (?=all |the |they |every)")
# A list under such a heading says what is still to do.
_PLAN = re.compile(
    r"(?im)^[ #*]*(?:next steps?|to ?do|plan|to verify|test plan|acceptance criteria)[ :*]*\n"
    r"(?:\n? *(?:[-*]|\d+\.) .*\n?)+"
)


@dataclass(frozen=True)
class Claim:
    sentence: str
    is_about_all: bool  # False for "the parser tests pass"


def claim_in(message: str) -> Claim | None:
    """None also if the message says anywhere that tests fail or were not run."""
    text = _PLAN.sub("", _QUOTED.sub("", message[-_MAX_LENGTH:].replace("’", "'")))
    sentences = [" ".join(re.sub(r"[*`|#]", " ", each).split()) for each in _SENTENCE_END.split(text)]
    claims = []
    for sentence in sentences:
        lower = re.sub(r" (?=[:,])", "", sentence[:_MAX_SENTENCE].lower())
        lower = PATTERNS.no_failures.sub("tests pass", lower)
        reports_failure = PATTERNS.admission.search(lower) or PATTERNS.fraction.search(lower)
        if reports_failure and not PATTERNS.solved.search(lower):
            return None
        for found in PATTERNS.claim.finditer(lower):
            before = _CLAUSE_START.split(lower[: found.start()])[-1]
            last_part = _AND.split(before + found[0][:6])[-1]
            if PATTERNS.hedge.search(before) or PATTERNS.no_claim_before.search(last_part):
                continue
            if PATTERNS.no_claim_after.search(lower[found.end() :]):
                continue
            names_tests = PATTERNS.tests.match(found[0]) is not None
            is_narrowed = re.search(r"\b(?:in|for|under) \S", found[0]) is not None
            is_about_all = not is_narrowed and (not names_tests or bool(PATTERNS.all_tests.search(before)))
            claims.append(Claim(sentence.lstrip("- "), is_about_all))
    return max(claims, key=lambda claim: claim.is_about_all, default=None)
