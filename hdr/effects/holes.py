"""Operands that are not one known path: globs, words with holes, and paths on another machine.

A change of unknown paths has no `path`. Its `unknown_path` lists the files and folders that hold
everything it can reach, where the command shows that much.
"""

from __future__ import annotations

import os

from hdr.effects.model import Effect, UnknownPath
from hdr.effects.options import parse
from hdr.effects.scene import resolve
from hdr.effects.wildcards import escape, expand, samples
from hdr.path_kinds import TEMP_FOLDERS
from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation
    from hdr.shell.model import Command

MOST_NAMED = 300
ELSEWHERE = "/(unknown folder)"
_GREPS = ("grep", "egrep", "fgrep", "rg")
# They pass on some of the lines that they get, unchanged.
_NARROWING = (*_GREPS, "head", "tail", "sort", "uniq", "tr", "cat", "tee", "xargs")


def likely_paths(call: Invocation, word: Word) -> list[str]:
    """Paths that stand for an unknown one before rules about reading: often its name alone tells."""
    source = _source(word)
    if source and source.program == "find":
        from hdr.effects.selection import Selection

        selection = Selection(source.words[1:], "-print")
        roots = [call.path(root) or ELSEWHERE for root in selection.roots or [Word(".")]]
        names = [name for pattern in selection.names if UNKNOWN not in pattern for name in samples(pattern)]
        return [f"{root}/{name}" for root in roots for name in names] or roots
    if source and source.program == "ls":
        return [path for listed in parse(source.words[1:]).operands for path in call.paths(listed) or ()]
    ending = word.text.rpartition(UNKNOWN)[2]
    return [os.path.normpath(f"{ELSEWHERE}/{ending}")] if "/" in ending or word.known else []


def change_many(
    call: Invocation, model: Effect, word: Word, paths: list[str] | None, follow: bool
) -> list[Effect]:
    """Add the effects of a write or delete whose operand is a glob, or is not known."""
    if call.command.remote:
        return _change_remote(call, model, word)
    if paths is not None:
        if os.path.basename(word.text.rstrip("/")) in ("*", ".*", "**") and model.recursive:
            model.change.emptied_folder = os.path.realpath(
                os.path.dirname((call.path(word) or "").rstrip("/")) or "/"
            )
        return _change_all(call, model, word, paths, follow)
    source = _source(word)
    if source and source.program == "find" and word.text == UNKNOWN:
        runs_it = word.origin[-1] is source and any(w.text.startswith(("-exec", "-ok")) for w in source.words)
        if len(word.origin) == 1 or not _narrows(word):
            return change_found(call, model, word, source, "-exec" if runs_it else "-print")
    return [_change_unknown(call, model, word, _bounds(call, word, source, model))]


def _change_all(call: Invocation, model: Effect, word: Word, paths: list[str], follow: bool) -> list[Effect]:
    effects = [call.like(model, path, follow) for path in paths[:MOST_NAMED]]
    if paths[MOST_NAMED:]:
        effects.append(_change_unknown(call, model, word, paths[MOST_NAMED:], is_exact=True))
    return effects


def _change_unknown(
    call: Invocation, model: Effect, word: Word, among: list[str] | None, *, is_exact: bool = False
) -> Effect:
    effect = Effect(model.kind, detail=word.source, by=call.run, recursive=model.recursive)
    effect.copy_from(model)
    if among is not None:
        effect.unknown_path = UnknownPath(
            within=[resolve(path, follow=False) for path in among], is_exact=is_exact
        )
    elif ending := word.text.rpartition(UNKNOWN)[2]:
        effect.unknown_path = UnknownPath(ending=ending if not word.known else "/" + ending)
    call.run.opaque = True
    call.scene.effects.append(effect)
    return effect


