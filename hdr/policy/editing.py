"""Adds a waiver or an item of `extends` to a policy file, and keeps the rest of its text as it is."""

import datetime
import os
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import tomlkit
from tomlkit.items import AoT, Array

from hdr.gate.matchers import has_no_paths
from hdr.policy.active import acceptance_of
from hdr.policy.compile import compile_policy
from hdr.policy.problems import suggestion
from hdr.policy.resolve import accepted_sources, store_accepted
from hdr.policy.sources import Sources, project_policy_path, read_sources, user_policy_path
from hdr.state.home import ADMIN_POLICY
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import write_atomically
from hdr.util.text import decode
from hdr.workspace import Workspace

_BOM_ENCODINGS = {BOM_UTF8: "utf-8", BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class NewWaiver:
    rule: str
    justification: str
    paths: list[str]
    commands: list[str]
    expires: datetime.date | None


def add_waiver(workspace: Workspace, waiver: NewWaiver, *, for_user: bool) -> str:
    """Writes it to the user's or the project's policy, accepts it and nothing else, and returns the path."""
    on_disk = read_sources(workspace)
    before = compile_policy(on_disk, trusted=False)
    rules = {rule.id: rule for rule in before.rules}
    if waiver.rule not in rules:
        cause = f"no rule has the id `{waiver.rule}`{suggestion(waiver.rule, rules)}"
        raise HdrError(cause, hint="`hdr explain` lists the rules in force.")
    if rules[waiver.rule].is_core:
        raise Refusal(f"{waiver.rule} belongs to the core pack, whose rules cannot be waived")
    if any(rule.id == waiver.rule and rule.is_set_by_admin for rule in before.rules):
        raise Refusal(f"{waiver.rule} is set by the administrator, so only {ADMIN_POLICY} can waive it")
    if waiver.paths and has_no_paths(rules[waiver.rule]):
        cause = f"{waiver.rule} is about commands and not about files, so no path would lift it"
        raise HdrError(cause, hint="Narrow the waiver with --command instead.")
    edited = _with_waiver(on_disk, waiver, for_user)
    compile_policy(edited)  # raises before anything is written
    acceptance = acceptance_of(workspace, on_disk)
    stored = accepted_sources(on_disk, acceptance)
    if stored.project is None:  # hdr sees the project's policy for the first time
        decisions = stored.decisions or on_disk.decisions
        stored = stored.with_project((on_disk.project, decisions, on_disk.extended))
    # Add the waiver to the accepted text separately, so that other edits to the file stay unaccepted.
    accepted = _with_waiver(stored, waiver, for_user)
    only_waiver = _with_waiver(Sources(stored.user, user_file=on_disk.user_file), waiver, for_user)
    path = user_policy_path(workspace) if for_user else project_policy_path(workspace)
    acceptance.trust(compile_policy(only_waiver, trusted=False).waiting)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(os.path.realpath(path), (edited.user if for_user else edited.project) or b"")
    store_accepted(accepted, acceptance)
    if (pinned := acceptance.pinned()) and not for_user:
        with suppress(ValueError):  # a version that does not load does not apply anyway
            acceptance.pin((_append_waiver(pinned[0], waiver), *pinned[1:]))
    if (carried := acceptance.carried()) and not for_user:
        acceptance.carry((_append_waiver(carried[0], waiver), *carried[1:]), acceptance.carrying_sessions())
    workspace.cached_policy = None
    return path


def _with_waiver(sources: Sources, waiver: NewWaiver, for_user: bool) -> Sources:
    project = sources.project if for_user else _append_waiver(sources.project, waiver)
    edited = sources.with_project((project, sources.decisions, sources.extended))
    edited.user = _append_waiver(sources.user, waiver) if for_user else sources.user
    return edited


def with_extends(raw: bytes | None, name: str) -> bytes:
    """The file with one more item in `extends`."""

    def edit(text: str) -> str:
        document = tomlkit.parse(text)
        key = next((key for key in document if key.lower() == "extends"), None)
        if key is None:
            # tomlkit would put it below the comments that follow `version`, away from the top.
            line = tomlkit.dumps({"extends": [name]})
            return re.sub(
                r"""(?im)^[ \t]*["']?version\b.*\n?""", lambda m: f"{m[0].rstrip()}\n{line}", text, count=1
            )
        if isinstance(names := document.item(key), Array):
            names.append(name)
        else:
            document[key] = [names, name]
        return tomlkit.dumps(document)

    return _edited(raw, edit)


def _append_waiver(raw: bytes | None, waiver: NewWaiver) -> bytes:
    fields = {"rule": waiver.rule, "paths": waiver.paths, "commands": waiver.commands}
    entry = {**fields, "justification": waiver.justification, "expires": waiver.expires}
    entry = {key: value for key, value in entry.items() if value}

    def edit(text: str) -> str:
        document = tomlkit.parse(text)
        key = next((key for key in document if key.lower() == "waiver"), "waiver")
        if key in document and not isinstance(existing := document.item(key), AoT):
            inline = tomlkit.inline_table()
            inline.update(entry)
            existing.append(inline)  # type: ignore[union-attr]
            return tomlkit.dumps(document)
        return text.rstrip("\n") + "\n\n" + tomlkit.dumps({key: [entry]})

    return _edited(raw, edit)


def _edited(raw: bytes | None, edit: Callable[[str], str]) -> bytes:
    """The file after an edit of its text. It keeps its encoding and its line endings."""
    raw = raw or b"version = 1\n"
    text = decode(raw)
    newline = "\r\n" if "\r\n" in text else "\n"
    text = edit(text.replace("\r\n", "\n").replace("\r", "\n"))
    bom = next((bom for bom in _BOM_ENCODINGS if raw.startswith(bom)), b"")
    return bom + text.replace("\n", newline).encode(_BOM_ENCODINGS.get(bom, "utf-8"))
