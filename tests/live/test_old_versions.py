"""An old Claude Code and an old Codex are guarded too."""

import os

import pytest

from tests.live.guarded import PERSONS_EDIT
from tests.live.harnesses import DRIVERS
from tests.live.rig import play, program
from tests.live.script import person, shell, write


def init_old(project, harness):
    """Returns what `hdr init` says with that version on PATH."""
    (project.home / "bin").mkdir()
    os.symlink(program(harness), project.home / "bin" / DRIVERS[harness].name)
    project.env["PATH"] = f"{project.home}/bin:/usr/bin:/bin"
    done = project.hdr("init", "--harness", DRIVERS[harness].name)
    assert done.returncode == 0, done.stderr
    project.commit("Set up hdr")
    project.write("src/app.py", PERSONS_EDIT)
    return done.stdout


def play_and_lose_hdr(project, harness, steps):
    without = write("unguarded.txt", "x\n")
    play(project, harness, [*steps, person((project.state / "bin/hdr").unlink), without])
    assert "pipx install" in without.heard
    assert project.git("status", "--porcelain") == " M src/app.py\n"
    assert project.read("src/app.py") == PERSONS_EDIT


def test_an_old_claude_code_keeps_the_users_rules_and_gets_hdrs(project):
    project.write(".claude/settings.json", '{"permissions": {"deny": ["Bash(touch:*)"]}}')
    assert "2.1.100 is old: no output is masked" in init_old(project, "old-claude")
    denied, discard = shell("touch denied.txt"), shell("git checkout -- src/app.py")
    play_and_lose_hdr(project, "old-claude", [denied, discard])
    assert "has been denied" in denied.heard and "hdr accept" in discard.heard


@pytest.mark.parametrize("harness", ["old-codex", "old-codex-code"])
def test_an_old_codex_has_a_command_judged_in_its_own_folder(project, harness):
    assert "0.160.0 is old" in init_old(project, harness)
    delete, harmless = shell("rm app.py", workdir="src"), shell("rm app.py || ls", workdir="spec")
    play_and_lose_hdr(project, harness, [delete, harmless])
    assert "src/app.py" in delete.heard and "api.md" in harmless.heard
