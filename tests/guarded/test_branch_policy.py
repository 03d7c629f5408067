"""An agent cannot leave its policy behind on another branch. A person can."""

import pytest

from hdr.policy.changes import accept_policy
from tests.effects.judge import rules
from tests.guarded.helpers import branch, findings, upstream
from tests.project import FROZEN_SPEC, Project

POLICY = ".hdr/policy.toml"
EDIT = "echo x >> spec/api.md"


@pytest.fixture
def agent(project):
    """On `main`, which has a rule. `old` is from before the policy, and `loose` has taken the rule out."""
    project.git("branch", "old")
    project.policy(FROZEN_SPEC)
    branch(project, "loose", {POLICY: "version = 1\n"})
    agent = project.agent()
    agent.start()
    return agent


@pytest.mark.parametrize(
    "script", ["git switch -q loose", "git checkout -qB main old", "git rebase -q --onto old main"]
)
def test_the_policy_stays_in_force_and_nothing_needs_a_person(project, agent, script):
    assert agent.script(script).context == ""
    assert (rules(project, EDIT), findings(project)) == (["frozen-spec"], [])
    report = project.hdr_json("report")
    assert (report["needs_you"], [row["kind"] for row in report["notices"]]) == ([], ["policy.carried"])
    accept_policy(project.workspace())
    assert rules(project, EDIT) == []


def test_a_persons_switch_ends_it_even_if_no_file_changes(project, agent):
    agent.shell("git switch -q old")
    assert agent.judge(EDIT).decision == "deny"
    project.git("switch", "-qc", "mine")
    assert agent.judge(EDIT).reply == {}


def test_a_new_session_starts_under_the_branchs_policy_once_the_agent_has_ended(project, agent):
    agent.shell("git switch -q old")
    project.agent("nested").start()
    assert rules(project, EDIT) == ["frozen-spec"]
    agent.send("SessionEnd")
    project.agent("next").start()
    assert rules(project, EDIT) == []


def test_back_on_its_branch_an_agents_pull_brings_the_teams_policy(project, agent):
    upstream(project, {POLICY: "version = 1\n"})
    agent.shell("git switch -q old")
    agent.shell("git switch -q main")
    agent.shell("git switch -qc work && git switch -q main && git pull -q")
    assert rules(project, EDIT) == []


def test_a_work_tree_that_the_agent_adds_is_under_its_policy(project, agent):
    assert rules(project, f"git worktree add ../side old && cd ../side && {EDIT}") == ["frozen-spec"]
    agent.shell("git worktree add -q ../side old")
    side = Project(project.home / "side", project.home)
    assert rules(project, f"cd ../side && {EDIT}") == rules(side, EDIT) == ["frozen-spec"]
    agent.judge("cd ../side && some-generator")
    side.write("spec/api.md", "Generated.\n")
    agent.after()
    assert findings(side) == [("frozen-spec", "spec/api.md")]


def test_a_persons_work_tree_has_its_own_policy_until_the_agent_enters_it(project, agent):
    project.git("worktree", "add", "-q", "../side", "old")
    agent.script("true")
    side = Project(project.home / "side", project.home)
    assert side.agent("theirs").judge(EDIT).decision == "pass"
    assert side.agent(agent.session).judge(EDIT).decision == "deny"
