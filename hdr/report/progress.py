"""A bar for long work."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hdr.report.selection import Progress

# Work that is done by then shows no bar.
QUIET_SECONDS = 0.5


@contextmanager
def progress(label: str) -> Iterator[Progress | None]:
    """It is drawn on stderr where that is a terminal, and is gone when the work is done."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    bar, due = Bar(console=console, transient=True, redirect_stdout=False), time.monotonic() + QUIET_SECONDS
    task = bar.add_task(label)
    with ExitStack() as shown:

        def update(done: float, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not bar.live.is_started and time.monotonic() > due:
                shown.enter_context(bar)

        yield update
