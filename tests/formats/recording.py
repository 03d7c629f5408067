"""A project and its state as one version of hdr left them, for every later version to open.

python -m tests.formats.recording    # at a release; an existing recording is never made again
"""

import fcntl
import os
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
        shutil.rmtree(project.state / "cache")
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(project.home, "home")


if __name__ == "__main__":
    record(RECORDINGS / f"{__version__}.tar.xz")
