import gc
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.project import Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all of the collected tests
    gc.set_threshold(20_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(request, tmp_path_factory):
    """The cache that a real hook leaves, which each project starts with unless it is cold."""
    if any(item.nodeid.startswith("tests/live/") for item in request.session.items):
        return  # the real harnesses meet hdr as a new user does
    first = Project.create(tmp_path_factory.mktemp("cache"))
    first.agent().judge("ls")
    Project.shared_cache = first.state / "cache"


@pytest.fixture
def project(tmp_path, request):
    """A repository with one commit, in a temporary home."""
    return Project.create(tmp_path, is_cold=bool(request.node.get_closest_marker("cold")))


@pytest.fixture
def agent(project):
    """A Claude Code session in that repository, played through the real hook."""
    return project.agent()
