"""Gemini CLI's profile."""

import os
from collections.abc import Iterator, Mapping

from hdr.harnesses import HarnessFacts
from hdr.harnesses.adapter import strings_in, value_at
from hdr.harnesses.gemini import transcript
from hdr.harnesses.profile import Profile
from hdr.util.jsontext import JsonObject


class GeminiProfile(Profile):
    facts = HarnessFacts("gemini")
    transcripts = transcript
    verified_version = "0.72.0"
    replaced_output = "only to mask secrets"
    shows_subagent_calls = "yes, not named"
    blocks_if_hook_is = "missing, crashing"
    project_signs = (".gemini",)
    reads_project_from_subfolder = False
    steps_left = {
        "project": [
            "Start `gemini` here and trust the folder. Until then it skips a project's hooks.",
            "Gemini CLI does not load them when started in a subdirectory; `hdr install gemini` covers that.",
        ]
    }
    event_aliases = {
        "BeforeTool": "PreToolUse",
        "AfterTool": "PostToolUse",
        "BeforeAgent": "UserPromptSubmit",
        "AfterAgent": "Stop",
    }
    allows_byte_order_mark = False
    off_options = ("--skip-trust",)
    off_variables = ("GEMINI_CLI_HOME",)
    off_switches = {"hooksConfig.enabled": False, "hooks.enabled": False, "tools.enableHooks": False}
    switch_word = "hooksConfig"

    def switches_in(self, settings: JsonObject) -> Iterator[str]:
        yield from super().switches_in(settings)
        for key in ("hooksConfig", "hooks"):
            if any("hdr" in name for name in strings_in(value_at(settings, key, "disabled"))):
                yield f"{key}.disabled"

    def trusted_folders(self, environ: Mapping[str, str]) -> list[str]:
        levels = self.read_user_file("trustedFolders.json", environ)
        parents = [os.path.dirname(path.rstrip("/")) for path in levels if levels[path] == "TRUST_PARENT"]
        return parents + [path for path in levels if levels[path] == "TRUST_FOLDER"]


PROFILE = GeminiProfile()
