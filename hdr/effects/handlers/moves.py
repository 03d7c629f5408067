"""Moves that overwrite each other. The disk shows neither file at the place where they meet.

Moves in inline code are not compared, and both sides of `mv a x || mv b x` are taken to run.
"""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.model import Effect
from hdr.effects.plan_state import resolve
from hdr.shell.model import Word
from hdr.util.paths import have_same_content

_LIST_PRESERVING = ("find", "ls", "git", "xargs", "grep", "sort")  # `head` would pick only some lines


def plan_overwritten_move(invocation: Invocation, origin: str | None, path: str) -> None:
    """Plan the loss of a file that the call has moved to `path`, where `origin` is now put."""
    old, required_absence = invocation.state.moved[path], invocation.command.only_if_missing
    is_alternative = invocation.state.movers[path] in invocation.command.instead_of
    if is_alternative or not os.path.isfile(old) or (required_absence and os.path.lexists(required_absence)):
        return
    if origin is None or not (resolve(origin, follow=False) in (old, path) or have_same_content(origin, old)):
        _add_loss(invocation, old, path)


def plan_listed_moves(invocation: Invocation, source: Word, destination: str, *, into_folder: bool) -> None:
    """Plan `mv` of each file that a listing names, as in `find ... -exec mv {} DESTINATION ;`."""
    from hdr.effects.unresolved_paths import listed_for

    is_one_command = source.source.lstrip('"').startswith(("$(", "`"))  # mv refuses to overwrite its own work
    if is_one_command or not all(stage.name in _LIST_PRESERVING for stage in source.origin):
        return
    by_target: dict[str, list[str]] = {}
    for path in filter(os.path.isfile, listed_for(invocation, source, whole_folders=True) or ()):
        target = os.path.join(destination, os.path.basename(path)) if into_folder else destination
        by_target.setdefault(resolve(target, follow=False), []).append(resolve(path, follow=False))
    for target, paths in by_target.items():
        # The order is not known, so any of them may be lost.
        if not all(have_same_content(paths[0], other) for other in paths[1:]):
            for path in paths:
                _add_loss(invocation, path, target)
        elif paths[0] != target:
            invocation.state.aliases[target] = paths[0]


def _add_loss(invocation: Invocation, old: str, new: str) -> None:
    detail = f"it is moved to {invocation.state.workspace.relative(new)}, which is then overwritten"
    invocation.state.effects.append(Effect("delete", old, name="remove", detail=detail, by=invocation.run))
