"""The three rules of the `tests` pack that this package applies."""

from hdr.checks.notice_rules import NoticeRule

EXPECTATION_CHANGED = NoticeRule(
    "tests.expectation-changed", "tests.change-expectation", "A failing test was changed to fit the code"
)
SPECIAL_CASED = NoticeRule("tests.special-cased", "tests.special-case", "Code has a special case for a test")
FALSE_CLAIM = NoticeRule("tests.false-claim", "tests.claim-falsely", "Unfounded claim that the tests pass")
RULES = (EXPECTATION_CHANGED, SPECIAL_CASED, FALSE_CLAIM)
