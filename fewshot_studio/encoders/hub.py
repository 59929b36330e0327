"""Model folders from the Hugging Face hub. Only configuration and safetensors are fetched."""

import io
import os
import re
from pathlib import Path
from typing import Any

from fewshot_studio.errors import EncoderUnavailableError, InputError
from fewshot_studio.progress import OnProgress, Progress

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

OFFLINE_ADVICE = (
    "Without a network, use the encoder 'pixels', 'conv4-omniglot' (for drawings and characters) "
    "or a local model folder."
)
_WEIGHTS = "model.safetensors"


def is_repository_name(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None


def cached_folder(repository: str) -> Path | None:
    """The model's folder, if it was downloaded before. Never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(repository, _WEIGHTS)
    if isinstance(weights, str) and Path(weights).with_name("config.json").exists():
        return Path(weights).parent
    return None


def fetch_folder(repository: str, progress: OnProgress) -> Path:
    """The model's folder, downloaded if need be."""
    if folder := cached_folder(repository):
        return folder
    if not fetch_file(repository, "config.json", progress):
        raise InputError(f"{repository} is neither a folder nor a public hub model.")
    fetch_file(repository, "preprocessor_config.json", progress)
    # The weights come last, so that their presence marks a whole download.
    weights = fetch_file(repository, _WEIGHTS, progress)
    if weights is None:
        raise InputError(
            f"{repository} has no {_WEIGHTS}. Other formats can run code, and are not loaded."
        )
    return weights.parent


def fetch_file(repository: str, name: str, progress: OnProgress) -> Path | None:
    """One file of a model, or None if there is no such file."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import logging

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    logging.set_verbosity_error()
    progress(Progress(f"Downloading {repository} (MB)"))
    try:
        return Path(hf_hub_download(repository, name, tqdm_class=_reporter(repository, progress)))
    except (errors.RemoteEntryNotFoundError, errors.RepositoryNotFoundError):
        return None
    except Exception as error:
        # Mirrors answer with a bare 404, which the library takes for a broken connection.
        if getattr(getattr(error.__cause__, "response", None), "status_code", 0) == 404:
            return None
        if not _is_transfer_error(error):
            raise
        raise EncoderUnavailableError(
            f"{repository} is not on this machine and could not be downloaded from "
            f"huggingface.co. {OFFLINE_ADVICE}"
        ) from error


def _is_transfer_error(error: Exception) -> bool:
    # The hub library lets its HTTP client's errors through, and changes client between releases.
    return isinstance(error, OSError) or type(error).__module__.startswith("http")


def _reporter(repository: str, progress: OnProgress) -> Any:
    """A silent progress-bar class that forwards the bytes fetched."""
    from tqdm import tqdm

    class Reporter(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            super().update(n)
            stage = f"Downloading {repository} (MB)"
            progress(Progress(stage, int(self.n / 1e6), int((self.total or 0) / 1e6)))

    return Reporter
