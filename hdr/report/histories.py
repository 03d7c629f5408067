"""The sessions that the harnesses themselves have recorded."""

import os
from collections.abc import Iterator, Mapping

from hdr.events import Call
from hdr.harnesses import decode
from hdr.harnesses.profile import all_profiles
from hdr.harnesses.transcript import PastCall, Transcript, UsageTotals
from hdr.state.home import State
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under


def harnesses_with_history() -> str:
    """Their titles as a phrase: `A, B and C`."""
    *others, last = [profile.facts.title for profile in all_profiles() if profile.transcripts]
    return f"{', '.join(others)} and {last}"


class Histories:
    """The sessions of every harness since a time, under `root` or anywhere, oldest first."""

    def __init__(self, environ: Mapping[str, str], since: float = 0, root: str | None = None) -> None:
        self.transcripts: list[Transcript] = []
        self.problems: list[str] = []
        self._environ = environ
        self._readers = {each.facts.name: each.transcripts for each in all_profiles() if each.transcripts}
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


def _ran_under(transcript: Transcript, root: str | None) -> bool:
    has_valid_cwd = transcript.cwd.startswith("/") and "\0" not in transcript.cwd
    return has_valid_cwd and (root is None or is_under(os.path.realpath(transcript.cwd), root))
