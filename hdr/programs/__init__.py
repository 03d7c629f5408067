"""What hdr knows of programs: the TOML files in this folder, which `schema.json` describes."""
