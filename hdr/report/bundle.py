"""A bundle: one zip file with a manifest and redacted journals. It is read in place, never unpacked."""

import json
import os
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import IO, Any

import jsonschema

from hdr import __version__
from hdr.report.histories import Histories
from hdr.report.journals import Journal, parse, read_lines
from hdr.report.redaction import Redactor
from hdr.report.selection import Selection, named
from hdr.report.summary import USAGE_FIELDS, Item
from hdr.report.times import moment_of
from hdr.state.journal import encode_line, timestamp
from hdr.util.errors import HdrError, Refusal
from hdr.util.paths import read_capped_lines
from hdr.workspace import Workspace

BUNDLE_VERSION = 1
MANIFEST = "manifest.json"
LARGEST_MANIFEST = 64 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


_TEXT, _NUMBER = {"type": "string"}, {"type": "integer", "minimum": 0, "maximum": 2**63}
_COST = {"type": ["number", "null"], "minimum": 0, "maximum": 1e12}
_USAGE = _object(**dict.fromkeys(USAGE_FIELDS, _NUMBER) | {"cost_usd": _COST}) | {"type": ["object", "null"]}
_PROBLEMS = {"type": "array", "items": _object(line=_NUMBER, kind=_TEXT, message=_TEXT)}
_SESSION = _object(
    key=_TEXT,
    file=_TEXT,
    origin=_TEXT,
    last=_TEXT,
    head=_object(seq=_NUMBER, hash=_TEXT),
    usage=_USAGE,
    problems=_PROBLEMS,
)
_MANIFEST = _object(version=_NUMBER, sessions={"type": "array", "items": _SESSION})


def write_bundle(workspace: Workspace, selection: Selection, path: str) -> list[Item]:
    """Whole sessions, chained anew after redaction. Returns what the manifest says of each."""
    if os.path.lexists(path) and not _is_empty(path) and not _is_bundle(path):
        raise Refusal(f"{path} exists and is no bundle of hdr", hint="Name another file.")
    redactor, histories = Redactor(workspace), Histories(workspace.environ, selection.since, selection.root)
    draft, sessions = f"{path}.{os.getpid()}.hdr-draft", []
    try:
        with zipfile.ZipFile(draft, "x", zipfile.ZIP_DEFLATED) as archive:
            for journal in selection.journals():
                name = f"journals/{journal.key}.jsonl"
                with archive.open(name, "w", force_zip64=True) as file:
                    about = _copy(journal, redactor, file)
                memory = journal.session.data if journal.session else {}
                transcript = histories.lookup(
                    *[str(memory.get(key) or "") for key in ("harness", "id", "transcript")]
                )
                sessions.append(
                    {"key": journal.key, "file": name, **about, "usage": histories.usage(transcript)}
                )
            about = {"version": BUNDLE_VERSION, "hdr": __version__, "created": timestamp(time.time())}
            archive.writestr(MANIFEST, json.dumps(about | {"sessions": sessions}))
        os.replace(draft, path)
    except OSError as error:
        raise HdrError(f"{path} cannot be written ({error.strerror})") from None
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)
    return sessions


def _copy(journal: Journal, redactor: Redactor, file: IO[bytes]) -> Item:
    """The problems of the original go along, so that the new chain does not vouch for a broken one."""
    number, link, origin, source, last = 0, "", "", "", ""
    for number, record in enumerate(redactor.records(journal), 1):
        source, last = record.pop("hash"), record["time"]
        origin = origin or source
        line, link = encode_line(record | {"seq": number, "prev": link})
        file.write(line)
    chain = {"head": {"seq": number, "hash": link}, "origin": origin or journal.key, "source_hash": source}
    problems = [found | {"message": f"before the export, {found['message']}"} for found in journal.problems]
    return chain | {"last": last, "problems": problems}


def _is_empty(path: str) -> bool:
    """As `mktemp` leaves a file."""
    return os.path.isfile(path) and not os.path.getsize(path)


