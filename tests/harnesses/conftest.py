import pytest


@pytest.fixture(autouse=True)
def outside_any_repository(tmp_path, monkeypatch):
    """Codex's adapter takes the hook's own directory for the session's."""
    monkeypatch.chdir(tmp_path)
