"""Handles one event. This is the only place where the parts of hdr meet. Start at `dispatch.py`."""
