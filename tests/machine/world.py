"""A project in which a person and an agent work, and ways to look for what the person wrote.

Each piece of a person's writing has a word of its own, its *mark*, by which it is found anywhere.
"""

import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.machine.forked import run_hdr
from tests.project import Project

TRACKED = ["app.py", "docs/guide.md", "docs/faq.md"]
UNTRACKED = ["notes.txt", "docs/idea.md", "survey.csv"]
IGNORED = ["local/diary.md", "local/rows.csv"]
TEXTS = TRACKED + UNTRACKED + IGNORED
DATABASE, LARGE = "local/app.db", "local/video.bin"  # the second is larger than hdr may save
_MARK = re.compile(rb"mark\d+x")
_POLICY = "version = 1\n[snapshots]\nmax_data_file_mb = 0.05\nmax_file_mb = 0.05\n"


def marks_in(content):
    return {mark.decode() for mark in _MARK.findall(content)}


def create_template(folder):
    """The project, with a branch `other` to merge. Of hdr's state only what it has compiled is left."""
    files = {name: "".join(f"committed line {n}\n" for n in range(8)) for name in TRACKED}
    project = Project.create(folder, {**files, ".gitignore": "local/\n", ".hdr/policy.toml": _POLICY})
    project.git("switch", "-qc", "other")
    project.write("app.py", "from the other branch\n" + files["app.py"])
    project.write("ci.yml", "from the other branch\n")
    project.commit()
    project.git("switch", "-q", "main")
    (project.home / "bin").mkdir()
    shutil.copy("/bin/sh", project.home / "bin/job")  # a program that hdr cannot read
    project.env["PATH"] += f":{project.home}/bin"
    World(project).hook("PreToolUse", tool_name="Bash", tool_input={"command": "job"}, tool_use_id="0")
    for name in ("trees", "sessions", "journals", "repositories"):
        shutil.rmtree(project.state / name, ignore_errors=True)
    shutil.copytree(project.home, folder / "template", symlinks=True)
    return project


class World:
    def __init__(self, project):
        self.project, self.session = project, "s0"
        self.transcript = project.home / f"{self.session}.jsonl"
        self.numbers = itertools.count(1)

    def reset(self):
        home = self.project.home
        shutil.rmtree(home)
        shutil.copytree(home.parent / "template", home, symlinks=True)
        self.hdr("accept", "--policy")

    def shell(self, command):
        done = self.project.run("bash", "-c", command)
        return done.returncode, done.stdout + done.stderr

    def hdr(self, *arguments, fault=None):
        return run_hdr(self.project, *arguments, fault=fault)[1]

    def hook(self, event, fault=None, **fields):
        payload = {"session_id": self.session, "cwd": str(self.project.root), "hook_event_name": event}
        payload["transcript_path"] = str(self.transcript)
        stdin = json.dumps(payload | fields)
        return json.loads(
            run_hdr(self.project, "hook", "--harness", "claude", stdin=stdin, fault=fault)[1] or "{}"
        )

    def end_in_transcript(self, call_id, result):
        """Claude Code sends no event for a call that a person refuses."""
        block = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        with self.transcript.open("a") as file:
            file.write(json.dumps({"type": "user", "message": {"content": [block]}}) + "\n")

    def write_as_person(self, path):
        """Add to a file in place, and return the new mark."""
        number = next(self.numbers)
        mark, file = f"mark{number}x", self.project.root / path
        file.parent.mkdir(exist_ok=True)
        if path == DATABASE:
            with closing(sqlite3.connect(file)) as database, database:
                database.executescript("pragma synchronous = off; pragma journal_mode = wal")
                database.execute("create table if not exists rows(text)")
                database.executemany("insert into rows values(?)", [(mark,)] * 12)
        else:
            text = "".join(f"{mark} {word}{number} {word}{number}too\n" for word in ("one", "two", "three"))
            with file.open("a") as opened:
                opened.write(text + ("\0" * 60_000 if path == LARGE else ""))
        return mark

    def files(self):
        """The content of each file. That of a database is its rows, so it must be whole."""
        found = {}
        for folder, folders, names in os.walk(self.project.root):
            folders[:] = [name for name in folders if name not in (".git", ".hdr")]
            for name in [name for name in names if not name.endswith(("-wal", "-shm"))]:
                with open(f"{folder}/{name}", "rb") as file:
                    found[os.path.relpath(file.name, self.project.root)] = file.read()
        if found.get(DATABASE):
            found[DATABASE] = self._rows()
        return found

    def _rows(self):
        """Read from a copy, since opening a database changes its files."""
        copy = self.project.home / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        for file in self.project.root.glob(f"{DATABASE}*"):
            shutil.copy(file, copy)
        with closing(sqlite3.connect(copy / os.path.basename(DATABASE))) as database:
            database.execute("pragma synchronous = off")
            assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
            return "\n".join(database.iterdump()).encode()

    def marks_in_commits(self):
        """Those in a commit that a branch or a reflog holds, other than a stash."""
        return self._marks_in_log("--branches", "HEAD") | self._marks_in_log("--walk-reflogs", "HEAD")

    def marks_in_stashes(self):
        stashes = self.project.git("stash", "list", "--format=%H").split()
        return self._marks_in_log(*stashes) if stashes else set()

    def marks_in_index(self):
        return marks_in(self.project.git("diff", "--cached", "--text").encode(errors="replace"))

    def marks_in_store(self):
        """Those that hdr's store has in a commit, or in a copy of ignored data."""
        found = set()
        for store in self.project.state.glob("trees/*/snapshots"):
            found |= self._marks_in_log("--all", git_dir=store)
            found = found.union(*[marks_in(copy.read_bytes()) for copy in store.glob("copies/*")])
        return found

    def _marks_in_log(self, *revisions, git_dir=".git"):
        command = ["git", f"--git-dir={git_dir}", "log", "--format=", "-p", "-m", "--text", *revisions]
        done = subprocess.run(command, cwd=self.project.root, env=self.project.env, capture_output=True)
        return marks_in(done.stdout)
