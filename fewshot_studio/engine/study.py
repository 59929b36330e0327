"""All that is learnt from a pool before any label, and the pool as it then appears."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.arrays import Floats, Ints, sums_by
from fewshot_studio.engine.details import detail_vectors, draw_bank
from fewshot_studio.engine.levelling import Levelling
from fewshot_studio.engine.plan import Plan
from fewshot_studio.engine.space import Space
from fewshot_studio.engine.texture import Texture

VERSION = 14
"""Raise it with any change that makes a stored study or its features differ from new ones."""

_BANK_IMAGES = 2000
_PARTS = {"whole": Space, "texture": Texture, "detail": Space, "levelling": Levelling}
_STEP = np.float32(2**-14)


@dataclass(frozen=True)
class Placed:
    """Images as the engine sees them, a row each."""

    whole: Floats
    """The features of the whole image."""
    detail: Floats
    """The features of what the whole drowns: its oddest patches or, if the encoder gives no
    patches, its levelled embedding. There are none if that needs no levelling."""
    remoteness: Floats
    """How far it lies beyond nearly all the others, as a share of their radius. Mostly 0."""
    repeats: Ints
    """The anchor of which it is a near-duplicate, or -1."""
    draws: NDArray[np.float64]
    """A number in (0, 1] that seems random but follows from the embedding, for steady samples."""

    @classmethod
    def stacked(cls, parts: Sequence["Placed"]) -> "Placed":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.repeats)

    def __getitem__(self, rows: Ints | slice) -> "Placed":
        return Placed(*(array[rows] for array in vars(self).values()))

    def joined(self, detail_share: float) -> Floats:
        """Features whose dot products take that share from the details."""
        return _joined(self.whole, self.detail, detail_share)

    def merged(self, numbers: Ints, weights: Floats) -> "Placed":
        """A row for each of `numbers`, from 0 up: the weighted mean of those that have it."""
        firsts = np.unique(numbers, return_index=True)[1]
        shares = (weights / np.bincount(numbers, weights)[numbers]).astype(np.float32)
        whole, detail = (
            sums_by(numbers, f, len(firsts), shares) for f in (self.whole, self.detail)
        )
        remoteness = np.bincount(numbers, shares * self.remoteness).astype(np.float32)
        return Placed(whole, detail, remoteness, self.repeats[firsts], self.draws[firsts])


@dataclass(frozen=True)
class Packed:
    """A whole pool's `Placed` in half the memory: its features, all within ±2, take 16 bits."""

    whole_steps: NDArray[np.int16]
    detail_steps: NDArray[np.int16]
    remoteness: Floats
    repeats: Ints
    draws: NDArray[np.float64]

    @classmethod
    def empty(cls, count: int = 0, study: "Study | None" = None) -> "Packed":
        spaces = (study.whole, study.detail) if study else (None, None)
        whole, detail = (np.empty((count, each.width if each else 0), np.int16) for each in spaces)
        return cls(whole, detail, np.empty(count, "f4"), np.empty(count, "i8"), np.empty(count))

    def __len__(self) -> int:
        return len(self.repeats)

    def __getitem__(self, rows: Ints | slice) -> Placed:
        *steps, remoteness, repeats, draws = vars(self.taken(rows)).values()
        whole, detail = (each * _STEP for each in steps)
        return Placed(whole, detail, remoteness, repeats, draws)

    def __setitem__(self, rows: Ints | slice, new: "Placed | Packed") -> None:
        arrays = list(vars(new).values())
        if isinstance(new, Placed):
            arrays[:2] = (np.rint(each / _STEP).clip(-32767, 32767) for each in arrays[:2])
        for mine, theirs in zip(vars(self).values(), arrays, strict=True):
            mine[rows] = theirs

    def taken(self, rows: Ints | slice) -> "Packed":
        arrays = vars(self).values()  # Whole rows are three times quicker to `take` than to index.
        return Packed(*(a[rows] if isinstance(rows, slice) else a.take(rows, 0) for a in arrays))


