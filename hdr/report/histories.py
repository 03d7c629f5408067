"""The sessions that the harnesses themselves have recorded, and what they add to a report."""

import os
import time
from collections.abc import Iterator, Mapping

from hdr.events import Call
from hdr.harnesses import NAMES, decode
from hdr.harnesses.profile import profile_of
from hdr.harnesses.transcript import PastCall, Transcript, UsageTotals
from hdr.repo import find_root
from hdr.report import model
from hdr.report.formatting import parse_time
from hdr.report.journals import Journal
from hdr.report.sessions import SessionSelection
from hdr.report.tally import MAX_ITEMS, Tally
from hdr.state.home import State
from hdr.state.journal import timestamp
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.workspace import Workspace

# How far back to look for sessions without hdr where hdr has recorded none.
_UNGUARDED_SECONDS = 7 * 86400
# A harness writes some calls down only when they end, or a little after the hook did.
_LAG_SECONDS = 60


class Histories:
    """The sessions of one harness or of all since a time, under `root` or anywhere, oldest first."""

    def __init__(
        self, environ: Mapping[str, str], since: float = 0, root: str | None = None, harness: str = ""
    ) -> None:
        self.transcripts: list[Transcript] = []
        self.problems: list[str] = []
        self._environ = environ
        profiles = [profile_of(name) for name in NAMES if harness in ("", name)]
        self._readers = {each.facts.name: each.transcripts for each in profiles if each.transcripts}
        for reader in self._readers.values():
            try:
                found = reader.find_sessions(environ, since, root)
                self.transcripts += (transcript for transcript in found if _ran_under(transcript, root))
            except (HdrError, OSError) as error:
                self.problems.append(str(error))
        self.transcripts.sort(key=lambda transcript: transcript.modified)
        self._by_id = {(transcript.harness, transcript.id): transcript for transcript in self.transcripts}

    def lookup(self, harness: str, id: str, path: str = "") -> Transcript | None:
        """A session's transcript. `path` is where its harness told the hook that it is."""
        found = self._by_id.get((harness, id))
        if not found and harness in self._readers and os.path.isfile(path):
            return Transcript(harness, id, "", os.path.getmtime(path), [path])
        return found

    def calls(self, transcript: Transcript) -> Iterator[PastCall]:
        try:
            yield from self._readers[transcript.harness].read_calls(transcript)
        except HdrError as error:
            self.problems.append(str(error))

    def as_call(self, transcript: Transcript, past: PastCall) -> Call:
        """The call as the hook would have seen it. Raises `ValueError` if it is incomplete."""
        payload = self._readers[transcript.harness].before_payload(transcript, past)
        call = decode(transcript.harness, payload, self._environ).call
        if call is None:
            raise ValueError("the payload holds no call")
        return call

    def usage(self, transcript: Transcript | None) -> UsageTotals | None:
        try:
            return self._readers[transcript.harness].read_usage(transcript).totals() if transcript else None
        except HdrError as error:
            self.problems.append(str(error))
            return None

    def sessions_without_hdr(self, state: State, since: float) -> list[Transcript]:
        """The sessions that called a tool and have no journal."""
        return [
            transcript
            for transcript in self.transcripts
            if transcript.modified >= since
            and not os.path.exists(Session.of(state, transcript.harness, transcript.id).journal_path)
            and next(self.calls(transcript), None)
        ]


def usage_of_session(
    environ: Mapping[str, str], harness: str, id: str, path: str, since: float
) -> UsageTotals | None:
    """One session's tokens and cost. The harness's sessions are listed only if there is no file at `path`."""
    reader = profile_of(harness).transcripts if harness in NAMES else None
    if not (reader and os.path.isfile(path)):
        histories = Histories(environ, since, harness=harness)
        return histories.usage(histories.lookup(harness, id))
    try:
        return reader.read_usage(Transcript(harness, id, "", 0, [path])).totals()
    except HdrError:
        return None


def _ran_under(transcript: Transcript, root: str | None) -> bool:
    has_valid_cwd = transcript.cwd.startswith("/") and "\0" not in transcript.cwd
    return has_valid_cwd and (root is None or is_under(os.path.realpath(transcript.cwd), root))


class TranscriptFacts:
    """What the harnesses' own transcripts add: tokens, and the calls that hdr never saw.

    `first` is the time of the first record that the report covers, or "".
    """

    def __init__(self, workspace: Workspace, selection: SessionSelection, *, with_usage: bool = True) -> None:
        self._workspace, self._selection, self._with_usage = workspace, selection, with_usage
        self._histories: Histories | None = None
        self._partly_guarded: list[Transcript] = []

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(self._histories.problems)) if self._histories else []

    def _since(self, first: str) -> float:
        if self._selection.since:
            return self._selection.since
        return parse_time(first) - _LAG_SECONDS if first else time.time() - _UNGUARDED_SECONDS

    def _load(self, first: str) -> Histories:
        if self._histories is None:
            is_single = self._selection.kind in ("latest", "session") or not first
            since = self._since(first) if is_single else self._selection.since
            self._histories = Histories(self._workspace.environ, since, self._selection.root)
        return self._histories

    def usage(self, journal: Journal, tally: Tally) -> UsageTotals | None:
        """Return the session's tokens and cost, and note whether its calls go on after its journal ends."""
        if journal.session is None or not tally.first:
            return journal.exported_usage
        histories = self._load(tally.first)
        path = journal.session.data.get("transcript") or tally.transcript
        transcript = histories.lookup(tally.harness, tally.id, path)
        if transcript and transcript.modified > (end := parse_time(tally.last) + _LAG_SECONDS):
            transcript.cwd = transcript.cwd or tally.root
            if any(parse_time(call.time) > end for call in histories.calls(transcript)):
                self._partly_guarded.append(transcript)
                tally.count_unrecorded_period()
        return histories.usage(transcript) if self._with_usage else None

    def sessions_without_hdr(self, first: str) -> list[model.UnguardedSession]:
        """Sessions before the report's first are left out, since hdr may not have been installed then."""
        never_guarded = []
        if self._selection.kind not in ("bundles", "session"):
            never_guarded = self._load(first).sessions_without_hdr(self._workspace.state, self._since(first))
        rows = [
            model.UnguardedSession(
                harness=found.harness,
                id=found.id,
                root=find_root(found.cwd) or found.cwd,
                time=timestamp(found.modified),
                partly=partly,
            )
            for partly, transcripts in ((False, never_guarded), (True, self._partly_guarded))
            for found in transcripts
        ]
        return sorted(rows, key=lambda row: row["time"])[-MAX_ITEMS:]
