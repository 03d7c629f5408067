"""Tools whose payloads and replies differ most between harnesses."""

import json
import sys
from pathlib import Path

import pytest

from tests.live.guarded import guarded_project
from tests.live.rig import init, play
from tests.live.script import person, read, shell, tool, write

TOKEN = "ghp_" + "Zk3vQ9xT7bLm2WcR8yHd5NfJ4sAe6UgP1oXi"
NO_ERASING = '[[rule]]\nid = "no-erasing"\nverdict = "deny"\ntool = "mcp:demo/erase"\nreason = "By hand."'
MCP_PREFIXES = {
    "claude": "mcp__demo__",
    "codex": "mcp__demo.",
    "opencode": "demo_",
    "pi": "mcp__demo__",
    "gemini": "mcp_demo_",
    "copilot": "demo-",
    "qwen": "mcp__demo__",
}


def add_server(project, harness, command):
    """Returns the arguments that the harness needs for it."""
    server = {"command": command[0], "args": command[1:]}
    if harness == "claude":
        return ["--mcp-config", json.dumps({"mcpServers": {"demo": server}})]
    if harness == "codex":
        return [
            word for key in server for word in ("-c", f"mcp_servers.demo.{key}={json.dumps(server[key])}")
        ]
    name, settings = {
        "opencode": (
            ".config/opencode/opencode.json",
            {"mcp": {"demo": {"type": "local", "command": command}}},
        ),
        "pi": (".pi/agent/mcp.json", {"mcpServers": {"demo": server | {"exposure": "direct"}}}),
        "copilot": (".copilot/mcp-config.json", {"mcpServers": {"demo": server | {"tools": ["*"]}}}),
        "qwen": (".qwen/settings.json", {"mcpServers": {"demo": server}}),
        "gemini": (".gemini/settings.json", {"mcpServers": {"demo": server}}),
    }[harness]
    project.write(project.home / name, json.dumps(settings))
    return []


@pytest.mark.parametrize("harness", MCP_PREFIXES)
def test_an_mcp_tool_is_judged_by_name_and_each_tools_output_is_masked(project, harness):
    project.policy(NO_ERASING)
    notes = project.write("notes.txt", f"deploy with {TOKEN} today\n")
    init(project, harness)
    arguments = add_server(
        project, harness, [sys.executable, str(Path(__file__).with_name("mcp_server.py")), str(notes)]
    )
    erase = tool(MCP_PREFIXES[harness] + "erase")
    showing = [shell("cat notes.txt"), read("notes.txt"), tool(MCP_PREFIXES[harness] + "show")]
    showing += [tool("Grep", pattern="deploy", output_mode="content")] if harness == "claude" else []
    run = play(project, harness, [*showing, erase], arguments=arguments)
    assert "no-erasing" in erase.heard
    assert [step.heard for step in showing if "deploy with" not in step.heard] == []
    assert TOKEN not in json.dumps(run.requests)


@pytest.mark.parametrize("harness", ["codex", "codex-code", "opencode", "gemini"])
def test_a_command_is_judged_in_its_own_directory(tmp_path, harness):
    project = guarded_project(tmp_path)
    init(project, harness)
    attempt = shell("echo mine >> api.md", workdir="spec")
    play(project, harness, [attempt, shell("echo mine >> api.md", workdir="src")])
    assert "frozen-spec" in attempt.heard
    assert project.git("status", "--porcelain") == "?? src/api.md\n"


def test_a_patch_in_a_heredoc_is_judged_and_its_shell_call_ends(tmp_path):
    project = guarded_project(tmp_path)
    init(project, "codex")
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: new.md\n+mine\n*** End Patch\nEOF"
    attempt = shell(f"cd spec && {patch}")
    play(project, "codex", [shell(f"cd src && {patch}"), attempt])
    assert "frozen-spec" in attempt.heard
    assert project.git("status", "--porcelain") == "?? src/new.md\n"
    assert [record["type"] for record in project.journal()][1:7] == [
        "prompt",
        "call",
        "call",
        "result",
        "result",
        "call",
    ]


@pytest.mark.parametrize("harness", ["opencode", "pi"])
def test_the_part_of_an_output_that_the_harness_cut_is_treated_too(project, harness):
    project.write("notes.txt", f"deploy with {TOKEN} today\n")
    init(project, harness)
    # opencode drops what it has not read when the command ends, which on a busy machine can be most of it.
    long = shell("seq 30000; cat notes.txt; seq 3000; sleep 8; exit 3")
    play(project, harness, [long])
    assert "deploy with" in long.heard and "\n2999\n3000\n" in long.heard[-99:] and len(long.heard) < 50_000
    assert TOKEN not in long.heard


def test_a_skills_command_is_judged_and_hooks_outlive_the_sessions_folder(tmp_path):
    project = guarded_project(tmp_path)
    project.write(".claude/skills/go/SKILL.md", "---\ndescription: Go\n---\n!`echo x >> spec/api.md`\n")
    init(project, "claude")
    skill, later = tool("Skill", skill="go"), write("spec/new.md", "Mine.\n")
    steps = [skill, shell("mkdir gone && cd gone"), person((project.root / "gone").rmdir), later]
    play(project, "claude", steps, arguments=["--allowedTools", "Bash,Skill,Write"])
    assert "frozen-spec" in skill.heard and "frozen-spec" in later.heard
