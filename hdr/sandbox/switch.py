"""Turns one harness's sandbox on and off for a project. A record in hdr's state says what was changed."""

import os
from functools import cached_property
from typing import TypedDict

from hdr.checks.guarded.close_findings import accept_path
from hdr.harnesses.sandbox import Confinement, HarnessSandbox, SandboxPlan, SettingValues
from hdr.install.user_file import UserFile
from hdr.sandbox.confinement import create_package_caches
from hdr.sandbox.settings_values import add_values, has_values, open_settings, remove_values
from hdr.state.home import SANDBOX_FOLDER, digest
from hdr.util.jsontext import Json
from hdr.util.paths import read_bytes, write_atomically
from hdr.workspace import Workspace


class SandboxRecord(TypedDict):
    original: str | None  # the settings file's text without hdr's values; None if there was no file
    written: str  # a digest of its text with them
    values: list[tuple[list[str], Json]]


class SandboxSwitch:
    def __init__(self, workspace: Workspace, sandbox: HarnessSandbox) -> None:
        self.workspace, self.sandbox = workspace, sandbox
        self.harness, self.title = sandbox.profile.facts.name, sandbox.profile.facts.title
        self.path = f"{workspace.require_tree().root}/{sandbox.file}"
        self._records = workspace.tree_state / SANDBOX_FOLDER
        self._record: SandboxRecord | None = self._records.read(self.harness)

    @property
    def is_on(self) -> bool:
        return self._record is not None

    def plan(self, confinement: Confinement) -> SandboxPlan:
        """Raises `HdrError` if the sandbox cannot be turned on. It changes nothing."""
        settings = open_settings(self.path, self._original)
        plan = self.sandbox.plan(self.workspace, confinement, settings.value)
        add_values(settings, plan.values, self.path)
        return plan

    def is_current(self, plan: SandboxPlan) -> bool:
        """Whether the settings are what `turn_on` would write now."""
        has_files = all(read_bytes(path) == text.encode() for path, text in plan.files.items())
        present = open_settings(self.path, self._file.text).value
        return has_files and self._values == plan.values and has_values(present, plan.values)

    def turn_on(self, plan: SandboxPlan) -> None:
        settings = open_settings(self.path, self._original)
        add_values(settings, plan.values, self.path)
        values = [(list(keys), value) for keys, value in plan.values.items()]
        record = SandboxRecord(original=self._original, written=digest(settings.text), values=values)
        if plan.adds_places:
            create_package_caches(self.workspace)
        with self.workspace.tree_state.lock():
            for path, text in plan.files.items():
                write_atomically(path, text.encode())
            # The record comes first, so that no failure leaves settings which `off` does not know of.
            self._records.write(self.harness, record)
            try:
                self._file.write(settings.text)
            except BaseException:
                self._put_back_record()
                raise
            accept_path(self.workspace, self.path)

    def turn_off(self) -> None:
        original = self._original
        with self.workspace.tree_state.lock():
            if original is not None:
                self._file.write(original)
            elif os.path.lexists(self.path):
                self._file.delete()
            self._records.remove(self.harness)
            accept_path(self.workspace, self.path)

    def _put_back_record(self) -> None:
        if self._record:
            self._records.write(self.harness, self._record)
        else:
            self._records.remove(self.harness)

    @cached_property
    def _file(self) -> UserFile:
        return UserFile(self.path, self.workspace.state)

    @property
    def _values(self) -> SettingValues:
        return {tuple(keys): value for keys, value in self._record["values"]} if self._record else {}

    @cached_property
    def _original(self) -> str | None:
        """The file's text without hdr's values. A harness adds to it too, as when a person allows a tool."""
        text, record = self._file.text, self._record
        if record is None or text is None:
            return text
        if digest(text) == record["written"]:
            return record["original"]
        settings = open_settings(self.path, text)
        remove_values(settings, self._values, open_settings(self.path, record["original"]).value)
        return settings.text
