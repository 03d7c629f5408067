"""Registers hdr with one harness for the user or for a project, and removes it again."""

import os
from dataclasses import dataclass
from typing import Literal

from hdr.harnesses.registration import project_files, registrations, user_folder
from hdr.install import plugin, settings, shellprefix
from hdr.install.files import UserFile
from hdr.install.shipped import PLUGIN_HARNESSES, executable, wanted_hooks, wanted_plugin
from hdr.repo import WorkTree, find_root
from hdr.util.errors import Refusal
from hdr.workspace import Workspace

Scope = Literal["user", "project"]
Action = Literal["created", "updated", "unchanged", "removed"]

_USER_FILES = {
    "claude": "settings.json",
    "codex": "hooks.json",
    "opencode": "plugins/hdr.ts",
    "pi": "extensions/hdr.ts",
    "gemini": "settings.json",
    "cursor": "hooks.json",
    "copilot": "hooks/hdr.json",
}
CLAUDE_LOCAL = ".claude/settings.local.json"


@dataclass(frozen=True)
class Outcome:
    path: str
    action: Action
    backup: str | None = None  # where a plugin that the user had edited is kept


def targets(workspace: Workspace, harness: str, scope: Scope) -> list[str]:
    """The files that hold the registration."""
    if scope == "user":
        return [f"{user_folder(harness, workspace.environ)}/{_USER_FILES[harness]}"]
    root = workspace.require_tree().root
    # Started in a subdirectory, Claude Code reads only the local file. It runs equal commands once.
    names = [project_files(harness)[0], *([CLAUDE_LOCAL] if harness == "claude" else [])]
    return [f"{root}/{name}" for name in names]


def pinned_path(workspace: Workspace, scope: Scope, path: str) -> str | None:
    """hdr's absolute path, or None for a file that other machines get: a project's, or tracked dotfiles."""
    return None if scope == "project" or _is_tracked(workspace, os.path.realpath(path)) else executable()


def install(
    workspace: Workspace, harness: str, scope: Scope, *, force: bool = False, shell_prefix: bool = False
) -> list[Outcome]:
    """Every file is read before any is written. `force` replaces a plugin that the user edited."""
    files = _open(workspace, harness, scope)
    if shell_prefix and not (harness == "claude" and pinned_path(workspace, scope, files[0].path)):
        raise Refusal(
            "the shell prefix names a path of this machine in Claude Code's own settings",
            hint="It needs `hdr install claude --user`, and a settings file that Git does not track.",
        )
    if harness in PLUGIN_HARNESSES:
        source = wanted_plugin(harness, pinned_path(workspace, scope, files[0].path))
        return [_write_plugin(files[0], plugin.stamped(source), force)]
    documents = [settings.read_settings(file, harness) for file in files]
    outcomes = []
    for file, document in zip(files, documents, strict=True):
        if not registrations(document.value) and not file.has_backup:
            file.back_up()
        settings.add_handlers(document, wanted_hooks(harness, pinned_path(workspace, scope, file.path)))
        if shell_prefix or shellprefix.is_set(workspace, document):
            shellprefix.add(workspace, document)
        outcomes.append(_write(file, document.text))
    if (harness, scope) == ("claude", "project"):
        outcomes += _ignore_local_settings(workspace)
    return outcomes


def uninstall(workspace: Workspace, harness: str, scope: Scope, *, force: bool = False) -> list[Outcome]:
    """The files that changed. A file goes only if hdr made it and nothing else is in it."""
    files = [file for file in _open(workspace, harness, scope) if file.text is not None]
    if harness in PLUGIN_HARNESSES:
        return [_remove_plugin(file, force) for file in files]
    documents = [settings.read_settings(file, harness) for file in files]
    outcomes = []
    for file, document in zip(files, documents, strict=True):
        if not registrations(document.value) and not shellprefix.is_set(workspace, document):
            continue
        settings.remove_handlers(document)
        shellprefix.remove(workspace, document)
        if settings.is_bare(document) and not file.has_backup and not os.path.islink(file.path):
            file.delete()
            outcomes.append(Outcome(file.path, "removed"))
        else:
            outcomes.append(_write(file, document.text))
    if outcomes and (harness, scope) == ("claude", "project"):
        outcomes += _forget_local_settings(workspace)
    return outcomes


def _open(workspace: Workspace, harness: str, scope: Scope) -> list[UserFile]:
    by_target = {os.path.realpath(path): path for path in targets(workspace, harness, scope)}
    return [_user_file(workspace, path) for path in by_target.values()]


def _user_file(workspace: Workspace, path: str) -> UserFile:
    return UserFile(path, workspace.state.home / "backups")


def _write(file: UserFile, text: str) -> Outcome:
    if text == file.text:
        return Outcome(file.path, "unchanged")
    action: Action = "created" if file.text is None else "updated"
    file.write(text)
    return Outcome(file.path, action)


def _write_plugin(file: UserFile, text: str, force: bool) -> Outcome:
    if (file.text or "").replace("\r\n", "\n") == text:
        return Outcome(file.path, "unchanged")
    backup = _save_if_edited(file, force)
    return Outcome(file.path, _write(file, text).action, backup)


def _remove_plugin(file: UserFile, force: bool) -> Outcome:
    backup = _save_if_edited(file, force)
    file.delete()
    return Outcome(file.path, "removed", backup)


def _save_if_edited(file: UserFile, force: bool) -> str | None:
    if not file.text or plugin.is_unedited(file.text):
        return None
    if not force:
        raise Refusal(
            f"{file.path} holds changes that hdr did not write",
            hint="`hdr install` and `hdr uninstall` take --force, which sets a copy aside and goes on.",
        )
    file.back_up()
    return file.backup_path


def _is_tracked(workspace: Workspace, path: str) -> bool:
    root = find_root(os.path.dirname(path)) if os.path.exists(path) else None
    return bool(root and WorkTree(root, workspace.environ).try_git("ls-files", "--", path))


_IGNORE_LINE = os.path.basename(CLAUDE_LOCAL) + "\n"


def _ignore_local_settings(workspace: Workspace) -> list[Outcome]:
    """Claude Code keeps personal choices in that file, and has Git ignore it only when it makes it itself."""
    folder = os.path.realpath(f"{workspace.root}/.claude")
    is_ignored = workspace.require_tree().try_git("check-ignore", "--no-index", CLAUDE_LOCAL) is not None
    if is_ignored or folder != f"{workspace.root}/.claude":
        return []
    file = _user_file(workspace, f"{folder}/.gitignore")
    text = file.text or ""
    return [_write(file, text + ("\n" if text and not text.endswith("\n") else "") + _IGNORE_LINE)]


def _forget_local_settings(workspace: Workspace) -> list[Outcome]:
    file = _user_file(workspace, f"{workspace.root}/.claude/.gitignore")
    if file.text != _IGNORE_LINE or os.path.lexists(f"{workspace.root}/{CLAUDE_LOCAL}"):
        return []
    file.delete()
    return [Outcome(file.path, "removed")]
