"""Keeps the table in docs/harnesses.md current. Run as a module, it rewrites the table."""

import json
import re
from pathlib import Path

import hdr
from hdr.harnesses import adapter_of, read_table
from hdr.harnesses.profile import all_profiles

CHECKOUT = Path(__file__).parents[2]
PAGE = CHECKOUT / "docs/harnesses.md"


def from_docs_table(key):
    return lambda profile: read_table(profile.facts.name, "docs")[key]


COLUMNS = {
    "Harness": lambda profile: profile.facts.title,
    "Verified live": lambda profile: profile.verified_version or "no",
    "`ask` prompts": lambda profile: "yes" if adapter_of(profile.facts.name).can_ask else "no",
    "Rewrites": lambda profile: "yes" if adapter_of(profile.facts.name).can_rewrite else "no",
    "Output replaced": from_docs_table("replaced_output"),
    "Exit status": from_docs_table("gives_exit_status"),
    "Subagents' calls": from_docs_table("shows_subagent_calls"),
    "A call is blocked if the hook is": from_docs_table("blocks_if_hook_is"),
}


def what_older_versions_lack(profile):
    lacks = [f"Before {version}, {text}." for version, text in profile.lacks_before.items()]
    harm = f"hdr refuses to register before {profile.oldest_version}: it would {profile.harm_to_older}."
    return " ".join([*lacks, harm] if profile.harm_to_older else lacks) or "Not known"


VERSION_COLUMNS = {
    "Harness": COLUMNS["Harness"],
    "Oldest version tried": lambda profile: profile.oldest_version or "none",
    "What older versions lack": what_older_versions_lack,
}


def current_page():
    page = PAGE.read_text()
    for name, columns in (("abilities", COLUMNS), ("versions", VERSION_COLUMNS)):
        rows = [columns, *[[cell(profile) for cell in columns.values()] for profile in all_profiles()]]
        lines = [f"| {' | '.join(row)} |\n" for row in rows]
        lines.insert(1, "|---" * len(columns) + "|\n")
        table = "".join(["\n", *lines, "\n"])
        page = re.sub(rf"(?s)(<!-- {name}:.*?-->\n).*?(<!-- end -->)", rf"\1{table}\2", page)
    return page


def test_the_table_is_current():
    assert "| Claude Code |" in PAGE.read_text()
    assert PAGE.read_text() == current_page(), "run `python -m tests.harnesses.test_docs`"


def test_the_verified_versions_are_those_that_the_live_tests_install():
    pinned = json.loads((CHECKOUT / "tests/live/package.json").read_text())["dependencies"]
    assert {profile.verified_version for profile in all_profiles()} - set(pinned.values()) == {""}


def test_the_claude_code_plugin_has_hdrs_version():
    assert (
        json.loads((CHECKOUT / "hooks/.claude-plugin/plugin.json").read_text())["version"] == hdr.__version__
    )


if __name__ == "__main__":
    PAGE.write_text(current_page())
