"""Looks for secrets in the files and folders that a command uploads."""

import os
from collections.abc import Iterator, Sequence

from hdr.effects.invocation import Invocation
from hdr.path_kinds import TOOL_FOLDERS, is_dotenv
from hdr.secrets.leaks import PUBLISH_ACTION, content_to_scan, describe, leaks_in
from hdr.shell.globs import matches
from hdr.shell.model import Command
from hdr.shell.options import parse_options
from hdr.util.paths import relative

# These pass on only a part of a file, and which part is not known.
_SELECTING_HANDLERS = ("text.plan_search", "text.plan_query")
_MAX_FILES = 5000
_MAX_BYTES = 32 << 20


def plan_uploaded_files(invocation: Invocation, readers: Sequence[Command]) -> None:
    """`readers` are the command and those that feed it."""
    state, workspace = invocation.state, invocation.state.workspace
    written = {
        e.path: e.edit.content for e in state.effects if e.kind == "write" and e.edit and e.edit.content
    }
    bytes_left = _MAX_BYTES
    for reader in [reader for reader in readers if reader.entry.handler not in _SELECTING_HANDLERS]:
        for path in [read.path for read in state.reads.get(reader, ()) if read.path]:
            for file in _files_in(path, _exclusions(reader)) if os.path.isdir(path) else [path]:
                # The rule on dotenv files already judges one that is named.
                if bytes_left < 0 or (file == path and is_dotenv(file)):
                    continue
                content = written[file].encode(errors="replace") if file in written else content_to_scan(file)
                bytes_left -= len(content)
                if leaks := leaks_in(workspace.relative(file), content, workspace):
                    invocation.add_action(
                        PUBLISH_ACTION, describe(workspace.relative(file), leaks)
                    ).path = file


def _exclusions(command: Command) -> list[str]:
    options = parse_options(command.words[1:], "--exclude --exclude-from --filter")
    patterns = [word.text for word in options.values("--exclude")]
    files = [word.text for word in options.values("--exclude-from")]
    for rule, _, text in [
        word.text.replace("_", " ", word.text[1:2] == "_").partition(" ")
        for word in options.values("--filter")
    ]:
        patterns += [text] if rule in ("-", "exclude") else []
        files += [text] if rule in (":-", "dir-merge,-") else []
    for name in files:
        patterns += (
            content_to_scan(os.path.join(command.cwd or "/", name)).decode(errors="replace").splitlines()
        )
    return [pattern.strip().removeprefix("./").strip("/") for pattern in patterns if "\0" not in pattern]


def _files_in(root: str, excluded: list[str]) -> Iterator[str]:
    def is_sent(folder: str, name: str) -> bool:
        inner = relative(f"{folder}/{name}", root)
        return not any(matches(pattern, name) or matches(pattern, inner) for pattern in excluded)

    count = 0
    for folder, folders, names in os.walk(root):
        folders[:] = sorted([name for name in folders if name not in TOOL_FOLDERS and is_sent(folder, name)])
        yield from [f"{folder}/{name}" for name in sorted(names) if is_sent(folder, name)]
        if (count := count + len(names)) > _MAX_FILES:
            return
