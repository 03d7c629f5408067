"""Decision records: facts about the project's files that must stay true."""
