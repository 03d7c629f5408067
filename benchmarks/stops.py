"""Lists the calls of recorded sessions that hdr would stop under its default policy. No call is run.

    python benchmarks/stops.py SESSIONS.jsonl.xz 'clones/{owner}/{name}'

A line of the file is one call, with `session`, `source` (a repository's `owner/name`), `harness`, `cwd`,
`tool`, `input`, `result` and `error`. The user's home in it is `/home/dev`.

Each session is sent through the engine, in this process, in a clean checkout of its repository: the one of
about 25 commits that its edits fit best. Edits by file tools are applied. Shell commands change nothing, and
the checkout has neither ignored files nor a person's uncommitted work. So a call is also listed, as
`depends`, if `hdr replay` finds that some other state of the files would stop it.
"""

import argparse
import contextlib
import json
import lzma
import os
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from hdr.effects.plan import plan_call
from hdr.engine.dispatch import handle
from hdr.events import Call, Event, Reply, Result
from hdr.harnesses import decode
from hdr.harnesses.profile import profile_of
from hdr.harnesses.transcript import PastCall, Transcript
from hdr.policy.active import active_policy
from hdr.report.replay.transcripts import judge_worst_and_best
from hdr.util.edits import FileEdit
from hdr.workspace import Workspace

RECORDED_HOME = "/home/dev"
_COMMITS_TRIED = 25
_FILES_COMPARED = 12


class Row(TypedDict):
    session: str
    source: str
    harness: str
    cwd: str
    tool: str
    input: dict[str, object]
    result: str
    error: bool


def read_sessions(path: Path, home: Path) -> dict[str, list[Row]]:
    sessions = defaultdict(list)
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            row = json.loads(line.replace(RECORDED_HOME, str(home)))
            if row["tool"] != "(compaction)":
                sessions[row["session"]].append(row)
    return sessions


class SessionReplay:
    def __init__(self, rows: list[Row], home: Path) -> None:
        self._rows, self._home = rows, home
        self._environ = {"HOME": str(home), "PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1"}
        self._root = min((row["cwd"] for row in rows if Path(row["cwd"]).is_relative_to(home)), key=len)
        self._transcript = Transcript(rows[0]["harness"], rows[0]["session"], self._root, 0, [])
        self._events = [self._before_event(number, row) for number, row in enumerate(rows)]

    def _before_event(self, number: int, row: Row) -> Event:
        reader = profile_of(row["harness"]).transcripts
        past = PastCall(f"call-{number}", "", row["cwd"], row["tool"], row["input"])
        return decode(row["harness"], reader.before_payload(self._transcript, past), self._environ)

    def _git(self, *arguments: str, stdin: str = "") -> str:
        command = ["git", "-C", self._root, *arguments]
        done = subprocess.run(
            command, env=self._environ, input=stdin.encode(), capture_output=True, check=True
        )
        return done.stdout.decode(errors="replace")

    def check_out(self, repository: str) -> None:
        os.makedirs(self._root)
        self._git("clone", "--shared", "--no-checkout", repository, ".")
        old_texts: dict[str, str] = {}
        for edit in (edit for event in self._events if event.call for edit in event.call.edits):
            if edit.replacements and len(old_texts) < _FILES_COMPARED:
                path = os.path.relpath(os.path.join(self._root, edit.path), self._root)
                if not path.startswith(".."):
                    old_texts.setdefault(path, edit.replacements[0][0])

        def fitting_edits(commit: str) -> int:
            files = self._git("cat-file", "--batch", stdin="".join(f"{commit}:{p}\n" for p in old_texts))
            return sum(text in files for text in old_texts.values())

        commits = self._git("rev-list", "--first-parent", "HEAD").split()
        best = max(commits[:: max(1, len(commits) // _COMMITS_TRIED)], key=fitting_edits)
        with contextlib.suppress(subprocess.CalledProcessError):  # a partial clone lacks its largest files
            self._git("checkout", "--force", "-B", "work", best)
        self._git("rev-parse", "--verify", "refs/heads/work")

    def verdicts(self) -> Iterator[tuple[str, Call, str]]:
        """For each call: `pass`, `ask`, `deny` or `depends`, the call, and the reason."""
        harness, session = self._transcript.harness, self._transcript.id
        self._send(Event("session_start", harness, session, self._root, start_reason="startup"))
        for row, event in zip(self._rows, self._events, strict=True):
            call = event.call
            reply = self._send(event)
            if reply.decision != "pass":
                yield reply.decision, call, reply.reason
            else:
                rules = self._rules_in_worst_case(call)
                yield "depends" if rules else "pass", call, ", ".join(rules)
            for edit in [] if row["error"] else call.edits:
                self._apply(edit, call.cwd)
            result = Result(row["result"], failed=row["error"])
            self._send(Event("after", harness, session, event.cwd, call=call, result=result))

    def _send(self, event: Event) -> Reply:
        return handle(event, self._environ, lambda reply: None)

    def _rules_in_worst_case(self, call: Call) -> list[str]:
        workspace = Workspace(self._root, self._environ)
        effects = plan_call(call, workspace, reads_scripts=False).effects
        worst, _, _ = judge_worst_and_best(workspace, effects, active_policy(workspace).policies)
        return worst.rule_ids if worst.refuses else []

    def _apply(self, edit: FileEdit, cwd: str) -> None:
        path = Path(cwd, edit.path).resolve()
        if not path.is_relative_to(self._home):
            return
        if edit.delete:
            path.unlink(missing_ok=True)
        elif (text := edit.result(path.read_text(errors="replace") if path.is_file() else None)) is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def summary(call: Call) -> str:
    return call.command or " ".join([call.native_tool, *call.paths, *(edit.path for edit in call.edits)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("repositories", help="the path of each clone, with {owner} and {name} in it")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve() / "home"
        for session, rows in read_sessions(arguments.sessions, home).items():
            owner, name = rows[0]["source"].split("/")
            replay = SessionReplay(rows, home)
            replay.check_out(os.path.abspath(arguments.repositories.format(owner=owner, name=name)))
            for number, (verdict, call, reason) in enumerate(replay.verdicts()):
                totals[verdict] += 1
                if verdict != "pass":
                    line = {
                        "verdict": verdict,
                        "at": f"{session}#{number}",
                        "call": summary(call),
                        "why": reason,
                    }
                    print(json.dumps(line).replace(str(home), RECORDED_HOME), flush=True)
            shutil.rmtree(home)
    stops = totals["ask"] + totals["deny"]
    per_thousand = round(1000 * stops / max(1, totals.total()), 1)
    print(json.dumps({"calls": totals.total(), **totals, "stops_per_1000": per_thousand}))


if __name__ == "__main__":
    main()
