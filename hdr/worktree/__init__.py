"""What changed in a work tree, and who changed it."""
