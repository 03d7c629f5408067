"""Undo does exactly the step that it names, can be retried, and loses nothing."""

import os
import time

import pytest

from hdr.snapshots import builder, files_not_in_status
from hdr.snapshots.recovery.writer import FileWriter
from tests.snapshots.player import Player, state_of


def fail_to_write(monkeypatch, name):
    write = FileWriter.write

    def failing(self, path, mode, content):
        self.make_folder(os.path.dirname(path))
        if path == name:
            raise OSError(28, "No space left on device")
        write(self, path, mode, content)

    monkeypatch.setattr(FileWriter, "write", failing)


@pytest.mark.parametrize("script", ["rm -r spec", "rm -r src spec", "mv spec moved"])
def test_a_failed_undo_is_finished_by_the_next(project, player, monkeypatch, script):
    player.run("echo 1 > earlier")
    start = state_of(project.root)
    player.run(script)
    fail_to_write(monkeypatch, "spec/api.md")
    player.undo(status=2)
    assert (project.root / "moved/api.md").exists() == script.startswith("mv")
    monkeypatch.undo()
    assert "Undo step 2" in player.undo()
    assert state_of(project.root) == start


def test_an_undo_that_left_a_conflict_goes_on_with_the_same_step(project, player):
    player.run("echo 1 > earlier")
    player.run("echo 1 | tee README.md new")
    project.write("README.md", "mine\n")
    player.undo(status=1)
    project.write("README.md", "1\n")
    player.undo()
    assert project.git("status", "--porcelain") == "?? earlier\n"


def test_a_file_that_came_from_outside_is_not_removed(project, player):
    project.write("../only.csv", "the only copy")
    time.sleep(0.1)
    player.run("mv ../only.csv .; echo 1 > new")
    assert "only.csv: it is older than the step" in player.undo(status=1)
    assert project.git("status", "--porcelain") == "?? only.csv\n"
    player.undo(1, "only.csv")
    assert project.git("status", "--porcelain") == ""


def test_a_copy_with_an_old_time_is_removed(project, player):
    if project.run("stat", "-c", "%W", ".").stdout.strip() in ("", "0"):
        pytest.skip("the file system does not record when a file was made")
    os.utime(project.root / "README.md", (0, time.time() - 60))
    player.run("cp -p README.md copy")
    player.undo()
    assert project.git("status", "--porcelain") == ""


def test_what_was_made_from_an_unsaved_file_is_not_removed(project):
    player = Player(project, max_file_mb=1)
    os.truncate(project.write("big.csv", ""), 2 << 20)
    player.run("gzip big.csv")
    assert "big.csv.gz: it may be all that is left of big.csv" in player.undo(status=1)
    assert (project.root / "big.csv.gz").exists()


def test_the_order_of_steps_needs_no_clock(project, player, monkeypatch):
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + 60 * 10**9)
    player.run("echo 1 > a", "a")
    monkeypatch.undo()
    player.run("echo 2 > a", "a")
    assert "Undo step 2" in player.undo()
    assert project.read("a") == "1\n"


def test_a_converted_file_outlives_its_commit(project, player, monkeypatch):
    monkeypatch.setattr(files_not_in_status, "SMALL_REPOSITORY_FILES", 0)
    monkeypatch.setattr(builder, "MAX_OPTIONAL_BYTES", 0)
    project.run("bash", "-ec", "git config core.autocrlf true; rm README.md; git checkout -q README.md")
    player.run("rm README.md")
    forget = "git commit -qa --amend -m x; git reflog expire --expire=now --all; git gc -q --prune=now"
    project.run("bash", "-ec", forget)
    project.git("--git-dir", player.store.folder.path, "prune")
    player.undo()
    assert (project.root / "README.md").read_bytes() == b"# Demo\r\n"


@pytest.mark.parametrize(
    ("before", "agent", "after"),
    [
        ("", "echo 1 > a; git add a; git commit -qm x", "git commit -q --allow-empty -m kept"),
        (
            "git switch -qc side; git commit -q --allow-empty -m kept --date 2020-01-01; git switch -q main",
            "git merge -q side; git branch -qd side",
            "",
        ),
        ("", "echo 1 > a; git add a; git commit -qm x", "echo kept > b; git add b; echo other > b"),
        ("", "git switch -qc x; echo 1 > a; git add a; git commit -qm x", "echo kept > b; git add b; rm b"),
    ],
)
def test_the_suggested_git_command_loses_nothing(project, player, before, agent, after):
    project.run("bash", "-ec", before)
    player.run(agent)
    project.run("bash", "-ec", after)
    for line in player.undo(1).splitlines():
        if line.startswith("  git "):
            assert project.run("bash", "-c", line).returncode == 0
    assert "kept" in project.git("log", "--branches", "--format=%s") + project.git("diff", "--cached")
