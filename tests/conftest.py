import os

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def session_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def private_folders(session_cache, tmp_path_factory, monkeypatch):
    """No test touches the user's settings, backups or caches."""
    monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(session_cache))
    monkeypatch.setenv("FEWSHOT_STUDIO_DATA", str(tmp_path_factory.mktemp("data")))
