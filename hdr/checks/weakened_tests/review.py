"""Weakened tests in a session: predicted before a call, reported after it, and checked again at Stop."""

import os
from contextlib import suppress

from hdr.apply_policy import judge_effects
from hdr.checks.notify import notify
from hdr.checks.protocol import EndedCall, Notes
from hdr.checks.weakened_tests.explanations import is_code
from hdr.checks.weakened_tests.languages import (
    ACTION,
    EXPLAINED,
    RULE,
    language_of,
    may_hold_tests,
    read_suite,
)
from hdr.checks.weakened_tests.model import Weakening
from hdr.checks.weakened_tests.session_tests import UNREADABLE, SessionTests
from hdr.effects.model import Effect, Plan
from hdr.secrets.masking import redact
from hdr.snapshots.file_history import contents_before_step
from hdr.state.home import WEAKENED_FOLDER
from hdr.state.notices import Notice
from hdr.state.records import WeakenedRecord, WeakenedStatus
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import decode_lossy, printable, shell_word, short_list, truncate
from hdr.workspace import Workspace
from hdr.worktree.files import FilesAfter, Unpredictable, may_write_anywhere, project_files_under

_MAX_PREDICTED_FILES = 200
# Of test files for one call, before and after. Parsing this much takes a few seconds.
_MAX_BYTES = 3 << 20
Contents = dict[str, bytes | None]  # by path; None for a file that is absent


def predict(workspace: Workspace, session: Session | None, plan: Plan, cause: Effect) -> list[Effect]:
    """An effect for each file whose tests the call would weaken."""
    try:
        files = FilesAfter(workspace.root, plan)
        paths = _changed_files(workspace, plan)
        contents = {
            path: files.read(path) for path in list(filter(language_of, paths))[:_MAX_PREDICTED_FILES]
        }
    except (Unpredictable, HdrError):
        return []
    if not contents:
        return []
    tests = SessionTests(workspace, session.key if session else "")
    for path in list(filter(is_code, paths))[:_MAX_PREDICTED_FILES]:
        with suppress(Unpredictable, HdrError):
            tests.planned[path] = decode_lossy(files.read(path))
    _apply_before(tests, {path: read_bytes(f"{workspace.root}/{path}") for path in contents})
    earlier = tests.weakenings()
    for path, content in contents.items():
        if path in tests.current and (suite := read_suite(path, content)) is not None:
            tests.apply_agents_change(path, suite)
    new, _ = tests.update_open(earlier)
    return [
        Effect("act", f"{workspace.root}/{path}", name=ACTION, detail=describe(items), by=cause.by)
        for path, items in by_path(new).items()
    ]


def _changed_files(workspace: Workspace, plan: Plan) -> list[str]:
    """The files that a call changes. Raises `Unpredictable` if tests may be moving to another file."""
    paths: dict[str, None] = {}
    for effect in plan.effects:
        moves = effect.name == "move" or (effect.kind == "write" and effect.recursive)
        if moves or (may_write_anywhere(effect) and not paths):
            raise Unpredictable
        if effect.path and effect.kind in ("write", "delete") and is_under(effect.path, workspace.root):
            if effect.kind == "delete" and effect.recursive:
                names = project_files_under(workspace, effect.path)
            else:
                names = [workspace.relative(effect.path)]
            paths |= dict.fromkeys(names)
    return list(paths)


