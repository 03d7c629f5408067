"""Tells the agent and the person what a step lost, and knows when it is back."""

import os
import time
from collections import Counter
from collections.abc import Sequence

from hdr.apply_policy import project_paths
from hdr.checks.lost_work import stashes
from hdr.checks.lost_work.lines import share_present
from hdr.checks.lost_work.losses import LossFinder, LostFile, rows_lost
from hdr.checks.lost_work.session_history import SessionHistory
from hdr.checks.notify import notify
from hdr.checks.protocol import EndedCall, Notes
from hdr.path_kinds import is_cache, is_output
from hdr.policy.active import active_policy
from hdr.snapshots import databases
from hdr.snapshots.local_data.cleanup import NEEDED_COPIES
from hdr.snapshots.model import (
    CHANGED_WHILE_ASKED,
    HISTORY_NOT_SAVED,
    UNLISTED_AND_GONE,
    UNLISTED_REASONS,
    StepRecord,
    Version,
    is_unsaved,
)
from hdr.state.notices import Notice
from hdr.state.session import Session
from hdr.util.text import pluralize, shell_word, short_list, truncate
from hdr.workspace import Workspace
from hdr.worktree.calls import Step
from hdr.worktree.files import ignored_or_cached
from hdr.worktree.movement import stash_signature

LOST, UNSAVED = "work.lost", "work.unsaved"
_RULES_ON_DELETING = ("files.delete-work", "files.local-data")
_MAX_NAMED_PATHS, _MAX_PATHS = 3, 200
_SHARE_THAT_IS_BACK = 0.8  # of the lost lines


def tell_of_losses(workspace: Workspace, session: Session, ended: EndedCall, notes: Notes) -> bool:
    """Return whether the step has stashed a person's work."""
    history, step = SessionHistory(workspace, session.key), ended.step
    records = history.store.log.read(ended.changes.log_position)
    own = [record for record in records if (record.session, record.step) == (step.session, step.number)]
    has_stashed = [_tell_of_record(history, session, step, record, notes) for record in own]
    return any(has_stashed)


def _tell_of_record(
    history: SessionHistory, session: Session, step: Step, record: StepRecord, notes: Notes
) -> bool:
    workspace = history.store.workspace
    tree, paths = workspace.require_tree(), record.persons_files
    work = [path for path in paths if not is_cache(path)]
    stashed = stashes.new_stashes(tree, step, work) if record.opaque and stash_signature(tree) else {}
    for commit, its_paths in stashed.items():
        stashes.tell_of_stash(workspace, session, notes, step, commit, its_paths)
    is_stashed = {path for its_paths in stashed.values() for path in its_paths}
    paths = [path for path in paths if path not in is_stashed and not _is_allowed(workspace, step, path)]
    finder = LossFinder(history, record, is_whole_write=not step.opaque)
    losses = finder.find(paths, ignored_or_cached(workspace, paths))
    if record.end_not_seen:
        # A person has had time to edit, so dropped lines count only in a file that the call named.
        named = [] if step.background else list(map(workspace.relative, step.targets))
        losses = [loss for loss in losses if loss.how != "lines" or loss.path in named]
    if saved := [loss for loss in losses if not is_unsaved(loss.version)]:
        notify(workspace, session, notes, _notice_of_saved(workspace, record, saved))
    unsaved = {loss.path: loss.how == "deleted" for loss in losses if is_unsaved(loss.version)}
    for folder, why in record.unsaved.items():
        if why in UNLISTED_REASONS and not _is_allowed(workspace, step, folder):
            unsaved[folder] = why == UNLISTED_AND_GONE
        elif why == HISTORY_NOT_SAVED and _was_persons_repository(history, step, record, folder):
            unsaved[folder] = True
    for is_gone in sorted(set(unsaved.values())):
        its_paths = [path for path in unsaved if unsaved[path] == is_gone]
        notify(workspace, session, notes, _notice_of_unsaved(record, its_paths, is_gone=is_gone))
    if edited := [path for path, why in record.unsaved.items() if why == CHANGED_WHILE_ASKED]:
        notify(workspace, session, notes, _notice_of_edits_while_asked(record, edited))
    return bool(stashed)


def _was_persons_repository(history: SessionHistory, step: Step, record: StepRecord, git_dir: str) -> bool:
    """Whether a nested repository whose `.git` is gone was not moved, not a tool's, and not an agent's."""
    workspace, folder = history.store.workspace, os.path.dirname(git_dir)
    if not step.opaque or is_output(folder) or _is_allowed(workspace, step, git_dir):
        return False  # the gate has judged a call that is not opaque
    new_folders = [path for path, (old, _) in record.folders.items() if old is None]
    if any(history.disk.is_folder(f"{path}/.git") for path in new_folders):
        return False
    return all(each.folders.get(folder, (0, 0))[0] is not None for each in history.records)


def _is_allowed(workspace: Workspace, step: Step, path: str) -> bool:
    """Whether a person approved this change at a question, or waived the rules on deleting the path."""
    absolute = os.path.join(workspace.root, path)
    if step.is_approved(absolute) or (step.approved_paths and step.has_target(absolute)):
        return True
    today, policy = time.strftime("%Y-%m-%d"), active_policy(workspace).policies[0]
    waivers = [waiver for rule in _RULES_ON_DELETING for waiver in policy.waivers_of(rule)]
    usable = [waiver for waiver in waivers if not (waiver.commands or waiver.has_expired(today))]
    return any(not each.paths or project_paths(workspace).matches(each.paths, absolute) for each in usable)


def _opening(record: StepRecord) -> str:
    label = f"`{truncate(record.label, 60)}`"
    return (
        f"During or after step {record.step}, {label},"
        if record.end_not_seen
        else f"In step {record.step}, {label},"
    )


