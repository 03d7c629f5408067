import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdr.output.shortening import patterns
from hdr.output.shortening.shorten import shorten
from hdr.output.shortening.terminal import screen_lines
from hdr.output.shortening.verify import first_lost_line
from hdr.util.escape_codes import strip_codes
from tests.output.samples import DIAGNOSTICS, NAMES, NOISE, REF, cuts, lines, short

LOG = NOISE["log"]


@pytest.mark.parametrize("template", NOISE.values(), ids=NOISE)
def test_each_shape_of_noise_shrinks_to_a_tenth(template):
    text = lines(template, 400) + "400 passed in 2.1s\n"
    result = short(text)
    assert len(result) < len(text) / 10
    assert result.endswith("400 passed in 2.1s\n")


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(NOISE.values())), st.integers(0, 70), st.sampled_from(DIAGNOSTICS)),
        min_size=1,
        max_size=6,
    )
)
def test_no_planted_diagnostic_is_lost_in_noise(parts):
    text, planted = lines(LOG, 600), []
    for at, (noise, amount, diagnostic) in enumerate(parts, 1):
        planted.append(lines(diagnostic, 1, start=at * 1000 + amount))
        text += lines(noise, amount, start=at * 100) + planted[-1]
    text += lines(parts[0][0], 40)
    result = shorten(text, REF)
    assert result is not None, "the verifier had to step in"
    assert [block for block in planted if block not in result] == []


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*"\r\n\n\b\x1b[;12AKJm ", "\x1b[2A", "\x1b[K", "error: x", "✓ a\n" * 50, "\ud800"])
    )
)
def test_any_text_comes_back_smaller_or_not_at_all(pieces):
    text = "".join(pieces)
    result = shorten(text, REF)
    assert result is None or (len(result) <= len(text) and first_lost_line(text, result) is None)


@pytest.mark.parametrize("diagnostic", DIAGNOSTICS)
def test_hundreds_of_like_diagnostics_all_stay(diagnostic):
    block = lines(diagnostic, 300)
    assert block in shorten(lines(LOG, 3000) + block + lines(NOISE["jest"], 50), REF)


def test_markers_account_for_every_line():
    text = lines(NOISE["pip"], 30) + "a remark\n" + lines(NOISE["tap"], 40) + lines(LOG, 90) + "done\n"
    original, rebuilt = text.split("\n"), []
    for line in short(text).split("\n"):
        rebuilt += [kept for _, first, last in cuts(line) for kept in original[first - 1 : last]] or [line]
    assert len(cuts(short(text))) >= 3
    assert rebuilt == original


def test_a_marker_gives_the_size_and_no_verdict():
    text = lines("test case_{n:03} ... ok", 100) + "Segmentation fault\n"
    assert short(text) == (
        "test case_000 ... ok\n"
        f"[cut 97 test lines, 2.0 KB: hdr expand {REF} --lines 2:98]\n"
        "test case_098 ... ok\ntest case_099 ... ok\nSegmentation fault\n"
    )


@pytest.mark.parametrize(
    ("template", "rare"),
    [
        (LOG, "2031-03-04 10:00:00,000 INFO worker leader changed to node-3"),
        (LOG, "2031-03-04 10:00:00,000 INFO worker job=7 queue=tax took=90000ms errors=0"),
        ("{clock} INFO job={n} state=done", "2031-03-04 10:00:00,000 INFO job=7 state=stalled"),
        ("{clock} INFO job={n} exit 0", "2031-03-04 10:00:00,000 INFO job=7 exit 137"),
        ("{clock} INFO copied {ms} rows", "2031-03-04 10:00:00,000 INFO copied 0 rows"),
        ("step {n} loss=0.{ms}", "step 200 loss=nan"),
        ("step {n} loss=0.{ms}", "step 200 loss=71.5"),
        ("Processing {name}-{n}.csv", "Processing stopped"),
        ("Processing {name}-{n}.csv", "Processing tax-9.csv (skipped by quota)"),
        ("Processing job {n} state=done", "Processing job 7 state=held"),
        (NOISE["cargo build"], "   Compiling without the optimiser, which is slow"),
        (NOISE["jest"], "using the fallback database"),
        (NOISE["jest"], "    ○ skipped rounds up"),
        (NOISE["jest"], "    ✓ pays (retry #1)"),
        (NOISE["tap titles"], "# the title of a test with no verdict"),
        (NOISE["ruled tasks"], "changed: [web1]"),
        ("checking for {name}{n}.h... yes\nchecking for lib{n}... yes", "checking for zlib.h... no"),
        (NOISE["go test"], "=== RUN   TestThatHangs"),
        (NOISE["xdist"], "t/tax.py::test_that_hangs "),
        (NOISE["pytest dots"], "tests/test_tax.py ....F...      [ 50%]"),
        (NOISE["tap"], "ok 7 - later # SKIP no database"),
        ("{clock} INFO app.go:12 served {n}", "2031-03-04 10:00:00,000 INFO app.go:77 served 1"),
    ],
)
def test_what_is_rare_stays(template, rare):
    text = f"{lines(template, 200)}{rare}\n{lines(template, 200, start=201)}"
    result = short(text)
    assert rare in result.split("\n")
    assert len(result) < len(text) / 5


