"""Cuts the noise out of long output. `shorten.py` is the entry point, and is loaded only for long output."""
