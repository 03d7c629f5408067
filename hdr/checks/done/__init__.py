"""Done checks: commands that must pass before the agent stops, and the task that adds to them."""
