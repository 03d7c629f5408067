import pytest

from tests.snapshots.player import Player


@pytest.fixture
def player(project):
    return Player(project)
