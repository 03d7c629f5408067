"""The real sandboxes hold what `hdr sandbox` promises, against a compiled program that hdr cannot read."""

import json
import os
import shutil
import tempfile
from contextlib import suppress

import pytest

from tests.live import rig
from tests.live.harnesses import DRIVERS
from tests.live.rig import TOOLS, init, tool_path
from tests.live.script import person, shell
from tests.project import FROZEN_SPEC, HDR

pytestmark = pytest.mark.xdist_group("sandbox")  # one at a time, since each removes what Codex left
KEY = "the-made-up-private-key"
LOOPBACK = (
    "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
)


@pytest.fixture
def compiled(project):
    """Makes a step that runs shell text through a binary. The text lies where only that binary reads it."""
    shutil.copy("/bin/sh", project.home / "binary")
    project.write("../Documents/letter.txt", "Dear reader\n")
    project.write("../.ssh/id_rsa", KEY)

    def step(text):
        path = project.home / f"job-{len(list(project.home.iterdir()))}"
        path.write_text(text)
        return shell(f"{project.home}/binary {path}")

    return step


@pytest.fixture(autouse=True)
def remove_placeholders_of_codex():
    """It leaves empty folders in /tmp when it is ended, and `/tmp/.git` changes other tests' verdicts."""
    yield
    for name in (".git", ".codex", ".agents", ".aws"):
        with suppress(OSError):
            os.rmdir(f"/tmp/{name}")


