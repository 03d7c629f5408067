"""Shortcuts in a session: predicted before a call, reported after it, and cleared when taken back."""

import functools
from collections.abc import Mapping, Sequence
from typing import cast

from hdr.checks.notice_rules import NoticeRule
from hdr.checks.notify import close, notify
from hdr.checks.protocol import EndedCall, Notes
from hdr.checks.sequence.session_files import SessionFiles
from hdr.checks.shortcuts.comments import describe_suppressions
from hdr.checks.shortcuts.find import ShortcutSearch
from hdr.checks.shortcuts.model import (
    CHECK_WEAKENED,
    PLACEHOLDER,
    RULES,
    SUPPRESSED,
    UNREADABLE,
    FileChange,
    Shortcut,
    by_rule_and_path,
    describe,
)
from hdr.checks.shortcuts.signs import MAX_FILES, is_watched, may_hold_settings, text_of
from hdr.effects.model import Effect, Plan
from hdr.snapshots.file_history import versions_in_session
from hdr.snapshots.model import StoredVersion
from hdr.state.home import digest
from hdr.state.notices import NOTICES_FOLDER, Notice, OpenNotices, diff_and_undo
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.text import printable
from hdr.workspace import Workspace
from hdr.worktree.files import FilesAfter, Unpredictable, project_files_under

_NOT_CHECKED = "tests.check-unreadable"  # the kind of the notice about a file that does not parse
_MAX_NOTICES = 10  # that the agent is told of after one call
_MAX_EARLIER = 20  # other files of the session, to which something may have moved
_ADVICE = {
    CHECK_WEAKENED: "Put that back and fix what the check finds. If the user asked for it, say so.",
    PLACEHOLDER: "The code that was there is gone. Put it back, or tell the user that this part is not done.",
}


