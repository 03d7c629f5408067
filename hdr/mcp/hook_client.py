"""Calls the hook as a harness would: one process for each event, with its own deadline and a fresh policy."""

import json
import os
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass

from hdr.events import EventKind
from hdr.harnesses import MCP_PROXY
from hdr.util.jsontext import Json
from hdr.util.text import printable

_TIMEOUT_SECONDS = 30
# -P keeps a folder named `hdr` in the project from being imported in hdr's place.
_COMMAND = (sys.executable, "-P", "-m", "hdr", "hook", "--harness", MCP_PROXY)


@dataclass(frozen=True)
class HookReply:
    """The keys are those of the plugins' protocol, in docs/harnesses.md."""

    decision: str = "pass"
    reason: str = ""
    output: str | None = None
    context: str = ""
    notice: str = ""


def tell_person(text: str) -> None:
    """Clients keep a server's standard error in their log."""
    with suppress(OSError):
        os.write(2, printable(text, keep="\n").encode(errors="replace") + b"\n")


class HookClient:
    """One session. It starts at the first call, since clients start many servers that they never use."""

    def __init__(self, folder: str) -> None:
        self._fields = {"session": str(uuid.uuid4()), "cwd": folder}
        self._has_started = False
        self._notices: set[str] = set()
        self._lock = threading.Lock()

    def send(self, event: EventKind, **fields: Json) -> HookReply:
        """If the hook gives no reply, the decision is `deny`."""
        with self._lock:
            if not self._has_started:
                self._has_started = True
                self._run("session_start", source="startup")
        return self._run(event, **fields)

    def end(self) -> None:
        if self._has_started:
            self.send("session_end")

    def _run(self, event: EventKind, **fields: Json) -> HookReply:
        try:
            done = subprocess.run(
                _COMMAND,
                input=json.dumps({**self._fields, "event": event, **fields}).encode(),
                stdout=subprocess.PIPE,
                timeout=_TIMEOUT_SECONDS,
                check=True,
                start_new_session=True,  # it finishes its record even if the client kills the proxy's group
            )
            reply = HookReply(**json.loads(done.stdout))
        except (OSError, subprocess.SubprocessError, ValueError, TypeError, RecursionError) as error:
            cause = type(error).__name__
            return HookReply(
                "deny", f"hdr's hook gave no answer ({cause}). Tell the user to run `hdr doctor`."
            )
        if reply.notice and reply.notice not in self._notices:
            self._notices.add(reply.notice)
            tell_person(reply.notice)
        return reply
