"""Programs with sources and a destination: cp, mv, install, ln, rsync and scp."""

from __future__ import annotations

import os

from hdr.effects.handlers.writing import prints_old_version
from hdr.effects.invocation import Invocation, is_stream, names_remote_file
from hdr.effects.model import Effect
from hdr.effects.plan_state import resolve
from hdr.path_kinds import is_dotenv
from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import Options
from hdr.shell.written_files import path_of
from hdr.util.hints import Sequence

_MAX_COMPARED = 5_000
_MAX_COMPARED_BYTES = 1 << 20


def _plan_copy(call: Invocation) -> None:
    plan_copy(call, call.parse_fully())


def plan_copy(call: Invocation, options: Options) -> None:
    """Plan `cp`, `mv` or `install`, according to `call.name`."""
    if call.name == "install" and options.has("-d", "--directory"):
        return
    sources, destination = _sources_and_destination(options)
    if destination is None:
        return
    keeps_existing = options.has("-n", "--no-clobber") or options.value("--update") == "none"
    how = "replace" if options.has("-b", "--backup") else "clobber"
    into_folder = (
        options.has("-t", "--target-directory") or len(sources) > 1 or destination.text.endswith("/")
    )
    for source in sources:
        targets = _source_target_pairs(
            call, source, destination, into_folder, options.has("-T", "--no-target-directory")
        )
        if call.name == "mv":
            call.delete(source, recursive=True, how="remove" if destination.text == "/dev/null" else "move")
        for origin, target in targets:
            _plan_transfer(call, origin, target, how, keeps_existing=keeps_existing)


def _sources_and_destination(options: Options) -> tuple[list[Word], Word | None]:
    if folders := options.values("-t", "--target-directory"):
        return options.operands, folders[-1]
    return options.operands[:-1], options.operands[-1] if len(options.operands) > 1 else None


def _source_target_pairs(
    call: Invocation, source: Word, destination: Word, into_folder: bool, as_named: bool
) -> list[tuple[Word, Word]]:
    """Return each file or folder that the source names, with the path that it would get."""
    places = call.paths(destination)
    if places:
        destination = Word(places[-1])
        into_folder = into_folder or call.state.is_folder(places[-1])
    origins = [Word(path) for path in call.paths(source) or ()] or [source]
    if as_named or not into_folder:
        return [(origin, destination) for origin in origins]
    names = [os.path.basename(origin.text.rstrip("/")) for origin in origins]
    return [
        (
            origin,
            Word(f"{destination.text}/{name}", source=f"{destination.source}/{name.replace(UNKNOWN, '*')}"),
        )
        for origin, name in zip(origins, names, strict=True)
    ]


def _plan_transfer(
    call: Invocation, source: Word, target: Word, how: str, *, keeps_existing: bool = False
) -> None:
    origin, path = call.path(source), call.path(target)
    if path and keeps_existing and os.path.lexists(path):
        return
    if call.name != "mv" and not (is_dotenv(source.text) and is_dotenv(target.text)):
        call.read(source, sent=True)
    if path is None:
        # The target is unknown. Most such copies create a new file, unless `find` has named it.
        is_found = target.text == UNKNOWN and any(stage.name == "find" for stage in target.origin[:1])
        call.write(target, how if is_found and not (keeps_existing or call.has_written(source)) else "edit")
    elif origin and os.path.isdir(origin) and os.path.isdir(path):
        _plan_folder_merge(call, origin, path, how)
    else:
        if origin:
            how = _kind_of_overwrite(call, origin, target, path, how)
        is_folder = origin is not None and os.path.isdir(origin)
        call.write(target, how, recursive=is_folder, follow=call.name in ("cp", "scp"))
    if origin and path:
        _record_copy(call, resolve(origin.rstrip("/") or "/", follow=False), os.path.realpath(path))


def _kind_of_overwrite(call: Invocation, origin: str, target: Word, path: str, how: str) -> str:
    """Return `how`, or a milder kind of write where the call shows that the old content is not just lost."""
    is_moved_back = call.state.aliases.get(origin) == os.path.realpath(path)
    if is_moved_back or _have_same_content(origin, path):
        return "edit"
    if how != "clobber" or os.path.realpath(origin) not in call.state.written:
        return how
    writers = _writers(call, origin)
    if any(_reads(stage, path) for writer in writers for stage in (*writer.piped_from, writer)):
        return "edit"  # `sed ... file > new && mv new file`
    return how if any(prints_old_version(writer, target) for writer in writers) else "replace"


def _reads(command: Command, path: str) -> bool:
    inputs = [redirect.target for redirect in command.redirects if redirect.operator == "<"]
    return _is_named(path, command, [*command.words[1:], *inputs])


def _writers(call: Invocation, path: str) -> list[Command]:
    return [
        command
        for command in call.state.commands
        if _is_named(path, command, [r.target for r in command.redirects if r.operator != "<"])
    ]


def _is_named(path: str, command: Command, words: Sequence[Word]) -> bool:
    return any(path_of(word, command.cwd) == os.path.normpath(path) for word in words)


