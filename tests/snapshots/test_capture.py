"""What a step is said to have changed, and what is said to be unsaved."""

import os
import time

import pytest

from hdr.snapshots import builder, capture, file_history, files_not_in_status
from hdr.snapshots.disk import Disk
from hdr.snapshots.prune import prune
from tests.project import Project
from tests.snapshots.player import Player, changes_of, state_of


def test_a_clean_tree_stores_no_file(project, player):
    captured = player.run("true")
    assert (captured.snapshot_status, captured.changes, captured.unsaved) == ("complete", [], [])
    listed = project.git("--git-dir", player.store.folder.path, "ls-tree", "-r", "--name-only", "HEAD")
    assert listed == "snapshot.json\n"


def test_plain_git_reads_a_step(project, player):
    with player.step("src/app.py"):
        project.write("src/app.py", "new\n")
    show = ["--git-dir", player.store.folder.path, "show"]
    assert project.git(*show, "claude-one:after/files/src/app.py") == "new\n"
    assert project.git(*show, "claude-one:before/files/src/app.py").startswith("def total")


def test_the_store_works_after_git_gc(project, player):
    start = state_of(project.root)
    player.run("echo 1 > one; rm README.md")
    project.git("--git-dir", player.store.folder.path, "gc", "--prune=now")
    player.run("echo 2 > two")
    project.git("--git-dir", player.store.folder.path, "gc", "--prune=now")
    player.undo("--all")
    assert state_of(project.root) == start


def test_an_unchanged_file_is_read_once_and_stored_once(project, player, monkeypatch):
    project.write("notes.txt", "mine")
    time.sleep(0.03)
    player.run("true")
    size, read = player.store.folder.read("size.json"), []
    monkeypatch.setattr(Disk, "read", lambda _, path, status: read.append(path))
    player.run("true")
    assert (read, player.store.folder.read("size.json")) == ([], size)


def test_an_edit_that_keeps_size_and_time_is_seen(project, player):
    path = project.write("notes.txt", "aaaa")
    time.sleep(0.03)
    with player.step():
        status = path.stat()
        path.write_text("bbbb")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    player.undo()
    assert path.read_text() == "aaaa"


def test_only_the_first_edit_asks_for_the_status(project, player):
    player.run("echo 1 > a", "a")
    project.env["GIT_TRACE"] = str(trace := project.home / "trace")
    assert changes_of(player.run("echo 2 > README.md; echo 3 > b", "README.md")) == {"README.md": "modified"}
    assert "status" not in trace.read_text()


def test_ignored_files(project, player):
    project.write(".env", "KEY=1\n")
    project.write("build/old.bin", "old")
    assert changes_of(player.run("rm .env; echo x > build/new.bin; mkdir __pycache__")) == {".env": "deleted"}
    assert changes_of(player.run("rm -r build", "build")) == dict.fromkeys(
        ["build/new.bin", "build/old.bin"], "deleted"
    )
    player.undo("--all")
    assert (project.read(".env"), project.read("build/old.bin")) == ("KEY=1\n", "old")


def test_a_folder_target_includes_what_is_ignored_in_it(project, player):
    project.write("src/build/notes.txt", "mine")
    start = state_of(project.root)
    player.run("rm -r src", "src")
    player.undo()
    assert state_of(project.root) == start


def test_a_file_that_stops_being_ignored_was_not_created(project, player):
    project.write("build/result.txt", "hours of work")
    time.sleep(0.03)
    assert changes_of(player.run("rm .gitignore")) == {".gitignore": "deleted"}
    player.undo()
    assert project.read("build/result.txt") == "hours of work"


def test_a_file_that_starts_being_ignored_was_not_deleted(project, player):
    project.write("data/notes.txt", "mine")
    assert changes_of(player.run("echo data/ >> .gitignore")) == {".gitignore": "modified"}


@pytest.mark.parametrize(
    "script", ["rm -r data", "rm data/raw/table.csv", "rm -r data/*; touch data/x; rm data/x"]
)
def test_what_is_deleted_from_a_small_ignored_folder_comes_back(project, player, script):
    project.write(".git/info/exclude", "data/\n")
    project.write("data/raw/table.csv", "1").chmod(0o600)
    project.write("data/notes.txt", "mine")
    (project.root / "data/empty").mkdir(mode=0o700)
    start = state_of(project.root)
    assert player.run(script).snapshot_status == "complete"
    player.undo()
    assert state_of(project.root) == start


