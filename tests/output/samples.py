"""Made-up secrets and noise. Tokens are put together here, so that no scanner finds one in the source."""

import random
import re
import string

from hdr.output.shortening.shorten import shorten

REF = "0123abcd"
NAMES = ["account", "basket", "coupon", "error_codes", "invoice", "ledger", "refund", "stock", "tax", "user"]
_CUT = re.compile(r"\[cut .*: hdr expand ([0-9a-f]{8})(?: --lines (\d+):(\d+))?\]")


def noise_of(length, alphabet=string.ascii_letters + string.digits, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


TOKEN = "ghp" + "_" + noise_of(36)


def short(text, **patterns):
    return shorten(text, REF, **patterns) or text


def cuts(text):
    """The reference and the line range of each marker."""
    return [(ref, int(first or 0), int(last or 0)) for ref, first, last in _CUT.findall(text)]


def lines(template, number, start=0):
    """`{n}` counts, `{name}` and `{word}` vary, `{ms}` is a plausible measure and `{clock}` a time."""
    chance = random.Random(start)
    return "".join(
        template.format(
            n=n,
            name=NAMES[n % len(NAMES)],
            word=noise_of(7, "ghklmnpqrstvw", n),
            ms=chance.randint(100, 400),
            clock=f"2031-03-04 10:{n // 60 % 60:02}:{n % 60:02},{chance.randint(0, 999):03}",
            percent=min(100, n * 100 // (start + number)),
            id=f"{chance.getrandbits(48):012x}",
        )
        + "\n"
        for n in range(start, start + number)
    )


NOISE = {
    "pytest": "tests/test_{name}.py::test_raises_error[{n}] \x1b[32mPASSED\x1b[0m      [{percent:3}%]",
    "layer states": "{id}: Pulling fs layer\n{id}: Waiting\n{id}: Pull complete",
    "buildkit layers": "#5 sha256:{id}{id} {n}.2MB / 400.1MB {n}.1s",
    "pytest dots": "tests/test_{name}_{n}.py ..........s........      [{percent:3}%]",
    "xdist": "t/{name}.py::test_{n} \n[gw1] [{percent:3}%] PASSED t/{name}.py::test_{n} ",
    "unittest": "test_failure_{n} (test_{name}.Case.test_failure_{n}) ... ok",
    "unittest docstrings": "test_{n} (test_{name}.Case.test_{n})\nRounds the {name} up. ... ok",
    "cargo test": "test {name}::tests::sums_{n} ... ok",
    "jest": "    ✓ throws an error for {name} {n} ({ms} ms)",
    "mocha": "\n  {name}\n    ✔ adds {n}\n    ✔ fails politely",
    "playwright": "  ✓  {n} [chromium] › e2e/{name}.spec.ts:{n}:5 › opens ({ms}ms)",
    "tap": "# Subtest: sums {n}\nok {n} - sums {n}\n  ---\n  duration_ms: 0.{ms}\n  ...",
    "go test": "=== RUN   Test{name}{n}\n--- PASS: Test{name}{n} (0.00s)",
    "googletest": "[ RUN      ] {name}.Case{n}\n[       OK ] {name}.Case{n} ({ms} ms)",
    "ctest": "      Start {n}: t{n}\n {n}/999 Test #{n}: t{n} ..........   Passed    0.01 sec",
    "surefire": "[INFO] Running a.{name}{n}Test\n[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0, "
    "Time elapsed: 0.{ms} s - in a.{name}{n}Test",
    "xctest": "Test Case '-[{name} test{n}]' started.\nTest Case '-[{name} test{n}]' passed (0.1 seconds).",
    "minitest": "CartTest#test_{name}_{n} = 0.00 s = .",
    "webpack": "<s> [webpack.Progress] {percent}% building {n}/999 entries",
    "gradle": "{name}Test > sums{n}() PASSED\n",
    "cargo build": "   Compiling {name}-sys v0.{n}.1",
    "pip": "Collecting {name}{n}\n  Downloading {name}-1.{n}-py3-none-any.whl ({ms} kB)\n"
    "     ━━━━━━━━━━━━━━━━━━━━ {ms}/{ms} kB 2.5 MB/s eta 0:00:00",
    "apt": "Get:{n} http://deb.example.org stable/main amd64 lib{name}{n} amd64 1.{n} [{ms} kB]\n"
    "Unpacking lib{name}-error{n}:amd64 (1.{n}) ...\r",
    "maven": "[INFO] Downloaded from central: https://repo.example.org/{name}/{n}.pom ({ms} kB at 9 kB/s)",
    "go modules": "go: downloading example.org/{name} v1.{n}.0",
    "cmake": "[{percent:3}%] Building C object CMakeFiles/a.dir/{name}{n}.c.o",
    "make": "cc -O2 -Wall -Werror -c -o {name}{n}.o {name}{n}.c",
    "docker": "#7 {n}.{ms} Setting up lib{name}{n} (1.{n}) ...",
    "terraform": "aws_instance.{name}[{n}]: Refreshing state... [id=i-{id}]",
    "redrawn bar": "\r{percent:3}%|████      | {n}/999\r{percent:3}%|█████     | {n}/999 [00:01<00:02]",
    "log": "{clock} INFO worker job={n} queue={name} took={ms}ms errors=0",
    "json log": '{{"time":"{clock}","level":"info","msg":"served","request":"{id}","ms":{ms}}}',
    "access log": '10.0.0.{ms} - - [04/Mar/2031:10:00:00 +0000] "GET /{name}/{n} HTTP/1.1" 200 {ms}',
    "tap titles": "# {name} rejects an invalid code\nok {n} should be equal",
    "tap files": "t/{name}{n}.t .... \nok 1 - adds\nok 2 - rounds\n1..2\nok",
    "verdict in a column": "sums {name} {n}      | PASS |\n------------------------------",
    "verdict in brackets": "tests.{name}{n}\n  Case\n    test_sums ...      [OK]",
    "ruled tasks": "TASK [prepare {name} {n}] ****************\nok: [web1]\n",
    "archiver": "  adding: src/{name}{n}.py (deflated {percent}%)",
    "bracketed steps": "[loading /modules/{name}{n}.class]",
    "named packages": "Selecting previously unselected package {word}.\nUnpacking {word} (1.{n}) ...",
    "rising bar": "[{name}] [=====>    ] {percent}%",
    "log with a spelled date": "77:M 04 Mar 2031 10:00:00.{ms} - Accepted 10.0.0.1:{n}",
    "log with a weekday": "[Tue Mar  4 10:00:00 2031] 10.0.0.1:{n} [200]: GET /",
    "log with a short hour": "9:05:00 AM [dev] page reload number {n}",
    "log of requirements": "DEBUG Identified an uncached distribution: {word}==1.{n}",
    "log with fields": "[{clock}] INFO (77): served\n    id: {n}\n    ms: {ms}",
    "numbered level": '{{"level":30,"time":{n},"msg":"served"}}',
    "counter": "imported order {n} ({ms} cents)",
}

DIAGNOSTICS = [
    "src/{name}.c:{n}:7: error: expected ';' before 'return'\n   {n} |     total = 1\n      |              ^",
    "error[E0308]: mismatched types\n  --> src/{name}.rs:{n}:5\n"
    '   |\n{n} |     "{id}"\n   |     ^^^^ expected `u32`',
    'Traceback (most recent call last):\n  File "/app/{name}.py", line {n}, in load\n'
    "    rows[{n}]\nKeyError: {n}",
    "tests/test_{name}.py::test_broken[{n}] FAILED      [{percent:3}%]",
    "not ok {n} - keeps {name}\n  ---\n  duration_ms: 0.{ms}\n  expected: {n}\n  actual: {ms}\n  ...",
    "  ● {name} › totals {n}\n\n    Expected: {n}\n    Received: {ms}\n\n"
    "      at total (src/{name}.js:{n}:9)",
    "    {name}_test.go:{n}: got {ms}, want {n}\n--- FAIL: Test{name}Broken{n} (0.00s)",
    "{clock} ERROR worker job={n} queue={name} took={ms}ms errors=0",
    "{clock} WARNING disk {n} is {percent}% full",
    "{clock} INFO worker job={n} queue={name} took={ms}ms errors=2",
    "src/{name}.ts({n},14): error TS2322: Type 'string' is not assignable to type 'number'.",
    "{name}.py:{n}:1: F401 `os` imported but never used",
    "java.lang.IllegalStateException: {id}\n\tat a.{name}.run(Shop.java:{n})\n\tat a.Main.main(Main.java:3)",
    "[ERROR] /src/{name}.java:[{n},8] cannot find symbol\n  symbol:   class Row{n}",
    "npm warn deprecated {name}@1.{n}.0: use another",
    "make: *** [Makefile:{n}: {name}] Error 1",
    '10.0.0.1 - - [04/Mar/2031:10:00:00 +0000] "GET /{name}/{n} HTTP/1.1" 503 {ms}',
    '{{"level":50,"time":{n},"msg":"served"}}',
    "[Tue Mar  4 10:00:00 2031] 10.0.0.1:{n} [404]: GET /",
    "{clock} WRN the pool has {n} slots left",
    "    ✕ applies the discount {n} ({ms} ms)",
    "test {name}::tests::broken_{n} ... FAILED",
    "Downloading {name}-{n}.whl failed: connection reset",
]
