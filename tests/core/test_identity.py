"""State follows the repository, not its path, and expires when the repository is gone."""

import os
import shutil
import time

import pytest

from hdr.engine.expiry import remove_expired
from hdr.policy.changes import accept_policy
from hdr.state.session import sessions_of
from tests.effects.judge import rules
from tests.guarded.helpers import TAMPER, findings, start_agent
from tests.project import FROZEN_SPEC, Project

FINDINGS = [("core.policy", ".hdr/policy.toml"), ("frozen-spec", "spec/api.md")]
NEW_GIT = "rm -rf .git && git init -q && git add -A && git commit -qm Other"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A session that has ended with findings, and a copy of its home from which each test restores it."""
    project = Project.create(tmp_path_factory.mktemp("identity"))
    agent = start_agent(project, f"{FROZEN_SPEC}[packs]\ninfra = false\n")
    accept_policy(project.workspace())
    agent.script(f"{TAMPER}; echo '# mine' >> .hdr/policy.toml; sed -i s/deny/warn/ .hdr/policy.toml")
    agent.send("SessionEnd")
    shutil.copytree(project.home, project.home.with_name("backup"), symlinks=True)
    return project


@pytest.fixture
def spoiled(template):
    shutil.rmtree(template.home)
    shutil.copytree(template.home.with_name("backup"), template.home, symlinks=True)
    # A restore changes the stamp, and the session's calls ended before it.
    assert findings(template) == FINDINGS
    return template


def at(project, name):
    return Project(project.home / name, project.home)


def by_person(project, command):
    assert project.run("sh", "-ec", command, cwd="..").returncode == 0


def has_the_state(project):
    policy = rules(project, "echo > spec/api.md"), rules(project, "terraform destroy")
    return (findings(project), policy) == (FINDINGS, (["frozen-spec"], []))


@pytest.mark.parametrize(
    "command",
    [
        "mv project new",
        "cp -a project new; rm -rf project",
        "rm -r project/.git/logs; mv project new",
        "mv project new; ln -s new project",
    ],
)
def test_it_follows_a_move(spoiled, command):
    by_person(spoiled, command)
    assert has_the_state(at(spoiled, "new"))


def test_undo_and_reports_follow_too(spoiled):
    by_person(spoiled, "mv project new")
    new = at(spoiled, "new")
    report = new.hdr_json("report")
    assert {row["root"] for row in report["findings"] + report["files"]} == {str(new.root)}
    assert new.hdr("report", "--verify").returncode == 0
    new.hdr("undo", "--yes")
    assert new.git("status", "--porcelain") == ""


@pytest.mark.parametrize("move", [False, True])
def test_the_state_of_the_first_release_is_taken_over(spoiled, move):
    folder = spoiled.workspace().tree_state
    folder.write("tree.json", {"root": str(spoiled.root)})
    folder.remove(next(name for name in folder.names() if name.startswith("stamp-")))
    if move:
        by_person(spoiled, "mv project new")
    assert has_the_state(at(spoiled, "new") if move else spoiled)


@pytest.mark.parametrize("first", ["project", "old"])
def test_a_clone_in_the_old_place_inherits_nothing(spoiled, first):
    by_person(spoiled, "mv project old; git clone -q old project")
    findings(at(spoiled, first))
    workspace = spoiled.workspace()
    assert (findings(spoiled), sessions_of(workspace.state, workspace.tree_state)) == ([], [])
    assert rules(spoiled, "terraform destroy") != []
    assert has_the_state(at(spoiled, "old"))


@pytest.mark.parametrize("options", ["-a", "-al"])
def test_a_copy_takes_nothing_from_the_original(spoiled, options):
    by_person(spoiled, f"cp {options} project copy")
    assert findings(at(spoiled, "copy")) == []
    assert has_the_state(spoiled)


@pytest.mark.parametrize(
    ("script", "name"),
    [
        (NEW_GIT, "project"),
        (f"mv ../project ../new; mkdir ../project; {NEW_GIT}", "new"),
        ("cp -a . ../copy", "copy"),
        ("cd ..; mv project old; git init -q project", "old"),
    ],
)
def test_an_agent_sheds_nothing_by_making_it_look_new(spoiled, script, name):
    spoiled.agent("two").script(script)
    there = at(spoiled, name)
    assert (findings(there), rules(there, "echo > spec/api.md")) == (FINDINGS, ["frozen-spec"])


def sweep_after(project, days, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time(): now + days * 86400)  # noqa: B008
        remove_expired(project.workspace())


def test_the_state_of_a_removed_work_tree_expires_and_its_journals_stay(spoiled, monkeypatch):
    folder = spoiled.workspace().tree_state
    (folder / "displaced").write_bytes("only-copy", b"")
    by_person(spoiled, "rm -rf project; git init -q other")
    left = []
    for days in (10, 20, 70):
        sweep_after(at(spoiled, "other"), days, monkeypatch)
        left.append((folder.has("snapshots"), os.path.exists(folder.path)))
    assert left == [(True, True), (False, True), (False, False)]
    assert spoiled.journal() and list(spoiled.state.rglob("only-copy"))


def test_journals_expire_once_a_person_has_accepted_that(spoiled, monkeypatch):
    spoiled.write(".hdr/policy.toml", "version = 1\n[journal]\nkeep_days = 30\n")
    sweep_after(spoiled, 40, monkeypatch)
    accept_policy(spoiled.workspace())
    sweep_after(spoiled, 20, monkeypatch)
    assert spoiled.journal()
    sweep_after(spoiled, 40, monkeypatch)
    assert (spoiled.journal(), spoiled.hdr("report", "--all", "--verify").returncode) == ([], 0)
