"""Registering hdr with each harness, and checking that it runs there."""
