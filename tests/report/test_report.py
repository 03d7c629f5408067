import datetime
import json
import os
import pty
import signal
import subprocess

import pytest

from tests.project import FROZEN_SPEC, HDR, Project
from tests.report.sessions import call, claude_transcript, play_busy_session, result, write_session


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("busy"))
    play_busy_session(project)
    return project


def commands(report):
    return [action["command"] for need in report["needs_you"] for action in need["commands"]]


def test_says_what_needs_a_person_then_what_changed_then_what_was_stopped(busy):
    done = busy.hdr("report")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert lines[3] == "2 things need you, 3 files changed, 2 of 7 calls stopped."
    expected = [
        "Needs you",
        "! Open finding: spec/api.md",
        "hdr restore spec/api.md # put it back",
        "! Asked for your approval: git reset --hard",
        "Changed",
        "modified src/app.py",
        "Stopped",
        "step 3 deny frozen-spec Write spec/api.md",
        "frozen-spec used by 1 call no expiry Still being drafted.",
        "Tokens unknown",
        "Cost unknown",
    ]
    assert [line for line in lines if line in expected][: len(expected) - 1] == expected[:-1]
    assert expected[-1] in lines


def test_json_holds_the_same(busy):
    report = busy.hdr_json("report")
    totals = {name: report["totals"][name] for name in ("calls", "deny", "ask", "waived", "failed", "unseen")}
    assert totals == {"calls": 7, "deny": 1, "ask": 1, "waived": 1, "failed": 1, "unseen": 0}
    assert sorted(file["path"] for file in report["files"]) == ["spec/api.md", "spec/draft.md", "src/app.py"]
    assert [(rule["rule"], rule["fired"]) for rule in report["by_rule"]] == [
        ("frozen-spec", 2),
        ("git.discard", 1),
    ]
    assert report["totals"]["usage"]["tokens"] is None
    assert 0 < report["hook_ms"]["median"] <= report["hook_ms"]["p95"] <= report["hook_ms"]["max"]


def test_commands_work_from_where_the_person_stands(busy):
    assert commands(busy.hdr_json("report", cwd="src"))[0] == "hdr restore ../spec/api.md"
    assert (
        commands(busy.hdr_json("report", "--all", cwd=".."))[0] == "hdr --root ~/project restore spec/api.md"
    )


def test_the_suggested_commands_settle_everything(project):
    play_busy_session(project)
    for need in project.hdr_json("report", cwd="src")["needs_you"]:
        done = project.run("bash", "-c", need["commands"][0]["command"], cwd="src")
        assert done.returncode == 0, done.stderr
    report = project.hdr_json("report")
    assert report["needs_you"] == []
    assert [finding["status"] for finding in report["findings"]] == ["restored"]
    assert sorted(file["path"] for file in report["files"]) == ["spec/draft.md", "src/app.py"]


def test_a_file_that_the_agent_restored_is_not_listed_as_changed(project, agent):
    project.policy(FROZEN_SPEC)
    agent.script("echo x >> spec/api.md")
    agent.shell("hdr restore spec/api.md")
    shown = " ".join(project.hdr("report").stdout.split())
    assert "Nothing needs you, no files changed" in shown
    assert "restored frozen-spec spec/api.md changed in step 1" in shown


def test_a_finding_of_an_earlier_session_still_needs_a_person(project):
    project.policy(FROZEN_SPEC)
    project.agent("one").script("echo x >> spec/api.md")
    project.agent("two").shell("ls")
    report = project.hdr_json("report")
    assert [session["id"] for session in report["sessions"]] == ["two"]
    assert commands(report) == ["hdr restore spec/api.md", "hdr accept spec/api.md"]


def test_a_weakened_test_and_a_check_that_never_ran_need_a_person(project, agent):
    original = "def test_total():\n    assert total([1, 1]) == 2\n"
    project.write("tests/test_app.py", original)
    project.policy('[[done]]\nid = "tests-pass"\ncommand = "pytest"\n')
    agent.script("sed -i 's/assert.*/pass/' tests/test_app.py")
    agent.stop()
    needs = {need["kind"]: need for need in project.hdr_json("report")["needs_you"]}
    assert (needs["weakened"]["subject"], needs["check"]["title"]) == ("tests/test_app.py", "Check not run")
    assert "+    pass" in project.run("bash", "-c", needs["weakened"]["commands"][0]["command"]).stdout
    project.write("tests/test_app.py", original)
    assert [need["kind"] for need in project.hdr_json("report")["needs_you"]] == ["check"]


