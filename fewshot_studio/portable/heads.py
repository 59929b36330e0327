"""Each fitted method as a torch function that can be traced. A test holds the two forms equal."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor, tensor
from torch.nn.functional import normalize

from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine import details, space
from fewshot_studio.engine.arrays import blocks
from fewshot_studio.engine.confidence import LEAST_HEEDED, kinship
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.space import Space
from fewshot_studio.engine.study import Study
from fewshot_studio.errors import InputError
from fewshot_studio.methods.base import Floats, Ints, Method
from fewshot_studio.methods.knn import Knn
from fewshot_studio.methods.learned import LearnedMethod
from fewshot_studio.methods.learner import squared_distances
from fewshot_studio.methods.logistic import Logistic
from fewshot_studio.methods.prototypical import UNIT_SHARPNESS, Prototypical

Head = Callable[[Tensor, Sequence[Tensor] | None], Tensor]
"""Embeddings (m, d), and their patches' features and texture if it reads them, to probabilities."""


def head_of(engine: Engine) -> Head:
    """The live method, calibrated as in the studio. There must be an example."""
    if not engine.other:
        return partial(_auto, engine)
    method, power = cast(tuple[Method, float], engine.other)
    return lambda vectors, _: (power * (_plain(method, vectors) + 1e-6).log()).softmax(1)


def reads_patches(engine: Engine) -> bool:
    return bool(not engine.other and engine.study.texture)


@torch.no_grad()
def best_classes(head: Head, vectors: Floats, patches: Patches | None) -> Ints:
    read = (patches.features, patches.texture) if patches else ()
    found = [
        head(tensor(vectors[part]), [tensor(each[part]).float() for each in read])
        for part in blocks(len(vectors), 8)
    ]
    return torch.cat(found).argmax(1).numpy()


def _plain(method: Method, vectors: Tensor) -> Tensor:
    if isinstance(method, LearnedMethod):
        return method.tensor_proba(vectors)
    if not isinstance(method, Knn | Logistic | Prototypical):
        raise InputError(f"The method {method.name} cannot be exported.")
    queries = normalize(vectors - tensor(method.pool.mean))
    if isinstance(method, Logistic):
        return (queries @ tensor(method.weights) + tensor(method.bias)).softmax(1)
    if isinstance(method, Prototypical):
        return (-UNIT_SHARPNESS * squared_distances(queries, tensor(method.prototypes))).softmax(1)
    scores = -UNIT_SHARPNESS * squared_distances(queries, tensor(method.examples))
    reach = scores.topk(method.voters).values[:, -1:]
    return scores.masked_fill(scores < reach, -torch.inf).softmax(1) @ tensor(method.members)


def _auto(engine: Engine, vectors: Tensor, patches: Sequence[Tensor] | None) -> Tensor:
    study, judge = engine.study, engine.judge
    assert judge
    if patches and study.texture:
        added = (patches[1] - tensor(study.texture.mean)) @ tensor(study.texture.axes)
        vectors = torch.cat([vectors, added], 1)
    whole = _placed(study.whole, vectors)
    products = whole @ tensor(judge.whole_weights)
    if study.detail and judge.detail_share:
        detail = _placed(study.detail, _details(study, vectors, patches))
        products = products + detail @ tensor(judge.detail_weights)
    scores, count = products[:, :-2] + tensor(judge.fit.scores.bias), judge.fit.count
    far = (vectors - tensor(study.whole.mean)).square().sum(1).sqrt() / (study.whole.radius or 1)
    shortfall = judge.novelty.shortfall(scores.amax(1), products[:, -2:], (far - 1).clip(0, 1))
    heeded = (1 - judge.calibration.guessing) * (1 - shortfall.tanh()).clip(LEAST_HEEDED, 1.0)[
        :, None
    ]
    scores = scores + tensor(judge.opinion.bias)
    if plain := study.whole.plain:
        scores = scores + whole[:, -plain:] @ tensor(judge.opinion.weights)
    behind, power = scores - scores.amax(1, keepdim=True), kinship(count)
    rivals = (power * judge.calibration.sharpness * behind).exp() * (behind < 0)
    odds = rivals * (rivals.sum(1, keepdim=True) + 1e-30) ** (1 / power - 1) + (behind == 0)
    return heeded * odds / odds.sum(1, keepdim=True) + (1 - heeded) / count


def _details(study: Study, vectors: Tensor, read: Sequence[Tensor] | None) -> Tensor:
    if study.levelling:
        scaled = (vectors - tensor(study.whole.mean)) * tensor(study.levelling.scales)
        return scaled - scaled @ tensor(study.levelling.axes) @ tensor(study.levelling.axes.T)
    assert read
    patches, bank = normalize(read[0], dim=2), tensor(study.bank)
    commonness = (patches @ bank.T).topk(min(details.RANK, len(bank))).values[:, :, -1:]
    return ((-details.KEENNESS * commonness).softmax(1) * patches).sum(1)


def _placed(learnt: Space, vectors: Tensor) -> Tensor:
    if not learnt.basis.size:  # All the images are the same.
        return 0 * vectors[:, :1].expand(-1, learnt.width)
    centred = vectors - tensor(learnt.mean)
    shortfall = (learnt.nearness**2 - centred.square().sum(1, keepdim=True)).relu()
    inside = normalize(torch.cat([centred, shortfall.sqrt()], 1)) @ tensor(learnt.basis)
    points = normalize(inside @ tensor(learnt.damping))
    plain = space.PLAIN_SCALE * points[:, : learnt.plain]
    if learnt.links:
        likeness, found = (points @ tensor(learnt.anchors).T).topk(learnt.links + 1)
        weights = likeness.minimum(likeness[:, 1:2]).relu() ** 3 + 1e-6
        around = (weights[:, :, None] * tensor(learnt.smoothed)[found]).sum(1)
        around = around / (weights.sum(1, keepdim=True) + learnt.slack)
        points = normalize((1 - space.PULL) * points + space.PULL * around)
    within = inside.square().sum(1, keepdim=True).sqrt()
    kernel = (learnt.sharpness * ((within * points) @ tensor(learnt.landmarks).T - 1)).exp()
    mapped = kernel @ tensor(learnt.mixing)
    return (torch.cat([mapped, within * plain], 1) if learnt.plain else mapped) - tensor(
        learnt.centre
    )
