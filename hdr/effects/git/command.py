"""A git command up to its subcommand: global options, settings and aliases. And those that only read."""

from __future__ import annotations

import os

from hdr.effects import options
from hdr.path_kinds import is_dotenv
from hdr.repo import GitError, WorkTree, find_root
from hdr.shell.model import UNKNOWN, Unreadable, Word
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.invocation import Invocation

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
_SHOWING = "diff log show blame annotate grep cat-file whatchanged diff-tree diff-index diff-files range-diff"
_LISTING = """status ls-files ls-tree ls-remote rev-parse rev-list describe shortlog merge-base name-rev
    for-each-ref show-ref show-branch check-ignore check-attr check-ref-format count-objects cherry var
    version help verify-commit verify-tag verify-pack"""
_NAMES_ONLY = "--stat --name-only --name-status --numstat --shortstat --quiet --oneline -s -l -c -q -t"
# For subcommands that both read and write: the first operand or the option that makes them read.
_READING_FORMS = {
    "stash": "list show",
    "worktree": "list",
    "remote": " show get-url",
    "reflog": " show list exists",
    "submodule": " status summary",
    "notes": " list show",
    "lfs": "ls-files status env version",
    "sparse-checkout": "list",
    "bisect": "log",
}
_CHANGING = {
    "discards": "reset checkout restore switch clean read-tree checkout-index",
    "files": "rm mv add apply stash worktree submodule clone init",
    "refs": "branch tag update-ref reflog gc prune filter-branch filter-repo remote config",
    "commits": "commit push send-pack merge rebase am cherry-pick revert pull bisect",
}
_OTHER_BUILTINS = """fetch notes lfs sparse-checkout archive format-patch update-index fsck repack
    maintenance symbolic-ref hash-object write-tree commit-tree merge-tree merge-file bundle mergetool
    difftool"""
_HELPERS = """core.pager core.editor core.sshcommand sequence.editor diff.external core.fsmonitor
    credential.helper PAGER GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND
    GIT_EXTERNAL_DIFF""".split()
_MOST_ALIASES = 10


class Git:
    """One git command. `call.cwd` and `call.words` are those of the subcommand."""

    def __init__(self, call: Invocation) -> None:
        self.call = call
        self.scene = call.scene
        self.verb = ""
        self.settings: dict[str, str] = {}  # given with the command, by lower-case name
        self._work_tree: Word | None = None
        self._git_dir: Word | None = None
        self._read_variables()

    def _read_variables(self) -> None:
        variables = self.call.command.variables
        for name, key in variables.items():
            if name.startswith("GIT_CONFIG_KEY_"):
                self.settings[key.lower()] = variables.get(name.replace("KEY", "VALUE"), UNKNOWN)
        for pair in variables.get("GIT_CONFIG_PARAMETERS", "").replace("'='", "=").split("'")[1::2]:
            self._set(pair)
        if "GIT_WORK_TREE" in variables:
            self._work_tree = Word(variables["GIT_WORK_TREE"])
        if "GIT_DIR" in variables:
            self._git_dir = Word(variables["GIT_DIR"])

    def _set(self, pair: str) -> None:
        key, equals, value = pair.partition("=")
        self.settings[key.lower()] = value if equals else "true"

    def take_global_options(self) -> None:
        call = self.call
        arguments = options.parse(call.words, _GLOBAL_VALUED, in_order=True)
        for name, value in arguments.options:
            if name == "-C" and value and value.text:
                path = call.path(value)
                call.cwd = path and os.path.realpath(path)
            elif name == "-c" and value:
                self._set(value.text)
            elif name == "--config-env" and value:
                key, _, variable = value.text.rpartition("=")
                self.settings[key.lower()] = call.command.variables.get(variable, UNKNOWN)
            elif name == "--work-tree":
                self._work_tree = value
            elif name == "--git-dir":
                self._git_dir = value
        call.words = arguments.operands[1:]
        self.verb = arguments.operands[0].text if arguments.operands else "version"
        call.run.words = ["git", *[word.text if word.known else word.source for word in arguments.operands]]
        if any(call.run.spans):
            call.run.spans = [call.run.spans[0], *[word.span for word in arguments.operands]]
        else:
            call.run.spans = [None] * len(call.run.words)
        call.run.flags = options.guess_flags(call.words)

    @property
    def root(self) -> str | None:
        """The work tree that the command acts on. None where that is not known, empty where there is none."""
        root = self._tree_root()
        if self._git_dir is None:
            return root
        named = self.call.path(self._git_dir)
        if named and not os.path.exists(named):
            return ""
        # With another repository's index and HEAD, this tree's `git status` says nothing.
        return root if root and named and os.path.realpath(named) == WorkTree(root, {}).git_dir else None

    def _tree_root(self) -> str | None:
        if self._work_tree:
            path = self.call.path(self._work_tree)
            return path and os.path.realpath(path)
        if self.call.cwd is None or self.call.command.remote:
            return None
        place = os.path.realpath(self.call.cwd)
        if place not in self.scene.folders and not os.path.isdir(place):
            return ""
        if any((place + "/").startswith(clone + "/") for clone in self.scene.clones):
            return ""
        return find_root(place) or ""

    def endanger(self, action: str, detail: str = "") -> None:
        """Act against the repository's hooks or history, unless the call's own `git init` has made it."""
        if f"init {os.path.realpath(self.call.cwd or '/')}" not in self.scene.git_notes or self._git_dir:
            self.call.act(action, detail)

    def ask(self, *arguments: str) -> str | None:
        """git's answer in that work tree, or None."""
        try:
            answer = WorkTree(self.root or "/", self.scene.workspace.environ).try_git(*arguments)
        except (GitError, ValueError):
            return None
        return None if answer is None else os.fsdecode(answer).rstrip("\n")

    def setting(self, key: str) -> str | None:
        given = {**self.scene.git_notes, **self.settings}
        return given[key] if key in given else self.ask("config", "--get", key)


