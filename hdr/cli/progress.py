"""The progress bar of commands that read many sessions."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hdr.report.sessions import ProgressCallback

_PROGRESS_DELAY_SECONDS = 0.5


@contextmanager
def progress_bar(label: str) -> Iterator[ProgressCallback | None]:
    """Show a bar during long work if stderr is a terminal, and remove it afterwards."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task, show_after = bar.add_task(label), time.monotonic() + _PROGRESS_DELAY_SECONDS
    with ExitStack() as shown:

        def update(total: int, done: int, share_of_next: float) -> None:
            bar.update(task, completed=done + share_of_next, total=total)
            if not bar.live.is_started and time.monotonic() > show_after:
                shown.enter_context(bar)

        yield update
