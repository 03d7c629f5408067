import json
import os

import pytest

from hdr.harnesses import NAMES
from hdr.harnesses.profile import profile_of, registrations_in
from hdr.install.setup import Installer
from hdr.install.shipped import with_digest
from hdr.install.user_file import UserFile
from hdr.state.home import State
from hdr.util.errors import HdrError
from tests.project import HDR

OTHER = {"type": "command", "command": "other-tool check"}
SETTINGS = {"permissions": {"deny": ["Bash(curl *)"]}, "hooks": {"PreToolUse": [{"hooks": [OTHER]}]}}
USER_FILE = "../.claude/settings.json"
AGENT = {"CLAUDECODE": "1"}


def succeed(project, *arguments, **options):
    done = project.hdr(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_of(project):
    paths = [path for path in project.home.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths if not {".git", ".local"} & set(path.parts)}


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("harness", NAMES)
def test_install_is_idempotent_and_uninstall_leaves_nothing(project, harness, scope):
    before = files_of(project)
    succeed(project, "install", harness, f"--{scope}")
    installed = files_of(project)
    for path in Installer(project.workspace(), harness, scope).paths:
        text = project.read(path)
        assert profile_of(harness).registered_events(text)
        assert (HDR in text) == (scope == "user")
    again = project.hdr_json("install", harness, f"--{scope}")
    assert {file["action"] for file in again["files"]} == {"unchanged"}
    assert files_of(project) == installed
    succeed(project, "uninstall", harness)
    assert files_of(project) == before
    assert not (project.state / "journals").exists()


@pytest.mark.parametrize(
    ("harness", "text"),
    [
        ("claude", json.dumps(SETTINGS)),
        ("claude", json.dumps(SETTINGS, indent=4) + "\n"),
        ("claude", "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n")),
        ("claude", '{"env": {"NAME": "é // no comment", "BIG": 1.50e3}}'),
        ("claude", "{}\n"),
        ("gemini", '// mine\n{\n  "theme": "dark" // at night\n  /* more to come */\n}\n'),
    ],
)
def test_the_users_text_comes_back_byte_for_byte(project, harness, text):
    path = project.write(f"../.{harness}/settings.json", text)
    path.chmod(0o640)
    succeed(project, "install", harness)
    installed = path.read_bytes().decode()
    assert profile_of(harness).registered_events(installed)
    assert installed.startswith("\ufeff") == text.startswith("\ufeff")
    assert ("\r" not in text) or installed.count("\n") == installed.count("\r\n")
    succeed(project, "uninstall", harness)
    assert (path.read_bytes().decode(), path.stat().st_mode & 0o777) == (text, 0o640)
    assert [backup.read_bytes().decode() for backup in (project.state / "backups").iterdir()] == [text]


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": 1,\n}', "not valid JSON: a trailing comma"),
        ('{\n// mine\n"a": 1}', ":2: Claude Code does not read a file with comments"),
        ('{"a": "cut', "not valid JSON: unterminated string"),
        ("[]", "not a JSON object"),
        ('{"hooks": []}', "`hooks` is not an object"),
        ('{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        ('{"cleanupPeriodDays": "20"}', "whole file because `cleanupPeriodDays` is not a number"),
        ('{"permissions": {"deny": "Bash"}}', "`permissions.deny` is not a list"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_nothing_is_written_after_a_failed_read(project, command, content, cause):
    project.write(".claude/settings.local.json", content)
    before = files_of(project)
    done = project.hdr(command, "claude", "--project")
    assert (done.returncode, files_of(project)) == (2, before)
    assert cause in done.stderr


def test_a_key_that_would_void_codexs_file_is_named(project):
    project.write("../.codex/hooks.json", '{"version": 1}')
    assert "because of the key `version`" in project.hdr("install", "codex").stderr


def test_a_write_by_another_program_meanwhile_is_not_lost(tmp_path):
    (path := tmp_path / "settings.json").write_text("{}")
    file = UserFile(str(path), State({"XDG_STATE_HOME": str(tmp_path / "state")}))
    path.write_text('{"theirs": 1}')
    with pytest.raises(HdrError, match="another program changed"):
        file.write('{"ours": 1}')
    assert path.read_text() == '{"theirs": 1}'


def test_an_upgrade_leaves_one_handler_and_the_neighbours_in_their_places(project):
    old = {"type": "command", "command": "/old/bin/hdr", "args": ["hook", "claude"]}
    groups = [{"hooks": [old, OTHER]}, {"hooks": [OTHER]}, {"hooks": [old]}]
    hooks = {"PreToolUse": groups, "Stop": [{"matcher": "x", "hooks": [old, OTHER]}], "Setup": [groups[2]]}
    path = project.write(USER_FILE, json.dumps({"hooks": hooks}))
    succeed(project, "install", "claude")
    settings = json.loads(path.read_text())
    found = {each.event: each for each in registrations_in(settings)}
    assert len(found) == len(registrations_in(settings)) and "Setup" not in settings["hooks"]
    assert settings["hooks"]["PreToolUse"] == [{"hooks": [found["PreToolUse"].handler, OTHER]}, groups[1]]
    assert settings["hooks"]["Stop"] == [{"matcher": "x", "hooks": [OTHER]}, found["Stop"].group]
    assert found["PreToolUse"].handler["command"].startswith(f"{HDR} hook --harness claude || ")
    assert found["Stop"].handler["command"] == f"{HDR} hook --harness claude"


@pytest.mark.parametrize("tracked", [False, True])
def test_a_link_into_dotfiles_stays_and_tracked_ones_get_no_path(project, tracked):
    target = project.write("../dotfiles/claude.json", json.dumps(SETTINGS))
    if tracked:
        project.git("init", cwd="../dotfiles")
        project.git("add", ".", cwd="../dotfiles")
    (link := project.home / ".claude/settings.json").parent.mkdir()
    link.symlink_to(target)
    succeed(project, "install", "claude")
    assert link.is_symlink() and profile_of("claude").registered_events(target.read_text())
    assert (HDR in target.read_text()) != tracked


def test_an_executable_with_an_odd_path_is_quoted(project):
    (odd := project.home / "it's $HOME/hdr").parent.mkdir()
    odd.symlink_to(HDR)
    assert project.run(odd, "install", "codex").returncode == 0
    [found, *_] = registrations_in(json.loads(project.read("../.codex/hooks.json")))
    assert '"deny"' in project.run("sh", "-c", found.handler["command"], stdin="{}").stdout


def test_a_hook_that_does_not_work_is_not_registered(project):
    project.write("../bin/hdr", "#!/bin/sh\necho 'some other hdr' >&2; exit 3\n").chmod(0o755)
    done = project.hdr("install", "codex", "--project", env={"PATH": f"{project.home}/bin:/usr/bin:/bin"})
    assert done.returncode == 2 and "status 3: some other hdr" in done.stderr
    assert not (project.root / ".codex").exists()


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_an_edited_plugin_is_only_replaced_on_request_and_then_kept(project, command):
    succeed(project, "install", "pi", "--project")
    path = project.root / ".pi/extensions/hdr.ts"
    path.write_text(edited := path.read_text().replace("30_000", "60_000"))
    assert (project.hdr(command, "pi", "--project").returncode, path.read_text()) == (1, edited)
    assert project.hdr(command, "pi", "--project", "--force", env=AGENT).returncode == 1
    assert "Your edited copy is kept" in succeed(project, command, "pi", "--project", "--force")
    assert [backup.read_text() for backup in (project.state / "backups").iterdir()] == [edited]


def test_an_old_plugin_is_updated(project):
    path = project.write(
        ".pi/extensions/hdr.ts", with_digest("// an earlier version\n").replace("\n", "\r\n")
    )
    succeed(project, "install", "pi", "--project")
    assert profile_of("pi").registered_events(path.read_text())


def test_the_harnesss_own_variable_moves_its_folder(project):
    succeed(project, "install", "codex", env={"CODEX_HOME": str(project.home / "elsewhere")})
    assert os.listdir(project.home / "elsewhere") == ["hooks.json"]


@pytest.mark.parametrize(
    ("harness", "file", "content", "step"),
    [
        ("codex", ".codex/hooks.json", "{}", "approve hdr's hooks"),
        ("codex", ".codex/hooks.json", "\ufeff{}", "byte-order mark"),
        ("pi", "README.md", "", "trust the project"),
        ("claude", USER_FILE, '{"disableAllHooks": true}', "turns all hooks off"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "turns all hooks off"),
        ("cursor", "README.md", "", "not verified live"),
    ],
)
def test_what_is_left_to_the_user_is_said(project, harness, file, content, step):
    project.write(file, content)
    assert step in succeed(project, "install", harness, "--project")
    assert not (project.home / ".codex").exists() and not (project.home / ".pi").exists()


def test_an_agent_cannot_uninstall(project):
    succeed(project, "install", "claude")
    before = files_of(project)
    assert (project.hdr("uninstall", "claude", env=AGENT).returncode, files_of(project)) == (1, before)


@pytest.mark.parametrize("command", [("install", "codex", "--project"), ("uninstall", "claude")])
def test_a_persons_change_during_an_agents_call_is_no_finding(project, agent, command):
    succeed(project, "install", "claude")
    succeed(project, "init", "--harness", "claude")
    project.commit()
    assert agent.judge("make").decision == "pass"
    succeed(project, *command)
    assert agent.after().context == ""
    assert project.hdr("check").returncode == 0


@pytest.mark.linux
@pytest.mark.parametrize("text", ['{"model": "x"}', '{"env": {"A": "1"}}'])
def test_the_shell_prefix_outlives_an_upgrade_and_still_runs_commands_after_an_uninstall(project, text):
    path = project.write(USER_FILE, text)
    succeed(project, "install", "claude", "--shell-prefix")
    succeed(project, "install", "claude")
    wrapper = json.loads(path.read_text())["env"]["CLAUDE_CODE_SHELL_PREFIX"]
    succeed(project, "uninstall", "claude")
    assert path.read_text() == text
    assert project.run(wrapper, "echo still here").stdout == "still here\n"


@pytest.mark.parametrize("arguments", [["codex"], ["claude", "--project"], ["claude"]])
def test_the_shell_prefix_is_refused_where_it_does_not_belong(project, arguments):
    project.write(USER_FILE, '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/their/wrapper"}}')
    before = files_of(project)
    assert (project.hdr("install", *arguments, "--shell-prefix").returncode, files_of(project)) == (1, before)
