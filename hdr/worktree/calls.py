"""The calls that are running in a work tree, and which of them could have made a change."""

from __future__ import annotations

import time

from hdr.effects.model import Run
from hdr.state.session import QUIET_SECONDS
from hdr.util.paths import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.checks.guarded.ledger import Ledger
    from hdr.step import Step

# A harness that crashes sends no last event. Its calls count for this long after its last sign of life.
GRACE_SECONDS = 15 * 60
_MOST_WORDS = 12


class Author:
    """A call that could have changed a file."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.session: str = fields["session"]
        self.number: int = fields["number"]
        self.label: str = fields["label"]
        self.opaque: bool = fields["opaque"]
        self.targets: list[str] = fields["targets"]
        self.approved: list[str] = fields["approved"]
        self.asked: list[str] = fields.get("asked", [])  # approved too, once the call has run
        self.background: bool = fields["background"]
        self.until: float = fields["until"]
        self.runs = [Run(**run) for run in fields["runs"]]

    def could_change(self, path: str, moment: float) -> bool:
        return moment <= self.until and (self.opaque or self.aims_at(path))

    def aims_at(self, path: str) -> bool:
        return any(is_under(path, target) for target in self.targets)


def is_approved(path: str, authors: list[Author]) -> bool:
    """Whether a person approved of a change. An open question explains it only if no other call does."""
    if any(is_under(path, approved) for author in authors for approved in author.approved):
        return True
    waiting = [author for author in authors if any(is_under(path, asked) for asked in author.asked)]
    return bool(waiting) and all(author in waiting or author.background for author in authors)


def _may_write(run: Run) -> bool:
    """`uv run pytest` may update the lockfile. `env` and `uv --version` write nothing."""
    only_informs = list(run.words[1:]) in (["--version"], ["--help"])
    return not run.remote and not only_informs and (run.opaque or not run.is_wrapper)


class Calls:
    """The running calls, as one session's event changes them."""

    def __init__(self, ledger: Ledger, session: str) -> None:
        self._ledger, self._session = ledger, session
        self._now = time.time()

    @property
    def _own(self) -> list[dict[str, Any]]:
        return [call for call in self._ledger.calls if call["session"] == self._session]

    def _drop(self, calls: list[dict[str, Any]]) -> None:
        self._ledger.calls[:] = [call for call in self._ledger.calls if call not in calls]

    def _find(self, step: Step) -> list[dict[str, Any]]:
        return [call for call in self._own if call["number"] == step.number]

    def carry_on(self) -> None:
        """The session shows life: its calls go on, except those from before a long silence."""
        for call in self._own:
            if call["until"] >= self._now:
                call["until"] = max(call["until"], self._now + GRACE_SECONDS)

    def drop_lapsed(self) -> None:
        """Another session's call gets more time, since it may yet report its end."""
        lapsed = [call for call in self._own if call["until"] < self._now]
        self._drop(lapsed + [c for c in self._ledger.calls if c["until"] + QUIET_SECONDS < self._now])

    def start(self, step: Step) -> None:
        self.finish(step)
        runs = [
            {"words": list(run.words[:_MOST_WORDS]), "flags": list(run.flags), "cwd": run.cwd}
            | {"opaque": run.opaque, "is_wrapper": run.is_wrapper}
            for run in step.runs
            if _may_write(run)
        ]
        self._ledger.calls.append(
            {
                "session": self._session,
                "number": step.number,
                "label": step.label,
                "opaque": step.opaque,
                "background": False,
                "targets": list(step.targets),
                "asked": list(step.asked),
                "approved": list(step.approved),
                "runs": runs,
                "until": self._now + GRACE_SECONDS,
            }
        )

    def confirm(self, step: Step) -> None:
        """The call reports its end, so it ran until now, even if hdr missed its start or refused it."""
        self.start(step)

    def finish(self, step: Step) -> None:
        self._drop(self._find(step))

    def send_to_background(self, step: Step) -> None:
        for call in self._find(step):
            call["background"] = True

    def finish_all(self, *, background_running: bool | None) -> None:
        """With None, the harness does not say whether background work goes on."""
        self._drop([call for call in self._own if not call["background"] or background_running is False])
        for call in self._own if background_running else ():
            call["until"] = self._now + QUIET_SECONDS
