"""Runs a real harness headless in a scratch project, against a scripted model.

    init(project, "claude")
    listing = shell("ls")
    play(project, "claude", [listing])
    assert "README.md" in listing.heard

The harness gets the project's temporary home, a dummy key and an environment built from nothing.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import CDLL
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

from tests.live.harnesses import DRIVERS, TOOLS
from tests.live.models import Model
from tests.live.script import Script

PATIENCE = 200


@dataclass
class Run:
    opening: str  # all that the model was sent before its first turn
    output: str  # what the harness printed
    requests: list[dict]


def program(name):
    """A pinned program. One that is missing fails the test."""
    path = TOOLS / "node_modules/.bin" / name
    # Two versions of a harness compete for one link, so the package's own file is taken.
    if name in DRIVERS and (package := DRIVERS[name].package):
        path = manifest = TOOLS / "node_modules" / package / "package.json"
        if manifest.exists():
            path = manifest.parent / json.loads(manifest.read_text())["bin"][DRIVERS[name].name]
    assert path.exists(), f"{name} is not installed: run scripts/live.sh"
    return str(path)


def tool_path(project):
    """The project's PATH, with the Node that the harnesses need."""
    node = shutil.which("node", path=f"{TOOLS}/node/bin:{os.environ['PATH']}")
    assert node, "Node is not installed: run scripts/live.sh"
    return f"{Path(node).parent}:{project.env['PATH']}"


def init(project, harness):
    """Set the project up as its user would, and commit that."""
    done = project.hdr("init", "--harness", DRIVERS[harness].name)
    assert done.returncode == 0, done.stderr
    if harness == "opencode":
        project.write(".opencode/.gitignore", "node_modules\npackage.json\npackage-lock.json\nbun.lock\n")
    project.commit("Set up hdr")


def play(project, harness, steps, *, arguments=(), cwd=".", env=None, client=None, launcher=()):
    """Run one session to its end. Each step's `heard` is filled in, and every step must have been played.

    A `client(receive, send)` talks to the harness in JSON lines, as an editor would. `launcher` is a
    command that starts the harness.
    """
    driver = DRIVERS[harness](project)
    script = Script([each for step in steps for each in (step, *driver.following(step))])
    # A thread of its own, because a network namespace is entered for good.
    with ThreadPoolExecutor(1) as thread:
        status, run = thread.submit(
            _session, harness, driver, script, list(arguments), cwd, env or {}, client, launcher
        ).result()
    if script.errors:
        raise script.errors[0]
    assert (status, script.unheard()) == (0, []), run.output[-2000:]
    return run


def _session(harness, driver, script, arguments, cwd, env, client, launcher):
    project = driver.project
    leave_the_network()
    model = Model(script, driver)
    words, own = driver.launch(model.url, arguments)
    (project.home / "tmp").mkdir(exist_ok=True)
    environment = project.env | {
        "PATH": tool_path(project),
        "PWD": str(project.root / cwd),
        "SHELL": shutil.which("bash"),
        "TMPDIR": str(project.home / "tmp"),
        # Where no namespace can be had, stray requests end at the model, which serves none of them.
        "HTTP_PROXY": model.url,
        "HTTPS_PROXY": model.url,
        "NO_PROXY": "127.0.0.1,localhost",
    }
    with tempfile.TemporaryFile() as printed:
        child = subprocess.Popen(
            [*launcher, program(harness), *words],
            cwd=project.root / cwd,
            env=environment | own | env,
            stdin=subprocess.PIPE if client else subprocess.DEVNULL,
            stdout=subprocess.PIPE if client else printed,
            stderr=printed,
            start_new_session=True,
        )
        watchdog = Timer(PATIENCE, _end_group, [child])
        watchdog.start()
        try:
            if client:
                client(map(json.loads, child.stdout), lambda value: _send(child, value))
            child.communicate()
        finally:
            watchdog.cancel()
            _end_group(child)
            child.wait()
            model.shutdown()
            model.server_close()
        printed.seek(0)
        return child.returncode, Run(script.opening, printed.read().decode(errors="replace"), model.requests)


def _send(child, value):
    child.stdin.write(json.dumps(value).encode() + b"\n")
    child.stdin.flush()


def _end_group(child):
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def leave_the_network():
    """What `unshare -n` does, for this thread and all that it starts. Only loopback remains."""
    new_network, set_flags, up = 0x40000000, 0x8914, 0x1
    if hasattr(libc := CDLL(None), "unshare") and libc.unshare(new_network) == 0:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
