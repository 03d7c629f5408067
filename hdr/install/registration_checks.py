"""The doctor's checks of one harness: is its registration complete, current, trusted and able to run?"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from hdr.checks.self_protection.hook_settings import hook_loss
from hdr.harnesses.profile import InstallScope, Profile, RegisteredFile, registrations_in
from hdr.harnesses.registry import project_settings, user_settings
from hdr.install import shipped
from hdr.install.register import Installer
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

# The keys with which a handler makes the harness refuse a call if the hook fails.
_FAIL_CLOSED_KEYS = ("onFailure", "failClosed")
# Why each hook command failed, or None if it works. It is shared so that no command runs twice.
ProbeResults = dict[str, str | None]


@dataclass(frozen=True)
class Diagnosis:
    id: str
    message: str
    cure: str
    is_problem: bool = True  # otherwise only a note
    reinstall: InstallScope | None = None  # the registration that `--fix` writes again


class RegistrationChecks:
    def __init__(self, workspace: Workspace, profile: Profile, probed: ProbeResults) -> None:
        self._workspace, self._profile, self._probed = workspace, profile, probed
        self._harness, self._title = profile.facts.name, profile.facts.title
        self._shipped = [] if profile.uses_plugin else registrations_in(shipped.shipped_hooks(self._harness))
        self.files = list(self._registered_files())

    def run(self) -> Iterator[Diagnosis]:
        for file in self.files:
            yield from self._check_plugin(file) if self._profile.uses_plugin else self._check_settings(file)
        yield from self._check_switches()
        yield from (Diagnosis(*each) for each in self._profile.trust_problems(self._workspace, self.files))
        yield from self._check_subfolder_start()

    def _registered_files(self) -> Iterator[RegisteredFile]:
        workspace, profile = self._workspace, self._profile
        scopes: dict[str, InstallScope] = {
            f"{workspace.root}/{name}": "project" for name in profile.facts.project_files
        }
        scopes |= dict.fromkeys(Installer(workspace, self._harness, "user").paths, "user")
        for path, scope in scopes.items():
            text = _read_text(path)
            settings = profile.parse_settings(text)
            registrations = registrations_in(settings or {})
            if profile.uses_plugin:
                is_registered = os.path.lexists(path)
            elif settings is None:
                is_registered = "hdr" in text and " hook " in text
            else:
                is_registered = bool(registrations) or profile.enables_hdr_plugin(settings)
            if is_registered:
                yield RegisteredFile(scope, path, text, registrations)

    def _check_plugin(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        hdr_path = shipped.hdr_path_in_plugin(file.text)
        if not shipped.is_unedited_plugin(file.text):
            message = f"{self._workspace.relative(file.path)}: the plugin is not as hdr wrote it."
            cure = f"Run `hdr install {self._harness} --{file.scope} --force`."
            yield Diagnosis("edited-plugin", message, cure)
        elif file.text.replace("\r\n", "\n") != shipped.shipped_plugin(self._harness, hdr_path):
            yield self._fixable(file, "stale-plugin", "the plugin is stale: another version of hdr wrote it")
        yield from self._check_command(file, shipped.hook_command(self._harness, hdr_path))

    def _check_settings(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        if self._profile.parse_settings(file.text) is None:
            message = (
                f"{self._title} cannot read {self._workspace.relative(file.path)}, so it skips the hooks."
            )
            cure = f"`hdr install {self._harness} --{file.scope}` names the mistake."
            yield Diagnosis("unreadable", message, cure)
        elif file.registrations:
            yield from self._check_events(file)
            for command in dict.fromkeys(each.command for each in file.registrations):
                yield from self._check_command(file, command)

    def _check_events(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        working = {
            each.event: each.handler
            for each in file.registrations
            if (each.matches_every_tool or each.group["matcher"] == ".*")
            and not (each.handler.get("async") or each.handler.get("if"))
        }
        if missing := [each.event for each in self._shipped if each.event not in working]:
            yield self._fixable(file, "missing-events", f"hdr does not get every {', '.join(missing)} event")
        for wanted in self._shipped:
            keys = [key for key in _FAIL_CLOSED_KEYS if key in wanted.handler]
            handler = working.get(wanted.event)
            if handler and any(handler.get(key) != wanted.handler[key] for key in keys):
                yield self._fixable(file, "fails-open", f"a {wanted.event} call would run if the hook failed")

    def _check_command(self, file: RegisteredFile, command: str) -> Iterator[Diagnosis]:
        # Anybody can write a repository's settings, and the doctor must not become a way to run them.
        if file.scope == "project" and not self._starts_only_hdr(command):
            path = self._workspace.relative(file.path)
            message = f"{path} starts hdr in a way of its own, which the doctor does not run."
            yield Diagnosis("not-probed", message, "Try one refusal in the harness.", is_problem=False)
            return
        if command not in self._probed:
            self._probed[command] = shipped.probe_hook(self._workspace, command)
        if failure := self._probed[command]:
            yield self._fixable(
                file, "broken-hook", f"the hook's executable is missing or broken ({failure})"
            )

    def _starts_only_hdr(self, command: str) -> bool:
        if command in (shipped.hook_command(self._harness, None), *[each.command for each in self._shipped]):
            return True
        plain = re.fullmatch(r"(hdr|/[\w./-]*/hdr|'/[^']*/hdr') hook[\w =-]*", command)
        if plain is None:
            return False
        program = os.path.abspath(os.path.join("/", plain[1].strip("'")))
        return not is_under(program, self._workspace.root)

    def _check_switches(self) -> Iterator[Diagnosis]:
        workspace = self._workspace
        harness_of = {f"{workspace.root}/{name}": harness for name, harness in project_settings().items()}
        for path, harness in (harness_of | user_settings(workspace.environ)).items():
            if harness != self._harness or not os.path.isfile(path):
                continue
            # Compared with no file at all, any loss comes from a setting that this file has.
            if loss := hook_loss(
                workspace, harness, path, None, _read_text(path).encode(), by_installer=True
            ):
                opening = "" if loss.hooks_still_run else "Hooks are disabled in "
                message = f"{opening}{workspace.relative(path)}: {loss.message}."
                yield Diagnosis("hooks-disabled", message, "Remove that setting.", not loss.hooks_still_run)

    def _check_subfolder_start(self) -> Iterator[Diagnosis]:
        workspace, local_copy = self._workspace, self._profile.local_copy
        is_covered = any(
            file.scope == "user" or file.path == f"{workspace.root}/{local_copy}" for file in self.files
        )
        if not (is_covered or self._profile.reads_project_from_subfolder):
            message = (
                f"Started in a subdirectory, {self._title} skips {workspace.relative(self.files[0].path)}."
            )
            cure = f"Run `hdr install {self._harness} --{'project' if local_copy else 'user'}`."
            in_subfolder = workspace.cwd != workspace.root
            yield Diagnosis("subdirectory", message, cure, in_subfolder, "project" if local_copy else None)

    def _fixable(self, file: RegisteredFile, id: str, message: str) -> Diagnosis:
        cure = f"Run `hdr install {self._harness} --{file.scope}`."
        return Diagnosis(id, f"{self._workspace.relative(file.path)}: {message}.", cure, reinstall=file.scope)


def _read_text(path: str) -> str:
    try:
        return (read_bytes(path) or b"").decode(errors="replace")
    except OSError:
        return ""
