"""Keeps the table in docs/harnesses.md current. Run as a module, it rewrites the table."""

import json
import re
from pathlib import Path

import hdr
from hdr.harnesses.abilities import ABILITIES
from hdr.harnesses.adapters import NAMES

CHECKOUT = Path(__file__).parents[2]
PAGE = CHECKOUT / "docs/harnesses.md"
COLUMNS = {
    "Harness": lambda able: able.title,
    "Verified live": lambda able: able.verified or "no",
    "`ask` prompts": lambda able: "yes" if able.ask else "no",
    "Rewrites": lambda able: "yes" if able.rewrite else "no",
    "Output replaced": lambda able: able.replaces,
    "Exit status": lambda able: able.exit_status,
    "Subagents' calls": lambda able: able.subagents,
    "A call is blocked if the hook is": lambda able: ", ".join(able.blocks_when),
}


def current_page():
    rows = [COLUMNS, *[[cell(able) for cell in COLUMNS.values()] for able in ABILITIES.values()]]
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    lines.insert(1, "|---" * len(COLUMNS) + "|\n")
    table = "".join(["\n", *lines, "\n"])
    return re.sub(r"(?s)(<!-- abilities:.*?-->\n).*?(<!-- end -->)", rf"\1{table}\2", PAGE.read_text())


def test_the_table_is_current():
    assert tuple(ABILITIES) == NAMES
    assert "| Claude Code |" in PAGE.read_text()
    assert PAGE.read_text() == current_page(), "run `python -m tests.harnesses.test_docs`"


def test_the_verified_versions_are_those_that_the_live_tests_install():
    pinned = json.loads((CHECKOUT / "tests/live/package.json").read_text())["dependencies"]
    assert {able.verified for able in ABILITIES.values()} - set(pinned.values()) == {""}


def test_the_claude_code_plugin_has_hdrs_version():
    assert (
        json.loads((CHECKOUT / "hooks/.claude-plugin/plugin.json").read_text())["version"] == hdr.__version__
    )


if __name__ == "__main__":
    PAGE.write_text(current_page())
