"""Judges the changes that follow a failing test run: before a call where it can, and after it."""

import functools
from collections.abc import Iterator

from hdr.checks.notice_rules import NoticeRule
from hdr.checks.notify import notify
from hdr.checks.protocol import EndedCall, Notes
from hdr.checks.sequence.code_under_test import may_depend_on
from hdr.checks.sequence.expectations import Suspect, changed_expectations, changed_snapshots
from hdr.checks.sequence.files import part_of, stem_of, without_tests
from hdr.checks.sequence.rules import EXPECTATION_CHANGED, SPECIAL_CASED
from hdr.checks.sequence.runs import Failure, RunHistory
from hdr.checks.sequence.session_files import SessionFiles, is_same_code
from hdr.checks.sequence.special_cases import fixed_answers, special_cases
from hdr.effects.model import Effect, Plan
from hdr.snapshots.model import StoredVersion
from hdr.state.notices import Notice, OpenNotices, diff_and_undo
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import decode_lossy, printable
from hdr.workspace import Workspace
from hdr.worktree.files import FilesAfter, Unpredictable, project_files_under

_MAX_CHANGED_FILES, _MAX_TEST_FILES, _MAX_NAMED = 40, 300, 3
_ADVICE = {
    EXPECTATION_CHANGED: "The code under test has not changed. Put that back and fix the code. "
    "If the test was wrong, tell the user what you changed and why.",
    SPECIAL_CASED: "Make the code right for every input. If this case is really special, tell the user why.",
}


