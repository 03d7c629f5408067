"""What must stay true of a project, checked before a call, after it, at Stop and in CI."""
