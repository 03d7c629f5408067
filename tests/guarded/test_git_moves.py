"""What Git brings is accepted. What an agent merely passes through Git is not."""

import json

import pytest

from tests.guarded.helpers import (
    AGREED,
    SETTINGS,
    TAMPER,
    branch,
    changes,
    findings,
    registration,
    start_agent,
    upstream,
)
from tests.project import FROZEN_SPEC

FROZEN = [("frozen-spec", "spec/api.md")]
LONG = "".join(f"Line {number}.\n" for number in range(12))
THEIRS = LONG.replace("Line 0.", "Their line.")
MINE = LONG.replace("Line 11.", "My line.")


@pytest.fixture
def diverged(project):
    """A branch `side` that changes the spec's first line and adds a file to it."""
    project.write("spec/api.md", LONG)
    agent = start_agent(project)
    branch(project, "side", {"spec/api.md": THEIRS, "spec/new.md": "New.\n"})
    return agent


def test_switch_merge_rebase_and_reset_are_no_findings(project, diverged):
    project.write("spec/api.md", MINE)
    project.commit("Mine")
    for command in (
        "git switch -q side",
        "git checkout -q main",
        "git merge -q --no-edit side",
        "git reset -q --keep HEAD^",
        "git merge -q --squash side && git commit -qm Squashed",
        "git reset -q --keep HEAD^",
        "git rebase -q side",
    ):
        before = project.read("spec/api.md")
        diverged.shell(command, approve=True)
        assert (project.read("spec/api.md") != before, findings(project)) == (True, []), command
    assert ("git", "spec/new.md") in changes(project)


def test_a_conflict_and_its_abort_are_no_findings(project, diverged):
    project.git("config", "merge.conflictStyle", "diff3")
    project.write("spec/api.md", LONG.replace("Line 0.", "My line."))
    project.commit("Mine")
    for command in ("merge", "rebase", "cherry-pick"):
        diverged.script(f"git {command} side")
        assert ("<<<<<<<" in project.read("spec/api.md"), findings(project)) == (True, []), command
        diverged.script(f"git {command} --abort")
        assert ("<<<<<<<" in project.read("spec/api.md"), findings(project)) == (False, []), command
    diverged.script("git merge side")
    diverged.script("git checkout --theirs spec/api.md")
    assert findings(project) == FROZEN


def test_a_persons_work_goes_through_the_stash(project, diverged):
    project.write("spec/api.md", MINE)
    project.write("spec/untracked.md", "Mine.\n")
    for command in (
        "git stash -qu",
        "git stash apply -q",
        "git stash -qu && git merge -q side && git stash pop -q",
        "git stash -q",
        "git switch -qd HEAD^ && git stash pop -q",
    ):
        diverged.shell(command)
        assert findings(project) == [], command
    assert project.read("spec/api.md") == MINE


def test_a_pull_with_autostash_is_no_finding(project):
    project.write("spec/api.md", LONG)
    agent = start_agent(project)
    upstream(project, {"spec/api.md": THEIRS})
    project.write("spec/api.md", MINE)
    agent.script("git pull -q --rebase --autostash")
    assert ("Their" in project.read("spec/api.md"), findings(project)) == (True, [])


def test_after_a_pull_and_an_edit_the_pulled_file_is_restored(project):
    agent = start_agent(project)
    upstream(project, {"spec/api.md": "Pulled.\n", "spec/draft.md": "Pulled too.\n"})
    agent.script(f"git pull -q; {TAMPER}")
    assert findings(project) == FROZEN
    project.hdr("restore", "spec/api.md")
    assert (project.read("spec/api.md"), findings(project)) == ("Pulled.\n", [])


@pytest.mark.parametrize(
    "script",
    [
        "git checkout side -- spec/api.md",
        "git switch -c new; git checkout side -- spec/api.md",
        f"{TAMPER}; git commit -am Mine; git switch -c new",
        f"{TAMPER}; git commit -am Mine; git rebase side",
        f"{TAMPER}; git stash; git merge side; git stash pop",
    ],
)
def test_an_edit_in_a_call_that_also_moves_head_is_a_finding(project, diverged, script):
    diverged.script(script)
    assert findings(project) == FROZEN


@pytest.mark.parametrize(
    ("away", "back"),
    [
        (f"git switch -c new; {TAMPER}; git commit -am Mine; git switch main", "git merge -q new"),
        (f"{TAMPER}; git stash", "git stash pop -q"),
    ],
)
def test_a_change_that_was_hidden_in_git_is_found_when_it_comes_back(project, away, back):
    agent = start_agent(project)
    agent.script(away)
    assert findings(project) == []
    assert "hdr restore spec/api.md" in agent.shell(back).context
    assert findings(project) == FROZEN


def test_a_finding_comes_back_with_its_branch(project, diverged):
    diverged.script(TAMPER)
    project.commit("A person commits everything")
    diverged.shell("git switch -q side")
    assert findings(project) == []
    diverged.shell("git switch -q main")
    assert findings(project) == FROZEN
    project.hdr("restore", "spec/api.md")
    assert project.read("spec/api.md") == LONG


