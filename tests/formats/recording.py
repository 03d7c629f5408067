"""A project and its state as one version of hdr left them, for every later version to open.

python -m tests.formats.recording    # at a release; an existing recording is never made again
"""

import fcntl
import os
import re
import shutil
import tarfile
from contextlib import contextmanager
from pathlib import Path

from hdr import __version__
from tests.output.samples import NOISE, cuts, lines
from tests.project import FILES, Project
from tests.report.sessions import play_busy_session

RECORDINGS = Path(__file__).parent / "recordings"
# State is keyed by the project's path and journals are chained over it, so a recording cannot move.
PLACE = Path("/tmp/hdr-recording")
TESTS = {"tests/test_app.py": "def test_total():\n    assert total([1, 2]) == 3\n"}
ORDERS = "".join(f"{number},paid\n" for number in range(100))
TEAM_POLICY = "version = 1\n" + "".join(
    f'[[rule]]\nid = "{name}"\nverdict = "ask"\ncommand = "{name}"\nreason = "Customers see it."\n'
    for name in ("shipit", "mailit", "closeit")
)


@contextmanager
def empty_place():
    lock = os.open(PLACE.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        shutil.rmtree(PLACE, ignore_errors=True)
        PLACE.mkdir(mode=0o700)
        yield Project(PLACE / "home/project", PLACE / "home")
    finally:
        shutil.rmtree(PLACE, ignore_errors=True)
        os.close(lock)


def second_project():
    """It holds the kinds of stored data that 0.1.0 did not have."""
    return Project(PLACE / "home/shop", PLACE / "home")


def play_in_second_project():
    project = second_project()
    project.root.mkdir()
    project.git("init", "-b", "main", "--template=")
    for name, content in (FILES | {".gitignore": "data/\n", "../team.toml": TEAM_POLICY}).items():
        project.write(name, content)
    assert project.hdr("extend", "../team.toml").returncode == 0
    project.commit("Start")
    project.write("data/orders.csv", ORDERS)
    agent = project.agent("shop")
    agent.start()
    agent.send("UserPromptSubmit", prompt="Tidy the shop")
    agent.script(": > data/orders.csv")
    agent.write("src/app.py", "def total(numbers):\n    return sum(numbers, 0)\n")
    agent.shell("git commit -qam 'Start the sum at zero'")
    for command, answer in (
        ("shipit now", ["decline", "--why", "Not on a Friday."]),
        ("mailit all", ["accept", "--for", "1h"]),
    ):
        code = re.search(r"hdr accept (\w{8})", agent.shell(command).reason)[1]
        assert project.hdr(answer[0], code, *answer[1:]).returncode == 0
    agent.stop(last_assistant_message="The shop is tidy.")


def record(archive):
    with empty_place():
        project = Project.create(PLACE, FILES | TESTS, init=["--template="])
        agent = play_busy_session(project)
        agent.write("tests/test_app.py", "def test_total():\n    pass\n")
        project.write(project.home / "log", lines(NOISE["log"], 300))
        shortened = agent.script("cat ~/log").output["stdout"]
        project.write(project.home / "reference", cuts(shortened)[0][0])
        agent.stop()
        project.hdr("task", "start", "Sum faster", "--scope", "src/**")
        project.hdr("export", project.home / "bundle.zip")
        play_in_second_project()
        shutil.rmtree(project.state / "cache")
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(project.home, "home")


if __name__ == "__main__":
    record(RECORDINGS / f"{__version__}.tar.xz")
