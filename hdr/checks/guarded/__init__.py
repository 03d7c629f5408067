"""Guarded files: those that a rule covers are compared with their accepted versions."""
