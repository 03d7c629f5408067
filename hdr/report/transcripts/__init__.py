"""Readers of the histories that harnesses keep for themselves. None of them writes anything."""
