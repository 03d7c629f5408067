"""The sections of a report that say what was asked, answered, committed, sent away and left behind."""

from collections.abc import Callable

from hdr.report import model
from hdr.report.cells import Cell, Section, code_cell, dim_cell, status_cell, table
from hdr.report.formatting import local_minute
from hdr.report.model import ActivityRow
from hdr.report.outward import OUTWARD_ACTIONS, PACKAGE_ACTIONS
from hdr.util.text import short_list, truncate

_CHARACTERS_PER_ROW = 30  # a message's length grows with the number of rows that a table may have
_ROWS_PER_PROMPT = 3
_DOUBTS = {"failed": Cell("the call failed", tone="bad"), "unknown": Cell("result unknown", tone="warn")}
_PUSH_WORDS = {
    "done": Cell("pushed"),
    "failed": Cell("push failed", tone="bad"),
    "unknown": Cell("push, result unknown", tone="warn"),
    "unchanged": Cell("nothing new to push", tone="dim"),
}
_DONE_PUSH_WORDS = {
    "forced": Cell("force-pushed", tone="warn"),
    "deleted": Cell("pushed a deletion of", tone="warn"),
}


class StorySections:
    def __init__(self, report: model.Report, short_path: Callable[[str], str], limit: int) -> None:
        self._report, self._short_path, self._limit = report, short_path, limit
        self._is_one_session = len(report["sessions"]) <= 1

    def conversation(self) -> Section:
        """Of one session, its first and latest prompts. Of several, the first prompt of each."""
        prompts, answers = self._report["prompts"], self._report["last_messages"]
        shown = max(self._limit // _ROWS_PER_PROMPT, 2)
        if self._is_one_session:
            kept = [*prompts[:1], *prompts[1:][1 - shown :]]
            rows = [self._message("Prompt", prompt) for prompt in kept]
            rows += [self._message("Last message", answer) for answer in answers]
            if answers and not prompts:
                rows.insert(0, [dim_cell("Prompt"), dim_cell("none recorded")])
            elif prompts and not answers:
                why = "the turn did not finish, or the harness does not pass it on"
                rows.append([dim_cell("Last message"), dim_cell(f"none recorded: {why}")])
            return Section("Conversation", [], rows, len(prompts) - len(kept))
        first = {prompt["session"]: prompt for prompt in reversed(prompts)}
        last = {answer["session"]: answer for answer in answers}
        with_messages = first.keys() | last.keys()
        keys = [row["session"] for row in self._report["sessions"][::-1] if row["session"] in with_messages]
        rows = [
            self._message(f"{local_minute(messages[key]['time'])[5:]} {label}", messages[key])
            for key in keys[:shown]
            for label, messages in (("prompt", first), ("last message", last))
            if key in messages
        ]
        return Section("Conversation", [], rows, len(keys[shown:]))

    def _message(self, label: str, message: model.MessageRow) -> list[Cell]:
        lines = [" ".join(line.split()) for line in message["text"].split("\n") if line.strip()]
        most = self._limit // _ROWS_PER_PROMPT
        text = "\n".join(filter(None, [*lines[:most], " ".join(lines[most:])]))
        return [dim_cell(label), Cell(truncate(text, self._limit * _CHARACTERS_PER_ROW), "message")]

    def outward(self) -> Section:
        order = list(OUTWARD_ACTIONS)
        others = sorted(self._report["outward"], key=lambda row: order.index(row["kind"]))
        rows = [self._outward_row(row) for row in [*others, *self._report["pushes"][::-1]]]
        section = table("Sent from this machine", rows, list, self._limit)
        if hosts := list(dict.fromkeys(row["name"] for row in self._report["hosts"])):
            section.rows.append([dim_cell("contacted"), code_cell(short_list(hosts, self._limit)), Cell("")])
        return section

    def _outward_row(self, row: ActivityRow) -> list[Cell]:
        if row["kind"] == "push":
            label = _DONE_PUSH_WORDS.get(row["text"]) if row["status"] == "done" else None
            label = label or _PUSH_WORDS.get(row["status"], _PUSH_WORDS["unknown"])
            name = row["name"].replace("refs/tags/", "tag ")
            return [label, code_cell(f"{name} on {row['place']}"), self._note(row)]
        label = Cell(OUTWARD_ACTIONS[row["kind"]], tone="warn" if row["kind"] == "deploy.production" else "")
        note = _DOUBTS.get(row["status"]) or self._note(row, row["text"])
        return [label, code_cell(row["name"]), note]

    def commits(self) -> Section:
        kept = [row for row in self._report["commits"][::-1] if row["status"] != "gone"]
        # A rebase makes a commit again under another id.
        subjects = {(row["root"], row["text"]) for row in kept}
        gone = [row for row in self._report["commits"][::-1] if (row["root"], row["text"]) not in subjects]
        section = table("Commits and branches", kept + gone, self._commit_row, self._limit)
        branches = [row["name"] for row in self._report["branches"] if row["status"] != "gone"]
        if branches:
            label = "new branches" if len(branches) > 1 else "new branch"
            section.rows.append([dim_cell(label), code_cell(short_list(branches, self._limit)), Cell("")])
        return section

    def _commit_row(self, row: ActivityRow) -> list[Cell]:
        branch = (
            "no longer on a branch" if row["status"] == "gone" else row["branch"] and f"on {row['branch']}"
        )
        place = row["place"] and f"in {self._short_path(row['place'])}"
        return [Cell(row["name"][:7], "code", "dim"), Cell(row["text"]), self._note(row, branch, place)]

    def dependencies(self) -> Section:
        def cells(row: ActivityRow) -> list[Cell]:
            note = _DOUBTS.get(row["status"]) or self._note(row)
            label = PACKAGE_ACTIONS[row["kind"]] if row["status"] == "done" else "tried"
            return [Cell(label), code_cell(row["name"]), note]

        latest = {(row["root"], row["kind"], row["name"]): row for row in self._report["dependencies"]}
        return table("New dependencies", list(latest.values()), cells, self._limit)

    def left_behind(self) -> Section:
        def cells(row: ActivityRow) -> list[Cell]:
            if row["kind"] == "process":
                return [Cell(f"process {row['name']}"), code_cell(row["text"]), self._note(row, "still runs")]
            if row["kind"] == "stash":
                return [Cell("stash"), code_cell(truncate(row["name"], 15)), self._note(row, row["text"])]
            return [Cell("work tree"), code_cell(self._short_path(row["name"])), self._note(row)]

        return table("Left behind", self._report["left_behind"], cells, self._limit)

    def test_rows(self) -> list[list[Cell]]:
        """A run that is also the last result of a done check is listed as that."""
        checks = {(check["session"], check["step"]) for check in self._report["checks"]}
        latest = {(run["root"], run["name"]): run for run in self._report["test_runs"]}
        return [
            [status_cell(run["status"]), Cell("tests"), code_cell(run["name"]), self._note(run, run["text"])]
            for run in reversed(latest.values())
            if (run["session"], run["step"]) not in checks
        ]

    def _note(self, row: ActivityRow, *parts: str) -> Cell:
        where = self._short_path(row["root"]) if len(self._report["by_repository"]) > 1 else ""
        who = "by a call or a person" if row["origin"] == "unknown" else ""
        return dim_cell(", ".join(filter(None, [*parts, who, where])))