@pytest.mark.parametrize(
    "text",
    [
        lines("{n},{name},{ms},{clock}", 300),
        lines("{n}\t{name}\t{ms}", 300),
        lines("| {n} | {name} | {ms} |", 300),
        lines("order {n}     {ms}     open", 300),
        lines("{ms}", 300),
        lines("src/{name}/file_{n}.py", 300),
        lines("- id: {n}\n  name: user{n}\n  active: true", 300),
        lines("record {n} is invalid", 300),
        lines("seed {ms} scored 0.{ms}", 100),
        json.dumps([{"id": n, "cents": n * 7} for n in range(300)], indent=2),
        "--- a/log\n+++ b/log\n@@ -1,200 +1,201 @@\n" + lines(" " + LOG, 200) + "+one more\n",
        lines("{n},INFO,{clock},job finished,{ms}", 300),
        lines("{n}|INFO|{clock}|job finished|{ms}", 300),
        lines("│ {n} │ INFO │ job finished │", 300),
        lines("{n}    INFO   job finished  {ms}", 300),
        "level  message\n-----  -------\n" + lines("INFO   job {n} finished", 300),
        "at\tlevel\tcents\n" + lines("{clock}\tINFO\t{ms}", 300),
        "level  cents\n" + lines(" INFO    {ms}", 300),
        "[\n" + lines('{{"level":"INFO","msg":"job {n}"}},', 300) + "]\n",
        lines('{{"id": {n}, "level": "info"}}', 300),
        json.dumps([{"a": 0, "b": None}] * 200, indent=2),
        lines("[0, 0, 0, 0]", 300),
        lines("INSERT INTO log VALUES ({n}, 'INFO');", 300),
        lines('<row id="{n}" level="INFO"/>', 300),
        lines("Event(id={n}, level=INFO)", 300),
        lines("SERVICE_{n}_LEVEL=INFO", 300),
        lines("{clock} tax {ms}", 300),
        lines("GET /api/{n} {ms}", 300),
        lines("{name} ████████ {ms}", 300),
        "".join(f"disk {n} [########    ] {n * 37 % 100}%\n" for n in range(300)),
        lines(" [0. 0. 0. 0.]", 300),
        lines("Fixing src/{word}.py", 300),
        lines("Checking {name}{n}.csv: {ms} rows", 100),
        lines("[{n}/100] {name} score=0.{ms}", 100),
        lines("customer {n} owes {ms} cents", 300),
        lines("✓ table {n} has {ms} rows", 300),
        lines("  Applying shop.{n}_{name}... OK", 300),
        lines("{clock} INFO epoch {n} loss=0.{ms}", 30),
        "error: these rows were refused:\n" + lines("order {n} of the day", 100),
    ],
    ids=lambda text: text[:20],
)
def test_data_is_not_noise(text):
    assert shorten(text, REF) is None


def test_the_last_of_a_kind_stays_for_its_final_figures():
    text = lines("{clock} INFO epoch {n} loss=0.{ms}", 200)
    assert text.splitlines()[-1] in shorten(text + "saving\nsaved\nclosing\nclosed\n", REF)


