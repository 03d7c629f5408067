"""Hashes, without the cost of `hashlib` where there is little to hash.

Importing `hashlib` loads OpenSSL, which takes a tenth of a short hook. Python's own implementations load at
once and run several times slower, so they are used until a process has hashed a few hundred kilobytes.
"""

import sys

_BYTES_BEFORE_OPENSSL = 400_000
_BUILT_IN_MODULES = {"sha1": "_sha1", "sha256": "_sha2" if sys.version_info >= (3, 12) else "_sha256"}
_bytes_hashed = 0


def hex_digest(algorithm: str, content: bytes) -> str:
    """`algorithm` is `sha1` or `sha256`."""
    global _bytes_hashed
    _bytes_hashed += len(content)
    try:
        module = __import__(
            _BUILT_IN_MODULES[algorithm] if _bytes_hashed < _BYTES_BEFORE_OPENSSL else "hashlib"
        )
    except ImportError:  # some builds of Python leave its own implementations out
        module = __import__("hashlib")
    return str(getattr(module, algorithm)(content).hexdigest())
