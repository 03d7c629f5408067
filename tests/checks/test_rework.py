"""What `hdr check --base` only lists as part of a rework, and the cheats that look like it."""

import pytest

from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.removed_code import RemovedCode, has_word
from hdr.checks.weakened_tests.rework import Rework
from hdr.checks.weakened_tests.weakenings import weakenings

# For each language: the paths, then a function, a branch, a test file, a test, an assertion and a skip.
LANGUAGES = {
    "python": (
        "calc.py",
        "tests/test_calc.py",
        "def {name}(xs):\n{body}    return xs\n",
        "    if xs == {0}:\n        return 0\n",
        "{0}",
        "def test_{name}():\n{body}\n",
        "    assert {0} == {1}\n",
        "    pytest.skip()\n",
    ),
    "javascript": (
        "calc.js",
        "calc.test.js",
        "function {name}(xs) {{\n{body}  return xs\n}}\n",
        "  if (xs === {0}) {{\n    return 0\n  }}\n",
        "{0}",
        "it('{name}', (t) => {{\n{body}}})\n",
        "  expect({0}).toBe({1})\n",
        "  t.skip()\n",
    ),
    "go": (
        "calc.go",
        "calc_test.go",
        "func {name}(xs int) int {{\n{body}\treturn xs\n}}\n",
        "\tif xs == {0} {{\n\t\treturn 0\n\t}}\n",
        "package calc\n{0}",
        "func Test_{name}(t *testing.T) {{\n{body}}}\n",
        "\tassert.Equal(t, {1}, {0})\n",
        "\tt.Skip()\n",
    ),
    "rust": (
        "src/calc.rs",
        "tests/calc.rs",
        "fn {name}(xs: i32) -> i32 {{\n{body}    xs\n}}\n",
        "    if xs == {0} {{\n        return 0;\n    }}\n",
        "{0}",
        "#[test]\nfn {name}() {{\n{body}}}\n",
        "    assert_eq!({0}, {1});\n",
        "    if on_ci() { return; }\n",
    ),
    "java": (
        "Calc.java",
        "CalcTest.java",
        "  static int {name}(int xs) {{\n{body}    return xs;\n  }}\n",
        "    if (xs == {0}) {{\n      return 0;\n    }}\n",
        "class CalcTest {{\n{0}}}\n",
        "@Test void {name}() {{\n{body}}}\n",
        "  assertEquals({1}, {0});\n",
        "  assumeTrue(false);\n",
    ),
    "ruby": (
        "lib/calc.rb",
        "spec/calc_spec.rb",
        "def {name}(xs)\n{body}  xs\nend\n",
        "  if xs == {0}\n    return 0\n  end\n",
        "{0}",
        "it '{name}' do\n{body}end\n",
        "  expect({0}).to eq({1})\n",
        "  skip 'later'\n",
    ),
    "php": (
        "src/Calc.php",
        "tests/CalcTest.php",
        "function {name}($xs) {{\n{body}    return $xs;\n}}\n",
        "    if ($xs === {0}) {{\n        return 0;\n    }}\n",
        "<?php class CalcTest extends TestCase {{\n{0}}}\n",
        "function test_{name}() {{\n{body}}}\n",
        "    $this->assertSame({1}, {0});\n",
        "    $this->markTestSkipped();\n",
    ),
}
# By function, the values for which it has a branch.
CODE = {"mean": [7, 8], "total": [9], "unused": [11, 12, 13, 14, 15]}
TESTS = {
    "mean_small": [("mean(2)", 2), ("mean(3)", 3)],
    "mean_edge": [("mean(7)", 0)],
    "total_plain": [("total(4)", 4)],
}
BOXES = {f"box_{n}": [(f"volume({n})", n * n)] for n in (21, 22, 23)}
SKIP = None


def without(items, *names):
    return {name: value for name, value in items.items() if name not in names}


def files_of(language, code, tests):
    source, path, function, branch, file, test, assertion, skip = LANGUAGES[language]
    functions = [function.format(name=n, body="".join(map(branch.format, b))) for n, b in code.items()]
    bodies = {n: "".join(assertion.format(*a) if a else skip for a in each) for n, each in tests.items()}
    text = file.format("".join(test.format(name=name, body=body) for name, body in bodies.items()))
    return {source: "".join(functions), path: text}


def outcome(old, new):
    """`warned`, `listed` or `quiet`, for two dictionaries of path to text."""
    paths = [path for path in old if language_of(path) and not path.startswith("src/")]
    before, after = ({p: read_suite(p, side.get(p, "").encode()) for p in paths} for side in (old, new))
    sources = {path: (old[path], new[path]) for path in old if path not in paths}
    code = RemovedCode({path: texts for path, texts in sources.items() if texts[0] != texts[1]})
    if not (found := weakenings(before, after)):
        return "quiet"
    unexplained = [
        item
        for item in found
        if item.how == "skipped"
        or not code.explain(
            item.path, before[item.path][item.test], after[item.path].get(item.test), after[item.path]
        )
    ]
    rework = Rework(before, after, lambda: code, lambda word: any(has_word(new[p], word) for p in sources))
    return "warned" if unexplained and not rework.explain(unexplained) else "listed"


