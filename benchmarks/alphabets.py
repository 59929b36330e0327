"""Infinite Mixture Prototypes against prototypes, with Omniglot's whole alphabets as classes.

python -m benchmarks.alphabets

Both are meta-trained on the training alphabets in the same way, then tested 10-way 10-shot on the
others. Each example of an alphabet is a different character. Queries are other drawings of those
characters or, in the harder test, of any character of the alphabet.
"""

import argparse
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import omniglot
from benchmarks.pretrain import show
from fewshot_studio.encoders import load_encoder
from fewshot_studio.methods import create_method, encoder_for
from fewshot_studio.methods.base import Ints
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training.episodes import Episode, Labelled, Shape, draw_episode
from fewshot_studio.training.evaluation import evaluate
from fewshot_studio.training.meta import meta_train
from fewshot_studio.training.meta_plan import MetaPlan

TRAINING = Shape((10, 10), (10, 10), 10)
TEST = Shape((10, 10), (10, 10), 20)


@dataclass(frozen=True)
class Alphabets(Labelled):
    """Its `classes` are characters and its `groups` alphabets, which episodes take as classes."""

    @cached_property
    def characters(self) -> list[list[Ints]]:
        alphabets: dict[int, list[Ints]] = {}
        for rows in self.members:
            alphabets.setdefault(self.groups[rows[0]], []).append(rows)
        return [found for found in alphabets.values() if len(found) >= TEST.shots[0]]

    def episode(self, shape: Shape, rng: np.random.Generator) -> Episode:
        ways, shots = shape.ways[0], shape.shots[0]
        drawings = np.array(
            [
                rng.permuted(rng.choice(self.characters[alphabet], shots, replace=False), axis=1)
                for alphabet in rng.choice(len(self.characters), ways, replace=False)
            ]
        )
        support, query = drawings[:, :, 0], drawings[:, :, 1 : 1 + shape.queries // shots]
        numbers = np.arange(ways)
        return Episode(
            support.ravel(), numbers.repeat(shots), query.ravel(), numbers.repeat(query[0].size)
        )


def alphabets(split: str, rotated: bool) -> Alphabets:
    """With `rotated`, each right-angle rotation of an alphabet is one more alphabet."""
    data = omniglot.characters(split)
    names = [name.split("/")[0] for name in omniglot.names(split)]
    numbers = np.unique(names, return_inverse=True)[1]
    if not rotated:
        return Alphabets(data.inputs, data.classes, numbers[data.classes])
    data = data.with_rotations()
    character, turns = np.divmod(data.classes, 4)
    return Alphabets(data.inputs, data.classes, 4 * numbers[character] + turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1500)
    episodes = parser.parse_args().episodes
    test = alphabets("test", rotated=False)
    rows = np.concatenate([rows for alphabet in test.characters for rows in alphabet])
    any_character = [rows[test.groups[rows] == group] for group in np.unique(test.groups[rows])]
    for method in ("prototypical", "imp"):
        with tempfile.TemporaryDirectory() as folder:
            plan = MetaPlan(method, episodes, TRAINING, validation_episodes=30, validations=5)
            meta_train(alphabets("train", True), plan, Path(folder), alphabets("val", True), show)
            encoder = load_encoder(encoder_for(method, folder))
            pool = Pool(np.vstack([encoder.encode(b) for b in np.array_split(test.inputs, 100)]))
            rng = np.random.default_rng(0)
            same = [test.episode(TEST, rng) for _ in range(500)]
            harder = [draw_episode(any_character, TEST, rng) for _ in range(500)]
            trained = create_method(method, folder)
            print(
                f"{method}: {evaluate(trained, pool, same)} on the examples' characters, "
                f"{evaluate(trained, pool, harder)} on any",
                flush=True,
            )


if __name__ == "__main__":
    main()
