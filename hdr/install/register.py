"""Writes and removes the files that register hdr with one harness, for the user or for a project."""

import os
from dataclasses import dataclass
from typing import Literal

from hdr.harnesses.profile import InstallScope, Profile, registrations_in
from hdr.harnesses.registry import all_profiles, profile_of
from hdr.install import settings_entries
from hdr.install.shipped import executable, is_unedited_plugin, shipped_hooks, shipped_plugin
from hdr.install.user_file import UserFile
from hdr.repo import WorkTree, find_root
from hdr.util.errors import Refusal
from hdr.workspace import Workspace


@dataclass(frozen=True)
class WrittenFile:
    path: str
    action: Literal["created", "updated", "unchanged", "removed"]
    backup: str | None = None  # where a plugin that the user had edited is kept


class Installer:
    def __init__(self, workspace: Workspace, harness: str, scope: InstallScope) -> None:
        self._workspace, self._harness, self._scope = workspace, harness, scope
        self._profile = profile = profile_of(harness)
        self._user_folder = profile.facts.user_folder(workspace.environ)
        self._local_copy = profile.local_copy if scope == "project" else ""
        # The files that hold the registration.
        if scope == "user":
            self.paths = [f"{self._user_folder}/{profile.facts.user_files[0]}"]
        else:
            root = workspace.require_tree().root
            self.paths = [
                f"{root}/{name}" for name in (profile.facts.project_files[0], self._local_copy) if name
            ]

    def hdr_path(self) -> str | None:
        """hdr's absolute path, or None if other machines get the file: a project's, or a tracked dotfile."""
        return None if self._scope == "project" or self._is_tracked(self.paths[0]) else executable()

    def install(self, *, force: bool = False, shell_prefix: bool = False) -> list[WrittenFile]:
        """Every file is read before any is written. `force` replaces a plugin that the user edited."""
        files, hdr_path, prefix = self._open_files(), self.hdr_path(), self._profile.shell_prefix
        if shell_prefix and not (prefix and hdr_path):
            raise _shell_prefix_refusal(next(each for each in all_profiles() if each.shell_prefix))
        if self._profile.uses_plugin:
            return [_write_plugin(files[0], shipped_plugin(self._harness, hdr_path), force)]
        documents = [settings_entries.open_settings(file, self._profile) for file in files]
        written = []
        for file, document in zip(files, documents, strict=True):
            if not registrations_in(document.value) and not file.has_backup:
                file.back_up()
            settings_entries.add_handlers(document, shipped_hooks(self._harness, hdr_path))
            if prefix:
                script = f"{self._user_folder}/{prefix.file_name}"
                if shell_prefix or settings_entries.has_shell_prefix(document, prefix, script):
                    settings_entries.add_shell_prefix(document, prefix, script)
            written.append(_write(file, document.text))
        return written + self._ignore_local_copy() if self._local_copy else written

    def uninstall(self, *, force: bool = False) -> list[WrittenFile]:
        """Returns the files that changed. A file is deleted only if hdr made it and nothing else is in it."""
        files = [file for file in self._open_files() if file.text is not None]
        if self._profile.uses_plugin:
            return [_delete(file, _back_up_if_edited(file, force)) for file in files]
        documents = [settings_entries.open_settings(file, self._profile) for file in files]
        written = []
        for file, document in zip(files, documents, strict=True):
            text_before = document.text
            settings_entries.remove_handlers(document)
            if prefix := self._profile.shell_prefix:
                script = f"{self._user_folder}/{prefix.file_name}"
                if settings_entries.has_shell_prefix(document, prefix, script):
                    settings_entries.remove_shell_prefix(document, prefix, script)
            if document.text != text_before:
                was_made_by_hdr = not file.has_backup and not os.path.islink(file.path)
                is_empty = settings_entries.has_nothing_of_the_user(document)
                written.append(_delete(file) if was_made_by_hdr and is_empty else _write(file, document.text))
        return written + self._stop_ignoring_local_copy() if written and self._local_copy else written

    def _open_files(self) -> list[UserFile]:
        """Two paths that lead to one file count once."""
        by_target = {os.path.realpath(path): path for path in self.paths}
        return [UserFile(path, self._workspace.state) for path in by_target.values()]

    def _is_tracked(self, path: str) -> bool:
        path = os.path.realpath(path)
        root = find_root(os.path.dirname(path)) if os.path.exists(path) else None
        return bool(root and WorkTree(root, self._workspace.environ).try_git("ls-files", "--", path))

    def _ignore_local_copy(self) -> list[WrittenFile]:
        """It holds personal choices, and the harness has Git ignore it only if it makes the file itself."""
        folder, name = os.path.split(self.paths[-1])
        ignored = self._workspace.require_tree().try_git("check-ignore", "--no-index", self._local_copy)
        if ignored is not None or os.path.realpath(folder) != folder:
            return []
        file = UserFile(f"{folder}/.gitignore", self._workspace.state)
        earlier_lines = file.text.removesuffix("\n") + "\n" if file.text else ""
        return [_write(file, f"{earlier_lines}{name}\n")]

    def _stop_ignoring_local_copy(self) -> list[WrittenFile]:
        folder, name = os.path.split(self.paths[-1])
        file = UserFile(f"{folder}/.gitignore", self._workspace.state)
        return [_delete(file)] if file.text == f"{name}\n" and not os.path.lexists(self.paths[-1]) else []


def _shell_prefix_refusal(supported: Profile) -> Refusal:
    return Refusal(
        f"the shell prefix names a path of this machine in {supported.facts.title}'s own settings",
        hint=f"It needs `hdr install {supported.facts.name} --user`, "
        "and a settings file that Git does not track.",
    )


def _write(file: UserFile, text: str, backup: str | None = None) -> WrittenFile:
    if text == file.text:
        return WrittenFile(file.path, "unchanged")
    is_new = file.text is None
    file.write(text)
    return WrittenFile(file.path, "created" if is_new else "updated", backup)


def _delete(file: UserFile, backup: str | None = None) -> WrittenFile:
    file.delete()
    return WrittenFile(file.path, "removed", backup)


def _write_plugin(file: UserFile, text: str, force: bool) -> WrittenFile:
    if (file.text or "").replace("\r\n", "\n") == text:
        return WrittenFile(file.path, "unchanged")
    return _write(file, text, _back_up_if_edited(file, force))


def _back_up_if_edited(plugin: UserFile, force: bool) -> str | None:
    """Returns the path of the backup. Without `force`, an edited plugin is an error."""
    if not plugin.text or is_unedited_plugin(plugin.text):
        return None
    if not force:
        raise Refusal(
            f"{plugin.path} holds changes that hdr did not write",
            hint="`hdr install` and `hdr uninstall` take --force, which sets a copy aside and goes on.",
        )
    plugin.back_up()
    return plugin.backup_path