def plan_git(call: Invocation) -> None:
    git = Git(call)
    for _ in range(_MOST_ALIASES):
        git.take_global_options()
        _plan_helpers(git)
        if _plan_reading(git):
            return
        call.run.opaque = True
        if git.verb == "credential":
            from hdr.effects.credentials import plan_credentials

            plan_credentials(call)
        for module, verbs in _CHANGING.items():
            if git.verb in verbs.split():
                name = "plan_" + git.verb.replace("-", "_")
                getattr(__import__(f"hdr.effects.git.{module}", fromlist=[name]), name)(git)
                return
        if git.verb in [*_OTHER_BUILTINS.split(), *_READING_FORMS] or not _expand_alias(git):
            return
    raise Unreadable(f"git aliases are nested more than {_MOST_ALIASES} deep")


def _plan_helpers(git: Git) -> None:
    """The pager, editor or transport that the command itself names is shell text."""
    given = {**git.settings, **git.call.command.variables}
    texts = [given[name].removeprefix("!") for name in _HELPERS if given.get(name)]
    if git.verb == "difftool":
        texts += [word.text for word in git.call.parse("-x --extcmd").values("-x", "--extcmd")]
    for text in texts:
        git.call.run_text(text, git.call.cwd)


def _expand_alias(git: Git) -> bool:
    """Put an alias's words in place of its name. An alias for the shell is planned here and now."""
    from hdr.shell.walker import commands_of

    call = git.call
    text = git.setting(f"alias.{git.verb.lower()}") if git.verb.replace("-", "").isalnum() else None
    if not text or UNKNOWN in text:
        return False
    if text.startswith("!"):
        from hdr.util.text import shell_word

        given = [shell_word(word.text) for word in call.words]
        call.run_text(" ".join([text[1:], *given]), git.root or call.cwd)
        return False
    expansion = commands_of("git " + text, call.cwd, {})
    call.words = [*[Word(word.text) for word in expansion[-1].words[1:]], *call.words]
    call.run.opaque = False
    return True


