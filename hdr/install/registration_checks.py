"""The doctor's checks of hdr's registration in one harness."""

import os
from collections.abc import Iterator
from dataclasses import replace

from hdr.checks.self_protection.hook_settings import hook_loss
from hdr.harnesses.adapter import is_older
from hdr.harnesses.profile import (
    InstallScope,
    Profile,
    RegisteredFile,
    registrations_in,
    seems_to_register_hdr,
)
from hdr.harnesses.shipped_files import PLAIN_COMMAND, earlier_project_commands, updated_handler
from hdr.install import shipped
from hdr.install.diagnoses import Diagnosis, diagnosis_of
from hdr.install.setup import shell_prefix_advice, uses_shell_prefix
from hdr.install.versions import InstalledVersion, installed_version
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

# The keys with which a handler makes the harness refuse a call if the hook fails.
_FAIL_CLOSED_KEYS = ("onFailure", "failClosed")
# Why each hook command failed, or None if it works. It is shared so that no command runs twice.
ProbeResults = dict[str, str | None]


class RegistrationChecks:
    """Whether the registration in one harness is complete, current, trusted and able to run."""

    def __init__(self, workspace: Workspace, profile: Profile, probed: ProbeResults) -> None:
        self._workspace, self._profile, self._probed = workspace, profile, probed
        self._harness, self._title = profile.facts.name, profile.facts.title
        self._shipped = [] if profile.uses_plugin else registrations_in(shipped.shipped_hooks(self._harness))
        self.files = list(self._registered_files())

    def run(self) -> Iterator[Diagnosis]:
        version = installed_version(self._workspace, self._profile)
        for file in self.files:
            yield from self._check_plugin(file) if self._profile.uses_plugin else self._check_settings(file)
            yield from self._check_age(file, version)
        if version.harm:
            oldest = self._profile.oldest_version
            yield diagnosis_of("harmed-version", harm=version.harm, harness=self._harness, oldest=oldest)
        elif version.shortfall:
            yield diagnosis_of("old-version", shortfall=version.shortfall)
        yield from self._check_shell_prefix()
        yield from self._check_switches()
        for problem in self._profile.trust_problems(self._workspace, self.files, version.number):
            yield diagnosis_of(problem.id, harness=self._harness, title=self._title, where=problem.where)
        yield from self._check_subfolder_start()

    def _registered_files(self) -> Iterator[RegisteredFile]:
        workspace, profile = self._workspace, self._profile
        scopes: dict[str, InstallScope] = {
            f"{workspace.root}/{name}": "project" for name in profile.facts.project_files
        }
        scopes[profile.facts.user_paths(workspace.environ)[0]] = "user"
        for path, scope in scopes.items():
            text = _read_text(path)
            settings = profile.parse_settings(text)
            registrations = registrations_in(settings or {})
            if profile.uses_plugin:
                is_registered = os.path.lexists(path)
            elif settings is None:
                is_registered = seems_to_register_hdr(text)
            else:
                is_registered = bool(registrations) or profile.enables_hdr_plugin(settings)
            if is_registered:
                yield RegisteredFile(scope, path, text, registrations)

    def _check_plugin(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        hdr_path = shipped.hdr_path_in_plugin(file.text)
        if not shipped.is_unedited_plugin(file.text):
            yield self._about(file, "edited-plugin")
        elif file.text.replace("\r\n", "\n") != shipped.shipped_plugin(self._harness, hdr_path):
            yield self._about(file, "stale-plugin", fixable=True)
        yield from self._check_command(file, shipped.hook_command(self._harness, hdr_path))

    def _check_settings(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        if self._profile.parse_settings(file.text) is None:
            yield self._about(file, "unreadable")
        elif file.registrations:
            yield from self._check_events(file)
            # The commands of the events differ in how they fail, so the first finding stands for all.
            commands = dict.fromkeys(each.command for each in file.registrations)
            found = [each for command in commands for each in self._check_command(file, command)]
            yield from {each.id: each for each in reversed(found)}.values()

    def _check_events(self, file: RegisteredFile) -> Iterator[Diagnosis]:
        working = {
            each.event: each.handler
            for each in file.registrations
            if (each.matches_every_tool or each.group["matcher"] == ".*")
            and not (each.handler.get("async") or each.handler.get("if"))
        }
        if missing := [each.event for each in self._shipped if each.event not in working]:
            yield self._about(file, "missing-events", fixable=True, events=", ".join(missing))
        for wanted in self._shipped:
            keys = [key for key in _FAIL_CLOSED_KEYS if key in wanted.handler]
            handler = working.get(wanted.event)
            if handler and any(handler.get(key) != wanted.handler[key] for key in keys):
                yield self._about(file, "fails-open", fixable=True, event=wanted.event)

    def _check_age(self, file: RegisteredFile, version: InstalledVersion) -> Iterator[Diagnosis]:
        """What an earlier hdr registered still works, except in a harness that is old too."""
        profile = self._profile
        retired = [each.event for each in file.registrations if each.event in profile.retired_events]
        is_void = any(is_older(version.number, profile.retired_events[event]) for event in retired)
        if is_void:
            yield self._about(file, "unknown-event", fixable=True, version=version.number, event=retired[0])
        elif retired or any(updated_handler(profile, each) for each in file.registrations):
            outdated = self._about(file, "outdated", fixable=True)
            again = " Then approve the changed hooks, as must all who share the file."
            yield replace(outdated, cure=outdated.cure + again) if profile.approves_each_handler else outdated

    def _check_command(self, file: RegisteredFile, command: str) -> Iterator[Diagnosis]:
        # Anybody can write a repository's settings, and the doctor must not become a way to run them.
        if file.scope == "project" and not self._starts_only_hdr(command):
            yield self._about(file, "not-probed")
            return
        if command not in self._probed:
            self._probed[command] = shipped.probe_hook(self._workspace, command)
        if failure := self._probed[command]:
            yield self._about(file, "broken-hook", fixable=True, failure=failure)

    def _starts_only_hdr(self, command: str) -> bool:
        if command in (*earlier_project_commands(self._profile), *[each.command for each in self._shipped]):
            return True
        plain = PLAIN_COMMAND.fullmatch(command)
        if plain is None:
            return False
        program = os.path.abspath(os.path.join("/", plain[1].strip("'")))
        return not is_under(program, self._workspace.root)

    def _check_shell_prefix(self) -> Iterator[Diagnosis]:
        workspace, profile = self._workspace, self._profile
        if advice := shell_prefix_advice(workspace, profile):
            yield diagnosis_of("no-shell-prefix", advice=advice)
        elif profile.shell_prefix and uses_shell_prefix(workspace, profile):
            path = profile.shell_prefix_path(workspace.environ)
            script = RegisteredFile("user", path, _read_text(path), [])
            if not os.access(path, os.X_OK):
                yield self._about(script, "missing-shell-prefix", fixable=True)
            elif not os.access(profile.shell_prefix.python_in(script.text), os.X_OK):
                yield self._about(script, "stale-shell-prefix", fixable=True)

    def _check_switches(self) -> Iterator[Diagnosis]:
        workspace, facts = self._workspace, self._profile.facts
        names = (*facts.project_files, *facts.project_switch_files)
        paths = [f"{workspace.root}/{name}" for name in names] + facts.user_paths(workspace.environ)
        for path in filter(os.path.isfile, dict.fromkeys(paths)):
            # Compared with no file at all, any loss comes from a setting that this file has.
            content = _read_text(path).encode()
            if loss := hook_loss(workspace, self._harness, path, None, content, by_installer=True):
                where = ("" if loss.hooks_still_run else "Hooks are disabled in ") + workspace.relative(path)
                found = diagnosis_of("hooks-disabled", where=where, loss=loss.message)
                yield replace(found, is_problem=not loss.hooks_still_run)

    def _check_subfolder_start(self) -> Iterator[Diagnosis]:
        workspace, local_copy = self._workspace, self._profile.local_copy
        is_covered = any(
            file.scope == "user" or file.path == f"{workspace.root}/{local_copy}" for file in self.files
        )
        if not (is_covered or self._profile.reads_project_from_subfolder):
            # The cure is the project's local copy if the harness has one, and else the user's registration.
            file = self.files[0]._replace(scope="project" if local_copy else "user")
            diagnosis = self._about(file, "subdirectory", fixable=bool(local_copy))
            yield replace(diagnosis, is_problem=workspace.cwd != workspace.root)

    def _about(self, file: RegisteredFile, id: str, *, fixable: bool = False, **values: str) -> Diagnosis:
        values |= {"harness": self._harness, "title": self._title, "scope": file.scope}
        diagnosis = diagnosis_of(id, path=self._workspace.relative(file.path), **values)
        return replace(diagnosis, reinstall=file.scope if fixable else None)


def _read_text(path: str) -> str:
    try:
        return (read_bytes(path) or b"").decode(errors="replace")
    except OSError:
        return ""
