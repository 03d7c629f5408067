"""Cursor's profile."""

from hdr.harnesses import HarnessFacts
from hdr.harnesses.profile import Profile


class CursorProfile(Profile):
    facts = HarnessFacts("cursor")
    replaced_output = "of MCP tools"
    shows_subagent_calls = "unknown"
    project_signs = (".cursor",)
    steps_left = {"project": ["Trust the workspace in Cursor. Until then it skips a project's hooks."]}
    event_aliases = {"beforeSubmitPrompt": "UserPromptSubmit"}


PROFILE = CursorProfile()
