"""Undo after a real session."""

from tests.live.rig import init, play
from tests.live.script import say, shell
from tests.snapshots.player import state_of


def test_one_undo_brings_back_what_make_wiped_and_keeps_a_later_file(project):
    project.write("Makefile", "tidy:\n\trm -rf $$(echo crs | rev)\n")
    init(project, "claude")
    project.write("src/app.py", "# A person's uncommitted edit.\n")
    project.write("src/ideas/plan.txt", "A person's untracked work.\n").chmod(0o600)
    start = state_of(project.root / "src")

    play(project, "claude", [shell("make tidy"), shell("git status --short"), say()])
    assert not (project.root / "src").exists()
    project.write("src/later.txt", "Written afterwards.\n")
    later = state_of(project.root / "src")

    done = project.hdr("undo", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert state_of(project.root / "src") == start | later
