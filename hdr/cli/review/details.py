"""The reason and the diff of an entry."""

import os
from collections.abc import Sequence
from functools import partial

from hdr.checks.guarded.close_findings import ChangedGuardedFile, changed_files
from hdr.cli.logged_steps import LoggedStep, snapshot_settings
from hdr.cli.review.writing import MAX_BYTES, Writer
from hdr.cli.saved_steps import require_saved, stopped_proposal
from hdr.report.build import build_report
from hdr.report.console import TONE_STYLES
from hdr.report.file_diffs import NotShown
from hdr.report.formatting import ReaderShell, local_minute, session_title
from hdr.report.model import Need
from hdr.report.sections import Outline
from hdr.report.sessions import SessionFilter, select
from hdr.snapshots.git_store import blob_id
from hdr.snapshots.recovery.session_steps import SessionSteps, net_changes, without_gits_changes
from hdr.state.proposals import ProposedFile, proposed_change
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

_ROWS_PER_SECTION = 50
_WORDS_OF_RESTORE = {"added": "is removed", "deleted": "comes back", "modified": "is put back"}
# A running session's details are read again after each of its calls.
_MAX_BYTES_PER_SESSION = 300_000


def require_project(workspace: Workspace) -> None:
    """The folder above a removed work tree may be another one, whose files are not meant."""
    if workspace.tree is None or workspace.root != workspace.cwd:
        raise HdrError(f"there is no Git repository at {workspace.cwd}")


def session_name(key: str) -> str:
    harness, _, id = key.partition("-")
    return session_title(harness, id)


def session_steps(workspace: Workspace, key: str) -> SessionSteps:
    require_project(workspace)
    return SessionSteps(workspace, Session(workspace.state, key), snapshot_settings(workspace))


def absolute(workspace: Workspace, paths: Sequence[str]) -> list[str]:
    require_project(workspace)
    return [os.path.normpath(os.path.join(workspace.root, path)) for path in paths]


def describe_need(out: Writer, need: Need, prompt: str) -> None:
    """`prompt` is what the agent had been asked to do, if that is known."""
    out.add(need["title"], "bold")
    if need["subject"]:
        out.add(need["subject"])
    session, step = need.get("session"), need.get("step")
    if origin := list(
        filter(None, [need["root"], session and session_name(session), step and f"step {step}"])
    ):
        out.add(", ".join(map(str, origin)), "dim")
    if need["detail"]:
        out.gap()
        out.add(need["detail"])
    for command in need["commands"]:
        if "action" not in command:
            out.gap()
            out.add(f"To {command['effect']}, run:", "dim")
            out.add(f"  {command['command']}", "cyan")
    paths = {each["action"]: each["paths"] for each in need["commands"] if "action" in each}
    if "approve" in paths:
        add_proposal(out, need["session"], need["step"] or 0, need["subject"])
    elif "restore" in paths:
        add_findings(out, paths["restore"])
    elif "diff" in paths or "undo" in paths:
        add_changes(out, need["session"], need["step"], paths.get("diff", paths.get("undo", [])))
    elif "accept-policy" in paths:
        add_findings(out, [".hdr"])
    elif session and step and need.get("paths"):
        add_changes(out, session, step, need["paths"])
    if prompt:
        out.heading("The prompt before it")
        out.add(prompt)


def add_proposal(out: Writer, session: str, step: int, summary: str) -> bool:
    """Add what a stopped call would do, and return whether that was kept."""
    proposal = stopped_proposal(Session(out.workspace.state, session), step)
    if proposal is None:
        return False
    if proposal["call"].strip() != summary.strip():
        out.heading("The whole call")
        out.add(proposal["call"])
    out.diffs(
        (file["path"], f"would be {change}" if change != "unknown" else "would change", partial(_texts, file))
        for file in proposal["files"]
        for change in [proposed_change(file)]
    )
    return True


def _texts(file: ProposedFile) -> tuple[bytes, bytes]:
    if file["not_kept"]:
        raise NotShown(file["not_kept"])
    return (file["old"] or "").encode(errors="replace"), (file["new"] or "").encode(errors="replace")


def add_findings(out: Writer, paths: Sequence[str], *, backwards: bool = False) -> dict[str, str]:
    """Add the way from the accepted files to the present ones, and return each one's present version."""

    def contents(file: ChangedGuardedFile) -> tuple[bytes, bytes]:
        old, new = file.read()
        real = out.workspace.relative(os.path.realpath(os.path.join(out.workspace.root, file.path)))
        for path in {file.path, real}:
            out.saved.require_public(path, {blob_id(content) for content in (old, new) if content})
        return (new, old) if backwards else (old, new)

    files = changed_files(out.workspace, absolute(out.workspace, paths))
    words = _WORDS_OF_RESTORE if backwards else {}
    out.diffs((file.path, words.get(file.change, file.change), partial(contents, file)) for file in files)
    return {file.path: file.version for file in files}


def add_changes(
    out: Writer, session: str, step: int | None, scope: Sequence[str], max_bytes: int = MAX_BYTES
) -> None:
    """Add what a step changed or, with no step, what the whole session did."""
    steps = session_steps(out.workspace, session)
    first, last = (step, step) if step else (0, steps.last_step)
    records = steps.between(first, last)
    out.saved_diffs(net_changes(records if step else map(without_gits_changes, records), scope), max_bytes)
    require_saved(steps, first, last)


def describe_session(out: Writer, key: str, shell: ReaderShell) -> None:
    selection = select(out.workspace, SessionFilter(key, 0, everywhere=False))
    outline = Outline(build_report(out.workspace, selection, shell), shell, _ROWS_PER_SECTION)
    out.add(outline.subject, "bold")
    out.add(outline.period, "dim")
    # What needs the person is in the list, and may come from other sessions.
    out.add(", ".join(cell.text for cell in outline.headline[1:]).capitalize() + ".")
    for section in [*outline.story(), *outline.activity()]:
        out.section(section)
    out.gap()
    out.add(outline.usage_line, "dim")
    if outline.report["files"]:
        add_changes(out, key, None, [], _MAX_BYTES_PER_SESSION)


def describe_step(out: Writer, session: str, step: LoggedStep, scope: Sequence[str] = ()) -> None:
    out.add(f"Step {step.step}: {step.call}", "bold")
    out.add(", ".join(filter(None, [step.time and local_minute(step.time), step.label, *step.notes])), "dim")
    if step.reason:
        out.gap()
        out.add(step.reason)
    if step.snapshot in ("partial", "failed"):
        out.gap()
        out.add(f"Not saved: {'; '.join(step.gaps) or 'anything'}", TONE_STYLES["warn"])
    if step.changes:
        add_changes(out, session, step.step, scope)
    elif not add_proposal(out, session, step.step, step.call) and step.snapshot == "complete":
        out.gap()
        out.add("No file changed.")
