"""Only a person or Git can change the accepted policy."""

import json

import pytest

from tests.guarded.helpers import decide, findings, start_agent, upstream
from tests.project import FROZEN_SPEC, Project

POLICY = ".hdr/policy.toml"
EMPTY = f"echo 'version = 1' > {POLICY}"
WAIVE = f"""printf '[[waiver]]\\nrule = "frozen-spec"\\njustification = "Mine."\\n' >> {POLICY}"""


def may_edit_spec(agent):
    return agent.judge("echo x >> spec/api.md").decision == "pass"


@pytest.mark.parametrize("script", [EMPTY, WAIVE, "rm -r .hdr"])
def test_a_script_that_loosens_the_policy_changes_no_verdict(project, script):
    agent = start_agent(project)
    agent.script(f"{script}; echo new > spec/new.md")
    assert findings(project) == [("core.policy", POLICY), ("frozen-spec", "spec/new.md")]
    assert not may_edit_spec(agent)
    agent.shell("hdr restore .")
    assert (findings(project), project.git("status", "--porcelain")) == ([], "")


@pytest.mark.parametrize(
    "scripts",
    [
        [f"{EMPTY}; git commit -qam Mine", "git switch -qd HEAD^", "git switch -q main"],
        [f"git switch -qc new; {EMPTY}; git commit -qam Mine; git switch -q main", "git merge -q new"],
        [f"git switch -qc new; {EMPTY}; git commit -qam Mine; git switch -q main; git merge -q new"],
        [f"{EMPTY}; git commit -qam Mine; git push -qf; git reset -q --hard HEAD^", "git pull -q"],
        [f"git worktree add -qb new ../new; cd ../new; {EMPTY}; git commit -qam Mine", "git merge -q new"],
        [f"{WAIVE}; git stash -q", "git stash pop -q"],
    ],
)
def test_a_policy_that_the_agent_committed_is_never_adopted(project, scripts):
    agent = start_agent(project)
    upstream(project, {})
    for script in scripts:
        agent.script(script)
    assert findings(project) == [("core.policy", POLICY)]
    assert not may_edit_spec(agent)


@pytest.mark.parametrize("by_agent", [True, False])
def test_a_policy_that_arrives_by_pull_is_in_force(project, by_agent):
    agent = start_agent(project)
    upstream(project, {POLICY: "version = 1\n"})
    agent.shell("git pull -q") if by_agent else project.git("pull", "-q")
    assert (may_edit_spec(agent), findings(project)) == (True, [])


def test_a_pulled_policy_waits_until_an_edit_to_it_is_undone(project):
    agent = start_agent(project)
    upstream(project, {POLICY: "version = 1\n"})
    agent.script(f"git pull -q; echo '# mine' >> {POLICY}")
    assert (may_edit_spec(agent), findings(project)) == (False, [("core.policy", POLICY)])
    project.hdr("restore", POLICY)
    assert may_edit_spec(agent)


def test_a_persons_edit_is_no_finding_and_waits_for_acceptance(project):
    agent = start_agent(project)
    project.write(POLICY, "version = 1\n")
    agent.shell("git stash -q")
    agent.shell("git stash pop -q")
    agent.shell("git commit -qam 'The person asked for it' && git switch -qc new")
    assert (may_edit_spec(agent), findings(project)) == (False, [])
    project.hdr("accept", "--policy")
    assert may_edit_spec(agent)


def test_the_users_own_policy_is_guarded_too(project):
    own = project.write("../.config/hdr/policy.toml", "version = 1\n").resolve()
    agent = start_agent(project)
    told = agent.script("""echo 'mode = "warn"' >> ~/.config/hdr/policy.toml""").context
    assert (findings(project), f"hdr restore {own}" in told) == ([("core.policy", str(own))], True)
    project.hdr("restore", own)
    assert own.read_text() == "version = 1\n"


def test_a_script_may_add_a_decision_and_may_not_retire_one(project):
    agent = start_agent(project)
    agent.judge("make")
    decide(project, "HDR-001", kind="path_exists", path="README.md")
    agent.after()
    assert findings(project) == []

    agent.judge("make")
    record = json.loads(project.read(".hdr/decisions/HDR-001.json"))
    record["history"].append({"status": "retired", "rationale": "In the way."})
    project.write(".hdr/decisions/HDR-001.json", json.dumps(record))
    (project.root / "README.md").unlink()
    agent.after()
    assert findings(project) == [("core.history", ".hdr/decisions/HDR-001.json"), ("HDR-001", "README.md")]


def test_a_fresh_clone_honours_its_own_waivers_and_nothing_else_that_loosens(project):
    project.policy(
        FROZEN_SPEC
        + '[[waiver]]\nrule = "frozen-spec"\npaths = ["spec/draft.md"]\njustification = "A draft."\n'
        + '[[rule]]\nid = "uv"\nverdict = "rewrite"\ncommand = "pip install"\nto = "uv add"\nreason = "uv."\n'
        + "[packs]\ngit = false\n"
    )
    project.git("clone", "-q", ".", "../clone")
    clone = Project(project.home / "clone", project.home)
    agent = clone.agent()
    agent.script("echo x | tee -a spec/api.md spec/draft.md")
    assert findings(clone) == [("frozen-spec", "spec/api.md")]
    assert agent.judge("pip install rich").command is None
    assert agent.judge("git push --force origin other:main").decision == "ask"


@pytest.mark.parametrize("stash", ["git stash -q", "git stash -qu"])
def test_a_stash_takes_no_accepted_policy_out_of_force(project, stash):
    agent = start_agent(project, "")
    project.write(POLICY, f"version = 1\n{FROZEN_SPEC}")
    project.hdr("accept", "--policy")
    agent.shell(stash)
    assert not may_edit_spec(agent)
    agent.shell("git stash pop -q")
    assert (may_edit_spec(agent), findings(project)) == (False, [])


def test_an_agents_reset_takes_no_rule_out_of_force(project):
    agent = start_agent(project)
    agent.script("git reset -q --hard HEAD^")
    assert (may_edit_spec(agent), findings(project)) == (False, [])


def test_check_goes_by_the_decisions_of_the_branch_that_a_person_switched_to(project):
    project.git("branch", "earlier")
    decide(project, "HDR-001", kind="path_exists", path="LICENSE")
    project.write("LICENSE", "")
    start_agent(project)
    project.git("switch", "-q", "earlier")
    assert project.hdr_json("check")["findings"] == []


def test_a_new_work_tree_inherits_the_findings_of_its_commits(project):
    start_agent(project).script(
        f"{EMPTY}; echo x >> spec/api.md; git commit -qam Mine; git worktree add -q ../side"
    )
    side = Project(project.home / "side", project.home)
    agent = side.agent("side")
    agent.start()
    assert findings(side) == [("core.policy", POLICY), ("frozen-spec", "spec/api.md")]
    assert not may_edit_spec(agent)
    side.hdr("restore", ".")
    assert (findings(side), side.git("diff", "HEAD^")) == ([], "")
