"""Embedding on a Dask cluster whose workers see the images under the same paths."""

import uuid
from collections.abc import Callable, Generator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewshot_studio.encoders.machines import Machine, Signature
from fewshot_studio.encoders.pipeline import Batch, embed_joined
from fewshot_studio.encoders.registry import load_encoder
from fewshot_studio.errors import InputError, StudioError
from fewshot_studio.images import Source
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.store.files import ImageFile

_IMAGES_A_TASK = 64
_TASKS_A_THREAD = 3
_SECONDS_TO_CONNECT = 10


class Cluster(Machine):
    """Only paths go out and vectors come back. Dask gives a lost worker's tasks to the others."""

    least_round = 100_000

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError(
                "Embedding on a cluster needs Dask. In the studio's checkout, run: "
                'pip install ".[cluster]"'
            ) from error
        try:
            self._client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise InputError(f"There is no Dask scheduler at {address}.") from error
        self._dask = distributed
        self._signatures: dict[str, Signature] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def load(self, encoder: str, progress: OnProgress) -> Signature:
        future = self._submit(_sign, encoder)
        while not self._finished([future]):
            progress(Progress("Waiting for a worker to load the encoder"))
        self._signatures[encoder] = _answer(future.result)
        return self._signatures[encoder]

    def embed(
        self, encoder: str, files: Sequence[ImageFile], unsigned: Set[int]
    ) -> Generator[Batch, None, None]:
        starts = list(range(0, len(files), _IMAGES_A_TASK))[::-1]
        running: dict[Any, int] = {}
        while starts or running:
            room = _TASKS_A_THREAD * max(sum(_answer(self._client.nthreads).values()), 1)
            while starts and len(running) < room:
                start = starts.pop()
                chunk = [file.source for file in files[start : start + _IMAGES_A_TASK]]
                folders = [*filter(Path.exists, {source.path.parent for source in chunk})]
                due = {place for place in range(len(chunk)) if start + place in unsigned}
                signature = self._signatures[encoder]
                running[self._submit(_embed, encoder, signature, chunk, folders, due)] = start
            if not (finished := self._finished(list(running))):
                yield Batch([], np.empty((0, 0), np.float32), {})  # A chance to cancel.
            for future in finished:
                batch, start = _answer(future.result), running.pop(future)
                yield replace(
                    batch,
                    places=[start + place for place in batch.places],
                    failures={start + place: why for place, why in batch.failures.items()},
                    signatures={start + place: data for place, data in batch.signatures.items()},
                )

    def _submit(self, task: Any, *arguments: Any) -> Any:
        return self._client.submit(task, *arguments, key=f"embed-{uuid.uuid4().hex}")

    def _finished(self, futures: list[Any]) -> list[Any]:
        with suppress(TimeoutError, self._dask.client.FuturesCancelledError):
            self._dask.wait(futures, timeout=1, return_when="FIRST_COMPLETED")
        return [future for future in futures if future.done()]


def _answer(ask: Callable[[], Any]) -> Any:
    try:
        return ask()
    except StudioError:
        raise
    except Exception as error:
        raise StudioError(
            f"The cluster failed ({type(error).__name__}: {error}). "
            "What was embedded is kept; run the command again to go on."
        ) from error


def _sign(encoder: str) -> Signature:
    return Signature.of(load_encoder(encoder))


def _embed(
    encoder: str,
    signature: Signature,
    sources: Sequence[Source],
    folders: Sequence[Path],
    unsigned: Set[int],
) -> Batch:
    loaded = load_encoder(encoder)
    if (loaded.weights, loaded.preprocessing) != (signature.weights, signature.preprocessing):
        raise InputError(f"The cluster's workers have different versions of {encoder}.")
    if unseen := [folder for folder in folders if not folder.exists()]:
        raise InputError(
            f"A worker cannot see {unseen[0]}. Every worker needs the images under the same paths."
        )
    return replace(embed_joined([encoder], sources, unsigned=unsigned), runtime=loaded.runtime)
