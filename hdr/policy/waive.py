"""Adds a waiver to a policy file, and accepts that waiver and nothing else."""

import codecs
import datetime
import os
from contextlib import suppress
from dataclasses import dataclass

import tomlkit
from tomlkit.items import AoT

from hdr.policy.active import acceptance_of
from hdr.policy.compile import compile_policy
from hdr.policy.problems import nearest
from hdr.policy.resolve import accepted_sources
from hdr.policy.sources import Sources, project_policy_path, read_sources, user_policy_path
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import write_atomically
from hdr.util.text import decode
from hdr.workspace import Workspace

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class NewWaiver:
    rule: str
    justification: str
    paths: list[str]
    commands: list[str]
    expires: datetime.date | None


def add_waiver(workspace: Workspace, waiver: NewWaiver, *, for_user: bool) -> str:
    """Returns the file's path."""
    files = read_sources(workspace)
    before = compile_policy(files, trusted=False)
    rules = {rule.id: rule for rule in before.rules}
    if waiver.rule not in rules:
        cause = f"no rule has the id `{waiver.rule}`{nearest(waiver.rule, rules)}"
        raise HdrError(cause, hint="`hdr explain` lists the rules in force.")
    if rules[waiver.rule].is_core:
        raise Refusal(f"{waiver.rule} belongs to the core pack, which nothing waives")
    edited = _with(files, waiver, for_user)
    compile_policy(edited)
    acceptance = acceptance_of(workspace, files)
    kept = accepted_sources(files, acceptance)
    if acceptance.project() is None or kept.project is None:
        kept = Sources(kept.user, files.project, kept.decisions or files.decisions, files.user_file)
    # Other edits that wait for acceptance go on waiting: the waiver joins the accepted text by itself.
    accepted = _with(kept, waiver, for_user)
    alone = _with(Sources(kept.user, user_file=files.user_file), waiver, for_user)
    path = user_policy_path(workspace) if for_user else project_policy_path(workspace)
    acceptance.trust(compile_policy(alone, trusted=False).waiting)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(os.path.realpath(path), (edited.user if for_user else edited.project) or b"")
    acceptance.keep_project(accepted.project, accepted.decisions)
    acceptance.keep_user(accepted.user)
    if (held := acceptance.held()) and not for_user:
        with suppress(ValueError):  # a version that does not load is not in force
            acceptance.hold(_appended(held[0], waiver), held[1])
    workspace.cached_policy = None
    return path


def _with(sources: Sources, waiver: NewWaiver, for_user: bool) -> Sources:
    user = _appended(sources.user, waiver) if for_user else sources.user
    project = sources.project if for_user else _appended(sources.project, waiver)
    return Sources(user, project, sources.decisions, sources.user_file)


def _appended(raw: bytes | None, waiver: NewWaiver) -> bytes:
    """The file keeps its comments, its encoding and its line endings."""
    raw = raw or b"version = 1\n"
    text = decode(raw)
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    fields = {"rule": waiver.rule, "paths": waiver.paths, "commands": waiver.commands}
    entry = {**fields, "justification": waiver.justification, "expires": waiver.expires}
    entry = {key: value for key, value in entry.items() if value}
    document = tomlkit.parse(text)
    key = next((key for key in document if key.lower() == "waiver"), "waiver")
    if key in document and not isinstance(existing := document.item(key), AoT):
        inline = tomlkit.inline_table()
        inline.update(entry)
        existing.append(inline)  # type: ignore[union-attr]
        text = tomlkit.dumps(document)
    else:
        text = text.rstrip("\n") + "\n\n" + tomlkit.dumps({key: [entry]})
    mark = next((mark for mark in _MARKS if raw.startswith(mark)), b"")
    return mark + text.replace("\n", newline).encode(_MARKS.get(mark, "utf-8"))
