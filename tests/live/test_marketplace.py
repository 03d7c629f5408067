"""The plugin marketplace in the real Claude Code."""

import json
from pathlib import Path

from tests.live.rig import play, program, tool_path
from tests.live.script import shell
from tests.project import FROZEN_SPEC

CHECKOUT = Path(__file__).parents[2]


def plugin(project, *words):
    env = {"PATH": tool_path(project), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    done = project.run(program("claude"), "plugin", *words, env=env, timeout=100)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_plugin_is_valid_guards_a_session_and_is_removed_with_the_rest(project):
    for folder in (CHECKOUT, CHECKOUT / "hooks"):
        assert "Validation passed" in plugin(project, "validate", folder)
    plugin(project, "marketplace", "add", CHECKOUT)
    plugin(project, "install", "hdr@hdr")
    project.policy(FROZEN_SPEC)
    refused = shell("echo mine >> spec/api.md")
    play(project, "claude", [refused])
    assert "frozen-spec" in refused.heard

    assert project.hdr("uninstall", "--all", "--yes").returncode == 0
    listed = json.loads(plugin(project, "list", "--json"))
    assert [each["enabled"] for each in listed if each["id"] == "hdr@hdr"] == [False]
