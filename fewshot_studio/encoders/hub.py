"""Model folders from the Hugging Face hub. Only configuration and safetensors are fetched."""

import errno
import io
import os
import re
from pathlib import Path
from typing import Any

from fewshot_studio.errors import Cancelled, EncoderUnavailableError, InputError, first_line
from fewshot_studio.progress import OnProgress, Progress

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Plain HTTP goes through one client, with one set of proxies, errors and progress reports.
os.environ.setdefault("HF_HUB_DISABLE_XET", "1")

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
"""The commit behind each of our named encoders, so that a name always gives the same vectors."""

OFFLINE_ADVICE = (
    "Without a network, use the encoder 'pixels', 'conv4-omniglot' (for drawings and characters) "
    "or a local model folder."
)
_WEIGHTS, _PROCESSOR = "model.safetensors", "preprocessor_config.json"
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


def is_repository_name(name: str) -> bool:
    """`owner/name`, or `owner/name@revision`."""
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?", name) is not None


def cached_folder(repository: str) -> Path | None:
    """The model's folder, if all of it was downloaded before. Never uses the network.

    Other programs share the cache, and may have fetched only some of the files.
    """
    if (config := _cached_file(repository, "config.json")) is None:
        return None
    is_timm = b'"pretrained_cfg"' in config.read_bytes()
    needed = [_WEIGHTS] if is_timm else [_WEIGHTS, _PROCESSOR]
    return config.parent if all(config.with_name(name).exists() for name in needed) else None


def fetch_folder(repository: str, progress: OnProgress) -> Path:
    """The model's folder, downloaded if need be."""
    if folder := cached_folder(repository):
        return folder
    if not (config := fetch_file(repository, "config.json", progress)):
        raise InputError(f"{repository} is neither a folder nor a public hub model.")
    # A snapshot's folder is named after its commit, and the other files must be of the same one.
    commit = f"{_located(repository)[0]}@{config.parent.name}"
    fetch_file(commit, _PROCESSOR, progress)
    if not fetch_file(commit, _WEIGHTS, progress):
        raise InputError(
            f"{repository} has no {_WEIGHTS}. Other formats can run code, and are not loaded."
        )
    return config.parent


def fetch_file(repository: str, name: str, progress: OnProgress) -> Path | None:
    """One file of a model, or None if there is no such file."""
    from huggingface_hub import constants, errors, hf_hub_download
    from huggingface_hub.utils import logging

    if cached := _cached_file(repository, name):
        return cached
    logging.set_verbosity_error()
    model, revision = _located(repository)
    progress(Progress(f"Downloading {model} (MB)"))
    try:
        bar = _reporter(model, progress)
        return Path(hf_hub_download(model, name, revision=revision, tqdm_class=bar))
    except (
        errors.RemoteEntryNotFoundError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
    ):
        return None
    except Cancelled:
        raise
    except Exception as error:  # Its HTTP, proxy and Xet clients each have errors of their own.
        # Mirrors answer with a bare 404, which the library takes for a broken connection.
        if getattr(getattr(error.__cause__, "response", None), "status_code", 0) == 404:
            return None
        if isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
            raise EncoderUnavailableError(
                f"{model} cannot be saved in {constants.HF_HUB_CACHE}: {error.strerror}. "
                "Make room there, or set HF_HOME to another folder."
            ) from error
        raise EncoderUnavailableError(
            f"{model} is not on this machine and could not be downloaded "
            f"({first_line(error.__cause__ or error)}). {OFFLINE_ADVICE}"
        ) from error


def _located(repository: str) -> tuple[str, str | None]:
    model, _, revision = repository.partition("@")
    return model, revision or REVISIONS.get(model)


def _cached_file(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    model, revision = _located(repository)
    found = try_to_load_from_cache(model, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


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
