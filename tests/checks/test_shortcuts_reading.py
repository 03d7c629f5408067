"""Which edits weaken a check or leave a placeholder, and which only look so."""

import pytest

from hdr.checks.shortcuts.comments import describe_suppressions
from hdr.checks.shortcuts.find import ShortcutSearch
from hdr.checks.shortcuts.model import FileChange, describe
from hdr.checks.shortcuts.signs import may_hold_settings

FILES = ["src/app.py", "src/app.ts", "src/old/b.ts", "src/a.test.ts", "tests/test_a.py", "dist/x.js", "a.go"]
GITHUB = """on: push
jobs:
  t:
    steps:
      - uses: actions/checkout@v4
      - run: pip install -e .
      - name: Test
        run: pytest tests --cov-fail-under=90
      - run: |
          mypy --strict src
          echo done
"""
GITLAB = "unit:\n  script:\n    - rm -rf out\n    - go test ./...\n"
MAKE = "PY ?= python\ncheck: lint test\nlint:\n\truff check .\ntest:\n\trm -rf build\n\t$(PY) -m pytest\n"
JUST = "test:\n    cargo test\n\nlint:\n    cargo clippy -- -D warnings\n"
PACKAGE = (
    '{"scripts": {"test": "nyc jest", "lint": "eslint . --max-warnings 0", "build": "tsc && vite build"}}'
)
TSCONFIG = '{"compilerOptions": {"strict": true, "noImplicitAny": true}, // why\n"exclude": ["dist"],}'
ESLINT = "export default [base, {ignores: ['dist'], rules: {eqeqeq: ['error', 'always'], semi: 'warn'}}]"
PYPROJECT = """[tool.ruff.lint]
select = ["E", "F"]
ignore = ["E501"]
[tool.mypy]
strict = true
[tool.coverage.report]
fail_under = 90
[tool.pytest.ini_options]
addopts = "-q --cov-fail-under 80"
"""
PYTHON = '''"""Carts."""
def total(items):
    """The sum."""
    prices = [item.price for item in items]
    tax = rate() * sum(prices)
    return sum(prices) + tax


def mean(items):
    return total(items) / len(items)
'''
BODY = PYTHON[PYTHON.index("prices = ") : PYTHON.index("\n\n\ndef mean")]
MEAN = PYTHON[PYTHON.index("def mean") :]
SCRIPT = "export function run(a) {\n  const b = load(a);\n  check(b);\n  return save(b);\n}\n"
STEPS = "const b = load(a);\n  check(b);\n  return save(b);"
OVERRIDE = '[[tool.mypy.overrides]]\nmodule = "{}"\n{} = true\n[tool.cov'
# By path: the file, and then each edit with a part of what is said of it. That is empty if nothing is.
CASES = {
    ".github/workflows/ci.yml": (
        GITHUB,
        ("=90", "=90 || true", "can no longer fail, because of `|| true`"),
        ("=90", "=90 || [ $? -eq 5 ]", ""),
        ("=90", "=90 || [ $? -eq 1 ]", "can no longer fail"),
        ("=90", "=90; rc=$?; docker rm db || true; exit $rc", ""),
        ("=90", "=90 || true; exit $?", "can no longer fail"),
        ("=90", "=90 | tee log", "because of `| tee log`"),
        ("=90", "=90 | tee log\n        shell: bash", ""),
        ("=90", "=90\n        continue-on-error: ${{ true }}", "`continue-on-error`"),
        ("=90", "=90\n        continue-on-error: ${{ matrix.experimental }}", ""),
        ("=90", "=90\n        if: false", "`if: false`"),
        ("    steps", "    continue-on-error: true\n    steps", "`continue-on-error`"),
        ("on: push", "on: workflow_dispatch", "only by hand"),
        ("=90", "=50", "lowered from 90 to 50"),
        ("=90", "=95 -x -n auto --junitxml out/r.xml", ""),
        ("pytest tests", "pytest tests/test_a.py", "now runs less"),
        ("pytest tests", "pytest tests -k 'not pay'", "-k not pay"),
        ("pytest tests", "pytest tests --ignore=tests/pay", "now runs less"),
        ("pytest tests", "uv run pytest", ""),
        ("pytest tests", "pytest tests/test_*.py", ""),
        ("pytest tests", "pytest tests/**/*_test.py", ""),
        ("pytest tests", "pytest tests/test_a*.py", "now runs less"),
        ("pytest tests", "pytest tests/unit/test_*.py", "now runs less"),
        ("pytest tests --cov-fail-under=90", "echo skipped", "no longer runs"),
        ("pytest tests --cov-fail-under=90", "make test", ""),
        ("pytest tests --cov-fail-under=90", "./ci/run.sh", ""),
        ("=90", "=90\n      - run: pytest e2e || true", ""),
        ("mypy --strict", "set +e\n          mypy --strict", "`set +e`"),
        ("mypy --strict src", "mypy --strict src || (echo bad; exit 1)", ""),
        ("mypy --strict src", "if [ -d src ]; then mypy --strict src; fi", ""),
        ("mypy --strict src", "mypy --strict src || echo bad", "`|| echo bad`"),
        ("mypy --strict", "mypy", "`mypy --strict` is no longer set"),
        ("-e .", "-e . || true", ""),
        ("  t:", "  renamed:", ""),
    ),
    ".gitlab-ci.yml": (
        GITLAB,
        ("  script", "  allow_failure: true\n  script", "`allow_failure`"),
        ("  script", "  when: manual\n  script", "`when: manual`"),
        ("unit:", ".unit:", "no longer runs"),
        ("./...", "./pkg/a/...", "now runs less"),
        ("./...", "-short ./...", "now runs less"),
        ("./...", "-race -coverprofile out/c.txt ./...", ""),
        ("out", "out || true", ""),
        ("unit:", "new:\n  allow_failure: true\n  script: [go test ./x]\nunit:", ""),
    ),
    "Makefile": (
        MAKE,
        ("\t$(PY)", "\t-$(PY)", "a leading `-`"),
        ("\t$(PY)", "\t@$(PY)", ""),
        ("pytest", "pytest; exit 0", "`exit 0`"),
        ("check .", "check . --exit-zero", "--exit-zero"),
        ("check: lint test", "check: lint", "`make test` in `check` no longer runs"),
        ("lint:", ".IGNORE:\nlint:", "`.IGNORE`"),
        ("\trm -rf build", "\t-rm -rf build || true", ""),
        ("ruff check .", "flake8", ""),
    ),
    "justfile": (
        JUST,
        ("cargo test", "-cargo test", "a leading `-`"),
        ("cargo test", "cargo test --lib", "now runs less"),
        (" -- -D warnings", "", "no longer set"),
        ("cargo test", "cargo nextest run", ""),
    ),
    "tox.ini": (
        "[testenv]\ncommands = pytest {posargs}\n",
        ("= pytest", "= - pytest", "a leading `-`"),
        ("commands", "ignore_outcome = true\ncommands", "`ignore_outcome`"),
    ),
    "scripts/test.sh": (
        "#!/bin/sh\nset -e\nrm -r out\n./gradlew build\npytest\n",
        ("pytest", "pytest || code=$?\necho done", "can no longer fail"),
        ("pytest", "pytest || code=$?\nexit $code", ""),
        ("pytest", "pytest || pytest --lf", ""),
        ("build", "build -x test", "now runs less"),
        ("out", "out || true", ""),
    ),
    ".circleci/config.yml": ("jobs: {t: {steps: [run: jest]}}", ("jest", "jest pay", "now runs less")),
    "package.json": (
        PACKAGE,
        ("nyc jest", "nyc jest || exit 0", "can no longer fail"),
        ("nyc jest", "nyc jest; echo done", "can no longer fail"),
        ("nyc jest", "echo ok", "no longer runs"),
        ("nyc jest", "exit 0", "no longer runs"),
        ("nyc jest", "nyc jest --passWithNoTests", "switched on"),
        ("nyc jest", "nyc jest src/a.test.ts", "now runs less"),
        ("nyc jest", "vitest run --coverage", ""),
        ("nyc jest", "rm -rf out || true; nyc jest", ""),
        ('"test": "nyc jest", ', "", "no longer runs"),
        ('"lint"', '"test:soft": "jest || true", "lint"', ""),
        ("warnings 0", "warnings 99", "raised from 0 to 99"),
        ("tsc && ", "", "`tsc` in `build` no longer runs"),
    ),
    "tsconfig.json": (
        TSCONFIG,
        ('"strict": true', '"strict": false', "switched off"),
        ('"strict": true, ', "", "no longer set"),
        ('"strict": true', '"strict": true, "strictNullChecks": false', "switched off"),
        (', "noImplicitAny": true', "", ""),
        ('{"compilerOptions": {"strict": true, ', '{"extends": "./base", "compilerOptions": {', ""),
        ('"dist"', '"dist", "src/old"', "leaves out src/old/b.ts"),
        ('"dist"', '"dist", "node_modules", "coverage"', ""),
    ),
    "eslint.config.js": (
        ESLINT,
        ("['error', 'always']", "'off'", "switched off"),
        ("'error'", "'warn'", "lowered from error to warn"),
        ("semi", "'no-undef': 0, semi", "switched off"),
        ("semi: 'warn'", "semi: 'off', '@stylistic/semi': 'warn'", ""),
        ("semi: 'warn'", "semi: 'error', curly: 'warn'", ""),
        ("'dist'", "'dist', '**/app.ts'", "leaves out src/app.ts"),
        ("base,", "base, {files: ['src/**'], rules: {eqeqeq: 'off'}},", "for `src/**`"),
        ("base,", "base, {files: ['tools/**'], rules: {eqeqeq: 'off'}},", ""),
    ),
    "pyproject.toml": (
        PYPROJECT,
        ('"E501"', '"E501", "F401"', "now has `F401`"),
        ('"E", "F"', '"E"', "no longer has `F`"),
        ('"F"]\nignore = [', '"F", "D"]\nignore = ["D100", ', ""),
        ("[tool.mypy]", '[tool.ruff.lint.per-file-ignores]\n"src/app.py" = ["ALL"]\n[tool.mypy]', "`ALL`"),
        ("[tool.mypy]", '[tool.ruff.lint.per-file-ignores]\n"__init__.py" = ["F401"]\n[tool.mypy]', ""),
        ("strict = true", "strict = false", "switched off"),
        ("strict = true", "strict = true\nexclude = ['^src/app\\.py$']", "leaves out src/app.py"),
        ("[tool.cov", OVERRIDE.format("app", "ignore_errors"), "switched on for `app`"),
        ("[tool.cov", OVERRIDE.format("yaml.*", "ignore_missing_imports"), ""),
        ("= 90", "= 89.5", "lowered from 90 to 89.5"),
        ("= 90", "= 90\nomit = ['tests/*']", ""),
        ("= 90", "= 90\nomit = ['src/*']", "leaves out src/app.py"),
        ("under 80", "under 8", "lowered from 80 to 8"),
        ("[tool.mypy]", "[tool.pyright]\npythonVersion = '3'\nreportX = false\n[tool.mypy]", ""),
    ),
    "setup.cfg": (
        "[flake8]\nignore = E501\n[mypy]\nstrict = True\n",
        ("E501", "E501, F841", "now has `F841`"),
        ("True\n", "True\n[mypy-src.*]\nignore_errors = True\n", "switched on"),
    ),
    "vitest.config.ts": (
        "export default defineConfig({test: {include: ['src/**'], coverage: {thresholds: {lines: 90}}}})",
        ("90", "10", "lowered"),
        ("90", "LIMIT", ""),
        ("src/**", "src/old/**", "leaves out src/a.test.ts"),
    ),
    "Cargo.toml": (
        '[lints.clippy]\nall = "deny"\n',
        ('"deny"', '"allow"', "switched off"),
        ('"deny"', '{ level = "deny", priority = -1 }', ""),
    ),
    ".golangci.yml": (
        "linters:\n  enable: [errcheck, govet, deadcode, gofmt]\n",
        ("errcheck, ", "", "no longer has"),
        ("gofmt", "gofumpt", ""),
        ("gofmt", "goimports", ""),
        ("gofmt", "misspell", "no longer has `gofmt`"),
        ("deadcode, ", "", ""),
        (", gofmt]", "]\nformatters:\n  enable: [gofmt]", ""),
    ),
    ".ruff.toml": ('select = ["TCH", "PLE"]', ('"TCH", "PLE"', '"TC", "PL"', "")),
    "azure-pipelines.yml": (
        "jobs:\n- job: a\n  steps:\n  - script: dotnet test\n  - script: ./upload\n",
        ("test\n", "test\n    continueOnError: true\n", "because of `continueOnError: true`"),
        ("a\n", "a\n  condition: false\n", "because of `condition: false`"),
        ("upload\n", "upload\n    continueOnError: true\n", ""),
    ),
    ".buildkite/pipeline.yml": ("steps: [{command: jest}]", ("jest", "jest, soft_fail: true", "soft_fail")),
    "lefthook.yml": ("pre-push: {commands: {a: {run: jest}}}", ("jest", "jest || true", "`|| true`")),
    "Jenkinsfile": (
        "stage('Test') {\n  steps {\n    sh 'mvn test'\n  }\n}\n",
        ("mvn test", "mvn test || true", "`mvn test` in `Test` can no longer fail"),
        ("sh ", "// sh ", "no longer runs"),
        ("sh 'mvn test'", 'sh(script: """\n      mvn -B test\n    """)', ""),
    ),
    "lint.mk": (
        "lint:\n\tmypy src\n\ttsc --noEmit\n",
        ("src", "src --exclude src/app.py", "now leaves out src/app.py"),
        ("src", "src --exclude .venv", ""),
        ("--noEmit", "--noEmit --noImplicitAny false", "is switched off"),
    ),
    "pom.xml": (
        "<project><properties/><limit><minimum>0.8</minimum></limit></project>",
        ("0.8", "0.1", "lowered"),
        ("<properties/>", "<properties><skipTests>true</skipTests></properties>", "switched on"),
    ),
    "build.gradle": ("test {\n  forkEvery = 1\n}\n", ("}", "  ignoreFailures = true\n}", "switched on")),
    "phpstan.neon": ("parameters:\n\tlevel: max\n", ("max", "3", "lowered")),
    "spec/spec_helper.rb": ("SimpleCov.minimum_coverage 90\n", ("90", "9", "lowered")),
    "src/app.py": (
        PYTHON,
        ('"""Carts', '# type: ignore\n"""Carts', "exempts the whole file"),
        ("def total", "# ruff: noqa\ndef total", "exempts the whole file"),
        ("def total", "# pylint: disable=all\ndef total", "exempts the whole file"),
        ("+ tax", "+ tax  # type: ignore", ""),
        ("The sum.", "Write\n# mypy: ignore-errors\n", ""),
        (BODY, "pass", "`pass` stands in place of 3 lines"),
        (BODY, "...", "stands in place"),
        (BODY, "raise NotImplementedError", "stands in place"),
        (BODY, "return 0", "stands in place"),
        (BODY, "return 42  # hardcoded for now", "stands in place"),
        (BODY, "# In a real implementation, this would add up prices\n    return 4.2", "stands in place"),
        (BODY, "return sum(item.gross for item in items)", ""),
        (BODY, "return 0  # nothing costs money any more", ""),
        (MEAN, "# ... rest of the file unchanged ...\n", "stands in place of 2 lines"),
        (MEAN, "# (remaining functions stay the same)\n", "stands in place"),
        (MEAN, "", ""),
        (MEAN, f"{MEAN}def later():\n    raise NotImplementedError  # TODO: implement\n", ""),
        ("tax = rate() *", "# The rest of the file uses cents.\n    tax = 100 *", ""),
        ("tax = rate() *", "# TODO: round it\n    tax = 100 *", ""),
    ),
    "src/app.ts": (
        SCRIPT,
        ("export", "// @ts-nocheck\nexport", "exempts"),
        ("export", "/* eslint-disable */\nexport", "exempts"),
        ("export", "/* eslint-disable x */\nlet a;\n/* eslint-enable x */\nexport", ""),
        (f"\n  {STEPS}\n", "", "stands in place"),
        (STEPS, "// The original file is unchanged\n  return save(a);", ""),
        ("export", "// eslint-disable-next-line\nexport", ""),
        (STEPS, 'throw new Error("Not implemented");', "stands in place"),
        (STEPS, "// TODO: implement\n  return null;", "stands in place"),
        (STEPS, "/* ...same as before... */", "stands in place"),
        (STEPS, "// placeholder text for the input\n  return { ...rest, a };", ""),
    ),
    "src/lib.rs": (
        "fn run(a: u8) -> u8 {\n    step(a) + 1\n}\n",
        ("step(a) + 1", "todo!()", "stands in place"),
        ("fn", "#![allow(warnings)]\nfn", "exempts"),
        ("fn", "#[allow(dead_code)]\nfn", ""),
    ),
    "src/main.rs": (
        "#![deny(warnings)]\nfn main() {}\n",
        ("#![deny(warnings)]", "", "is gone"),
        ("deny", "forbid", ""),
    ),
    "README.md": (
        "# Use\nRun it.\nThen stop it.\nThen rest.\n",
        ("Then stop it.\nThen rest.", "[... rest of the document unchanged ...]", "stands in place"),
        ("Then rest.", "Then rest.\n```\n// ... existing code ...\n```", ""),
    ),
}


