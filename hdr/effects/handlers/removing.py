"""Programs that remove files, and `find` with its own actions."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation, is_disk
from hdr.effects.model import Effect
from hdr.shell.model import FIND_EXEC_ACTIONS, UNKNOWN, Word
from hdr.shell.options import options_of
from hdr.util.paths import is_under, real_path


def plan_remove(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    # BSD's programs take no option after an operand: there `rm -r a --help` removes `a`.
    if options_of(invocation.program, invocation.words, end_after=0).has("--help", "--version", "--dry-run"):
        return
    is_node_tool = "package-tool" in invocation.program.traits  # such as rimraf
    recursive = is_node_tool or options.has("-r", "-R", "--recursive")
    for word in options.operands:
        if is_node_tool and any(character in word.text for character in "*?["):  # they expand quoted globs
            word = Word(word.text, source=word.source, glob=word.text)
        for effect in invocation.delete(word, recursive=recursive):
            if invocation.name == "rmdir":
                effect.change.loses_nothing = True  # it removes only what is empty
            elif effect.recursive and effect.path:
                effect.change.removes_linked_tree = _is_other_linked_tree(effect.path, invocation)


def _is_other_linked_tree(path: str, invocation: Invocation) -> bool:
    workspace = invocation.state.workspace
    if not (workspace.tree and os.path.isfile(f"{path}/.git")) or is_under(workspace.root, path):
        return False
    return path in workspace.tree.linked_roots()


def plan_shred(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    for word in options.operands:
        if is_disk(word.text) or (invocation.name == "shred" and not options.has("-u", "--remove")):
            invocation.write(word, "clobber")
        else:
            # The content is destroyed even where the name is only a link to it.
            path = invocation.path(word)
            target = Word(real_path(path)) if path and os.path.islink(path) else word
            invocation.delete(target, recursive=options.has("-r"))


def _own_words(texts: list[str]) -> list[str]:
    """Return the words that are neither part of a command that find runs nor a pattern."""
    own, rest = [], iter(texts)
    for text in rest:
        if text in FIND_EXEC_ACTIONS:
            while next(rest, ";") not in (";", "+"):
                pass
        elif text.endswith(("name", "path", "regex", "printf")) and text.startswith("-"):
            next(rest, "")
        else:
            own.append(text)
    return own


def plan_find(invocation: Invocation) -> None:
    """The commands that find runs are listed separately."""
    texts = invocation.texts
    invocation.run.flags = [text for text in texts if text.startswith("-")]
    for option, word in zip(texts, invocation.words[1:], strict=False):
        if option in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            invocation.write(word, "replace")
    if "-delete" in _own_words(texts):
        from hdr.effects.unresolved_paths import change_found

        found = Word(UNKNOWN, source="what find selects")
        change_found(
            invocation,
            Effect("delete", name="remove", by=invocation.run),
            found,
            invocation.command,
            "-delete",
        )
