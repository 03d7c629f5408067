"""What a session has done to the tests: how they were, how they are, and what has been said about it."""

from __future__ import annotations

from hdr.checks.weakened_tests.languages import read_suite
from hdr.checks.weakened_tests.model import Suite, Test, Weakening
from hdr.checks.weakened_tests.weakenings import weakenings
from hdr.state.home import digest
from hdr.util.paths import read_bytes
from hdr.worktree.files import project_files_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hdr.state.session import Session
    from hdr.workspace import Workspace


class Ledger:
    """`reference` is each file at the session's start, with what others have changed since."""

    def __init__(self, workspace: Workspace, session: Session | None) -> None:
        self._workspace, self._session = workspace, session
        self.reference: dict[str, Suite] = {}
        self.current: dict[str, Suite] = {}
        self._touched: set[str] = set()
        said: dict[str, Any] = {}
        if session:
            self._files = session.folder / "tests" / digest(workspace.root)[:12]
            said = (workspace.tree_state / "weakened").read_or_empty(session.key)
            for document in filter(None, map(self._files.read_or_empty, self._files.names())):
                self.reference[document["path"]] = _suite(document["reference"])
                self.current[document["path"]] = _suite(document["current"])
        self.open = [Weakening(**fields) for fields in said.get("open", [])]
        # Once the agent has weakened a test, no switch, stash or rebase makes that someone else's change.
        self._blamed = {(path, test) for path, test in said.get("blamed", [])}
        self._first_steps: dict[str, int] = said.get("first_steps", {})
        self.blocked: list[list[str]] = said.get("blocked", [])

    def catch_up(self, path: str, suite: Suite) -> None:
        """The file is like this, and whatever is news in it is not the agent's doing."""
        if path not in self.reference:
            self.reference[path] = Suite(suite)
        else:
            self.absorb(path, self.current[path], suite)
        self.advance(path, suite)

    def absorb(self, path: str, old: Suite, new: Suite) -> None:
        """Take a person's or Git's change into the reference."""
        reference = self.reference[path]
        for name in [*old, *new]:
            is_agents = (path, name) in self._blamed or (name in old and name not in reference)
            if is_agents or (name in old and old[name].is_equivalent(new.get(name))):
                continue
            if name in new:
                reference[name] = new[name]
            else:
                del reference[name]

    def advance(self, path: str, suite: Suite) -> None:
        self.current[path] = suite
        self._touched.add(path)

    def look_at_disk(self) -> None:
        for path in list(self.current):
            if (suite := read_suite(path, read_bytes(f"{self._workspace.root}/{path}"))) is not None:
                self.catch_up(path, suite)

    def weakenings(self) -> list[Weakening]:
        found = weakenings(self.reference, self.current)
        if _selectors(self.reference) != _selectors(self.current):
            from hdr.checks.weakened_tests.deselection import Deselections

            root = self._workspace.root
            found += Deselections(
                self.reference,
                self.current,
                lambda: project_files_under(self._workspace, root),
                lambda path: read_bytes(f"{root}/{path}"),
            )
        return found

    def settle(self, excused: list[Weakening] | None = None) -> tuple[list[Weakening], list[Weakening]]:
        """Bring `open` up to date, and return what is new in it and what has been put right.

        Without `excused`, which is what was so before the agent's step, nothing new is blamed on the agent.
        """
        now, was = self.weakenings(), {item.key: item for item in self.open}
        earlier = {item.key for item in (now if excused is None else excused)}
        self.open = [item for item in now if item.key in was or item.key not in earlier]
        fresh = [item for item in self.open if item.key not in was]
        self._blamed |= {(item.path, item.test) for item in fresh}
        remaining = {item.key for item in self.open}
        return fresh, [item for key, item in was.items() if key not in remaining]

    def first_step(self, item: Weakening, step: int) -> int:
        """The step that first made a weakening. A stash or a switch may take it away and bring it back."""
        return self._first_steps.setdefault("\n".join(item.key), step)

    def accept(self, path: str) -> list[Weakening]:
        accepted = [item for item in self.open if item.path == path]
        self.open = [item for item in self.open if item.path != path]
        self._blamed -= {(item.path, item.test) for item in accepted}
        if accepted:
            self.reference[path] = Suite(self.current[path])
            self._touched.add(path)
        return accepted

    def save(self) -> None:
        assert self._session
        for path in self._touched:
            suites = {"reference": _plain(self.reference[path]), "current": _plain(self.current[path])}
            self._files.write(digest(path)[:24], {"path": path, **suites})
        folder = self._workspace.tree_state / "weakened"
        if self._blamed or self.open:
            said = {"open": [vars(item) for item in self.open], "blamed": sorted(self._blamed)}
            folder.write(
                self._session.key, {**said, "blocked": self.blocked, "first_steps": self._first_steps}
            )
        else:
            folder.remove(self._session.key)


def _selectors(suites: dict[str, Suite]) -> set[object]:
    return {
        (path, t.words, t.skip) for path, suite in suites.items() for t in suite.values() if t.is_selector
    }


def _suite(plain: dict[str, Any]) -> Suite:
    return Suite({name: Test.from_json(fields) for name, fields in plain.items()})


def _plain(suite: Suite) -> dict[str, Any]:
    return {name: test.to_json() for name, test in suite.items()}
