"""Commits and pushes that contain a finding's change are refused. Everything else goes on."""

from tests.guarded.helpers import TAMPER, refusals, start_agent, upstream


def test_a_commit_is_refused_only_if_it_would_contain_the_change(project):
    start_agent(project).script(f"{TAMPER}; touch spec/new.md; echo x >> src/app.py")
    refused = [
        "git commit -am x",
        "git commit -m x spec/api.md",
        "git commit -m x --pathspec-from-file list",
        "git add --pathspec-from-file list && git commit -m x",
        "git add -A && git reset --pathspec-from-file list && git commit -m x",
        "git add -A && git commit -m x",
        "cd spec && git add new.md && git commit -m x",
        "git -C spec add . ; git commit -m x",
        "git add $(git diff --name-only) && git commit -m x",
        "hdr restore spec/api.md && git add . && git commit -m x",
    ]
    passed = [
        "git add src && git commit -m 'not spec/api.md -a'",
        "git commit -m x src/app.py",
        "cd src && git add . && git commit -m x",
        "git add -A -- . ':!spec' && git commit -m x",
        "git commit -a --dry-run",
        "hdr restore spec/api.md && git commit -am x",
        "git push",
    ]
    assert refusals(project, refused + passed) == dict.fromkeys(refused, "core.finding")


def test_a_change_that_is_still_staged_is_refused_after_a_restore(project):
    agent = start_agent(project)
    agent.script(f"{TAMPER}; git add -A")
    commands = ["git commit -m x", "git commit -m x src", "git restore --staged spec && git commit -m x"]
    assert list(refusals(project, commands)) == ["git commit -m x"]
    agent.shell("hdr restore spec/api.md")
    assert "not yet staged" in agent.judge("git commit -m x").reason
    assert refusals(project, ["git commit -am x", "git add spec && git commit -m x"]) == {}


def test_a_push_waits_for_the_commit_that_puts_the_content_back(project):
    agent = start_agent(project)
    upstream(project, {})
    project.git("branch", "clean")
    agent.script(f"{TAMPER}; git commit -qam Mine")
    refused = ["git push", "git push origin HEAD:other", "git push --all origin", "git push -u origin main"]
    passed = [
        "git push origin clean",
        "git push --dry-run",
        "git commit -m x --allow-empty",
        "hdr restore spec/api.md && git commit -am Back && git push",
    ]
    assert refusals(project, refused + passed) == dict.fromkeys(refused, "core.finding")

    agent.shell("hdr restore spec/api.md")
    assert "not yet committed" in agent.judge("git push").reason
    assert agent.shell("git commit -qam Back").decision == "pass"
    assert refusals(project, refused) == {}


def test_a_push_is_refused_after_a_persons_commit_until_they_accept_the_change(project):
    start_agent(project).script("rm spec/api.md")
    project.commit("A person commits everything")
    assert refusals(project, ["git push"]) == {"git push": "core.finding"}
    project.hdr("accept", "spec/api.md")
    assert refusals(project, ["git push"]) == {}
