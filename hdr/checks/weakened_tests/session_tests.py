"""The test files that one session has changed: as they were, as they are, and what was reported."""

from functools import cached_property
from typing import TypedDict, cast

from hdr.checks.sequence.session_files import SessionFiles
from hdr.checks.weakened_tests.deselection import Deselections
from hdr.checks.weakened_tests.explanations import MAX_SOURCES, Explanations, is_code
from hdr.checks.weakened_tests.languages import RULE, read_suite
from hdr.checks.weakened_tests.model import Suite, Test, Weakening
from hdr.checks.weakened_tests.removed_code import Sources
from hdr.checks.weakened_tests.weakenings import weakenings
from hdr.state.home import WEAKENED_FOLDER, digest, path_key
from hdr.state.records import UncheckedRecord, WeakenedStatus
from hdr.state.session import Session
from hdr.util.jsontext import JsonObject
from hdr.util.paths import read_bytes
from hdr.workspace import Workspace
from hdr.worktree.files import project_files_under

UNREADABLE = "hdr cannot parse the file, or it is too large"


class Reported(TypedDict, total=False):
    """The document `weakened/KEY` in a work tree's state."""

    open: list[JsonObject]  # the weakenings that are not yet fixed or accepted
    blamed: list[list[str]]  # the path and name of each test that the agent has weakened
    blocked: list[list[str]]  # the keys of the weakenings that have blocked a stop
    first_steps: dict[str, int]  # by a weakening's key: the step that first made it
    not_checked: dict[str, str]  # by path: why a change could not be judged


