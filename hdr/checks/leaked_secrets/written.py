"""Secrets that a call writes into files which Git would track."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from hdr.apply_policy import judge_effects
from hdr.checks.leaked_secrets.scanner import LeakingFile, Scanner
from hdr.checks.notify import notify
from hdr.checks.protocol import Notes
from hdr.effects.model import Effect
from hdr.secrets.leaks import PUBLISH_ACTION, WRITE_ACTION, WRITE_RULE, content_to_scan
from hdr.state.notices import Notice
from hdr.state.session import Session
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.files import ignored_or_cached
from hdr.worktree.movement import head_moves_since

_MAX_NOTICES = 10  # of one call


def predict(workspace: Workspace, writes: Sequence[Effect], *, in_session: bool) -> list[Effect]:
    """In a session, a rule that only warns does so after the call, so that the agent hears it once."""
    found = []
    for write in writes:
        path = write.path or ""
        if write.edit and _verdict_on(workspace, path) not in (("pass", "warn") if in_session else ("pass",)):
            current = content_to_scan(path).decode(errors="replace")
            text = write.edit.result(current) or write.edit.added_text()
            for file in _leaking(
                workspace, {workspace.relative(path): text.encode(errors="replace")}, "HEAD"
            ):
                # An edit of another line, or one that takes a secret out, must stay possible.
                if any(not leak.value or leak.value not in current for leak in file.leaks):
                    found.append(Effect("act", path, WRITE_ACTION, str(file), by=write.by))
    return found


def after_call(
    workspace: Workspace, session: Session, step: Step, paths: Sequence[str], notes: Notes
) -> None:
    """`paths` are absolute."""
    tree = workspace.require_tree()
    watched = [
        path for path in paths if _verdict_on(workspace, path) != "pass" and not step.is_approved(path)
    ]
    moves = head_moves_since(tree, step.started) if step.runs else []
    base = moves[0].old if moves else tree.commit_of("HEAD")  # the call may have committed what it wrote
    contents = {workspace.relative(path): content_to_scan(path) for path in watched}
    for file in _leaking(workspace, contents, base)[:_MAX_NOTICES]:
        notice = Notice(
            WRITE_RULE,
            file.path,
            "A secret is in a file that Git would track",
            f"There is {file}. Take it out, or have Git ignore the file.",
            for_agent=f"hdr warns (rule {WRITE_RULE}). There is {file}, and Git would track that file. "
            "Take the secret out and read it from the environment, or add the file to .gitignore. "
            "In a test or an example, use a plainly fake value.",
            needs_person=True,
            paths=[file.path],
            step=step.number,
            details={"base": base},
        )
        notify(workspace, session, notes, notice)


def is_resolved(workspace: Workspace, notice: Notice) -> bool:
    files = {path: os.path.join(workspace.root, path) for path in notice.paths}
    contents = {path: content_to_scan(file) for path, file in files.items()}
    return not _leaking(workspace, contents, notice.details.get("base"))


def _leaking(workspace: Workspace, contents: Mapping[str, bytes], base: str | None) -> list[LeakingFile]:
    ignored = ignored_or_cached(workspace, list(contents))
    scanner = Scanner(workspace, workspace.require_tree(), partial(judge_effects, workspace))
    return scanner.in_files(
        {path: content for path, content in contents.items() if path not in ignored}, base
    )


def _verdict_on(workspace: Workspace, path: str) -> str:
    """A secret that may be published may be written too."""
    verdict = judge_effects(workspace, [Effect("act", path, WRITE_ACTION)])
    is_waived = verdict.hits and judge_effects(workspace, [Effect("act", path, PUBLISH_ACTION)]).waived
    return "pass" if is_waived else verdict.name
