"""What the agent and the report are told of commits and pushes, and rules about branches."""

import pytest

from tests.effects.judge import rules, verdict

BY_PULL_REQUEST = """
[[rule]]
id = "by-pr"
verdict = "deny"
effect = ["git.push", "git.commit"]
branch = ["<default>", "release/*", "!release/draft"]
reason = "These change by pull request."
catches = ["git push", "git push origin HEAD:release/2", "git switch main && git merge topic"]
spares = ["git push origin topic", "git switch -c fix && git commit -m x", "git pull"]

[[rule]]
id = "no-edits-on-main"
verdict = "deny"
write = "src/**"
branch = "main"
reason = "Make a branch first."
"""


@pytest.fixture
def remote(project):
    project.git("init", "-q", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("push", "-qu", "origin", "main")
    return project


def test_a_commit_that_takes_a_persons_work_passes_and_names_it(project, agent):
    project.write("NOTES.txt", "private\n")
    project.write("src/app.py", "half done\n")
    agent.write("src/new.py", "y = 1\n")
    agent.shell("echo more >> src/app.py")
    told = agent.shell("git add -A && git commit -qm feature").context
    assert "did not write: NOTES.txt, src/app.py." in told
    assert "not the agent's: NOTES.txt, src/app.py" in " ".join(project.hdr("report").stdout.split())
    assert agent.shell("git commit -q --amend -m reworded").context == ""


def test_commits_of_the_agents_own_work_are_quiet(project, agent):
    project.git("switch", "-qc", "side")
    project.write("side.txt", "a person's, committed\n")
    project.commit()
    project.git("switch", "-q", "main")
    project.write("NOTES.txt", "private\n")
    for commands in (
        ["echo 1 > new.txt && git add new.txt && git commit -qm new"],
        ["git mv README.md READ.md && git rm -q --cached spec/draft.md", "git commit -qm move"],
        ["git merge -q --squash side", "git commit -qm squash"],
        ["git reset -q --soft HEAD~3", "git commit -qm all"],
        ["git add NOTES.txt && false && git commit -qm never"],
    ):
        assert [agent.shell(command).context for command in commands] == [""] * len(commands)


def test_the_report_lists_each_push_and_the_agent_is_not_told(remote, agent):
    remote.commit()
    assert agent.shell("git push -q && git switch -qc next").context == ""
    agent.shell("git push -n origin HEAD")
    pushes = remote.hdr_json("report")["pushes"]
    assert [(push["name"], push["place"], push["status"]) for push in pushes] == [("main", "origin", "done")]


def test_a_rule_sees_the_branch_and_says_which(remote):
    remote.policy(BY_PULL_REQUEST)
    remote.agent().start()  # a hook caches the policy
    remote.git("init", "-qb", "main", "../scratch")
    expected = {
        "git push": "deny",
        "git push origin HEAD:release/draft": "pass",
        "git --git-dir=.git commit -m x": "deny",
        "git -C ../scratch commit -m x": "pass",
        "touch src/a": "deny",
        "git switch -c fix && touch src/a": "pass",
        'git push origin "$(./name)"': "ask",
        'git push origin "HEAD:fix/$(./name)"': "pass",
    }
    assert {command: verdict(remote, command).name for command in expected} == expected
    assert verdict(remote, "git push").hits[0].detail == "it happens on the branch main"


def test_the_default_branch_is_the_one_that_the_remote_names(remote):
    remote.git("push", "-q", "origin", "main:develop")
    remote.git("remote", "set-head", "origin", "develop")
    assert rules(remote, "git push --force-with-lease origin main") == []
    assert rules(remote, "git push --force-with-lease origin main:develop") == ["git.force-push-default"]
    remote.git("config", "remote.origin.push", "+HEAD:develop")
    assert rules(remote, "git push") == ["git.force-push"]


def test_replay_knows_the_branches_of_that_time(remote, agent):
    for command in (
        "touch src/a",
        "git push -q",
        "git switch -qc topic",
        "touch src/b",
        "git push -q origin HEAD",
    ):
        agent.shell(command)
    policy = remote.write("../new.toml", f"version = 1\n{BY_PULL_REQUEST}")
    replayed = remote.hdr_json("replay", "--policy", policy)
    assert [call["summary"] for call in replayed["changed"]] == ["touch src/a", "git push -q"]
    assert replayed["uncertain"] == []


def test_a_list_of_only_exceptions_is_a_mistake(project):
    project.policy(BY_PULL_REQUEST.replace('branch = "main"', 'branch = "!main"'))
    done = project.hdr("validate")
    assert (done.returncode, "has only exceptions" in done.stdout + done.stderr) == (1, True)
