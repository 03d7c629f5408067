"""Hands a function to the worker, and its result or its error back to a screen."""

from collections.abc import Callable
from typing import TypeVar

from textual.message_pump import MessagePump

from hdr.cli.review.worker import Kind, Worker
from hdr.secrets.masking import redact
from hdr.state.crash import describe
from hdr.util.text import printable
from hdr.workspace import Workspace

T = TypeVar("T")


class Jobs:
    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self._workspace, self._worker = workspace, worker

    def start(
        self,
        kind: Kind,
        work: Callable[[], T],
        screen: MessagePump,
        on_result: Callable[[T], None],
        on_error: Callable[[str], None],
    ) -> None:
        def job() -> None:
            try:
                result = work()
            except Exception as error:
                screen.call_later(on_error, self._describe(error))
            else:
                screen.call_later(on_result, result)

        self._worker.submit(kind, job)

    def _describe(self, error: Exception) -> str:
        text = describe(error, self._workspace.state)
        return printable(redact(text, self._workspace))