def test_an_editor_that_writes_its_settings_makes_no_change(project, player):
    project.write(".git/info/exclude", ".idea/\n")
    project.write(".idea/workspace.xml", "1")
    captured = player.run("echo 2 > .idea/workspace.xml; mkdir .idea/more; touch .idea/more/new.xml")
    assert (changes_of(captured), captured.snapshot_status) == ({}, "complete")
    assert changes_of(player.run("rm .idea/workspace.xml")) == {".idea/workspace.xml": "deleted"}


def test_a_named_file_in_an_ignored_folder_is_a_change(project, player):
    project.write(".git/info/exclude", "data/\n")
    project.write("data/notes.txt", "mine")
    captured = player.run("echo new > data/notes.txt", "data/notes.txt", "src")
    assert changes_of(captured) == {"data/notes.txt": "modified"}


def test_an_ignored_repository_that_is_deleted_unsaved_is_reported(project, player):
    project.write(".git/info/exclude", "data/\n")
    project.write("data/.git/HEAD", "1")
    assert player.run("rm -r data").unsaved == ["data (its files were not saved, and it is gone)"]
    assert "is unknown: data (its files were not saved, and it is gone)" in player.undo(status=1)


def test_a_clean_up_of_large_build_output_loses_nothing(project, player):
    project.write(".git/info/exclude", "bin/\nlogs/\nenv/\nserver\n")
    for name in ("bin/tool", "logs/today", "env/pyvenv.cfg", "server"):
        project.write(name, b"\x7fELF" + bytes(1 << 20)).chmod(0o755)
    captured = player.run("rm -r bin logs env server")
    assert (captured.snapshot_status, captured.unsaved, player.notices) == ("complete", [], [])


def test_removing_much_build_output_is_quick_and_quiet(project, player):
    for number in range(builder.MAX_DISPOSABLE_FILES + 1):
        project.write(f"build/{number}", "x")
    captured = player.run("rm -r build", "build")
    assert (captured.changes, captured.unsaved, player.notices) == (
        [],
        [f"build ({builder.DISPOSABLE_AND_LARGE})"],
        [],
    )


def test_targets_outside_the_project(project, player):
    outside = project.home / "notes.txt"
    outside.write_text("mine")
    assert player.run("echo gone > ../notes.txt; echo x > /dev/null", outside, "/dev/null").changes == []
    assert "outside the work tree" in player.hdr("diff").stderr
    player.undo()
    assert outside.read_text() == "mine"


def test_committing_changes_no_file(project, player):
    project.write("notes.txt", "mine")
    project.write("README.md", "mine")
    assert player.run("git add -A; git commit -qm x; git reset -q HEAD~").changes == []


def test_a_step_outlives_its_commit(project, player):
    start = state_of(project.root)
    player.run("echo new > README.md; git rm -qr spec; git commit -qa --amend -m other")
    project.run("bash", "-c", "git reflog expire --expire=now --all; git gc -q --prune=now")
    player.hdr("fork", 0, "../fork")
    player.undo()
    assert state_of(project.root) == state_of(project.home / "fork") == start


def test_a_step_that_ends_late_excludes_the_changes_of_later_steps(project, player):
    first = player.begin()
    project.write("a", "first")
    project.write("README.md", "first")
    player.run("echo second > b; echo second > README.md")
    assert changes_of(player.end(first)) == {"README.md": "modified", "a": "added"}
    player.undo(2)
    assert project.read("README.md") == "first"
    player.undo("--all")
    assert project.git("status", "--porcelain") == ""


def test_a_long_call_does_not_claim_another_sessions_edit(project, player):
    long = player.begin()
    Player(project, "two").run("echo theirs > b", "b")
    project.write("a", "ours")
    assert changes_of(player.end(long)) == {"a": "added"}


def test_a_background_step_reports_only_what_is_new(project, player):
    step = player.begin(background=True)
    project.write("early", "1")
    assert changes_of(player.end(step)) == {"early": "added"}
    project.write("late", "a person's, perhaps")
    assert changes_of(player.end(step, is_late=True)) == {"late": "added"}
    assert "a person may have" in player.undo()
    assert sorted(path.name for path in project.root.glob("*[ey]")) == [".gitignore", "late"]
    player.undo(1, "late")
    assert not (project.root / "late").exists()


