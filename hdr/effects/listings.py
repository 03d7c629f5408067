"""Works out the files that a listing can name, for operands such as `$(git ls-files -o)` or `ls | xargs`."""

from __future__ import annotations

import os

from hdr.effects.find_selection import FindSelection
from hdr.effects.plan_state import PathContext
from hdr.effects.wildcards import escape, expand
from hdr.repo import GitError, WorkTree, find_root
from hdr.shell.model import UNKNOWN, Command, Word
from hdr.shell.options import Options, options_of, parse_options
from hdr.util.hints import Sequence

# Options of `git ls-files` that select names and do nothing else, so that hdr can run the same command.
_LS_FILES_SELECTORS = """-c -d -m -o -i -z --cached --deleted --modified --others --ignored --exclude-standard
    --directory --no-empty-directory -oi -io"""
_CACHE_VARIABLES = "$XDG_CACHE_HOME $GOCACHE $GOMODCACHE $CARGO_TARGET_DIR $RUNNER_TEMP $VIRTUAL_ENV"


def is_cache_folder(word: Word) -> bool:
    """Whether a word names a cache or a fresh temp folder, or something in one: `$(go env GOCACHE)`."""
    rest = word.text.removeprefix(UNKNOWN)
    if rest == word.text or ".." in rest or rest.lstrip("/")[:1] in ("*", UNKNOWN):
        return False  # if the tool prints nothing, `$(...)/*` is the whole system
    if not word.origin:
        unquoted = "".join([character for character in word.source if character not in '"{}'])
        return unquoted.partition("/")[0] in _CACHE_VARIABLES.split()
    source = word.origin[-1]
    arguments = " ".join([argument.text for argument in source.words[1:]])
    return arguments in source.entry.prints_cache_folder or "print(tempfile.mkdtemp(" in arguments


def listed_by(
    call: PathContext, source: Command, greps: Sequence[Command], *, whole_folders: bool
) -> list[str] | None:
    """Return paths that contain all that `source` prints and `greps` pass on, or None if unknown."""
    if source.name != "find" or not greps:
        listed = _listed_by(call, source, whole_folders)
    else:  # grep may drop a folder's line and keep those of its files
        listed = _listed_by_find(PathContext(call.state, source, call.run), whole_folders=False, exactly=True)
    if source.name in ("find", "ls", "git"):
        for grep in greps:
            listed = listed and _filter_by_grep(listed, source, grep)
    return listed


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


def _listed_by(call: PathContext, source: Command, whole_folders: bool) -> list[str] | None:
    if source.cwd is None or not source.words:
        return None
    lister = PathContext(call.state, source, call.run)
    name = source.name
    if name == "git":
        return _listed_by_git(lister, source.cwd)
    if name == "find":
        return _listed_by_find(lister, whole_folders)
    if name == "fd":
        lister.words = _as_find(source)
        return _listed_by_find(lister, whole_folders)
    if name in ("grep", "rg"):
        options = options_of(source.entry, lister.words)
        if not options.has("-l", "-L", "--files-with-matches", "--files-without-match"):
            return None
        return _expanded(lister, options.operands[0 if options.has("-e") else 1 :] or [Word("*", glob="*")])
    if name == "ls":
        options = parse_options(lister.words)
        if not options.operands:
            return expand(escape(source.cwd) + "/*", hidden=options.has("-a", "-A"))
        return _expanded(lister, options.operands)
    return None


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
        pattern = (
            f"*{plain}*" if all(c.isalnum() or c in "_-?" for c in plain) and "?" not in pattern else "*"
        )
    endings = [word.text.lstrip(".") for word in options.values("-e", "--extension")]
    choices = [text for ending in endings for text in ("-o", "-iname", f"*.{ending}")][1:] or ["-true"]
    tests = ["-mindepth", "1", "-iname", pattern, "(", *choices, ")"]
    return [*options.operands[1:], *map(Word, tests)]


def _listed_by_find(lister: PathContext, whole_folders: bool, *, exactly: bool = False) -> list[str] | None:
    selection = FindSelection(lister.words, "-print")
    listed: list[str] = []
    for root in selection.roots or [Word(".")]:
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
    texts = [word.text for word in lister.words]
    if texts[:1] == ["diff"] and find_root(cwd) == cwd:
        texts = _as_ls_files(parse_options(lister.words[1:], "--diff-filter"))
    if texts[:1] != ["ls-files"] or not all(word.known for word in lister.words):
        return None
    options = [text for text in texts if text.startswith("-") and text != "--"]
    pathspecs = [text for text in texts[1:] if not text.startswith("-")]
    if find_root(cwd) is None or not set(options) <= set(_LS_FILES_SELECTORS.split()):
        return None
    try:
        names = WorkTree(cwd, lister.state.workspace.environ).files(pathspecs, options=options)
    except GitError:
        return None
    return [os.path.join(cwd, name) for name in names]


def _as_ls_files(diff: Options) -> list[str]:
    """Return arguments with which `git ls-files` lists at least what `git diff --name-only` does, or none."""
    if not diff.has("--name-only") or diff.has("--cached", "--staged") or diff.operands[: diff.before_dashes]:
        return []
    which = "-d" if diff.value("--diff-filter") == "D" else "-m"
    return ["ls-files", which, "--", *[word.text for word in diff.operands]]
