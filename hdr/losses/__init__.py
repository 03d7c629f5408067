"""What would be lost: the facts about the repository that turn an effect into a verdict."""
