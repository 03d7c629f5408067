"""One git command while it is planned: its global options, its settings and its work tree."""

from __future__ import annotations

import os

from hdr.effects.invocation import Invocation
from hdr.effects.model import GitStep
from hdr.effects.plan_state import resolve
from hdr.programs.catalogue import UNKNOWN_PROGRAM
from hdr.repo import GitError, WorkTree, find_root
from hdr.shell.model import UNKNOWN, Word
from hdr.shell.options import Options, guess_flags, options_of
from hdr.util.hints import Sequence
from hdr.util.paths import real_path

# Arguments of `note_saved` that describe the index.
TRACKED_STAGED = "all tracked files are staged"
UNTRACKED_STAGED = "all untracked files are staged"
INDEX_COMMITTED = "the index holds nothing uncommitted"


class GitCommand:
    """One git command. `call.cwd` and `call.words` are those of the subcommand."""

    step: GitStep  # set by `add_step`

    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.state = invocation.state
        self.subcommand = ""
        self.entry = UNKNOWN_PROGRAM  # the catalogue's entry for the subcommand
        self.settings: dict[str, str] = {}  # given with the command, by lower-case name
        variables = invocation.command.variables
        self._work_tree = Word(variables["GIT_WORK_TREE"]) if "GIT_WORK_TREE" in variables else None
        self._git_dir = Word(variables["GIT_DIR"]) if "GIT_DIR" in variables else None
        for name, key in variables.items():
            if name.startswith("GIT_CONFIG_KEY_"):
                self.settings[key.lower()] = variables.get(name.replace("KEY", "VALUE"), UNKNOWN)
        for pair in variables.get("GIT_CONFIG_PARAMETERS", "").replace("'='", "=").split("'")[1::2]:
            self._add_setting(pair)

    def _add_setting(self, pair: str) -> None:
        key, equals, value = pair.partition("=")
        self.settings[key.lower()] = value if equals else "true"

    def take_global_options(self) -> None:
        """Apply the options before the subcommand, and remove them from the words of the call and its run."""
        invocation = self.invocation
        arguments = options_of(invocation.program, invocation.words)
        for name, value in arguments.given:
            if name == "-C" and value and value.text:
                path = invocation.path(value)
                invocation.cwd = path and real_path(path)
            elif name == "-c" and value:
                self._add_setting(value.text)
            elif name == "--config-env" and value:
                key, _, variable = value.text.rpartition("=")
                self.settings[key.lower()] = invocation.command.variables.get(variable, UNKNOWN)
            elif name == "--work-tree":
                self._work_tree = value
            elif name == "--git-dir":
                self._git_dir = value
        if self._work_tree:
            invocation.run.folder = self._tree_root()
        invocation.words = arguments.operands[1:]
        self.subcommand = arguments.operands[0].text if arguments.operands else "version"
        self.entry = invocation.program.subcommand(self.subcommand) or UNKNOWN_PROGRAM
        invocation.run.words = [
            "git",
            *[word.text if word.known else word.source for word in arguments.operands],
        ]
        if any(invocation.run.spans):
            invocation.run.spans = [invocation.run.spans[0], *[word.span for word in arguments.operands]]
        else:
            invocation.run.spans = [None] * len(invocation.run.words)
        invocation.run.flags = guess_flags(invocation.words)

    def parse_subcommand(self) -> Options:
        """Parse the subcommand's words by the syntax in the catalogue. Rules then match the parsed flags."""
        options = options_of(self.entry, self.invocation.words)
        self.invocation.run.flags = options.flags
        return options

    def add_step(self) -> None:
        """Put the command in the call's list of git commands that change something."""
        invocation, state, root = self.invocation, self.state, self.root
        if root is None and self._git_dir and (named := invocation.path(self._git_dir)):
            folder, name = os.path.split(real_path(named))
            root = folder if name == ".git" else None  # that repository still has its branches
        self.step = state.last_git = invocation.run.git = GitStep(
            "add" if self.subcommand == "stage" else self.subcommand,
            options_of(self.entry, invocation.words),
            invocation.run,
            tree=state.workspace.tree_at(root) if root else None,
            place=(invocation.cwd and real_path(invocation.cwd)) if root == "" else root,
            settings=self.given_settings,
            must_succeed=invocation.command.later_commands_need_it,
            previous=state.last_git,
            earlier_effects=list(state.effects),
        )

    @property
    def root(self) -> str | None:
        """The work tree that the command acts on. None where that is not known, empty where there is none."""
        root = self._tree_root()
        if self._git_dir is None:
            return root
        named = self.invocation.path(self._git_dir)
        if named and not os.path.exists(named):
            return ""
        # With another repository's index and HEAD, this tree's `git status` says nothing.
        return root if root and named and real_path(named) == WorkTree(root, {}).git_dir else None

    def _tree_root(self) -> str | None:
        if self._work_tree:
            path = self.invocation.path(self._work_tree)
            return path and real_path(path)
        if self.invocation.cwd is None or self.invocation.command.remote:
            return None
        place = real_path(self.invocation.cwd)
        if place not in self.state.folders and not os.path.isdir(place):
            return ""
        if any((place + "/").startswith(clone + "/") for clone in self.state.clones):
            return ""
        return find_root(place) or ""

    def act_on_repository(self, action: str, detail: str = "") -> None:
        """Add an action that harms hooks or history, unless the call itself created the repository."""
        if real_path(self.invocation.cwd or "/") not in self.state.new_repositories or self._git_dir:
            self.invocation.add_action(action, detail)

    def query(self, *arguments: str) -> str | None:
        """Run git in the command's work tree. Returns its output, or None if it fails."""
        try:
            answer = WorkTree(self.root or "/", self.state.workspace.environ).try_git(*arguments)
        except (GitError, ValueError):
            return None
        return None if answer is None else os.fsdecode(answer).rstrip("\n")

    @property
    def given_settings(self) -> dict[str, str]:
        """The settings from this command line and from the call's earlier `git config` commands."""
        return {**self.state.git_settings, **self.settings}

    def setting(self, key: str) -> str | None:
        given = self.given_settings
        return given[key] if key in given else self.query("config", "--get", key)

    def is_on(self, key: str) -> bool:
        return (self.setting(key) or "").lower() in ("true", "yes", "on", "1")

    @property
    def has_submodules(self) -> bool:
        return bool(self.root) and os.path.exists(f"{self.root}/.gitmodules")

    @property
    def saved(self) -> set[str]:
        """What the call's earlier commands have saved or staged in this whole work tree."""
        return self.state.saved.get(self.root or "", set())

    def note_saved(self, *kinds: str, paths: Sequence[Word] = ()) -> None:
        """Record that this command saves work at `paths`, or in the whole tree.

        `kinds` are `tracked`, `untracked`, `ignored`, `patched` (unstaged changes) or the constants above.
        A later command cannot lose that work, provided that it runs only if this one succeeds.
        """
        root = self.root
        if not root or any(word.text.startswith(":") for word in paths):
            return
        named = [resolve(path, follow=False) for word in paths for path in self.invocation.paths(word) or ()]
        for place in named if paths else [root]:
            for kind in kinds:
                self.state.record_on_success(self.invocation.command, "saved", place, kind)

    def note_kept(self, revisions: Sequence[Word]) -> None:
        """Record that this command gives these commits another name, by a merge, a push or a new ref."""
        for word in revisions:
            if word.known:
                source = word.text.lstrip("+").partition(":")[0]  # of a refspec such as `+main:other`
                self.state.record_on_success(self.invocation.command, "kept_refs", source)
