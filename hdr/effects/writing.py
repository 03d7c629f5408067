"""Redirects, and programs whose job is to write the files that they name."""

from __future__ import annotations

import os

from hdr.effects.invocation import is_stream
from hdr.effects.plan import plan_edits
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import tail
from hdr.util.edits import FileEdit, parse_patch
from hdr.util.paths import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation
    from hdr.shell.model import Command, Redirect

_LARGEST_PATCH = 4 << 20


def plan_output(call: Invocation, redirect: Redirect) -> None:
    text = _printed(call) if redirect.descriptor == 1 else None
    if redirect.operator == "<>":
        call.write(redirect.target, "edit")
    elif (
        redirect.operator == ">"
        and redirect.descriptor == 1
        and is_old_version(call.command, redirect.target)
    ):
        call.write(redirect.target, "clobber")
    else:
        _write_text(call, redirect.target, text, append=redirect.operator == ">>")


def is_old_version(command: Command, target: Word) -> bool:
    """`git show HEAD:file > file` is a checkout by another name."""
    ending = command.words[-1].text if command.program == "git" else ""
    return ":" in ending and os.path.basename(ending.partition(":")[2]) == os.path.basename(target.text)


def _write_text(call: Invocation, target: Word, text: str | None, *, append: bool) -> None:
    if text is None:
        edit = None
    elif UNKNOWN in text:
        edit = FileEdit(target.text, added=text.replace(UNKNOWN, ""))
    else:
        edit = FileEdit(target.text, content=text, append=append)
    # The second command of `{ a; b; } > file` adds to what the first wrote.
    if edit and call.scene.sharers.get(target, 0) > 1:
        edit = FileEdit(target.text, added=edit.added_text())
    call.write(target, "append" if append else "replace", edit=edit)


def _printed(call: Invocation) -> str | None:
    """The command's standard output, with holes, where its text gives it away."""
    texts = [word.text for word in call.words]
    if call.name in ("", ":", "true"):
        return ""
    if (call.name == "cat" and texts in ([], ["-"])) or call.name == "tee":
        return call.command.stdin
    if call.name == "echo":
        flags = ""
        while texts and texts[0][:1] == "-" and texts[0][1:] and not texts[0][1:].strip("neE"):
            flags += texts.pop(0)
        return (_unescaped(" ".join(texts)) if "e" in flags else " ".join(texts)) + (
            "" if "n" in flags else "\n"
        )
    if call.name == "printf" and texts:
        layout, values = _unescaped(texts[0]), texts[1:]
        if "%" not in layout:
            return layout
        if layout.count("%") == layout.count("%s") == 1:
            return "".join([layout.replace("%s", value) for value in values or [""]])
        return UNKNOWN.join([layout, *values, ""])
    return None


def _unescaped(text: str) -> str:
    return "\\".join([part.replace("\\n", "\n").replace("\\t", "\t") for part in text.split("\\\\")])


def plan_tee(call: Invocation) -> None:
    arguments = call.parse(plain="--append")
    for word in arguments.operands:
        if not arguments.options and any(is_old_version(c, word) for c in call.command.piped_from[-1:]):
            call.write(word, "clobber")
        else:
            _write_text(call, word, call.command.stdin, append=arguments.has("-a", "--append"))


def plan_creation(call: Invocation) -> None:
    """`touch` and `mkdir` leave what exists as it is."""
    for word in call.parse(
        "-d -r -t -m --date --reference --mode" if call.name == "mkdir" else "-d -r -t"
    ).operands:
        paths = call.paths(word)
        call.run.opaque |= paths is None
        for path in [path for path in paths or () if not os.path.lexists(path)]:
            for effect in call.write(Word(path), "append"):
                if call.name == "mkdir" and effect.path:
                    effect.change.creates_folder = True
                    _note_folders(call, effect.path)


def _note_folders(call: Invocation, path: str) -> None:
    while not os.path.lexists(path):
        call.scene.folders.add(path)
        call.scene.written.add(path)
        path = os.path.dirname(path)


def plan_truncate(call: Invocation) -> None:
    arguments = call.parse("-s -r --size --reference", plain="--no-create")
    grows = arguments.value("-s", "--size").startswith(("+", ">"))
    for word in arguments.operands:
        call.write(word, "append" if grows else "clobber")


def plan_dd(call: Invocation) -> None:
    given = {word.text.partition("=")[0]: tail(word, word.text.find("=") + 1) for word in call.words}
    for key in ("if", "of"):
        if key in given and given[key].text.startswith("~/"):
            given[key] = Word(call.scene.workspace.home + given[key].text[1:])
    if "if" in given:
        call.read(given["if"], sent="of" in given)
    if "of" in given:
        call.write(given["of"], "append" if "append" in given.get("oflag", Word("")).text else "clobber")


def plan_apply_patch(call: Invocation) -> None:
    text = call.words[0].text if call.words else call.command.stdin
    edits = parse_patch(text or "")
    if call.cwd is None or call.command.remote or not edits or any(UNKNOWN in edit.path for edit in edits):
        call.run.opaque = True
    else:
        plan_edits(call.scene, edits, call.cwd, call.run)


def plan_patch(call: Invocation) -> None:
    arguments = call.parse("-p -i -d -o -r -F -z -B --strip --input --directory --output")
    if arguments.has("--dry-run", "-C", "--check"):
        return
    call.run.opaque = True
    if arguments.has("-R", "--reverse"):
        from hdr.effects.git.command import GitCommand
        from hdr.effects.git.discards import plan_reversed_diff

        plan_reversed_diff(GitCommand(call))
    sources = arguments.values("-i", "--input") + arguments.operands[1:]
    if named := arguments.values("-o", "--output") or arguments.operands[:1]:
        call.write(named[0], "edit")
    elif (strip := arguments.value("-p", "--strip")).isdecimal():
        plan_diff(call, sources, int(strip), arguments.value("-d", "--directory"))


def plan_diff(call: Invocation, sources: list[Word], strip: int, folder: str = "") -> None:
    """The files that a unified diff changes, where the diff is at hand."""
    sources = sources or [r.target for r in call.command.redirects if r.operator == "<"]
    texts = [_text_of(call, word) for word in sources] or [call.command.stdin or ""]
    lines = "\n".join(texts).split("\n")
    for at, new in enumerate(lines[1:]):
        old = lines[at]
        if old.startswith("--- ") and new.startswith("+++ "):
            names = [line[4:].partition("\t")[0].strip() for line in (new, old)]
            name = "/".join(names[is_stream(names[0])].split("/")[strip:])
            if name and UNKNOWN not in name and not name.startswith('"'):
                call.write(Word(os.path.join(folder, name)), "edit")


def _text_of(call: Invocation, word: Word) -> str:
    if word.text == "-":
        return call.command.stdin or ""
    if word.content:
        return word.content.text
    path = call.path(word) or "/"
    try:
        return (
            (read_bytes(path) or b"").decode(errors="replace")
            if os.path.getsize(path) < _LARGEST_PATCH
            else ""
        )
    except OSError:
        return ""
