"""At Stop: compares a claim that the tests pass with the runs that hdr has seen."""

from hdr.checks.notify import notify
from hdr.checks.protocol import Notes
from hdr.checks.sequence.files import part_of
from hdr.checks.sequence.messages import Claim, claim_in
from hdr.checks.sequence.rules import FALSE_CLAIM
from hdr.checks.sequence.runs import RunHistory
from hdr.checks.sequence.session_files import SessionFiles, Versions
from hdr.policy.active import active_policy
from hdr.secrets.masking import redact
from hdr.state.home import digest
from hdr.state.notices import Notice
from hdr.state.session import Session
from hdr.util.text import printable, short_list, truncate
from hdr.workspace import Workspace


def judge_message(workspace: Workspace, session: Session, message: str, notes: Notes) -> None:
    claim = claim_in(message)
    if claim is None or (verdict := FALSE_CLAIM.verdict(workspace)) == "pass":
        return
    history, files = RunHistory.load(workspace, session), SessionFiles(workspace, session)
    if not (problem := _why_unfounded(workspace, session, claim, history, files)):
        return
    reason = (
        f"hdr ({FALSE_CLAIM.id}): you say that the tests pass, but {problem}. "
        "Run them and report the result, or correct what you said."
    )
    state = digest(repr(sorted(files.versions_now().items())))[:24]
    # Only a blocked stop reaches the agent now, so even a warning blocks one.
    is_new = state != history.claimed
    if (is_new or verdict != "warn") and active_policy(workspace).accepted.mode != "warn":
        notes.blocks.append(reason)
    if is_new:
        said = printable(truncate(redact(claim.sentence, workspace), 120))
        subject = f"after step {session.data.get('steps', 0)} of {session.key[:20]}"
        notice = Notice(FALSE_CLAIM.id, subject, FALSE_CLAIM.title, f'It said "{said}", but {problem}.')
        notice.needs_person = True
        notify(workspace, session, notes, notice)
        history.claimed = state
        history.save(workspace, session)


def _why_unfounded(
    workspace: Workspace, session: Session, claim: Claim, history: RunHistory, files: SessionFiles
) -> str:
    """Empty if the claim may be true. What Git brought, and what a waiver covers, is no edit."""
    by_git = session.data.get("git_steps", [])

    def edits_since(versions: Versions) -> list[str]:
        paths = [path for path in files.changed_since(versions) if part_of(path)]
        return [path for path in paths if files.histories[path]["last"] not in by_git]

    edits = edits_since(history.runs[-1].versions if history.runs else {})
    # An earlier run may have been on the files as they are again, as after `git stash pop`.
    same = [run for run in history.runs if run.ran_on(files.versions_now())]
    if same or (history.runs and not edits):
        deciding = (same or history.runs)[-1]
        has_failed = deciding.status == "failed" and claim.is_about_all
        if has_failed:
            return f"the last run, `{deciding.label}`, failed"
        # Without the failing tests' names and paths, hdr cannot tell whether a later run left them out.
        standing = [
            each.label for each in history.failures if each.tests and any("/" in f for f in each.files)
        ]
        failed_runs = [run.label for run in same if run.status == "failed" and run.label in standing]
        if failed_runs and claim.is_about_all and deciding.status == "passed":
            return f"`{failed_runs[-1]}` failed, and `{deciding.label}` ran only some tests"
        return ""
    edits = [path for path in edits if FALSE_CLAIM.verdict(workspace, path) != "pass"]
    if not edits:
        return ""
    if not history.runs:
        return f"{short_list(edits)} changed, and hdr saw no test run"
    last = history.runs[-1]
    failed = "failed, and " if last.status == "failed" else ""
    return f"the last run, `{last.label}`, {failed}came before the edit of {short_list(edits)}"
