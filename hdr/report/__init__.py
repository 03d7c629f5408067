"""Reads the journals: reports, the card at Stop, replay and export."""
