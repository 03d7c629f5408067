from hdr.harnesses.opencode import transcript
from hdr.harnesses.profile import Profile

PROFILE = Profile("opencode", transcript)
