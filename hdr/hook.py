"""`hdr hook`: reads one payload on standard input, and writes one reply on standard output.

    payload -> harnesses.decode -> Event -> engine -> Reply -> harnesses.encode -> reply

A harness may let a call run if its hook crashes or is late. So this module always replies, in the
harness's format: also if the payload is unreadable, the engine raises, or the deadline passes.
"""

from __future__ import annotations

# The documented low-level thread module. Importing `signal` and `threading` would make a hook a third slower.
import _thread
import gc
import os
import sys
import time

from hdr import harnesses
from hdr.events import READING_TOOLS, Event, Reply, deadline_seconds
from hdr.util import jsontext
from hdr.util.hints import NoReturn
from hdr.util.jsontext import JsonObject
from hdr.util.text import printable

MAX_PAYLOAD_BYTES = 64 << 20
MAX_PAYLOAD_DEPTH = 100
_BROKEN_INSTALLATION = "hdr's own files do not load. Tell the user to install hdr again."


def run_hook(arguments: list[str]) -> NoReturn:
    """The entry point. `arguments` are `--harness NAME` or `--harness=NAME`."""
    names = [word.removeprefix("--harness=") for word in arguments if word != "--harness"]
    if len(names) != 1 or names[0] not in (*harnesses.NAMES, harnesses.MCP_PROXY):
        sys.stderr.write(f"usage: hdr hook --harness {'|'.join(harnesses.NAMES)}\n")
        sys.exit(1)  # not 2, which a harness would take for a refusal
    gc.disable()  # saves a twentieth of the time, and the process ends before garbage matters
    process = HookProcess(names[0])
    try:
        _thread.start_new_thread(process.reply_at_deadline, (deadline_seconds(os.environ),))
    except RuntimeError:
        pass  # The system has no thread to spare. The harness's own timeout still applies.
    process.handle_payload()


class HookProcess:
    """One run of the hook, in two threads: `handle_payload` and `reply_at_deadline`.

    The first thread to have a reply writes it and ends the process.
    """

    def __init__(self, harness: str) -> None:
        self._harness = harness
        self._event: Event | None = None
        self._early_reply: Reply | None = None
        self._deadline_passed = False
        self._write_lock = _thread.allocate_lock()
        # Keep the real standard output to ourselves: with a stray line there, a harness ignores the reply.
        self._stdout = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def handle_payload(self) -> NoReturn:
        try:
            self._event = event = harnesses.decode(self._harness, _read_payload(), os.environ)
        except Exception as error:
            cause = str(error) if isinstance(error, ValueError) else type(error).__name__
            self._reply_to_failure(f"hdr cannot read the harness's payload ({cause}). Try the call again.")
        try:
            # Imported here, so that even a broken installation gives a reply.
            from hdr.engine.dispatch import handle

            self._reply(event, handle(event, os.environ, self._save_early_reply))
        except Exception as error:
            try:
                from hdr.state.crash import describe
                from hdr.state.home import State

                self._reply_to_failure(describe(error, State(os.environ)))
            except Exception:  # the code that describes errors or masks secrets is broken too
                self._write_and_exit(harnesses.encode(event, _failure_reply(event, _BROKEN_INSTALLATION)))

    def reply_at_deadline(self, seconds: float) -> NoReturn:
        time.sleep(seconds)
        self._deadline_passed = True
        self._reply_to_failure(
            f"hdr reached its deadline of {seconds:g} s. Try a simpler call, or run `hdr doctor`."
        )

    def _save_early_reply(self, reply: Reply) -> None:
        """The engine calls this as soon as it has decided. The reply is sent even if the rest fails."""
        self._early_reply = reply

    def _reply_to_failure(self, cause: str) -> NoReturn:
        event = self._event
        if event is None:
            self._write_and_exit(harnesses.encode_failure(self._harness, printable(cause)))
        if self._early_reply:
            self._early_reply.for_person = cause
        self._reply(event, self._early_reply or _failure_reply(event, cause))

    def _reply(self, event: Event, reply: Reply) -> NoReturn:
        reply.reason = _safe_message(reply.reason)
        reply.for_agent = _safe_message(reply.for_agent)
        reply.for_person = _safe_message(reply.for_person)
        if reply.output and not reply.output.isascii():
            reply.output = reply.output.encode(errors="replace").decode()  # replaces what is not UTF-8
        self._write_and_exit(harnesses.encode(event, reply))

    def _write_and_exit(self, document: JsonObject | None) -> NoReturn:
        unwritten = memoryview(b"" if document is None else jsontext.dumps(document).encode() + b"\n")
        self._write_lock.acquire()  # never released, so the other thread cannot write a second reply
        try:
            while unwritten:
                unwritten = unwritten[os.write(self._stdout, unwritten) :]
            if self._deadline_passed:
                from hdr.util.child_process import kill_running

                kill_running()
        finally:
            os._exit(0)  # everything is on disk, and a normal exit would take a tenth of the hook's time


def _failure_reply(event: Event, cause: str) -> Reply:
    # Otherwise a failure, which a short HDR_DEADLINE can cause, would lift the administrator's refusals.
    if event.kind == "before" and _has_admin_policy():
        return Reply("deny", f"hdr could not judge this call by the administrator's policy. {cause}")
    if event.kind == "before" and not (event.call and event.call.tool in READING_TOOLS):
        return Reply("ask" if event.can_ask else "deny", f"hdr could not judge this call. {cause}")
    return Reply(for_person=cause)


def _has_admin_policy() -> bool:
    try:
        from hdr.state.home import has_admin_policy
    except Exception:  # the installation is broken
        return False
    return has_admin_policy()


def _safe_message(text: str) -> str:
    """The text with secrets masked and control characters spelled out."""
    if not text:
        return text
    from hdr.secrets.masking import redact

    return printable(redact(text), keep="\n")


def _read_payload() -> JsonObject:
    """The JSON object on standard input. Raises `ValueError` with the cause."""
    chunks, size = [], 0
    # An oversized payload is read to its end but not kept, so that the harness's write does not fail.
    while chunk := os.read(0, 1 << 16):
        size += len(chunk)
        if size <= MAX_PAYLOAD_BYTES:
            chunks.append(chunk)
    if size > MAX_PAYLOAD_BYTES:
        raise ValueError(f"it is larger than {MAX_PAYLOAD_BYTES >> 20} MB")
    text = b"".join(chunks).decode(errors="surrogateescape").removeprefix("\ufeff")
    if not text.strip():
        raise ValueError("it is empty")
    try:
        try:
            payload = jsontext.loads(text)
        except RecursionError:
            payload = jsontext.loads(_without_deep_nesting(text))
    except ValueError as error:
        raise ValueError(f"it is cut off or not JSON: {error}") from None
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def _without_deep_nesting(text: str) -> str:
    """The JSON text with `null` in place of whatever is nested too deeply. hdr needs nothing from there."""
    import re

    string_or_bracket = r'"(?:[^"\\]++|\\.)*+"|[][{}]'
    kept, start, depth = [], 0, 0
    for token in re.finditer(string_or_bracket, text):
        if token[0] in "[{":
            depth += 1
            if depth == MAX_PAYLOAD_DEPTH:
                kept.append(text[start : token.start()] + "null")
        elif token[0] in "]}":
            if depth == MAX_PAYLOAD_DEPTH:
                start = token.end()
            depth -= 1
    return "".join(kept) + text[start:]