@dataclass(frozen=True)
class Study:
    whole: Space
    """Of the embeddings, joined by their textures where there are any."""
    texture: Texture | None = None
    detail: Space | None = None
    bank: Floats | None = None
    """The patches against which others are odd or common."""
    levelling: Levelling | None = None

    @classmethod
    def learn(cls, vectors: Floats, patches: Patches | None, plan: Plan) -> tuple["Study", Placed]:
        """From a sample of the pool, which is also placed. Its order makes no difference."""
        order = np.argsort(draws_of(vectors), kind="stable")
        if patches is None:
            scattered = vectors[order]
            study = cls(whole := Space.learn(scattered, plan))
            if levelling := Levelling.learn(scattered):
                detail = Space.learn(levelling(scattered - whole.mean), plan.for_details())
                study = cls(whole, detail=detail, levelling=levelling)
            return study, study.place(vectors)
        sample = vectors[order], patches.texture[order]
        texture = Texture.learn(*sample)
        whole = Space.learn(texture.joined(*sample), plan)
        bank = draw_bank(patches.features[order[whole.anchor_rows[:_BANK_IMAGES]]])
        details = detail_vectors(patches.features, bank)
        study = cls(whole, texture, Space.learn(details[order], plan.for_details()), bank)
        return study, study.place(vectors, patches, details)

    def place(
        self, vectors: Floats, patches: Patches | None = None, details: Floats | None = None
    ) -> Placed:
        """Without `patches`, the images' textures and details count as average.

        `details` are their `detail_vectors`, if those are at hand.
        """
        draws = draws_of(vectors)
        if self.texture:
            vectors = self.texture.joined(vectors, patches.texture if patches else None)
        whole, repeats = self.whole.place(vectors)
        detail = np.zeros((len(whole), self.detail.width if self.detail else 0), np.float32)
        if patches and self.detail and self.bank is not None:
            details = detail_vectors(patches.features, self.bank) if details is None else details
            detail = self.detail.place(details)[0]
        elif self.levelling and self.detail:
            detail = self.detail.place(self.levelling(vectors - self.whole.mean))[0]
        far = np.linalg.norm(vectors - self.whole.mean, axis=1) / max(self.whole.radius, 1e-12)
        return Placed(whole, detail, np.clip(far - 1, 0, 1), repeats, draws)

    @property
    def first_detail_share(self) -> float:
        """Before the labels can tell. In a pool of clear clusters, the levelled view is noise."""
        return 0 if self.bank is None else 0.5

    def centre(self, detail_share: float) -> Floats:
        """What was subtracted from `Placed.joined`."""
        return _joined(self.whole.centre, (self.detail or self.whole).centre, detail_share)

    def to_bytes(self) -> bytes:
        arrays = {} if self.bank is None else {"bank": self.bank}
        for view in _PARTS:
            for name, value in vars(part).items() if (part := getattr(self, view)) else ():
                arrays[f"{view}.{name}"] = np.array(value, order="C")
        return save(arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Study":
        arrays: dict[str, Any] = load(data)

        def read(view: str, kind: Any) -> Any:
            parts = {each.name: arrays[f"{view}.{each.name}"] for each in fields(kind)}
            return kind(**{n: part if part.ndim else part.item() for n, part in parts.items()})

        views = {name.partition(".")[0] for name in arrays} - {"bank"}
        return cls(bank=arrays.get("bank"), **{each: read(each, _PARTS[each]) for each in views})


def _joined(whole: Floats, detail: Floats, share: float) -> Floats:
    return np.hstack([(1 - share) ** 0.5 * whole, share**0.5 * detail]) if share else whole


def draws_of(vectors: Floats) -> NDArray[np.float64]:
    """`Placed.draws`: from a hash of each embedding, mixed as in SplitMix64."""
    factors = np.random.default_rng(0).integers(2**32, size=vectors.shape[1], dtype=np.uint32) | 1
    bits = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
    mixed = ((bits ^ (bits >> 16)) @ factors).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint64(factor)
    return ((mixed >> 11) + 1) / 2.0**53
