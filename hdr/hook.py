"""`hdr hook`: one payload in, one reply out, whatever goes wrong in between."""

from __future__ import annotations

# The documented low-level thread module: `signal` and `threading` would add a third to a hook's cost.
import _thread
import gc
import os
import sys
import time

from hdr.events import READING_TOOLS, Reply
from hdr.harnesses import adapters
from hdr.util import jsontext
from hdr.util.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from hdr.events import Event

# Every registration gives the hook 30 seconds.
DEADLINE_SECONDS = 22.0
MOST_BYTES = 64 << 20
MOST_DEPTH = 100


class Exchange:
    """One run of the hook. Whichever comes first, the engine or the deadline, gives the only reply."""

    def __init__(self, harness: str) -> None:
        self.harness = harness
        self.event: Event | None = None
        self.settled: Reply | None = None
        self._answering = _thread.allocate_lock()
        self._is_late = False
        # A stray line on stdout would void a refusal.
        self._stdout = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def settle(self, reply: Reply) -> None:
        self.settled = reply

    def run(self) -> NoReturn:
        try:
            self.event = adapters.decode(self.harness, _read_payload(), os.environ)
        except Exception as error:
            cause = str(error) if isinstance(error, ValueError) else type(error).__name__
            self.give_up(f"hdr cannot read the harness's payload ({cause}). Try the call again.")
        try:
            from hdr.engine.dispatch import handle

            self.answer(handle(self.event, os.environ, self.settle))
        except Exception as error:
            from hdr.state.crash import describe
            from hdr.state.home import State

            self.give_up(describe(error, State(os.environ)))

    def watch(self, seconds: float) -> None:
        time.sleep(seconds)
        self._is_late = True
        self.give_up(f"hdr reached its deadline of {seconds:g} s. Try a simpler call, or run `hdr doctor`.")

    def give_up(self, cause: str) -> NoReturn:
        event = self.event
        if event is None:
            self._write(adapters.failure(self.harness, printable(cause)))
        if self.settled:
            self.settled.notice = cause
            self.answer(self.settled)
        if event.kind == "before" and not (event.call and event.call.tool in READING_TOOLS):
            self.answer(Reply("ask" if event.can_ask else "deny", f"hdr could not judge this call. {cause}"))
        self.answer(Reply(notice=cause))

    def answer(self, reply: Reply) -> NoReturn:
        assert self.event is not None
        for field in ("reason", "context", "notice"):
            setattr(reply, field, _presentable(getattr(reply, field)))
        if reply.output and not reply.output.isascii():
            reply.output = reply.output.encode(errors="replace").decode()
        self._write(adapters.encode(self.event, reply))

    def _write(self, document: dict[str, Any] | None) -> NoReturn:
        unsent = memoryview(b"" if document is None else jsontext.dumps(document).encode() + b"\n")
        self._answering.acquire()
        try:
            while unsent:
                unsent = unsent[os.write(self._stdout, unsent) :]
            if self._is_late:
                from hdr.util.child_process import kill_running

                kill_running()
        finally:
            # Everything is on disk, and tearing the interpreter down costs a tenth of the run.
            os._exit(0)


def serve(arguments: list[str]) -> NoReturn:
    named = [word.removeprefix("--harness=") for word in arguments if word != "--harness"]
    if len(named) != 1 or named[0] not in adapters.NAMES:
        sys.stderr.write(f"usage: hdr hook --harness {'|'.join(adapters.NAMES)}\n")
        # Not 2, which a harness would read as a refusal.
        sys.exit(1)
    # Looking for cycles costs a twentieth of a run that is over before any could matter.
    gc.disable()
    exchange = Exchange(named[0])
    try:
        _thread.start_new_thread(exchange.watch, (_deadline(),))
    except RuntimeError:
        pass  # No thread is to be had; the harness's own timeout remains.
    exchange.run()


def _deadline() -> float:
    """HDR_DEADLINE can only shorten it, for a registration with a shorter timeout."""
    try:
        return min(DEADLINE_SECONDS, max(0.1, float(os.environ.get("HDR_DEADLINE", "inf"))))
    except ValueError:
        return DEADLINE_SECONDS


def _presentable(text: str) -> str:
    if not text:
        return text
    from hdr.secrets.masking import redact

    return printable(redact(text), keep="\n")


def _read_payload() -> dict[str, Any]:
    chunks, size = [], 0
    # Not through `sys.stdin`, whose buffer would be sized for the largest payload.
    while chunk := os.read(0, 1 << 16):
        size += len(chunk)
        if size <= MOST_BYTES:
            chunks.append(chunk)
    if size > MOST_BYTES:
        raise ValueError(f"it is larger than {MOST_BYTES >> 20} MB")
    text = b"".join(chunks).decode(errors="surrogateescape").removeprefix("\ufeff")
    if not text.strip():
        raise ValueError("it is empty")
    try:
        try:
            payload = jsontext.loads(text)
        except RecursionError:
            payload = jsontext.loads(_flattened(text))
    except ValueError as error:
        raise ValueError(f"it is cut off or not JSON: {error}") from None
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def _flattened(text: str) -> str:
    """The JSON with `null` for what is nested too deeply to read: no field that hdr needs is there."""
    import re

    kept, start, depth = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|[][{}]', text):
        if token[0] in "[{":
            depth += 1
            if depth == MOST_DEPTH:
                kept.append(text[start : token.start()] + "null")
        elif token[0] in "]}":
            if depth == MOST_DEPTH:
                start = token.end()
            depth -= 1
    return "".join(kept) + text[start:]
