"""Shortens and masks the text that a model reads."""
