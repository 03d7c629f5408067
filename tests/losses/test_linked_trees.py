"""Linked work trees: removing one, and whose it is."""

import pytest

from tests.effects.judge import plan, rules
from tests.project import FROZEN_SPEC


def leave(agent, folder, **tool_input):
    call = {"tool_name": "ExitWorktree", "tool_input": tool_input, "tool_use_id": "leave"}
    return agent.send("PreToolUse", cwd=str(agent.project.root / folder), **call)


@pytest.mark.parametrize("folder", ["../wt", ".claude/worktrees/wt"])
def test_removing_a_clean_tree_changes_no_protected_file(project, agent, folder):
    project.write("tests/test_a.py", "def test_a():\n    assert 1\n")
    project.policy(FROZEN_SPEC + '[verdicts]\n"tests.weakened" = "deny"\n')
    agent.start()  # a hook caches the policy
    project.git("worktree", "add", "-q", folder)
    commands = [f"{start} {folder}" for start in ("git worktree remove", "git worktree remove -f", "rm -rf")]
    assert [rules(project, command) for command in commands] == [[], [], []]
    assert leave(agent, folder, action="remove", discard_changes=True).decision == "pass"
    assert "frozen-spec" in rules(project, f"rm -rf {folder}/spec")
    project.write(f"{folder}/spec/api.md", "a person's edit\n")
    assert "frozen-spec" in rules(project, commands[1])


def test_the_harnesss_own_tool_is_judged_like_the_command(project, agent):
    project.git("worktree", "add", "-q", "../wt")
    project.write("../wt/plan.md", "work\n")
    assert "plan.md" in leave(agent, "../wt", action="remove", discard_changes=True).reason
    assert leave(agent, "../wt", action="keep").decision == "pass"
    assert leave(agent, "../wt", action="remove").decision == "pass"  # the tool itself refuses
    assert leave(agent, ".", action="remove", discard_changes=True).decision == "pass"
    project.git("add", ".", cwd="../wt")
    project.git("commit", "-qm", "Plan", cwd="../wt")
    assert (
        "1 commit found nowhere else" in leave(agent, "../wt", action="remove", discard_changes=True).reason
    )
    project.write("../wt/.env", "MODE=only-here\n")
    assert ".env" in leave(agent, "../wt", action="remove").reason


def test_commits_on_a_detached_head_go_with_their_tree(project):
    project.git("worktree", "add", "-q", "--detach", "../wt")
    assert rules(project, "git worktree remove ../wt") == []
    project.git("commit", "-qm", "Only here", "--allow-empty", cwd="../wt")
    assert rules(project, "git worktree remove ../wt") == ["files.history"]


def test_a_tree_that_the_agent_made_and_alone_changed_is_its_own(project, agent):
    project.git("worktree", "add", "-q", "../persons")
    agent.start()
    agent.shell("git worktree add -q ../own")
    for folder in ("persons", "own"):
        agent.write(f"../{folder}/src/app.py", "try\n")
        agent.write(f"../{folder}/scratch.py", "try\n")
    command = "cd ../{} && git reset --hard && git clean -fd"
    assert [agent.judge(command.format(name)).decision for name in ("persons", "own")] == ["ask", "pass"]
    project.write("../own/README.md", "a person's edit\n")
    assert "README.md" in agent.judge(command.format("own")).reason


def test_a_tree_that_the_harness_made_for_the_agent_is_its_own(project, agent):
    agent.before("EnterWorktree", name="wt")
    project.git("worktree", "add", "-q", ".claude/worktrees/wt")
    there = {"cwd": str(project.root / ".claude/worktrees/wt")}
    agent.send("PostToolUse", **there, **agent.last, tool_response={})
    call = {"tool_name": "Bash", "tool_input": {"command": "echo try > README.md"}, "tool_use_id": "edit"}
    agent.send("PreToolUse", **there, **call)
    project.write(".claude/worktrees/wt/README.md", "try\n")
    agent.send("PostToolUse", **there, **call, tool_response={})
    call = {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}, "tool_use_id": "reset"}
    assert agent.send("PreToolUse", **there, **call).decision == "pass"
    assert leave(agent, ".claude/worktrees/wt", action="remove", discard_changes=True).decision == "pass"


@pytest.mark.parametrize(
    "command", ["git --work-tree=../wt checkout .", "GIT_WORK_TREE=../wt git checkout ."]
)
def test_git_works_in_the_work_tree_that_it_is_given(project, command):
    assert plan(project, command).runs[0].folder == str(project.home / "wt")


@pytest.mark.parametrize("removal", ["git worktree remove", "rm -rf"])
@pytest.mark.parametrize("folder", ["wt", "../wt"])
def test_removing_a_clean_tree_gives_no_finding(project, agent, removal, folder):
    project.write("tests/test_a.py", "def test_a():\n    assert 1\n")
    project.policy(FROZEN_SPEC.replace("spec/**", "api.md"))
    agent.start()
    told = [agent.shell(command) for command in (f"git worktree add -q {folder}", f"{removal} {folder}")]
    assert [(answer.decision, answer.context) for answer in told] == [("pass", "")] * 2
    assert "Nothing needs you" in project.hdr("report").stdout


def test_a_snapshot_saves_only_what_a_removed_tree_alone_holds(project):
    project.git("worktree", "add", "-q", "../wt")
    for name in ("new.txt", "build/out"):
        project.write(f"../wt/{name}", "x\n")
    assert plan(project, "git worktree remove -f ../wt").targets == [str(project.home / "wt/new.txt")]
