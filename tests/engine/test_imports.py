"""Imports are what a hook costs, so these tests keep its speed from decaying."""

import json
import sys

import pytest

from tests.core.test_structure import HOT_MODULES, QUICK_IMPORTS
from tests.project import FROZEN_SPEC

# Stands in for the launcher, whose own imports depend on the installer.
PROBE = """
import os, sys
before, leave, children = set(sys.modules), os._exit, []
sys.addaudithook(lambda event, _: children.append(event) if "spawn" in event or "Popen" in event else None)
def report(status):
    os.write(2, " ".join([str(len(children)), *sorted(set(sys.modules) - before)]).encode())
    leave(status)
os._exit = report
sys.argv = ["hdr", "hook", "--harness", "claude"]
from hdr.__main__ import main
main()
"""
CHEAP = {"__future__", "fcntl", "gc", "_sha256", "_sha2"}
FOR_READING = set(
    """__main__ apply_policy checks effects engine events gate harnesses hook loading output path_kinds policy
    programs repo secrets shell state util workspace worktree""".split()
)


def loaded(project, event, call):
    payload = {"session_id": "one", "cwd": str(project.root), "hook_event_name": event, **call}
    children, *modules = project.run(sys.executable, "-c", PROBE, stdin=json.dumps(payload)).stderr.split()
    return int(children), set(modules)


def both_hooks(project, agent, tool, tool_input, response, times=1):
    project.policy(FROZEN_SPEC)
    agent.start()
    call = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": "call"}
    events = [("PreToolUse", call), ("PostToolUse", call | {"tool_response": response})]
    return [loaded(project, *event) for event in events * times][-2:]


@pytest.mark.parametrize(
    ("tool", "tool_input", "response"),
    [
        ("Read", {"file_path": "src/app.py"}, {"file": {"content": "def total(numbers):\n    pass\n"}}),
        ("Bash", {"command": "grep -rn 'def total' src | head -20"}, {"stdout": "src/app.py:1:def total"}),
        ("Bash", {"command": "cd src && git status --short && ls -la"}, {"stdout": "total 8"}),
    ],
)
def test_a_read_only_call_loads_next_to_nothing_and_starts_no_child(
    project, agent, tool, tool_input, response
):
    for children, modules in both_hooks(project, agent, tool, tool_input, response):
        assert children == 0
        assert {name for name in modules if not name.startswith("hdr")} <= CHEAP
        assert {name for name in modules if name.startswith("hdr")} <= HOT_MODULES
        assert {name.split(".")[1] for name in modules if name.startswith("hdr.")} <= FOR_READING
    assert [record["type"] for record in project.journal()] == ["start", "call", "result"]


def test_the_hook_after_a_read_only_command_does_not_load_the_catalogue(project, agent):
    _, (_, modules) = both_hooks(
        project, agent, "Bash", {"command": "grep -n total src/app.py"}, {"stdout": "1"}
    )
    assert "hdr.output.filtering" in modules
    assert "hdr.programs.catalogue" not in modules


def test_an_opaque_call_asks_git_once_in_each_hook(project, agent):
    for children, modules in both_hooks(project, agent, "Bash", {"command": "make"}, {"stdout": "done"}, 2):
        assert children <= 1
        assert modules <= HOT_MODULES | QUICK_IMPORTS | CHEAP | {"_sha1"}
