"""Whether each method's own mechanism does the work, and its scores on its paper's protocol.

python -m benchmarks.methods [--only mechanisms|papers] [METHOD ...]

Everything is on Omniglot's test characters with the shipped weights, 5-way 1-shot, unless a line
says otherwise. Two experiments first train layers of their own, for a minute or two.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import omniglot
from benchmarks.method_tasks import Alphabets, Distracted, QuarterTurns, with_noise
from benchmarks.pretrain import OMNIGLOT, SHIPPED
from fewshot_studio.encoders import load_encoder
from fewshot_studio.encoders.conv4 import to_pixels
from fewshot_studio.encoders.learned_file import file_of
from fewshot_studio.methods import LEARNERS, create_method, encoder_for
from fewshot_studio.methods.base import Method
from fewshot_studio.methods.prototypical import Prototypical
from fewshot_studio.methods.weights import new_learner
from fewshot_studio.project.library.sample import digits
from fewshot_studio.training.episodes import Labelled, Shape
from fewshot_studio.training.meta import meta_train

EPISODES = 1000
LEAST_COST = 5
"""The points that a method must lose without its own part."""


@dataclass(frozen=True)
class Finding:
    claim: str
    figure: float
    least: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        verdict = ""
        if self.least is not None:
            verdict = f"{'holds' if self.figure >= self.least else 'SHORT'} ({self.least:g})"
        return f"{self.claim} | {self.figure:.1f} | {verdict} | {self.detail}"


def accuracy(
    method: Method,
    data: Labelled,
    ways: int = 5,
    shots: int = 1,
    episodes: int = EPISODES,
    unlabelled: bool = False,
) -> float:
    """In percent. With `unlabelled`, the same episodes come with 5 more images of each class."""
    shape, scores = Shape((ways, ways), (shots, shots), 5, (5, 5)), []
    for number in range(episodes):
        rng = np.random.default_rng(number)
        batch = data.batch(shape, 1, rng)
        inputs = data.inputs_of(batch, rng)[0]
        examples, extra, queries = np.split(inputs, [len(batch.classes), -len(batch.truth)])
        method.fit_with_unlabelled(examples, batch.classes, extra if unlabelled else extra[:0])
        scores.append(np.mean(method.predict_proba(queries).argmax(1) == batch.truth))
    return 100 * float(np.mean(scores))


def shipped(name: str, **settings: Any) -> Any:
    return create_method(name, SHIPPED.name, **settings)


@cache
def characters(name: str, rotated: bool = True) -> Labelled:
    """The test characters as the method reads them, with rotations as further classes."""
    if shipped(name).reads != "pixels":
        return omniglot.embedded(file_of(SHIPPED, name), "test", rotated)
    data = omniglot.with_rotations(omniglot.characters("test"))
    return Labelled(data.inputs.reshape(len(data.inputs), -1) / np.float32(255), data.classes)


@cache
def plain(name: str) -> float:
    return accuracy(shipped(name), characters(name))


def read_by(name: str, pixels: np.ndarray) -> np.ndarray:
    return load_encoder(encoder_for(name, SHIPPED.name)).encode(pixels)


@cache
def sample_digits() -> Labelled:
    names, images = zip(*digits(), strict=True)
    return Labelled(np.stack([to_pixels(image, "drawings") for image in images]), np.array(names))


def gain(claim: str, with_it: float, without: float, least: float | None = LEAST_COST) -> Finding:
    return Finding(claim, with_it - without, least, f"{with_it:.1f} against {without:.1f}")


def over_reset(name: str) -> Finding:
    """Against the same Conv-4 under the method's own layers as they were before training."""
    method = shipped(name)
    torch.manual_seed(OMNIGLOT[name].seed)
    fresh = new_learner(name, "drawings")
    fresh.start_from(method.learner.conv4)
    method.learner = fresh.eval()
    return gain("Gain over its own layers reset", plain(name), accuracy(method, characters(name)))