def after_call(
    workspace: Workspace, session: Session, ended: EndedCall, paths: list[str], notes: Notes
) -> None:
    """`paths` are the changed files that may hold tests."""
    step = ended.step
    before, after, skipped = _contents_around(workspace, session, step.number, paths)
    if not before and not skipped:
        return
    tests = SessionTests(workspace, session.key)
    if skipped:
        why = "too large, or no snapshot"
        notes.person.append(f"hdr did not compare the tests in {short_list(skipped)}: {why}.")
        tests.not_checked |= dict.fromkeys(set(skipped) - set(ended.changes.paths("git")), why)
    _apply_before(tests, before)
    earlier = tests.weakenings()
    for path in before.keys() - tests.current.keys() - set(ended.changes.paths("git")):
        tests.not_checked[path] = "hdr cannot parse the file as it was before the change"
    _apply_after(workspace, ended, tests, {p: after[p] for p in before if p in tests.current})
    new, fixed = tests.update_open(earlier)
    new = [item for item in new if verdict_on(workspace, item.path) != "pass"]
    notes.records += [_record(item, "cleared", step.number) for item in fixed]
    notes.records += [_record(item, "open", tests.first_step(item, step.number)) for item in new]
    notes.records += tests.not_checked_records()
    tests.save()
    _list_explained(workspace, session, tests, notes)
    if new:
        refused = any(verdict_on(workspace, path) != "warn" for path in by_path(new))
        advice = "Put them back and fix the code" if refused else "Unless you are moving them, put them back"
        notes.agent.append(
            f"hdr ({RULE}): tests got weaker while `{step.label}` ran. {_describe_by_file(new)}. "
            f"{advice}; if they are wrong or obsolete, or this was not your doing, tell the user."
        )


def _list_explained(workspace: Workspace, session: Session, tests: SessionTests, notes: Notes) -> None:
    for path, items in by_path(tests.explained).items():
        notice = Notice(EXPLAINED, path, "Tests went with their code", f"{describe(items)}.", paths=[path])
        notify(workspace, session, notes, notice)


def _contents_around(
    workspace: Workspace, session: Session, step: int, paths: list[str]
) -> tuple[Contents, Contents, list[str]]:
    """The test files before and after a step. The third value lists those that cannot be compared."""
    saved = contents_before_step(workspace, session, step, paths)
    before: Contents = {}
    after: Contents = {}
    skipped, size = [], 0
    for path in paths:
        file = f"{workspace.root}/{path}"
        old, new = saved.get(path), None if os.path.islink(file) else read_bytes(file)
        if may_hold_tests(path, old) or may_hold_tests(path, new) or path not in saved:
            size += len(old or b"") + len(new or b"")
            if path in saved and size <= _MAX_BYTES:
                before[path], after[path] = old, new
            else:
                skipped.append(path)
    # Without the new files that they may have moved to, tests that are gone would look deleted.
    if any(saved.get(path) is None for path in skipped):
        skipped, before = [*skipped, *before], {}
    return before, after, skipped


def _apply_before(tests: SessionTests, contents: Contents) -> None:
    """Whatever has changed in these files since the agent's last call is not its doing."""
    for path, content in contents.items():
        if (suite := read_suite(path, content)) is not None:
            tests.apply_others_change(path, suite)


def _apply_after(workspace: Workspace, ended: EndedCall, tests: SessionTests, contents: Contents) -> None:
    from_git = set(ended.changes.paths("git"))
    # A file that was both pulled and edited: the pull's part of the change goes into the reference.
    edited = [path for path in contents if path not in from_git]
    for move in ended.changes.git_moves:
        commits = move.old, move.new
        blobs = workspace.require_tree().blobs([f"{commit}:{path}" for path in edited for commit in commits])
        for path in edited:
            old, new = (read_suite(path, blobs[f"{commit}:{path}"]) for commit in commits)
            if old is not None and new is not None:
                tests.update_reference(path, old, new)
    for path, content in contents.items():
        suite = read_suite(path, content)
        if suite is None:
            # Often an edit is only half done, so the agent is not told. A later call may clear this.
            if tests.reference[path] and path not in from_git:
                tests.not_checked.setdefault(path, UNREADABLE)
            continue
        tests.mark_readable(path)
        if path in from_git or ended.step.is_approved(f"{workspace.root}/{path}"):
            tests.apply_others_change(path, suite)
        else:
            tests.apply_agents_change(path, suite)


