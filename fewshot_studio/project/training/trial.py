"""The test of a fine-tuned encoder: labels that it never saw, against the encoder in use."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio import encoders
from fewshot_studio.engine.duplicates import near_duplicates
from fewshot_studio.labelling.units import units_of
from fewshot_studio.methods import create_method
from fewshot_studio.methods.base import Floats
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library.embedding import Embedder, scattered
from fewshot_studio.store import Standing, Store
from fewshot_studio.store.database import Ints
from fewshot_studio.training import material
from fewshot_studio.training.episodes import Labelled

MOST_EXAMPLES, MOST_UNLABELLED = 600, 300


@dataclass(frozen=True)
class Split:
    """Image ids. Labels in neither part are too like a held-out one to be trained on."""

    trained: Ints
    held: Ints


def split(store: Store, embedder: Embedder, ids: Ints, learnt: Ints, seed: int) -> Split:
    """Hold out about a fifth of the labelled `ids`, each with everything that is like it.

    Only a label that a person gave singly, or imported as sound, is held out: a confirmed page may
    hide errors. A unit is scored once. Nothing like the images in `learnt` is held out, because
    the encoder in use knows those.
    """
    catalog = store.catalog
    embedded = ids[embedder.embedded()[ids]]
    stacks = near_duplicates(embedder.load(embedded)) if len(embedded) > 1 else []
    unit = units_of(store).joined(embedded[rows] for rows in stacks).leader[ids]
    files = np.unique([str(each.path) for each in store.files.get(ids)], return_inverse=True)[1]
    family = _families(unit, files, store.fields.column("group").codes[ids])
    is_sound = catalog.standing[ids] == Standing.LABEL.value
    is_sound &= ~np.isin(family, family[np.isin(ids, learnt)])
    order = np.argsort(~is_sound, kind="stable")
    first = np.sort(order[np.unique(unit[order], return_index=True)[1]])
    classes = catalog.class_id[ids[first]]
    held = first[material.held_out(classes, family[first].tolist(), seed, is_sound[first])]
    return Split(ids[~np.isin(family, family[held])], ids[held])


def compare(
    store: Store, embedder: Embedder, labels: Ints, held: Ints, encoder: str, progress: OnProgress
) -> tuple[float, float, int] | None:
    """The share of `held` that `auto` gets right with the encoder in use and with `encoder`.

    The third value is how many were scored. `labels` is (n, 2): image ids and class ids. Both
    sides get the same examples and unlabelled images. None if too few are embedded to compare.
    """
    catalog = store.catalog
    usable = embedder.embedded() & ~catalog.missing
    ids, classes = labels[usable[labels[:, 0]]].T
    is_held = np.isin(ids, held)
    kept = material.thinned(Labelled(ids[~is_held], classes[~is_held]), MOST_EXAMPLES, 0)
    others = np.flatnonzero(usable & catalog.remaining)
    others = others[np.argsort(scattered(others))[:MOST_UNLABELLED]]
    new = _embedded(store, np.concatenate([kept.inputs, ids[is_held], others]), encoder, progress)
    read = np.fromiter(new, np.int64)
    class_of = dict(labels.tolist())
    asked = np.flatnonzero(np.isin(read, held))
    examples = np.flatnonzero(np.isin(read, kept.inputs))
    if not len(asked) or not len(examples):
        return None
    names, numbers = np.unique([class_of[each] for each in read[examples]], return_inverse=True)

    def share_right(vectors: Floats) -> float:
        pool = Pool(vectors)
        chances = create_method("auto").fit_pool(pool, examples, numbers).predict_pool(pool, asked)
        return float(np.mean(names[chances.argmax(axis=1)] == [class_of[i] for i in read[asked]]))

    return share_right(embedder.load(read)), share_right(np.array(list(new.values()))), len(asked)


def _embedded(store: Store, ids: Ints, encoder: str, progress: OnProgress) -> dict[int, Floats]:
    """By image id, leaving out what can no longer be read."""
    vectors: dict[int, Floats] = {}
    loaded = encoders.load_encoder(encoder, progress)
    for batch in encoders.embed(loaded, [each.source for each in store.files.get(ids)]):
        vectors.update(zip(ids[batch.places].tolist(), batch.vectors, strict=True))
        progress(Progress("Testing the new encoder", len(vectors), len(ids)))
    return vectors


def _families(*keys: Ints) -> Ints:
    """A number for each image, shared by all that any key links. A negative key links nothing."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, own = len(keys[0]), np.arange(len(keys[0]))
    firsts = []
    for key in keys:
        _, first, places = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(np.where(key < 0, own, first[places]))
    ends = np.tile(own, len(keys)), np.concatenate(firsts)
    return connected_components(coo_array((np.ones(len(ends[0])), ends), (count, count)))[1]
