"""git's pathspecs as effects.

A plain pathspec gives a plain path. Wildcards and magic give the folder that holds every match, and
`GitSelection.pathspecs` for git itself to apply. Unknown ones reach the whole work tree, or as much of it
as the command that lists them can name.
"""

from __future__ import annotations

import os

from hdr.effects.model import Effect, GitSelection
from hdr.effects.scene import resolve
from hdr.effects.wildcards import has_wildcard
from hdr.shell.model import UNKNOWN, Word
from hdr.util.paths import is_under, relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.git.command import Git

WHOLE_TREE = (Word(":/"),)
_SHORT_MAGIC = {"/": "top", "!": "exclude", "^": "exclude"}
_MOST_NAMED = 300


def discard(git: Git, kind: str, words: Sequence[Word], selection: GitSelection | None = None) -> None:
    """git drops the `tracked`, `untracked` or `ignored` work at these pathspecs."""
    saved = git.scene.saved.get(git.root or "", set())
    selection, kinds = selection or GitSelection(), [kind]
    if kind == "tracked":
        is_index_safe = "committed" in saved and not git.scene.added
        selection.staged = (selection.staged or git.scene.unstaged) and not is_index_safe
        if selection.staged and [*words] == [*WHOLE_TREE] and "tracked" not in saved:
            reach(git, Effect("discard", name="untracked", recursive=True), git.scene.added)
    if kind == "tracked" and selection.staged and "added new" in saved:
        kinds.append("untracked")  # `git add -A` has made them tracked
    elif (
        ("added" if kind == "tracked" else "added new") in saved
        and kind != "ignored"
        and not selection.staged
    ):
        return
    for name in [name for name in kinds if name not in saved]:
        reach(git, Effect("discard", name=name, recursive=True, git=selection), words)


def reach(git: Git, model: Effect, words: Sequence[Word]) -> None:
    """Add the model's effect on what the pathspecs name."""
    call, root = git.call, git.root
    if root is None:
        place = "another machine" if call.command.remote else "an unknown folder"
        model.by, model.detail = call.run, f"a repository in {place}"
        git.scene.effects.append(model)
        return
    if not root:
        return
    cwd = os.path.realpath(call.cwd or root)
    specs = [
        spec for word in words for spec in _resolve(git, word, cwd if is_under(cwd, root) else root, root)
    ]
    selection = model.git = model.git or GitSelection()
    selection.whole_tree = not all(word.known for word in words)
    if len(specs) <= _MOST_NAMED and not any(magic or _is_pattern(path) for magic, path in specs):
        for _, path in specs:
            call.like(model, path, follow=False)
        return
    included = [path for magic, path in specs if "exclude" not in magic] or [cwd]
    folder = os.path.commonpath([_literal_folder(path) for path in included])
    call.like(model, root if any("icase" in magic for magic, _ in specs) else folder, follow=True)
    if len(specs) <= 10 * _MOST_NAMED:
        selection.pathspecs = [
            f":({','.join(['top', *magic])})" + ("" if path == root else relative(path, root))
            for magic, path in specs
        ]
    if all("exclude" in magic or path == root for magic, path in specs):
        selection.whole_tree = True


def _is_pattern(path: str) -> bool:
    return has_wildcard(path) and not os.path.lexists(path)


def _literal_folder(path: str) -> str:
    while _is_pattern(path):
        path = os.path.dirname(path)
    return path


def _resolve(git: Git, word: Word, cwd: str, root: str) -> list[tuple[list[str], str]]:
    """A pathspec's magic, other than `top`, and its absolute path or pattern."""
    if word.text.startswith(UNKNOWN) or (not word.known and word.text.startswith(":")):
        from hdr.effects.holes import listed_for

        listed = listed_for(git.call, word, whole_folders=True)
        is_here = listed is not None and all(stage.cwd == git.call.cwd for stage in word.origin)
        paths = [resolve(path, follow=False) for path in listed or ()] if is_here else [root]
        return [([], path) for path in paths if is_under(path, root)]
    if word.glob and (found := git.call.paths(word)) and os.path.lexists(found[0]):
        return [([], os.path.normpath(path)) for path in found]
    magic, text = _split_magic(word.text.replace(UNKNOWN, "*"))
    path = os.path.normpath(os.path.join(root if "top" in magic else cwd, text))
    if not is_under(path, root):
        path = os.path.realpath(path)
    return [([name for name in magic if name != "top"], path)] if is_under(path, root) else []


def _split_magic(text: str) -> tuple[list[str], str]:
    if text.startswith(":("):
        names, _, rest = text[2:].partition(")")
        return [name for name in names.split(",") if name], rest
    if not text.startswith(":"):
        return [], text
    rest = text[1:].lstrip("/!^")
    return [_SHORT_MAGIC[c] for c in dict.fromkeys(text[1 : len(text) - len(rest)])], rest.removeprefix(":")
