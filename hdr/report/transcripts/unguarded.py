"""Sessions that a harness remembers and hdr never saw."""

import os

from hdr.report.transcripts.model import Transcript
from hdr.report.transcripts.readers import Histories
from hdr.state.home import State
from hdr.state.session import Session
from hdr.workspace import Workspace


def sessions_without_hdr(workspace: Workspace, since: float, everywhere: bool = False) -> list[Transcript]:
    """Those that called a tool, in this project or in any, oldest first."""
    return unguarded(
        workspace.state, Histories(workspace.environ, since, None if everywhere else workspace.root), since
    )


def unguarded(state: State, histories: Histories, since: float) -> list[Transcript]:
    return [
        transcript
        for transcript in histories.transcripts
        if transcript.modified >= since
        and not os.path.exists(Session.of(state, transcript.harness, transcript.id).journal_path)
        and next(histories.calls(transcript), None)
    ]
