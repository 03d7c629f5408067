"""Saves files before each step and records what the step changed, in a private Git repository.

The hook calls `capture`. It has `builder` take a snapshot of the files that `git status` and
`files_not_in_status` name, read through `disk`. `comparison` turns two snapshots into a step's record.
`model` defines both, `git_store` keeps them, and `prune` removes old ones. `committed_files` reads what a
snapshot leaves to the project's commits. `file_history` indexes the records by path.
`recovery` holds `hdr diff`, `hdr undo` and `hdr fork`, and is never loaded by the hook.
"""
