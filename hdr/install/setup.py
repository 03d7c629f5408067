"""The steps of `hdr init`, `hdr install` and `hdr uninstall`, and what is left for a person to do."""

import codecs
import os
import re
import shutil
import sys
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from hdr.checks.guarded.close_findings import accept_path
from hdr.harnesses.profile import (
    InstallScope,
    Profile,
    all_profiles,
    profile_of,
    registrations_in,
    seems_to_register_hdr,
)
from hdr.install import settings_entries, shipped
from hdr.install.removal import set_uninstalled
from hdr.install.shipped import shipped_hooks, shipped_plugin
from hdr.install.user_file import UserFile
from hdr.install.versions import installed_version
from hdr.repo import WorkTree, find_root
from hdr.util.errors import HdrError, Refusal
from hdr.util.jsontext import object_at, value_at
from hdr.util.paths import read_bytes
from hdr.util.text import decode_lossy, shell_word
from hdr.workspace import Workspace

# The script of the Harness Decision Records tool, whose files hdr reads.
_ORIGINAL_TOOL = re.compile(r"\bhdr/runner\.py\b")


@dataclass(frozen=True)
class WrittenFile:
    path: str
    action: Literal["created", "updated", "unchanged", "removed"]
    backup: str | None = None  # where a plugin that the user had edited is kept


@dataclass(frozen=True)
class InstallResult:
    harness: str
    scope: InstallScope
    files: list[WrittenFile]
    steps_left: list[str] = field(default_factory=list)  # hdr grants no trust or approval for a person


def is_present(workspace: Workspace, profile: Profile) -> bool:
    """Whether a harness's program is on PATH, or it has a folder in the home directory or the project."""
    facts, search_path = profile.facts, workspace.environ.get("PATH", "")
    return (
        any(shutil.which(program, path=search_path) for program in (facts.name, *facts.programs))
        or os.path.isdir(facts.user_folder(workspace.environ))
        or any(os.path.exists(f"{workspace.root}/{path}") for path in profile.project_signs)
    )


def path_advice(workspace: Workspace) -> str | None:
    """Hooks find hdr without PATH, but an agent that is told to run `hdr restore` does not."""
    if shutil.which("hdr", path=workspace.environ.get("PATH", "")):
        return None
    return (
        "hdr is not on PATH. The hooks find it anyway, but an agent needs it for `hdr restore`. "
        f"Link it into a folder on PATH: ln -s {shell_word(shipped.executable())} ~/.local/bin/hdr"
    )


def uses_shell_prefix(workspace: Workspace, profile: Profile) -> bool:
    if prefix := profile.shell_prefix:
        with suppress(OSError):
            settings = profile.read_settings(profile.facts.user_paths(workspace.environ)[0])
            script = profile.shell_prefix_path(workspace.environ)
            return bool(value_at(settings, "env", prefix.variable) == script)
    return False


def shell_prefix_advice(workspace: Workspace, profile: Profile) -> str:
    """Empty unless the harness needs a shell prefix for the output of failed commands, and has none."""
    facts, prefix = profile.facts, profile.shell_prefix
    if prefix is None or uses_shell_prefix(workspace, profile):
        return ""
    cure = f"hdr install {facts.name} --shell-prefix" if prefix.works_here() else "hdr run -- COMMAND"
    return f"{facts.title} leaves a failed command's output unmasked, and cuts it off. `{cure}` fixes that."


