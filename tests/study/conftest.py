import pytest


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty book and an empty cache."""
    (tmp_path / "results" / "quick").mkdir(parents=True)
    monkeypatch.setenv("TABVAE_BOOK", str(tmp_path))
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path / "cache"))
    return tmp_path
