"""Treats a command's output outside a hook, where no before-event has planned the call."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from hdr.output.store import as_bytes
from hdr.output.treat import SHORT, is_asked_for, treat_text
from hdr.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.gate.policy_data import OutputSettings

_MASK_ONLY: OutputSettings = {"mask": True, "shorten": False, "drop": [], "keep": []}


class Treatment:
    """Called with each part of the output. A fault of hdr's own never costs the command its output."""

    def __init__(self, command: str) -> None:
        self._command = command
        try:
            self.workspace = Workspace(os.getcwd(), os.environ)
        except FileNotFoundError:  # the directory was removed
            self.workspace = Workspace("/", os.environ)

    def __call__(self, raw: bytes) -> bytes:
        text = raw.decode(errors="surrogateescape")
        # The command may have written a `.env` file since the last part.
        workspace = Workspace(self.workspace.cwd, os.environ)
        is_content = len(text) < SHORT or "\0" in text or not self.shortens
        treated = treat_text(workspace, self._settings, text, is_content=is_content, may_use_temp=True)
        return raw if treated.text is None else as_bytes(treated.text)

    def prepare(self) -> None:
        """Load what long output needs while the command is still at work."""
        with suppress(Exception):
            if self.shortens:
                __import__("hdr.output.shorten")

    @property
    def shortens(self) -> bool:
        return self._settings["shorten"] and not self._shows_content

    @cached_property
    def _settings(self) -> OutputSettings:
        from hdr.policy.active import active_policy

        try:
            return active_policy(self.workspace).settings["output"]
        except Exception:
            return _MASK_ONLY

    @cached_property
    def _shows_content(self) -> bool:
        from hdr.effects.plan import plan_call
        from hdr.events import Call

        try:
            plan = plan_call(Call("", "shell", "", self.workspace.cwd, command=self._command), self.workspace)
        except Exception:
            return True
        return is_asked_for(plan)
