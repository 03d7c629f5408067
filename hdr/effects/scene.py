"""One call while it is being planned: its effects so far, and what its earlier commands will have done."""

from __future__ import annotations

import os

from hdr.effects.model import Effect
from hdr.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.effects.model import EffectKind
    from hdr.shell.model import Command
    from hdr.workspace import Workspace


class Scene:
    def __init__(self, ws: Workspace) -> None:
        self.ws = ws
        self.effects: list[Effect] = []
        self.commands: list[Command] = []
        self.opaque = False
        self.background = False
        self.shows_content = False
        self.depth = 0  # of text within text: aliases, scripts, inline code
        self.written: set[str] = set()
        self.folders: set[str] = set()  # made by `mkdir`
        self.clones: set[str] = set()  # made by `git init`, `git clone` or `git worktree add`
        self.aliases: dict[str, str] = {}  # a new name, by `mv` or `ln -s`, and the path that it stands for
        self.links: set[str] = set()  # the aliases that are symbolic links
        self.tested: set[str] = set()  # paths whose existence was asked about
        self.saved: dict[str, set[str]] = {}  # by work tree: the kinds of work that git has just stored
        self.git_notes: dict[str, str] = {}  # settings made, and what became of the newest stash

    def effect_on(self, kind: EffectKind, named: str, *, follow: bool = True) -> Effect:
        """Add an effect on an absolute path. Without `follow`, a link at its end is itself the target."""
        folder, name = os.path.split(named)
        follow = follow or name in ("", ".", "..")
        path = os.path.realpath(named) if follow else os.path.join(os.path.realpath(folder), name)
        for alias, original in self.aliases.items():
            leads_there = alias in self.links and (follow or path != alias)
            came_from_there = alias not in self.links and kind in ("delete", "read")
            if (leads_there or came_from_there) and is_under(path, alias):
                path = original + path[len(alias) :]
                break
        plain = os.path.normpath(named)
        effect = Effect(kind, path, link=plain if plain != path and ".." not in named.split("/") else None)
        effect.creates = kind == "write" and not os.path.lexists(path)
        effect.recursive = kind == "read" and (not name or os.path.isdir(path))
        self.effects.append(effect)
        return effect

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path) or os.path.realpath(path) in self.folders
