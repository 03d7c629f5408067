"""Test runs: which commands are one, and what each showed. The other checks ask here."""
