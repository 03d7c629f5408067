"""Which files hold or select tests, and which reader understands them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.weakened_tests.model import Suite

# A file this large is generated, and reading it would use up a hook's time.
MOST_BYTES = 1 << 20
_JAVASCRIPT = ("js", "jsx", "ts", "tsx", "mjs", "cjs", "mts", "cts")
_TEST_FOLDERS = {"test", "tests", "__tests__"}
_FOREIGN_FOLDERS = {"node_modules", "site-packages", "vendor", "third_party", "testdata", "__fixtures__"}
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_JAVASCRIPT_SETTINGS = ("jest.config", "vitest.config", "vite.config")
# Most files of these kinds have nothing to do with tests. Those that do have one of these words.
_SIGNS = {
    "rust": (b"test",),
    "pytest_settings": (b"addopts", b"norecursedirs", b"testpaths"),
    "pytest_hooks": (b"collect", b"pytest_runtest_setup"),
    "javascript_settings": (b"IgnorePatterns", b"exclude"),
}


def language_of(path: str) -> str | None:
    """The reader of a file, given from the root, in which a test runner looks for tests or settings."""
    *folders, name = path.split("/")
    stem, _, suffix = name.rpartition(".")
    if _FOREIGN_FOLDERS.intersection(folders):
        return None
    if name in _PYTEST_SETTINGS:
        return "pytest_settings"
    if name == "conftest.py":
        return "pytest_hooks"
    if name == "package.json" or stem in _JAVASCRIPT_SETTINGS:
        return "javascript_settings"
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
    return raw is not None and any(sign in raw for sign in _SIGNS.get(language_of(path) or "", (b"",)))


def read_suite(path: str, raw: bytes | None) -> Suite | None:
    """The tests in a file: none where it is absent, and None where it cannot be understood."""
    from hdr.checks.weakened_tests.model import Suite

    if raw is None or not may_hold_tests(path, raw):
        return Suite()
    if len(raw) > MOST_BYTES:
        return None
    from importlib import import_module

    try:
        suite: Suite = import_module(f"hdr.checks.weakened_tests.{language_of(path)}").read(raw)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return suite
