"""Ignored data is watched on every opaque call, and each version is saved once."""

import fcntl
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from hdr.snapshots import copies
from hdr.snapshots.git_store import SnapshotStore
from hdr.snapshots.local_data import quick_check, watch
from hdr.snapshots.local_data.index import DataIndex
from hdr.snapshots.prune import prune
from tests.snapshots.player import Player, changes_of, state_of


@pytest.fixture(autouse=True)
def ignored(project):
    project.write(".git/info/exclude", "data/\nuploads/*\n*.db*\nnode_modules/\nenv/\n*.log\n")


def saved_copies(player):
    return player.store.copies_folder.names()


@pytest.mark.parametrize(
    "script",
    [
        ": > data/raw/table.csv",
        "rm uploads/*",
        "mv data/raw data/old; mv uploads/1.jpg data/",
        "mv data/raw/table.csv src/",
        "rm -r data/raw; echo now a file > data/raw",
        "chmod 600 uploads/2.jpg; ln -sf 2.jpg uploads/1.jpg",
        "mkdir -p data/new/deep; echo 1 > data/new/deep/a.bin",
        "cp -p data/raw/table.csv ../t; echo 3,4 > data/raw/table.csv; touch -r ../t data/raw/table.csv",
    ],
)
def test_a_step_that_changes_ignored_data_is_undone(project, player, script):
    for name in ("data/raw/table.csv", "uploads/1.jpg", "uploads/2.jpg"):
        project.write(name, "1,2\n" if "table" in name else name)
    project.write("data/large.bin", os.urandom(2 << 20))
    start = state_of(project.root)
    time.sleep(0.03)
    assert player.run(script).snapshot_status == "complete"
    player.undo()
    assert state_of(project.root) == start
    player.fsck()


def test_each_version_is_saved_once_and_a_persons_edit_is_no_step(project, player):
    project.write("data/a.bin", "one")
    project.write("data/same.bin", "one")
    player.run("touch data/a.bin")
    project.write("data/a.bin", "two")
    assert player.run("true").changes == []
    assert len(saved_copies(player)) == 2
    player.run("rm data/a.bin")
    player.undo()
    assert project.read("data/a.bin") == "two"


def test_what_tools_make_is_neither_listed_nor_saved(project, player):
    for name in ("node_modules/a/index.js", "env/pyvenv.cfg", "env/x", "run.log", "data/__pycache__/a.pyc"):
        project.write(name, name)
    assert player.run("rm -r node_modules env run.log data/__pycache__").changes == []
    assert saved_copies(player) == []


def test_a_file_beyond_a_limit_is_watched_and_never_removed(project):
    player = Player(project, max_data_file_mb=1)
    project.write("data/large.bin", bytes(2 << 20))
    assert player.run("true").snapshot_status == "complete"
    assert player.notices == [
        "hdr cannot undo changes to data/large.bin (larger than max_data_file_mb, 1 MB)."
    ]
    captured = player.run("echo more >> data/large.bin")
    assert captured.unsaved == ["data/large.bin (larger than max_data_file_mb, 1 MB)"]
    player.undo(status=1)
    assert (project.root / "data/large.bin").stat().st_size > 2 << 20


def test_old_versions_make_room_within_the_stores_limit(project):
    player = Player(project, max_store_mb=2)
    project.write("data/model.bin", os.urandom(250_000))
    original = (project.root / "data/model.bin").read_bytes()
    for _ in range(8):
        before = (project.root / "data/model.bin").read_bytes()
        assert player.run("head -c 250000 /dev/urandom > data/model.bin").snapshot_status == "complete"
    assert SnapshotStore(project.workspace()).copies_size <= 1 << 20
    assert len(saved_copies(player)) == 4
    player.undo()
    assert (project.root / "data/model.bin").read_bytes() == before
    player.undo("--all")
    assert (project.root / "data/model.bin").read_bytes() == original


def test_pruning_keeps_only_the_current_versions(project, player):
    project.write("data/a.bin", "one")
    player.run("echo two > data/a.bin")
    player.remember(ended=True)
    prune(project.workspace(), player.settings | {"keep_days": 1e-9})
    assert [player.store.get(id) for id in saved_copies(player)] == [b"two\n"]


def test_saving_goes_on_where_time_ran_out(project, player):
    project.write("data/a.bin", "one")
    workspace = project.workspace()
    workspace.opened -= 60
    store = SnapshotStore(workspace)
    store.prepare_for_writing()
    data = watch.LocalData(store, player.settings)
    data.update(["data/"])
    assert data.unwatched == {"data": "there was no time to list it yet"}
    player.run("rm data/a.bin")
    player.undo()
    assert project.read("data/a.bin") == "one"


def test_a_folder_with_too_many_files_is_a_gap(project, player, monkeypatch):
    monkeypatch.setattr(watch, "MAX_WATCHED_FILES", 5)
    for number in range(8):
        project.write(f"data/many/{number}", "x")
    project.write("data/notes.md", "mine")
    assert player.run("true").unsaved == ["data/many (there are too many ignored files to watch them all)"]
    captured = player.run("rm data/many/[12] data/notes.md")
    assert (captured.unsaved, captured.may_have_lost_work) == (["data/many (it changed unseen)"], True)
    assert changes_of(captured) == {"data/notes.md": "deleted"}


def test_a_lost_index_is_a_gap(project, player):
    project.write("data/a.bin", "one")
    step = player.begin()
    shutil.rmtree(DataIndex(project.workspace()).folder.path)
    assert player.end(step).unsaved == ["data (hdr's record of it was lost during the call)"]