def without(name: str, *prefixes: str, value: float = 0.0) -> Method:
    """The shipped method, with the weights whose names start so set to `value`."""
    method = shipped(name)
    for key, weight in method.learner.state_dict().items():
        if key.startswith(prefixes):
            weight.fill_(value)
    return method


def trained_on(name: str, change: Callable[[Labelled], Labelled], **plan: Any) -> Method:
    """The method's own layers, trained from random on a changed task over its frozen Conv-4."""
    training, validation = (
        change(omniglot.embedded(file_of(SHIPPED, name), split)) for split in ("train", "val")
    )
    with tempfile.TemporaryDirectory() as folder:
        result = meta_train(training, replace(OMNIGLOT[name], **plan), Path(folder), validation)
        return create_method(name, weights=result.file)


def black_box(name: str) -> Iterator[Finding]:
    yield Finding("From random layers", plain(name), 92)
    yield over_reset(name)


def relation(name: str) -> Iterator[Finding]:
    yield Finding("From random layers", plain(name), 93.5)
    yield over_reset(name)

    def turned(data: Labelled) -> Labelled:
        return QuarterTurns(data.inputs, data.classes)

    method, test = trained_on(name, turned, steps=2000, tasks=2), turned(characters(name))
    fixed = f"a fixed distance gets {accuracy(Prototypical(), test):.1f}"
    yield Finding("Trained to match a quarter turn", accuracy(method, test), 85, fixed)


def siamese(name: str) -> Iterator[Finding]:
    yield over_reset(name)
    method = trained_on(name, with_noise, steps=1000, start_from=None, normalise=False)
    test = with_noise(characters(name))
    fixed = f"a fixed distance gets {accuracy(Prototypical(normalise=False), test):.1f}"
    yield Finding("Trained with distracting dimensions", accuracy(method, test), 90, fixed)
    sample = Labelled(read_by(name, sample_digits().inputs), sample_digits().classes)
    for what, data in (("characters", characters(name)), ("digits", sample)):
        rng, method, same, other = np.random.default_rng(0), shipped(name), [], []
        for episode in (data.episode(Shape((5, 5), (1, 1), 1), rng) for _ in range(100)):
            method.fit(data.inputs[episode.support], episode.classes)
            for row, truth in zip(episode.query, episode.truth, strict=True):
                scores = 100 * method.explain(data.inputs[row]).example_scores
                same += list(scores[episode.classes == truth])
                other += list(scores[episode.classes != truth])
        claim = f"Mean pair score, same less different {what}"
        yield gain(claim, float(np.mean(same)), float(np.mean(other)), 20)


def matching(name: str) -> Iterator[Finding]:
    test = Distracted(characters(name).inputs, characters(name).classes)
    no_context = without(name, "example_out", "query_out")
    yield gain(
        "Gain from full context, with a background that changes by episode",
        accuracy(shipped(name), test),
        accuracy(no_context, test),
    )