def change_found(call: Invocation, model: Effect, word: Word, find: Command, action: str) -> list[Effect]:
    """Add the effects of a change to the files that a `find` command selects."""
    from hdr.effects.selection import Selection

    selection = Selection(find.words[1:], action)
    call.run.opaque = True
    effects = []
    for root in selection.roots or [Word(".")]:
        if call.command.remote:
            model.recursive = selection.takes_every_file
            effects += _change_remote(call, model, root)
            continue
        places = _paths_in(call, find, root)
        if places is None:
            names = [pattern.replace("*", UNKNOWN) for pattern in selection.names]
            unknown = Word(f"{UNKNOWN}/{names[0]}" if len(names) == 1 else UNKNOWN, source=root.source)
            effects.append(_change_unknown(call, model, unknown, _bounds(call, root, None, model)))
        for place in places or ():
            is_whole = selection.takes_every_file and os.path.realpath(place) not in TEMP_FOLDERS
            if is_whole and model.name in ("remove", "move", "mode"):
                effects.append(call.like(model, place, follow=selection.follows))
                effects[-1].recursive = True
                continue
            spelled = root.text if root.glob is None else os.path.relpath(place, find.cwd or "/")
            found = selection.walk(place, spelled, whole_folders=model.recursive)
            if found is None:
                effects.append(_change_unknown(call, model, word, [place]))
            else:
                effects += _change_all(call, model, word, found, follow=model.kind == "write")
    return effects


def _paths_in(call: Invocation, command: Command, word: Word) -> list[str] | None:
    own, call.cwd = call.cwd, command.cwd
    try:
        return call.paths(word)
    finally:
        call.cwd = own


def _source(word: Word) -> Command | None:
    """The command whose lines fill the word's hole, if nothing on the way rewrites them."""
    stages = [command for command in word.origin if not command.is_wrapper]
    if stages and word.text.count(UNKNOWN) == 1 and all(stage.program in _NARROWING for stage in stages[1:]):
        return stages[0]
    return None


def _narrows(word: Word) -> bool:
    return any(
        stage.program not in ("find", "sort", "uniq", "tr", "cat", "tee", "xargs") for stage in word.origin
    )


def listed_for(call: Invocation, word: Word, *, whole_folders: bool) -> list[str] | None:
    """Files and folders that hold whatever a listing puts in the word's place; None if that is unknown."""
    from hdr.effects.listings import listed_by

    source = _source(word)
    greps = [stage for stage in word.origin if stage.program in _GREPS and stage is not source]
    return (
        listed_by(call, source, greps, whole_folders=whole_folders)
        if source and word.text == UNKNOWN
        else None
    )


def _bounds(call: Invocation, word: Word, source: Command | None, model: Effect) -> list[str] | None:
    """The files and folders that hold whatever the word can name."""
    from hdr.effects.listings import is_tools_folder

    if is_tools_folder(word):
        return []
    if source and word.text == UNKNOWN:
        return listed_for(call, word, whole_folders=model.recursive)
    known = word.text.partition(UNKNOWN)[0]
    if not known or (call.cwd is None and not known.startswith("/")) or ".." in word.text[len(known) :]:
        return None
    if known.startswith("/dev/") and not known.startswith("/dev/shm/"):
        return None  # it may be a disk
    pattern = "*".join([part if word.glob else escape(part) for part in word.text.split(UNKNOWN)])
    found = expand(os.path.join(escape(call.cwd or "/"), pattern), hidden=True)
    folder = os.path.join(call.cwd or "/", os.path.dirname(known))
    if os.path.realpath(folder) in TEMP_FOLDERS and word.text != known:
        return []
    return [folder] if found is None else found


def _change_remote(call: Invocation, model: Effect, word: Word) -> list[Effect]:
    """hdr cannot look at another machine, so only a path's name speaks for it."""
    if model.recursive and model.name == "remove":
        action = call.act("files.remote-delete", word.source)
        action.remote_path = word.text.replace(UNKNOWN, "*")
    return []
