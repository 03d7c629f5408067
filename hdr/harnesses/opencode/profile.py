"""opencode's profile."""

from hdr.harnesses import HarnessFacts
from hdr.harnesses.opencode import transcript
from hdr.harnesses.profile import Profile


class OpencodeProfile(Profile):
    facts = HarnessFacts("opencode")
    transcripts = transcript
    verified_version = "1.19.5"
    replaced_output = "all but a tool's own error"
    uses_plugin = True
    project_signs = (".opencode", "opencode.json")
    off_options = ("--pure",)
    off_variables = ("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG")
    shell_key = "shell"


PROFILE = OpencodeProfile()