def test_a_policy_that_waits_and_a_switch_that_is_off_need_a_person(project, agent):
    project.policy(FROZEN_SPEC)
    agent.shell("ls")
    project.write(".hdr/policy.toml", "version = 1\n")
    project.hdr("off")
    assert commands(project.hdr_json("report")) == ["hdr on", "hdr accept --policy"]


@pytest.mark.parametrize(
    "records",
    [
        [call(1)],
        [call(1), result(1, snapshot="failed")],
        [call(1), result(1, status="running")],
        [{"type": "switch", "on": False}],
    ],
    ids=["no result", "no snapshot", "still running", "switched off"],
)
def test_what_was_not_seen_is_never_called_unchanged(project, records):
    write_session(project, records)
    shown = project.hdr("report").stdout
    assert "changes unknown" in shown
    assert "no files" not in shown


def test_files_are_listed_by_their_net_change(project):
    steps = [["added a", "added b", "modified c", "modified d"], ["modified a", "deleted b", "deleted c"]]
    undo = {"type": "undo", "step": 3, "undoes": [1], "changes": [{"path": "d", "change": "modified"}]}
    write_session(project, [*[r for n, s in enumerate(steps, 1) for r in (call(n), result(n, *s))], undo])
    assert {f["path"]: f["change"] for f in project.hdr_json("report")["files"]} == {
        "a": "added",
        "c": "deleted",
    }


@pytest.fixture
def fleet(project):
    old = {"time": "2025-03-09T23:30:00.000Z"}
    asks = [r for n in (1, 2) for r in (call(n, "ask", "git.clean", **old), result(n, approved=True, **old))]
    write_session(project, asks, "old-1", "codex")
    write_session(project, [call(1, "deny", "frozen-spec")], "elsewhere", "pi", root="/srv/other")
    write_session(project, [call(1), result(1, "added a")], "old-2")
    return project


def test_aggregates_by_rule_harness_repository_and_day(fleet):
    report = fleet.hdr_json("report", "--all", env={"TZ": "UTC-2"})

    def calls(kind):
        return {row[kind]: (row["calls"], row["stopped"]) for row in report[f"by_{kind}"]}

    assert calls("harness") == {"codex": (2, 0), "pi": (1, 1), "claude": (1, 0)}
    assert calls("repository") == {str(fleet.root): (3, 0), "/srv/other": (1, 1)}
    assert calls("day")["2025-03-10"] == (2, 0)
    assert [(rule["rule"], rule["overridden"]) for rule in report["by_rule"]] == [
        ("git.clean", 2),
        ("frozen-spec", 0),
    ]
    assert "git.clean" in fleet.hdr("report", "--all").stdout.partition("people keep overriding")[2]


@pytest.mark.parametrize(
    ("options", "sessions"),
    [
        ([], {"old-2"}),
        (["--since", "2d"], {"old-2"}),
        (["--since", "2025-03-01"], {"old-1", "old-2"}),
        (["--since", "1h", "--all"], {"old-2", "elsewhere"}),
        (["--session", "else"], {"elsewhere"}),
        (["--session", "codex-old-1"], {"old-1"}),
    ],
)
def test_options_choose_the_sessions(fleet, options, sessions):
    assert {session["id"] for session in fleet.hdr_json("report", *options)["sessions"]} == sessions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--session", "old"], "fits several sessions"),
        (["--session", "../x"], "there is no session"),
        (["--since", "lately"], "--since does not understand 'lately'"),
        (["--json", "--markdown"], "do not go together"),
        (["--html", "no/such/folder.html"], "no/such/folder.html cannot be written"),
        (["README.md"], "README.md is no bundle of hdr"),
    ],
)
def test_bad_input_is_explained(fleet, options, message):
    done = fleet.hdr("report", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.cold
def test_without_a_session_it_calls_nothing_clean_and_writes_nothing(project):
    done = project.hdr("report")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "No session recorded in ~/project")
    assert "Nothing needs you" not in done.stdout
    assert not project.state.exists()


def test_lists_unused_and_expiring_waivers(project, agent):
    soon = datetime.date.today() + datetime.timedelta(days=3)
    waiver = (
        '[[waiver]]\nrule = "frozen-spec"\npaths = ["spec/{0}.md"]\njustification = "{0}"\nexpires = {1}\n'
    )
    project.policy(FROZEN_SPEC + waiver.format("draft", soon) + waiver.format("old", "2020-01-01"))
    agent.write("spec/draft.md", "New.\n")
    report = project.hdr_json("report")
    found = [(w["justification"], w["uses"], w["expiring"], w["expired"]) for w in report["waivers"]]
    assert found == [("draft", 1, True, False), ("old", 0, False, True)]
    assert [need["kind"] for need in report["needs_you"]] == ["waiver"]


