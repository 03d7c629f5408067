"""`hdr compare`: two sessions side by side."""
