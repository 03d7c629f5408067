"""`hdr restore` puts a guarded file back and loses nothing."""

import os
import shutil
from pathlib import Path

import pytest

from tests.guarded.helpers import AGREED, TAMPER, findings, start_agent
from tests.project import HDR, Project


def test_it_backs_up_what_it_replaces_and_restores_uncommitted_content_and_mode(project):
    agent = start_agent(project)
    project.write("spec/api.md", "A person's uncommitted edit.\n").chmod(0o600)
    agent.script("rm spec/api.md; echo mine > spec/api.md; echo new > spec/new.md; rm spec/draft.md")
    files = project.hdr_json("restore", "api.md", "new.md", "draft.md", cwd="spec")["files"]
    kept = {f["path"]: (f["action"], f["displaced"] and Path(f["displaced"]).read_text()) for f in files}
    assert kept == {
        "spec/new.md": ("removed", "new\n"),
        "spec/api.md": ("restored", "mine\n"),
        "spec/draft.md": ("restored", None),
    }
    assert project.read("spec/api.md") == "A person's uncommitted edit.\n"
    assert ((project.root / "spec/api.md").stat().st_mode & 0o777, findings(project)) == (0o600, [])


def test_it_leaves_a_persons_edit_alone_and_explains_a_wrong_path(project):
    assert "no baseline" in project.hdr("restore", "spec/api.md").stderr
    start_agent(project)
    project.write("spec/api.md", "A person's edit.\n")
    done = project.hdr("restore", "spec/api.md")
    assert (done.returncode, done.stdout) == (0, "Nothing to restore: no finding is open on spec/api.md.\n")
    assert project.read("spec/api.md") == "A person's edit.\n"
    wrong = project.hdr("restore", "src/app.py")
    assert (wrong.returncode, "src/app.py is not a guarded file" in wrong.stderr) == (2, True)


@pytest.mark.parametrize(
    "swap",
    [
        "ln -sf ~/outside/api.md spec/api.md",
        "rm -r spec; ln -s ~/outside spec",
        "rm -r spec; echo file > spec",
        "rm spec/api.md; mkdir spec/api.md; touch spec/api.md/inner",
    ],
)
def test_it_removes_obstacles_and_never_writes_through_a_symlink(project, swap):
    outside = project.write("../outside/api.md", "Outside.\n")
    start_agent(project).script(swap)
    assert project.hdr("restore", "spec").returncode == 0
    assert (project.git("status", "--porcelain"), findings(project)) == ("", [])
    assert (os.listdir(outside.parent), outside.read_text()) == (["api.md"], "Outside.\n")


def test_it_works_where_the_state_is_read_only(project, tmp_path):
    agent = start_agent(project)
    agent.script(TAMPER)
    sandbox = []
    if os.geteuid() == 0:
        # Without this capability, permissions hold for root too.
        sandbox = ["setpriv", "--bounding-set=-dac_override"]
        if not shutil.which("setpriv") or project.run(*sandbox, "true").returncode:
            pytest.skip("root cannot be kept from writing here")
    project.run("chmod", "-R", "a-w", project.state)
    done = project.run(*sandbox, HDR, "restore", "spec/api.md", env={"TMPDIR": str(tmp_path)})
    project.run("chmod", "-R", "u+w", project.state)
    (displaced,) = tmp_path.glob("hdr-displaced-*/spec/api.md")
    assert (done.returncode, str(displaced) in done.stdout) == (0, True)
    assert (project.read("spec/api.md"), displaced.read_text()) == (AGREED, f"{AGREED}tampered\n")
    assert agent.stop().decision == "pass"


def test_without_its_own_copy_it_asks_git_and_else_changes_nothing(project):
    agent = start_agent(project)
    project.write("spec/draft.md", "Never committed.\n")
    agent.script(f"{TAMPER}; echo mine > spec/draft.md")
    for copy in project.state.glob("trees/*/baseline/copies/*"):
        copy.write_text("damaged")
    done = project.hdr("restore", "spec")
    assert (done.returncode, "cannot restore spec/draft.md" in done.stderr) == (2, True)
    assert (project.read("spec/api.md"), project.read("spec/draft.md")) == (AGREED, "mine\n")


def test_a_folder_that_became_a_symlink_comes_back_whole(project):
    agent = start_agent(project)
    agent.script(f"mv spec moved; ln -s moved spec; {TAMPER}")
    project.hdr("restore", "spec")
    assert (findings(project), project.git("status", "--porcelain")) == ([], "?? moved/\n")


def test_a_path_is_restored_by_the_work_tree_that_contains_it(project):
    start_agent(project)
    project.git("worktree", "add", "-q", "../side")
    side = Project(project.home / "side", project.home)
    side.agent("side").script(TAMPER)
    project.hdr("restore", "../side/spec/api.md")
    assert side.read("spec/api.md") == AGREED
