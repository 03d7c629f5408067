from hdr.harnesses.profile import Profile

PROFILE = Profile("cursor")
