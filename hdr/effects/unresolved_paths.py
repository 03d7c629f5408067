"""Plans operands that are not one known path: globs, words with unknown parts, and remote paths.

A change of unknown paths has no `path`. Its `unknown_path` lists the files and folders that hold
everything it can reach, where the command shows that much.
"""

from __future__ import annotations

import os

from hdr.effects.model import Effect, UnknownPath
from hdr.effects.plan_state import PathContext, resolve
from hdr.effects.wildcards import escape, expand, sample_names
from hdr.path_kinds import TEMP_FOLDERS
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import parse_options
from hdr.util.paths import real_path

MAX_LISTED_PATHS = 300
UNKNOWN_FOLDER = "/(unknown folder)"
_GREPS = ("grep", "rg")


def likely_paths(call: PathContext, word: Word) -> list[str]:
    """Return paths that stand in for an unknown one, since rules about reading mostly match a name."""
    source = _source(word)
    if source and source.name == "find":
        from hdr.effects.find_selection import FindSelection

        selection = FindSelection(source.words[1:], "-print")
        roots = [call.path(root) or UNKNOWN_FOLDER for root in selection.roots]
        names = sample_names([pattern for pattern in selection.names if UNKNOWN not in pattern])
        return [f"{root}/{name}" for root in roots for name in names] or roots
    if source and source.program == "ls":
        operands = parse_options(source.words[1:]).operands
        return [path for operand in operands for path in call.paths(operand) or ()]
    ending = word.text.rpartition(UNKNOWN)[2]
    return [os.path.normpath(f"{UNKNOWN_FOLDER}/{ending}")] if "/" in ending or word.known else []


def change_many(
    call: PathContext, template: Effect, word: Word, paths: list[str] | None, follow: bool
) -> list[Effect]:
    """Add the effects of a write or delete whose operand is a glob, or is not known."""
    if call.command.remote:
        return _change_remote(call, template, word)
    if paths is not None:
        if os.path.basename(word.text.rstrip("/")) in ("*", ".*", "**") and template.recursive:
            folder = os.path.dirname((call.path(word) or "").rstrip("/"))
            template.change.emptied_folder = real_path(folder or "/")
        return _change_all(call, template, word, paths, follow)
    source = _source(word)
    if source and source.name == "find" and word.text == UNKNOWN:
        is_exec = word.origin[-1] is source and any(w.text.startswith(("-exec", "-ok")) for w in source.words)
        others = [stage for stage in word.origin if stage.name not in ("find", "xargs")]
        drops_lines = any(stage.name in (*_GREPS, "head", "tail") or stage.is_wrapper for stage in others)
        if not drops_lines:
            return change_found(call, template, word, source, "-exec" if is_exec else "-print")
    within = _containing_paths(call, word)
    if within is None:
        within = listed_for(call, word, whole_folders=template.recursive)
    return [_change_unknown(call, template, word, within)]


def _change_all(
    call: PathContext, template: Effect, word: Word, paths: list[str], follow: bool
) -> list[Effect]:
    effects = [call.add_effect(template, path, follow) for path in paths[:MAX_LISTED_PATHS]]
    if paths[MAX_LISTED_PATHS:]:
        effects.append(_change_unknown(call, template, word, paths[MAX_LISTED_PATHS:], is_exact=True))
    return effects


def _change_unknown(
    call: PathContext, template: Effect, word: Word, within: list[str] | None, *, is_exact: bool = False
) -> Effect:
    effect = Effect(template.kind, detail=word.source, by=call.run, recursive=template.recursive)
    effect.copy_from(template)
    if within is not None:
        effect.unknown_path = UnknownPath([resolve(path, follow=False) for path in within], is_exact=is_exact)
    elif ending := word.text.rpartition(UNKNOWN)[2]:
        effect.unknown_path = UnknownPath(ending=ending if not word.known else "/" + ending)
    call.run.opaque = True
    call.state.effects.append(effect)
    return effect


def change_found(call: PathContext, template: Effect, word: Word, find: Command, action: str) -> list[Effect]:
    """Add the effects of a change to the files that a `find` command selects."""
    from hdr.effects.find_selection import FindSelection

    selection = FindSelection(find.words[1:], action)
    call.run.opaque = True
    effects = []
    for root in selection.roots:
        if call.command.remote:
            template.recursive = selection.takes_every_file
            effects += _change_remote(call, template, root)
            continue
        places = PathContext(call.state, find, call.run).paths(root)
        if places is None:
            names = [pattern.replace("*", UNKNOWN) for pattern in selection.names]
            unknown = Word(f"{UNKNOWN}/{names[0]}" if len(names) == 1 else UNKNOWN, source=root.source)
            effects.append(_change_unknown(call, template, unknown, _containing_paths(call, root)))
        for place in places or ():
            is_whole = selection.takes_every_file and real_path(place) not in TEMP_FOLDERS
            if is_whole and template.name in ("remove", "move", "mode"):
                effects.append(call.add_effect(template, place, follow=selection.follows_links))
                effects[-1].recursive = True
                continue
            printed_root = root.text if root.glob is None else os.path.relpath(place, find.cwd or "/")
            found = selection.walk(place, printed_root, whole_folders=template.recursive)
            if found is None:
                effects.append(_change_unknown(call, template, word, [place]))
            else:
                effects += _change_all(call, template, word, found, follow=template.kind == "write")
    return effects


def _source(word: Word) -> Command | None:
    """Return the command whose lines are the word's unknown part, if no later stage rewrites them."""
    stages = [command for command in word.origin if not command.is_wrapper]
    is_only_filtered = all("filter" in stage.entry.traits for stage in stages[1:])
    return stages[0] if stages and word.text.count(UNKNOWN) == 1 and is_only_filtered else None


def listed_for(call: PathContext, word: Word, *, whole_folders: bool) -> list[str] | None:
    """Return paths that contain all that a listing puts in the word's place, or None if unknown."""
    from hdr.effects.listings import listed_by

    source = _source(word)
    if not source or word.text != UNKNOWN:
        return None
    greps = [stage for stage in word.origin if stage.name in _GREPS and stage is not source]
    return listed_by(call, source, greps, whole_folders=whole_folders)


def _containing_paths(call: PathContext, word: Word) -> list[str] | None:
    """Return the files and folders that hold whatever the word can name, judging by its own text."""
    from hdr.effects.listings import is_cache_folder

    if is_cache_folder(word):
        return []
    known = word.text.partition(UNKNOWN)[0]
    if not known or (call.cwd is None and not known.startswith("/")) or ".." in word.text[len(known) :]:
        return None
    if known.startswith("/dev/") and not known.startswith("/dev/shm/"):
        return None  # it may be a disk
    pattern = "*".join([part if word.glob else escape(part) for part in word.text.split(UNKNOWN)])
    found = expand(os.path.join(escape(call.cwd or "/"), pattern), hidden=True)
    folder = os.path.join(call.cwd or "/", os.path.dirname(known))
    if real_path(folder) in TEMP_FOLDERS and word.text != known:
        return []
    return [folder] if found is None else found


def _change_remote(call: PathContext, template: Effect, word: Word) -> list[Effect]:
    """hdr cannot look at another machine, so rules get only the path as it was written."""
    if template.recursive and template.name == "remove":
        action = call.add_action("files.remote-delete", word.source)
        action.remote_path = word.text.replace(UNKNOWN, "*")
    return []
