"""The machine's processes: which ones a command would end, and which ones a session started."""
