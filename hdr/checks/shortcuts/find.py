"""Finds the shortcuts in a set of changed files."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from hdr.checks.shortcuts.commands import ChangedCommands
from hdr.checks.shortcuts.comments import lost_requirements, new_exemptions
from hdr.checks.shortcuts.documents import load, settings_in
from hdr.checks.shortcuts.model import (
    CHECK_WEAKENED,
    PATTERNS,
    FileChange,
    ListFiles,
    Shortcut,
    UnreadableFile,
)
from hdr.checks.shortcuts.placeholders import find_placeholders
from hdr.checks.shortcuts.settings import Comparison, Values, values_of
from hdr.checks.shortcuts.signs import may_be_shortcut
from hdr.checks.shortcuts.tasks import reader_of
from hdr.checks.shortcuts.tools import Tool, tools
from hdr.util.edits import new_lines

_HEADER_LENGTH = 600  # characters in which a generated file says so


class ShortcutSearch:
    """Code, checks and settings may move between the files, so these are judged together."""

    def __init__(self, changes: Sequence[FileChange], files: ListFiles) -> None:
        self._changes, self._files = [each for each in changes if each.old != each.new], files
        self.unreadable: set[str] = set()
        self.found = [*self._in_commands(), *self._in_settings(), *self._in_code()]

    @contextmanager
    def _reading(self, change: FileChange) -> Iterator[None]:
        try:
            yield
        except UnreadableFile:
            self.unreadable |= {change.path} if change.old else set()

    def _in_commands(self) -> Iterator[Shortcut]:
        files = []
        for change in self._changes:
            if read := reader_of(change.path):
                with self._reading(change):
                    files.append(ChangedCommands(change, read, self._files))
        gained = [command for each in files for command in each.gained]
        for each in files:
            yield from each.weakened(gained)

    def _in_settings(self) -> Iterator[Shortcut]:
        versions: dict[Tool, list[tuple[FileChange, Values, Values]]] = {}
        for change in self._changes:
            prefixes = {
                tool: prefix for tool in tools() if (prefix := tool.prefix_in(change.path)) is not None
            }
            if prefixes and change.new:
                with self._reading(change):
                    sides = [settings_in(load(change.path, text)) for text in (change.old, change.new)]
                    for tool, prefix in prefixes.items():
                        old, new = (values_of(tool, settings, prefix) for settings in sides)
                        versions.setdefault(tool, []).append((change, old, new))
        sets_up_tool = any(new and not old for files in versions.values() for _, old, new in files)
        for tool, files in versions.items():
            for change, old, new in files:
                elsewhere = {
                    key for other, was, now in files if other is not change for key, _ in now.keys() - was
                }
                if change.old and old != new and not _is_first_setup(tool, old, new):
                    for each in Comparison(tool, old, new, posixpath.dirname(change.path), self._files):
                        # A tool whose settings are all gone may have given way to another.
                        if not (each.is_removed and (each.key in elsewhere or (not new and sets_up_tool))):
                            line = change.line_with(each.key.rpartition(".")[2])
                            what = f"for {tool.name}, {each.what}"
                            yield Shortcut(
                                CHECK_WEAKENED, change.path, f"{tool.name} {each.subject}", what, line
                            )

    def _in_code(self) -> Iterator[Shortcut]:
        has_new_lints = any(
            each.path.endswith("Cargo.toml") and "lints" in each.new for each in self._changes
        )
        for change in self._changes:
            if may_be_shortcut(change.old, change.new) and not _is_generated(change):
                yield from new_exemptions(change)
                yield from [] if has_new_lints else lost_requirements(change)
                yield from find_placeholders(change, self._added_lines)

    @cached_property
    def _added_lines(self) -> set[str]:
        added = "\n".join(new_lines(each.old, each.new) for each in self._changes)
        return set(map(str.strip, added.split("\n")))


def _is_generated(change: FileChange) -> bool:
    return bool(PATTERNS.generated.search((change.old or change.new)[:_HEADER_LENGTH]))


def _is_first_setup(tool: Tool, old: Values, new: Values) -> bool:
    """Whether a tool gets its first settings in a file, and these are not just exceptions."""
    weakening = ("off", "on_by_default", "levels", "ignored_rules", "ignored_paths")
    others = [key for key, _ in new if not any(tool.is_of_kind(kind, key) for kind in weakening)]
    return not old and any(key not in ("module", "files") for key in others)
