"""Works out the files that a listing can name, for operands such as `$(git ls-files -o)` or `ls | xargs`."""

from __future__ import annotations

import os

from hdr.effects.find_selection import FindSelection
from hdr.effects.plan_state import PathContext
from hdr.effects.wildcards import escape, expand
from hdr.programs.catalogue import word_list
from hdr.repo import GitError, WorkTree, find_root
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import options_of, parse_options
from hdr.util.hints import Sequence


def is_cache_folder(word: Word) -> bool:
    """Whether a word names a cache or a fresh temp folder, or something in one: `$(go env GOCACHE)`."""
    rest = word.text.removeprefix(UNKNOWN)
    if rest == word.text or ".." in rest or rest.lstrip("/")[:1] in ("*", UNKNOWN):
        return False  # if the tool prints nothing, `$(...)/*` is the whole system
    if not word.origin:
        unquoted = "".join([character for character in word.source if character not in '"{}'])
        return unquoted.partition("/")[0] in word_list("cache_variables")
    source = word.origin[-1]
    arguments = " ".join([argument.text for argument in source.words[1:]])
    return arguments in source.entry.prints_cache_folder or "print(tempfile.mkdtemp(" in arguments


def listed_by(
    call: PathContext, source: Command, greps: Sequence[Command], *, whole_folders: bool
) -> list[str] | None:
    """Return paths that contain all that `source` prints and `greps` pass on, or None if unknown."""
    lister = PathContext(call.state, source, call.run)
    if source.name == "find" and greps:  # grep may drop a folder's line and keep those of its files
        listed = _listed_by_find(lister, whole_folders=False, exactly=True)
    elif source.cwd is None:
        return None
    elif source.name in ("find", "fd"):
        lister.words = _as_find(source) if source.name == "fd" else lister.words
        listed = _listed_by_find(lister, whole_folders)
    elif source.name == "git":
        listed = _listed_by_git(lister, source.cwd)
    elif source.name == "ls":
        options = parse_options(lister.words)
        if options.operands:
            listed = _expanded(lister, options.operands)
        else:
            listed = expand(escape(source.cwd) + "/*", hidden=options.has("-a", "-A"))
    else:
        return _listed_by_grep(lister) if source.name in ("grep", "rg") else None
    for grep in greps:
        if listed and source.name != "fd":
            listed = _filter_by_grep(listed, source, grep)
    return listed


def _listed_by_grep(lister: PathContext) -> list[str] | None:
    options = options_of(lister.command.entry, lister.words)
    if not options.has("-l", "-L", "--files-with-matches", "--files-without-match"):
        return None
    return _expanded(lister, options.operands[0 if options.has("-e") else 1 :] or [Word("*", glob="*")])


def _filter_by_grep(paths: list[str], source: Command, grep: Command) -> list[str]:
    from hdr.effects.regexes import compiled

    options = options_of(grep.entry, grep.words[1:])
    patterns = [word.text for word in options.values("-e") or options.operands[:1]]
    extended = grep.program in ("egrep", "rg") or options.has("-E")
    translated = [compiled(pattern, extended=extended, ignore_case=options.has("-i")) for pattern in patterns]
    regexes = [regex for regex in translated if regex]
    has_known_flags = all(flag in ("-e", "-E", "-i", "-v", "-z") for flag in options.flags)
    is_plain = has_known_flags and grep.program in ("grep", "egrep", "rg")
    operands = [word.text for word in parse_options(source.words[1:]).operands]
    if not is_plain or len(regexes) < len(patterns) or (source.program == "ls" and operands):
        return paths
    is_absolute = source.name == "find" and any(text.startswith("/") for text in operands[:1])
    # find starts its lines with `./` or not, depending on how its root was written.
    starts = ("", "./") if source.name == "find" and not is_absolute else ("",)

    def passes(path: str) -> bool:
        line = path if is_absolute else os.path.relpath(path, source.cwd)
        if path.endswith("/"):
            line += "/"
        found = [any(regex.search(start + line) for regex in regexes) for start in starts]
        return not all(found) if options.has("-v") else any(found)

    return list(filter(passes, paths))


def _expanded(lister: PathContext, words: list[Word]) -> list[str] | None:
    found = [lister.paths(word) for word in words]
    return None if None in found else [path for paths in found for path in paths or ()]


def _as_find(fd: Command) -> list[Word]:
    """Return arguments with which find lists at least what fd does."""
    words = fd.words[1:]
    end = next((at for at, word in enumerate(words) if word.text.startswith(("-x", "-X", "--exec"))), None)
    options = options_of(fd.entry, words[:end])
    pattern = "".join([word.text for word in options.operands[:1]])
    plain = pattern.strip("^$").replace("\\.", "?").replace(".", "?")
    if options.has("-p", "--full-path"):
        pattern = "*"
    elif not options.has("-g", "--glob"):
        is_literal = all(c.isalnum() or c in "_-?" for c in plain) and "?" not in pattern
        pattern = f"*{plain}*" if is_literal else "*"
    endings = [word.text.lstrip(".") for word in options.values("-e", "--extension")]
    choices = [text for ending in endings for text in ("-o", "-iname", f"*.{ending}")][1:] or ["-true"]
    tests = ["-mindepth", "1", "-iname", pattern, "(", *choices, ")"]
    return [*options.operands[1:], *map(Word, tests)]


def _listed_by_find(lister: PathContext, whole_folders: bool, *, exactly: bool = False) -> list[str] | None:
    selection = FindSelection(lister.words, "-print")
    listed: list[str] = []
    for root in selection.roots:
        places = lister.paths(root)
        if places is None:
            return None
        for place in places:
            found = selection.walk(place, root.text, whole_folders=whole_folders)
            if found is None and exactly:
                return None
            listed += [place] if found is None else found
    return listed


def _listed_by_git(lister: PathContext, cwd: str) -> list[str] | None:
    texts = lister.texts
    if texts[:1] == ["diff"] and find_root(cwd) == cwd:
        diff = parse_options(lister.words[1:], "--diff-filter")
        has_revision = bool(diff.operands[: diff.before_dashes])
        if not diff.has("--name-only") or diff.has("--cached", "--staged") or has_revision:
            return None
        which = "-d" if diff.value("--diff-filter") == "D" else "-m"
        texts = ["ls-files", which, "--", *[word.text for word in diff.operands]]  # it lists at least as much
    if texts[:1] != ["ls-files"] or not all(word.known for word in lister.words):
        return None
    options = [text for text in texts if text.startswith("-") and text != "--"]
    pathspecs = [text for text in texts[1:] if not text.startswith("-")]
    if find_root(cwd) is None or not set(options) <= set(word_list("ls_files_selectors")):
        return None
    try:
        names = WorkTree(cwd, lister.state.workspace.environ).files(pathspecs, options=options)
    except GitError:
        return None
    return [os.path.join(cwd, name) for name in names]
