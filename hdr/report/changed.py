"""Which recorded changes are not worth a person's attention. The card asks this inside the Stop hook."""

from __future__ import annotations

from hdr.path_kinds import is_output
from hdr.snapshots.history import changed_back
from hdr.worktree.files import byproducts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from hdr.report.tally import Tally
    from hdr.state.session import Session
    from hdr.workspace import Workspace


def swept(workspace: Workspace, deleted: Iterable[str]) -> set[str]:
    """Those of some deleted files that were caches or ignored build output."""
    return byproducts(workspace, [path for path in deleted if not path.startswith("/") and is_output(path)])


def drop_idle_changes(workspace: Workspace, session: Session, tally: Tally) -> None:
    """Unlist what the session swept away in this work tree, and what it changed and changed back."""
    files = {file["path"]: file for file in tally.changed if file["root"] == workspace.root}
    deleted = [path for path, file in files.items() if file["change"] == "deleted"]
    repeated = [path for path, file in files.items() if file["step"] != file["first_step"]]
    for path in swept(workspace, deleted) | changed_back(workspace, session, repeated):
        files[path]["change"] = "undone"
