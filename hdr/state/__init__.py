"""Reads and writes the files that hdr keeps under `$XDG_STATE_HOME/hdr`."""
