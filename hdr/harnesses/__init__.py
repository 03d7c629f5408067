"""One file per harness: decode a payload, encode a reply."""
