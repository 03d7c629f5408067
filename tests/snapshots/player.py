"""Plays steps against the snapshot store in this process, which is ten times as fast as the hook."""

import os
import stat
import time
from contextlib import contextmanager
from unittest import mock

from click.testing import CliRunner

from hdr.cli.main import cli
from hdr.effects.model import Run
from hdr.policy.active import active_policy
from hdr.snapshots import capture
from hdr.snapshots.file_history import agent_made
from hdr.snapshots.git_store import SnapshotStore
from hdr.state.session import Session
from hdr.worktree.calls import Step
from hdr.worktree.evidence import CallEvidence
from hdr.worktree.movement import head_log_size


def state_of(root, *, with_git=False):
    """Every file's mode and bytes, and every folder's mode."""
    found = {}
    for folder, folders, files in os.walk(root):
        if not with_git:
            folders[:] = [name for name in folders if name != ".git"]
        for name in folders + files:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (stat.filemode(mode), content)
    return found


class Player:
    def __init__(self, project, name="one", **settings):
        self.project, self.notices = project, []
        workspace = project.workspace()
        self.settings = {**active_policy(workspace).settings["snapshots"], **settings}
        self.session = Session.of(workspace.state, "claude", name)
        self.store = SnapshotStore(workspace)
        self.remember(harness="claude", id=name, seen=time.time())

    def remember(self, **fields):
        with self.session:
            self.session.data.update(fields)

    def begin(self, *targets, words=None, **fields):
        """With no targets, the call is opaque."""
        workspace = self.project.workspace()
        self.session.set_as_latest(workspace.tree_state, workspace.root)
        number = self.session.next_step()
        step = Step(
            *(self.session.key, f"call-{number}", number, "make", time.time()),
            opaque=not targets,
            targets=[os.path.normpath(self.project.root / target) for target in targets],
            runs=[Run(words.split())] if words else [],
            reflog_size=head_log_size(workspace.tree),
            **fields,
        )
        capture.before(workspace, step, self.settings, self.notices, removes_ignored=False)
        return step

    def end(self, step, **options):
        return capture.after(self.project.workspace(), step, self.settings, self.notices, **options)

    @contextmanager
    def step(self, *targets):
        step = self.begin(*targets)
        yield
        self.end(step)

    def run(self, script, *targets):
        step = self.begin(*targets, words=script if script.startswith("git ") else None)
        done = self.project.run("bash", "-ec", script)
        assert done.returncode == 0, done.stderr
        return self.end(step, evidence=CallEvidence(script))

    def hdr(self, *arguments, status=0):
        with mock.patch.dict(os.environ, self.project.env, clear=True):
            words = ["--root", str(self.project.root), *map(str, arguments)]
            result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def undo(self, *arguments, status=0):
        return self.hdr("undo", *arguments, "--yes", status=status).output

    def made(self, *paths):
        return agent_made(self.project.workspace(), self.session.key, paths)

    def fsck(self):
        done = self.project.run(
            "git", "--git-dir", self.store.folder.path, "fsck", "--strict", "--no-dangling"
        )
        assert done.returncode == 0 and not done.stdout, done.stdout + done.stderr


def changes_of(captured):
    return {change.path: change.kind for change in captured.changes}
