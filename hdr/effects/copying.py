"""Programs with sources and a destination: cp, mv, install, ln, rsync and scp."""

from __future__ import annotations

import os

from hdr.effects.invocation import is_stream
from hdr.effects.model import Effect
from hdr.effects.scene import resolve
from hdr.effects.writing import is_old_version
from hdr.path_kinds import is_dotenv
from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.written_files import path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.invocation import Invocation
    from hdr.effects.options import Arguments
    from hdr.shell.model import Command

_MOST_COMPARED = 5_000
_TARGET = "-t -S --target-directory --suffix"
_RSYNC_VALUED = """-e -f -B -T -M --rsh --exclude --include --filter --exclude-from --include-from
    --files-from --rsync-path --chmod --chown --backup-dir --suffix --link-dest --log-file --port
    --bwlimit --timeout"""


def plan_copy(call: Invocation) -> None:
    valued = _TARGET + (" -m -o -g --mode --owner --group" if call.name == "install" else "")
    arguments = call.parse(valued, plain="--recursive --archive --no-clobber --backup --no-target-directory")
    if call.name == "install" and arguments.has("-d", "--directory"):
        call.run.opaque = True
        return
    sources, destination = _ends(arguments)
    if destination is None:
        return
    keeps = arguments.has("-n", "--no-clobber") or arguments.value("--update") == "none"
    backs_up = arguments.has("-b", "--backup")
    call.run.opaque |= backs_up  # the backup's name depends on options, variables and the backups there are
    how = "replace" if backs_up else "clobber"
    into = arguments.has("-t", "--target-directory") or len(sources) > 1 or destination.text.endswith("/")
    for source in sources:
        targets = _pairs(call, source, destination, into, arguments.has("-T", "--no-target-directory"))
        if call.name == "mv":
            call.delete(source, recursive=True, how="remove" if destination.text == "/dev/null" else "move")
        for origin, target in targets:
            _carry(call, origin, target, how, keeps=keeps)


def _ends(arguments: Arguments) -> tuple[list[Word], Word | None]:
    if folders := arguments.values("-t", "--target-directory"):
        return arguments.operands, folders[-1]
    return arguments.operands[:-1], arguments.operands[-1] if len(arguments.operands) > 1 else None


def _pairs(
    call: Invocation, source: Word, destination: Word, into: bool, exact: bool
) -> list[tuple[Word, Word]]:
    """Each file or folder that the source names, with the path that it would get."""
    places = call.paths(destination)
    if places:
        destination = Word(places[-1])
        into = into or call.scene.is_folder(places[-1])
    origins = [Word(path) for path in call.paths(source) or ()] or [source]
    if exact or not into:
        return [(origin, destination) for origin in origins]
    names = [os.path.basename(origin.text.rstrip("/")) for origin in origins]
    return [
        (
            origin,
            Word(f"{destination.text}/{name}", source=f"{destination.source}/{name.replace(chr(0), '*')}"),
        )
        for origin, name in zip(origins, names, strict=True)
    ]


def _carry(call: Invocation, source: Word, target: Word, how: str, *, keeps: bool = False) -> None:
    origin, path = call.path(source), call.path(target)
    if path and keeps and os.path.lexists(path):
        return
    if call.name != "mv" and not (is_dotenv(source.text) and is_dotenv(target.text)):
        call.read(source, sent=True)
    if path is None:
        # Nothing says that a file is there, and most such copies make a new one.
        is_found = target.text == UNKNOWN and any(stage.program == "find" for stage in target.origin[:1])
        call.write(target, how if is_found and not (keeps or call.has_written(source)) else "edit")
    elif origin and os.path.isdir(origin) and os.path.isdir(path):
        _merge(call, origin, path, how)
    else:
        # `sed ... file > new && mv new file` is an edit.
        is_edit = origin is not None and os.path.realpath(origin) in call.scene.written and how == "clobber"
        is_folder = origin is not None and os.path.isdir(origin)
        is_return = origin is not None and call.scene.aliases.get(origin) == os.path.realpath(path)
        if origin and (
            is_return or _is_same(origin, path) or (is_edit and _is_made_from(call, origin, path))
        ):
            how, is_edit = "edit", False
        elif is_edit and any(is_old_version(writer, target) for writer in _writers(call, origin or "")):
            is_edit = False
        call.write(
            target, "replace" if is_edit else how, recursive=is_folder, follow=call.name in ("cp", "scp")
        )
    if origin and path:
        _remember(call, resolve(origin.rstrip("/") or "/", follow=False), os.path.realpath(path))


def _is_made_from(call: Invocation, draft: str, original: str) -> bool:
    """Whether a pipeline of the call reads the original and writes the draft."""
    return any(
        _is_named(
            original, stage, [*stage.words[1:], *[r.target for r in stage.redirects if r.operator == "<"]]
        )
        for command in _writers(call, draft)
        for stage in (*command.piped_from, command)
    )


def _writers(call: Invocation, path: str) -> list[Command]:
    return [
        command
        for command in call.scene.commands
        if _is_named(path, command, [r.target for r in command.redirects if r.operator != "<"])
    ]


