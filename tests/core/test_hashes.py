import hashlib

import pytest

from hdr.util import hashes


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_the_digest_is_the_same_before_and_after_the_change_to_openssl(algorithm, monkeypatch):
    monkeypatch.setattr(hashes, "_bytes_hashed", 0)
    for content in (b"", b"small", b"large" * 200_000, b"small"):
        assert hashes.hex_digest(algorithm, content) == hashlib.new(algorithm, content).hexdigest()
