"""The only owner of hdr's files."""
