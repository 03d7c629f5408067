"""Judges past calls again. Nothing in here runs a command or writes a file."""
