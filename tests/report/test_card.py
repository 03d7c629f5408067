import sys

from hdr.report.card import card
from tests.report.sessions import call, editing, play_busy_session, result, write_session


def test_the_person_gets_a_card_at_stop(project):
    agent = play_busy_session(project)
    assert agent.stop().decision == "block"
    (code,) = [record["code"] for record in project.journal("call") if record["code"]]
    assert agent.stop(stop_hook_active=True).notice.splitlines()[-6:] == [
        "hdr: 7 calls in this session. Details: hdr report",
        "  Open finding: spec/api.md (frozen-spec). Put it back: hdr restore spec/api.md",
        f"  To allow `git reset --hard` once: hdr accept {code}",
        "  3 files changed: src/app.py, spec/draft.md, spec/api.md",
        "  2 calls stopped: git.discard, frozen-spec",
        "  Waivers used: frozen-spec",
    ]


def test_there_is_no_card_while_nothing_new_is_worth_telling(agent):
    agent.shell("ls")
    assert agent.stop().notice == ""
    agent.write("new.txt", "one\n")
    assert "1 file changed: new.txt" in agent.stop().notice
    agent.shell("ls")
    assert agent.stop().notice == ""
    agent.write("new.txt", "two\n")
    assert "1 file changed: new.txt" in agent.stop().notice


def test_tells_of_tests_checks_output_and_what_was_not_seen(project):
    records = [
        call(1),
        result(1, "added a", snapshot="partial", bytes_before=50_000, bytes_after=2_000, masked=1),
        {"type": "weakened", "path": "t.py", "test": "test_a", "how": "skipped", "status": "open"},
        {"type": "check", "id": "lint", "command": "ruff", "status": "passed"},
        {"type": "check", "id": "tests", "command": "pytest", "status": "not-run"},
    ]
    assert card(project.workspace(), write_session(project, records)).splitlines()[1:] == [
        "  Weakened tests: test_a (skipped)",
        "  At least 1 file changed: a",
        "  Checks: tests not run, lint passed",
        "  Output: 48.0 kB saved, 1 secret masked",
    ]


def test_ignored_data_that_is_gone_for_good_is_told_at_once_and_at_the_end(project, agent):
    project.write("../.config/hdr/policy.toml", "version = 1\n[snapshots]\nmax_data_file_mb = 1\n")
    project.write(".git/info/exclude", "data/\n")
    project.write("data/table.csv", "1" * (2 << 20))
    assert "hdr has no copy" in agent.script("rm -r data").context
    assert "data/table.csv" in agent.stop().notice
    needs = project.hdr_json("report")["needs_you"]
    assert [(need["kind"], need["subject"]) for need in needs] == [("work.unsaved", "data/table.csv")]


def test_reads_only_the_lines_since_the_last_card(project):
    card(project.workspace(), write_session(project, [call(1), result(1, "added a")]))
    with editing(project) as lines:
        lines[:] = [b" " * (len(line) - 1) + b"\n" for line in lines]
    session = write_session(project, [call(2), result(2, "added b")])
    assert "2 files changed: a, b" in card(project.workspace(), session)


def test_starts_afresh_where_its_summary_is_damaged(project):
    session = write_session(project, [call(1), result(1, "added a")])
    session.folder.write_bytes("card.json", b'{"offset": 9')
    assert "1 file changed: a" in card(project.workspace(), session)


def test_the_card_loads_no_slow_library(project):
    script = "import sys, hdr.report.card; print(*sys.modules)"
    loaded = project.run(sys.executable, "-c", script).stdout.split()
    assert "hdr.report.card" in loaded
    assert not {"click", "rich", "jinja2", "pygit2", "jsonschema", "tomlkit", "dataclasses", "hashlib"} & set(
        loaded
    )
