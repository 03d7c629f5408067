"""Writes docs/rules.md from the packs. A test fails when the page is out of date."""

import tomllib
from pathlib import Path

from hdr.policy.sources import PACKS_FOLDER, pack_names

PAGE = Path(__file__).parent.parent / "docs/rules.md"
OPENING = """\
# Built-in rules

<!-- Generated from hdr/policy/packs/ by scripts/rules_doc.py. -->

A pack is on unless it says otherwise. [A policy](policy.md#changing-the-packs) can switch one off, change a
rule's verdict or waive a rule, except in `core`. `hdr explain 'COMMAND'` shows which rule speaks, and why.

## What would be lost

The `git` and `files` packs judge a command by the state of the repository, not by its spelling.

| The call would remove or discard | `loss` | Verdict |
|---|---|---|
| nothing, build output, temp files, or files that Git holds unchanged | `nothing` | pass |
| named files whose only uncommitted changes are an agent's | `agent` | pass, after a snapshot |
| a person's uncommitted work, or any uncommitted work tree-wide | `person` | ask |
| ignored local data such as `.env` | `local-data` | ask |
| data outside the project | `outside` | ask |
| stashes, unmerged branches, remote history | `history` | ask |
| something whose name is known only at run time | `unknown` | ask |
| the home directory, the project root, `.git`, the system, a disk | `vital` | deny |

Editing a project file and `git stash` are not losses. A file is an agent's if it was clean or absent
before, and still holds the bytes that this session or an ended one left. Another live session's work
counts as a person's.

The examples below are judged in a repository with a person's uncommitted work in it.
"""


def code(text: str) -> str:
    line = text.replace("\n", " ⏎ ")
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def rule_section(rule: dict) -> str:
    lines = [f"### `{rule['id']}` ({rule['verdict']})", "", " ".join(rule["reason"].split()), ""]
    lines.append(f"- Instead: {' '.join(rule['instead'].split())}")
    for key in ("catches", "spares"):
        if rule.get(key):
            lines.append(f"- {key.capitalize()}: {', '.join(map(code, rule[key][:4]))}")
    return "\n".join(lines) + "\n"


def page() -> str:
    sections = [OPENING]
    for name in pack_names():
        pack = tomllib.loads(Path(PACKS_FOLDER, f"{name}.toml").read_text())
        off = f" It is off until a policy has `{name} = true` in `[packs]`." * pack.get("off_by_default", 0)
        sections += [
            f"## The `{name}` pack\n\n{pack['description']}{off}\n",
            *map(rule_section, pack["rule"]),
        ]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