def test_a_failing_tests_title_stays_though_its_first_checks_pass():
    passing = lines(NOISE["tap titles"], 50)
    failing = "# totals the cart\nok 1 should be equal\nnot ok 2 should be equal\n"
    assert "# totals the cart\n" in shorten(passing + failing + passing, REF)


def test_a_log_entry_with_a_rare_field_stays_whole():
    usual = lines(NOISE["log with fields"], 100)
    rare = "[2031-03-04 11:00:00,000] INFO (77): served\n    id: 55\n    via: the fallback\n"
    assert rare in shorten(usual + rare + usual, REF)


def test_the_entry_before_an_error_stays_whole():
    usual = lines(NOISE["log with fields"], 100)
    end = lines(NOISE["log with fields"] + "\n[{clock}] ERROR (77): refused", 1, start=100)
    assert end in shorten(usual + end + usual, REF)


def test_a_runaway_row_is_counted():
    assert "4,999 repeats of the line above" in short('{"ready": false}\n' * 5000)


@pytest.mark.parametrize(
    "piece", [" ", "a", "a ", "a  ", "1", "1,", "|", "│ ", "-", "-- ", ".", "*", "<a", "[", "a="]
)
def test_a_long_line_of_one_fragment_does_not_stall_the_shapes(piece):
    text = "".join(f"{piece * size}?\n\n" for size in (1200, 1300, 100_000)) + lines(NOISE["jest"], 1500)
    assert shorten(text, REF) is not None


def test_log_lines_that_differ_in_a_name_are_alike():
    users = [first + second for first in NAMES for second in NAMES]
    text = "".join(f"10:00:00 INFO signed in user={user} by password\n" for user in users)
    rare = "10:00:00 INFO signed in user=root by override\n"
    result = short(text + rare + text)
    assert rare in result
    assert len(result) < len(text) / 5


def test_a_storm_of_one_warning_is_counted_and_every_error_stays():
    text = lines("{clock} WARNING connection refused\n{clock} INFO trying again in {ms} ms", 300)
    result = short(text)
    assert result.count("connection refused") == 3
    assert "297 repeating a diagnostic above" in result
    assert short(text.replace("WARNING", "ERROR")).count("connection refused") == 300


def test_a_repeated_warning_is_counted_unless_its_heading_gives_its_place():
    located = lines("lib/a.py:3: DeprecationWarning: old\n  old()\nstep {n} done", 300)
    assert short(located).count("lib/a.py:3: DeprecationWarning: old\n  old()\n") == 3
    problems = "".join(
        f"  {line}:7  error  'spare' is assigned a value but never used\n" for line in range(1, 6)
    )
    assert shorten(lines("src/{name}{n}.js\n" + problems, 50), REF) is None


def test_a_recursion_keeps_one_round_and_its_end():
    cycle = '  File "a.py", line 2, in f\n    g()\n  File "a.py", line 5, in g\n    f()\n'
    text = f"Traceback (most recent call last):\n{cycle * 400}RecursionError: too deep\n"
    assert short(text) == (
        f"Traceback (most recent call last):\n{cycle}"
        f"[cut 399 repeats of the 4 lines above, 28.7 KB: hdr expand {REF} --lines 6:1601]\n"
        "RecursionError: too deep\n"
    )