def _is_bundle(path: str) -> bool:
    try:
        return bool(_manifest(path))
    except HdrError:
        return False
    finally:
        _archive.cache_clear()


@lru_cache(maxsize=1)
def _archive(path: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _manifest(path: str) -> Item:
    try:
        with _archive(path).open(MANIFEST) as file:
            manifest: Item = json.loads(file.read(LARGEST_MANIFEST))
        if manifest["version"] > BUNDLE_VERSION:
            raise HdrError(f"{path} was written by a newer hdr", hint="Upgrade hdr.")
        jsonschema.Draft202012Validator(_MANIFEST).validate(manifest)
    except OSError as error:
        raise HdrError(f"{path} cannot be read ({error.strerror or error})") from None
    except (*_ZIP_ERRORS, KeyError, TypeError, jsonschema.ValidationError):
        raise HdrError(
            f"{path} is no bundle of hdr, or is damaged", hint="`hdr export` writes one."
        ) from None
    return manifest


def _lines(path: str, name: str) -> Iterator[bytes]:
    try:
        with _archive(path).open(name) as file:
            yield from read_capped_lines(file)
    except KeyError:
        return
    except _ZIP_ERRORS as error:
        raise OSError(str(error)) from None


def _entries(path: str) -> Iterator[Item]:
    sessions = _manifest(path)["sessions"]
    listed = {MANIFEST, *[session["file"] for session in sessions]}
    unlisted = [name for name in _archive(path).namelist() if name not in listed and name.endswith(".jsonl")]
    yield from sessions
    for name in unlisted:
        problem = {"line": 0, "kind": "unlisted", "message": "the manifest does not name this journal"}
        key = os.path.basename(name).removesuffix(".jsonl")
        yield {
            "key": key,
            "file": name,
            "origin": f"{path}:{name}",
            "head": {"seq": 0, "hash": ""},
            "last": "",
            "problems": [problem],
        }


def _loose_journal(path: str) -> Item:
    """A journal that was copied from a machine as it is. Its head stayed there."""
    origin, number = "", 0
    for record in filter(None, map(parse, read_lines(path))):
        origin, number = origin or record.get("hash", path), number + 1
    if not number:
        raise HdrError(f"{path} is no journal of hdr")
    key = os.path.basename(path).removesuffix(".jsonl")
    return {"key": key, "file": None, "origin": origin, "head": {"seq": number}, "last": ""}


def read_bundles(paths: Sequence[str], *, session: str | None, since: float, every_copy: bool) -> Selection:
    """Of a session that is in several bundles the longest copy counts, unless `every_copy` is wanted."""
    copies: dict[object, Item] = {}
    for path in dict.fromkeys(paths):
        for entry in [_loose_journal(path)] if path.endswith(".jsonl") else _entries(path):
            identity = (path, entry["file"]) if every_copy else entry["origin"]
            if identity not in copies or entry["head"]["seq"] > copies[identity]["head"]["seq"]:
                copies.pop(identity, None)  # keeps each bundle's sessions together
                copies[identity] = entry | {"bundle": path}
    entries: dict[str, Item] = {}
    for entry in copies.values():
        if not entry["last"] or moment_of(entry["last"]) >= since:
            # Two machines can have sessions of one name.
            entries[entry["key"] + (f"@{len(entries)}" if entry["key"] in entries else "")] = entry

    def opened(key: str) -> Journal:
        entry = entries[key]
        if entry["file"] is None:
            return Journal(key, entry["bundle"], partial(read_lines, entry["bundle"]), None)
        read = partial(_lines, entry["bundle"], entry["file"])
        journal = Journal(key, f"{entry['bundle']}:{entry['file']}", read, entry["head"])
        journal.exported = entry
        return journal

    keys = list(entries) if session is None else [named(list(entries), session)]
    return Selection("bundles", keys, opened, since=since)
