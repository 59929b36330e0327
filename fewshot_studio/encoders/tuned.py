"""Pretrained encoders with some of their weights changed by training."""

from pathlib import Path

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.model_folder import ModelFolder


def claims(name: str) -> bool:
    return False


def base_of(name: str) -> str:
    raise NotImplementedError


def load(name: str, base: ModelFolder) -> Encoder:
    raise NotImplementedError
