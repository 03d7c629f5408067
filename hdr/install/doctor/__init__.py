"""Finds out whether hdr is really running, and why not. It changes nothing."""
