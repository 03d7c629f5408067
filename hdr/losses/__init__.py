"""Finds out, from the disk and from git, what an effect would destroy or show."""
