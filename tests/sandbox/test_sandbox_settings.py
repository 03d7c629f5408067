"""What `hdr sandbox` writes, and who may change it. tests/live/test_sandbox.py runs the real sandboxes."""

import json
import tomllib
from dataclasses import replace

import pytest

from hdr.sandbox.confinement import confinement_of
from hdr.sandbox.failures import explain_failure
from hdr.sandbox.settings_values import has_values
from tests.project import Project

LOCAL = ".claude/settings.local.json"
RULES = """
[[rule]]
id = "diary"
verdict = "deny"
read = ["~/diary/**"]
reason = "Private."

[[rule]]
id = "ask-first"
verdict = "ask"
read = ["~/notes/**"]
reason = "Private."

[[rule]]
id = "hosts"
verdict = "deny"
host = ["*", "!github.com", "!example.org"]
reason = "Ours."

[[rule]]
id = "fewer-hosts"
verdict = "deny"
host = ["*", "!api.github.com"]
reason = "Ours."
"""


@pytest.fixture(autouse=True)
def home(project):
    """`on` only looks whether the sandbox's programs are there, so empty ones do."""
    for name in (
        ".ssh/id_rsa",
        ".ssh/config",
        ".config/gh/hosts.yml",
        "diary/may.txt",
        "bin/bwrap",
        "bin/socat",
    ):
        project.write(f"../{name}", "text")
        (project.home / name).chmod(0o700)
    project.env["PATH"] += f":{project.home}/bin"


def turn_on(project, harness="claude"):
    return project.hdr("sandbox", "on", "--harness", harness, "--yes")


def test_the_policy_becomes_places_and_hosts(project):
    project.policy(RULES)
    found = confinement_of(project.workspace())
    home = str(project.home)
    hidden = {path.removeprefix(home): rule for path, rule in found.hidden.items()}
    wanted = {
        "/.ssh": "secrets.private-key",
        "/.config/gh/hosts.yml": "secrets.credentials",
        "/diary": "diary",
    }
    assert wanted.items() <= hidden.items() and "/.aws" in hidden and "/notes" not in hidden
    assert found.readable == [f"{home}/.ssh/config"]
    assert {str(project.root), f"{home}/.cache"} <= set(found.writable) and home not in found.writable
    assert (found.has_allow_list, found.allowed_hosts) == (True, ["api.github.com"])
    assert found.not_held["ask-first"] == "a sandbox cannot ask or warn"


def test_a_place_in_the_policy_waits_for_a_person_and_the_doctor_notices_it(project):
    project.hdr("init", "--harness", "claude")
    turn_on(project)
    project.policy('[sandbox]\nwrite = "~"\nread = ["~/.ssh"]')
    assert "no longer match" not in project.hdr("doctor").stdout
    assert "[sandbox] adds ~/.ssh to `read`" in project.hdr("accept", "--policy").stdout
    assert "no longer match" in project.hdr("doctor").stdout
    turn_on(project)
    places = json.loads(project.read(LOCAL))["sandbox"]["filesystem"]
    assert "~" in places["allowWrite"] and "~/.ssh" not in places["denyRead"]
    assert {"~/.local/state/hdr"} <= set(places["denyWrite"])
    assert "no longer match" not in project.hdr("doctor").stdout


def test_without_yes_it_shows_the_plan_and_changes_nothing(project):
    done = project.hdr("sandbox", "on", "--harness", "claude")
    assert (done.returncode, (project.root / LOCAL).exists()) == (1, False)
    assert "Hiding ~/.ssh stops pushing" in done.stdout


def test_the_users_own_sandbox_is_not_widened(project):
    project.write("../.claude/settings.json", '{"sandbox": {"enabled": true}}')
    project.write("../.codex/config.toml", 'default_permissions = ":read-only"\n')
    turn_on(project), turn_on(project, "codex")
    claude = json.loads(project.read(LOCAL))["sandbox"]
    assert "network" not in claude and "allowWrite" not in claude["filesystem"]
    codex = tomllib.loads(project.read(".codex/config.toml"))["permissions"]["hdr"]
    assert (codex["extends"], set(codex["filesystem"].values())) == (":read-only", {"deny"})


