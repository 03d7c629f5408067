"""Which files hold tests, and which reader understands them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.baseline.tests.model import Suite

# A file this large is generated, and reading it would use up a hook's time.
MOST_BYTES = 1 << 20
_JAVASCRIPT = ("js", "jsx", "ts", "tsx", "mjs", "cjs", "mts", "cts")
_TEST_FOLDERS = {"test", "tests", "__tests__"}
_FOREIGN_FOLDERS = {"node_modules", "site-packages", "vendor", "third_party", "testdata", "__fixtures__"}


def language_of(path: str) -> str | None:
    """The language of a file, given from the root, in which a test runner would look for tests."""
    *folders, name = path.split("/")
    stem, _, suffix = name.rpartition(".")
    if _FOREIGN_FOLDERS.intersection(folders):
        return None
    in_test_folder = bool(_TEST_FOLDERS.intersection(folders))
    if suffix == "py":
        named = stem.startswith("test_") or stem.endswith(("_test", "_tests")) or stem in ("test", "tests")
        return "python" if named or (in_test_folder and stem.startswith("test")) else None
    if suffix in _JAVASCRIPT:
        named = stem.replace("-", ".").replace("_", ".").rpartition(".")[2] in ("test", "spec")
        return "javascript" if named or in_test_folder else None
    if suffix == "go":
        return "go" if stem.endswith("_test") and not name.startswith(("_", ".")) else None
    return "rust" if suffix == "rs" else None


def may_hold_tests(path: str, raw: bytes | None) -> bool:
    """A cheap look, since any Rust file can hold tests and most do not."""
    return raw is not None and (b"test" in raw or not path.endswith(".rs"))


def read_suite(path: str, raw: bytes | None) -> Suite | None:
    """The tests in a file: none where it is absent, and None where it cannot be understood."""
    from hdr.baseline.tests.model import Suite

    if raw is None or not may_hold_tests(path, raw):
        return Suite()
    if len(raw) > MOST_BYTES:
        return None
    from importlib import import_module

    try:
        suite: Suite = import_module(f"hdr.baseline.tests.{language_of(path)}").read(raw)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return suite
