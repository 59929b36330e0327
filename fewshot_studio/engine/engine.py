"""Suggestions, the queue and the evidence for them, for one pool and one set of labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.arrays import Flags, Floats, Ints, blocks, sums_by, unit
from fewshot_studio.engine.confidence import matching_power, sharpen
from fewshot_studio.engine.examples import Examples
from fewshot_studio.engine.judge import Judge, pool_sample_size
from fewshot_studio.engine.labels import NO_CLASS, SKIPPED, UNLABELLED, Labels
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.engine.plan import SAMPLE_SIZE, Plan
from fewshot_studio.engine.queue import MOST_KNOWN, SHORTLIST, most_telling, need_of, shortlist
from fewshot_studio.engine.study import Packed, Placed, Study
from fewshot_studio.engine.units import Units, Weigh, evenly, least_empty, looking_again

CONSIDERED = 30_000
"""A larger pool is not judged whole for each label. Its queue is drawn from about so many."""
_LABELS_A_TURNOVER = 15

# A batch of up to the first size is planned whole. A longer queue is a display order, of which
# only the head is planned.
_LARGEST_BATCH, _HEAD = 200, 24
_POOR = 0.8
_BRIEF = 0.3
"""If this share of the frames of finds look empty, a find shows in only part of its unit."""
_TINY = 30
_AT_ONCE = 2048


class OtherMethod(Protocol):
    def predict_proba(self, queries: Floats) -> Floats: ...


class Engine:
    """Never changes. Work is done when it is first needed, and kept.

    `vectors` gives the embeddings of some rows. `other`, given rows and their class numbers, fits
    a method that then makes the suggestions. Confidence, novelty and the queue stay the engine's.
    """

    def __init__(
        self,
        study: Study | None,
        placed: Placed | Packed,
        vectors: Callable[[Ints], Floats],
        labels: Labels,
        other: Callable[[Ints, Ints], OtherMethod] | None = None,
    ) -> None:
        self._judged: tuple[Outlook, Floats] | None = None
        self._study, self.placed, self.vectors, self._fit_other = study, placed, vectors, other
        self.labels = labels
        rows, codes = labels.teachers()
        order = np.lexsort((placed.draws[rows], labels.codes[rows] < 0))
        self.classes: Ints
        """The classes that can be suggested, in the order of every class axis."""
        self.numbers: Ints
        """Each teacher's place in `classes`."""
        self.classes, self.numbers = np.unique(codes[order].astype(int), return_inverse=True)
        self.teachers: Ints = rows[order]
        """The labelled rows in a scattered order, then any stand-ins."""

    @classmethod
    def of(cls, vectors: Floats, patches: Patches | None = None, classes: int = 1) -> "Engine":
        """For a pool in memory that is to be sorted into so many `classes`. It has no labels."""
        rows = np.sort(np.random.default_rng(0).permutation(len(vectors))[:SAMPLE_SIZE])
        sample = vectors[rows], patches and patches[rows]
        study, placed = Study.learn(*sample, Plan.of(len(vectors), classes))
        if len(rows) < len(vectors):
            placed = study.place(vectors, patches)
        return cls(study, placed, vectors.__getitem__, Labels(np.full(len(vectors), UNLABELLED)))

    def with_labels(self, labels: Labels) -> "Engine":
        return Engine(self._study, self.placed, self.vectors, labels, self._fit_other)

    def __len__(self) -> int:
        return len(self.placed)

    @property
    def study(self) -> Study:
        """The pool must not be empty."""
        assert self._study
        return self._study

    @property
    def examples(self) -> Ints:
        """The labelled rows."""
        return np.flatnonzero(self.labels.codes >= 0)

    @property
    def is_open(self) -> Flags:
        """Whether each row awaits a class."""
        return (self.labels.codes == UNLABELLED) | (self.labels.codes == SKIPPED)

    @cached_property
    def features(self) -> Floats:
        """(n, width), of unit length. Their dot products are the one measure of likeness."""
        features = np.empty((len(self), self.placed[:0].whole.shape[1]), np.float32)
        for part in blocks(len(self), _AT_ONCE):
            features[part] = unit(self.placed[part].whole)
        return features

    @property
    def judge(self) -> Judge | None:
        """None until there is an example."""
        return self._learnt[0]

    def outlook(self, pause: Callable[[], object] = lambda: None) -> Outlook:
        """For every row. `pause` is called now and then, and may raise to stop the work."""
        return self._judge_all(pause)[0]

    def outlook_at(self, rows: Ints) -> Outlook:
        """The same for some rows, which is quick however large the pool. `poor` may be unset."""
        return self._judged_at(rows)[0]

    def outlook_of(self, vectors: Floats, patches: Patches | None = None) -> Outlook:
        """For images that stay outside the pool."""
        if not (judge := self.judge):
            return Outlook.blank(len(vectors))
        instead = self.other and (lambda part: self._other_probabilities(vectors[part]))
        placed = self.study.place(vectors, patches)
        found = judge.outlook(len(vectors), placed.__getitem__, instead)[0]
        return replace(found, best=self.classes[found.best])

    def probabilities(self, rows: Ints) -> Floats:
        """(rows, classes). The frames of a unit share theirs."""
        if not (judge := self.judge):
            return np.zeros((len(rows), 0), np.float32)
        if self.other:
            return self._other_for_units(self._units.number[rows])
        return judge.probabilities(self.seen(rows))

    def seen(self, rows: Ints) -> Placed:
        """The features that rows are judged by: for a frame of a unit, the unit's."""
        return self._units.seen_in(self.placed, self._units.number[rows], self._learnt[1])

    @cached_property
    def other(self) -> tuple[OtherMethod, float] | None:
        """The other method, fitted, and the power that `sharpen` raises its probabilities to."""
        if not self._fit_other or not (judge := self.judge):
            return None
        method = self._fit_other(self.teachers, self.numbers)
        rows = (self._pool_sample if len(self._pool_sample) else self.teachers)[:256]
        theirs = method.predict_proba(self.vectors(rows))
        return method, matching_power(theirs, judge.probabilities(self.placed[rows]))

    def queue(self, count: int) -> Ints:
        """Unlabelled rows, the most useful to label first. A unit is named by one of its frames."""
        if count <= 0 or not len(self):
            return np.zeros(0, np.int64)
        codes, draws = self.labels.codes, self.placed.draws
        # Judging a unit costs as much as all its frames.
        most = max(CONSIDERED * self._units.count // len(self), CONSIDERED // 6, 4 * count)
        some, need = self._considered(
            codes == UNLABELLED, most if len(self) > CONSIDERED else len(self)
        )
        if self.judge and len(self.classes) > 1:
            outlook, lead = self._judged_at(some)
            need = need * need_of(outlook.best, lead, need, len(self.judge.examples))
        listed, weights = shortlist(need, draws[some], SHORTLIST + 30 * min(len(self.classes), 60))
        seen = np.flatnonzero((codes >= 0) | (codes == NO_CLASS) | (codes == SKIPPED))
        seen = seen[np.argsort(draws[seen], kind="stable")[:MOST_KNOWN]]
        # A skipped image teaches nothing, but its look-alikes can wait.
        known = self.directions(seen) * np.where(codes[seen] == SKIPPED, 0.8, 1)[:, None]
        planned = count if count <= _LARGEST_BATCH else _HEAD
        candidates = self.directions(some[listed])
        head = listed[most_telling(candidates, weights, known.astype(np.float32), planned)]
        priority = (need / np.sqrt(np.sqrt(draws[some]))).astype(np.float32)
        priority[head] = np.inf
        if count > len(head):
            head = np.append(head, np.argsort(-priority, kind="stable")[len(head) : count])
        return some[head]

    def likeness(self, row: int, others: Ints | None = None) -> Floats:
        """The cosine between a row's features and those of `others`, by default of all rows."""
        own = self._compared(np.array([row]))[0]
        others = np.arange(len(self)) if others is None else others
        parts = blocks(max(len(others), 1), _AT_ONCE)
        return np.concatenate([self._compared(others[part]) @ own for part in parts])

    def class_likeness(self, row: int) -> Floats:
        """(classes,): `likeness` to the mean of each class's examples."""
        return self._prototypes @ self._compared(np.array([row]))[0]

    def _compared(self, rows: Ints) -> Floats:
        """Unit features. A tiny pool's are not centred, or all its images would seem opposites."""
        whole = self.placed[rows].whole
        return unit(whole + self.study.whole.centre if len(self) <= _TINY else whole)

    @cached_property
    def _prototypes(self) -> Floats:
        return unit(sums_by(self.numbers, self._compared(self.teachers), len(self.classes)))

    @cached_property
    def _learnt(self) -> tuple[Judge | None, Weigh]:
        labels, rows = self.labels, self.teachers
        units = self._units
        if not len(rows):
            return None, evenly
        is_firm = np.ones(len(rows), bool)
        if labels.is_unchecked is not None:
            is_firm = ~labels.is_unchecked[rows]
        is_empty = self.classes[self.numbers] == labels.background
        together = units.examples_of(rows, is_empty, self.placed)
        examples = Examples.of(rows, self.numbers, is_firm, together, self.vectors)
        learnt = examples.rows
        is_blind = False if labels.is_blind is None else labels.is_blind[learnt]
        is_biased = labels.codes[learnt] < 0
        if labels.is_flattered is not None:
            is_biased |= labels.is_flattered[learnt]
        refused = np.flatnonzero(labels.codes == NO_CLASS)

        def judge(weigh: Weigh, finds_are_brief: bool) -> Judge:
            return Judge(
                examples,
                examples.seen_in(self.placed, weigh),
                units.seen_in(self.placed, units.number[self._pool_sample], weigh),
                study=self.study,
                background=int(self.numbers[is_empty & finds_are_brief].max(initial=-1)),
                biased=examples.example_of[is_biased],
                blind=examples.example_of[is_blind & ~is_biased],
                refused=self.placed[refused[np.argsort(self.placed.draws[refused])[:MOST_KNOWN]]],
            )

        found = judge(evenly, units.joins_any)
        if units.joins_any and labels.background in self.classes and len(self.classes) > 1:
            found = judge(weigh := least_empty(partial(self._emptiness, found)), True)
            finds = self.placed[rows[~is_empty][:MOST_KNOWN]]
            if np.mean(self._emptiness(found, finds) > 0) < _BRIEF:
                found = judge(weigh, False)
            frames, places = units.frames_of(units.number[self._pool_sample])
            emptiness = partial(self._emptiness, found)
            return found, looking_again(weigh, emptiness, self.placed[frames], places)
        return found, evenly

    def _emptiness(self, judge: Judge, placed: Placed) -> Floats:
        scores, is_empty = judge.scores(placed), self.classes == self.labels.background
        return scores[:, is_empty][:, 0] - scores[:, ~is_empty].max(axis=1)

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.labels.units, len(self))

    def _judged_at(self, rows: Ints) -> tuple[Outlook, Floats]:
        """The rows' outlook, and how far each one's best score is ahead of the next."""
        if self._judged or len(self) <= CONSIDERED:
            outlook, lead = self._judge_all(lambda: None)
            return outlook.taken(rows), lead[rows]
        return self._judge_units(self._units.number[rows], lambda: None)

    def _judge_all(self, pause: Callable[[], object]) -> tuple[Outlook, Floats]:
        if not self._judged:
            judge, units, is_open = self.judge, self._units, self.is_open
            found, lead = self._judge_units(np.arange(units.count), pause)
            if units.joins_any:
                found, lead = found.taken(units.number), lead[units.number]
            taught = len(np.unique(units.number[judge.examples.rows])) if judge else 0
            if judge and found.measured and taught >= 5 * len(self.classes):
                is_low = is_open.any() and np.mean(found.confidence, where=is_open) < _POOR
                # Labels that predict each other point to looks yet to be found, not to the encoder.
                found = replace(found, poor=bool(is_low and judge.agreement() < _POOR))
            self._judged = found, lead
        return self._judged

    def _judge_units(self, numbers: Ints, pause: Callable[[], object]) -> tuple[Outlook, Floats]:
        judge, weigh = self._learnt
        if not judge:
            blank = Outlook.blank(len(numbers))
            return replace(blank, embedded=~blank.embedded), blank.margin

        def seen(part: slice) -> Placed:
            pause()
            return self._units.seen_in(self.placed, numbers[part], weigh)

        instead = self.other and (lambda part: self._other_for_units(numbers[part]))
        found, lead = judge.outlook(len(numbers), seen, instead)
        return replace(found, best=self.classes[found.best]), lead

    def _considered(self, wanted: Flags, most: int) -> tuple[Ints, Floats]:
        """The rows that `counts_for` counts, with their counts; if more than `most`, a sample.

        Each label swaps part of the sample, so that every image has its turn.
        """
        counts = self.counts_for(wanted)
        is_counted = counts > 0
        if (share := most / max(int(np.count_nonzero(is_counted)), 1)) < 1:
            labels = np.count_nonzero(self.labels.codes != UNLABELLED)
            start = np.uint16(int(2**16 * share * labels / _LABELS_A_TURNOVER) % 2**16)
            # These low bits of a draw say nothing of its size, by which shortlists are drawn.
            turns = np.ascontiguousarray(self.placed.draws).view(np.uint16)[1::4]
            is_due = is_counted & (turns - start < int(2**16 * share))
            if np.count_nonzero(is_due) > most // 4:  # Identical images come all or none.
                is_counted = is_due
        rows = np.flatnonzero(is_counted)
        return rows, counts[rows]

    @cached_property
    def _pool_sample(self) -> Ints:
        """Rows that have no label, with units and repeats counted once."""
        counts = self.counts_for((self.labels.codes < 0) & (self.labels.codes != NO_CLASS))
        # Only rows of a low draw stand a chance, and listing those first spares a large pool's.
        size = pool_sample_size(len(self.classes))
        rows = np.flatnonzero(self.placed.draws < 2 * size / max(float(counts.sum()), 1))
        rows = rows[shortlist(counts[rows], self.placed.draws[rows], size)[0]]
        repeats = self.placed.repeats[rows]
        keys = np.where(repeats < 0, -1 - rows, repeats)
        return rows[np.sort(np.unique(keys, return_index=True)[1])]

    def counts_for(self, wanted: Flags) -> Floats:
        """1 for one `wanted` frame of each unit, shared out among any repeats of a picture."""
        counts = self._units.first_frames(wanted, self.placed.draws).astype(np.float32)
        repeated = np.flatnonzero(self.placed.repeats >= 0)
        anchors = self.placed.repeats[repeated]
        counts[repeated] /= np.maximum(np.bincount(anchors, counts[repeated]), 1)[anchors]
        return counts

    def directions(self, rows: Ints) -> Floats:
        """Features whose dot products are the kernel's values, from 0 to 1."""
        share = self.judge.detail_share if self.judge else self.study.first_detail_share
        return unit(self.seen(rows).joined(share) + self.study.centre(share))

    def _other_probabilities(self, vectors: Floats) -> Floats:
        assert self.other
        return sharpen(self.other[0].predict_proba(vectors), self.other[1])

    def _other_for_units(self, numbers: Ints) -> Floats:
        rows, places = self._units.frames_of(numbers)
        weights = np.maximum(self._learnt[1](self.placed[rows], places), 0)
        shares = (weights / np.bincount(places, weights)[places]).astype(np.float32)
        return sums_by(places, self._other_probabilities(self.vectors(rows)), len(numbers), shares)
