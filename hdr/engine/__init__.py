"""One function for each event. This is the only place where the parts of hdr meet."""
