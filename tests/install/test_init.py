import json

import pytest

from hdr.harnesses.profile import registrations_in
from hdr.policy.sources import starter_policy
from tests.project import FROZEN_SPEC

AGENT = {"CLAUDECODE": "1"}


@pytest.fixture(autouse=True)
def no_harness_on_path(project):
    (folder := project.home / "bin").mkdir()
    (folder / "git").symlink_to(project.run("sh", "-c", "command -v git").stdout.strip())
    project.env["PATH"] = str(folder)


def registered(project, *arguments, **options):
    return [each["harness"] for each in project.hdr_json("init", *arguments, **options)["harnesses"]]


def test_a_new_project_gets_a_policy_and_shareable_files(project):
    assert registered(project, cwd="src") == ["claude"]
    assert project.read(".hdr/policy.toml") == starter_policy().decode()
    project.commit()
    added = project.git("show", "--format=", "--name-only").split()
    assert added == [".claude/.gitignore", ".claude/settings.json", ".hdr/policy.toml"]
    assert project.read(".claude/settings.local.json") == project.read(".claude/settings.json")


def test_harnesses_are_found_on_path_at_home_and_in_the_project(project):
    project.write("../bin/codex", "#!/bin/sh\n").chmod(0o755)
    (project.home / ".gemini").mkdir()
    project.write("opencode.json", "{}")
    project.write(".github/workflows/ci.yml", "")
    assert registered(project) == ["codex", "opencode", "gemini"]
    assert registered(project, "--harness", "pi", "--harness", "PI") == ["pi"]


def test_the_committed_command_finds_an_hdr_that_is_not_on_path(project):
    project.policy(FROZEN_SPEC)
    assert "hdr is not on PATH" in project.hdr("init").stdout
    [found, *_] = registrations_in(json.loads(project.read(".claude/settings.json")))
    call = {"tool_name": "Write", "tool_input": {"file_path": "../spec/api.md"}, "tool_use_id": "1"}
    sent = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(project.root / "src"), **call})
    assert (
        "frozen-spec" in project.run("/bin/sh", "-c", found.handler["command"], stdin=sent, cwd="src").stdout
    )


def test_an_existing_policy_stays_and_its_mistakes_are_named(project):
    project.write(".hdr/policy.toml", text := "version = 1\nmoed = 'warn'\n")
    assert "The policy does not load" in project.hdr("init").stdout
    assert project.read(".hdr/policy.toml") == text


def test_a_loosening_that_waits_is_not_accepted(project, agent):
    project.policy(FROZEN_SPEC)
    agent.start()
    project.write(".hdr/policy.toml", "version = 1\n")
    project.hdr("init")
    assert agent.write("spec/api.md", "Mine.").decision == "deny"


@pytest.mark.parametrize(("env", "decision"), [(AGENT, "deny"), ({}, "pass")])
def test_only_a_persons_init_replaces_a_deleted_policy(project, agent, env, decision):
    project.policy(FROZEN_SPEC)
    agent.start()
    (project.root / ".hdr/policy.toml").unlink()
    project.hdr("init", env=env)
    assert agent.write("spec/api.md", "Mine.").decision == decision


def test_one_unreadable_file_does_not_keep_hdr_from_the_other_harnesses(project):
    project.write(".claude/settings.json", "{,}")
    done = project.hdr("init", "--harness", "claude", "--harness", "codex")
    assert (done.returncode, project.read(".claude/settings.json")) == (2, "{,}")
    assert (project.root / ".codex/hooks.json").exists()


def test_outside_a_repository_nothing_is_written(project):
    done = project.hdr("init", cwd=project.home)
    assert (done.returncode, (project.home / ".hdr").exists()) == (2, False)
    assert "not in a Git repository" in done.stderr
