"""What `hdr diff`, `hdr undo` and `hdr fork` do with the recorded steps."""
