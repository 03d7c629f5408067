"""Does the view's reading and changing in one background thread, since hdr's locks are per process."""

import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Literal

# In the order in which they are done. A new job replaces a waiting one of its kind.
Kind = Literal["change", "plan", "details", "listing"]
_KINDS: tuple[Kind, ...] = ("change", "plan", "details", "listing")


class Superseded(BaseException):
    """Ends the reading of a list, because another has been asked for."""


class Worker:
    def __init__(self) -> None:
        self._waiting: dict[Kind, Callable[[], None]] = {}
        self._has_news = threading.Condition()
        self._changing = threading.Lock()
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, kind: Kind, job: Callable[[], None]) -> None:
        """The job handles its own errors."""
        with self._has_news:
            self._waiting[kind] = job
            self._has_news.notify()

    def pause_listing(self) -> None:
        """A listing calls this where it holds no lock, so that a person does not wait for its end."""
        while self._do_next(_KINDS[:-1]):
            pass
        if "listing" in self._waiting:
            raise Superseded

    def finish(self) -> None:
        """Wait for a change that has begun, and begin no other. A reading just ends with the process."""
        self._changing.acquire()

    def _run(self) -> None:
        while True:
            with self._has_news:
                self._has_news.wait_for(lambda: self._waiting)
            with suppress(Superseded):
                self._do_next(_KINDS)

    def _do_next(self, kinds: tuple[Kind, ...]) -> bool:
        with self._has_news:
            kind = next((kind for kind in kinds if kind in self._waiting), None)
            if kind is None:
                return False
            job = self._waiting.pop(kind)
        with self._changing if kind == "change" else nullcontext():
            job()
        return True
