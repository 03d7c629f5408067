"""The files that a listing command can name, for operands such as `$(git ls-files -o)` or `ls | xargs`."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.options import parse
from hdr.effects.selection import Selection
from hdr.effects.wildcards import escape, expand
from hdr.repo import GitError, WorkTree, find_root
from hdr.shell.model import UNKNOWN, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.options import Arguments
    from hdr.shell.model import Command

# Options of `git ls-files` that select names and do nothing else, so that hdr can ask the same question.
_SELECTING = """-c -d -m -o -i -z --cached --deleted --modified --others --ignored --exclude-standard
    --directory --no-empty-directory -oi -io --"""
_FOLDER_VARIABLES = "$XDG_CACHE_HOME $GOCACHE $GOMODCACHE $CARGO_TARGET_DIR $RUNNER_TEMP $VIRTUAL_ENV"
_FOLDER_QUESTIONS = (
    "go env GOCACHE, go env GOMODCACHE, pip cache dir, uv cache dir, npm config get cache, npm get cache, "
    "npm root, yarn cache dir, pnpm store path, bun pm cache, brew --cache, poetry env info -p, "
    "poetry env info --path, poetry config cache-dir, pipenv --venv, composer config cache-dir, "
    "bazel info output_base, getconf DARWIN_USER_CACHE_DIR"
).split(", ")


def is_tools_folder(word: Word) -> bool:
    """Whether a word names a cache or a fresh temp folder, or something in one, by asking its tool."""
    rest = word.text.removeprefix(UNKNOWN)
    if rest == word.text or ".." in rest or rest.lstrip("/")[:1] in ("*", UNKNOWN):
        return False  # with no answer, `$(...)/*` is the whole system
    if not word.origin:
        return word.source.translate(dict.fromkeys(b'"{}')).partition("/")[0] in _FOLDER_VARIABLES.split()
    question = " ".join([word.origin[-1].program, *[part.text for part in word.origin[-1].words[1:]]])
    return question.replace("pip3", "pip") in _FOLDER_QUESTIONS or "print(tempfile.mkdtemp(" in question


def listed_by(
    call: Invocation, source: Command, greps: Sequence[Command], *, whole_folders: bool
) -> list[str] | None:
    """Files and folders that hold every path which `source` prints and `greps` pass on; None if unknown."""
    if source.program != "find" or not greps:
        listed = _listed_by(call, source, whole_folders)
    else:  # what lies in a folder that grep drops may yet get through
        listed = _listed_by_find(Invocation(call.scene, source, call.run), False, exactly=True)
    for grep in greps if source.program in ("find", "ls", "git") else ():
        listed = listed and _passed_on(listed, source, grep)
    return listed


def _passed_on(paths: list[str], source: Command, grep: Command) -> list[str]:
    from hdr.effects.regexes import compiled

    arguments = parse(grep.words[1:], "-e")
    patterns = [word.text for word in arguments.values("-e") or arguments.operands[:1]]
    extended = grep.program in ("egrep", "rg") or arguments.has("-E")
    regexes = [r for p in patterns if (r := compiled(p, extended=extended, ignore_case=arguments.has("-i")))]
    is_plain = (
        all(flag in ("-e", "-E", "-i", "-v", "-z") for flag in arguments.flags) and grep.program != "fgrep"
    )
    operands = [word.text for word in source.words[1:] if word.text[:1] != "-"]
    if not is_plain or len(regexes) < len(patterns) or (source.program == "ls" and operands):
        return paths
    is_absolute = source.program == "find" and any(text.startswith("/") for text in operands[:1])
    starts = ("", "./") if source.program == "find" and not is_absolute else ("",)
    return [
        path
        for path in paths
        for line in [path if is_absolute else os.path.relpath(path, source.cwd)]
        for end in ["/" if path.endswith("/") else ""]
        if any(any(r.search(start + line + end) for r in regexes) != arguments.has("-v") for start in starts)
    ]


def _listed_by(call: Invocation, source: Command, whole_folders: bool) -> list[str] | None:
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


def _listed_by_find(lister: Invocation, whole_folders: bool, *, exactly: bool = False) -> list[str] | None:
    selection = Selection(lister.words, "-print")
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


def _listed_by_git(lister: Invocation, cwd: str) -> list[str] | None:
    texts = [word.text for word in lister.words]
    if texts[:1] == ["diff"] and find_root(cwd) == cwd:
        texts = _as_ls_files(parse(lister.words[1:], "--diff-filter"))
    if texts[:1] != ["ls-files"] or not all(word.known for word in lister.words):
        return None
    if find_root(cwd) is None or any(t.startswith("-") and t not in _SELECTING.split() for t in texts):
        return None
    options = [text for text in texts if text.startswith("-") and text != "--"]
    pathspecs = [text for text in texts[1:] if not text.startswith("-")]
    try:
        names = WorkTree(cwd, lister.scene.workspace.environ).files(pathspecs, options=options)
    except GitError:
        return None
    return [os.path.join(cwd, name) for name in names]


def _as_ls_files(diff: Arguments) -> list[str]:
    """Arguments with which `git ls-files` lists at least what `git diff --name-only` does, or none."""
    if not diff.has("--name-only") or diff.has("--cached", "--staged") or diff.operands[: diff.dashes]:
        return []
    which = "-d" if diff.value("--diff-filter") == "D" else "-m"
    return ["ls-files", which, "--", *[word.text for word in diff.operands]]
