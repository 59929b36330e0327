"""Text embeddings, for encoders that were trained on images with captions."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.encoders import hub
from fewshot_studio.encoders.registry import model_folder, parts_of, repository_of
from fewshot_studio.errors import InputError
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

_READS_TEXT = "siglip-base"
_WIDTH = 768
_TOKENS = 64


def reads_text(encoder: str) -> bool:
    parts = parts_of(encoder)
    return _READS_TEXT in (parts[0], parts[-1])


def text_columns(encoder: str) -> slice:
    """The columns of the encoder's image embeddings that text embeddings compare with."""
    if not reads_text(encoder):
        raise InputError(
            f"Text needs the encoder {_READS_TEXT}, by that name and not fine-tuned. "
            "If it is joined with others, it must be the first or the last."
        )
    return slice(_WIDTH) if parts_of(encoder)[0] == _READS_TEXT else slice(-_WIDTH, None)


def embed_text(texts: Sequence[str], progress: OnProgress = ignore_progress) -> NDArray[np.float32]:
    """SigLIP embeddings (n, 768) of unit length. Text past 64 tokens is cut off."""
    import torch

    folder = model_folder(_READS_TEXT, progress)
    hub.fetch_file(repository_of(_READS_TEXT) or "", "tokenizer.json", progress)
    progress(Progress("Reading the text"))
    tokenizer, tower = _text_tower(str(folder.path))
    # SigLIP saw only lower-case captions padded to full length.
    tokens = tokenizer.encode_batch([text.lower() for text in texts])
    with torch.inference_mode():
        vectors = tower(input_ids=torch.tensor([each.ids for each in tokens])).pooler_output
        return torch.nn.functional.normalize(vectors).numpy()


@functools.cache
def _text_tower(folder: str) -> tuple[Any, Any]:
    from tokenizers import Tokenizer

    from fewshot_studio.encoders.quiet import quiet_transformers

    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.enable_truncation(_TOKENS)
    tokenizer.enable_padding(length=_TOKENS, pad_id=tokenizer.token_to_id("</s>"))
    tower = quiet_transformers().SiglipTextModel.from_pretrained(
        folder, use_safetensors=True, use_kernels=False
    )
    return tokenizer, tower.eval()