def test_a_fork_has_the_data_of_its_step(project, player, tmp_path):
    project.write("data/a.bin", "one")
    project.write(".env", "MODE=dev\n")
    player.run("echo two > data/a.bin")
    player.run("rm data/a.bin; echo new > data/b.bin")
    player.hdr("fork", 1, tmp_path / "fork")
    assert {path.name: path.read_text() for path in (tmp_path / "fork/data").iterdir()} == {"a.bin": "two\n"}
    assert (tmp_path / "fork/.env").read_text() == "MODE=dev\n"


@pytest.fixture
def indexed(project, player, monkeypatch):
    """Local data that git checks. Gives the index's folder, and the folders that Python then checks."""
    monkeypatch.setattr(quick_check, "_FILES_WORTH_AN_INDEX", 4)
    for name in ("data/a/1", "data/a.b", "data/a/b/ü\n2", "data/c/3", "app.db"):
        project.write(name, "one")
    project.write("data/c/empty", "")
    project.write("data/c/script", "#!/bin/sh\n").chmod(0o755)
    (project.root / "data/c/link").symlink_to("3")
    os.utime(project.write("data/c/future", "one"), (2**31 - 2, 2**31 - 2))
    project.git("config", "core.trustctime", "false")
    time.sleep(1.1)
    player.run("true")
    checked, check = [], quick_check._unchanged_files
    monkeypatch.setattr(
        quick_check, "_unchanged_files", lambda path, listing: checked.append(path) or check(path, listing)
    )
    return DataIndex(project.workspace()).folder, checked


def test_git_checks_many_files_and_misses_no_change(project, player, indexed):
    _, checked = indexed
    assert (changes_of(player.run("true")), checked) == ({}, [])
    same_size_and_time = "cp -p data/a/1 ../t; printf two > data/a/1; touch -r ../t data/a/1"
    assert changes_of(player.run(same_size_and_time)) == {"data/a/1": "modified"}
    assert checked == [f"{project.root}/data/a"]
    assert changes_of(player.run("printf six > data/a/1")) == {"data/a/1": "modified"}
    assert set(changes_of(player.run("rm data/a/b/*; echo > data/c/4; printf two > app.db"))) == {
        "data/a/b/ü\n2",
        "data/c/4",
        "app.db",
    }
    player.fsck()


@pytest.mark.parametrize("damage", ["rm {}", "echo > {}", "cp .git/index {}"])
def test_a_change_is_found_without_the_index(player, indexed, damage):
    script = damage.format(indexed[0].file(quick_check.STAT_INDEX_FILE))
    assert changes_of(player.run(f"{script}; printf two > data/c/3")) == {"data/c/3": "modified"}


@pytest.mark.linux
def test_a_reflink_is_tried_before_a_copy(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(b"content")
    monkeypatch.setattr(fcntl, "ioctl", lambda copy, request, source: os.write(copy, b"%x" % request))
    with open(tmp_path / "a", "rb") as source:
        copies.copy_file(source, str(tmp_path / "b"))
    assert (tmp_path / "b").read_bytes() == b"40049409"


def test_more_deleted_files_than_a_snapshot_copies_come_back(project, player, monkeypatch):
    monkeypatch.setattr("hdr.snapshots.builder.MAX_FILES", 2)
    start = state_of(project.root)
    assert player.run("rm -r spec src").snapshot_status == "complete"
    player.undo()
    assert state_of(project.root) == start


# SQLite


def query(project, sql):
    with closing(sqlite3.connect(project.root / "app.db", isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def killed_after(sql):
    """A command that leaves its changes in the database's log."""
    code = f"import os, sqlite3; c = sqlite3.connect('app.db'); c.executescript('{sql}'); os._exit(0)"
    return f'{sys.executable} -S -c "{code}"'


@pytest.fixture
def database(project):
    for sql in ("pragma journal_mode = wal", "create table t(x)", "insert into t values (1), (2)"):
        query(project, sql)


@pytest.mark.parametrize("scope", [[], ["app.db-wal"], ["app.db"]])
def test_a_database_and_its_log_are_undone_together(project, player, database, scope):
    project.run("bash", "-c", killed_after("insert into t values (3)"))
    player.run(killed_after("delete from t; pragma wal_checkpoint(truncate); insert into t values (9)"))
    player.undo(1, *scope)
    assert query(project, "select x from t") == [(1,), (2,), (3,)]


def test_a_checkpoint_is_no_later_change(project, player, database):
    player.run(killed_after("delete from t"))
    assert query(project, "select x from t") == []
    player.undo(1, "app.db")
    assert query(project, "select x from t") == [(1,), (2,)]


def test_a_later_change_in_the_log_alone_stops_the_undo(project, player, database):
    with player.step():
        query(project, "delete from t")
    project.run("bash", "-c", killed_after("insert into t values (7)"))
    assert "the database was changed later" in player.undo(status=1)
    assert query(project, "select x from t") == [(7,)]


def test_a_database_that_a_program_has_open_is_left_alone(project, player, database):
    with player.step():
        query(project, "delete from t")
    code = "import sqlite3; c = sqlite3.connect('app.db'); c.execute('select * from t').fetchall();"
    code += "print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", code], cwd=project.root, **pipes) as server:
        server.stdout.readline()
        assert "a program has the database open" in player.undo(status=1)
        server.communicate(b"\n")
    player.undo(1)
    assert query(project, "select x from t") == [(1,), (2,)]