def _describe(losses: Sequence[LostFile]) -> str:
    parts = []
    if deleted := [loss.path for loss in losses if loss.how == "deleted"]:
        parts.append(f"{short_list(deleted)} {'was' if len(deleted) == 1 else 'were'} deleted")
    if shrunk := [loss.path for loss in losses if loss.how == "shrunk"]:
        parts.append(f"{short_list(shrunk)} lost most of {'its' if len(shrunk) == 1 else 'their'} content")
    if reverted := [loss.path for loss in losses if loss.how == "reverted"]:
        parts.append(f"the uncommitted changes to {short_list(reverted)} were discarded")
    if replaced := [loss.path for loss in losses if loss.how == "replaced"]:
        parts.append(f"another file was put over {short_list(replaced)}")
    for how, unit in (("lines", "uncommitted line"), ("rows", "row")):
        if some := [loss for loss in losses if loss.how == how]:
            count = pluralize(sum(loss.count for loss in some), unit)
            parts.append(f"{short_list([loss.path for loss in some])} lost {count}")
    return "; ".join(parts)


def _notice_of_saved(workspace: Workspace, record: StepRecord, losses: Sequence[LostFile]) -> Notice:
    paths = [loss.path for loss in losses]
    # Many files are named by their folder. With none in common, the whole step is taken back.
    scope = paths if len(paths) <= _MAX_NAMED_PATHS else list(filter(None, [os.path.commonpath(paths)]))
    words = [os.path.relpath(f"{workspace.root}/{path}", workspace.cwd) for path in scope]
    words = [shell_word(f"./{word}" if word[0] == "-" or word.isdigit() else word) for word in words]
    message = f"{_opening(record)} {_describe(losses)}."
    databases_before = [databases.states_around(record, loss.path)[0] for loss in losses if loss.rows]
    versions = [loss.version for loss in losses] + [
        v for state in databases_before for v in state.values() if v
    ]
    session_id = Session(workspace.state, record.session).data.get("id", record.session)
    return Notice(
        LOST,
        f"{short_list(paths)}, in step {record.step}",
        "Work that no commit holds is gone",
        message,
        for_agent=(
            f"hdr: {message} No commit holds that, and it is not your work. Unless the user asked for this, "
            f"bring it back with `{' '.join(['hdr undo', str(record.step), *words, '--yes'])}` and tell them."
        ),
        needs_person=True,
        paths=paths[:_MAX_PATHS],
        step=record.step,
        commands=[
            {
                "words": ["hdr", "undo", "--session", session_id, str(record.step)],
                "paths": scope,
                "effect": "bring it back",
            }
        ],
        details={
            "files": {loss.path: [*loss.version, loss.lines, loss.rows] for loss in losses},
            NEEDED_COPIES: [version.content_id for version in versions],
        },
    )


def _notice_of_unsaved(record: StepRecord, paths: Sequence[str], *, is_gone: bool) -> Notice:
    """The message leaves out the step, so that a file which every run changes is named once."""
    why = record.unsaved.get(paths[0], "")
    why = "" if why in ("", *UNLISTED_REASONS) else f" ({why})"
    what = f"{'deleted' if is_gone else 'changed'} {short_list(paths)}"
    advice = "Tell the user." if is_gone else "If that was not meant, stop and tell the user."
    return Notice(
        UNSAVED,
        short_list(paths) + ("" if is_gone else ", changed"),
        "Gone, with no copy" if is_gone else "Changed, with no copy",
        f"A call {what}, and hdr has no copy from before{why}.",
        for_agent=f"hdr: step {record.step} {what}, and hdr has no copy from before{why}. {advice}",
        needs_person=True,
        paths=paths[:_MAX_PATHS],
        step=record.step,
        commands=[{"words": ["hdr", "log"], "effect": "see which call ran"}],
    )


def _notice_of_edits_while_asked(record: StepRecord, paths: Sequence[str]) -> Notice:
    message = (
        f"Someone changed {short_list(paths)} while the question about step {record.step} waited, and "
        f"`{truncate(record.label, 60)}` then destroyed that. hdr has no copy of it, but an editor may."
    )
    return Notice(
        UNSAVED,
        f"{short_list(paths)}, in step {record.step}",
        "Gone, with no copy",
        message,
        for_agent=f"hdr: {message} Tell the user.",
        needs_person=True,
        paths=paths[:_MAX_PATHS],
        step=record.step,
    )


def is_back(workspace: Workspace, notice: Notice) -> bool:
    if notice.kind == stashes.STASHED:
        return stashes.is_back(workspace.require_tree(), notice)
    if notice.kind == UNSAVED:
        return False  # with no copy, hdr cannot tell a file that is back from a new one
    history = SessionHistory(workspace, notice.session)
    return all(
        _is_file_back(history, notice, path, Version(mode, id), lines, rows)
        for path, (mode, id, lines, rows) in notice.details["files"].items()
    )


def _is_file_back(
    history: SessionHistory,
    notice: Notice,
    path: str,
    version: Version,
    lines: list[int],
    rows: dict[str, int],
) -> bool:
    if rows:
        now = databases.row_counts(history.store, history.disk.absolute(path))
        return now is not None and not rows_lost(rows, now)
    id = version.content_id
    if id in history.versions_after(path, notice.step) or history.disk.has_content(path, [id]):
        return True
    if not lines or not (old := history.lines(path, version)):
        return history.is_at_other_path(path, version)
    lost = [old[position] for position in lines]
    present = Counter(history.lines_on_disk(path)) + history.lines_gained_elsewhere(path, lost)
    kept = Counter(old) - Counter(lost)  # so that a line which was there twice must be there twice again
    return share_present(lost, present - kept) >= _SHARE_THAT_IS_BACK
