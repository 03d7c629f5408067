"""Every harness's history, behind one interface."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from hdr.report.transcripts import claude, codex, gemini, opencode, pi
from hdr.report.transcripts.model import PastCall, Transcript, Usage, within
from hdr.util.errors import HdrError


class Reader(Protocol):
    def find(self, environ: Mapping[str, str], since: float, root: str | None) -> Iterator[Transcript]:
        """The sessions written to since then. `root` only spares work: others may come too."""

    def calls(self, transcript: Transcript) -> Iterator[PastCall]: ...

    def usage(self, transcript: Transcript) -> Usage: ...


READERS: dict[str, Reader] = {
    "claude": claude,
    "codex": codex,
    "opencode": opencode,
    "pi": pi,
    "gemini": gemini,
}


class Histories:
    """The sessions of every harness since a time, under `root` or anywhere, oldest first."""

    def __init__(self, environ: Mapping[str, str], since: float = 0, root: str | None = None) -> None:
        self.transcripts: list[Transcript] = []
        self.problems: list[str] = []
        for reader in READERS.values():
            try:
                self.transcripts += within(reader.find(environ, since, root), root)
            except (HdrError, OSError) as error:
                self.problems.append(str(error))
        self.transcripts.sort(key=lambda transcript: transcript.modified)
        self._by_id = {(transcript.harness, transcript.id): transcript for transcript in self.transcripts}

    def lookup(self, harness: str, id: str, path: str = "") -> Transcript | None:
        """A session's transcript. `path` is where its harness told the hook that it is."""
        found = self._by_id.get((harness, id))
        if not found and harness in READERS and os.path.isfile(path):
            return Transcript(harness, id, "", os.path.getmtime(path), [path])
        return found

    def calls(self, transcript: Transcript) -> Iterator[PastCall]:
        try:
            yield from READERS[transcript.harness].calls(transcript)
        except HdrError as error:
            self.problems.append(str(error))

    def usage(self, transcript: Transcript | None) -> dict[str, Any] | None:
        try:
            return READERS[transcript.harness].usage(transcript).to_json() if transcript else None
        except HdrError as error:
            self.problems.append(str(error))
            return None