def at_stop(workspace: Workspace, session: Session, notes: Notes) -> None:
    tests = SessionTests(workspace, session.key)
    tests.read_from_disk()
    _, fixed = tests.update_open()
    notes.records += [_record(item, "cleared", None) for item in fixed]
    notes.records += tests.not_checked_records()
    not_yet_blocked = [item for item in tests.open if list(item.key) not in tests.blocked]
    denied = [item for item in not_yet_blocked if verdict_on(workspace, item.path) in ("ask", "deny")]
    tests.blocked += [list(item.key) for item in denied]
    tests.save()
    _list_explained(workspace, session, tests, notes)
    if denied:
        notes.blocks.append(
            f"hdr ({RULE}): this project does not allow weaker tests. {_describe_by_file(denied)}. Put them "
            f"back, or tell the user why not; a person can run `{accept_command(workspace, denied[0].path)}`."
        )


def sessions_with_open_items(workspace: Workspace) -> list[SessionTests]:
    """What agents have weakened in this work tree, as the files are now. Nothing is saved."""
    sessions = _stored_sessions(workspace)
    for tests in sessions:
        tests.read_from_disk()
        tests.update_open()
    return sessions


def accept_path(workspace: Workspace, path: str) -> bool:
    """A person agrees to what was done to the tests in a file or folder. False if nothing was open there."""
    was_open = False
    for tests in _stored_sessions(workspace):
        with Session(workspace.state, tests.session_key) as session:
            for name in [*by_path(tests.open), *tests.not_checked]:
                if is_under(f"{workspace.root}/{name}", path):
                    cleared = [_record(item, "cleared", None) for item in tests.accept(name)]
                    session.record(workspace.root, cleared)
                    was_open = True
            session.record(workspace.root, tests.not_checked_records())
            tests.save()
    return was_open


def _stored_sessions(workspace: Workspace) -> list[SessionTests]:
    folder = workspace.tree_state / WEAKENED_FOLDER
    documents = {key: folder.read_or_empty(key) for key in folder.names()}
    keys = [key for key, document in documents.items() if document.get("open") or document.get("not_checked")]
    return [SessionTests(workspace, key) for key in keys]


def accept_command(workspace: Workspace, path: str) -> str:
    named = os.path.relpath(f"{workspace.root}/{path}", workspace.cwd)
    return f"hdr accept {shell_word(f'./{named}' if named.startswith('-') else named)}"


def verdict_on(workspace: Workspace, path: str) -> str:
    """The policy's verdict on weakening the tests at a path from the root."""
    hits = judge_effects(workspace, [Effect("act", f"{workspace.root}/{path}", name=ACTION)]).hits
    return hits[0].verdict if hits else "pass"


def _record(item: Weakening, status: WeakenedStatus, step: int | None) -> WeakenedRecord:
    test = redact(item.test)
    return WeakenedRecord(type="weakened", path=item.path, test=test, how=item.how, step=step, status=status)


def by_path(items: list[Weakening]) -> dict[str, list[Weakening]]:
    groups: dict[str, list[Weakening]] = {}
    for item in items:
        groups.setdefault(item.path, []).append(item)
    return groups


def describe(items: list[Weakening], limit: int = 6) -> str:
    """As in "test_a and test_b deleted; test_c now skipped"."""
    groups: dict[str, list[str]] = {}
    for item in items:
        groups.setdefault(item.phrase, []).append(item.test)
    parts = [f"{short_list(names, limit)} {phrase}" for phrase, names in groups.items()]
    return "; ".join(parts[:limit]) + ("; and more" if parts[limit:] else "")


def _describe_by_file(items: list[Weakening]) -> str:
    files = [
        f"In {truncate(printable(path), 120)}: {describe(found)}" for path, found in by_path(items).items()
    ]
    return ". ".join(files[:5]) + (f". And more in {len(files) - 5} other files" if files[5:] else "")
