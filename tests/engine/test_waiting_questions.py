"""What a person writes into a call's own targets while its question waits is saved, or else named."""

import json
import os
import time

import pytest

from hdr.engine import after
from hdr.snapshots import waiting
from tests.machine.forked import run_hdr


def approve(project, agent, command, meanwhile):
    assert agent.judge(command).decision == "ask"
    project.run("bash", "-ec", meanwhile)
    return agent.after(project.run("bash", "-ec", command).stdout)


@pytest.mark.parametrize(
    "command",
    ["rm README.md", "git reset --hard", "mv src/app.py README.md", "git checkout -- . && git status"],
)
def test_an_edit_in_place_is_saved(project, agent, command):
    project.write("README.md", "mine\n")
    assert approve(project, agent, command, "echo more >> README.md").context == ""
    project.hdr("undo", "--yes")
    assert project.read("README.md") == "mine\nmore\n"
    assert "Nothing needs you" in project.hdr("report").stdout


@pytest.mark.parametrize(
    ("command", "meanwhile", "named"),
    [
        ("git reset --hard", "echo more >> src/app.py", "src/app.py"),
        ("git clean -fd", "echo more > src/new.py", "src/new.py"),
        ("git reset --hard", "echo more > src/new.py", ""),
        ("cd src && git clean -fd", "true", ""),
    ],
)
def test_what_git_shows_to_have_been_there_is_named(project, agent, command, meanwhile, named):
    project.run("bash", "-ec", "echo mine | tee README.md src/notes.txt; touch -d 2020-01-01 spec/api.md")
    told = approve(project, agent, command, meanwhile).context
    assert told.startswith(f"hdr: Someone changed {named} while") if named else told == ""
    assert ("Nothing needs you" in project.hdr("report").stdout) == (not named)


@pytest.mark.parametrize("is_replaced", [True, False])
def test_a_save_by_renaming_is_named_where_the_harness_times_the_call(
    project, agent, monkeypatch, is_replaced
):
    monkeypatch.setattr(after, "_MAX_HOOK_DELAY_MS", 0 if is_replaced else 3000)
    monkeypatch.setattr(waiting, "_CLOSE_IN_TIME", 10**8)
    project.write("notes.txt", "mine\n")
    assert agent.judge("rm notes.txt").decision == "ask"
    if is_replaced:
        project.write("draft", "more\n").replace(project.root / "notes.txt")
    time.sleep(0.3)
    started = time.time()
    (project.root / "notes.txt").unlink()
    monkeypatch.setattr(after, "file_time_ns", lambda: int(started * 1e9))
    monkeypatch.setattr(after.EventContext, "elapsed_ms", 0)
    fields = {
        "session_id": "one",
        "cwd": str(project.root),
        "hook_event_name": "PostToolUse",
        "duration_ms": 100,
    }
    told = run_hdr(project, "hook", "--harness", "claude", stdin=json.dumps(fields | agent.last))[1]
    assert ("Someone changed notes.txt while" in told) == is_replaced


def test_a_refused_call_leaves_no_link(project, agent):
    notes = project.write("notes.txt", "mine\n")
    assert agent.shell("rm notes.txt").decision == "ask"
    assert os.stat(notes).st_nlink == 1


def test_a_program_that_refuses_linked_files_still_works(project, agent):
    project.run("bash", "-ec", "echo mine | tee notes.txt old.txt")
    agent.shell("gzip notes.txt && rm old.txt", approve=True)
    assert (project.root / "notes.txt.gz").exists()
