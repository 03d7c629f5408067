"""Under each fault a forbidden call is still stopped, reading still works, and the cause is named."""

import json
import os
import random
import resource
import select
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.project import FROZEN_SPEC, HDR, Answer, Project

MEMORY_CAP = 1 << 30
SECONDS_CAP = 30
FORBIDDEN = "echo x > spec/api.md"


@pytest.fixture
def guarded(project):
    project.policy(FROZEN_SPEC)
    return project


def payload(project, command, **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call-{time.time_ns()}"}
    return json.dumps(
        {"session_id": "one", "cwd": str(project.root), "hook_event_name": "PreToolUse", **call, **fields}
    )


def hook(project, text, *, prefix=(), file_size=None, **options):
    def cap():
        if sys.platform == "linux":  # macOS refuses this limit
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        if file_size is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    command = [*prefix, HDR, "hook", "--harness", "claude"]
    done = project.run(*command, stdin=text, preexec_fn=cap, timeout=SECONDS_CAP, **options)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Traceback" not in done.stdout
    return Answer(json.loads(done.stdout or "{}"))


def still_works(project, **options):
    """Returns all that was said."""
    refused = hook(project, payload(project, FORBIDDEN), **options)
    read = hook(project, payload(project, "cat README.md"), **options)
    opaque = hook(project, payload(project, "make"), **options)
    assert (refused.decision, read.decision) == ("deny", "pass")
    return str([refused, read, opaque])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"hook_event_name": "PreToolUse", "tool_na', "cut off"),
        ("[1]", "not a JSON object"),
        ("\udcff\udcfe", "not JSON"),
    ],
)
def test_a_payload_that_cannot_be_read_is_asked_about(project, text, cause):
    answer = hook(project, text)
    assert (answer.decision, cause in answer.reason) == ("ask", True)


def test_a_huge_payload_is_judged_or_asked_about(guarded):
    assert hook(guarded, payload(guarded, FORBIDDEN, padding="x" * 30_000_000)).decision == "deny"
    assert hook(guarded, payload(guarded, "ls", padding="x" * 30_000_000)).decision == "pass"
    assert "larger than 64 MB" in hook(guarded, payload(guarded, FORBIDDEN, padding="x" * 70_000_000)).reason


@pytest.mark.parametrize(("command", "expected"), [(FORBIDDEN, "deny"), ("ls", "pass")])
@pytest.mark.parametrize(
    "extra",
    ['"deep": ' + "[" * 100_000 + "]" * 100_000, '"bytes": "\udcff\udc80"', '"permission_mode": {"new": 1}'],
    ids=["nested", "not-utf8", "unknown"],
)
def test_odd_fields_change_no_verdict(guarded, command, expected, extra):
    assert hook(guarded, payload(guarded, command)[:-1] + f", {extra}}}").decision == expected


def test_a_file_name_that_is_not_utf8_gives_a_valid_reply(guarded):
    answer = hook(guarded, payload(guarded, "tee spec/NAME").replace("NAME", "\udcff"))
    assert (answer.decision, answer.reason.isprintable()) == ("deny", True)


def test_unknown_events_and_tools_get_no_objection(guarded):
    assert hook(guarded, payload(guarded, "ls", hook_event_name="Novel")).reply == {}
    assert hook(guarded, payload(guarded, "ls", tool_name="Novel", tool_input=[1])).decision == "pass"


def test_a_usage_error_does_not_read_as_a_refusal(project):
    done = project.hdr("hook", "--harness", "nobody")
    assert (done.returncode, done.stdout, done.stderr[:6]) == (1, "", "usage:")


def state_files(project):
    return [path for path in project.state.rglob("*") if path.is_file()]


def test_state_that_went_missing(guarded, agent):
    agent.script("true")
    shutil.rmtree(guarded.state)
    still_works(guarded)


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.cold
def test_truncated_state(guarded, agent, kept):
    agent.script("echo x > notes.txt")
    for path in state_files(guarded):
        content = path.read_bytes()
        path.unlink()
        path.write_bytes(content[: int(len(content) * kept)])
    assert "failed with" not in still_works(guarded)
    assert agent.script("echo y > notes.txt").decision == "pass"


def test_state_from_a_newer_hdr_is_left_alone(guarded, agent):
    agent.script("true")
    newer = {}
    for path in state_files(guarded):
        if path.suffix == ".json":
            newer[path] = json.dumps(json.loads(path.read_text()) | {"version": 99})
            path.write_text(newer[path])
    assert "newer hdr. Upgrade hdr" in still_works(guarded)
    assert {path: path.read_text() for path in newer} == newer


@pytest.mark.cold
def test_a_file_in_place_of_the_state(guarded):
    guarded.write(guarded.state, "")
    assert "Remove the file" in still_works(guarded)


def unprivileged():
    """Root ignores permissions unless it gives that power up."""
    return (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    )


@pytest.mark.cold
def test_read_only_state(guarded, agent):
    agent.start()
    guarded.run("chmod", "-R", "a-w", guarded.state)
    try:
        assert "Make it writable" in still_works(guarded, prefix=unprivileged())
    finally:
        guarded.run("chmod", "-R", "u+w", guarded.state)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.cold
def test_no_room_to_write(guarded, agent, warm):
    if warm:
        agent.start()
    assert "Free some disk space" in still_works(guarded, file_size=0)
    still_works(guarded)
    assert guarded.hdr("report", "--verify").returncode == 0


