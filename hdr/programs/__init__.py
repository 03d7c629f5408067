"""What hdr knows of programs: the TOML files in this folder. The schema of policies describes their keys."""