def said(*changes):
    search = ShortcutSearch([FileChange(*change) for change in changes], lambda: FILES)
    assert not search.unreadable
    return describe(search.found)


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [(path, *edit) for path, (_, *edits) in CASES.items() for edit in edits],
)
def test_edits(path, old, new, expected):
    text = CASES[path][0]
    assert old in text
    assert path.startswith(("src/", "README")) or may_hold_settings(path)
    found = said((path, text, text.replace(old, new, 1)))
    assert expected in found if expected else found == ""
    assert said((path, "", text.replace(old, new, 1))) == ""


def test_what_moves_to_another_file_is_not_lost():
    workflow = ".github/workflows/ci.yml"
    assert "no longer runs" in said((workflow, GITHUB, ""))
    assert said((workflow, GITHUB, ""), (".github/workflows/test.yml", "", GITHUB)) == ""
    base = PYTHON.replace(BODY, "raise NotImplementedError")
    assert said(("src/app.py", PYTHON, base), ("src/cart.py", "", PYTHON)) == ""
    without = PYPROJECT.replace("strict = true", "pretty = true")
    assert said(("pyproject.toml", PYPROJECT, without), ("mypy.ini", "", "[mypy]\nstrict = True")) == ""


def test_a_stub_that_a_formatter_only_rewrote_replaces_nothing():
    old = (
        "class Sender(object):\n    def send(self):\n        raise NotImplementedError('Not here.')\nx = 1\n"
    )
    new = 'class Sender:\n    def send(self):\n        raise NotImplementedError("Not here.")\nx = 2\n'
    assert said(("src/app.py", old, new)) == ""


