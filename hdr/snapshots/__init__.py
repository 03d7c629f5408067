"""The private Git store: what each step changed, and diff, undo and fork."""
