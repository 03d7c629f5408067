"""One call while it is planned: its effects so far, and what its earlier commands will have done."""

from __future__ import annotations

import os

from hdr.effects.model import Effect, EffectKind, GitStep, Run
from hdr.util.edits import FileEdit
from hdr.util.hints import TYPE_CHECKING, Callable, Literal, Sequence, fast_dataclass
from hdr.util.paths import as_stored, is_under, real_path
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.shell.model import Command, Word

Table = Literal["saved", "backups", "kept_refs"]

_MAX_CONDITIONAL = 200
_SAVED_CONTENT = {"tracked", "untracked", "patched"}  # the other kinds in `saved` describe the index


def resolve(named: str, *, follow: bool) -> str:
    """Return an absolute path without symbolic links. Without `follow`, a link at its end stays."""
    folder, name = os.path.split(named)
    if follow or name in ("", ".", ".."):
        return real_path(named)
    return as_stored(os.path.join(os.path.realpath(folder), name))


def absolute(path: str, cwd: str) -> str:
    """Return a path as the system would take it: up to a NUL, and without text that no name can hold."""
    path = path.partition("\0")[0]
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        path = path.encode(errors="replace").decode()
    return os.path.join(cwd, path)


def host_of(address: str) -> str:
    """Return the host in a URL, in `user@host:path` or on its own. It is empty where it is not known."""
    scheme, separator, rest = address.partition("://")
    if not (separator and scheme.replace("+", "").isalnum()):
        rest = address.removeprefix("//")
    elif scheme == "file":
        return ""
    for end in "/?#\\":
        rest = rest.partition(end)[0]
    rest = rest.rpartition("@")[2]
    host = rest[1:].partition("]")[0] if rest.startswith("[") else rest.partition(":")[0]
    return "" if "\0" in host else host.lower().rstrip(".")


def is_loopback(host: str) -> bool:
    is_address = host.startswith("127.") and host.replace(".", "").isdigit()
    return is_address or host in ("localhost", "::1", "0.0.0.0") or host.endswith(".localhost")


@fast_dataclass
class _Conditional:
    """An entry of one of `PlanState`'s tables that holds only after `command` has succeeded."""

    command: Command
    table: Table
    key: str
    value: str


