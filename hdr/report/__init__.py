"""Evidence: what the journals and the harnesses' own transcripts say, in the forms that people read."""
