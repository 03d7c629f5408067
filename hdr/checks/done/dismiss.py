"""`hdr accept --check`: a person says that an unmet check needs nobody."""

from hdr.checks.done.progress import Progress, checks_in_force
from hdr.state.session import sessions_of
from hdr.util.errors import HdrError
from hdr.util.text import short_list
from hdr.workspace import Workspace


def dismiss(workspace: Workspace, id: str) -> None:
    """It holds in each of the work tree's sessions, until that session changes the check's files again."""
    checks = {check.id: check for check in checks_in_force(workspace)}
    if id not in checks:
        hint = f"The checks are {short_list(list(checks), 20)}." if checks else "This project has no checks."
        raise HdrError(f"no check has the id {id}", hint=hint)
    for session in sessions_of(workspace.state, workspace.tree_state):
        if Progress(workspace, session).is_started:
            with session:
                progress = Progress(workspace, session)
                state = progress.state_of(checks[id])
                progress.dismiss(state)
                session.record(workspace.root, [progress.journal_record(state, None)])
                progress.save()