def test_a_call_with_no_snapshot_has_failed(player):
    step = player.begin()
    capture.forget_step_start(player.project.workspace(), step)
    assert player.end(step).snapshot_status == "failed"


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"max_file_mb": 1}, "larger than max_file_mb, 1 MB"),
        ({"max_snapshot_mb": 1}, "beyond max_snapshot_mb, 1 MB"),
        ({"max_store_mb": 1}, "the store is at max_store_mb, 1 MB"),
    ],
)
def test_what_a_limit_leaves_out_is_reported_once_and_never_removed(project, settings, why):
    player = Player(project, **settings)
    project.write("small.txt", "small")
    os.truncate(project.write("big.bin", ""), 2 << 20)
    assert (player.run("true").snapshot_status, player.run("true").changes) == ("partial", [])
    captured = player.run("echo more >> big.bin; rm small.txt")
    assert (captured.snapshot_status, captured.unsaved) == ("partial", [f"big.bin ({why})"])
    assert player.notices == [f"hdr cannot undo changes to big.bin ({why})."]
    assert "big.bin: what it was before is not saved" in player.undo(status=1)
    assert project.read("small.txt") == "small" and (project.root / "big.bin").exists()


def test_a_file_that_outgrew_the_limit_does_not_go_back_to_older_content(project):
    player = Player(project, max_file_mb=1)
    player.run("echo old > data.bin")
    os.truncate(project.root / "data.bin", 2 << 20)
    player.run("rm data.bin")
    player.undo(status=1)
    assert not (project.root / "data.bin").exists()


def test_a_committed_file_over_the_limit_comes_back_from_git(project):
    project.write("big.bin", os.urandom(2 << 20))
    project.commit()
    start, player = state_of(project.root), Player(project, max_file_mb=1)
    assert player.run("rm big.bin").snapshot_status == "complete"
    player.undo()
    assert state_of(project.root) == start


def test_too_many_files_are_left_out_by_their_folder(project, player, monkeypatch):
    monkeypatch.setattr(builder, "MAX_FILES", 20)
    for number in range(30):
        project.write(f"web/modules/{number % 3}/{number}.js", "x")
    project.write("web/mine.js", "mine")
    captured = player.run("rm web/mine.js")
    assert changes_of(captured) == {"web/mine.js": "deleted"}
    assert captured.unsaved == ["web/modules (more than 20 files are uncommitted)"]


@pytest.mark.parametrize("setting", ["core.autocrlf true", "filter.big.smudge rev"])
def test_a_large_repository_gets_what_git_checks_out(project, player, monkeypatch, setting):
    monkeypatch.setattr(files_not_in_status, "SMALL_REPOSITORY_FILES", 0)
    monkeypatch.setattr(builder, "MAX_OPTIONAL_BYTES", 0)
    project.git("config", *setting.split())
    project.git("config", "filter.big.clean", "rev" if "filter" in setting else "cat")
    project.write("src/.gitattributes", "*.py filter=big\n")
    project.run(
        "bash", "-c", "git add --renormalize .; git add .; git commit -qm x; rm -r src; git checkout src"
    )
    start = state_of(project.root)
    player.run("rm -r src; mkdir new; echo 1 > new/file")
    player.undo()
    assert state_of(project.root) == start


def test_a_private_file_stays_private_in_a_large_repository(project, player, monkeypatch):
    monkeypatch.setattr(files_not_in_status, "SMALL_REPOSITORY_FILES", 0)
    (project.root / "README.md").chmod(0o600)
    start = state_of(project.root)
    player.run("echo more >> README.md")
    player.undo()
    assert state_of(project.root) == start


def test_a_partial_clone_needs_no_remote(tmp_path):
    origin = Project.create(tmp_path)
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{origin.root}", "../clone")
    origin.root.rename(origin.home / "unavailable")
    clone = Project(origin.home / "clone", origin.home)
    player = Player(clone)
    assert changes_of(player.run("rm README.md")) == {"README.md": "deleted"}
    player.undo()
    assert clone.read("README.md") == "# Demo\n"