def _plan_reading(git: Git) -> bool:
    call = git.call
    texts = [word.text for word in call.words]
    if git.verb in _SHOWING.split():
        _plan_showing(git)
    elif git.verb in _READING_FORMS:
        first = next((text for text in texts if not text.startswith("-")), "")
        is_plain_reflog = git.verb == "reflog" and first not in ("expire", "delete", "drop")
        if first not in _READING_FORMS[git.verb].split(" ") and not is_plain_reflog:
            return "--help" in texts[:2] or "-h" in texts[:2]
    elif not (
        git.verb in _LISTING.split() or texts[:1] in (["--help"], ["-h"]) or _only_lists(git.verb, call)
    ):
        return False
    git.scene.shows_content |= call.command.output_shown
    return True


def _only_lists(verb: str, call: Invocation) -> bool:
    if verb == "fsck":
        return "--lost-found" not in call.run.flags
    if verb not in ("branch", "tag", "config", "symbolic-ref"):
        return False
    valued = "--contains --no-contains --merged --no-merged --points-at --sort --format --file"
    arguments = options.parse(call.words, valued + (" -f" if verb == "config" else ""))
    names = [name for name, _ in arguments.options]
    if any(
        name.startswith(("--unset", "--edit", "--set", "--del", "--rem")) or name in "-d-D-e-u-m-M"
        for name in names
    ):
        return False
    if verb in ("branch", "tag"):
        return not arguments.operands or arguments.has("-l", "--list")
    is_query = any(name.startswith("--get") for name in names) or call.run.words[2:3] in (["get"], ["list"])
    return is_query or len(arguments.operands) <= 1


def _plan_showing(git: Git) -> None:
    call = git.call
    is_search = git.verb == "grep"
    valued = "-e -f -A -B -C -m" if is_search else "-n -S -G -L --grep --author --since --until --output"
    arguments = call.parse(valued)
    for word in arguments.values("--output"):
        call.write(word, "replace")
    if git.verb == "diff":
        _note_patch(git, arguments)
    names_only = git.verb in ("log", "whatchanged") or arguments.has(*_NAMES_ONLY.split())
    if names_only and not arguments.has("-p", "-u", "--patch"):
        return
    for word in arguments.operands[1 if is_search and not arguments.has("-e", "-f") else 0 :]:
        revision, colon, name = word.text.partition(":")
        if colon and name[:1] not in "!^(" and "{" not in revision.rpartition("}")[2]:
            word = Word(name if name.startswith(".") and "/" in name[:3] else f"{git.root or ''}/{name}")
        elif colon or ".." in word.text.replace("../", ""):
            continue
        if not (git.verb == "diff" and is_dotenv(word.text) and _is_unknown_to_git(git, arguments, word)):
            call.read(word)


def _is_unknown_to_git(git: Git, arguments: options.Arguments, word: Word) -> bool:
    """A diff shows nothing of a file that git has never held, unless it is asked to compare two files."""
    paths = [os.path.normpath(git.call.path(each) or "/") for each in arguments.operands]
    if not git.root or arguments.has("--no-index") or not all(is_under(path, git.root) for path in paths):
        return False
    questions = (["ls-files"], ["rev-list", "-1", "--all"])
    return all(git.ask(*question, "--", git.call.path(word) or "") == "" for question in questions)


def _note_patch(git: Git, arguments: options.Arguments) -> None:
    """`git diff > FILE` keeps a copy of the changes, and `git diff --quiet` succeeds only with none."""
    outputs = [r.target.text for r in git.call.command.redirects if r.operator != "<" and r.descriptor == 1]
    names = {name for name, _ in arguments.options} - {"--binary", "--no-color", "-p"}
    is_check = bool(names & {"--quiet", "--exit-code"})
    if not (is_check or (outputs and not outputs[-1].startswith("/dev/"))):
        return
    from hdr.effects.git.files import note_saved

    names -= {"--quiet", "--exit-code"}
    has_index = [word.text for word in arguments.operands[:1]] == ["HEAD"]
    paths = arguments.operands[has_index:]
    if is_check and names in ({"--cached"}, {"--staged"}) and not paths:
        note_saved(git, "committed")
    elif not names and all(os.path.lexists(git.call.path(word) or "") for word in paths):
        note_saved(git, "tracked" if has_index else "patched", paths=paths)
