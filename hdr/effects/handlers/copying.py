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
from hdr.util.hints import Callable
from hdr.util.paths import have_same_content, is_real_folder, real_path
from hdr.util.text import folded

_MAX_COMPARED = 5_000


def plan_copy(invocation: Invocation, options: Options | None = None) -> None:
    """Plan `cp`, `mv` or `install`, according to `call.name`. `git mv` gives its own `options`."""
    options = options or invocation.parse_and_set_flags()
    sources, destination = _sources_and_destination(options)
    if destination is None:
        return
    keeps_existing = options.has("-n", "--no-clobber") or options.value("--update") == "none"
    how = "replace" if options.has("-b", "--backup") else "clobber"
    into_folder = options.has("-t", "--target-directory") or len(sources) > 1 or destination.text[-1:] == "/"
    as_named = options.has("-T", "--no-target-directory")
    for source in sources:
        targets = _source_target_pairs(invocation, source, destination, into_folder, as_named)
        if invocation.name == "mv":
            invocation.delete(
                source, recursive=True, how="remove" if destination.text == "/dev/null" else "move"
            )
            place = invocation.path(destination)
            if place and source.origin and not source.known and how == "clobber" and not keeps_existing:
                from hdr.effects.handlers.moves import plan_listed_moves

                is_folder = into_folder or invocation.state.is_folder(place)
                plan_listed_moves(invocation, source, place, into_folder=is_folder)
        if len(targets) > 1 and len({target.text for _, target in targets}) == 1 and not into_folder:
            targets = targets[:1]  # with several sources and no folder, the program refuses
        for origin, target in targets:
            _plan_transfer(invocation, origin, target, how, keeps_existing)


def _sources_and_destination(options: Options) -> tuple[list[Word], Word | None]:
    if folders := options.values("-t", "--target-directory"):
        return options.operands, folders[-1]
    return options.operands[:-1], options.operands[-1] if len(options.operands) > 1 else None


def _source_target_pairs(
    invocation: Invocation, source: Word, destination: Word, into_folder: bool, as_named: bool
) -> list[tuple[Word, Word]]:
    """Return each file or folder that the source names, with the path that it would get."""
    places = invocation.paths(destination)
    if places:
        destination = Word(places[-1])
        into_folder = into_folder or invocation.state.is_folder(places[-1])
    origins = [Word(path) for path in invocation.paths(source) or ()] or [source]
    if as_named or not into_folder:
        return [(origin, destination) for origin in origins]
    pairs = []
    for origin in origins:
        name = os.path.basename(origin.text.rstrip("/"))
        written = f"{destination.source}/{name.replace(UNKNOWN, '*')}"
        pairs.append((origin, Word(f"{destination.text}/{name}", source=written)))
    return pairs


def _plan_transfer(
    invocation: Invocation, source: Word, target: Word, how: str, keeps_existing: bool
) -> None:
    origin, path = invocation.path(source), invocation.path(target)
    moved = invocation.state.moved
    if invocation.name == "mv" and origin and path and origin != path and _is_one_file(origin, path):
        return  # only the name's spelling changes, as in `mv readme.md README.md` on macOS
    if path and keeps_existing and (os.path.lexists(path) or resolve(path, follow=False) in moved):
        return
    if path and moved and how == "clobber" and resolve(path, follow=False) in moved:
        from hdr.effects.handlers.moves import plan_overwritten_move

        plan_overwritten_move(invocation, origin, resolve(path, follow=False))
    if invocation.name != "mv" and not (is_dotenv(source.text) and is_dotenv(target.text)):
        invocation.read(source, sent=True)
    if path is None:
        # The target is unknown. Most such copies create a new file, unless `find` has named it.
        is_found = target.text == UNKNOWN and any(stage.name == "find" for stage in target.origin[:1])
        invocation.write(
            target, how if is_found and not (keeps_existing or invocation.has_written(source)) else "edit"
        )
    elif origin and os.path.isdir(origin) and os.path.isdir(path):
        _plan_folder_merge(invocation, origin, path, how)
    else:
        if origin:
            how = _kind_of_overwrite(invocation, origin, target, path, how)
        is_folder = origin is not None and os.path.isdir(origin)
        invocation.write(target, how, recursive=is_folder, follow=invocation.name in ("cp", "scp"))
    if origin and path:
        _record_copy(invocation, resolve(origin.rstrip("/") or "/", follow=False), real_path(path))


def _is_one_file(origin: str, path: str) -> bool:
    return folded(origin) == folded(path) and resolve(origin, follow=False) == resolve(path, follow=False)


def _kind_of_overwrite(invocation: Invocation, origin: str, target: Word, path: str, how: str) -> str:
    """Return `how`, or a milder kind of write where the call shows that the old content is not just lost."""
    is_moved_back = invocation.state.aliases.get(origin) == real_path(path)
    if is_moved_back or have_same_content(origin, path):
        return "edit"
    if how != "clobber" or real_path(origin) not in invocation.state.written:
        return how
    writers = [
        command for command in invocation.state.commands if _names_file(command, origin, as_output=True)
    ]
    stages = [stage for writer in writers for stage in (*writer.piped_from, writer)]
    if any(_names_file(stage, path, as_output=False) for stage in stages):
        return "edit"  # `sed ... file > new && mv new file`
    return how if any(prints_old_version(writer, target) for writer in writers) else "replace"