def test_tokens_come_from_the_transcript_and_unknown_ones_are_not_summed_as_zero(project):
    claude_transcript(project, "one", ["ls", "pwd"])
    write_session(project, [call(1)], "other")
    write_session(project, [call(1)], "one")
    usage = project.hdr_json("report")["totals"]["usage"]
    assert (usage["input"], usage["output"], usage["tokens"], usage["cost_usd"]) == (200, 20, 280, None)
    assert "unknown for 1 of 2 sessions" in project.hdr("report", "--all").stdout


def test_names_sessions_that_ran_without_hdr_wholly_or_in_part(project):
    write_session(project, [call(1, time="2025-03-09T09:00:00.000Z")])
    claude_transcript(project, "one", ["ls"], time="2025-03-09T10:00:00.000Z")
    claude_transcript(project, "unseen", ["ls"])
    claude_transcript(project, "only-talked", [])
    claude_transcript(project, "next-door", ["ls"], cwd=f"{project.root}-2")
    report = project.hdr_json("report")
    assert {s["id"]: s["partly"] for s in report["sessions_without_hdr"]} == {"one": True, "unseen": False}
    assert [need["kind"] for need in report["needs_you"]] == ["unguarded"]


def in_terminal(project, *arguments, **env):
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm", "COLUMNS": "80"} | env
    with subprocess.Popen([HDR, *arguments], cwd=project.root, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(4096):
                    shown += chunk
            except OSError:
                pass  # Linux ends a terminal's output so.
    return shown.decode()


def test_has_colour_in_a_terminal_unless_told_not_to(busy):
    assert "\x1b[1;31mNeeds you" in in_terminal(busy, "report")
    assert "Needs you\r\n" in in_terminal(busy, "report", NO_COLOR="1")
    assert "\x1b" not in busy.hdr("report").stdout


@pytest.mark.parametrize("width", [30, 60])
def test_fits_a_narrow_terminal(busy, width):
    lines = busy.hdr("report", "--since", "1d", env={"COLUMNS": str(width)}).stdout.splitlines()
    assert max(len(line) for line in lines if not line.startswith("    hdr ")) <= width  # commands stay whole
    assert any(line.strip().startswith("hdr restore spec/api.md") for line in lines)


def test_long_lists_are_cut_with_a_count_unless_all_is_asked_for(project):
    write_session(project, [call(1), result(1, *[f"added file-{n:02}" for n in range(30)])])
    assert "and 20 more" in project.hdr("report").stdout
    assert "file-29" in project.hdr("report", "--full").stdout


@pytest.mark.parametrize("as_json", [False, True])
def test_follow_prints_events_of_sessions_that_begin_later(project, as_json):
    command = [HDR, "report", "--follow", *["--json"] * as_json]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell makes its background jobs ignore Ctrl-C, and these tests may be one.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=project.root, env=project.env, **options) as child:
        try:
            assert "Waiting" in child.stderr.readline()
            project.agent().judge("git push --force")
            line = next(line for line in child.stdout if "git push --force" in line)
        finally:
            child.send_signal(signal.SIGINT)
        assert child.wait() == 0
    assert json.loads(line)["verdict"] == "ask" if as_json else "hdr accept" in line


def test_swept_caches_and_files_that_were_changed_back_are_not_listed(project, agent):
    project.write("build/app.o", "object")
    agent.write("README.md", "# Trial\n")
    agent.write("README.md", "# Demo\n")
    agent.shell("rm -r build spec/draft.md")
    assert "1 file changed: spec/draft.md" in agent.stop().notice
    assert [file["path"] for file in project.hdr_json("report")["files"]] == ["spec/draft.md"]
    assert project.hdr("diff", "--name-status").stdout == "D spec/draft.md\n"
    assert project.hdr("diff", "--name-status", "build").stdout == "D build/app.o\n"


def test_what_time_has_overtaken_is_not_pressed_on_the_person(project, agent):
    project.hdr("task", "start", "Tidy", "--check", "pytest")
    agent.write("src/app.py", "")
    agent.shell("git push --force")
    agent.stop()
    agent.stop(stop_hook_active=True)
    agent.shell("ls")
    project.hdr("task", "end")
    titles = [need["title"] for need in project.hdr_json("report")["needs_you"]]
    assert titles == ["Asked in an earlier turn; the agent has since gone on without it"]