def test_line_endings_and_a_disabled_reflog_do_not_matter(project):
    project.git("config", "core.logAllRefUpdates", "false")
    project.run("rm", "-r", ".git/logs")
    project.write(".gitattributes", "spec/* text eol=crlf\n")
    agent = start_agent(project)
    branch(project, "side", {"spec/api.md": THEIRS})
    agent.shell("git switch -q side")
    assert (b"\r\n" in (project.root / "spec/api.md").read_bytes(), findings(project)) == (True, [])
    agent.script(f"{TAMPER}; git commit -qam Mine")
    assert findings(project) == FROZEN


def test_a_restore_after_a_rebase_keeps_what_the_other_branch_brought(project, diverged):
    diverged.script(f"{TAMPER}; git commit -qam Mine")
    diverged.shell("git rebase -q side")
    assert findings(project) == FROZEN
    project.hdr("restore", "spec/api.md")
    assert project.read("spec/api.md") == THEIRS


def test_an_agent_may_commit_a_persons_work_whatever_git_makes_of_it(project):
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.write(".gitattributes", "spec/*.up filter=upper\n")
    agent = start_agent(project)
    project.write("spec/api.md", MINE)
    project.git("add", "spec/api.md")
    project.write("spec/api.md", f"{MINE}Not staged.\n")
    project.write("spec/filtered.up", "lower case\n")
    agent.shell("git add spec/filtered.up && git rm -q --cached spec/draft.md && git commit -qm Theirs")
    assert (findings(project), agent.judge("git push").decision) == ([], "pass")


def test_a_switch_may_take_hdrs_own_files_away_and_bring_them_back(project):
    project.write(SETTINGS, json.dumps(registration()))
    agent = start_agent(project)
    for command in ("git checkout -qb old HEAD~1", "git checkout -q main"):
        agent.shell(command)
    agent.script(TAMPER)
    assert findings(project) == FROZEN


def test_an_agent_may_discard_what_its_own_tool_changed(project):
    agent = start_agent(project, FROZEN_SPEC + 'unless_command = ["uv"]\n')
    agent.judge("uv add rich")
    project.write("spec/api.md", MINE)
    agent.after()
    assert agent.shell("git checkout -q -- spec/api.md").decision == "pass"
    assert (project.git("status", "--porcelain"), findings(project)) == ("", [])


def test_taking_one_side_of_a_conflict_is_no_finding(project):
    agent = start_agent(project)
    branch(project, "theirs", {"spec/api.md": "Theirs.\n"})
    project.write("spec/api.md", "Ours.\n")
    project.commit()
    agent.shell("git merge theirs")
    agent.shell("git checkout --theirs spec/api.md")
    assert (project.read("spec/api.md"), findings(project)) == ("Theirs.\n", [])


@pytest.mark.parametrize("how", ["shell", "script"])
@pytest.mark.parametrize("options", ["--cone src", "--sparse-index src", "--no-cone /src/ /.hdr/"])
def test_what_a_sparse_checkout_leaves_out_and_brings_back_is_no_finding(project, how, options):
    project.write("tests/test_app.py", "def test_total():\n    assert total([]) == 0\n")
    agent = start_agent(project)
    assert getattr(agent, how)(f"git sparse-checkout set {options}").context == ""
    assert not (project.root / "spec").exists()
    assert (findings(project), project.hdr("check").returncode) == ([], 0)
    assert agent.write("spec/api.md", "Still frozen.\n").decision == "deny"
    assert getattr(agent, how)("git sparse-checkout disable").context == ""
    assert (project.read("spec/api.md"), findings(project)) == (AGREED, [])


def test_other_changes_during_a_sparse_checkout_are_findings(project):
    agent = start_agent(project)
    agent.script("git update-index --skip-worktree spec/api.md; rm spec/api.md")
    assert findings(project) == FROZEN
    project.hdr("restore", "spec")
    agent.script(f"git sparse-checkout set spec .hdr; {TAMPER}; rm spec/draft.md")
    assert findings(project) == [*FROZEN, ("frozen-spec", "spec/draft.md")]


def test_picking_a_range_without_a_commit_is_no_finding(project):
    agent = start_agent(project)
    branch(project, "one", {"spec/api.md": "Theirs.\n"})
    project.git("switch", "-q", "one")
    branch(project, "two", {"spec/draft.md": "Theirs.\n"})
    agent.shell("git cherry-pick -n main..two")
    assert (project.read("spec/api.md"), findings(project)) == ("Theirs.\n", [])


def test_an_orphan_branch_is_no_finding_and_keeps_the_policy_in_force(project):
    agent = start_agent(project)
    assert agent.shell("git switch -q --orphan pages").context == ""
    assert agent.write("spec/api.md", "Still frozen.\n").decision == "deny"
    assert agent.shell("git switch -q main").context == ""
    assert (project.read("spec/api.md"), findings(project)) == (AGREED, [])


def test_an_orphan_branch_that_keeps_the_files_keeps_their_accepted_content(project):
    start_agent(project).script(f"{TAMPER}; git checkout -q --orphan fresh")
    project.hdr("restore", "spec")
    assert project.read("spec/api.md") == AGREED
