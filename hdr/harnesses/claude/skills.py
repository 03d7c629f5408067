"""The commands that a skill runs while Claude Code loads it. They pass no hook of their own."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hdr.events import Call
from hdr.harnesses import HarnessFacts
from hdr.util.jsontext import text_at

_COMMAND = re.compile(r"```!\s*\n?(.*?)\n?```|(?<!\S)!`([^`]+)`", re.DOTALL)
_MAX_BYTES = 1 << 20


def commands_of_skill(call: Call, environ: Mapping[str, str]) -> str:
    """As one shell text, which is empty if there are none or the skill is a plugin's."""
    name = text_at(call.arguments, "skill").removeprefix("/").replace(":", "/")
    start = Path(call.cwd)
    folders = [Path(HarnessFacts("claude").user_folder(environ))]
    folders += [folder / ".claude" for folder in (start, *start.parents)]
    for file in (f"skills/{name}/SKILL.md", f"commands/{name}.md"):
        for path in (folder / file for folder in folders):
            with suppress(OSError, ValueError):
                if os.path.isfile(path):
                    with path.open(errors="replace") as skill:
                        text = _filled_in(
                            skill.read(_MAX_BYTES), text_at(call.arguments, "args"), path.parent
                        )
                    return "\n".join((block or inline).strip() for block, inline in _COMMAND.findall(text))
    return ""


def _filled_in(text: str, arguments: str, folder: Path) -> str:
    words = dict(enumerate(arguments.split()))
    text = re.sub(
        r"\$ARGUMENTS\[(\d{1,3})\]|\$(\d{1,3})\b", lambda m: words.get(int(m[1] or m[2]), m[0]), text
    )
    return text.replace("$ARGUMENTS", arguments).replace("${CLAUDE_SKILL_DIR}", str(folder))
