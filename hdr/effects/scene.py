"""One call while it is being planned: its effects so far, and what its earlier commands will have done."""

from __future__ import annotations

import os

from hdr.effects.model import Effect
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import EffectKind
    from hdr.shell.model import Command, Word
    from hdr.workspace import Workspace

_MOST_PROMISES = 200


def resolve(named: str, *, follow: bool) -> str:
    """An absolute path without links. Without `follow`, a link at its end stays itself."""
    folder, name = os.path.split(named)
    if follow or name in ("", ".", ".."):
        return os.path.realpath(named)
    return os.path.join(os.path.realpath(folder), name)


class Scene:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.effects: list[Effect] = []
        self.commands: list[Command] = []
        self.takers: dict[Command, list[Command]] = {}  # who gets a command's output, by pipe or substitution
        self.sharers: dict[Word, int] = {}  # how many commands on this machine use a redirect's target
        self.opaque = False
        self.background = False
        self.shows_content = False
        self.depth = 0  # of text within text: aliases, scripts, inline code
        self.written: set[str] = set()
        self.written_unknown: set[tuple[object, ...]] = set()  # files named at run time, written whole
        self.folders: set[str] = set()  # made by `mkdir`
        self.clones: set[str] = set()  # made by `git init`, `git clone` or `git worktree add`
        self.aliases: dict[str, str] = {}  # a new name, by `mv` or `ln -s`, and the path that it stands for
        self.links: set[str] = set()  # the aliases that are symbolic links
        self.backups: dict[str, str] = {}  # where a file has surely been copied or moved to
        self.saved: dict[str, set[str]] = {}  # by file or folder: the kinds of work that git has just stored
        self.added: list[Word] = []  # what `git add` has put in the index, by absolute path
        self.unstaged = False  # git has taken changes out of the index, so only the files hold them
        self.dropped_refs: list[str] = []
        self.kept_refs: list[str] = []  # revisions that have just been merged, pushed or given another name
        self._promises: list[tuple[Command, str, str, str]] = []
        self.git_settings: dict[str, str] = {}  # set by `git config`
        self.new_repositories: set[str] = set()  # made by `git init`
        self.stash_pushed = False  # the latest `git stash` command was a push
        self.stash_certain = False  # the latest push is certain to have created an entry
        self.stash_applied = ""  # the entry that the latest `git stash` command has certainly applied

    def add(self, commands: Sequence[Command]) -> None:
        self.commands += commands
        for command in [command for command in commands if not command.is_wrapper]:
            for pipeline in (command.piped_from, *[word.origin for word in command.words[1:]]):
                if pipeline:
                    self.takers.setdefault(pipeline[-1], []).append(command)
            for redirect in () if command.remote else command.redirects:
                self.sharers[redirect.target] = self.sharers.get(redirect.target, 0) + 1

    def promise(self, author: Command, table: str, key: str, value: str = "") -> None:
        """An entry of `saved`, `backups` or `kept_refs` that holds once its author has succeeded."""
        self._promises = [*self._promises[-_MOST_PROMISES:], (author, table, key, value)]

    def turn_to(self, command: Command) -> None:
        """Fill those tables from the commands that must have succeeded for this one to run."""
        self.saved, self.backups, self.kept_refs = {}, {}, []
        for author, table, key, value in self._promises:
            if not (author.must_succeed or author in command.after_success_of):
                continue
            if table == "saved":
                self.saved.setdefault(key, set()).add(value)
            elif table == "backups":
                self.backups[key] = value
            else:
                self.kept_refs.append(key)

    def forget_saved(self) -> None:
        self._promises = [promise for promise in self._promises if promise[1] != "saved"]

    def effect_on(self, kind: EffectKind, named: str, *, follow: bool = True) -> Effect:
        """Add an effect on an absolute path."""
        follow = follow or named.endswith(("/", "/.", "/.."))
        path = resolve(named, follow=follow)
        for alias, original in self.aliases.items():
            leads_there = alias in self.links and (follow or path != alias)
            came_from_there = alias not in self.links and kind in ("delete", "read")
            if (leads_there or came_from_there) and is_under(path, alias):
                path = original + path[len(alias) :]
                break
        plain = os.path.normpath("/" + named.lstrip("/"))  # `normpath` would keep a leading `//`
        effect = Effect(kind, path, link=plain if plain != path and ".." not in named.split("/") else None)
        effect.creates = kind == "write" and not os.path.lexists(path)
        effect.recursive = kind == "read" and (named.endswith("/") or os.path.isdir(path))
        self.effects.append(effect)
        return effect

    def apply_earlier_commands(self, effect: Effect) -> None:
        """The disk shows the time before the call. Note what will have changed when this effect comes."""
        path = effect.path or ""
        for place, kinds in self.saved.items():
            if (is_under(path, place) or is_under(place, path)) and kinds & {
                "tracked",
                "untracked",
                "patched",
            }:
                effect.change.saved_by_git[place] = set(kinds)
        if effect.link is None and effect.name != "move":
            self._apply_backups(effect, path)
        if effect.kind == "delete" and self._has_made(path):
            effect.change.keeps_work = True
        if effect.name == "remove" and effect.recursive:
            moved_in = [
                old for new, old in self.aliases.items() if new not in self.links and is_under(new, path)
            ]
            self.effects += [
                Effect("delete", old, name="remove", by=effect.by, recursive=True) for old in moved_in
            ]

    def _apply_backups(self, effect: Effect, path: str) -> None:
        if effect.name == "remove" and self._promises:  # a copy that goes is no backup
            self.backups = {old: new for old, new in self.backups.items() if not is_under(new, path)}
            self._promises = [p for p in self._promises if p[1] != "backups" or not is_under(p[3], path)]
        copied = [old for old in self.backups if is_under(old, path)]
        if copied == [path] and not os.path.isdir(path):
            effect.change.keeps_work = True
        elif copied:
            effect.change.backed_up = copied
        self.aliases |= {self.backups[old]: old for old in copied}  # each is now the only copy

    def _has_made(self, path: str) -> bool:
        """Whether nothing is at a path yet, and the call itself makes it or a folder above it."""
        while path and not os.path.lexists(path):
            if path in self.written or path in self.clones:
                return True
            path = os.path.dirname(path)
        return False

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path) or os.path.realpath(path) in self.folders