def _names_file(command: Command, path: str, *, as_output: bool) -> bool:
    """Whether a command has the file as a redirected output, or else as an argument or redirected input."""
    targets = [each.target for each in command.redirects if (each.operator != "<") == as_output]
    words = targets if as_output else [*command.words[1:], *targets]
    return any(path_of(word, command.cwd) == os.path.normpath(path) for word in words)


def _record_copy(invocation: Invocation, old: str, new: str) -> None:
    state = invocation.state
    original = state.moved.pop(old, old)
    state.moved.pop(new, None)
    if invocation.name == "mv":
        state.aliases[new] = state.moved[new] = original
        state.movers[new] = invocation.command
        if state.is_folder(old):
            state.folders.add(new)
    is_recursive = invocation.name == "cp" and any(
        flag in invocation.run.flags for flag in ("-r", "-R", "-a")
    )
    is_whole = invocation.name == "mv" or os.path.isfile(old) or (is_recursive and not os.path.exists(new))
    if is_whole and old != new and not is_stream(new):
        invocation.state.record_on_success(invocation.command, "backups", old, new)


def _plan_folder_merge(invocation: Invocation, origin: str, path: str, how: str) -> None:
    """Copy a folder over another: only the files that both hold are overwritten."""
    invocation.run.opaque = True
    for inner in _walk(origin, enters=lambda folder: os.path.isdir(path + folder)):
        is_folder = os.path.isdir(origin + inner)
        is_merged = is_folder and os.path.isdir(path + inner)
        if not (is_merged or have_same_content(origin + inner, path + inner)):
            invocation.write(Word(path + inner), how, recursive=is_folder)


def _walk(top: str, enters: Callable[[str], bool]) -> list[str]:
    """Return what is in a folder and in the subfolders that it `enters`, each as `/folder/name`."""
    found, pending = list[str](), [""]
    while pending and len(found) < _MAX_COMPARED:
        folder = pending.pop()
        try:
            names = sorted(os.listdir(top + folder))
        except OSError:
            continue
        for inner in [f"{folder}/{name}" for name in names]:
            found.append(inner)
            if is_real_folder(top + inner) and enters(inner):
                pending.append(inner)
    return found


def plan_link(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    sources, destination = _sources_and_destination(options)
    if destination is None:
        sources, destination = options.operands, Word(".")
    is_link = os.path.islink(invocation.path(destination) or "") and options.has(
        "-n", "-h", "--no-dereference"
    )
    as_named = is_link or options.has("-T", "--no-target-directory")
    for source in sources:
        for origin, target in _source_target_pairs(
            invocation, source, destination, len(sources) > 1, as_named
        ):
            path = invocation.path(target)
            if path and os.path.lexists(path) and not options.has("-f", "--force"):
                continue
            how = "clobber" if path and not os.path.islink(path) else "edit"
            for effect in invocation.write(target, how, follow=False):
                if effect.path and source.known and options.has("-s", "--symbolic"):
                    pointed = origin.text if source.glob else source.text
                    folder = os.path.dirname(effect.path)
                    invocation.state.aliases[effect.path] = real_path(os.path.join(folder, pointed))
                    invocation.state.links.add(effect.path)


def plan_sync(invocation: Invocation) -> None:
    options = invocation.parse_and_set_flags()
    if len(options.operands) < 2:
        return
    *sources, destination = options.operands
    invocation.run.opaque = True
    for word in filter(names_remote_file, options.operands):
        invocation.connect(word.text)
    deletes = any(name.startswith("--del") for name, _ in options.given)
    if names_remote_file(destination):
        for source in sources:
            invocation.read(source, sent=True)
        if deletes:
            action = invocation.add_action("files.remote-delete", destination.source)
            action.remote_path = destination.text.partition(":")[2].replace(UNKNOWN, "*")
        return
    excluded = [word.text.strip("/") for word in options.values("--exclude")]
    into_folder = len(sources) > 1 or destination.text.endswith("/")
    for source in sources:
        copies_contents = invocation.name == "rsync" and source.text.endswith(("/", "/."))
        if names_remote_file(source):
            source = Word(f"/{UNKNOWN}/" + source.text.partition(":")[2], source=source.source)
        for origin, target in _source_target_pairs(
            invocation, source, destination, into_folder, copies_contents
        ):
            if deletes:
                _plan_sync_deletions(invocation, invocation.path(origin), target, excluded)
            if not (copies_contents and invocation.path(origin) is None):
                _plan_transfer(invocation, origin, target, "clobber", options.has("--ignore-existing"))
        if options.has("--remove-source-files"):
            invocation.delete(source, recursive=True, how="move")


def _plan_sync_deletions(
    invocation: Invocation, origin: str | None, target: Word, excluded: list[str]
) -> None:
    """`rsync --delete` removes from the target whatever the source lacks."""
    path = invocation.path(target)
    if path is None:
        invocation.delete(target, recursive=True)
        return

    def is_excluded(inner: str) -> bool:
        return any(matches(each, os.path.basename(inner)) or matches(each, inner[1:]) for each in excluded)

    def is_in_source(inner: str) -> bool:
        return origin is not None and os.path.lexists(origin + inner)

    for inner in _walk(path, enters=lambda folder: is_in_source(folder) and not is_excluded(folder)):
        if not (is_in_source(inner) or is_excluded(inner)):
            invocation.add_effect(Effect("delete", name="remove", recursive=True), path + inner, follow=False)