def test_a_repository_at_home_saves_only_targets(project):
    project.env["HOME"] = str(project.root)
    player = Player(project)
    project.write("notes.txt", "mine")
    player.run("echo 1 > a", "a")
    assert "no whole snapshot" in player.hdr("fork", 1, "../fork", status=2).stderr
    assert player.run("rm README.md").unsaved == [f"the work tree ({capture.NO_WHOLE_SNAPSHOTS})"]
    assert len(player.notices) == 1
    assert changes_of(player.run("rm -r notes.txt src", "notes.txt", "src")).keys() == {
        "notes.txt",
        "src/app.py",
    }
    player.undo()
    assert project.read("notes.txt") == "mine"


def test_a_broken_index_fails_the_snapshot_and_undo_says_so(project, player):
    player.run("echo 1 > a")
    project.write(".git/index", "broken")
    assert player.run("echo 2 > b").snapshot_status == "failed"
    assert "what step 2 changed is unknown" in player.undo(status=2)
    assert (project.root / "a").exists()


def test_uncommitted_work_comes_back_when_the_call_broke_git(project, player):
    project.write("notes.txt", "mine")
    assert player.run("rm notes.txt; echo broken > .git/index").snapshot_status == "partial"
    player.undo()
    assert project.read("notes.txt") == "mine"


def test_a_pipe_is_never_opened(project, player):
    os.mkfifo(project.root / "pipe")
    assert player.run("true", "pipe").changes == []


def test_earlier_contents(project, player):
    player.run("echo 1 > README.md; echo 1 > new; echo 1 > back")
    player.run("echo 2 > README.md; rm back")
    about = (project.workspace(), player.session)
    assert file_history.changed_back(*about, ["README.md", "back", "spec/draft.md"]) == {"back"}
    assert file_history.contents_before_step(*about, 2, ["README.md", "new"]) == {"README.md": b"1\n"}
    assert file_history.still_changed(*about, ["README.md", "new", "src/app.py", "spec/api.md"]) == [
        "README.md",
        "new",
    ]


def sessions_in(player):
    player.fsck()
    return (player.store.folder / "refs/heads").names()


def test_expiry_keeps_a_live_session_and_what_it_shares(project):
    ended, live = Player(project, "ended"), Player(project, "live")
    project.write("notes.txt", "mine")
    ended.run("head -c 500000 /dev/urandom > junk")
    ended.run("rm junk")
    ended.remember(ended=True)
    live.run("rm notes.txt")
    prune(project.workspace(), live.settings)
    assert sessions_in(live) == ["claude-ended", "claude-live"]
    prune(project.workspace(), live.settings | {"keep_days": 0})
    assert sessions_in(live) == ["claude-live"]
    assert sum(path.stat().st_size for path in project.state.glob("trees/*/snapshots/objects/*/*")) < 100_000
    live.undo()
    assert project.read("notes.txt") == "mine"


def test_a_full_store_drops_the_oldest_ended_sessions(project):
    for name in ("live", "old", "recent"):
        player = Player(project, name)
        player.run("head -c 1000000 /dev/urandom > junk")
        player.remember(ended=name != "live")
        (project.root / "junk").unlink()
    prune(project.workspace(), player.settings | {"max_store_mb": 3.5})
    assert sessions_in(player) == ["claude-live", "claude-recent"]


def test_a_store_that_fills_up_within_a_session_makes_room(project):
    ended, live = Player(project, "ended"), Player(project, "live", max_store_mb=1.1)
    ended.run("head -c 1000000 /dev/urandom > junk")
    ended.remember(ended=True)
    (project.root / "junk").unlink()
    assert live.run("head -c 500000 /dev/urandom > data").snapshot_status == "complete"
    assert sessions_in(live) == ["claude-live"]


def test_one_change_among_many_files_stores_little(project, player):
    for number in range(1000):
        project.write(f"data/{number}.txt", str(number))
    start = state_of(project.root)
    player.run("true")
    objects = set(project.state.glob("trees/*/snapshots/objects/*/*"))
    player.run("echo new > data/7.txt")
    added = set(project.state.glob("trees/*/snapshots/objects/*/*")) - objects
    assert sum(path.stat().st_size for path in added) < 5000
    player.hdr("fork", 1, "../fork")
    assert state_of(project.home / "fork") == start
    player.fsck()