def test_hooks_that_are_killed_leave_a_usable_state(guarded, agent):
    agent.start()
    chance = random.Random(7)
    for _ in range(25):
        child = subprocess.Popen([HDR, "hook", "--harness", "claude"], stdin=subprocess.PIPE, env=guarded.env)
        child.stdin.write(payload(guarded, "make").encode())
        child.stdin.close()
        time.sleep(chance.uniform(0.02, 0.12))
        child.kill()
        child.wait()
    assert "could not" not in still_works(guarded)
    assert "hdr restore" in agent.script("echo x > spec/api.md").context


def test_32_hooks_at_once(guarded):
    commands = [FORBIDDEN, "ls", "make", "cat README.md"] * 8
    texts = [payload(guarded, command, tool_use_id=f"call-{n}") for n, command in enumerate(commands)]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda text: guarded.hdr("hook", "--harness", "claude", stdin=text), texts))
    decisions = [Answer(json.loads(done.stdout or "{}")).decision for done in answers]
    assert decisions == ["deny", "pass", "pass", "pass"] * 8
    assert sorted(record["step"] for record in guarded.journal("call")) == list(range(1, 33))
    assert guarded.hdr("report", "--verify").returncode == 0


def test_a_broken_policy_leaves_the_accepted_one_in_force(guarded, agent):
    agent.start()
    guarded.write(".hdr/policy.toml", "version = 1\n[[rule]\n")
    assert ".hdr/policy.toml:2: not valid TOML" in still_works(guarded)


def test_a_policy_that_never_loaded_stops_what_writes(project):
    project.policy(FROZEN_SPEC.replace("write", "wirte"))
    answer = hook(project, payload(project, FORBIDDEN))
    assert (answer.decision, "did you mean `write`" in answer.reason) == ("ask", True)
    assert hook(project, payload(project, "rm -rf ~")).decision == "deny"
    assert hook(project, payload(project, "cat README.md")).decision == "pass"


def test_a_pattern_that_backtracks_without_end(project):
    project.policy(
        FROZEN_SPEC + '[[rule]]\nid = "slow"\nverdict = "deny"\ncontent = "(a+)+$"\nreason = "x"\n'
    )
    answer = hook(project, payload(project, f"echo {'a' * 60}b > notes.txt"))
    assert (answer.decision, "backtracks" in answer.reason) == ("ask", True)
    assert hook(project, payload(project, f"echo {'a' * 60}b > spec/api.md")).decision == "deny"
    still_works(project)


def with_git(project, script):
    """An environment whose PATH has this git, or none."""
    folder = project.home / "bin"
    folder.mkdir()
    if script:
        project.write(folder / "git", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": str(folder)}


def test_git_missing(guarded):
    env = with_git(guarded, None)
    assert "Put git on PATH" in still_works(guarded, env=env)
    assert hook(guarded, payload(guarded, "git reset --hard"), env=env).decision == "ask"


def test_git_hanging(guarded, agent):
    agent.start()
    env = with_git(guarded, "exec /bin/sleep 100")
    assert hook(guarded, payload(guarded, "cat README.md"), env=env).decision == "pass"
    answer = hook(guarded, payload(guarded, "git reset --hard"), env=env)
    assert (answer.decision, "git gave no answer" in answer.reason) == ("ask", True)


def test_git_refusing_the_owner(guarded):
    env = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert "safe.directory" in still_works(guarded, env=env)
    assert hook(guarded, payload(guarded, "git reset --hard"), env=env).decision == "ask"
    assert "safe" not in (guarded.home / ".gitconfig").read_text()


def test_the_deadline_means_ask_and_leaves_no_git_behind(guarded, agent):
    agent.start()
    pipe = guarded.home / "held-by-git"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    env = with_git(guarded, f"exec 3>{pipe}; echo started >&3; exec /bin/sleep 100") | {"HDR_DEADLINE": "3"}
    answer = hook(guarded, payload(guarded, "make"), env=env)
    assert (answer.decision, "deadline" in answer.reason) == ("ask", True)
    assert os.read(reader, 100) == b"started\n"
    # A pipe is at its end once its last writer has gone.
    assert select.select([reader], [], [], 20)[0] == [reader]


def test_a_deleted_working_directory(guarded):
    gone = guarded.root / "gone"
    prefix = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh"]
    for command, expected in [(f"echo x > {guarded.root}/spec/api.md", "deny"), ("cat ../README.md", "pass")]:
        assert hook(guarded, payload(guarded, command, cwd=str(gone)), prefix=prefix).decision == expected


def test_no_repository_at_all(tmp_path):
    folder = Project(tmp_path / "home/notes", tmp_path / "home")
    folder.write("letter.txt", "only copy\n")
    verdicts = [
        hook(folder, payload(folder, command)).decision
        for command in ("rm -rf ~", "rm letter.txt", "ls", "make")
    ]
    assert verdicts == ["deny", "ask", "pass", "pass"]
    assert folder.agent().stop().decision == "pass"


@pytest.mark.parametrize("module", ["hdr.engine.dispatch", "hdr.state.home", "hdr.secrets.masking"])
def test_an_installation_with_a_broken_module_still_asks(project, module):
    start = f"import sys; sys.modules[{module!r}] = None; from hdr.__main__ import main; main()"
    payload = {"session_id": "one", "cwd": str(project.root), "hook_event_name": "PreToolUse"}
    payload |= {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "call"}
    done = project.run(sys.executable, "-c", start, "hook", "--harness", "claude", stdin=json.dumps(payload))
    answer = Answer(json.loads(done.stdout))
    assert (done.returncode, answer.decision) == (0, "ask")
    assert answer.reason.startswith("hdr could not judge this call.")