class PlanState:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.effects: list[Effect] = []
        self.opaque = False
        self.background = False
        self.shows_content = False
        self.commands: list[Command] = []
        self.consumers: dict[Command, list[Command]] = {}  # who gets a command's output, by pipe or `$(...)`
        self.redirect_uses: dict[Word, int] = {}  # how many commands on this machine share a redirect
        self.reads: dict[Command, list[Effect]] = {}
        self.credentials_printed: dict[
            Command, str
        ] = {}  # with a description, even if the output is not shown
        self.reads_scripts = True
        self.is_wanted: Callable[[str], bool] = lambda effect: False  # see `plan_call`
        self.running_scripts: list[str] = []  # a key for each script around the command that is being planned
        self.scripts_read = self.script_commands = 0  # so far in this call
        self.seconds_reading_scripts = 0.0  # of processor time
        # What earlier commands do to files.
        self.written_texts: dict[str, Word] = {}  # the last content of those in `written`, where it is known
        self.written: set[str] = set()
        self.written_unknown: set[tuple[object, ...]] = set()  # files named at run time, written whole
        self.folders: set[str] = set()  # made by `mkdir`
        self.aliases: dict[str, str] = {}  # a new name, by `mv` or `ln -s`, and the path that it stands for
        self.moved: dict[str, str] = {}  # where `mv` has put the only copy of a file, and its path before
        self.movers: dict[str, Command] = {}  # the command that made each entry of `moved`
        self.links: set[str] = set()  # the aliases that are symbolic links
        # What earlier commands do with git.
        self.last_git: GitStep | None = None
        self.clones: set[str] = set()  # made by `git init`, `git clone` or `git worktree add`
        self.new_repositories: set[str] = set()  # made by `git init`
        self.git_settings: dict[str, str] = {}  # set by `git config`
        self.added: list[Word] = []  # what `git add` has put in the index, by absolute path
        self.unstaged = False  # git has taken changes out of the index, so only the files hold them
        self.dropped_refs: list[str] = []
        self.removes_ignored = False  # see `Plan`
        self.stash_pushed = False  # the latest `git stash` command was a push
        self.stash_certain = False  # the latest push is certain to have created an entry
        self.stash_applied = ""  # the entry that the latest `git stash` command has certainly applied
        # Results of the earlier commands that must succeed before this one runs.
        self.backups: dict[str, str] = {}  # where a file has been copied or moved to
        self.saved: dict[str, set[str]] = {}  # by file or folder: the kinds of work that git has stored
        self.kept_refs: list[str] = []  # revisions that have been merged, pushed or given another name
        self._conditional: list[_Conditional] = []

    def add_commands(self, commands: Sequence[Command]) -> None:
        self.commands += commands
        for command in commands:
            if command.is_wrapper:
                continue
            for pipeline in (command.piped_from, *[word.origin for word in command.words[1:]]):
                if pipeline:
                    self.consumers.setdefault(pipeline[-1], []).append(command)
            if not command.remote:
                for redirect in command.redirects:
                    self.redirect_uses[redirect.target] = self.redirect_uses.get(redirect.target, 0) + 1

    def record_on_success(self, command: Command, table: Table, key: str, value: str = "") -> None:
        """Add an entry to `saved`, `backups` or `kept_refs` for the commands that depend on `command`."""
        self._conditional = [*self._conditional[-_MAX_CONDITIONAL:], _Conditional(command, table, key, value)]

    def start_command(self, command: Command) -> None:
        """Fill those three tables from the commands that must have succeeded for this one to run."""
        self.saved, self.backups, self.kept_refs = {}, {}, []
        for entry in self._conditional:
            if not (entry.command.later_commands_need_it or entry.command in command.after_success_of):
                continue
            if entry.table == "saved":
                self.saved.setdefault(entry.key, set()).add(entry.value)
            elif entry.table == "backups":
                self.backups[entry.key] = entry.value
            else:
                self.kept_refs.append(entry.key)

    def forget_saved(self) -> None:
        self._conditional = [entry for entry in self._conditional if entry.table != "saved"]

    def effect_on(self, kind: EffectKind, named: str, *, follow: bool = True) -> Effect:
        """Add an effect on an absolute path."""
        follow = follow or named.endswith(("/", "/.", "/.."))
        path = resolve(named, follow=follow)
        for alias, original in self.aliases.items():
            is_followed_link = alias in self.links and (follow or path != alias)
            is_moved = alias not in self.links and kind in ("delete", "read")
            if (is_followed_link or is_moved) and is_under(path, alias):
                path = original + path[len(alias) :]
                break
        plain = as_stored(os.path.normpath("/" + named.lstrip("/")))  # `normpath` would keep a leading `//`
        effect = Effect(
            kind, path, named_path=plain if plain != path and ".." not in named.split("/") else None
        )
        effect.creates = kind == "write" and not os.path.lexists(path)
        effect.recursive = kind == "read" and (named.endswith("/") or os.path.isdir(path))
        self.effects.append(effect)
        return effect

    def add_edits(self, edits: Sequence[FileEdit], cwd: str, by: Run | None = None) -> None:
        """Add the effects of a file tool or of a patch."""
        for edit in edits:
            path = absolute(edit.path, cwd)
            if edit.delete or edit.move_to:
                removal = self.effect_on("delete", path, follow=False)
                removal.name, removal.by = "remove" if edit.delete else "move", by
            if edit.delete:
                continue
            write = self.effect_on("write", absolute(edit.move_to, cwd) if edit.move_to else path)
            write.edit, write.by = edit, by
            if edit.move_to:
                write.name = "edit" if write.path == removal.path else "clobber"
            else:
                write.name = "edit" if edit.content is None else "append" if edit.append else "replace"

    def apply_earlier_commands(self, effect: Effect) -> None:
        """The disk shows the state before the call, so adjust an effect for the call's earlier commands."""
        path = effect.path or ""
        for place, kinds in self.saved.items():
            if (is_under(path, place) or is_under(place, path)) and kinds & _SAVED_CONTENT:
                effect.change.saved_by_git[place] = set(kinds)
        if effect.named_path is None and effect.name != "move":
            self._apply_backups(effect, path)
        if effect.kind == "delete" and self._is_created_by_call(path):
            effect.change.loses_nothing = True
        if effect.name == "remove" and effect.recursive:
            for new, old in self.aliases.items():
                if new not in self.links and is_under(new, path):  # it was moved into the folder
                    self.effects.append(Effect("delete", old, name="remove", by=effect.by, recursive=True))

    def _apply_backups(self, effect: Effect, path: str) -> None:
        if effect.name == "remove":  # a copy that is removed is no backup
            self.backups = {old: new for old, new in self.backups.items() if not is_under(new, path)}
            self._conditional = [
                entry
                for entry in self._conditional
                if entry.table != "backups" or not is_under(entry.value, path)
            ]
        copied = [old for old in self.backups if is_under(old, path)]
        if copied == [path] and not os.path.isdir(path):
            effect.change.loses_nothing = True
        elif copied:
            effect.change.backed_up = copied
        self.aliases |= {self.backups[old]: old for old in copied}  # each is now the only copy

    def _is_created_by_call(self, path: str) -> bool:
        """Whether nothing is at a path yet, and the call itself makes it or a folder above it."""
        while path and not os.path.lexists(path):
            if path in self.written or path in self.clones:
                return True
            path = os.path.dirname(path)
        return False

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path) or real_path(path) in self.folders


class PathContext:
    """One command of the call, with what is needed to turn its words into paths and to add effects."""

    def __init__(self, state: PlanState, command: Command, run: Run) -> None:
        self.state = state
        self.command = command
        self.run = run
        self.words: Sequence[Word] = command.words[1:]
        self.cwd = command.cwd

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    def path(self, word: Word) -> str | None:
        """Return the absolute path that a word names, or None where it is known only at run time."""
        if not word.known or self.command.remote:
            return None
        if word.text.startswith("/"):
            return word.text
        return None if self.cwd is None else os.path.join(self.cwd, word.text)

    def paths(self, word: Word) -> list[str] | None:
        """Like `path`, after globbing. As in bash, a pattern that matches nothing stands for itself."""
        path = self.path(word)
        if path is None:
            return None
        if word.glob is None:
            return [path] if word.text else []
        from hdr.effects.wildcards import escape, expand

        found = expand(os.path.join(escape(self.cwd or "/"), word.glob))
        return None if found is None else found or [path]

    def add_effect(self, template: Effect, path: str, follow: bool) -> Effect:
        """Add an effect like `template` on one path."""
        effect = self.state.effect_on(template.kind, path, follow=follow)
        effect.copy_from(template)
        effect.by = self.run
        effect.recursive = template.recursive and not os.path.isfile(effect.path or path)
        self.state.apply_earlier_commands(effect)
        if template.kind == "write" and os.path.normpath(path) == self.command.only_if_missing:
            effect.change.loses_nothing = True
        return effect

    def add_action(self, name: str, detail: str = "") -> Effect:
        self.state.effects.append(Effect("act", name=name, detail=detail, by=self.run))
        return self.state.effects[-1]

    def connect(self, address: str) -> None:
        if host := host_of(address):
            self.state.effects.append(Effect("connect", name=host, by=self.run))