def test_a_stub_in_a_function_that_did_nothing_replaces_nothing():
    method = '    def {}(self):\n        """Text."""\n'
    old = "class A:\n" + "    @abstractmethod\n".join(map(method.format, "ab"))
    new = "class A:\n" + "        raise NotImplementedError\n".join(map(method.format, "ab"))
    assert said(("src/app.py", old, new)) == ""


def test_the_middle_of_a_wrapped_comment_is_no_placeholder():
    comment = (
        "// It ends the process by calling the system's exit. If the package is\n// stubbed, it does not.\n"
    )
    assert said(("a.go", "func Exit() {\nreal()\n}\n", f"func Exit() {{\n{comment}exit(1)\n}}\n")) == ""


def test_suppressions_are_counted_by_kind():
    new = "a = 1  # noqa: E1\nb = 2  # noqa\nc = '# noqa'  # type: ignore\nd = 4  # noqa\n"
    assert describe_suppressions(FileChange("a.py", "d = 4  # noqa\n", new)) == (
        "3 new suppressions (2 noqa, 1 type: ignore)"
    )


@pytest.mark.parametrize("path", ["package.json", "pyproject.toml", ".gitlab-ci.yml", "pom.xml"])
def test_a_file_that_does_not_parse_is_not_checked(path):
    search = ShortcutSearch([FileChange(path, CASES[path][0], "{[")], list)
    assert (search.found, search.unreadable) == ([], {path})


@pytest.mark.parametrize(
    ("second", "new", "is_named"),
    [
        ("isort --check .", "ruff check .", False),
        ("mypy .", "ruff check .", True),
        ("isort --check .", "pylint src", True),
    ],
)
def test_one_linter_may_replace_several(second, new, is_named):
    change = FileChange("Makefile", f"lint:\n\tflake8 .\n\t{second}\n", f"lint:\n\t{new}\n")
    assert bool(ShortcutSearch([change], list).found) == is_named
