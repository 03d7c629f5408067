"""Writes docs/rules.md from the packs. A test fails when the page is out of date."""

import tomllib
from pathlib import Path

from hdr.policy.sources import PACKS_FOLDER, pack_names

PAGE = Path(__file__).parent.parent / "docs/rules.md"
OPENING = """\
# Built-in rules

<!-- Generated from hdr/policy/packs/ by scripts/rules_doc.py. -->

Each rule is listed with its default verdict, its reason and one example. The examples assume that you have
uncommitted work, since many rules depend on [what would be lost](gate.md#what-would-be-lost). Each pack's
heading links to its file, which has more examples of what is stopped and what passes.

A policy can [change or switch off](policy.md#changing-the-built-in-rules) any rule outside `core`.
"""
# Each rule without `catches` needs a line here, since no command alone shows what it stops.
DESCRIBED_EXAMPLES = {
    "core.history": "editing a decision",
    "core.finding": "committing a finding",
    "core.task": "a write outside `--scope`",
    "core.mask": "writing back masked output",
    "files.overwrite-unsaved": "replacing a huge data set",
    "infra.delete-resource": "the MCP tool `delete_project`",
    "secrets.publish": "committing `.env`",
    "secrets.written": "a token in a README",
    "session.loop": "eight identical results",
    "session.limit": "a write past `calls`",
    "session.check-first": "a push before the tests",
    "shell.end-process": "killing your editor",
    "tests.weakened": "a new `it.skip`",
    "tests.check-weakened": "`|| true` in CI",
    "tests.placeholder": "`# rest unchanged`",
    "tests.expectation-changed": "`== 3` becomes `== 2`",
    "tests.special-cased": "`if n == 17: return 42`",
    "tests.false-claim": '"All tests pass" after a failure',
}


def example(rule: dict) -> str:
    if not rule.get("catches"):
        return DESCRIBED_EXAMPLES[rule["id"]]
    command = rule["catches"][0].replace("\n", " ⏎ ")
    return f"`` {command} ``" if "`" in command else f"`{command}`"


def rule_line(rule: dict) -> str:
    reason = " ".join(rule["reason"].split())
    return f"- **`{rule['id']}`** ({rule['verdict']}): {reason} Example: {example(rule)}\n"


def pack_section(name: str) -> str:
    pack = tomllib.loads(Path(PACKS_FOLDER, f"{name}.toml").read_text())
    heading = f"## [{name}](../hdr/policy/packs/{name}.toml)\n\n"
    off = f" This pack is off until `[packs]` has `{name} = true`." if pack.get("off_by_default") else ""
    return f"{heading}{pack['description']}{off}\n\n" + "".join(map(rule_line, pack["rule"]))


def page() -> str:
    return "\n".join([OPENING, *map(pack_section, pack_names())])


if __name__ == "__main__":
    PAGE.write_text(page())
