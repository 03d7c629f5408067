"""Old harnesses, registrations that an earlier hdr wrote, and machines without hdr."""

import json
import sys
from pathlib import Path

import pytest

from hdr.harnesses import adapter_of, all_facts
from hdr.harnesses.adapter import is_older
from hdr.harnesses.profile import registrations_in
from hdr.harnesses.shipped_files import PORTABLE_HDR
from hdr.install.shipped import shipped_hooks, with_digest

LINES = Path(__file__).with_name("registrations_0.1.0.jsonl").read_text().splitlines()
RELEASED = {each["harness"]: each["settings"] for each in map(json.loads, LINES)}


def with_program(project, name, script):
    project.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    project.env["PATH"] = f"{project.home}/bin:{project.env['PATH']}"


def diagnoses(project, harness, *arguments):
    [found] = project.hdr_json("doctor", *arguments)["projects"]
    [own] = [each for each in found["harnesses"] if each["harness"] == harness]
    return {each["id"]: each["is_problem"] for each in own["ailments"]}


def test_versions_are_compared_by_number():
    pairs = [("2.1.99", "2.1.100"), ("2.1.100", "2.1.100"), ("10.0.0", "2.1.1"), ("", "1.0.0"), ("1.0.0", "")]
    assert [is_older(*pair) for pair in pairs] == [True, False, False, False, False]


def test_a_version_that_the_registration_would_harm_is_refused(project):
    project.hdr("install", "claude")
    with_program(project, "claude", "echo '2.1.47 (Claude Code)'")
    done = project.hdr("init", "--harness", "claude")
    assert (done.returncode, (project.root / ".claude").exists()) == (1, False)
    assert "your own permission rules" in done.stderr and "2.1.48 or newer" in done.stderr
    assert diagnoses(project, "claude")["harmed-version"] is True


@pytest.mark.parametrize(
    ("harness", "script", "said"),
    [
        ("claude", "echo '2.1.250 (Claude Code)'", "2.1.250 is old: a call may run if the hook hangs."),
        ("codex", "echo codex-cli 0.150.0-alpha.2", "hdr is untested before 0.160.0"),
        ("claude", "echo '3.0.0 (Claude Code)'", ""),
        ("claude", "echo 'node 1.0.0 is broken'; exit 1", ""),
    ],
)
def test_what_an_old_version_lacks_is_said(project, harness, script, said):
    with_program(project, harness, script)
    done = project.hdr("init", "--harness", harness)
    assert (done.returncode, said in done.stdout, "is old" in done.stdout) == (0, True, bool(said))
    assert diagnoses(project, harness).get("old-version") is (False if said else None)


@pytest.mark.parametrize("harness", RELEASED)
def test_a_released_registration_works_and_is_brought_up_to_date(project, harness):
    path = project.write(all_facts()[harness].project_files[0], json.dumps(RELEASED[harness]))
    found = diagnoses(project, harness)
    assert found["outdated"] is False
    assert {"broken-hook", "not-probed", "missing-events", "fails-open"}.isdisjoint(found)
    assert "outdated" not in diagnoses(project, harness, "--fix", "--yes")
    assert json.loads(path.read_text()) == shipped_hooks(harness)


def test_a_released_registration_is_a_problem_where_it_voids_the_file(project):
    project.write(".claude/settings.json", json.dumps(RELEASED["claude"]))
    with_program(project, "claude", "echo 2.1.100")
    assert diagnoses(project, "claude")["unknown-event"] is True
    assert not any(diagnoses(project, "claude", "--fix", "--yes").values())


@pytest.mark.parametrize("by_agent", [False, True])
def test_bringing_it_up_to_date_is_no_finding(project, agent, by_agent):
    path = project.write(".claude/settings.json", json.dumps(RELEASED["claude"]))
    project.commit()
    agent.start()
    if by_agent:
        assert agent.shell("hdr doctor --fix --yes").context == ""
    else:
        project.hdr("doctor", "--fix", "--yes")
    assert "PostToolBatch" not in path.read_text()
    assert agent.send("ConfigChange", file_path=str(path)).reason == ""
    assert project.hdr("check").returncode == 0
    project.commit()
    assert project.hdr("check", "--base", "HEAD~").returncode == 0


def test_a_persons_upgrade_is_not_blamed_on_a_call_that_runs_meanwhile(project, agent):
    released = json.dumps(RELEASED["claude"]).replace(json.dumps(PORTABLE_HDR)[1:-1], "/old/bin/hdr")
    path = project.write("../.claude/settings.json", released)
    project.write(".codex/hooks.json", json.dumps(RELEASED["codex"]))
    project.write(".pi/extensions/hdr.ts", with_digest("// An earlier plugin\n"))
    project.commit()
    agent.start()
    agent.before("Bash", command="make")
    project.hdr("doctor", "--fix", "--yes")
    project.hdr("install", "claude", "--shell-prefix")
    assert "/old/bin" in released and "/old/bin" not in path.read_text()
    assert agent.send("ConfigChange", file_path=str(path)).reason == ""
    assert agent.after().context == ""
    assert project.hdr("check").returncode == 0

    # What the call itself changed in such a file is still found.
    agent.before("Bash", command="make")
    path.write_text(released)
    project.hdr("install", "claude")
    path.write_text(path.read_text().replace(" hook --harness", " hook --help --harness"))
    assert "core.hooks" in agent.after().context


@pytest.mark.parametrize("harness", [*RELEASED, "qwen"])
def test_without_hdr_only_calls_are_refused_and_each_event_says_how_to_install_it(project, harness):
    for each in registrations_in(shipped_hooks(harness)):
        done = project.run("sh", "-c", each.command, stdin="{}", env={"PATH": "/usr/bin:/bin"})
        assert done.returncode == (2 if each.event in adapter_of(harness).event_names["before"] else 1)
        assert "pipx install" in done.stderr and "not found" not in done.stderr


def test_a_value_that_voids_the_settings_is_a_problem(project):
    project.write("../.claude/settings.json", json.dumps(shipped_hooks("claude") | {"model": None}))
    assert diagnoses(project, "claude")["unreadable"] is True


def test_the_shell_prefix_is_offered_until_it_is_there(project):
    assert "output unmasked" in project.hdr("init", "--harness", "claude").stdout
    assert diagnoses(project, "claude") == {"no-shell-prefix": False}
    if project.hdr("install", "claude", "--shell-prefix").returncode == 0:  # it needs Linux
        assert diagnoses(project, "claude") == {}


@pytest.mark.linux
def test_a_shell_prefix_that_no_longer_works_is_found_and_repaired(project):
    project.hdr("install", "claude", "--shell-prefix")
    script = project.home / ".claude/hdr-shell"
    text = script.read_text()
    script.write_text(text.replace(str(Path(sys.executable).parent), "/removed/bin"))
    assert diagnoses(project, "claude") == {"stale-shell-prefix": True}
    script.unlink()
    assert diagnoses(project, "claude") == {"missing-shell-prefix": True}
    assert (diagnoses(project, "claude", "--fix", "--yes"), script.read_text()) == ({}, text)
