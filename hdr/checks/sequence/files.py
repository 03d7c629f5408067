"""What part a file plays in a test run, by its path from the root."""

import os
from typing import Literal

from hdr.checks.sequence.statements import PATTERNS, is_source
from hdr.path_kinds import THIRD_PARTY_FOLDERS, is_cache

# data: any other file that the code or the tests may read, such as settings, templates and fixtures.
Part = Literal["test", "snapshot", "source", "data"]


def part_of(path: str) -> Part | None:
    """None for a file that no test depends on, such as documentation. A Rust file may hold tests as well."""
    if is_cache(path) or not set(path.split("/")).isdisjoint(THIRD_PARTY_FOLDERS):
        return None
    if is_source(path) and PATTERNS.test_path.search(path):
        return "test"
    if PATTERNS.snapshot_path.search(path) and not is_source(path):
        return "snapshot"
    if PATTERNS.irrelevant_path.search(path) and not (is_source(path) and "/docs/" in path):
        return None
    return "source" if is_source(path) else "data"


def stem_of(path: str) -> str:
    """`cart` for `src/cart.test.ts`."""
    return os.path.basename(path).partition(".")[0]


def without_tests(path: str, text: str) -> str:
    """A source file up to the tests that it holds, as one in Rust may."""
    tests = PATTERNS.inline_tests.search(text) if path.endswith(".rs") else None
    return text[: tests.start()] if tests else text
