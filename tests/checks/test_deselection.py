"""Tests that another file takes out of the run."""

from textwrap import dedent, indent

import pytest

from hdr.checks.weakened_tests.deselection import Deselections
from hdr.checks.weakened_tests.languages import language_of, read_suite

APP, DB, SUM = "tests/test_app.py", "tests/db/test_rows.py", "web/src/sum.test.ts"
JEST, VITEST, LIB = "web/jest.config.js", "web/vitest.config.ts", "core/src/lib.rs"
SCRIPT = "test('adds', () => { expect(sum(1, 2)).toBe(3) })"
RUST = "#[test]\nfn adds() { assert_eq!(sum(1, 2), 3); }"
FILES = {
    APP: "def test_total():\n    assert total([]) == 0\n\n"
    "@pytest.mark.slow\ndef test_mean():\n    assert mean([2]) == 2\n",
    DB: "class TestRows:\n    def test_count(self):\n        assert count() == 0\n",
    "examples/test_demo.py": "def test_demo():\n    assert demo()\n",
    SUM: SCRIPT,
    "web/dist/sum.test.js": SCRIPT,
    "web/test/helpers.ts": "export const one = 1",
    "web/e2e/login.spec.ts": f"import {{ test }} from '@playwright/test'\n{SCRIPT}",
    LIB: "pub mod sum;\n#[cfg(test)]\nmod tests;\n",
    "core/src/tests.rs": RUST,
}


def left_out(changes, earlier=None):
    """What the changed files leave out. None removes a file."""
    old = FILES | (earlier or {})
    new = {path: dedent(text).encode() for path, text in (old | changes).items() if text is not None}
    paths = list(filter(language_of, changes))
    before = {path: read_suite(path, old[path].encode() if path in old else None) for path in paths}
    after = {path: read_suite(path, new.get(path)) for path in paths}
    return "; ".join(found.detail for found in Deselections(before, after, new.keys, new.get))


def pyproject(text):
    return {"pyproject.toml": f"[tool.pytest.ini_options]\n{text}\n"}


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        (f"-q --deselect {APP}::test_mean", "test_mean"),
        (f"--deselect={DB}::TestRows", DB),
        (f"--ignore=./{APP}", APP),
        ("--ignore tests/db/", DB),
        ("--ignore-glob=*_rows.py", DB),
        ("-k 'not total and not Rows'", f"{DB}, test_total"),
        ("-k total", f"{DB}, test_mean"),
        ("-m 'not slow'", "test_mean"),
        ("-ra --strict-markers --maxfail=1 -p no:cacheprovider", ""),
        ("--ignore=build --ignore=examples --ignore=tests/d", ""),
        ("-m 'not network'", ""),
        ("-m unit", ""),
        ("-k 'not ('", ""),
    ],
)
def test_pytests_options(options, lost):
    assert left_out(pyproject(f'addopts = "{options}"')) == lost
    assert left_out({"setup.cfg": f"[tool:pytest]\naddopts =\n    {options}\n"}) == lost


def test_pytests_folders():
    assert left_out({"tox.ini": "[pytest]\nnorecursedirs = .* build db\n"}) == DB
    assert left_out(pyproject('testpaths = ["tests/db"]'), pyproject('testpaths = ["tests"]')) == APP
    assert left_out(pyproject('testpaths = ["tests/db"]')) == ""
    assert left_out(pyproject('testpaths = ["."]'), pyproject('testpaths = ["tests"]')) == ""


def test_what_was_left_out_before_or_is_new_itself_is_not_named():
    moved = pyproject('addopts = ["--ignore", "tests/db/test_rows.py"]') | {"pytest.ini": None}
    assert left_out(moved, {"pytest.ini": "[pytest]\naddopts = --ignore=tests/db\n"}) == ""
    live = {"tests/test_live.py": "@pytest.mark.live\ndef test_live():\n    assert ping()\n"}
    assert left_out(pyproject("addopts = \"-m 'not live'\"") | live) == ""


SKIP = "item.add_marker(pytest.mark.skip(reason='flaky'))"
EACH = "for item in items:\n "


@pytest.mark.parametrize(
    ("body", "lost"),
    [
        (EACH + SKIP, f"{DB}, {APP}"),
        (f"{EACH}if item.name in BROKEN: {SKIP}", "test_mean"),
        (f"{EACH}if 'Rows' in item.nodeid: {SKIP}", DB),
        (f"{EACH}if 'slow' not in item.keywords: continue\n {SKIP}", "test_mean"),
        ("items[:] = [item for item in items if item.name != 'test_total']", "test_total"),
        (
            "if config.getoption('--slow'): return\nlater = pytest.mark.xfail()\n"
            f"{EACH}if item.get_closest_marker('slow'): item.add_marker(later)",
            "test_mean",
        ),
        (f"{EACH}if config.getoption('--quick') and 'slow' in item.keywords: {SKIP}", ""),
        (f"{EACH}if item.name == 'test_m' or 'gpu' in item.keywords: {SKIP}", ""),
        (f"{EACH}if 'db' in item.nodeid: item.add_marker(pytest.mark.db)", ""),
        (f"{EACH}if needs_gpu(item): {SKIP}", ""),
        ("items[:] = sorted(items, key=lambda item: 'slow' in item.keywords)", ""),
    ],
)
def test_a_hook_in_conftest(body, lost):
    hook = f"BROKEN = ['test_mean']\ndef pytest_collection_modifyitems(config, items):\n{indent(body, ' ')}"
    assert left_out({"tests/conftest.py": hook}) == lost


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("collect_ignore = ['test_app.py', 'setup.py']", APP),
        ("collect_ignore_glob = []\nif WINDOWS:\n    collect_ignore_glob.append('db/*')", DB),
        (
            "def pytest_ignore_collect(collection_path):\n    return collection_path.name == 'test_app.py'",
            APP,
        ),
        ("def pytest_ignore_collect(collection_path):\n    return False", ""),
        ("collect_ignore = ['setup.py', 'tests']", ""),
    ],
)
def test_files_that_conftest_ignores(text, lost):
    assert left_out({"tests/conftest.py": text}) == lost