class SessionTests:
    """With no `session_key`, as for `hdr explain`, it starts empty and cannot be saved."""

    def __init__(self, workspace: Workspace, session_key: str) -> None:
        self._workspace, self.session_key = workspace, session_key
        self._folder = workspace.state.sessions / session_key / "tests" / path_key(workspace.root)
        # By path. `reference` is the file at the session's start, plus what others have changed since.
        self.reference: dict[str, Suite] = {}
        self.current: dict[str, Suite] = {}
        self.planned: dict[str, str] = {}  # by path, the code as the call being judged would leave it
        self.explained: list[Weakening] = []  # those that `weakenings` left out for a plain reason
        self._unsaved: set[str] = set()
        reported: Reported = {}
        if session_key:
            reported = cast(Reported, (workspace.tree_state / WEAKENED_FOLDER).read_or_empty(session_key))
            for document in filter(None, map(self._folder.read_or_empty, self._folder.names())):
                self.reference[document["path"]] = _suite_from_json(document["reference"])
                self.current[document["path"]] = _suite_from_json(document["current"])
        self.open = [Weakening(**fields) for fields in reported.get("open", [])]
        self.blocked = reported.get("blocked", [])
        self._stored_not_checked = reported.get("not_checked", {})
        self.not_checked = dict(self._stored_not_checked)
        # Once the agent has weakened a test, no switch, stash or rebase makes that someone else's change.
        self._weakened_by_agent = {(path, test) for path, test in reported.get("blamed", [])}
        self._first_steps = reported.get("first_steps", {})

    def apply_agents_change(self, path: str, suite: Suite) -> None:
        self.current[path] = suite
        self._unsaved.add(path)

    def apply_others_change(self, path: str, suite: Suite) -> None:
        """Take `suite` as the file's current tests. A person or Git made whatever is new in it."""
        if path in self.reference:
            self.update_reference(path, self.current[path], suite)
        else:
            self.reference[path] = Suite(suite)
        self.current[path] = suite
        self._unsaved.add(path)

    def update_reference(self, path: str, old: Suite, new: Suite) -> None:
        """Apply someone else's change, from `old` to `new`, to the reference."""
        reference = self.reference[path]
        for name in [*old, *new]:
            is_agents = (path, name) in self._weakened_by_agent or (name in old and name not in reference)
            if is_agents or (name in old and old[name].is_equivalent(new.get(name))):
                continue
            if name in new:
                reference[name] = new[name]
            else:
                del reference[name]

    def read_from_disk(self) -> None:
        for path in list(self.current):
            if (suite := read_suite(path, read_bytes(f"{self._workspace.root}/{path}"))) is not None:
                self.apply_others_change(path, suite)
                self.mark_readable(path)

    def mark_readable(self, path: str) -> None:
        if self.not_checked.get(path) == UNREADABLE:
            del self.not_checked[path]

    def weakenings(self) -> list[Weakening]:
        found = weakenings(self.reference, self.current)
        if _selectors(self.reference) != _selectors(self.current):
            root = self._workspace.root
            deselected = Deselections(
                self.reference,
                self.current,
                lambda: project_files_under(self._workspace, root),
                lambda path: read_bytes(f"{root}/{path}"),
            )
            found += deselected
            self.not_checked |= dict.fromkeys(deselected.unreadable, UNREADABLE)
        tree, sources = self._workspace.require_tree(), lambda: self._sources
        found, self.explained = Explanations(self.reference, self.current, sources, tree, "HEAD").split(found)
        return found

    @cached_property
    def _sources(self) -> Sources:
        """The code that the session has changed, or that the call being judged would change."""
        workspace, sources = self._workspace, {}
        files = SessionFiles(workspace, Session(workspace.state, self.session_key))
        histories = files.histories if self.session_key else {}
        for path in list(filter(is_code, {**histories, **self.planned}))[:MAX_SOURCES]:
            on_disk = files.text_on_disk(path)
            old = files.text(path, histories[path]["original"]) if path in histories else on_disk
            if old is not None and on_disk is not None:
                sources[path] = old, self.planned.get(path, on_disk)
        return sources

    def update_open(self, earlier: list[Weakening] | None = None) -> tuple[list[Weakening], list[Weakening]]:
        """Bring `open` up to date, and return the weakenings that are new and those that were fixed.

        `earlier` are the weakenings from before the agent's step. Without it, none counts as new.
        """
        now, was_open = self.weakenings(), {item.key: item for item in self.open}
        not_new = {item.key for item in (now if earlier is None else earlier)}
        self.open = [item for item in now if item.key in was_open or item.key not in not_new]
        new = [item for item in self.open if item.key not in was_open]
        self._weakened_by_agent |= {(item.path, item.test) for item in new}
        still_open = {item.key for item in self.open}
        return new, [item for key, item in was_open.items() if key not in still_open]

    def first_step(self, item: Weakening, step: int) -> int:
        """The step that first made a weakening. A stash or a switch may take it away and bring it back."""
        return self._first_steps.setdefault("\n".join(item.key), step)

    def accept(self, path: str) -> list[Weakening]:
        self.not_checked.pop(path, None)
        accepted = [item for item in self.open if item.path == path]
        self.open = [item for item in self.open if item.path != path]
        self._weakened_by_agent -= {(item.path, item.test) for item in accepted}
        if accepted:
            self.reference[path] = Suite(self.current[path])
            self._unsaved.add(path)
        return accepted

    def not_checked_records(self) -> list[UncheckedRecord]:
        """The journal lines for what has changed in `not_checked` since it was loaded."""
        old, new = self._stored_not_checked, self.not_checked
        lines: list[UncheckedRecord] = []
        for path, why in (old | new).items():
            if (path in old) != (path in new):
                status: WeakenedStatus = "open" if path in new else "cleared"
                lines.append({"type": "unchecked", "rule": RULE, "path": path, "why": why, "status": status})
        return lines

    def save(self) -> None:
        for path in self._unsaved:
            reference, current = _suite_to_json(self.reference[path]), _suite_to_json(self.current[path])
            self._folder.write(digest(path)[:24], {"path": path, "reference": reference, "current": current})
        folder = self._workspace.tree_state / WEAKENED_FOLDER
        if not (self._weakened_by_agent or self.open or self.not_checked):
            folder.remove(self.session_key)
            return
        reported: Reported = {
            "open": [vars(item) for item in self.open],
            "blamed": sorted(map(list, self._weakened_by_agent)),
            "blocked": self.blocked,
            "first_steps": self._first_steps,
            "not_checked": self.not_checked,
        }
        folder.write(self.session_key, reported)


def _selectors(suites: dict[str, Suite]) -> set[object]:
    return {
        (path, t.words, t.skip) for path, suite in suites.items() for t in suite.values() if t.is_selector
    }


def _suite_from_json(tests: JsonObject) -> Suite:
    return Suite({name: Test.from_json(fields) for name, fields in tests.items()})


def _suite_to_json(suite: Suite) -> JsonObject:
    return {name: test.to_json() for name, test in suite.items()}