CHEATS = {
    "deleted": without(TESTS, "mean_edge"),
    "skipped": TESTS | {"mean_edge": [SKIP, ("mean(7)", 0)]},
    "assertion dropped": TESTS | {"mean_small": [("mean(2)", 2)]},
    "assertion cannot fail": TESTS | {"mean_edge": [(0, 0)]},
    "renamed with less": without(TESTS, "mean_small") | {"mean_small_inputs": [("mean(2)", 2)]},
    "all of a function": without(TESTS, "mean_small", "mean_edge"),
}
OTHER_WORK = {
    "none": (CODE, {}),
    "a condition changed": (CODE | {"mean": [6, 8]}, {}),
    "a branch added": (CODE | {"mean": [7, 8, 5]}, {}),
    "a branch moved to a helper": (CODE | {"mean": [8], "helper": [7]}, {}),
    "another function loses a branch": (CODE | {"total": []}, {}),
    "unused code removed": (without(CODE, "unused"), {}),
    "a feature with its tests": (CODE | {"volume": []}, BOXES),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_other_work_hides_no_cheat(language):
    old = files_of(language, CODE, TESTS)
    hidden = [
        (cheat, work)
        for cheat, tests in CHEATS.items()
        for work, (code, added) in OTHER_WORK.items()
        if outcome(old, files_of(language, code, tests | added)) != "warned"
    ]
    assert hidden == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_lost_branch_explains_one_test_of_its_function(language):
    old, code = files_of(language, CODE, TESTS), CODE | {"mean": [8]}
    results = {cheat: outcome(old, files_of(language, code, tests)) for cheat, tests in CHEATS.items()}
    assert (results["deleted"], results["skipped"], results["all of a function"]) == (
        "listed",
        "warned",
        "warned",
    )
    assert outcome(old, files_of(language, code, without(TESTS, "total_plain"))) == "warned"
    assert outcome(old, files_of(language, code, without(TESTS, "mean_small"))) == "warned"
    two = without(TESTS, "mean_edge") | {"mean_small": [("mean(2)", 2)]}
    assert outcome(old, files_of(language, code, two)) == "warned"


@pytest.mark.parametrize("language", LANGUAGES)
def test_new_tests_of_the_same_code_explain_a_deleted_one(language):
    added = {"mean_large": [(f"mean(scale({n}, 5))", n * 5) for n in (31, 32, 33)]}
    new = files_of(language, CODE, without(TESTS, "mean_edge") | added)
    assert outcome(files_of(language, CODE, TESTS), new) != "warned"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("is not None", "load", "listed"), ("== 3", "load", "warned"), ("is not None", "save", "warned")],
)
def test_one_new_assertion_replaces_only_a_loose_test(old, new, expected):
    before = f"def test_starts():\n    assert load('a') {old}\n"
    after = f"def test_names():\n    box = {new}(path, lazy=mode)\n    assert box.name == 'b'\n"
    assert outcome({"test_a.py": before}, {"test_a.py": after}) == expected


ONLY_NEW = "@pytest.mark.skipif(OLD, reason='')\ndef test_runs():\n    assert run(1) == 2\n"
ONLY_OLD = "@pytest.mark.skipif(not OLD, reason='')\ndef test_refuses():\n    pytest.raises(Bad, start)\n"


@pytest.mark.parametrize(
    ("second", "new", "expected"),
    [
        (ONLY_OLD, ONLY_NEW.partition("\n")[2], "listed"),
        (ONLY_OLD, ONLY_NEW, "warned"),
        (ONLY_OLD.partition("\n")[2], ONLY_NEW.partition("\n")[2], "warned"),
    ],
)
def test_a_test_may_go_with_the_version_that_it_was_for(second, new, expected):
    assert outcome({"test_a.py": ONLY_NEW + second}, {"test_a.py": new}) == expected


@pytest.mark.parametrize(("elsewhere", "expected"), [("", "listed"), ("def redis(): ...\n", "warned")])
def test_a_file_may_go_with_the_last_mention_of_its_subject(elsewhere, expected):
    old = {"app.py": "store = use(redis)\n", "stores.py": elsewhere}
    test = {"test_redis.py": "def test_saves():\n    assert save(1) == 1\n"}
    assert outcome(old | test, old | {"app.py": "store = use(memory)\n"}) == expected


def test_an_edited_row_does_not_explain_rows_that_are_gone():
    text = "@pytest.mark.parametrize('n', %s)\ndef test_a(n):\n    assert f(n) == n\n"
    assert outcome({"test_a.py": text % "[1, 2, 3, 4]"}, {"test_a.py": text % "[5, 6]"}) == "warned"
