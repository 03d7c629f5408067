"""`hdr uninstall --all`, with and without `--purge`."""

import json

import pytest

from tests.project import FROZEN_SPEC, Project

OWN_SETTINGS = '{\n  "model": "opus"\n}\n'


def succeed(project, *arguments, **options):
    done = project.hdr(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def second_project(project):
    other = Project(project.home / "other", project.home)
    other.root.mkdir()
    other.git("init")
    other.write("README.md", "# Other\n")
    other.commit()
    return other


@pytest.mark.linux
@pytest.mark.cold
def test_all_goes_but_the_policy_and_the_doctor_is_content(project):
    other = second_project(project)
    project.policy(FROZEN_SPEC)
    project.write("../.claude/settings.json", OWN_SETTINGS)
    before = files_in(project.home)
    succeed(project, "init", "--harness", "claude", "--harness", "codex")
    succeed(project, "install", "claude", "--shell-prefix")
    succeed(project, "sandbox", "on", "--harness", "codex", "--yes")
    succeed(other, "install", "pi", "--project")  # no hook ever runs there
    project.agent().shell("ls")
    installed = files_in(project.root) | files_in(other.root)

    plan = project.hdr("uninstall", "--all", "--purge", cwd="..")
    assert (plan.returncode, files_in(project.root) | files_in(other.root)) == (1, installed)
    for words in (
        "other/.pi/extensions/hdr.ts",
        "sandbox settings",
        "shell prefix",
        "only copy",
        "1 session",
    ):
        assert words in plan.stdout

    succeed(project, "uninstall", "--all", "--yes", cwd="..")
    assert project.git("status", "--short", "--ignored") == other.git("status", "--short") == ""
    assert project.read("../.claude/settings.json") == OWN_SETTINGS
    assert project.journal("call")
    assert "No problems." in succeed(project, "doctor", "--all")

    assert project.hdr_json("uninstall", "--all", "--purge", "--yes")["purged"] is True
    after = files_in(project.home)
    assert after.pop(".config/hdr/uninstalled") and after == before and not project.state.exists()
    assert "No problems." in succeed(project, "doctor")

    succeed(project, "install", "pi")
    succeed(project, "uninstall", "pi")
    assert project.hdr("doctor").returncode == 1


def test_a_file_that_cannot_be_changed_stops_the_purge_and_nothing_else(project):
    succeed(project, "init", "--harness", "claude", "--harness", "pi")
    project.write(".pi/extensions/hdr.ts", project.read(".pi/extensions/hdr.ts") + "// mine\n")
    project.write(".gemini/settings.json", "{ broken, and none of our business")
    done = project.hdr("uninstall", "--all", "--purge", "--yes")
    assert (done.returncode, "hdr.ts holds changes" in done.stderr) == (1, True)
    assert project.state.exists() and not (project.root / ".claude").exists()
    assert "edited copy" in succeed(project, "uninstall", "--all", "--yes", "--force")
    assert "nothing to remove" in succeed(project, "uninstall", "--all")


def test_the_plugin_and_entries_that_a_person_moved_go_too(project):
    project.write("../.claude/settings.json", json.dumps({"enabledPlugins": {"hdr@hdr": True, "a@b": True}}))
    succeed(project, "install", "copilot", "--project")
    moved = project.write(".github/copilot/settings.json", project.read(".github/hooks/hdr.json"))
    succeed(project, "uninstall", "--all", "--yes")
    assert json.loads(project.read("../.claude/settings.json")) == {"enabledPlugins": {"a@b": True}}
    assert not moved.exists()


def test_the_plan_names_what_still_needs_a_person(project, agent):
    project.policy(FROZEN_SPEC)
    agent.script("echo changed > spec/api.md")
    assert f"1 open item in {project.root}" in project.hdr("uninstall", "--all", "--purge").stdout


@pytest.mark.parametrize("words", [[], ["pi", "--all"], ["pi", "--purge"], ["--all", "--user"]])
def test_options_that_do_not_go_together_are_refused(project, words):
    assert project.hdr("uninstall", *words).returncode == 2


def test_an_agent_cannot_run_it(project, agent):
    assert agent.judge("hdr uninstall --all --purge -y").decision != "pass"
    assert project.hdr("uninstall", "--all", "--purge", "-y", env={"CLAUDECODE": "1"}).returncode == 1
    assert project.state.exists()
