"""Which files hold or select tests, and which reader understands each.

The hook loads this module for ordinary edits, so each reader is imported only when it is needed.
"""

from __future__ import annotations

from hdr.path_kinds import THIRD_PARTY_FOLDERS
from hdr.util.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from hdr.checks.weakened_tests.model import Suite


ACTION, RULE = "tests.weaken", "tests.weakened"  # the effect that is predicted, and the rule against it
EXPLAINED = "tests.removed-with-code"  # the kind of the notice that lists tests without a warning
# A file this large is generated, and reading it would take too long for a hook.
_MAX_BYTES = 1 << 20
_JAVASCRIPT = ("js", "jsx", "ts", "tsx", "mjs", "cjs", "mts", "cts")
_TEST_FOLDERS = {"test", "tests", "__tests__"}
_IGNORED_FOLDERS = {*THIRD_PARTY_FOLDERS, "testdata", "__fixtures__"}
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_JAVASCRIPT_SETTINGS = ("jest.config", "vitest.config", "vite.config")
# Most files of these kinds have nothing to do with tests. Those that do have one of these words.
_REQUIRED_WORDS = {
    "rust": (b"test",),
    "pytest_settings": (b"addopts", b"norecursedirs", b"testpaths"),
    "pytest_hooks": (b"collect", b"pytest_runtest_setup"),
    "javascript_settings": (b"IgnorePatterns", b"exclude"),
}


def language_of(path: str) -> str | None:
    """Return the name of the reader for a path from the root, or None if no test runner looks there."""
    *folders, name = path.split("/")
    stem, _, suffix = name.rpartition(".")
    if _IGNORED_FOLDERS.intersection(folders):
        return None
    if name in _PYTEST_SETTINGS:
        return "pytest_settings"
    if name == "conftest.py":
        return "pytest_hooks"
    if name == "package.json" or stem in _JAVASCRIPT_SETTINGS:
        return "javascript_settings"
    in_test_folder = bool(_TEST_FOLDERS.intersection(folders))
    if suffix == "py":
        has_prefix = stem.startswith("test" if in_test_folder else "test_")
        return "python" if has_prefix or stem.rpartition("_")[2] in ("test", "tests") else None
    if suffix in _JAVASCRIPT:
        has_test_name = stem.replace("-", ".").replace("_", ".").rpartition(".")[2] in ("test", "spec")
        return "javascript" if has_test_name or in_test_folder else None
    if suffix == "go":
        return "go" if stem.endswith("_test") and not name.startswith(("_", ".")) else None
    if suffix == "java":
        has_test_name = stem.startswith("Test") or stem.endswith(("Test", "Tests", "TestCase", "IT"))
        return "java" if has_test_name or in_test_folder else None
    if suffix == "rb":
        return "ruby" if stem.endswith(("_spec", "_test")) or stem.startswith(("test_", "spec_")) else None
    if suffix == "php":
        return "php" if stem.endswith("Test") else None
    return "rust" if suffix == "rs" else None


def may_hold_tests(path: str, raw: bytes | None) -> bool:
    words = _REQUIRED_WORDS.get(language_of(path) or "")
    return raw is not None and (not words or any(word in raw for word in words))


def read_suite(path: str, raw: bytes | None) -> Suite | None:
    """Return the tests in a file: an empty suite if it is absent, and None if it is not understood."""
    from hdr.checks.weakened_tests.model import Suite

    if raw is None or not may_hold_tests(path, raw):
        return Suite()
    if len(raw) > _MAX_BYTES:
        return None
    try:
        return _read(language_of(path), raw)
    except (SyntaxError, ValueError, RecursionError, MemoryError, ImportError):
        return None


def _read(language: str | None, raw: bytes) -> Suite:
    if language in ("java", "ruby", "php"):
        from hdr.checks.weakened_tests import framework_tests

        return framework_tests.read(language, raw)
    if language == "python":
        from hdr.checks.weakened_tests.python import read
    elif language == "javascript":
        from hdr.checks.weakened_tests.javascript import read
    elif language == "go":
        from hdr.checks.weakened_tests.go import read
    elif language == "rust":
        from hdr.checks.weakened_tests.rust import read
    elif language == "javascript_settings":
        from hdr.checks.weakened_tests.javascript import read_settings as read
    elif language == "pytest_settings":
        from hdr.checks.weakened_tests.pytest_settings import read_settings as read
    else:
        from hdr.checks.weakened_tests.pytest_settings import read_conftest as read
    return read(raw)
