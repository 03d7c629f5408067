"""Reads scripts from disk, and remembers what was looked at so that the result can be cached."""

from __future__ import annotations

import os
import time

from hdr.effects.plan_state import PlanState
from hdr.path_kinds import PACKAGE_FOLDERS, sets_variables
from hdr.programs.catalogue import word_list
from hdr.shell.model import UNKNOWN, Command, ScriptLine, ScriptText
from hdr.state.home import digest
from hdr.util.hints import Sequence
from hdr.util.paths import is_under, real_path

MAX_BYTES = 128_000
_MAX_MATCHES = 200

# What was looked at: a kind, and a path or a pattern. `ScriptFiles.answer` has the kinds.
Question = tuple[str, str]


class ScriptFiles:
    def __init__(self, state: PlanState) -> None:
        self._state = state
        self.questions: dict[Question, None] = {}

    def answer(self, kind: str, subject: str) -> object:
        """Return what the disk says now. A cached result holds as long as its answers are the same."""
        if kind in ("text", "sourced"):
            script = self._read(subject)
            return script and (script.start.path, script.start.digest)
        if kind == "path":
            return real_path(subject), os.path.isdir(subject), os.path.isfile(subject)
        if kind == "time":
            return time.strftime(subject)
        folder, _, pattern = subject.partition("\0")
        return self.glob(pattern, folder)

    def read(self, path: str) -> ScriptText | None:
        """Return the text that a command would find, or None if it is missing, huge, binary or installed."""
        self.questions["text", path] = None
        return self._read(path)

    def read_sourced(self, path: str) -> ScriptText | None:
        """Files such as `~/.bashrc` and `~/.nvm/nvm.sh` only set up the shell, and are long."""
        workspace = self._state.workspace
        is_setup = path.startswith((f"{workspace.home}/.", "/etc/")) and not is_under(path, workspace.root)
        return None if is_setup else self.read(path)

    def exists(self, path: str) -> bool:
        self.questions["path", path] = None
        return UNKNOWN not in path and (os.path.exists(path) or path in self._state.written)

    def glob(self, pattern: str, folder: str) -> list[str] | None:
        """Return the matches, or None if there are very many."""
        from hdr.shell.globs import expand_glob

        self.questions["glob", f"{folder}\0{pattern}"] = None
        return None if "**" in pattern or UNKNOWN in pattern else expand_glob(pattern, folder, _MAX_MATCHES)

    def find_upwards(self, folder: str, names: tuple[str, ...]) -> ScriptText | None:
        """Return the first of the files in the nearest folder that has one, up to the project's root."""
        while True:
            for name in names:
                if script := self.read(f"{folder}/{name}"):
                    return script
            if folder in (self._state.workspace.root, "/"):
                return None
            folder = os.path.dirname(folder)

    def _read(self, named: str) -> ScriptText | None:
        if UNKNOWN in named:
            return None
        state, path = self._state, real_path(named)
        if path in state.written and path in state.written_texts:
            text = state.written_texts[path].text
            if not text.startswith(UNKNOWN):
                return ScriptText(text[:MAX_BYTES], ScriptLine(path, 1, digest(text)))
        copies = {new: old for old, new in state.backups.items()} | state.aliases
        content = (
            None if self._is_installed(path) or sets_variables(path) else read_start(copies.get(path, path))
        )
        if content is None or b"\0" in content:
            return None
        if len(content) > MAX_BYTES and not path.endswith(".sql"):  # a dump drops its tables at the start
            return None
        text = content.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
        return ScriptText(text, ScriptLine(path, 1, digest(content)))

    def _is_installed(self, path: str) -> bool:
        workspace = self._state.workspace
        if is_under(path, workspace.root):
            return not set(PACKAGE_FOLDERS).isdisjoint(workspace.relative(path).split("/"))
        prefixes = [prefix.replace("~", workspace.home) for prefix in word_list("system_prefixes")]
        return any(is_under(path, prefix) for prefix in prefixes) or "/site-packages/" in path


def read_start(path: str) -> bytes | None:
    """Return at most one byte more than `MAX_BYTES` of a regular file."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError:
        return None


def input_files(command: Command) -> list[str]:
    """Return the files whose text is the command's standard input: `< FILE`, or `cat FILE |`."""
    if command.stdin is not None:
        return []
    return [command.input_file] if command.input_file else printed_files(command.piped_from)


def printed_files(commands: Sequence[Command]) -> list[str]:
    """Return the files whose text these commands print, if they are just one `cat`."""
    sources = [source for source in commands if not source.is_wrapper]
    if len(sources) != 1 or sources[0].name != "cat" or sources[0].remote or not (cwd := sources[0].cwd):
        return []
    return [os.path.join(cwd, word.text) for word in sources[0].words[1:] if word.is_literal]
