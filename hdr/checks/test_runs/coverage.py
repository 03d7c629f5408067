"""Whether a project's settings can fail a test run on too little coverage."""

import re
from contextlib import suppress

from hdr.util.paths import read_bytes

_SETTINGS = """pyproject.toml pytest.ini pytest.toml setup.cfg tox.ini .coveragerc Makefile package.json
    jest.config.js jest.config.cjs jest.config.mjs jest.config.ts jest.config.json""".split()
_MEASURES = re.compile(rb"--cov|collectCoverage\W+true")
_HAS_MINIMUM = re.compile(rb"fail[-_]under|coverageThreshold")


def requires_coverage(folders: set[str]) -> bool:
    settings = b""
    for path in [f"{folder}/{name}" for folder in folders for name in _SETTINGS]:
        with suppress(OSError):
            settings += read_bytes(path) or b""
    return bool(_MEASURES.search(settings) and _HAS_MINIMUM.search(settings))
