"""A session's steps as the commands for people need them: in order, and several taken as one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hdr.snapshots import table
from hdr.snapshots.capture import Camera
from hdr.snapshots.ledger import Ledger
from hdr.snapshots.model import Record, is_within
from hdr.snapshots.store import Missing, Store
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.workspace import Workspace

if TYPE_CHECKING:
    from hdr.snapshots.model import Pair

_MOST_OPEN = 8


class Timeline:
    """With `settings`, it also holds what calls that have not reported their end have changed so far."""

    def __init__(
        self, workspace: Workspace, session: Session, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.workspace, self.session = workspace, session
        self.store = Store(workspace)
        records = [record for record in Ledger(self.store).records() if record.session == session.key]
        finished = {record.step for record in records if record.finished}
        self.pending = self._compare_open_calls(settings) if settings else []
        records = [record for record in records if record.finished or record.step not in finished]
        self.records = sorted([*records, *self.pending], key=_order)
        self.last_step: int = max([session.data.get("steps", 0), *[r.step for r in self.records]])

    def between(self, first: int, last: int) -> list[Record]:
        """The records of these steps. An undo that was cut short counts only where it is named alone."""
        for number in (first, last):
            self.require(number)
        return [r for r in self.records if first <= r.step <= last and (r.finished or first == last)]

    def require(self, number: int) -> None:
        if not 0 <= number <= self.last_step:
            raise HdrError(
                f"there is no step {number}: the session has {self.last_step}", hint="`hdr log` lists them."
            )

    def taken_back(self) -> dict[int, dict[str, list[int]]]:
        """By step and by path, the undos that have taken it back and have not been undone themselves."""
        taken: dict[int, dict[str, list[int]]] = {}
        for undo in reversed(self.records):
            for path in (undo.scope or [""]) if undo.finished else ():
                if is_within(path, taken.get(undo.step, {})):
                    continue
                for step in undo.undoes:
                    taken.setdefault(step, {}).setdefault(path, []).append(undo.step)
        return taken

    def _compare_open_calls(self, settings: Mapping[str, Any]) -> list[Record]:
        """An interrupted call sends no event, and is the one that a person most wants to take back."""
        folder = self.store.of_session(self.session.key) / "open"
        names = sorted(folder.names(), key=int, reverse=True)[:_MOST_OPEN]
        records: list[Record] = []
        try:
            with self.workspace.tree_state.lock():
                for call in filter(None, [table.load(folder, name) for name in names]):
                    record, _ = Camera(self.workspace, self.session.key, settings).compare(call, records)
                    record.unsure = True
                    records += [record] if record.changes else []
        except (OSError, Missing):
            pass  # the state is read-only here, full or damaged: only the steps that ended are known
        return records


def _order(record: Record) -> int:
    """What a step changed last, it changed as it ended; unless a later step changed those files again."""
    return record.started if record.overtaken else record.ended


def chains(records: Iterable[Record], scope: Sequence[str] = ()) -> dict[str, list["Pair"]]:
    """Each path's changes in order. Those that follow on one another are joined."""
    found: dict[str, list[Pair]] = {}
    places = set(scope)
    for record in records:
        for path, (old, new) in record.changes.items():
            if places and not is_within(path, places):
                continue
            chain = found.setdefault(path, [])
            if chain and chain[-1][1] == old:
                chain[-1] = (chain[-1][0], new)
            else:
                chain.append((old, new))
    return found


def net_changes(records: Iterable[Record], scope: Sequence[str] = ()) -> dict[str, "Pair"]:
    pairs = {path: (chain[0][0], chain[-1][1]) for path, chain in sorted(chains(records, scope).items())}
    return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}