def test_library_candidates_leave_their_locations():
    note = (
        "/usr/include/c++/12/ostream:{n}:7: note: candidate: 'std::ostream& operator<<(" + "T, " * 40 + ")'\n"
        "  {n} |       operator<<(long __n)\n      |       ^~~~~~~~"
    )
    own = "shop.h:4:6: note: candidate: 'void operator<<(int, Row)'\n"
    text = f"a.cpp:10:15: error: no match for 'operator<<'\n{lines(note, 40, start=100)}{own}"
    result = short(text)
    assert len(result) < len(text) / 4
    assert own in result
    assert all(f"/usr/include/c++/12/ostream:{n}" in result for n in range(100, 140))


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("1%\r50%\r100%\r\nend", "100%\nend"),
        ("half\r", "half"),
        ("wait |\b/\b-\bdone", "wait done"),
        ("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"),
        ("a 1\nb 1\n\x1b[2Aa 2\r\x1b[2Bend", "a 2\nb 1\nend"),
        ("keep\nx\ny\n\x1b[2F\x1b[Jnew", "keep\nnew"),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("first\n\x1b[2J\x1b[Hsecond", "first\nsecond"),
        ("10%\rerror: disk full\r20%\n", "error: disk full\n20%\n"),
        ("  an invalid code: \r✔ an invalid code: 3ms\n", "✔ an invalid code: 3ms\n"),
        ("a.py:3: odd\n\x1b[1A\x1b[2Kfine\n", "a.py:3: odd\nfine\n"),
    ],
)
def test_the_screen_shows_the_last_state_and_every_diagnostic(written, seen):
    assert "\n".join(screen_lines(written)[0]) == seen


def test_a_finished_bar_keeps_its_result():
    epoch = "\repoch {n}:  50%|█████     | 5/10 [loss=9.9]\repoch {n}: 100%|██████████| 10/10 [loss=0.{ms}]"
    text = lines(epoch, 30)
    result = short(text)
    assert result.count("100%") == 30
    assert "50%" not in result


def test_a_projects_patterns_drop_and_keep():
    chatter = lines("the {name} plugin says hello\nlib/{name}.py:{n}: DeprecationWarning: old\nrow {id}!", 40)
    text = chatter + lines(LOG, 200)
    result = short(text, drop=["says hello$", "DeprecationWarning"], keep=["job=77 "])
    assert "hello" not in result
    assert "Deprecation" not in result
    assert "80 scattered dropped lines" in result
    assert "job=77 " in result
    assert "job=78 " not in result


@pytest.mark.parametrize("diagnostic", DIAGNOSTICS[:8])
def test_a_drop_pattern_cannot_hide_an_error(diagnostic):
    block = lines(diagnostic, 1)
    result = shorten(lines(LOG, 100) + block + lines(LOG, 100) + "1 failed, 9 passed\n", REF, drop=["."])
    assert block in result
    assert "1 failed, 9 passed" in result


@pytest.mark.parametrize(
    "needed",
    [
        "a.c:3:1: error: no",
        "\x1b[31mFAILED\x1b[0m t.py::test_a",
        "not ok 3 - ok then",
        "  ✕ totals",
        "KeyError: 'x'",
        '  File "a.py", line 3, in f',
        "src/a.ts(6,14): odd",
        "WARNING: low on disk",
        "=== 12 passed in 1s ===",
    ],
)
def test_the_verifier_names_what_is_missing(needed):
    raw = f"start\n{needed}\nend\n"
    assert first_lost_line(raw, "start\nend\n") == strip_codes(needed).strip()
    assert first_lost_line(raw, strip_codes(needed)) is None


def test_raw_text_goes_through_when_a_reducer_would_lose_something():
    # A note in a library header is noise to the reducer, but this one states an error.
    note = "/usr/include/a.h:{n}:7: note: candidate: void f(" + "int, " * 30 + ")"
    text = lines(note, 20) + "/usr/include/a.h:9:1: note: see a.h(7,1)\n" + lines(note, 20, start=20)
    assert shorten(text.replace(" a.h(7,1)", " above"), REF) is not None
    assert shorten(text, REF) is None


@pytest.mark.parametrize(
    ("file_name", "constant"), [("patterns.txt", "PATTERNS"), ("verify_patterns.txt", "_PATTERNS")]
)
def test_every_pattern_that_is_named_exists_and_compiles_and_none_is_unused(file_name, constant):
    loaded = patterns.Patterns(file_name)
    code = "".join(path.read_text() for path in Path(patterns.__file__).parent.glob("*.py"))
    in_code = set(re.findall(rf"\b{constant}\.(\w+)", code))
    in_entries = set(re.findall(r"\{([a-z_]+)\}", repr(list(loaded.alternatives.values()))))
    assert in_code | in_entries == set(loaded.alternatives)
    assert all(isinstance(getattr(loaded, name), re.Pattern) for name in in_code)
