"""A tool call becomes what it reads, writes, deletes, discards and runs."""
