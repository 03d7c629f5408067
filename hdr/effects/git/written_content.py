"""The content that a file will have after the call's own writes."""

import os
import re
from collections.abc import Sequence

from hdr.effects.model import Effect, Run
from hdr.effects.regexes import compiled
from hdr.effects.sed_script import SedScript
from hdr.programs.catalogue import built_in_catalogue
from hdr.secrets.leaks import content_to_scan
from hdr.shell.model import Word
from hdr.shell.options import options_of


def content_after(path: str, changes: Sequence[Effect]) -> bytes:
    """A change whose result is not known leaves the content as it is."""
    content = content_to_scan(path)
    for change in changes:
        run, text = change.by, content.decode(errors="replace")
        if change.kind == "delete":
            content = b""
        elif run and run.name == "sed" and change.name == "edit":
            content = _after_sed(run, text).encode(errors="replace")
        elif change.edit:
            result = change.edit.result(text)
            result = f"{text}\n{change.edit.added_text()}" if result is None else result
            content = result.encode(errors="replace")
        elif run and (sources := _copied_files(run, path)):
            content = content * (change.name == "append") + b"".join(map(content_to_scan, sources))
    return content


def _copied_files(run: Run, target: str) -> list[str]:
    operands = [os.path.join(run.cwd or "/", word) for word in run.words[1:] if not word.startswith("-")]
    if run.name in ("cp", "mv") or run.words[:2] == ["git", "mv"]:
        same_name = [path for path in operands[:-1] if os.path.basename(path) == os.path.basename(target)]
        return list(filter(os.path.isfile, same_name or operands[-2:-1]))
    return list(filter(os.path.isfile, operands)) if run.name == "cat" else []


def _after_sed(run: Run, text: str) -> str:
    """Applies `/PATTERN/d` and plain substitutions. Other text that the script adds is put at the end."""
    words = [Word(word) for word in run.words[1:] if word]
    options = options_of(built_in_catalogue().find("sed"), words)
    script, lines = SedScript(options), text.split("\n")
    is_extended, added = options.has("-E", "-r", "--regexp-extended"), list(script.added)
    for pattern in script.deletions:
        if regex := compiled(pattern, extended=is_extended):
            lines = [line for line in lines if not regex.search(line)]
    for pattern, new in script.substitutions:
        if (regex := compiled(pattern, extended=is_extended)) and not re.search(r"\\\w|\\$", new):
            template = re.sub(r"\\(.)|&", lambda found: found[1] or r"\g<0>", new.replace("\\\\", ""))
            lines = [regex.sub(template, line) for line in lines]
            added.remove(new)
    return "\n".join([*lines, *added])