def _record_copy(call: Invocation, old: str, new: str) -> None:
    if call.name == "mv":
        call.state.aliases[new] = old
    copies_all = (
        call.name == "cp" and bool({"-r", "-R", "-a"} & {*call.run.flags}) and not os.path.exists(new)
    )
    is_whole = call.name == "mv" or os.path.isfile(old) or copies_all
    if is_whole and old != new and not is_stream(new):
        call.state.record_on_success(call.command, "backups", old, new)


def _have_same_content(one: str, other: str) -> bool:
    try:
        if not (os.path.isfile(one) and os.path.isfile(other)):
            return False
        if not os.path.getsize(one) == os.path.getsize(other) < _MAX_COMPARED_BYTES:
            return False
        with open(one, "rb") as first, open(other, "rb") as second:
            return first.read() == second.read()
    except OSError:
        return False


def _plan_folder_merge(call: Invocation, origin: str, path: str, how: str) -> None:
    """Copy a folder over another: only the files that both hold are overwritten."""
    call.run.opaque = True
    pending, seen = [""], 0
    while pending and seen < _MAX_COMPARED:
        folder = pending.pop()
        for name in _list_folder(origin + folder):
            seen += 1
            inner = f"{folder}/{name}"
            if os.path.isdir(origin + inner) and os.path.isdir(path + inner):
                if not os.path.islink(origin + inner):
                    pending.append(inner)
            elif not _have_same_content(origin + inner, path + inner):
                call.write(Word(path + inner), how, recursive=os.path.isdir(origin + inner))


def _list_folder(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _plan_link(call: Invocation) -> None:
    options = call.parse_fully()
    sources, destination = _sources_and_destination(options)
    if destination is None:
        sources, destination = options.operands, Word(".")
    is_link = os.path.islink(call.path(destination) or "") and options.has("-n", "-h", "--no-dereference")
    as_named = is_link or options.has("-T", "--no-target-directory")
    for source in sources:
        for origin, target in _source_target_pairs(call, source, destination, len(sources) > 1, as_named):
            path = call.path(target)
            if path and os.path.lexists(path) and not options.has("-f", "--force"):
                continue
            how = "clobber" if path and not os.path.islink(path) else "edit"
            for effect in call.write(target, how, follow=False):
                if effect.path and source.known and options.has("-s", "--symbolic"):
                    pointed = origin.text if source.glob else source.text
                    call.state.aliases[effect.path] = os.path.realpath(
                        os.path.join(os.path.dirname(effect.path), pointed)
                    )
                    call.state.links.add(effect.path)


def _plan_sync(call: Invocation) -> None:
    is_rsync = call.name == "rsync"
    options = call.parse_fully()
    sources, destination = options.operands[:-1], options.operands[-1:]
    if not sources or (is_rsync and options.has("-n", "--dry-run", "--list-only")):
        return
    call.run.opaque = True
    for word in options.operands:
        if names_remote_file(word):
            call.connect(word.text)
    deletes = any(name.startswith("--del") for name, _ in options.given)
    if names_remote_file(destination[0]):
        for source in sources:
            call.read(source, sent=True)
        if deletes:
            action = call.act("files.remote-delete", destination[0].source)
            action.remote_path = destination[0].text.partition(":")[2].replace(UNKNOWN, "*")
        return
    excluded = [word.text.strip("/") for word in options.values("--exclude")]
    for source in sources:
        copies_contents = is_rsync and source.text.endswith(("/", "/."))
        if names_remote_file(source):
            source = Word(f"/{UNKNOWN}/" + source.text.partition(":")[2], source=source.source)
        into_folder = len(sources) > 1 or destination[0].text.endswith("/")
        for origin, target in _source_target_pairs(
            call, source, destination[0], into_folder, copies_contents
        ):
            if deletes:
                _plan_sync_deletions(call, call.path(origin), target, excluded)
            if not (copies_contents and call.path(origin) is None):
                _plan_transfer(
                    call, origin, target, "clobber", keeps_existing=options.has("--ignore-existing")
                )
        if options.has("--remove-source-files"):
            call.delete(source, recursive=True, how="move")


def _plan_sync_deletions(call: Invocation, origin: str | None, target: Word, excluded: list[str]) -> None:
    """`rsync --delete` removes from the target whatever the source lacks."""
    path = call.path(target)
    if path is None:
        call.delete(target, recursive=True)
        return
    removal = Effect("delete", name="remove", recursive=True)
    pending, seen = [""], 0
    while pending and seen < _MAX_COMPARED:
        folder = pending.pop()
        for name in _list_folder(path + folder):
            seen += 1
            inner = f"{folder}/{name}"
            if any(matches(pattern, name) or matches(pattern, inner[1:]) for pattern in excluded):
                continue
            if origin is None or not os.path.lexists(origin + inner):
                call.add_effect(removal, path + inner, follow=False)
            elif os.path.isdir(path + inner) and not os.path.islink(path + inner):
                pending.append(inner)


HANDLERS = {"copy": _plan_copy, "link": _plan_link, "sync": _plan_sync}
