"""Reads one SQLite database, `$XDG_DATA_HOME/opencode/opencode.db`.

MCP tools appear there under their bare names, so `mcp:` rules miss them in a replay. Histories from before
opencode had this database are not read.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from urllib.parse import quote

from hdr.harnesses.transcript import PastCall, TokenUsage, Transcript, list_folder
from hdr.state.journal import timestamp
from hdr.util.errors import HdrError
from hdr.util.jsontext import SHAPE_ERRORS, Json, JsonObject
from hdr.util.paths import xdg_folder

_SESSION_AND_SUBAGENTS = """
    WITH RECURSIVE family(id) AS (
        SELECT ? UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
    )
"""
_SESSIONS = "SELECT id, directory, time_updated FROM session WHERE parent_id IS NULL AND time_updated >= ?"
_PARTS = f"""{_SESSION_AND_SUBAGENTS}
    SELECT part.time_created, session.directory, part.data
    FROM family JOIN session USING (id) JOIN part ON part.session_id = session.id
    WHERE part.data LIKE '%"tool"%' OR part.data LIKE '%"synthetic"%' ORDER BY part.time_created, part.id
"""
_MESSAGES = f"""{_SESSION_AND_SUBAGENTS}
    SELECT message.id, data FROM family JOIN message ON message.session_id = family.id
"""
# This text comes before a command that the person ran, not the agent.
_BY_A_PERSON = "The following tool was executed by the user"


def _rows(path: str, query: str, *values: object) -> Iterator[Json]:
    # Even a read-only connection makes `-wal` and `-shm` files, unless told that nobody is writing.
    options = "mode=ro" if os.path.exists(f"{path}-wal") else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"file:{quote(os.fsencode(path))}?{options}", uri=True)) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            yield from database.execute(query, values)
    except sqlite3.Error as error:
        raise HdrError(f"{path} cannot be read ({error})") from None


def find_sessions(environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
    for entry in list_folder(xdg_folder(environ, "XDG_DATA_HOME", ".local/share") + "/opencode"):
        if entry.name.startswith("opencode") and entry.name.endswith(".db"):
            for id, directory, updated in _rows(entry.path, _SESSIONS, since * 1000):
                yield Transcript("opencode", id, directory, updated / 1000, [entry.path])


def read_calls(transcript: Transcript) -> Iterator[PastCall]:
    by_a_person = False
    for created, directory, data in _rows(transcript.path, _PARTS, transcript.id):
        with transcript.skipping_bad_entry():
            part = json.loads(data)
            if part["type"] == "tool" and not by_a_person:
                arguments = part["state"].get("input", {})
                yield PastCall(part["callID"], timestamp(created / 1000), directory, part["tool"], arguments)
            by_a_person = part.get("text") == _BY_A_PERSON


def read_usage(transcript: Transcript) -> TokenUsage:
    usage = TokenUsage()
    for id, data in _rows(transcript.path, _MESSAGES, transcript.id):
        with suppress(*SHAPE_ERRORS):
            message = json.loads(data)
            tokens, cache = message["tokens"], message["tokens"].get("cache", {})
            output = tokens["output"] + tokens.get("reasoning", 0)
            usage.add(id, tokens["input"], output, cache.get("read"), cache.get("write"))
            usage.cost += message.get("cost", 0)
    return usage


def before_payload(transcript: Transcript, call: PastCall) -> JsonObject:
    return {
        "hook": "tool.execute.before",
        "input": {"tool": call.tool, "sessionID": transcript.id, "callID": call.id},
        "output": {"args": call.arguments},
        "directory": call.cwd,
    }
