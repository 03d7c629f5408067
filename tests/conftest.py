import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.project import Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")


@pytest.fixture
def project(tmp_path):
    """A repository with one commit, in a temporary home."""
    return Project.create(tmp_path)


@pytest.fixture
def agent(project):
    """A Claude Code session in that repository, played through the real hook."""
    return project.agent()
