"""The files that a listing command can name, for operands such as `$(git ls-files -o)` or `ls | xargs`."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.options import parse
from hdr.effects.selection import Selection
from hdr.effects.wildcards import escape, expand
from hdr.repo import GitError, WorkTree, find_root
from hdr.shell.model import Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.shell.model import Command

# Options of `git ls-files` that select names and do nothing else, so that hdr can ask the same question.
_SELECTING = """-c -d -m -o -i -z --cached --deleted --modified --others --ignored --exclude-standard
    --directory --no-empty-directory"""


def listed_by(call: Invocation, source: Command, *, whole_folders: bool) -> list[str] | None:
    """Files and folders that hold every path which `source` prints; None where there is no telling."""
    if source.cwd is None or not source.words:
        return None
    lister = Invocation(call.scene, source, call.run)
    name = source.program
    if name == "git":
        return _listed_by_git(lister, source.cwd)
    if name == "find":
        return _listed_by_find(lister, whole_folders)
    if name in ("fd", "fdfind"):
        lister.words = _as_find(lister.words)
        return _listed_by_find(lister, whole_folders)
    if name in ("grep", "rg"):
        arguments = parse(lister.words, "-e -g -t --include --exclude --exclude-dir --glob --type")
        if not arguments.has("-l", "-L", "--files-with-matches", "--files-without-match"):
            return None
        return _expanded(
            lister, arguments.operands[0 if arguments.has("-e") else 1 :] or [Word("*", glob="*")]
        )
    if name == "ls":
        arguments = parse(lister.words)
        if not arguments.operands:
            return expand(escape(source.cwd) + "/*", hidden=arguments.has("-a", "-A"))
        return _expanded(lister, arguments.operands)
    return None


def _expanded(lister: Invocation, words: list[Word]) -> list[str] | None:
    found = [lister.paths(word) for word in words]
    return None if None in found else [path for paths in found for path in paths or ()]


def _as_find(words: Sequence[Word]) -> list[Word]:
    """Arguments with which find lists at least what fd does."""
    end = next((at for at, word in enumerate(words) if word.text.startswith(("-x", "-X", "--exec"))), None)
    arguments = parse(words[:end], "-e -t -d -E -S --extension --type --max-depth --exclude --size")
    pattern = "".join([word.text for word in arguments.operands[:1]])
    plain = pattern.strip("^$").replace("\\.", "?").replace(".", "?")
    if arguments.has("-p", "--full-path"):
        pattern = "*"
    elif not arguments.has("-g", "--glob"):
        pattern = (
            f"*{plain}*" if all(c.isalnum() or c in "_-?" for c in plain) and "?" not in pattern else "*"
        )
    endings = [word.text.lstrip(".") for word in arguments.values("-e", "--extension")]
    choices = [text for ending in endings for text in ("-o", "-iname", f"*.{ending}")][1:] or ["-true"]
    tests = ["-mindepth", "1", "-iname", pattern, "(", *choices, ")"]
    return [*arguments.operands[1:], *map(Word, tests)]


def _listed_by_find(lister: Invocation, whole_folders: bool) -> list[str] | None:
    selection = Selection(lister.words, "-print")
    listed: list[str] = []
    for root in selection.roots or [Word(".")]:
        places = lister.paths(root)
        if places is None:
            return None
        for place in places:
            found = selection.walk(place, root.text, whole_folders=whole_folders)
            listed += [place] if found is None else found
    return listed


def _listed_by_git(lister: Invocation, cwd: str) -> list[str] | None:
    texts = [word.text for word in lister.words]
    if texts[:1] != ["ls-files"] or not all(word.known for word in lister.words):
        return None
    if find_root(cwd) is None or any(
        t.startswith("-") and t not in [*_SELECTING.split(), "--"] for t in texts
    ):
        return None
    try:
        names = WorkTree(cwd, lister.scene.ws.environ).paths("ls-files", "-z", *texts[1:])
    except GitError:
        return None
    return [os.path.join(cwd, name) for name in names]