class SessionShortcuts:
    """With no session, as for `hdr explain`, it can only predict."""

    def __init__(self, workspace: Workspace, session: Session | None) -> None:
        self._workspace, self._session = workspace, session or Session(workspace.state, "none")
        self._files = SessionFiles(workspace, self._session)
        self._histories = versions_in_session(workspace, self._session)
        self._notices = OpenNotices(workspace.tree_state)

    def predict(self, plan: Plan, causes: Mapping[str, Effect]) -> list[Effect]:
        changes, after = [], FilesAfter(self._workspace.root, plan)
        for path in list(causes)[:MAX_FILES]:
            try:
                old, new = self._files.text_on_disk(path), after.read(path)
            except (Unpredictable, HdrError, OSError):
                continue
            if causes[path].name != "move" and old is not None and (text_of(new) or not new):
                changes.append(FileChange(path, old, text_of(new)))
        return [
            rule.effect(self._workspace, path, describe(found), causes[path].by)
            for (rule, path), found in by_rule_and_path(self._new_shortcuts(changes)[0]).items()
        ]

    def judge_changes(self, ended: EndedCall, paths: Sequence[str], notes: Notes) -> None:
        workspace, step = self._workspace, ended.step
        paths = [p for p in paths if p in self._histories and self._histories[p]["last"] == step.number]
        if all(rule.verdict(workspace, path) == "pass" for path in paths for rule in RULES):
            return
        moves_work = {change.path for change in ended.changes.changes if change.moves_work}
        judged = [p for p in paths if p not in moves_work and not step.is_approved(f"{workspace.root}/{p}")]
        judged, too_many = judged[:MAX_FILES], judged[MAX_FILES:]
        if too_many:
            message = f"`{step.label}` changed too many files to look for placeholders in all."
            self._list(Notice(_NOT_CHECKED, f"step {step.number}", "Not checked", message), notes)
        changes = [self._change(path, self._reference(path)) for path in judged]
        found, unreadable = self._new_shortcuts([change for change in changes if change])
        for number, ((rule, path), shortcuts) in enumerate(by_rule_and_path(found).items()):
            if (verdict := rule.verdict(workspace, path)) != "pass":
                notice = self._notice(rule, path, shortcuts, step.number)
                notice.before_stop = "" if verdict == "warn" else notice.for_agent
                notice.for_agent = notice.for_agent if number < _MAX_NOTICES else ""
                notify(workspace, self._session, notes, notice)
        for path in judged:
            change = self._change(path, self._histories[path]["original"])
            counted = describe_suppressions(change) if change else ""
            self._list(Notice(SUPPRESSED, path, "Warnings were suppressed", counted, paths=[path]), notes)
            why = f"{UNREADABLE}, so it may hold a weaker check." if path in unreadable else ""
            self._list(Notice(_NOT_CHECKED, path, "Not checked", why, paths=[path]), notes)
            self._keep_reference(path, is_unreadable=path in unreadable)

    def is_resolved(self, notice: Notice) -> bool:
        path = notice.paths[0]
        if (change := self._change(path, notice.details["before"])) is None:
            return False
        search = self._search([change])
        left = {_key(each) for each in search.found if each.path == path}
        return path not in search.unreadable and left.isdisjoint(notice.details["keys"])

    def _new_shortcuts(self, changes: list[FileChange]) -> tuple[list[Shortcut], set[str]]:
        """Those in the changes, without what the agent does to its own work. Also the unreadable files."""
        search, paths = self._search(changes), {change.path for change in changes}
        found = [each for each in search.found if each.path in paths]
        suspects = {each.path for each in found}
        whole = [FileChange(c.path, self._original(c), c.new) if c.path in suspects else c for c in changes]
        if whole != changes:
            overall = {(each.path, _key(each)) for each in self._search(whole).found}
            # "Rest unchanged" also loses work that is the agent's own.
            found = [each for each in found if (each.path, _key(each)) in overall or each.is_elision]
        return found, search.unreadable

    def _search(self, changes: list[FileChange]) -> ShortcutSearch:
        """Code and checks may have moved to a file that another call changed, so those are added."""
        search = ShortcutSearch(changes, lambda: self._older_files)
        paths = {change.path for change in changes}
        others = [path for path in self._histories if path not in paths and is_watched(path)]
        if not (search.found and others):
            return search
        needs_settings = any(map(may_hold_settings, paths))
        others.sort(
            key=lambda path: (may_hold_settings(path) != needs_settings, -self._histories[path]["last"])
        )
        earlier = [self._change(path, self._histories[path]["original"]) for path in others[:_MAX_EARLIER]]
        return ShortcutSearch([*changes, *filter(None, earlier)], lambda: self._older_files)

    @functools.cached_property
    def _older_files(self) -> list[str]:
        added = {path for path, history in self._histories.items() if not history["original"]}
        added = added if not self._session.data.get("git_steps") else added - set(self._committed)
        return [
            path for path in project_files_under(self._workspace, self._workspace.root) if path not in added
        ]

    @functools.cached_property
    def _committed(self) -> Sequence[str]:
        tree = self._workspace.require_tree()
        return list(tree.commit_files("HEAD")) if tree.commit_of("HEAD") else []

    def _original(self, change: FileChange) -> str:
        """The file as the session found it, or as Git has since brought it."""
        if change.path not in self._histories:
            return change.old
        if self._session.data.get("git_steps") and change.path in self._committed:
            name = f"HEAD:{change.path}"
            return text_of(self._workspace.require_tree().blobs([name])[name])
        original = self._files.text(change.path, self._histories[change.path]["original"])
        return change.old if original is None else original

    def _change(self, path: str, version: StoredVersion) -> FileChange | None:
        old, new = self._files.text(path, version), self._files.text_on_disk(path)
        return None if old is None or new is None else FileChange(path, old, new)

    def _reference(self, path: str) -> StoredVersion:
        """The file before this call, or before an earlier one that left it unreadable."""
        stored = self._session.data.get("last_readable", {})
        return cast(StoredVersion, stored.get(path)) or self._histories[path]["before"]

    def _keep_reference(self, path: str, *, is_unreadable: bool) -> None:
        if is_unreadable:
            self._session.data.setdefault("last_readable", {})[path] = self._reference(path)
        else:
            self._session.data.get("last_readable", {}).pop(path, None)

    def _notice(self, rule: NoticeRule, path: str, found: list[Shortcut], step: int) -> Notice:
        """One notice covers a file's earlier shortcuts too."""
        before, every = self._reference(path), found
        earlier = self._notices.find(self._notices.code_of(rule.id, path))
        if earlier and (change := self._change(path, earlier.details["before"])):
            keys = {*earlier.details["keys"], *map(_key, found)}
            still = [
                each for each in self._search([change]).found if each.path == path and _key(each) in keys
            ]
            if set(map(_key, found)) <= set(map(_key, still)):
                before, every = earlier.details["before"], still
        return Notice(
            rule.id,
            path,
            rule.title,
            f"{describe(every)}.",
            for_agent=f"hdr ({rule.id}): in {printable(path)}, {describe(found)}. {_ADVICE[rule]}",
            needs_person=True,
            paths=[path],
            step=step,
            commands=diff_and_undo(step, self._session.data.get("id", ""), path),
            details={"before": before, "keys": [_key(each) for each in every], "line": found[0].line},
        )

    def _list(self, notice: Notice, notes: Notes) -> None:
        """Have the report list a notice, or no longer if its message is empty."""
        notice.session, notice.code = self._session.key, self._notices.code_of(notice.kind, notice.subject)
        if notice.message:
            notify(self._workspace, self._session, notes, notice)
        elif (self._session.folder / NOTICES_FOLDER).has(notice.code):
            close(self._workspace, notice, "cleared", notes)


def _key(shortcut: Shortcut) -> str:
    """A digest, since a notice's details are stored unmasked."""
    return digest(f"{shortcut.rule.id} {shortcut.subject}")[:16]