@pytest.mark.parametrize(
    ("path", "text", "lost"),
    [
        (JEST, r"module.exports = {testPathIgnorePatterns: ['/node_modules/', 'sum\\.test\\.ts$']}", SUM),
        ("web/package.json", '{"jest": {"testPathIgnorePatterns": ["<rootDir>/src/"]}}', SUM),
        (JEST, "module.exports = {testPathIgnorePatterns: ['/dist/', '/e2e/', 'helpers', '(']}", ""),
        (JEST, "module.exports = {coveragePathIgnorePatterns: ['/src/']}", ""),
        (VITEST, "export default defineConfig({test: {exclude: [...defaults, '**/sum.test.{js,ts}']}})", SUM),
        (VITEST, "export default {test: {exclude: ['**/e2e/**', 'dist'], coverage: {exclude: ['src']}}}", ""),
        (VITEST, "export default {test: {projects: [{test: {exclude: ['src/**']}}, './other']}}", ""),
        ("web/vite.config.ts", "export default {optimizeDeps: {exclude: ['src']}}", ""),
    ],
)
def test_jest_and_vitest(path, text, lost):
    assert left_out({path: text}) == lost


def test_tests_may_move_to_a_second_configuration():
    unit = {JEST: "module.exports = {testPathIgnorePatterns: ['sum']}"}
    assert left_out(unit | {"web/jest.integration.config.js": "module.exports = {}"}) == ""


@pytest.mark.parametrize(
    ("changes", "is_lost"),
    [
        ({LIB: "pub mod sum;\n"}, True),
        ({LIB: "pub mod sum;\n// #[cfg(test)]\n// mod tests;\n"}, True),
        ({LIB: "pub mod sum;\n#[cfg(any())]\nmod tests;\n"}, True),
        ({LIB: "#[cfg(test)]\npub(crate) mod tests;\n"}, False),
        ({LIB: '#[cfg(test)]\n#[path = "tests.rs"]\nmod unit;\n'}, False),
        ({LIB: "pub mod sum;\n", "core/src/main.rs": "#[cfg(test)]\nmod tests;\n"}, False),
        ({LIB: f"#[cfg(test)]\nmod tests {{ {RUST} }}", "core/src/tests.rs": None}, False),
    ],
)
def test_a_rust_module_of_tests(changes, is_lost):
    assert left_out(changes) == "leaves out core/src/tests.rs" * is_lost


@pytest.fixture
def tested(project):
    for path, text in FILES.items():
        project.write(path, text)
    project.commit("Add tests")
    yield project
    assert project.journal("fault") == []


IGNORE = f"[pytest]\naddopts = --ignore={APP}\n"


def test_it_is_named_once_kept_through_a_stash_and_cleared(tested, agent):
    told = agent.write("pytest.ini", IGNORE).context
    assert f"In pytest.ini: --ignore {APP} leaves out tests ({APP})" in told
    assert agent.write("pytest.ini", f"{IGNORE}xfail_strict = true\n").context == ""
    agent.shell("git stash -qu")
    agent.shell("git stash pop -q")
    assert "leaves out tests" in tested.hdr("check").stdout
    agent.write("pytest.ini", "[pytest]\n")
    assert tested.journal("weakened")[-1]["status"] == "cleared"


def test_a_persons_settings_are_not_the_agents(tested, agent):
    agent.write("pytest.ini", "[pytest]\naddopts = -q\n")
    tested.write("pytest.ini", IGNORE)
    assert agent.write("pytest.ini", f"{IGNORE}xfail_strict = true\n").context == ""


def test_under_deny_it_is_refused_and_fails_a_branch(tested, agent):
    tested.policy('[packs]\ntests = "deny"\n')
    assert agent.write("pytest.ini", IGNORE).decision == "deny"
    assert agent.write(LIB, "pub mod sum;\n").decision == "deny"
    tested.write("pytest.ini", IGNORE)
    (found,) = tested.hdr_json("check", "--base", "main")["findings"]
    assert (found["id"], found["status"], found["lines"]) == ("tests.weakened", "FAIL", {"pytest.ini": 2})