def _is_named(path: str, command: Command, words: Sequence[Word]) -> bool:
    return any(path_of(word, command.cwd) == os.path.normpath(path) for word in words)


def _remember(call: Invocation, old: str, new: str) -> None:
    if call.name == "mv":
        call.scene.aliases[new] = old
    copies_all = (
        call.name == "cp" and bool({"-r", "-R", "-a"} & {*call.run.flags}) and not os.path.exists(new)
    )
    is_whole = call.name == "mv" or os.path.isfile(old) or copies_all
    if is_whole and old != new and not is_stream(new):
        call.scene.promise(call.command, "backups", old, new)


def _is_same(one: str, other: str) -> bool:
    try:
        if not (os.path.isfile(one) and os.path.isfile(other)):
            return False
        if not os.path.getsize(one) == os.path.getsize(other) < 1 << 20:
            return False
        with open(one, "rb") as first, open(other, "rb") as second:
            return first.read() == second.read()
    except OSError:
        return False


def _merge(call: Invocation, origin: str, path: str, how: str) -> None:
    """Copy a folder over another: only the files that both hold are overwritten."""
    call.run.opaque = True
    pending, seen = [""], 0
    while pending and seen < _MOST_COMPARED:
        folder = pending.pop()
        for name in _names(origin + folder):
            seen += 1
            inner = f"{folder}/{name}"
            if os.path.isdir(origin + inner) and os.path.isdir(path + inner):
                pending += [] if os.path.islink(origin + inner) else [inner]
            elif not _is_same(origin + inner, path + inner):
                call.write(Word(path + inner), how, recursive=os.path.isdir(origin + inner))


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def plan_link(call: Invocation) -> None:
    arguments = call.parse(_TARGET, plain="--force --symbolic --no-dereference --no-target-directory")
    sources, destination = _ends(arguments)
    if destination is None:
        sources, destination = arguments.operands, Word(".")
    call.run.opaque |= arguments.has("-b", "--backup")
    is_link = os.path.islink(call.path(destination) or "") and arguments.has("-n", "-h", "--no-dereference")
    exact = is_link or arguments.has("-T", "--no-target-directory")
    for source in sources:
        for origin, target in _pairs(call, source, destination, len(sources) > 1, exact):
            path = call.path(target)
            if path and os.path.lexists(path) and not arguments.has("-f", "--force"):
                continue
            how = "clobber" if path and not os.path.islink(path) else "edit"
            for effect in call.write(target, how, follow=False):
                if effect.path and source.known and arguments.has("-s", "--symbolic"):
                    pointed = origin.text if source.glob else source.text
                    call.scene.aliases[effect.path] = os.path.realpath(
                        os.path.join(os.path.dirname(effect.path), pointed)
                    )
                    call.scene.links.add(effect.path)


def plan_sync(call: Invocation) -> None:
    is_rsync = call.name == "rsync"
    arguments = call.parse(_RSYNC_VALUED if is_rsync else "-P -i -o -F -J -l -c -S")
    sources, destination = arguments.operands[:-1], arguments.operands[-1:]
    if not sources or (is_rsync and arguments.has("-n", "--dry-run", "--list-only")):
        return
    call.run.opaque = True
    for word in arguments.operands:
        if _is_remote(word):
            call.connect(word.text)
    prunes = any(name.startswith("--del") for name, _ in arguments.options)
    if _is_remote(destination[0]):
        for source in sources:
            call.read(source, sent=True)
        if prunes:
            action = call.act("files.remote-delete", destination[0].source)
            action.remote_path = destination[0].text.partition(":")[2].replace("\0", "*")
        return
    spared = [word.text.strip("/") for word in arguments.values("--exclude")]
    for source in sources:
        is_content = is_rsync and source.text.endswith(("/", "/."))
        if _is_remote(source):
            source = Word("/\0/" + source.text.partition(":")[2], source=source.source)
        into = len(sources) > 1 or destination[0].text.endswith("/")
        for origin, target in _pairs(call, source, destination[0], into, is_content):
            if prunes:
                _prune(call, call.path(origin), target, spared)
            if not (is_content and call.path(origin) is None):
                _carry(call, origin, target, "clobber", keeps=arguments.has("--ignore-existing"))
        if arguments.has("--remove-source-files"):
            call.delete(source, recursive=True, how="move")


def _is_remote(word: Word) -> bool:
    return ":" in word.text.partition("/")[0]


def _prune(call: Invocation, origin: str | None, target: Word, spared: list[str]) -> None:
    """`rsync --delete` removes from the target whatever the source lacks."""
    path = call.path(target)
    if path is None:
        call.delete(target, recursive=True)
        return
    removal = Effect("delete", name="remove", recursive=True)
    pending, seen = [""], 0
    while pending and seen < _MOST_COMPARED:
        folder = pending.pop()
        for name in _names(path + folder):
            seen += 1
            inner = f"{folder}/{name}"
            if any(matches(pattern, name) or matches(pattern, inner[1:]) for pattern in spared):
                continue
            if origin is None or not os.path.lexists(origin + inner):
                call.like(removal, path + inner, follow=False)
            elif os.path.isdir(path + inner) and not os.path.islink(path + inner):
                pending.append(inner)
