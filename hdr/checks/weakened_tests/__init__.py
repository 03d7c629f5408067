"""The `tests` pack: tests that were deleted, skipped or lost assertions."""
