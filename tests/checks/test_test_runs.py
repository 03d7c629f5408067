"""Which commands are test runs, and what their exit status and output show."""

import pytest

from hdr.checks.done.commands import required_runs
from hdr.checks.test_runs.outcome import EndedCommands
from hdr.events import Call, Result
from tests.project import Project

PYTEST = "....\n4 passed in 0.12s\n"
JEST = "Test Suites: 2 passed, 2 total\nTests:   9 passed, 9 total\nSnapshots: 0 total\nTime:    1.4 s\n"
GO = "ok  \texample.com/a\t0.01s\n?   \texample.com/b\t[no test files]\n"
CARGO = "test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n"
# For each runner: a command, the end of a passing run, that of a failing one, and what failed.
RUNNERS = [
    (
        "uv run python -m pytest",
        "\x1b[32m===== 4 passed, 1 skipped, 2 warnings in 61.20s (0:01:01) =====\x1b[0m",
        "FAILED tests/test_a.py::TestA::test_b[1] - assert 2 == 3\n1 failed, 3 passed in 0.12s",
        (["test_b"], ["tests/test_a.py"]),
    ),
    (
        "python3 -m unittest",
        "Ran 2 tests in 0.001s\n\nOK (skipped=1)",
        'FAIL: test_b (a.A.test_b)\n  File "/p/test_a.py", line 4\n\nFAILED (failures=1)',
        (["test_b"], ["/p/test_a.py"]),
    ),
    (
        "npx jest",
        JEST,
        "FAIL src/a.test.ts\n  ● cart › adds\nTests: 1 failed, 1 total",
        (["adds"], ["src/a.test.ts"]),
    ),
    (
        "pnpm exec vitest run",
        " Test Files  1 passed (1)\n      Tests  7 passed | 1 skipped (8)\n   Duration  324ms",
        " FAIL  a.test.ts > cart > adds\n Test Files  1 failed (1)\n      Tests  1 failed | 6 passed (7)",
        (["adds"], ["a.test.ts"]),
    ),
    ("npx mocha", "  3 passing (5ms)\n\n", "    1) adds\n  3 passing (5ms)\n  1 failing\n", (["adds"], [])),
    (
        "node --test",
        "ℹ tests 2\nℹ pass 2\nℹ fail 0\nℹ cancelled 0\nℹ skipped 0",
        "✖ adds (1.2ms)\nℹ pass 1\nℹ fail 1\nℹ cancelled 0",
        (["adds"], []),
    ),
    (
        "bun test",
        " 6 pass\n 0 fail\n 25 expect() calls\nRan 6 tests across 1 file. [75.00ms]",
        "(fail) cart > adds [0.3ms]\n 5 pass\n 1 fail\nRan 6 tests across 1 file.",
        (["adds"], []),
    ),
    ("deno test", "ok | 2 passed | 0 failed (4ms)", "FAILED | 1 passed | 1 failed (4ms)", ([], [])),
    (
        "go test ./...",
        GO,
        "--- FAIL: TestA (0.00s)\n    a_test.go:9: got 2\nFAIL",
        (["TestA"], ["a_test.go"]),
    ),
    (
        "cargo +nightly test",
        CARGO,
        "test tests::adds ... FAILED\ntest result: FAILED. 2 passed; 1 failed;",
        (["adds"], []),
    ),
    (
        "./mvnw -B test",
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n[INFO] ---",
        "[ERROR]   CartTest.totals:9 expected: <3> but was: <2>\n[INFO] BUILD FAILURE",
        (["totals"], ["CartTest"]),
    ),
    (
        "./gradlew :app:test",
        "BUILD SUCCESSFUL in 2s",
        "CartTest > totals() FAILED\nBUILD FAILED in 2s",
        (["totals"], ["CartTest"]),
    ),
    (
        "bundle exec rspec",
        "3 examples, 0 failures, 1 pending",
        "3 examples, 1 failure\nrspec ./spec/a_spec.rb:4 # Cart adds",
        ([], ["./spec/a_spec.rb"]),
    ),
    (
        "bundle exec rake test",
        "3 runs, 5 assertions, 0 failures, 0 errors, 0 skips",
        "CartTest#test_adds [test/cart_test.rb:6]:\n3 runs, 5 assertions, 0 failures, 1 errors, 0 skips",
        (["test_adds"], ["test/cart_test.rb"]),
    ),
    (
        "php vendor/bin/phpunit",
        "OK (3 tests, 5 assertions)",
        "1) App\\CartTest::testAdds\nFAILURES!\nTests: 3, Assertions: 5, Failures: 1.",
        (["testAdds"], ["CartTest"]),
    ),
    (
        "dotnet test",
        "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3",
        "  Failed App.CartTests.Adds [4 ms]\nFailed!  - Failed:     1, Passed:     2",
        (["Adds"], []),
    ),
    ("npm run -s test:unit", JEST, "Tests:       1 failed, 8 passed, 9 total", ([], [])),
    ("make lint test", PYTEST, PYTEST + "make: *** [Makefile:4: test] Error 1", ([], [])),
    ("bash scripts/run_tests.sh", PYTEST, "2 errors in 0.10s", ([], [])),
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Project.create(tmp_path_factory.mktemp("runs")).workspace()


def ended(workspace, command, output="", status=0):
    return EndedCommands(
        workspace, Call("1", "shell", "Bash", workspace.root, command), Result(output, status)
    )


@pytest.mark.parametrize("command, passing, failing, named", RUNNERS, ids=[row[0] for row in RUNNERS])
def test_each_runners_summary_is_read_through_a_pipe(workspace, command, passing, failing, named):
    piped = f"{command} 2>&1 | tail -20"
    assert ended(workspace, piped, passing).of_tests().status == "passed"
    assert ended(workspace, piped, "").of_tests().status == "unknown"
    failed = ended(workspace, piped, failing).of_tests()
    assert (failed.status, (failed.tests, failed.files)) == ("failed", named)
    assert [ended(workspace, command, "", status).of_tests().status for status in (0, 1)] == [
        "passed",
        "failed",
    ]


@pytest.mark.parametrize(
    "command",
    [
        *["pytest --version", "pytest --collect-only -q", "npx jest --listTests", "cargo test --no-run"],
        *[
            "pip install pytest",
            "npm install test-utils",
            "npm ci",
            "npm run build",
            "cargo check",
            "ruff check",
        ],
        *[
            "test -f a",
            "git commit -m 'npm test'",
            "make latest",
            "go run ./test",
            "./contest.sh",
            "node app.js",
        ],
    ],
)
def test_what_is_no_test_run(workspace, command):
    assert ended(workspace, command, status=1).of_tests() is None


@pytest.mark.parametrize(
    "command, output, status, shown",
    [
        ("cd app && pytest", "ImportError", 2, "failed"),
        ("pytest", "command not found", 127, None),
        ("ruff check && pytest", "Found 1 error.", 1, "unknown"),
        ("pytest && git push", PYTEST + "rejected", 1, "passed"),
        ("pytest", PYTEST, None, "passed"),
        ("npm test", 'npm error Missing script: "test"', 1, None),
        ("make check", "a.py:1: unused import", 2, None),
        ("pytest &", "", 0, "unknown"),
        ("npm test", "Tests: 1 failed, 1 total", 0, "failed"),
        ("make check", "", 0, "unknown"),
        ("make", PYTEST, 0, "passed"),
        ("python test_idea.py", "NameError", 1, None),
        ("node cart.test.js", "AssertionError [ERR_ASSERTION]: 2 == 3", 1, "failed"),
        ("python test_cart.py", "", 0, "unknown"),
        ("python test_a.py", "FAILED (failures=1)", 1, "failed"),
        ("gh run view --log", "1 failed in 2s", 0, "unknown"),
        ("git commit -m x", PYTEST, 0, "unknown"),
    ],
)
def test_status_and_output_together(workspace, command, output, status, shown):
    outcome = ended(workspace, command, output, status).of_tests()
    assert (outcome and outcome.status) == shown


@pytest.mark.parametrize(
    "command, output, counts",
    [
        ("pytest | tail -1", "4 passed in 0.1s", True),
        ("pytest 2>&1 | tee log | tail -n 2", PYTEST, True),
        ("pytest | head -50", PYTEST, True),
        ("pytest | grep -E 'passed|failed'", "4 passed in 0.1s", True),
        ("pytest > log 2>&1; tail -2 log", PYTEST, True),
        ("pytest || true", PYTEST, True),
        ("pytest; git status", PYTEST + "On branch main", True),
        ("pytest | tail -2; ruff check | tail -1", PYTEST + "Found 2 errors.", True),
        ("npm test | tail -4; echo done", JEST + "done", True),
        ("go test ./... | tail -20", GO, True),
        ("cargo test | tail -1", CARGO, True),
        ("ruff check | tail -1", "All checks passed!", True),
        ("mypy . | tail -1; pytest | tail -2", "Success: no issues found in 3 source files\n" + PYTEST, True),
        ("timeout 60 pytest | tail -1", "4 passed in 0.1s", True),
        ("timeout 60 cargo test | tail", "running 3 tests\n" + CARGO, True),
        ("pytest; echo exit=$?", PYTEST + "exit=0", True),
        ("pytest; echo exit=$?", PYTEST + "exit=1", False),
        ("timeout -s INT 60 pytest | tail -1", "4 passed in 59.9s", False),
        ("timeout 60 go test ./... | tail", GO, False),
        ("timeout 60 cargo test | tail", CARGO + "\nrunning 2 tests\ntest a ... ok", False),
        ("pytest | tail", PYTEST + "Fatal Python error: Segmentation fault", False),
        ("python -m unittest | tail", "Ran 2 tests in 0.0s\n\nOK (skipped=2)", False),
        ("rspec | tail", "3 examples, 0 failures\nLine coverage (5%) is below the expected minimum", False),
        ("playwright test | tail", "a\n\n  3 passed (2s)\n  1 error was not a part of any test", False),
        ("mvn test -Dmaven.test.failure.ignore | tail -1", "[INFO] BUILD SUCCESS", False),
        ("pytest | head -2", PYTEST, False),
        ("pytest | grep -v failed", PYTEST, False),
        ("pytest | grep -o '[0-9]* passed.*'", "4 passed in 0.1s", False),
        ("pytest | sed 's/1 failed, //'", PYTEST, False),
        ("pytest | tail -c 17", "4 passed in 0.1s", False),
        ("pytest | tail -2", "4 skipped in 0.1s", False),
        ("pytest | tail -2", "4 passed, 1 error in 0.1s", False),
        ("pytest | tail -3", "!!!!! KeyboardInterrupt !!!!!\n4 passed in 0.1s", False),
        ("pytest --cov | tail -1", "4 passed in 0.1s", False),
        ("pytest --cov | tail -20", "FAIL Required test coverage of 90% not reached\n" + PYTEST, False),
        ("pytest > /dev/null; echo '4 passed in 0.1s'", PYTEST, False),
        ("true || pytest; echo '4 passed in 0.1s'", PYTEST, False),
        ("true || pytest; cat old.log", PYTEST, False),
        ("pytest >> log; tail -2 log", PYTEST, False),
        ("pytest | tail -1; pytest other | tail -2", "Killed by a plugin\n" + PYTEST, False),
        ("tsc | tail -1; pytest | tail -2", PYTEST, False),
        ("ruff check | tail -1; pytest | tail -2", PYTEST, False),
        ("jest | tail -3", JEST.partition("\n")[2], False),
        ("npm test | tail", JEST + "src/a.ts(1,1): error TS2304", False),
        ("npm test --workspaces | tail -4", JEST, False),
        ("go test ./... | tail -2", GO, False),
        ("cargo test --no-fail-fast | tail -1", CARGO, False),
        ("./test.sh | tail -2", PYTEST, False),
        ("mocha | tail -1", "  3 passing (5ms)\n  1 failing", False),
    ],
)
def test_a_hidden_status_counts_only_if_no_failure_can_be_hidden_too(workspace, command, output, counts):
    run = next(run for run in required_runs(workspace, command) if run.opaque)
    assert (ended(workspace, command, output).of_run(run).status == "passed") == counts


def test_a_short_tail_may_hide_too_little_coverage_that_the_settings_forbid(tmp_path):
    settings = {"pytest.ini": "[pytest]\naddopts = --cov\n", ".coveragerc": "[report]\nfail_under = 90\n"}
    workspace = Project.create(tmp_path, settings).workspace()
    runs = [("pytest | tail -2", PYTEST), ("pytest | tail -20", PYTEST), ("cargo test | tail -1", CARGO)]
    assert [ended(workspace, *run).of_tests().status for run in runs] == ["unknown", "passed", "passed"]
