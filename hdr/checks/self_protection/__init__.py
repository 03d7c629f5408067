"""Self-protection: an agent may not change hdr's policy, state, program or hooks."""