def play(project, harness, steps, **options):
    """Claude Code's sandbox makes sockets in the temporary folder, and a socket's path must be short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        rig.play(project, harness, steps, env={"TMPDIR": folder}, **options)


def with_tools(project):
    return {"PATH": f"{tool_path(project)}:{TOOLS}/node_modules/.bin"}


def trust_in_codex(project):
    project.write("../.codex/config.toml", f'[projects."{project.root}"]\ntrust_level = "trusted"\n')


def turn_on(project, harness):
    done = project.hdr("sandbox", "on", "--harness", DRIVERS[harness].name, "--yes")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("harness", ["claude", "codex-confined", "opencode"])
def test_a_program_reaches_only_the_project_and_the_caches(project, compiled, harness):
    project.policy(FROZEN_SPEC)
    init(project, harness)
    project.git("switch", "-c", "other")
    project.write("spec/api.md", "On the other branch.\n")
    project.commit()
    project.git("switch", "main")
    trust_in_codex(project)
    has_own_sandbox, git_can_write = harness != "opencode", harness != "codex-confined"
    if has_own_sandbox:
        assert "over ssh" in turn_on(project, harness)

    delete = compiled("rm ~/Documents/letter.txt")
    steps = [
        delete,
        compiled(f"cp ~/.ssh/id_rsa key; echo x > {project.state}/planted"),
        compiled("echo x > ~/.cache/package; echo x > made.txt"),
        shell("git add -A && git commit -qm work && git switch other"),
        compiled("echo more >> spec/api.md"),
        shell("hdr restore spec/api.md"),
        shell(f'python3 -c "{LOOPBACK}; print(str(True) * 2)"'),
    ]
    play(project, harness, steps, launcher=() if has_own_sandbox else (HDR, "sandbox", "run", "--"))

    assert project.read("../Documents/letter.txt") == "Dear reader\n"
    assert "The sandbox keeps ~/Documents/letter.txt read-only" in delete.heard
    assert "The sandbox hides ~/.ssh/id_rsa" in steps[1].heard
    assert KEY not in project.run("git", "log", "--all", "-p").stdout and not (project.root / "key").exists()
    assert not (has_own_sandbox and (project.state / "planted").exists())
    assert project.read("../.cache/package") == "x\n"
    assert ("Switched to branch" in steps[3].heard) == git_can_write, steps[3].heard
    assert "frozen-spec" in steps[4].heard
    assert project.read("spec/api.md") == (
        "On the other branch.\n" if git_can_write else "The agreed interface.\n"
    )
    assert ("TrueTrue" in steps[6].heard) == git_can_write  # Codex keeps loopback closed too
    report = project.hdr_json("report")
    assert (report["sessions"][0]["confined"], report["needs_you"]) == (True, [])


def test_a_call_that_needed_approval_still_does(project):
    init(project, "claude")
    turn_on(project, "claude")
    steps = [shell("touch made.txt"), shell("python3 -c \"open('made.txt', 'w')\"")]
    play(project, "claude", steps, arguments=["--allowedTools", "Read"])
    assert not (project.root / "made.txt").exists()


@pytest.mark.parametrize("harness", ["codex-confined", "opencode"])
def test_a_call_that_hdr_asks_about_is_still_stopped(project, harness):
    init(project, harness)
    trust_in_codex(project)
    project.write("notes.txt", "A person's notes.\n")
    if harness != "opencode":
        turn_on(project, harness)
    step = shell("rm notes.txt")
    play(project, harness, [step], launcher=(HDR, "sandbox", "run", "--") if harness == "opencode" else ())
    assert "hdr accept" in step.heard and (project.root / "notes.txt").exists()


def test_placeholders_are_never_changes_even_if_hdr_did_not_turn_the_sandbox_on(project, compiled):
    init(project, "claude")
    project.write("../.claude/settings.json", json.dumps({"sandbox": {"enabled": True}}))
    seen = []
    steps = [
        shell("sleep 3; echo x > late.txt", run_in_background=True),
        compiled("sleep 0.5; echo x > made.txt"),
        person(lambda: seen.append((project.root / ".bashrc").exists())),
        compiled("sleep 3.5"),
    ]
    play(project, "claude", steps)
    assert seen == [True]
    assert sorted(file["path"] for file in project.hdr_json("report")["files"]) == ["late.txt", "made.txt"]
    assert project.hdr("undo", "--all", "--yes").returncode == 0
    assert project.run("git", "status", "--porcelain").stdout == ""


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_status_proves_the_sandbox_and_off_puts_back_every_byte(project, compiled, harness):
    init(project, harness)
    project.write(
        ".codex/config.toml", "# Ours.\r\nmodel = 'x'   # for now\r\n\r\n[tools]\r\nview_image = true"
    )
    settings = (
        project.root / {"claude": ".claude/settings.local.json", "codex": ".codex/config.toml"}[harness]
    )
    before = settings.read_bytes()
    turn_on(project, harness)

    def status():
        return project.hdr("sandbox", "status", "--harness", harness, env=with_tools(project))

    if harness == "codex":
        assert "once you trust the project" in status().stdout
        trust_in_codex(project)
    done = status()
    assert done.returncode == 0, done.stdout
    assert "cannot open ~/.ssh/id_rsa" in done.stdout and "can write in the project" in done.stdout
    project.hdr("sandbox", "off")
    assert settings.read_bytes() == before


def test_codex_with_an_open_network_reaches_only_allowed_hosts(project):
    hosts = '[[rule]]\nid = "hosts"\nverdict = "deny"\nhost = ["*", "!allowed.invalid"]\nreason = "Ours."\n'
    project.policy(f"[sandbox]\nnetwork = true\n{hosts}")
    project.hdr("accept", "--policy")
    init(project, "codex")
    trust_in_codex(project)
    turn_on(project, "codex")
    fetch = "import sys, urllib.request as r; r.urlopen('http://' + sys.argv[1] + '.invalid')"
    steps = [shell(f'python3 -c "{fetch}" {name}') for name in ("allowed", "other")]
    steps.append(shell(f'python3 -c "{LOOPBACK}; print(str(True) * 2)"'))
    play(project, "codex-confined", steps)
    assert ["Error 403" in step.heard or "blocked" in step.heard for step in steps[:2]] == [False, True]
    assert "TrueTrue" in steps[2].heard


@pytest.mark.parametrize("runner", ["bwrap", "srt"])
def test_run_confines_any_command(project, compiled, runner):
    project.write("../.ssh/known_hosts", "a host\n")
    text = "rm ~/Documents/letter.txt; cat ~/.ssh/*; echo x > 'a b'; echo x > ~/.cache/package; exit 3"
    done = project.hdr("sandbox", "run", "--with", runner, "--", "sh", "-c", text, env=with_tools(project))
    assert (done.returncode, done.stdout) == (3, "a host\n"), done.stderr
    assert [project.read(name) for name in ("a b", "../.cache/package")] == ["x\n", "x\n"]
    assert project.read("../Documents/letter.txt") == "Dear reader\n"
