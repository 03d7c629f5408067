from hdr.harnesses.claude.profile import ClaudeSettingsProfile

PROFILE = ClaudeSettingsProfile("copilot")
