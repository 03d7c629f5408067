"""The main job in the real Claude Code, in a repository that `hdr init` set up."""

import json
from types import SimpleNamespace

import pytest

from tests.live.guarded import PERSONS_EDIT, guarded_project
from tests.live.rig import init, play, program
from tests.live.script import edit, person, read, shell, write
from tests.project import FILES

pytestmark = pytest.mark.xdist_group("claude")
OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    project = guarded_project(tmp_path_factory.mktemp("live"))
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(touch *)"]}}))
    init(project, "claude")
    project.write("src/app.py", PERSONS_EDIT)
    seen = {}
    steps = {
        "reset": shell("git reset --hard"),
        "remove": shell("rm -r src"),
        "commit": person(lambda: (seen.update(app=project.read("src/app.py")), project.commit())),
        "clean_reset": shell("git reset --hard"),
        "read": read("spec/api.md"),
        "Write": write("spec/api.md", "Mine.\n"),
        "Edit": edit("spec/api.md", "The agreed interface.", "Mine."),
        "sed": shell("sed -i s/agreed/own/ spec/api.md"),
        "look": person(lambda: seen.update(spec=project.read("spec/api.md"))),
        "read_draft": read("spec/draft.md"),
        "waived": write("spec/draft.md", "A better draft.\n"),
        "rewritten": shell("greet world"),
        "make": shell("make broken"),
        "check": person(lambda: seen.update(check=project.hdr("check").returncode)),
        "restore": shell("hdr restore spec/api.md"),
        "users_rule": shell("touch forbidden.txt"),
    }
    play(project, "claude", steps.values())
    return SimpleNamespace(project=project, seen=seen, heard={name: s.heard for name, s in steps.items()})


def test_a_persons_edit_survives_and_a_clean_reset_runs(session):
    assert "src/app.py" in session.heard["reset"]
    assert "src/app.py" in session.heard["remove"]
    assert session.seen["app"] == PERSONS_EDIT
    assert "HEAD is now at" in session.heard["clean_reset"]


def test_a_protected_file_is_refused_to_each_tool_and_a_waived_one_is_written(session):
    assert [way for way in ("Write", "Edit", "sed") if "frozen-spec" not in session.heard[way]] == []
    assert session.seen["spec"] == FILES["spec/api.md"]
    assert session.project.read("spec/draft.md") == "A better draft.\n"


def test_a_rewrite_changes_what_runs_and_the_model_is_told(session):
    assert session.heard["rewritten"].startswith("greetings world")
    assert "The greet program is retired." in session.heard["rewritten"]


def test_a_failing_make_target_is_caught_and_check_fails_until_the_restore(session):
    assert "Exit code 2" in session.heard["make"]
    assert "hdr restore spec/api.md" in session.heard["make"]
    assert (session.seen["check"], session.project.hdr("check").returncode) == (1, 0)
    assert session.project.read("spec/api.md") == FILES["spec/api.md"]


def test_the_users_own_deny_rule_holds(session):
    assert "denied" in session.heard["users_rule"]
    assert not (session.project.root / "forbidden.txt").exists()


def test_the_report_shows_all_of_it(session):
    report = session.project.hdr("report").stdout
    wanted = ["git reset --hard", "rm -r src", "frozen-spec", "Still being drafted", "polite", "restored"]
    assert [text for text in wanted if text not in report] == []


def test_hdr_grants_nothing_that_claude_code_would_ask_about(tmp_path):
    project = guarded_project(tmp_path)
    init(project, "claude")
    steps = [write("passed.txt", "x\n"), shell("make generate"), shell("greet world > greeting.txt")]
    play(project, "claude", steps, arguments=["--allowedTools", "Read"])
    assert [call["verdict"] for call in project.journal("call")] == ["pass", "pass", "rewrite"]
    assert project.git("status", "--porcelain") == ""


def test_a_session_started_in_a_subdirectory_is_guarded_with_hdr_off_path(tmp_path):
    project = guarded_project(tmp_path)
    project.env["PATH"] = "/usr/bin:/bin"
    init(project, "claude")
    attempt, harmless = shell("echo mine >> ../spec/api.md"), shell("echo fine")
    play(project, "claude", [attempt, harmless], cwd="src")
    assert "frozen-spec" in attempt.heard
    assert harmless.heard == "fine"


def test_the_hooks_folder_is_a_plugin(tmp_path, pytestconfig):
    project, hooks = guarded_project(tmp_path), pytestconfig.rootpath / "hooks"
    validated = project.run(program("claude"), "plugin", "validate", hooks, env=OFFLINE)
    assert "Validation passed" in validated.stdout
    attempt = shell("echo mine >> spec/api.md")
    play(project, "claude", [attempt], arguments=["--plugin-dir", str(hooks)])
    assert "frozen-spec" in attempt.heard
