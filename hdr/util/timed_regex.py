"""Searches with a time limit, for regular expressions that users wrote, which may backtrack without end."""

import re
import signal

from hdr.util.errors import HdrError
from hdr.util.text import truncate

# Processor time, so that load on the machine does not change a verdict.
PATTERN_SECONDS = 2.0


class SlowPattern(HdrError):
    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"the pattern {truncate(pattern, 60)} backtracks for too long", hint="Simplify it in the policy."
        )


def search(pattern: str, text: str, flags: int = re.MULTILINE) -> bool:
    def give_up(*_: object) -> None:
        raise SlowPattern(pattern)

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATTERN_SECONDS)
    try:
        return re.search(pattern, text, flags) is not None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
