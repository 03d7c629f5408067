"""Reading, comparing and evaluating decision records."""

import json
from hashlib import sha256
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from hdr.checks.decisions.evaluate import evaluate
from hdr.harnesses import NAMES
from hdr.policy.decision_records import history_change, parse_decisions, symlink_problems
from hdr.worktree.files import Files
from tests.checks.records import RETIRED, STRICT, TSCONFIG, entry, old_record, record

HOOK = [{"hooks": [{"type": "command", "command": "hdr hook --harness claude"}]}]


def parse(*texts):
    named = {f"{n}.json": text if isinstance(text, bytes) else text.encode() for n, text in enumerate(texts)}
    decisions, problems = parse_decisions(named)
    return decisions, [str(problem).removeprefix(".hdr/decisions/") for problem in problems]


def checking(**check):
    return record(entry(check))


def test_the_schema_is_valid_and_knows_every_harness():
    schema = json.loads(files("hdr.policy").joinpath("schemas/decision.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    assert sorted(schema["$defs"]["harness"]["enum"]) == sorted(NAMES)


def test_the_last_entry_applies_and_retiring_or_superseding_ends_a_decision():
    amended = record(entry(), entry({"kind": "path_exists", "path": "a"}, date="2026-12-01"), id="HDR-001")
    texts = [amended, record(entry(), RETIRED, id="HDR-002"), old_record(id="HDR-003")]
    decisions, problems = parse(*texts, old_record(id="HDR-1004", supersedes=["HDR-003"]))
    assert [(d["id"], d["check"]["kind"]) for d in decisions] == [
        ("HDR-001", "path_exists"),
        ("HDR-1004", "json_equals"),
    ]
    assert problems == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
def test_files_as_windows_saves_them(encoding):
    saved = record(entry({**STRICT, "path": ".\\tsconfig.json"})).replace("\n", "\r\n").encode(encoding)
    assert parse(saved) == parse(record())
    assert history_change(record().encode(), record().replace("\n", "\r\n").encode(encoding)) == "same"


def test_one_string_stands_for_a_list():
    assert parse(checking(kind="tool_denied", tools="Bash"))[0][0]["check"]["tools"] == ["Bash"]


@pytest.mark.parametrize(
    "text, problem",
    [
        ("", "1: not valid JSON: the file is empty"),
        ("[]", "1: a decision must be an object, not []"),
        (b'{\n"id": "\xe9"}', "2: the file is neither UTF-8 nor UTF-16"),
        ('{\n// why\n"id": 1}', "2: not valid JSON: a decision cannot hold comments"),
        ('{"id": 1,}', "1: not valid JSON: there is a comma before a closing bracket"),
        (record().replace('"id"', '"schema_version": 2,\n"id"'), '3: the key "schema_version" is repeated'),
        (record().replace("true", "NaN"), "12: NaN is not a finite number"),
        (record().replace("true", "1e999"), "12: 1e999 is not a finite number"),
        (record().replace("true", "[" * 5000 + "]" * 5000), "12: the nesting is deeper than 128"),
        (record() + " " * (4 << 20), "1: the file is larger than 4 MiB"),
        (record(*[entry()] * 1001), "4: `history` has more than 1,000 entries"),
        (record().replace(": 2", ": 3"), "2: unknown `schema_version` 3; use one of 1, 2"),
        (record().replace(": 2", ": true"), "2: unknown `schema_version` true"),
        (record().replace(": 2", ': "2"'), "2: `schema_version` is a number, so write 2 without quotes"),
        (f"```json\n{record()}\n```", "1: not valid JSON: it holds a Markdown code fence"),
        (record(id="HDR-07"), "3: `id` must be HDR- and three or more digits"),
        (record(id="HDR-007\n"), "3: `id` must be HDR- and three or more digits"),
        ('{"schema_version": 2, "id": "HDR-007", "history": []}', "1: `history` is empty"),
        (record(RETIRED), "5: entry 1 of `history` must be a decision: a retirement cannot be the first"),
        (record(entry(), {**RETIRED, "title": "x"}), "18: unknown field `title`"),
        (record(entry(dat="2026-12-01")), "14: unknown field `dat` (did you mean `date`?)"),
        (record(entry(date="2026-02-30")), '14: `date` must be a date such as 2026-12-01, not "2026-02-30"'),
        (record(entry(title=" ")), "6: `title` must be text that is not blank"),
        (checking(kind="JSON_EQUALS"), '9: unknown `kind` "JSON_EQUALS" (did you mean `json_equals`?)'),
        (checking(kind="path_exists"), "8: `check` lacks `path`"),
        (checking(kind="file_sha256", path="a", sha256="abc"), "11: `sha256` must be a SHA-256 digest"),
        (checking(kind="claude_hook"), "8: `check` must be a check with either `events` or `event`"),
        (
            checking(kind="hdr_hooks", harnesses=["vim"], events=["Stop"]),
            '11: unknown entry 1 of `harnesses` "vim"',
        ),
        (checking(kind="tool_denied", tools=[]), "10: `tools` is empty"),
        (checking(**{**STRICT, "pointer": "a.b"}), "11: `pointer` must be a JSON pointer"),
        *[
            (record(entry({**STRICT, "path": path}), entry()), f"10: the path {path} leaves the project")
            for path in ("../a", "a/../../b", "/etc/a", "C:\\a", "~/a")
        ],
        (old_record(supersedes=["HDR-007"]), "12: HDR-007 cannot supersede itself"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_is_named_with_its_file_and_line(text, problem):
    decisions, problems = parse(text)
    assert decisions == []
    assert [found[: len(problem) + 7] for found in problems] == [f"0.json:{problem}"]


def test_an_id_is_used_once():
    assert parse(record(), old_record())[1] == [
        "1.json:3: the id HDR-007 is already used by .hdr/decisions/0.json"
    ]


@pytest.mark.parametrize(
    "old, new, change",
    [
        (None, record(), "new"),
        (None, old_record(), "new"),
        (None, record(entry(), RETIRED), "appended"),
        (None, old_record(supersedes=["HDR-001"]), "appended"),
        (None, "{", "rewritten"),
        (record(), json.dumps(json.loads(record()), sort_keys=True), "same"),
        (record(), record(entry(), RETIRED), "appended"),
        (old_record(), record(entry(date="2026-12-01"), RETIRED), "appended"),
        (old_record(), record(entry(title="Lax")), "rewritten"),
        (old_record(), old_record(supersedes=["HDR-001"]), "rewritten"),
        (record(), record(entry({**STRICT, "expected": 1})), "rewritten"),
        (record(), record(id="HDR-008"), "rewritten"),
        (record(entry(), RETIRED), record(), "rewritten"),
        (record(), None, "rewritten"),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_history_only_grows(old, new, change):
    assert history_change(old and old.encode(), new and new.encode()) == change


def status_of(project, decision):
    return evaluate(decision, Files(project.workspace().root)).status


def value_check(pointer, expected, kind="json_equals"):
    return {"kind": kind, "path": "f", "pointer": pointer, "expected": expected}


@pytest.mark.parametrize(
    "check, content, status",
    [
        (value_check("/compilerOptions/strict", True), TSCONFIG, "PASS"),
        (value_check("/compilerOptions/paths", ["a/*", "b//c"]), TSCONFIG.encode("utf-16"), "PASS"),
        (value_check("/a~1b/~0/1", None), '{"a/b": {"~": [0, null]}}', "PASS"),
        (value_check("", {"a": 1}), '{"a": 1.0}', "PASS"),
        (value_check("/a", True), '{"a": 1}', "FAIL"),
        (value_check("/a", [{"b": 0}]), '{"a": [{"b": false}]}', "FAIL"),
        (value_check("/a", None), "{}", "FAIL"),
        (value_check("/-1", 1), "[1]", "FAIL"),
        (value_check("/a", 1), None, "FAIL"),
        (value_check("/a", 1), '{"a": 1', "ERROR"),
        (
            value_check("/tool/mypy/strict", True, "toml_equals"),
            "\ufeff[tool.mypy]\r\nstrict = true\r\n",
            "PASS",
        ),
        (value_check("/since", "2026-12-01", "toml_equals"), "since = 2026-12-01", "PASS"),
        (value_check("/a", True, "toml_equals"), 'a = "true"', "FAIL"),
        (value_check("/a", True, "toml_equals"), "a = ", "ERROR"),
        ({"kind": "file_sha256", "path": "f", "sha256": sha256(b"x").hexdigest().upper()}, "x", "PASS"),
        ({"kind": "file_sha256", "path": "f", "sha256": sha256(b"x").hexdigest()}, "x\n", "FAIL"),
        ({"kind": "path_exists", "path": "src/"}, None, "PASS"),
        ({"kind": "path_exists", "path": "f"}, None, "FAIL"),
    ],
)
def test_each_kind(project, check, content, status):
    if content is not None:
        project.write("f", content)
    assert status_of(project, parse(checking(**check))[0][0]) == status


@pytest.mark.parametrize(
    "check, status",
    [
        ({"kind": "claude_hook", "event": "Stop"}, "PASS"),
        ({"kind": "claude_hook", "events": ["Stop", "PreToolUse"]}, "FAIL"),
        ({"kind": "hdr_hooks", "harnesses": ["claude"], "events": ["Stop"]}, "PASS"),
        ({"kind": "hdr_hooks", "harnesses": ["claude", "pi"], "events": ["Stop"]}, "FAIL"),
    ],
)
def test_registration(project, check, status):
    project.write(".claude/settings.json", json.dumps({"hooks": {"Stop": HOOK}}))
    assert status_of(project, parse(checking(**check))[0][0]) == status


def test_a_personal_file_that_turns_hooks_off_fails_the_registration(project):
    project.write(".claude/settings.json", json.dumps({"hooks": {"Stop": HOOK}}))
    project.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert status_of(project, parse(checking(kind="claude_hook", event="Stop"))[0][0]) == "FAIL"


def test_superseding_an_unknown_record_is_noted(project):
    project.write(".hdr/decisions/HDR-007.json", old_record(supersedes=["HDR-003"]))
    assert "HDR-007.json:12: `supersedes` names HDR-003" in project.hdr("validate").stdout


def test_init_names_the_hooks_of_the_original_tool(project):
    old = [{"hooks": [{"type": "command", "command": 'python3 "$CLAUDE_PROJECT_DIR/hdr/runner.py" hook'}]}]
    project.write(".claude/settings.json", json.dumps({"hooks": {"Stop": old}}))
    assert "Harness Decision Records" in project.hdr("init", "--harness", "claude").stdout
    assert "runner.py" in project.read(".claude/settings.json")
    assert "Harness Decision Records" not in project.hdr("install", "codex", "--project").stdout


def test_what_hdr_installs_satisfies_a_decision_for_every_harness(project):
    for name in NAMES:
        assert project.hdr("install", name, "--project").returncode == 0
    events = ["SessionStart", "PreToolUse", "PostToolUse", "Stop"]
    decision = parse(checking(kind="hdr_hooks", harnesses=list(NAMES), events=events))[0][0]
    assert status_of(project, decision) == "PASS"


def test_a_symlink_may_not_lead_out_of_the_project(project):
    (project.home / "elsewhere.json").write_text(TSCONFIG)
    (project.root / "tsconfig.json").symlink_to("../elsewhere.json")
    decisions = parse(record())[0]
    assert status_of(project, decisions[0]) == "ERROR"
    assert "through a symlink" in symlink_problems(str(project.root), decisions)[0].cause
