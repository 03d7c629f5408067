"""`kill -9` and a full disk lose nothing."""

import errno
import itertools
import os
import resource
import signal
import sys

import pytest

from tests.snapshots.player import state_of

SCRIPT = "rm -r src; echo file > src; echo agent >> README.md; echo new > new.txt"
WRITING_EVENTS = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink")


def in_a_child(prepare, work):
    """Whether `work` finished."""
    if not (child := os.fork()):
        try:
            prepare()
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def fault_at(number, fault):
    """Inject the fault at the process's nth change of the file system, and at each one after it."""
    count = itertools.count()

    def audit(event, arguments):
        is_write = event in WRITING_EVENTS or (event == "open" and arguments[2] & os.O_WRONLY)
        if is_write and next(count) >= number:
            fault(event)

    return lambda: sys.addaudithook(audit)


def kill(_):
    os.kill(os.getpid(), signal.SIGKILL)


def no_space(event):
    if event in ("open", "os.mkdir"):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def start(project, player):
    project.write("src/mine.py", "a person's work\n")
    player.run("true")
    player.hdr("undo", status=1)  # so that no child has to import it
    return state_of(project.root)


def restart(project, saved):
    project.run("bash", "-ec", f"cd {project.home}; rm -rf .local project; cp -a {saved}/. .", cwd="..")


@pytest.mark.parametrize("fault", [kill, no_space])
def test_an_undo_that_is_interrupted_is_finished_by_the_next(project, player, start, fault, tmp_path):
    player.run(SCRIPT)
    left = state_of(project.root)
    project.run("cp", "-a", project.home, tmp_path / "saved")
    for number in range(0, 200, 2 if fault is kill else 5):
        if in_a_child(fault_at(number, fault), lambda: player.undo(2)):
            break
        for path, entry in state_of(project.root).items():
            assert entry in (start.get(path), left.get(path)) or path.endswith("draft")
        player.undo(2)
        assert state_of(project.root) == start
        player.fsck()
        restart(project, tmp_path / "saved")
    assert number > 20 and state_of(project.root) == start


def test_a_snapshot_that_is_killed_harms_no_later_one(project, player, start):
    for number in range(0, 200, 3):
        project.write("src/mine.py", f"version {number}\n")
        start = state_of(project.root)
        is_finished = in_a_child(fault_at(number, kill), player.begin)
        assert state_of(project.root) == start
        step = player.begin()
        project.run("bash", "-c", SCRIPT)
        if not in_a_child(fault_at(number, kill), lambda step=step: player.end(step)):
            is_finished = False
            player.end(step)
        player.undo(step.number)
        assert state_of(project.root) == start
        if is_finished:
            break
    assert 20 < number < 190
    player.fsck()


def test_a_file_that_does_not_fit_is_not_half_restored(project, player):
    path = project.write("big", content := os.urandom(200_000))
    player.run("echo short > big; rm README.md")

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert in_a_child(limit, lambda: player.undo(status=2))
    assert project.git("status", "--porcelain") == "?? big\n" and path.read_text() == "short\n"
    player.undo()
    assert path.read_bytes() == content


ON_A_SMALL_DISK = """
mkdir -p {state}; mount -t tmpfs -o size=1m none {state}
hook() {{ printf '%s' '{{"session_id":"s","cwd":"{root}","hook_event_name":"'$1'","tool_name":"Bash",
  "tool_input":{{"command":"make"}},"tool_use_id":"'$2'"}}' | hdr hook --harness claude; }}
fill() {{ cat /dev/zero > {state}/filler 2>/dev/null || true; }}
hook PreToolUse 1; rm -r src; echo agent > new; fill; hook PostToolUse 1
! hdr undo --yes; test -f new
hook PreToolUse 2; hook PostToolUse 2
rm {state}/filler; hdr undo 1 src --yes
git --git-dir {state}/trees/*/snapshots fsck --strict
"""


@pytest.mark.linux
def test_a_really_full_disk(project):
    private = ["unshare", "--mount", *([] if os.getuid() == 0 else ["--map-root-user"])]
    if project.run("sh", "-c", " ".join([*private, "mount -t tmpfs none", str(project.home)])).returncode:
        pytest.skip("no private mount namespace here")
    project.write("src/mine.py", "a person's work\n")
    done = project.run(
        *private, "bash", "-ec", ON_A_SMALL_DISK.format(state=project.state, root=project.root)
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    assert project.git("status", "--porcelain") == "?? new\n?? src/mine.py\n"
