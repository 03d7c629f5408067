"""One command of a call, with the verbs by which a program's description states its effects."""

from __future__ import annotations

import os
import stat

from hdr.effects import options
from hdr.effects.model import Effect
from hdr.path_kinds import is_dotenv

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.effects.model import Run, Search
    from hdr.effects.scene import Scene
    from hdr.shell.model import Command, Word
    from hdr.util.edits import FileEdit

_DISKS = ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "loop", "mem")


def is_disk(path: str) -> bool:
    if not path.startswith("/dev/") or "\0" in path:
        return False
    return path[5:].startswith(_DISKS) or (os.path.exists(path) and stat.S_ISBLK(os.stat(path).st_mode))


def is_stream(path: str) -> bool:
    """`/dev/null`, `/dev/stderr` and the like, which hold nothing."""
    is_device = path.startswith(("/dev/", "/proc/self/fd/")) and not path.startswith("/dev/shm")
    return is_device and ".." not in path and "\0" not in path


class Invocation:
    def __init__(self, scene: Scene, command: Command, run: Run) -> None:
        self.scene = scene
        self.command = command
        self.run = run
        self.name = run.words[0] if run.words else ""
        self.words: Sequence[Word] = command.words[1:]
        self.cwd = command.cwd

    def parse(
        self, valued: str = "", *, plain: str = "", attached: str = "", in_order: bool = False
    ) -> options.Arguments:
        arguments = options.parse(self.words, valued, plain=plain, attached=attached, in_order=in_order)
        self.run.flags = arguments.flags
        return arguments

    def path(self, word: Word) -> str | None:
        """The absolute path that a word spells, or None where it is known only at run time."""
        if not word.known or self.command.remote:
            return None
        if word.text.startswith("/"):
            return word.text
        return None if self.cwd is None else os.path.join(self.cwd, word.text)

    def paths(self, word: Word) -> list[str] | None:
        """The same after globbing. As in bash, a pattern that matches nothing stands for itself."""
        path = self.path(word)
        if path is None or word.glob is None:
            return None if path is None else [path] if word.text else []
        from hdr.effects.wildcards import escape, expand

        found = expand(os.path.join(escape(self.cwd or "/"), word.glob))
        return found if found is None else found or [path]

    def read(self, word: Word, *, sent: bool = False, search: Search | None = None) -> None:
        """The file's content goes to standard output, or with `sent` to another place.

        `search` says which of a folder's files are opened, for `hdr.losses.search_results`.
        """
        if word.text == "-" or word.text.startswith(("http://", "https://")):
            return
        paths = self.paths(word)
        if paths is None:
            from hdr.effects.holes import likely_paths

            paths = likely_paths(self, word)
        elif word.content and word.content.known and not any(map(os.path.lexists, paths)):
            return  # the call itself spells out what the new file holds
        for path in paths:
            if not is_stream(path) and (sent or self._exposes(path)):
                effect = self.scene.effect_on("read", path)
                effect.by, effect.search = self.run, search if effect.recursive else None

    def _exposes(self, path: str) -> bool:
        if self.command.output_shown and self.name in ("cat", "head", "tail"):
            return True
        from hdr.effects.exposure import is_exposed

        return is_exposed(self.command, self.scene, dotenv=is_dotenv(path))

    def write(
        self,
        word: Word,
        how: str,
        *,
        recursive: bool = False,
        edit: FileEdit | None = None,
        follow: bool = True,
    ) -> list[Effect]:
        if is_disk(word.text):
            self.act("files.wipe-disk", word.source)
        if is_stream(word.text):
            return []
        effects = self._change(Effect("write", name=how, recursive=recursive, edit=edit), word, follow)
        if how == "replace" and not word.known:
            self.scene.written_unknown.add(_spelling(word))
        self.scene.written.update([effect.path for effect in effects if effect.path and how != "mode"])
        return effects

    def delete(self, word: Word, *, recursive: bool = False, how: str = "remove") -> list[Effect]:
        model = Effect("delete", name=how, recursive=recursive)
        if self.has_written(word) and not recursive:
            model.change.keeps_work = True
        return self._change(model, word, follow=False)

    def has_written(self, word: Word) -> bool:
        """Whether the call has written a whole file by this name, which is known only at run time."""
        return _spelling(word) in self.scene.written_unknown

    def _change(self, model: Effect, word: Word, follow: bool) -> list[Effect]:
        model.by = self.run
        paths = self.paths(word)
        if paths is None or word.glob is not None:
            from hdr.effects.holes import change_many

            return change_many(self, model, word, paths, follow)
        return [self.like(model, path, follow) for path in paths]

    def like(self, model: Effect, path: str, follow: bool) -> Effect:
        """Add the model's effect on one path."""
        effect = self.scene.effect_on(model.kind, path, follow=follow)
        effect.copy_from(model)
        effect.by = self.run
        effect.recursive = model.recursive and not os.path.isfile(effect.path or path)
        self.scene.apply_earlier_commands(effect)
        if model.kind == "write" and os.path.normpath(path) == self.command.only_if_missing:
            effect.change.keeps_work = True
        return effect

    def act(self, name: str, detail: str = "", path: str | None = None) -> Effect:
        self.scene.effects.append(Effect("act", path, name=name, detail=detail, by=self.run))
        return self.scene.effects[-1]

    def connect(self, address: str) -> None:
        if host := host_of(address):
            self.scene.effects.append(Effect("connect", name=host, by=self.run))

    def run_command(self, command: Command) -> None:
        """The program starts this command, without a shell."""
        from hdr.effects.commands import plan_commands

        plan_commands(self.scene, [command], self.command)

    def run_text(self, text: str, cwd: str | None, *, pieced: bool = False) -> None:
        """The program hands this text to a shell. If hdr has `pieced` it together, bad syntax is its own."""
        from hdr.effects.commands import plan_text

        plan_text(self.scene, text, cwd, self.command, pieced=pieced)


def _spelling(word: Word) -> tuple[object, ...]:
    """What two uses of one run-time name have in common."""
    return word.text, word.source.replace('"', ""), *word.origin


def host_of(address: str) -> str:
    """The host in a URL, in `user@host:path` or on its own; empty where it is not known."""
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
