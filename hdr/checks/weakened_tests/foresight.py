"""The tests that a call would weaken, where its text shows that."""

from __future__ import annotations

from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.ledger import Ledger
from hdr.util.errors import HdrError
from hdr.util.paths import is_under, read_bytes
from hdr.worktree.files import FilesAfter, Unforeseeable, hides_writes, project_files_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hdr.checks.weakened_tests.model import Weakening
    from hdr.effects.model import Plan
    from hdr.state.session import Session
    from hdr.workspace import Workspace

_MOST_FILES = 200


def foreseen_weakenings(workspace: Workspace, session: Session | None, plan: Plan) -> list[Weakening]:
    after = FilesAfter(workspace.root, plan)
    try:
        results = {path: after.read(path) for path in _test_files(workspace, plan)[:_MOST_FILES]}
    except (Unforeseeable, HdrError):
        return []
    if not results:
        return []
    ledger = Ledger(workspace, session)
    for path in results:
        if (suite := read_suite(path, read_bytes(f"{workspace.root}/{path}"))) is not None:
            ledger.catch_up(path, suite)
    earlier = ledger.weakenings()
    for path, raw in results.items():
        if path in ledger.current and (suite := read_suite(path, raw)) is not None:
            ledger.advance(path, suite)
    return ledger.settle(earlier)[0]


def _test_files(workspace: Workspace, plan: Plan) -> list[str]:
    """Raises `Unforeseeable` where the tests may be on their way to another file."""
    paths: dict[str, None] = {}
    for effect in plan.effects:
        moves = effect.name == "move" or (effect.kind == "write" and effect.recursive)
        if moves or (hides_writes(effect) and not paths):
            raise Unforeseeable
        if effect.path and effect.kind in ("write", "delete") and is_under(effect.path, workspace.root):
            is_folder = effect.kind == "delete" and effect.recursive
            names = (
                project_files_under(workspace, effect.path)
                if is_folder
                else [workspace.relative(effect.path)]
            )
            paths |= dict.fromkeys(filter(language_of, names))
    return list(paths)
