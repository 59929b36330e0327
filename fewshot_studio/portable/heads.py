"""Each fitted method as a torch function that can be traced. A test holds the two forms equal."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, tensor
from torch.nn.functional import normalize

from fewshot_studio.engine.assistant import Assistant
from fewshot_studio.errors import InputError
from fewshot_studio.methods import auto_confidence
from fewshot_studio.methods.auto import Judge
from fewshot_studio.methods.auto_space import Space
from fewshot_studio.methods.base import Floats, Ints, Method
from fewshot_studio.methods.knn import Knn
from fewshot_studio.methods.learned import LearnedMethod
from fewshot_studio.methods.learner import squared_distances
from fewshot_studio.methods.logistic import Logistic
from fewshot_studio.methods.prototypical import UNIT_SHARPNESS, Prototypical

Head = Callable[[Tensor], Tensor]
"""Embeddings (m, d) to probabilities (m, classes)."""


def head_of(assistant: Assistant) -> Head:
    """The live method, calibrated as in the studio. There must be an example."""
    if fitted := assistant.fitted():
        method, power = fitted
        return lambda vectors: (power * (_plain(method, vectors) + 1e-6).log()).softmax(1)
    assert assistant.judge
    return partial(_auto, assistant.space, assistant.judge)


@torch.no_grad()
def best_classes(head: Head, vectors: Floats) -> Ints:
    return np.concatenate([head(part).argmax(1).numpy() for part in tensor(vectors).split(8)])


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


def _auto(space: Space, judge: Judge, vectors: Tensor) -> Tensor:
    count = judge.fit.count
    scores = _placed(space, vectors) @ tensor(judge.scores.weights) + tensor(judge.scores.bias)
    plain, final, known = scores[:, :count], scores[:, count:-1], scores[:, -1:]
    if count == 1:
        return plain.softmax(1)
    leaders, classes = final.topk(2)
    first, margin = leaders[:, :1], leaders[:, :1] - leaders[:, 1:]
    plain_first, plain_best = plain.max(1, keepdim=True)
    intercept = (1 - known) * tensor(judge.fit.plain.bias)[plain_best]
    familiarity = (first + plain_first - 2 * intercept + known) / 3

    log_sharpness, bonus, slope, doubt = (auto_confidence.COEFFICIENTS @ judge.evidence).tolist()
    logits = plain * float(np.exp(log_sharpness))
    is_best = torch.arange(count) == classes[:, :1]
    raised = logits + bonus + slope * margin + doubt * (1 - 3 * familiarity).clamp(0, 2)
    least = logits.masked_fill(is_best, -torch.inf).amax(1, keepdim=True) + 0.1 * margin.sqrt()
    return torch.where(is_best, raised.maximum(least), logits).softmax(1)


def _placed(space: Space, vectors: Tensor) -> Tensor:
    linear = normalize((vectors - tensor(space.mean)) @ tensor(space.linear))
    parts = [(1 - space.graph_share) ** 0.5 * linear]
    if space.smooth.size:
        likeness, found = (linear @ tensor(space.anchors).T).topk(4)
        smooth = (likeness.relu()[:, :, None] ** 3 * tensor(space.smooth)[found]).sum(1)
        parts.append(space.graph_share**0.5 * normalize(smooth))
    return torch.cat(parts, 1) - tensor(space.centre)
