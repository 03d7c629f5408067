"""The tests pack around a call: refuse beforehand, name afterwards, and hold up Stop."""

from __future__ import annotations

import os

from hdr.checks.weakened_tests.languages import language_of, may_hold_tests, read_suite
from hdr.effects.model import Effect
from hdr.state.session import Session
from hdr.util.paths import is_under, read_bytes
from hdr.util.text import printable, shell_word, short_list, truncate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hdr.checks.weakened_tests.ledger import Ledger
    from hdr.checks.weakened_tests.model import Weakening
    from hdr.effects.model import Plan
    from hdr.gate.verdict import Hit
    from hdr.step import Change, Notes, Step
    from hdr.workspace import Workspace

ACTION, RULE = "tests.weaken", "tests.weakened"
# Of test files for one call, before and after. Reading this much takes a few seconds.
_MOST_BYTES = 3 << 20


def foresee(workspace: Workspace, session: Session | None, plan: Plan) -> list[Effect]:
    """What a call would weaken. Within a session a mere warning waits for `review`, to be given once."""
    suspects = [
        effect
        for effect in plan.effects
        if effect.path
        and is_under(effect.path, workspace.root)
        and (effect.kind == "delete" or (effect.edit and language_of(workspace.relative(effect.path))))
    ]
    if not suspects or not any(
        hit.verdict != "warn" or not session for hit in _hits(workspace, suspects[0].path)
    ):
        return []
    from hdr.checks.weakened_tests.foresight import foreseen_weakenings

    return [
        Effect("act", f"{workspace.root}/{path}", name=ACTION, detail=describe(items), by=suspects[0].by)
        for path, items in by_path(foreseen_weakenings(workspace, session, plan)).items()
    ]


def review(
    workspace: Workspace, session: Session, step: Step, changes: Sequence[Change], notes: Notes
) -> None:
    paths = [change.path for change in changes if language_of(change.path)]
    if not paths or not _hits(workspace, f"{workspace.root}/{paths[0]}"):
        return
    contents = _contents(workspace, session, step, paths, notes)
    if not contents:
        return
    from hdr.checks.weakened_tests.ledger import Ledger

    ledger = Ledger(workspace, session)
    for path, (old, _) in contents.items():
        if (suite := read_suite(path, old)) is not None:
            ledger.catch_up(path, suite)
    earlier = ledger.weakenings()
    _take_step(
        workspace, step, ledger, {path: new for path, (_, new) in contents.items() if path in ledger.current}
    )
    fresh, cleared = ledger.settle(earlier)
    fresh = [item for item in fresh if verdict_on(workspace, item.path) != "pass"]
    _record(notes, cleared, "cleared", step.number)
    notes.records += [_line(item, "open", ledger.first_step(item, step.number)) for item in fresh]
    ledger.save()
    if fresh:
        is_denied = any(verdict_on(workspace, path) != "warn" for path in by_path(fresh))
        advice = (
            "Put them back and fix the code" if is_denied else "Unless you are moving them, put them back"
        )
        notes.agent.append(
            f"hdr ({RULE}): tests got weaker while `{step.label}` ran. {_listing(fresh)}. "
            f"{advice}; if they are wrong or obsolete, or this was not your doing, tell the user."
        )


def at_stop(workspace: Workspace, session: Session, notes: Notes) -> None:
    if not (workspace.tree_state / "weakened").read_or_empty(session.key).get("open"):
        return
    from hdr.checks.weakened_tests.ledger import Ledger

    ledger = Ledger(workspace, session)
    ledger.look_at_disk()
    _record(notes, ledger.settle()[1], "cleared", None)
    untold = [item for item in ledger.open if list(item.key) not in ledger.blocked]
    denied = [item for item in untold if verdict_on(workspace, item.path) in ("ask", "deny")]
    ledger.blocked += [list(item.key) for item in denied]
    ledger.save()
    if denied:
        notes.blocks.append(
            f"hdr ({RULE}): this project does not allow weaker tests. {_listing(denied)}. Put them "
            f"back, or tell the user why not; a person can run `{accept_command(workspace, denied[0].path)}`."
        )


def open_weakenings(workspace: Workspace) -> list[tuple[Session, list[Weakening]]]:
    """What agents have weakened in this work tree and nobody has put back. It changes no state."""
    found = []
    for session, ledger in _ledgers(workspace):
        ledger.look_at_disk()
        ledger.settle()
        found.append((session, ledger.open))
    return found


def accept_path(workspace: Workspace, path: str) -> list[str]:
    """A person agrees to what was done to the tests in a file or folder. Returns their names."""
    accepted = []
    for session, ledger in _ledgers(workspace):
        with session:
            for name in by_path(
                [item for item in ledger.open if is_under(f"{workspace.root}/{item.path}", path)]
            ):
                items = ledger.accept(name)
                session.record(workspace.root, [_line(item, "cleared", None) for item in items])
                accepted += [item.test for item in items]
            ledger.save()
    return accepted