def from_unlabelled(name: str, least: float) -> Iterator[Finding]:
    for ways, episodes in ((5, EPISODES), (20, EPISODES // 4)):
        score = partial(accuracy, shipped(name), characters(name), ways, 1, episodes)
        claim = f"Gain from 5 unlabelled images a class, {ways}-way"
        yield gain(claim, score(unlabelled=True), score(), least)


def gnn(name: str) -> Iterator[Finding]:
    yield over_reset(name)
    yield from from_unlabelled(name, 1)


def imp(name: str) -> Iterator[Finding]:
    data = characters(name, rotated=False)
    test = Alphabets(data.inputs, data.classes, omniglot.alphabets("test")[data.classes])
    yield gain(
        "Gain over one cluster a class, on whole alphabets, 10-way 10-shot",
        accuracy(shipped(name), test, 10, 10, 200),
        accuracy(shipped(name, threshold=np.inf), test, 10, 10, 200),
        20,
    )
    yield from from_unlabelled(name, 2.5)


def maml(name: str) -> Iterator[Finding]:
    by_steps = [accuracy(shipped(name, steps=n), characters(name), 10, 1, 100) for n in (0, 1, 3)]
    climb = "after 0, 1 and 3 steps: " + ", ".join(f"{score:.1f}" for score in by_steps)
    yield Finding("From a learnt start alone, 10-way", by_steps[-1], 85, climb)
    yield gain("Gain from the inner steps, 10-way", by_steps[-1], by_steps[0])
    sample = sample_digits()
    order = np.random.default_rng(0).permutation(sample.inputs[0].size)
    pixels = sample.inputs.reshape(len(sample.inputs), -1)[:, order].reshape(sample.inputs.shape)
    scores = [
        accuracy(method, Labelled(read_by(method.name, pixels), sample.classes), 5, 10, 20)
        for method in (shipped(name, steps=20), shipped("black-box"))
    ]
    yield gain("Gain over black-box on scrambled digits, 10-shot, in 20 steps", *scores, 10)


def caml(name: str) -> Iterator[Finding]:
    methods = shipped(name), without(name, "modulator.2")
    scores = [accuracy(method, characters(name), episodes=200) for method in methods]
    yield gain("Gain from the modulator", *scores)


def leo(name: str) -> Iterator[Finding]:
    yield Finding("With a code half as wide", plain(name), 92)
    yield over_reset(name)
    data, method = characters(name), shipped(name)
    still = without(name, "log_code_rates", value=-np.inf)
    for ways, episodes in ((5, EPISODES), (20, EPISODES // 4)):
        scores = [accuracy(each, data, ways, 1, episodes) for each in (method, still)]
        yield gain(f"Gain from the latent steps, {ways}-way", *scores, 0.1)
    rng, losses = np.random.default_rng(0), []
    for episode in (data.episode(Shape((5, 5), (1, 1)), rng) for _ in range(100)):
        method.fit(data.inputs[episode.support], episode.classes)
        losses.append(method.explain(data.inputs[episode.query[0]]).losses)
    first, *_, last = np.mean(losses, axis=0)
    detail = f"from {first:.2f} to {last:.2f}"
    yield Finding("Share of the loss that they remove", 100 * (1 - last / first), 1, detail)


EXPERIMENTS = {
    "siamese": siamese,
    "matching": matching,
    "relation": relation,
    "imp": imp,
    "gnn": gnn,
    "black-box": black_box,
    "maml": maml,
    "fomaml": maml,
    "caml": caml,
    "leo": leo,
}


def on_its_protocol(name: str) -> Iterator[Finding]:
    """The first line has the papers' 1,000 episodes. The larger tasks need fewer."""
    method, data = shipped(name), characters(name)
    yield Finding("5-way 1-shot", plain(name), 95)
    for ways, shots in ((20, 1), (20, 5)):
        episodes = 100 // shots if method.reads == "pixels" else 250
        score = accuracy(method, data, ways, shots, episodes)
        yield Finding(f"{ways}-way {shots}-shot", score, detail=f"{episodes} episodes")
    if name == "siamese":
        data = characters(name, rotated=False)
        groups = omniglot.alphabets("test")[data.classes]
        large = np.flatnonzero(np.bincount(groups)[groups] >= 20 * 20)
        within = replace(data, groups=groups).take(large)
        yield Finding("20-way 1-shot within an alphabet", accuracy(method, within, 20))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(LEARNERS))
    parser.add_argument("--only", choices=("mechanisms", "papers"))
    arguments = parser.parse_args()
    print("| Method | Test | Figure | Verdict (least) | |\n" + "|---" * 5 + "|")
    for name in arguments.methods:
        parts = {"mechanisms": EXPERIMENTS.get(name), "papers": on_its_protocol}
        for part, findings in parts.items():
            if findings and arguments.only in (None, part):
                for finding in findings(name):
                    print(f"| `{name}` | {finding} |", flush=True)


if __name__ == "__main__":
    main()
