"""Commands for people, one thin file each."""