class Installer:
    """Writes and removes the files that register hdr with one harness, for the user or for a project."""

    def __init__(self, workspace: Workspace, harness: str, scope: InstallScope) -> None:
        self._workspace, self._harness, self._scope = workspace, harness, scope
        self._profile = profile = profile_of(harness)
        self.prefix_script = profile.shell_prefix_path(workspace.environ)
        self._local_copy = profile.local_copy if scope == "project" else ""
        # The files that hold the registration.
        self.paths = profile.facts.user_paths(workspace.environ)[:1]
        if scope == "project":
            names = filter(None, (profile.facts.project_files[0], self._local_copy))
            self.paths = [f"{workspace.require_tree().root}/{name}" for name in names]

    @cached_property
    def hdr_path(self) -> str | None:
        """hdr's absolute path, or None if other machines get the file: a project's, or a tracked dotfile."""
        return None if self._scope == "project" or self._is_tracked(self.paths[0]) else shipped.executable()

    def install(self, *, by_person: bool, force: bool = False, shell_prefix: bool = False) -> InstallResult:
        """The hook is tried first, so that no harness is left with one that blocks every call."""
        profile = self._profile
        version = installed_version(self._workspace, profile)
        if version.harm:
            hint = (
                f"Nothing was registered. Upgrade {profile.facts.title} to {profile.oldest_version} or newer."
            )
            raise Refusal(version.harm, hint=hint)
        if not self.hdr_path:
            shipped.link_executable(self._workspace.state, replace=by_person)
        command = shipped.hook_command(self._harness, self.hdr_path)
        if problem := shipped.probe_hook(self._workspace, command):
            raise HdrError(f"the hook `{command}` does not work: {problem}", hint="Nothing was registered.")
        files = self._register(force, shell_prefix)
        set_uninstalled(self._workspace, False)
        if self._scope == "project":
            self._workspace.find_state(create=True)  # so that `hdr uninstall --all` knows the project
        advice = (version.shortfall, shell_prefix_advice(self._workspace, profile))
        return InstallResult(self._harness, self._scope, files, [*self._steps_left(), *filter(None, advice)])

    def registered_paths(self) -> list[str]:
        """The files that `uninstall` would change, or fail on. A person may have moved hdr's entries."""
        if self._profile.uses_plugin:
            return list(filter(os.path.lexists, self.paths))
        facts, root = self._profile.facts, self._workspace.root
        paths = [f"{root}/{name}" for name in facts.project_files]
        if self._scope == "user":
            paths = facts.user_paths(self._workspace.environ)
        return [path for path in paths if path.endswith(".json") and self._holds_hdr(path)]

    def _holds_hdr(self, path: str) -> bool:
        profile = self._profile
        try:
            text = decode_lossy(read_bytes(path))
        except OSError:
            return path in self.paths
        if (settings := profile.parse_settings(text)) is None:
            return seems_to_register_hdr(text)
        has_prefix = bool(self.prefix_script) and self.prefix_script in object_at(settings, "env").values()
        return has_prefix or bool(registrations_in(settings) or profile.hdr_plugin_keys(settings))

    def uninstall(self, *, force: bool) -> InstallResult:
        """The changes are accepted at once, so that they are not blamed on an agent's running call."""
        workspace = self._workspace
        with workspace.tree_state.lock() if workspace.tree else nullcontext():
            files = self._unregister(force)
            if workspace.tree:
                for file in files:
                    accept_path(workspace, file.path)
        return InstallResult(self._harness, self._scope, files)

    def _register(self, force: bool, shell_prefix: bool) -> list[WrittenFile]:
        """Every file is read before any is written. `force` replaces a plugin that the user edited."""
        files, hdr_path = self._open_files(), self.hdr_path
        prefix, script = self._profile.shell_prefix, self.prefix_script
        if shell_prefix and not (prefix and hdr_path):
            facts = next(profile.facts for profile in all_profiles() if profile.shell_prefix)
            raise Refusal(
                f"the shell prefix names a path of this machine in {facts.title}'s own settings",
                hint=f"It needs `hdr install {facts.name} --user`, "
                "and a settings file that Git does not track.",
            )
        if self._profile.uses_plugin:
            return [_write_plugin(files[0], shipped_plugin(self._harness, hdr_path), force)]
        documents = [settings_entries.open_settings(file, self._profile) for file in files]
        written = []
        for file, document in zip(files, documents, strict=True):
            if not registrations_in(document.value) and not file.has_backup:
                file.back_up()
            settings_entries.add_handlers(document, shipped_hooks(self._harness, hdr_path))
            if prefix and (shell_prefix or settings_entries.has_shell_prefix(document, prefix, script)):
                settings_entries.add_shell_prefix(document, prefix, script)
                self._write_prefix_script(prefix.script(sys.executable))
            written.append(_write(file, document.text))
        return written + self._ignore_local_copy() if self._local_copy else written

    def _unregister(self, force: bool) -> list[WrittenFile]:
        """Returns the files that changed. A file is deleted only if hdr made it and nothing else is in it."""
        files = [file for file in self._open_files(*self.registered_paths()) if file.text is not None]
        if self._profile.uses_plugin:
            return [_delete(file, _back_up_if_edited(file, force)) for file in files]
        documents = [settings_entries.open_settings(file, self._profile) for file in files]
        written = []
        for file, document in zip(files, documents, strict=True):
            text_before = document.text
            settings_entries.remove_handlers(document)
            for table, key in self._profile.hdr_plugin_keys(document.value):
                document.remove([table, key] if len(document.value[table]) > 1 else [table])
            prefix = self._profile.shell_prefix
            if prefix and settings_entries.has_shell_prefix(document, prefix, self.prefix_script):
                settings_entries.remove_shell_prefix(document, prefix)
                # A running harness goes on calling the script, so one stays that only runs the command.
                self._write_prefix_script(prefix.script(python=""))
            if document.text != text_before:
                was_made_by_hdr = not file.has_backup and not os.path.islink(file.path)
                is_empty = settings_entries.has_nothing_of_the_user(document)
                written.append(_delete(file) if was_made_by_hdr and is_empty else _write(file, document.text))
        return written + self._stop_ignoring_local_copy() if written and self._local_copy else written

    def _write_prefix_script(self, text: str) -> None:
        UserFile(self.prefix_script, self._workspace.state).write(text, by_installer=True, mode=0o700)

    def _steps_left(self) -> list[str]:
        workspace, profile, written = self._workspace, self._profile, self.paths[0]
        facts, steps = profile.facts, list(profile.steps_left.get(self._scope, ()))
        project_paths = [f"{workspace.root}/{name}" for name in facts.project_files]
        for path in dict.fromkeys(facts.user_paths(workspace.environ) + project_paths):
            with suppress(OSError):
                if key := profile.main_switch_in(profile.read_settings(path)):
                    steps.append(f"{path} turns all hooks off: remove its `{key}`.")
                if _ORIGINAL_TOOL.search(str(profile.read_settings(path).get("hooks"))):
                    steps.append(
                        f"{path} seems to run the Harness Decision Records tool too. "
                        "hdr checks the same records, so you can remove those hooks."
                    )
        if not profile.allows_byte_order_mark and (read_bytes(written) or b"").startswith(codecs.BOM_UTF8):
            problem = f"{facts.title} cannot read {written} while it starts with a byte-order mark"
            steps.append(f"{problem}: save it without one.")
        if not profile.verified_version:
            steps.append(f"hdr is not verified live in {facts.title}: try one refusal first.")
        return steps

    def _open_files(self, *more_paths: str) -> list[UserFile]:
        """Two paths that lead to one file count once."""
        by_target = {os.path.realpath(path): path for path in (*more_paths, *self.paths)}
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


def _write(file: UserFile, text: str, backup: str | None = None) -> WrittenFile:
    if text == file.text:
        return WrittenFile(file.path, "unchanged")
    is_new = file.text is None
    file.write(text, by_installer=True)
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
    if not plugin.text or shipped.is_unedited_plugin(plugin.text):
        return None
    if not force:
        raise Refusal(
            f"{plugin.path} holds changes that hdr did not write",
            hint="`hdr install` and `hdr uninstall` take --force, which sets a copy aside and goes on.",
        )
    plugin.back_up()
    return plugin.backup_path
