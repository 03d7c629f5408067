"""A bundle: one zip file with a manifest and redacted journals. It is read in place, never unpacked."""

import json
import os
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.resources import files
from typing import TypedDict

import jsonschema

from hdr import __version__
from hdr.harnesses.transcript import UsageTotals
from hdr.report.formatting import parse_time
from hdr.report.histories import Histories
from hdr.report.journal_lines import parse_record
from hdr.report.journals import Journal, read_lines
from hdr.report.model import JournalProblem
from hdr.report.redaction import Redactor
from hdr.report.sessions import SessionFilter, SessionSelection, find_key
from hdr.state.journal import JournalHead, encode_line, timestamp
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import read_capped_lines
from hdr.workspace import Workspace

BUNDLE_VERSION = 1
_MANIFEST_FILE = "manifest.json"
_MANIFEST_SCHEMA = files("hdr.report") / "manifest.schema.json"
_MAX_MANIFEST_BYTES = 64 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class ExportedSession(TypedDict):
    key: str
    file: str  # the journal's name in the zip file
    head: JournalHead  # of the new chain
    origin: str  # the hash of the original's first line, which identifies the session
    source_hash: str  # the hash of the original's last line
    last: str  # the time of the last record
    problems: list[JournalProblem]  # of the original, so that the new chain does not hide a broken one
    usage: UsageTotals | None


class Manifest(TypedDict):
    version: int
    hdr: str
    created: str
    sessions: list[ExportedSession]


def write_bundle(
    workspace: Workspace, selection: SessionSelection, path: str, *, with_messages: bool = False
) -> Manifest:
    """Write whole sessions, with their lines chained anew after redaction."""
    is_empty = os.path.isfile(path) and not os.path.getsize(path)  # as `mktemp` leaves a file
    if os.path.lexists(path) and not is_empty and not _is_bundle(path):
        raise Refusal(f"{path} exists and is no bundle of hdr", hint="Name another file.")
    redactor = Redactor(workspace, keeps_messages=with_messages)
    histories = Histories(workspace.environ, selection.since, selection.root)
    draft = f"{path}.{os.getpid()}.hdr-draft"
    try:
        with zipfile.ZipFile(draft, "x", zipfile.ZIP_DEFLATED) as archive:
            sessions = [_export(journal, archive, redactor, histories) for journal in selection.journals()]
            created = timestamp(time.time())
            manifest = Manifest(version=BUNDLE_VERSION, hdr=__version__, created=created, sessions=sessions)
            archive.writestr(_MANIFEST_FILE, json.dumps(manifest))
        os.replace(draft, path)
    except OSError as error:
        raise HdrError(f"{path} cannot be written ({error.strerror})") from None
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)
    return manifest


def _export(
    journal: Journal, archive: zipfile.ZipFile, redactor: Redactor, histories: Histories
) -> ExportedSession:
    name = f"journals/{journal.key}.jsonl"
    seq, new_hash, origin, source_hash, last = 0, "", "", "", ""
    with archive.open(name, "w", force_zip64=True) as file:
        for seq, record in enumerate(map(redactor.record, journal.records()), 1):
            source_hash, last = record.pop("hash"), record["time"]
            origin = origin or source_hash
            line, new_hash = encode_line({**record, "seq": seq, "prev": new_hash})
            file.write(line)
    for problem in journal.problems:
        problem["message"] = f"before the export, {problem['message']}"
    data = journal.session.data if journal.session else {}
    transcript = histories.lookup(data.get("harness", ""), data.get("id", ""), data.get("transcript", ""))
    return {
        "key": journal.key,
        "file": name,
        "head": {"seq": seq, "hash": new_hash},
        "origin": origin or journal.key,
        "source_hash": source_hash,
        "last": last,
        "problems": journal.problems,
        "usage": histories.usage(transcript),
    }


def _is_bundle(path: str) -> bool:
    try:
        return bool(_read_manifest(path))
    except HdrError:
        return False
    finally:
        _open_archive.cache_clear()


