"""Redirects, and programs whose job is to write the files that they name, or that a patch names."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation, is_stream
from hdr.shell.model import UNKNOWN, Command, Redirect, Word
from hdr.shell.options import tail
from hdr.util.edits import FileEdit, parse_patch
from hdr.util.paths import parent_folders, read_bytes

_MAX_PATCH_BYTES = 4 << 20


def plan_output(invocation: Invocation, redirect: Redirect) -> None:
    is_output = redirect.descriptor == 1
    if redirect.operator == "<>":
        invocation.write(redirect.target, "edit")
    elif redirect.operator == ">" and is_output and prints_old_version(invocation.command, redirect.target):
        invocation.write(redirect.target, "clobber")
    else:
        text = _predict_output(invocation) if is_output else None
        _write_text(invocation, redirect.target, text, append=redirect.operator == ">>")


def prints_old_version(command: Command, target: Word) -> bool:
    """Whether this is `git show HEAD:file > file`, which does what a checkout does."""
    ending = command.words[-1].text if command.program == "git" else ""
    return ":" in ending and os.path.basename(ending.partition(":")[2]) == os.path.basename(target.text)


def _write_text(invocation: Invocation, target: Word, text: str | None, *, append: bool) -> None:
    if text is None:
        edit = None
    elif UNKNOWN in text:
        edit = FileEdit(target.text, added=text.replace(UNKNOWN, ""))
    else:
        edit = FileEdit(target.text, content=text, append=append)
    # The second command of `{ a; b; } > file` adds to what the first wrote.
    if edit and invocation.state.redirect_uses.get(target, 0) > 1:
        edit = FileEdit(target.text, added=edit.added_text())
    invocation.write(target, "append" if append else "replace", edit=edit)


def _predict_output(invocation: Invocation) -> str | None:
    """Return the command's standard output, which may have unknown parts, if its words determine it."""
    texts = invocation.texts
    if invocation.name in ("", ":", "true"):
        return ""
    if (invocation.name == "cat" and texts in ([], ["-"])) or invocation.name == "tee":
        return invocation.command.stdin
    if invocation.name not in ("echo", "printf"):
        return None
    from hdr.shell.outputs import echo, printf

    output = echo(invocation.words) if invocation.name == "echo" else printf(invocation.words)
    # With a format that hdr cannot apply, the arguments still appear somewhere in the output.
    return UNKNOWN.join([*texts, ""]).replace("\\n", "\n") if output == UNKNOWN else output


def plan_tee(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    for word in options.operands:
        if not options.given and any(prints_old_version(c, word) for c in invocation.command.piped_from[-1:]):
            invocation.write(word, "clobber")
        else:
            _write_text(invocation, word, invocation.command.stdin, append=options.has("-a", "--append"))


def plan_creation(invocation: Invocation) -> None:
    """`touch` and `mkdir` leave what exists as it is."""
    for word in invocation.parse_and_set_flags().operands:
        paths = invocation.paths(word)
        invocation.run.opaque |= paths is None
        for path in [path for path in paths or () if not os.path.lexists(path)]:
            for effect in invocation.write(Word(path), "append"):
                if invocation.name == "mkdir" and effect.path:
                    effect.change.creates_folder = True
                    folders = (effect.path, *parent_folders(effect.path))
                    new = [folder for folder in folders if not os.path.lexists(folder)]
                    invocation.state.folders.update(new)
                    invocation.state.written.update(new)


def plan_truncate(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    grows = options.value("-s", "--size").startswith(("+", ">"))
    for word in options.operands:
        invocation.write(word, "append" if grows else "clobber")


def plan_dd(invocation: Invocation) -> None:
    given = {word.text.partition("=")[0]: tail(word, word.text.find("=") + 1) for word in invocation.words}
    for key, value in given.items():
        if value.text.startswith("~/"):
            given[key] = Word(invocation.state.workspace.home + value.text[1:])
    if "if" in given:
        invocation.read(given["if"], sent="of" in given)
    if "of" in given:
        invocation.write(
            given["of"], "append" if "append" in given.get("oflag", Word("")).text else "clobber"
        )


def plan_apply_patch(invocation: Invocation) -> None:
    text = invocation.words[0].text if invocation.words else invocation.command.stdin
    edits = parse_patch(text or "")
    if (
        invocation.cwd is None
        or invocation.command.remote
        or not edits
        or any(UNKNOWN in edit.path for edit in edits)
    ):
        invocation.run.opaque = True
    else:
        invocation.state.add_edits(edits, invocation.cwd, invocation.run)


def plan_patch(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    invocation.run.opaque = True
    if options.has("-R", "--reverse"):
        from hdr.effects.git.command import GitCommand
        from hdr.effects.git.discards import plan_reversed_diff

        plan_reversed_diff(GitCommand(invocation))
    sources = options.values("-i", "--input") + options.operands[1:]
    if named := options.values("-o", "--output") or options.operands[:1]:
        invocation.write(named[0], "edit")
    elif (strip := options.value("-p", "--strip")).isdecimal():
        plan_diff(invocation, sources, int(strip), options.value("-d", "--directory"))


def plan_diff(invocation: Invocation, sources: list[Word], strip: int, folder: str = "") -> None:
    """Add a write for each file that a unified diff changes, if the diff can be read."""
    sources = sources or [r.target for r in invocation.command.redirects if r.operator == "<"]
    texts = [_text_of(invocation, word) for word in sources] or [invocation.command.stdin or ""]
    lines = "\n".join(texts).split("\n")
    for at, new in enumerate(lines[1:]):
        old = lines[at]
        if old.startswith("--- ") and new.startswith("+++ "):
            new_name, old_name = [line[4:].partition("\t")[0].strip() for line in (new, old)]
            name = "/".join((old_name if is_stream(new_name) else new_name).split("/")[strip:])
            if name and UNKNOWN not in name and not name.startswith('"'):
                invocation.write(Word(os.path.join(folder, name)), "edit")


def _text_of(invocation: Invocation, word: Word) -> str:
    if word.text == "-":
        return invocation.command.stdin or ""
    if word.content:
        return word.content.text
    path = invocation.path(word) or "/"
    try:
        content = read_bytes(path) if os.path.getsize(path) < _MAX_PATCH_BYTES else None
    except OSError:
        return ""
    return (content or b"").decode(errors="replace")
