"""What an encoder is trained for: the user's own classes, or few-shot tasks in general."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.methods import create_method
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.learner import class_means, log_parameter, squared_distances
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training.episodes import Episode, Labelled, Shape
from fewshot_studio.training.loop import Scores, scores

BATCH = 16
MOST_EXAMPLES = 400
_MOST_VALIDATED = 400
_VALIDATION_EPISODES = 500
_NO_ROWS = np.empty(0, np.int64)


class Objective(nn.Module, ABC):
    """The inputs of `training` and `validation` are image numbers.

    Training takes the images that `draw` names, support first, and lowers the cross-entropy of
    their `logits`.
    """

    stage: str
    smoothing = 0.0
    judged: Ints
    """The images whose embeddings `start` and `validate` take."""
    held_out: int
    """So many of them, the first, are never trained on."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Episode: ...

    def start(self, vectors: Floats) -> None:
        """Set the objective's own weights from the untrained encoder's embeddings."""

    @abstractmethod
    def logits(self, vectors: Tensor, episode: Episode) -> Tensor: ...

    @abstractmethod
    def validate(self, vectors: Tensor) -> Scores:
        """Loss and accuracy on the held-out images."""


class OwnClasses(Objective):
    """Fine-tuning. A cosine classifier that starts at the class means trains with the encoder.

    Starting from a fitted classifier spares the encoder the meaningless gradients of a random
    one (Kumar et al. 2022). The classifier is thrown away; the method `auto` judges the result.
    """

    stage = "Fine-tuning"
    smoothing = 0.1
    centre: Tensor

    def __init__(self, training: Labelled, validation: Labelled, width: int) -> None:
        super().__init__()
        names, numbers = np.unique(training.classes, return_inverse=True)
        self._members = [training.inputs[numbers == number] for number in range(len(names))]
        examples = [rows[: max(MOST_EXAMPLES // len(names), 2)] for rows in self._members]
        self._classes = np.repeat(np.arange(len(names)), [len(rows) for rows in examples])
        self._truth = np.searchsorted(names, validation.classes)
        self.held_out = len(validation.inputs)
        self.judged = np.concatenate([validation.inputs, *examples])
        self.register_buffer("centre", torch.zeros(width))
        self.directions = nn.Parameter(torch.zeros(len(names), width))
        self.log_scale = log_parameter(10.0)

    def draw(self, rng: np.random.Generator) -> Episode:
        """Every class is drawn equally often, however many labels it has."""
        ways = len(self._members)
        truth = np.resize(rng.permutation(ways), BATCH)
        rows = np.array([rng.choice(self._members[number]) for number in truth])
        return Episode(_NO_ROWS, _NO_ROWS, rows, truth)

    @torch.no_grad()
    def start(self, vectors: Floats) -> None:
        examples = torch.from_numpy(vectors[self.held_out :])
        self.centre.copy_(examples.mean(0))
        centred = functional.normalize(examples - examples.mean(0))
        self.directions.copy_(
            functional.normalize(class_means(centred, torch.tensor(self._classes)))
        )

    def logits(self, vectors: Tensor, episode: Episode | None = None) -> Tensor:
        centred = functional.normalize(vectors - self.centre)
        return self.log_scale.exp() * centred @ functional.normalize(self.directions).T

    def validate(self, vectors: Tensor) -> Scores:
        pool, held = Pool(vectors.cpu().numpy()), self.held_out
        truth = torch.tensor(self._truth, device=vectors.device)
        loss, _ = scores(self.logits(vectors[:held]), truth)
        method = create_method("auto").fit(pool.vectors[held:], self._classes, pool)
        answers = method.predict_proba(pool.vectors[:held]).argmax(1)
        return loss, float(np.mean(answers == self._truth))


class FewShotTasks(Objective):
    """Meta-training. Prototypes answer each episode, on embeddings centred as in a project."""

    stage = "Meta-training"

    def __init__(self, training: Labelled, validation: Labelled, shape: Shape, seed: int) -> None:
        super().__init__()
        self._training, self._shape = training, shape
        rng = np.random.default_rng([seed, 2])
        members = [validation.members[c] for c in rng.permutation(len(validation.members))]
        members = members[: _MOST_VALIDATED // 4]
        each = _MOST_VALIDATED // len(members)
        sample = validation.take(np.concatenate([rng.permutation(m)[:each] for m in members]))
        self.judged, self.held_out = sample.inputs, len(sample.inputs)
        one_shot = Shape((20, 20), (1, 1))
        self._episodes = [sample.episode(one_shot, rng) for _ in range(_VALIDATION_EPISODES)]
        self.log_scale = log_parameter(5.0)

    def draw(self, rng: np.random.Generator) -> Episode:
        drawn, rows = self._training.episode(self._shape, rng), self._training.inputs
        return Episode(rows[drawn.support], drawn.classes, rows[drawn.query], drawn.truth)

    def logits(self, vectors: Tensor, episode: Episode) -> Tensor:
        centred = functional.normalize(vectors - vectors.mean(0))
        support, query = centred.split([len(episode.support), len(episode.query)])
        prototypes = class_means(support, torch.tensor(episode.classes, device=vectors.device))
        return -self.log_scale.exp() * squared_distances(query, prototypes)

    def validate(self, vectors: Tensor) -> Scores:
        ways = max(len(episode.classes) for episode in self._episodes)
        logits = []
        for episode in self._episodes:
            answers = self.logits(
                vectors[np.concatenate([episode.support, episode.query])], episode
            )
            logits.append(functional.pad(answers, (0, ways - answers.shape[1]), value=-torch.inf))
        truth = np.concatenate([episode.truth for episode in self._episodes])
        return scores(torch.cat(logits), torch.tensor(truth, device=vectors.device))
