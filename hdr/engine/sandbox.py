"""What a session's events do about a sandbox: find out whether there is one, and explain what it stops."""

from __future__ import annotations

from hdr.engine.context import EventContext
from hdr.harnesses import MCP_PROXY
from hdr.state.home import SANDBOX_VARIABLE
from hdr.worktree.calls import Step

_MAX_SEARCHED = 20_000  # characters from the end of an output


def find_sandbox(context: EventContext) -> str | None:
    """What confines the session, as the journal's `sandbox` field names it. None if hdr cannot tell yet."""
    from hdr.harnesses.profile import profile_of

    workspace, event = context.workspace, context.event
    profile = None if event.harness == MCP_PROXY else profile_of(event.harness)
    if SANDBOX_VARIABLE in workspace.environ or not (profile and profile.sandbox_keys):
        return workspace.environ.get(SANDBOX_VARIABLE, "")
    from hdr.harnesses.sandbox import sandbox_of

    sandbox = sandbox_of(profile)
    is_confined = sandbox and sandbox.confines(workspace, event.transcript)
    return None if is_confined is None else event.harness if is_confined else ""


def explain_failure(context: EventContext, step: Step, output: str, cwd: str) -> None:
    """The caller holds the session's lock."""
    from hdr.sandbox.error_texts import has_error

    workspace, output = context.workspace, output[-_MAX_SEARCHED:]
    if not has_error(output):
        return
    from hdr.checks.notify import notify
    from hdr.sandbox import confinement, failures

    restart = "`hdr sandbox run` again" if SANDBOX_VARIABLE in workspace.environ else "`hdr sandbox on`"
    confined = confinement.confinement_of(workspace)
    if notice := failures.explain_failure(workspace, confined, output, cwd, restart):
        notice.step = step.number
        notify(workspace, context.session, context.notes, notice)
