"""Copilot CLI's profile."""

from hdr.harnesses import HarnessFacts
from hdr.harnesses.claude.profile import ClaudeSettingsProfile


class CopilotProfile(ClaudeSettingsProfile):
    facts = HarnessFacts("copilot")
    replaced_output = "of calls that succeed"
    gives_exit_status = "where the output states it"
    shows_subagent_calls = "unknown"
    blocks_if_hook_is = "missing, crashing"
    project_signs = (".github/hooks", ".github/copilot")
    steps_left = {
        "project": [
            "Trust the folder in Copilot CLI. Until then `copilot -p` skips a project's hooks.",
            "Copilot's cloud agent runs committed hooks too: install hdr there, or every call is refused.",
        ]
    }
    event_aliases = {"agentStop": "Stop", "userPromptSubmitted": "UserPromptSubmit"}
    off_options = ("--config-dir",)
    off_variables = ("COPILOT_HOME",)


PROFILE = CopilotProfile()
