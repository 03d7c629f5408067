"""Turns git's pathspecs into effects.

A plain pathspec gives an effect on that path. Pathspecs with wildcards or magic give one effect on the
folder that contains every match, and are kept in `GitSelection.pathspecs` for git to apply. An unknown
pathspec stands for the whole work tree, or for the part that the command which produces it can list.
"""

from __future__ import annotations

import os

from hdr.effects.git.command import INDEX_COMMITTED, TRACKED_STAGED, UNTRACKED_STAGED, GitCommand
from hdr.effects.model import Effect, GitSelection, Pathspec
from hdr.effects.plan_state import resolve
from hdr.effects.wildcards import has_wildcard
from hdr.shell.globs import matches
from hdr.shell.model import UNKNOWN, Word
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path, relative

WHOLE_TREE = (Word(":/"),)
_SHORT_MAGIC = {"/": "top", "!": "exclude", "^": "exclude"}
_MAX_EFFECTS = 300
_MAX_PATHSPECS = 3_000  # more might not fit on a command line


def discard(
    git: GitCommand, kind: str, pathspecs: Sequence[Word], selection: GitSelection | None = None
) -> None:
    """Add the effects of git dropping the `tracked`, `untracked` or `ignored` work at these pathspecs."""
    saved, selection, kinds = git.saved, selection or GitSelection(), [kind]
    if kind == "untracked" and UNTRACKED_STAGED in saved:
        return
    if kind == "tracked":
        is_index_committed = INDEX_COMMITTED in saved and not git.state.added
        selection.staged = (selection.staged or git.state.unstaged) and not is_index_committed
        if not selection.staged and TRACKED_STAGED in saved:
            return
        # Files that the call has just staged are still untracked on disk, and go with the index.
        if selection.staged and [*pathspecs] == [*WHOLE_TREE] and "tracked" not in saved:
            add_for_pathspecs(git, Effect("discard", name="untracked", recursive=True), git.state.added)
        if selection.staged and UNTRACKED_STAGED in saved:
            kinds.append("untracked")
    for name in kinds:
        if name not in saved:
            add_for_pathspecs(git, Effect("discard", name=name, recursive=True, git=selection), pathspecs)


def add_for_pathspecs(git: GitCommand, template: Effect, words: Sequence[Word]) -> None:
    """Add a copy of the template for each path that the pathspecs name."""
    invocation, root = git.invocation, git.root
    if root is None:
        place = "another machine" if invocation.command.remote else "an unknown folder"
        template.by, template.detail = invocation.run, f"a repository in {place}"
        git.state.effects.append(template)
        return
    if not root:
        return
    cwd = real_path(invocation.cwd or root)
    cwd_in_tree = cwd if is_under(cwd, root) else root
    specs = [spec for word in words for spec in _resolve(git, word, cwd_in_tree, root)]
    selection = template.git = template.git or GitSelection()
    selection.whole_tree = not all(word.known for word in words)
    if len(specs) <= _MAX_EFFECTS and not any(magic or _is_pattern(path) for magic, path in specs):
        for _, path in specs:
            invocation.add_effect(template, path, follow=False)
        return
    included = [path for magic, path in specs if "exclude" not in magic] or [cwd]
    folder = os.path.commonpath([_literal_folder(path) for path in included])
    invocation.add_effect(
        template, root if any("icase" in magic for magic, _ in specs) else folder, follow=True
    )
    if len(specs) <= _MAX_PATHSPECS:
        selection.pathspecs = [
            f":({','.join(['top', *magic])})" + ("" if path == root else relative(path, root))
            for magic, path in specs
        ]
    if all("exclude" in magic or path == root for magic, path in specs):
        selection.whole_tree = True


def note_pathspecs(git: GitCommand, words: Sequence[Word]) -> None:
    """Record in the command's step which files it selects."""
    root = git.step.place
    if root and words:
        cwd = real_path(git.invocation.cwd or root)
        specs = [
            spec for word in words for spec in _resolve(git, word, cwd if is_under(cwd, root) else root, root)
        ]
        git.step.pathspecs = specs or [(["exclude"], root)]  # an empty list would select everything


def selects(pathspecs: Sequence[Pathspec], path: str) -> bool:
    """Whether pathspecs select an absolute path. None at all select everything."""

    def holds(magic: Sequence[str], pattern: str) -> bool:
        name, pattern = (path.lower(), pattern.lower()) if "icase" in magic else (path, pattern)
        return is_under(name, pattern) or matches(pattern, name) or matches(pattern.replace("**/", ""), name)

    included = [holds(magic, pattern) for magic, pattern in pathspecs if "exclude" not in magic]
    is_excluded = any(holds(magic, pattern) for magic, pattern in pathspecs if "exclude" in magic)
    return (any(included) or not included) and not is_excluded


def _is_pattern(path: str) -> bool:
    return has_wildcard(path) and not os.path.lexists(path)


def _literal_folder(path: str) -> str:
    while _is_pattern(path):
        path = os.path.dirname(path)
    return path


def _resolve(git: GitCommand, word: Word, cwd: str, root: str) -> list[Pathspec]:
    """For each pathspec that a word stands for: its magic, except `top`, and its absolute path or pattern."""
    if word.text.startswith(UNKNOWN) or (not word.known and word.text.startswith(":")):
        from hdr.effects.unresolved_paths import listed_for

        listed = listed_for(git.invocation, word, whole_folders=True)
        is_here = listed is not None and all(stage.cwd == git.invocation.cwd for stage in word.origin)
        paths = [resolve(path, follow=False) for path in listed or ()] if is_here else [root]
        return [([], path) for path in paths if is_under(path, root)]
    if word.glob and (found := git.invocation.paths(word)) and os.path.lexists(found[0]):
        return [([], os.path.normpath(path)) for path in found]
    magic, text = _split_magic(word.text.replace(UNKNOWN, "*"))
    path = os.path.normpath(os.path.join(root if "top" in magic else cwd, text))
    if not is_under(path, root):
        path = real_path(path)
    return [([name for name in magic if name != "top"], path)] if is_under(path, root) else []


def _split_magic(text: str) -> tuple[list[str], str]:
    if text.startswith(":("):
        names, _, rest = text[2:].partition(")")
        return [name for name in names.split(",") if name], rest
    if not text.startswith(":"):
        return [], text
    rest = text[1:].lstrip("/!^")
    return [_SHORT_MAGIC[c] for c in dict.fromkeys(text[1 : len(text) - len(rest)])], rest.removeprefix(":")
