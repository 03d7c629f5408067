"""Through the real executable, as a harness and a person use it."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from hdr.snapshots.git_store import SnapshotStore, blob_id
from tests.project import HDR
from tests.snapshots.player import state_of


def on_a_terminal(project, *words, typed=b""):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [HDR, *words], cwd=project.root, env=project.env, stdin=theirs, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass
    os.close(ours)
    return shown


def test_a_failing_script_is_logged_and_undone(project, agent):
    project.write("src/notes.txt", "mine")
    start = state_of(project.root)
    agent.shell("ls")
    agent.write("new.py", "print()\n")
    agent.script("rm -r src; sed -i s/Demo/x/ README.md; exit 3")
    assert project.hdr("undo", "--all", "--yes").returncode == 0
    assert state_of(project.root) == start
    steps = project.hdr_json("log")["steps"]
    assert [(step["step"], step["verdict"], len(step["changes"]), step["undone_by"]) for step in steps] == [
        *((1, "pass", 0, []), (2, "pass", 1, [4]), (3, "pass", 3, [4]), (4, None, 4, []))
    ]
    assert "[exit 3, undone by 4]\n             M README.md\n" in project.hdr("log").stdout
    assert project.journal("undo")[0]["undoes"] == [2, 3]
    assert project.journal("fault") == []


def test_a_removed_store_removes_no_file(project, agent):
    agent.script("echo 1 > new")
    shutil.rmtree(next(project.state.glob("trees/*/snapshots")))
    for words in (["--all"], ["1"], []):
        done = project.hdr("undo", *words, "--yes")
        assert (done.returncode, "no snapshot of step 1" in done.stderr) == (2, True)
    assert project.read("new") == "1\n"


def test_a_terminal_gets_colour_and_no_control_characters_and_a_question(project, agent):
    agent.write("evil\x1b[2J", "\x1b]0;title\x07\n")
    assert "+\x1b]0;title\x07\n" in project.hdr("diff").stdout
    assert b"m+\\x1b]0;title\\x07" in on_a_terminal(project, "diff")
    shown = on_a_terminal(project, "log") + on_a_terminal(project, "undo", typed=b"y\n")
    assert b"Carry this out?" in shown and b"\x1b[2J" not in shown
    assert project.git("status", "--porcelain") == ""


def test_an_agents_undo_is_gated_and_counted_once(project, agent):
    agent.write("new.py", "print()\n")
    project.write("notes.txt", "mine")
    assert agent.shell("hdr undo --all --yes").decision == "ask"
    assert agent.shell("hdr undo --yes").decision == "pass"
    assert project.git("status", "--porcelain") == "?? notes.txt\n"
    assert [step["step"] for step in project.hdr_json("log", "--changed")["steps"]] == [1, 4]


def test_the_hooks_of_a_writing_call_import_no_library(project, agent):
    agent.script("true")
    agent.last = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "x"}
    imported = ""
    for event in ("PreToolUse", "PostToolUse"):
        payload = {"session_id": "one", "cwd": str(project.root), "hook_event_name": event, **agent.last}
        profile = {"PYTHONPROFILEIMPORTTIME": "1"}
        imported += project.hdr("hook", "--harness", "claude", stdin=json.dumps(payload), env=profile).stderr
        project.write("README.md", "changed")
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "hdr.snapshots.comparison" in names
    assert not names & {"pygit2", "subprocess", "dataclasses"}


def test_the_log_of_a_background_call_is_the_agents(project, agent):
    agent.before("Bash", command="./serve > server.out", run_in_background=True)
    project.write("server.out", "")
    agent.after()
    project.write("server.out", "GET /\n")
    assert agent.judge("rm server.out").decision == "pass"


def test_a_diff_between_two_steps_starts_from_the_files_after_the_first(project, agent):
    agent.write("list", "one\n")
    project.write("list", "one\nmine\n")
    agent.write("list", "one\nmine\nthree\n")
    assert project.hdr("diff", "1", "2").stdout.endswith(" one\n+mine\n+three\n")
    assert project.hdr("diff", "0", "1", "2").returncode == 2


@pytest.mark.parametrize(
    ("command", "is_saved"),
    [("git clean -fdX", True), ("git reset --hard && git stash --all", True), ("git reset --hard", False)],
)
def test_a_large_ignored_file_is_saved_only_if_git_will_remove_it(project, agent, command, is_saved):
    project.write(".git/info/exclude", "/build/\n")
    content = bytes(2 << 20)
    project.write("build/table.bin", content)
    agent.shell(command)
    assert SnapshotStore(project.workspace()).has(blob_id(content)) == is_saved


def test_an_agents_undo_is_judged_by_the_files_of_its_step(project, agent):
    agent.write("README.md", "The agent's.\n")
    agent.write("new.py", "print()\n")
    project.write("README.md", "The agent's.\nMine.\n")
    verdicts = [agent.judge(f"hdr undo {words}").decision for words in ("2 -y", "1 -y", "-y; hdr undo -y")]
    assert verdicts == ["pass", "ask", "ask"]


def test_the_log_says_that_a_call_was_approved(project, agent):
    project.write("README.md", "Mine.\n")
    agent.shell("git checkout README.md", approve=True)
    assert "git checkout README.md  [git.discard, approved]" in project.hdr("log").stdout
    assert project.hdr_json("log")["steps"][0]["approved"] is True
