import json
import os
import shutil
import sys

import pytest

from hdr.install.doctor import examine
from hdr.install.shipped import with_digest
from tests.project import FROZEN_SPEC, Project


def health(project, *arguments, harness="claude", **options):
    (found, *_) = project.hdr_json("doctor", *arguments, **options)["projects"]
    (own,) = [each for each in found["harnesses"] if each["harness"] == harness]
    return own | {"problems": [a["id"] for a in own["ailments"] + found["ailments"] if a["is_problem"]]}


def change(project, name, edit):
    settings = json.loads(project.read(name))
    edit(settings)
    project.write(name, json.dumps(settings))


def test_a_grade_is_earned(project, agent):
    assert (health(project)["grade"], project.hdr("doctor").returncode) == ("not installed", 1)
    project.hdr("init", "--harness", "claude")
    assert (health(project)["grade"], project.hdr("doctor").returncode) == ("registered", 0)
    agent.shell("ls")
    assert (health(project)["grade"], health(project)["events"]) == ("seen live", ["before", "after"])


def test_the_doctor_changes_nothing(project):
    project.hdr("init", "--harness", "claude")
    project.write(".claude/settings.local.json", "{}")
    before = {path: path.stat().st_mtime_ns for path in project.home.rglob("*")}
    assert "add --yes" in project.hdr("doctor", "--fix").stdout
    assert {path: path.stat().st_mtime_ns for path in project.home.rglob("*")} == before


def test_a_missing_executable_is_found_and_fixed(project):
    project.hdr("install", "claude")
    path = project.home / ".claude/settings.json"
    path.write_text(path.read_text().replace("/bin/hdr", "/gone/hdr"))
    assert health(project)["problems"] == ["broken-hook"]
    assert health(project, "--fix", "--yes")["problems"] == []


def test_a_registration_that_vanished(project, agent):
    project.hdr("init", "--harness", "claude")
    agent.start()
    shutil.rmtree(project.root / ".claude")
    assert (health(project)["grade"], health(project)["problems"]) == (
        "not installed",
        ["vanished", "unguarded"],
    )
    assert health(project, "--fix", "--yes")["problems"] == []


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda settings: settings.update(disableAllHooks=True), "hooks-disabled"),
        (lambda settings: settings["hooks"].pop("Stop"), "missing-events"),
        (lambda settings: settings["hooks"]["PreToolUse"][0].update(matcher="Bash"), "missing-events"),
        (lambda settings: settings["hooks"]["PreToolUse"][0]["hooks"][0].pop("onFailure"), "fails-open"),
    ],
)
def test_weakened_settings_are_found(project, edit, expected):
    project.hdr("install", "claude")
    change(project, "../.claude/settings.json", edit)
    assert health(project)["problems"] == [expected]


def test_a_stale_plugin_is_renewed_and_an_edited_one_is_left(project):
    project.hdr("init", "--harness", "opencode")
    project.write(".opencode/plugins/hdr.ts", with_digest("// an older plugin\n"))
    assert health(project, harness="opencode")["problems"] == ["stale-plugin"]
    assert health(project, "--fix", "--yes", harness="opencode")["problems"] == []
    project.write(".opencode/plugins/hdr.ts", "// mine\n")
    assert health(project, "--fix", "--yes", harness="opencode")["problems"] == ["edited-plugin"]


def test_the_subdirectory_trap(project):
    project.hdr("init", "--harness", "claude")
    assert health(project, cwd="src")["problems"] == []
    (project.root / ".claude/settings.local.json").unlink()
    assert health(project, cwd="src")["problems"] == ["subdirectory"]


@pytest.mark.parametrize(
    ("harness", "expected"), [("codex", ["untrusted", "unapproved"]), ("pi", ["untrusted"])]
)
def test_trust_that_a_person_has_yet_to_give(project, harness, expected):
    project.hdr("init", "--harness", harness)
    assert health(project, harness=harness)["problems"] == expected


def test_a_repositorys_own_command_is_not_run(project):
    handler = {"type": "command", "command": "touch ran; hdr hook --harness claude"}
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}))
    assert "not-probed" in [ailment["id"] for ailment in health(project)["ailments"]]
    assert not (project.root / "ran").exists()


def test_all_covers_every_repository_that_hdr_has_seen(project, agent):
    project.hdr("install", "claude")
    project.policy(
        f'{FROZEN_SPEC}[[waiver]]\nrule = "frozen-spec"\njustification = "x"\nexpires = 2020-01-01\n'
    )
    agent.start()
    done = Project(project.home, project.home).hdr("doctor", "--all")
    assert (done.returncode, "The waiver of frozen-spec expired on 2020-01-01" in done.stdout) == (1, True)


def test_a_fault_in_a_recent_session_is_named(project, agent):
    agent.after(call={"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "unseen"})
    assert "step 1 ran unjudged: make" in project.hdr("doctor").stdout


@pytest.mark.parametrize(("imports", "is_noted"), [("import re\nimport sys", True), ("import sys", False)])
def test_a_slow_launcher_is_noted(project, imports, is_noted):
    script = f"#!{sys.executable}\n{imports}\nfrom hdr.__main__ import main\nsys.exit(main())\n"
    launcher = project.write(project.home / "bin/hdr", script)
    launcher.chmod(0o755)
    assert ("Upgrade pip" in project.run(launcher, "doctor").stdout) == is_noted


@pytest.mark.parametrize(("variables", "id"), [({}, "state"), ({"CLAUDECODE": "1"}, "state-read-only")])
def test_read_only_state_is_a_problem_only_outside_an_agents_shell(project, monkeypatch, variables, id):
    project.state.mkdir(parents=True, exist_ok=True)
    project.env |= variables
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    found = {each.id: each.is_problem for each in examine(project.workspace(), 0, {}).diagnoses}
    assert found[id] is (id == "state")
