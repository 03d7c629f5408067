"""Filters a command's output outside a hook: for `hdr run`, and for a harness's shell prefix."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from hdr.output.filtering import MIN_CHARACTERS, filter_text, is_requested_content
from hdr.output.originals import as_bytes
from hdr.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.gate.policy_data import OutputSettings

_MASK_ONLY: OutputSettings = {"mask": True, "shorten": False, "drop": [], "keep": []}


class CommandFilter:
    """Call it with each part of the output. If the policy or the plan fails to load, it only masks."""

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
        is_content = len(text) < MIN_CHARACTERS or "\0" in text or not self.shortens
        filtered = filter_text(workspace, self._settings, text, is_content=is_content, may_use_temp=True)
        return raw if filtered.text is None else as_bytes(filtered.text)

    def preload(self) -> None:
        """Imports the code for long output while the command is still running, to save time at its end."""
        with suppress(Exception):
            if self.shortens:
                import hdr.output.shortening.shorten  # noqa: F401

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
        from hdr.policy.active import active_policy

        try:
            call = Call("", "shell", "", self.workspace.cwd, command=self._command)
            plan = plan_call(call, self.workspace, active_policy(self.workspace).programs)
        except Exception:
            return True
        return is_requested_content(plan)