def accept_command(workspace: Workspace, path: str) -> str:
    named = os.path.relpath(f"{workspace.root}/{path}", workspace.cwd)
    return f"hdr accept {shell_word(f'./{named}' if named.startswith('-') else named)}"


def verdict_on(workspace: Workspace, path: str) -> str:
    """The policy's verdict on weakening the tests at a path from the root."""
    hits = _hits(workspace, f"{workspace.root}/{path}", waived=False)
    return hits[0].verdict if hits else "pass"


def _hits(workspace: Workspace, path: str | None, *, waived: bool = True) -> list[Hit]:
    from hdr.apply_policy import judge_effects

    verdict = judge_effects(workspace, [Effect("act", path, name=ACTION)])
    return [*verdict.hits, *(verdict.waived if waived else ())]


def _ledgers(workspace: Workspace) -> list[tuple[Session, Ledger]]:
    from hdr.checks.weakened_tests.ledger import Ledger

    folder = workspace.tree_state / "weakened"
    sessions = [
        Session(workspace.state, key) for key in folder.names() if folder.read_or_empty(key).get("open")
    ]
    return [(session, Ledger(workspace, session)) for session in sessions]


def _contents(
    workspace: Workspace, session: Session, step: Step, paths: list[str], notes: Notes
) -> dict[str, tuple[bytes | None, bytes | None]]:
    """Each test file before and after the step. What cannot be compared is named to the person."""
    from hdr.snapshots.history import before_step

    before = before_step(workspace, session, step.number, paths)
    contents, unseen, size = {}, [], 0
    for path in paths:
        old, new = (
            before.get(path),
            None if os.path.islink(file := f"{workspace.root}/{path}") else read_bytes(file),
        )
        if may_hold_tests(path, old) or may_hold_tests(path, new) or path not in before:
            size += len(old or b"") + len(new or b"")
            if path in before and size <= _MOST_BYTES:
                contents[path] = old, new
            else:
                unseen.append(path)
    if unseen:
        notes.person.append(
            f"hdr did not compare the tests in {short_list(unseen)}: too large, or no snapshot."
        )
    # Without the files that they may have moved to, tests that went would look deleted.
    return {} if any(before.get(path) is None for path in unseen) else contents


def _take_step(workspace: Workspace, step: Step, ledger: Ledger, contents: dict[str, bytes | None]) -> None:
    from hdr.worktree.brought import brought_by_git, head_moves

    arrived = brought_by_git(workspace, step, list(contents))
    for old, new in head_moves(workspace, step) if len(arrived) < len(contents) else ():
        blobs = workspace.require_tree().blobs(
            [f"{commit}:{path}" for path in contents for commit in (old, new)]
        )
        for path in contents:
            suites = read_suite(path, blobs[f"{old}:{path}"]), read_suite(path, blobs[f"{new}:{path}"])
            if suites[0] is not None and suites[1] is not None:
                ledger.absorb(path, suites[0], suites[1])
    for path, raw in contents.items():
        # A file in the middle of an edit does not parse. It fails loudly, and counts as unchanged.
        if (suite := read_suite(path, raw)) is not None:
            is_approved = any(is_under(f"{workspace.root}/{path}", allowed) for allowed in step.approved)
            (ledger.catch_up if path in arrived or is_approved else ledger.advance)(path, suite)


def _record(notes: Notes, items: list[Weakening], status: str, step: int | None) -> None:
    notes.records += [_line(item, status, step) for item in items]


def _line(item: Weakening, status: str, step: int | None) -> dict[str, object]:
    from hdr.secrets.masking import redact

    about = {"path": item.path, "test": redact(item.test), "how": item.how}
    return {"type": "weakened", **about, "step": step, "status": status}


def by_path(items: list[Weakening]) -> dict[str, list[Weakening]]:
    groups: dict[str, list[Weakening]] = {}
    for item in items:
        groups.setdefault(item.path, []).append(item)
    return groups


def describe(items: list[Weakening], most: int = 6) -> str:
    groups: dict[str, list[str]] = {}
    for item in items:
        groups.setdefault(item.phrase, []).append(item.test)
    told = [f"{short_list(names, most)} {phrase}" for phrase, names in groups.items()]
    return "; ".join(told[:most]) + ("; and more" if told[most:] else "")


def _listing(items: list[Weakening]) -> str:
    files = [
        f"In {truncate(printable(path), 120)}: {describe(found)}" for path, found in by_path(items).items()
    ]
    return ". ".join(files[:5]) + (f". And more in {len(files) - 5} other files" if files[5:] else "")