@pytest.mark.parametrize(
    ("harness", "file", "text", "cause"),
    [
        ("codex", "../.codex/config.toml", 'sandbox_mode = "read-only"', "sets `sandbox_mode`"),
        ("codex", ".codex/config.toml", "model = ", "cannot be read"),
        ("claude", LOCAL, '{"sandbox": true}', "`sandbox` is not a table"),
        ("claude", LOCAL, '{"sandbox": {"filesystem": {"denyRead": "a"}}}', "is not a list"),
    ],
)
def test_settings_that_cannot_be_edited_are_left_alone(project, harness, file, text, cause):
    project.write(file, text)
    done = turn_on(project, harness)
    assert done.returncode != 0 and cause in done.stderr
    assert project.read(file) == text


def test_off_keeps_what_others_added_and_removes_a_file_that_on_made(project):
    project.write(LOCAL, '{"sandbox": {"enabled": false, "filesystem": {"denyRead": ["~/.ssh"]}}}')
    turn_on(project), turn_on(project), turn_on(project, "codex")
    project.write(LOCAL, json.dumps(json.loads(project.read(LOCAL)) | {"model": "opus"}))
    project.hdr("sandbox", "off")
    own = {"enabled": False, "filesystem": {"denyRead": ["~/.ssh"]}}
    assert json.loads(project.read(LOCAL)) == {"sandbox": own, "model": "opus"}
    assert not (project.root / ".codex").exists()


def test_an_agent_cannot_switch_it_off(project, agent):
    project.hdr("init", "--harness", "claude")
    turn_on(project)
    agent.start()
    settings = json.loads(project.read(LOCAL))
    assert agent.write(LOCAL, json.dumps(settings | {"sandbox": {"enabled": False}})).decision == "deny"
    excluded = json.dumps({"sandbox": {"excludedCommands": ["sh"]}})
    assert agent.write("../.claude/settings.json", excluded).decision == "deny"
    assert agent.write(LOCAL, json.dumps(settings | {"model": "opus"})).decision == "pass"
    commands = ["hdr sandbox off", "hdr sandbox run -- hdr off", "hdr sandbox status"]
    assert [agent.judge(command).decision for command in commands] == ["deny", "deny", "pass"]


def test_without_a_runner_nothing_runs(project):
    (project.home / "only").mkdir()
    done = project.hdr(
        "sandbox", "run", "--", "/bin/sh", "-c", ": > ran", env={"PATH": f"{project.home}/only"}
    )
    assert (done.returncode, (project.root / "ran").exists()) == (2, False)
    assert "npm install -g @anthropic-ai/sandbox-runtime" in done.stderr


@pytest.mark.parametrize(
    ("output", "rule"),
    [
        ("OSError: [Errno 30] Read-only file system: '../Documents/a'", "sandbox.write"),
        ("git@example.com: Permission denied (publickey).", "secrets.private-key"),
        ("curl: (56) CONNECT tunnel failed, response 403", "sandbox.hosts"),
        ("Error: EROFS, open '../Documents/a'", "sandbox.write"),
        ("sh: ./run.sh: Permission denied", None),
        ("cat: ~/.aws/credentials: No such file or directory", None),
        ("chown: changing ownership of './a': Operation not permitted", None),
    ],
)
def test_only_a_failure_that_the_sandbox_caused_is_explained(project, output, rule):
    workspace = project.workspace()
    notice = explain_failure(workspace, confinement_of(workspace), output, workspace.root, "it again")
    assert (notice and notice.kind) == rule


def test_the_hook_explains_a_failure_only_in_a_sandbox(project):
    for session, variables in (("free", {}), ("confined", {"HDR_SANDBOX": "bwrap"})):
        project.env |= variables
        agent = project.agent(session)
        agent.before("Bash", command="node build.js")
        answer = agent.after("Error: EROFS, open '../Documents/a'", 1)
        assert ("sandbox.write" in answer.context) == bool(variables)


def test_a_backslash_in_the_home_directory_is_no_escape(tmp_path):
    workspace = Project.create(tmp_path / r"domain\user").workspace()
    output = "touch: cannot touch '~/notes': Read-only file system"
    confinement = replace(confinement_of(workspace), writable=[])
    assert explain_failure(workspace, confinement, output, workspace.root, "it again").subject == "~/notes"


@pytest.mark.parametrize(
    ("present", "wanted", "has_it"),
    [
        (True, True, True),
        (["a", "b"], ["a"], True),
        (["a"], ["b"], False),
        ([], True, False),
        (["a"], "a", False),
    ],
)
def test_a_setting_of_another_type_is_out_of_date(present, wanted, has_it):
    assert has_values({"key": present}, {("key",): wanted}) is has_it
