"""What git commands would do to the work tree, to history and to remotes."""