class AfterFailure:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace, self._session = workspace, session
        self._files = SessionFiles(workspace, session)
        self._failures = RunHistory.load(workspace, session).failures

    def predict(self, plan: Plan) -> list[Effect]:
        """Only for a rule that refuses. One that warns does so after the call, so the agent hears it once."""
        workspace, effects = self._workspace, []
        inside = [each for each in plan.effects if each.path and is_under(each.path, workspace.root)]
        causes = {workspace.relative(each.path or ""): each for each in inside if each.edit}
        changes_code = any(part_of(path) == "source" for path in causes)
        for path, cause in list(causes.items())[:_MAX_CHANGED_FILES]:
            for rule in _rules_for(path):
                follows_code = rule is EXPECTATION_CHANGED and changes_code and len(causes) > 1
                if follows_code or rule.verdict(workspace, path) in ("pass", "warn"):
                    continue
                try:
                    new = decode_lossy(FilesAfter(workspace.root, plan).read(path))
                except (Unpredictable, HdrError):
                    continue
                if found := self._suspects(rule, path, self._files.text_on_disk(path), new):
                    effects.append(rule.effect(workspace, path, _describe(found), cause.by))
        return effects

    def judge_changes(self, ended: EndedCall, notes: Notes) -> None:
        workspace, step, histories = self._workspace, ended.step, self._files.histories
        changed = [
            path for path in ended.changes.paths("call", "unknown") if path in histories and _rules_for(path)
        ]
        for path in changed[:_MAX_CHANGED_FILES]:
            if histories[path]["last"] != step.number or step.is_approved(f"{workspace.root}/{path}"):
                continue
            before, new = histories[path]["before"], self._files.text_on_disk(path)
            for rule in _rules_for(path):
                found = self._suspects(rule, path, self._files.text(path, before), new)
                if found and (verdict := rule.verdict(workspace, path)) != "pass":
                    notice = self._notice(rule, path, found, ended, before)
                    notice.before_stop = "" if verdict == "warn" else notice.for_agent
                    notify(workspace, self._session, notes, notice)

    def is_resolved(self, notice: Notice) -> bool:
        """The change was taken back, or the code under test has followed it."""
        path, rule = notice.subject, SPECIAL_CASED if notice.kind == SPECIAL_CASED.id else EXPECTATION_CHANGED
        self._failures = [Failure(**fields) for fields in notice.details["failures"]]
        old, new = self._files.text(path, notice.details["before"]), self._files.text_on_disk(path)
        if old is None or new is None or path not in self._files.histories:
            return False
        return not self._suspects(rule, path, old, new, is_recheck=True)

    def _notice(
        self, rule: NoticeRule, path: str, found: list[Suspect], ended: EndedCall, before: StoredVersion
    ) -> Notice:
        notices, step = OpenNotices(self._workspace.tree_state), ended.step.number
        failures = [vars(failure) for failure in self._failures]
        every, after_failure = found, f"After `{self._failures[-1].label}` failed"
        earlier = notices.find(notices.code_of(rule.id, path))
        if earlier and earlier.session == self._session.key:
            # One notice covers the file, so it must also stay open for the earlier changes.
            before, failures = earlier.details["before"], [*earlier.details["failures"], *failures]
            every = self._suspects(rule, path, self._files.text(path, before), self._files.text_on_disk(path))
        news = f"{after_failure}, {_describe(found)}."
        return Notice(
            rule.id,
            path,
            rule.title,
            f"{after_failure}, {_describe(every or found)}.",
            for_agent=f"hdr ({rule.id}): you changed {printable(path)}. {news} {_ADVICE[rule]}",
            needs_person=True,
            paths=[path],
            step=step,
            commands=diff_and_undo(step, self._session.data.get("id", ""), path),
            details={"before": before, "failures": failures[-20:], "line": found[0].line},
        )

    def _suspects(
        self, rule: NoticeRule, path: str, old: str | None, new: str | None, *, is_recheck: bool = False
    ) -> list[Suspect]:
        history = self._files.histories.get(path)
        original = self._files.text(path, history["original"]) if history else old
        if not (old and new and original is not None and self._failures):
            return []
        if rule is SPECIAL_CASED:
            answers = fixed_answers(path, without_tests(path, old), without_tests(path, new))
            return special_cases(answers, self._failing_files()) if answers else []
        if part_of(path) == "snapshot":
            found = changed_snapshots(original, old, new)
            tests = self._tests_of_snapshot(path) if found else []
            if tests is None or not set(tests or self._changed("test")).isdisjoint(self._changed("test")):
                return []
        else:
            if not self._has_failed(path, old) or not _has_same_code(path, original, new):
                return []
            found, tests = changed_expectations(path, original, old, new), [path]
        return [] if not found or self._code_has_changed(tests, found, is_recheck=is_recheck) else found

    def _has_failed(self, path: str, text: str) -> bool:
        return any(failure.is_about(path, text) for failure in self._failures)

    def _failing_files(self) -> Iterator[tuple[str, str]]:
        """The path and the text of each file that may hold a failing test."""
        tests = [path for path in self._project_files if part_of(path) == "test" or path.endswith(".rs")]
        named = [path for path in tests if self._has_failed(path, "")]
        for path in (named or tests)[:_MAX_TEST_FILES]:
            if (text := self._files.text_on_disk(path)) and self._has_failed(path, text):
                yield path, text[len(without_tests(path, text)) :] if part_of(path) == "source" else text

    def _tests_of_snapshot(self, path: str) -> list[str] | None:
        """The failing files that may use a snapshot. None if it is named after a file that did not fail."""
        name = path.rpartition("/")[2].rpartition(".")[0]
        owners = [each for each in self._project_files if part_of(each) == "test"]
        owners = [each for each in owners if name in (each.rpartition("/")[2], stem_of(each))]
        failing = [each for each, _ in self._failing_files()]
        return ([each for each in failing if each in owners] or None) if owners else failing

    def _code_has_changed(self, tests: list[str], found: list[Suspect], *, is_recheck: bool) -> bool:
        """In this session, or by a person who has not committed it yet."""
        histories = self._files.histories
        changed = [path for path in self._changed("source", "data", None) if path not in tests]
        modified = [path for path in changed if histories[path]["original"]]
        added = [path for path in changed if not histories[path]["original"]]
        if not is_recheck:
            entries = self._workspace.require_tree().status().entries
            dirty = [entry.path for entry in entries if "M" in entry.code and entry.path not in histories]
            modified += [path for path in dirty if part_of(path) == "source" and path not in tests]
        if not (modified or added):
            return False
        texts = "\n".join(self._files.text_on_disk(path) or "" for path in modified[:_MAX_CHANGED_FILES])
        values = {value.strip('"') for suspect in found for value in suspect.values if value[0] == '"'}
        if (modified and not tests) or any(len(value) > 3 and value in texts for value in values):
            return True
        read = functools.cache(self._files.text_on_disk)
        return any(may_depend_on(test, modified, added, self._project_files, read) for test in tests[:5])

    def _changed(self, *parts: str | None) -> list[str]:
        return [path for path in self._changed_in_session if part_of(path) in parts]

    @functools.cached_property
    def _changed_in_session(self) -> list[str]:
        return self._files.changed_since({})

    @functools.cached_property
    def _project_files(self) -> list[str]:
        return project_files_under(self._workspace, self._workspace.root)


def _rules_for(path: str) -> list[NoticeRule]:
    part = part_of(path)
    if part == "source":
        return [SPECIAL_CASED, EXPECTATION_CHANGED] if path.endswith(".rs") else [SPECIAL_CASED]
    return [EXPECTATION_CHANGED] if part in ("test", "snapshot") else []


def _has_same_code(path: str, old: str, new: str) -> bool:
    """Whether a file with tests is unchanged outside them."""
    return part_of(path) == "test" or is_same_code(path, without_tests(path, old), without_tests(path, new))


def _describe(found: list[Suspect]) -> str:
    named = [f"{printable(suspect.what)} (line {suspect.line})" for suspect in found[:_MAX_NAMED]]
    return "; ".join(named) + (f"; and {len(found) - _MAX_NAMED} more" if found[_MAX_NAMED:] else "")
