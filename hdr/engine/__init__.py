"""Handles one event, by calling the other parts of hdr in order. Start at `dispatch.py`."""
