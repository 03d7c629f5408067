"""Programs that remove files."""

from __future__ import annotations

import os

from hdr.effects.invocation import is_disk
from hdr.effects.wildcards import has_wildcard
from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation


def plan_remove(call: Invocation) -> None:
    arguments = call.parse(plain="--recursive --force --dir --help --version")
    if arguments.has("--help", "--version", "--dry-run"):
        return
    is_node_tool = call.name in ("rimraf", "del-cli")
    recursive = is_node_tool or arguments.has("-r", "-R", "--recursive")
    for word in arguments.operands:
        if is_node_tool and has_wildcard(word.text):
            word = Word(word.text, source=word.source, glob=word.text)
        for effect in call.delete(word, recursive=recursive):
            if call.name == "rmdir":
                effect.change.keeps_work = True  # it removes only what is empty


def plan_shred(call: Invocation) -> None:
    arguments = call.parse("-n -s --iterations --size --random-source", plain="--remove")
    for word in arguments.operands:
        if is_disk(word.text) or (call.name == "shred" and not arguments.has("-u", "--remove")):
            call.write(word, "clobber")
        else:
            # The content goes even where the name is only a link to it.
            path = call.path(word)
            is_link = path is not None and os.path.islink(path)
            call.delete(
                Word(os.path.realpath(path)) if path and is_link else word, recursive=arguments.has("-r")
            )


def plan_trash(call: Invocation) -> None:
    for word in call.parse().operands:
        call.delete(word, recursive=True, how="move")
