import os

import pytest
from hypothesis import Phase, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reports its own import otherwise.

# Shrinking a failure that involves real files takes minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    phases=(Phase.explicit, Phase.generate),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def session_cache(tmp_path_factory):
    """Test processes that run side by side share it, so that each model is converted once."""
    folder = tmp_path_factory.getbasetemp()
    return (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "cache"


@pytest.fixture(autouse=True)
def private_folders(session_cache, tmp_path_factory, monkeypatch):
    """No test touches the user's settings, backups or caches."""
    monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(session_cache))
    monkeypatch.setenv("FEWSHOT_STUDIO_DATA", str(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="session")
def dinov2():
    """The default encoder's folder, downloaded if need be. Skips the test with no network."""
    from fewshot_studio.encoders.registry import model_folder
    from fewshot_studio.errors import EncoderUnavailableError

    try:
        return model_folder("dinov2-small")
    except EncoderUnavailableError:
        pytest.skip("dinov2-small cannot be downloaded here")
