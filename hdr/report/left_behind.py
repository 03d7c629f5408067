"""Looks up which of a session's commits, branches, stashes, work trees and processes are still there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from hdr.harnesses import all_facts
from hdr.processes.ownership import SessionProcesses
from hdr.processes.table import Process, Table, has_variable, own_ancestors, running_processes, working_folder
from hdr.repo import WorkTree
from hdr.report.formatting import parse_time
from hdr.report.model import ActivityRow
from hdr.report.sessions import GIT_SECONDS
from hdr.report.tally import Tally
from hdr.secrets.masking import redact
from hdr.state.journal import timestamp
from hdr.state.session import Session
from hdr.util.errors import HdrError
from hdr.util.paths import is_under
from hdr.util.text import truncate
from hdr.workspace import Workspace

_MARGIN_SECONDS = 2
_MAX_COMMAND = 200


def mark_gone(workspace: Workspace, rows: Iterable[ActivityRow]) -> None:
    """Give the status `gone` to what a repository no longer holds. Where git cannot say, a row stays."""
    by_tree: dict[str, list[ActivityRow]] = {}
    for row in rows:
        if row["kind"] == "worktree":
            row["status"] = "done" if os.path.exists(f"{row['name']}/.git") else "gone"
        elif row["kind"] != "process":
            by_tree.setdefault(row["place"] if os.path.isdir(row["place"]) else row["root"], []).append(row)
    for root, own in by_tree.items():
        if os.path.exists(f"{root}/.git"):
            with suppress(HdrError, OSError):
                _mark_gone_in(WorkTree(root, workspace.environ, GIT_SECONDS), own)


def _mark_gone_in(tree: WorkTree, rows: list[ActivityRow]) -> None:
    commits = [row["name"] for row in rows if row["kind"] == "commit" and row["name"].isalnum()]
    kept = ("--not", "--branches", "--tags", "--remotes", "HEAD")
    dropped = tree.git("rev-list", "--ignore-missing", *commits, *kept, "--").split() if commits else []
    has_stashes = any(row["kind"] == "stash" for row in rows)
    stashes = (has_stashes and tree.try_git("rev-list", "--walk-reflogs", "refs/stash", "--")) or b""
    names = {commit: f"stash@{{{number}}}" for number, commit in enumerate(stashes.decode().split())}
    for row in rows:
        if row["kind"] == "stash":
            row["status"] = "done" if row["name"] in names else "gone"
            row["name"] = names.get(row["name"], row["name"])
        elif (row["kind"] == "branch" and f"refs/heads/{row['name']}" not in tree.refs()) or (
            row["kind"] == "commit" and os.fsencode(row["name"]) in dropped
        ):
            row["status"] = "gone"


class LeftProcesses:
    """Reads the list of processes once, for any number of sessions."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def _table(self) -> Table:
        try:
            return running_processes()
        except (HdrError, OSError):
            return {}

    @cached_property
    def _candidates(self) -> list[Process]:
        readers = own_ancestors(self._table)
        return [each for each in self._table.values() if each.user == os.geteuid() and each not in readers]

    def of(self, session: Session, tally: Tally) -> Iterator[ActivityRow]:
        """A process stands for its children too. One that a harness still holds is not left behind."""
        first, last = parse_time(tally.first) - _MARGIN_SECONDS, parse_time(tally.last) + _MARGIN_SECONDS
        found = [each for each in self._candidates if first <= each.started <= last]
        found = [each for each in found if _works_for(each, session, tally)]
        if not found:
            return
        own = SessionProcesses(session, self._table)
        left = {each.pid: each for each in found if own.includes(each)}
        for process in left.values():
            if process.parent not in left:
                yield ActivityRow(
                    root=tally.root,
                    time=timestamp(process.started),
                    step=None,
                    kind="process",
                    name=str(process.pid),
                    text=truncate(redact(process.command_line, self._workspace), _MAX_COMMAND),
                    status="done",
                    branch="",
                    place="",
                    origin="call",
                )


def _works_for(process: Process, session: Session, tally: Tally) -> bool:
    """Other programs start processes during a call too. A daemon moves to `/`, but keeps its variables."""
    folder, facts = working_folder(process), all_facts().get(tally.harness)
    if folder == "/":
        return bool(facts and has_variable(process, facts.agent_variable))
    return any(is_under(folder, root) for root in session.data.get("roots", [tally.root]) if folder)