@lru_cache(maxsize=1)
def _open_archive(path: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _read_manifest(path: str) -> Manifest:
    try:
        with _open_archive(path).open(_MANIFEST_FILE) as file:
            manifest: Manifest = json.loads(file.read(_MAX_MANIFEST_BYTES))
        if manifest["version"] > BUNDLE_VERSION:
            raise HdrError(f"{path} was written by a newer hdr", hint="Upgrade hdr.")
        jsonschema.Draft202012Validator(json.loads(_MANIFEST_SCHEMA.read_bytes())).validate(manifest)
    except OSError as error:
        raise HdrError(f"{path} cannot be read ({error.strerror or error})") from None
    except (*_ZIP_ERRORS, KeyError, TypeError, jsonschema.ValidationError):
        message = f"{path} is no bundle of hdr, or is damaged"
        raise HdrError(message, hint="`hdr export` writes one.") from None
    return manifest


def _read_member(path: str, name: str) -> Iterator[bytes]:
    try:
        with _open_archive(path).open(name) as file:
            yield from read_capped_lines(file)
    except KeyError:
        return
    except _ZIP_ERRORS as error:
        raise OSError(str(error)) from None


@dataclass
class _SessionCopy:
    journal: Journal
    origin: str  # the same for all copies of one session
    records: int
    last_time: str = ""  # "" where it is not known


def _copies_in_bundle(path: str) -> Iterator[_SessionCopy]:
    def member(key: str, name: str, head: JournalHead) -> Journal:
        return Journal(key, f"{path}:{name}", partial(_read_member, path, name), head, is_exported=True)

    sessions = _read_manifest(path)["sessions"]
    for session in sessions:
        journal = member(session["key"], session["file"], session["head"])
        journal.exported_usage, journal.exported_problems = session["usage"], session["problems"]
        yield _SessionCopy(journal, session["origin"], session["head"]["seq"], session["last"])
    listed = {session["file"] for session in sessions}
    for name in _open_archive(path).namelist():
        if name.endswith(".jsonl") and name not in listed:
            journal = member(_key_of(name), name, {"seq": 0, "hash": ""})
            message = "the manifest does not name this journal"
            journal.exported_problems = [{"line": 0, "kind": "unlisted", "message": message}]
            yield _SessionCopy(journal, journal.location, 0)


def _copy_in_journal_file(path: str) -> _SessionCopy:
    """Open a journal that was copied from another machine as it is. Its head stayed there."""
    origin, records = "", 0
    for record in filter(None, map(parse_record, read_lines(path))):
        origin, records = origin or record.get("hash", path), records + 1
    if not records:
        raise HdrError(f"{path} is no journal of hdr")
    return _SessionCopy(Journal(_key_of(path), path, partial(read_lines, path), None), origin, records)


def _key_of(journal_path: str) -> str:
    return os.path.basename(journal_path).removesuffix(".jsonl")


def read_bundles(paths: Sequence[str], wanted: SessionFilter, *, every_copy: bool) -> SessionSelection:
    """Of a session that is in several bundles only the longest copy is selected, unless `every_copy`."""
    copies: dict[str, _SessionCopy] = {}
    for path in dict.fromkeys(paths):
        for copy in [_copy_in_journal_file(path)] if path.endswith(".jsonl") else _copies_in_bundle(path):
            identity = copy.journal.location if every_copy else copy.origin
            if identity not in copies or copy.records > copies[identity].records:
                copies.pop(identity, None)  # keeps each bundle's sessions together
                copies[identity] = copy
    journals: dict[str, Journal] = {}
    for copy in copies.values():
        if not copy.last_time or parse_time(copy.last_time) >= wanted.since:
            if copy.journal.key in journals:  # two machines can have sessions of one name
                copy.journal.key += f"@{len(journals)}"
            journals[copy.journal.key] = copy.journal
    keys = list(journals) if wanted.session is None else [find_key(list(journals), wanted.session)]
    return SessionSelection("bundles", keys, journals.__getitem__, since=wanted.since)
