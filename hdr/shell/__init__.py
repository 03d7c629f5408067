"""Bash text becomes the commands that would run. Nothing here knows of policy."""
