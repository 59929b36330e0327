"""The test of a fine-tuned encoder: labels that it never saw, against the encoder in use."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio import encoders
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.duplicates import families, has_twin, near_duplicates
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.labelling.units import scenes_of, units_of
from fewshot_studio.methods.base import Floats
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.project.library.kin import kin
from fewshot_studio.store import Standing, Store
from fewshot_studio.store.columns import shuffled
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
    vectors = embedder.load(embedded) if len(embedded) > 1 else None
    stacks = [] if vectors is None else [embedded[rows] for rows in near_duplicates(vectors)]
    unit, stack = units_of(store).joined(stacks).leader[ids], np.full(catalog.size, -1)
    for members in stacks:  # A stack may span several units, as when a card was copied.
        stack[members] = members[0]
    files = np.unique([str(each.path) for each in store.files.get(ids)], return_inverse=True)[1]
    related, _ = kin(store, ids, catalog.class_id[ids], stack[ids])
    family = families(related, units_of(store).leader[ids], files, scenes_of(store)[ids])
    is_sound = catalog.standing[ids] == Standing.LABEL.value
    is_sound &= ~np.isin(family, family[np.isin(ids, learnt)])
    order = np.argsort(~is_sound, kind="stable")
    first = np.sort(order[np.unique(unit[order], return_index=True)[1]])
    classes = catalog.class_id[ids[first]]
    held = first[material.held_out(classes, family[first].tolist(), seed, is_sound[first])]
    trained, tested = ids[~np.isin(family, family[held])], ids[held]
    if vectors is not None:
        sides = np.isin(embedded, tested), np.isin(embedded, trained)
        leaks = has_twin(vectors, catalog.class_id[embedded], *sides)
        tested = tested[~np.isin(tested, embedded[leaks])]
    return Split(trained, tested) if len(tested) else Split(ids, tested)


def compare(
    store: Store,
    embedder: Embedder,
    ids: Ints,
    held: Ints,
    learnt: Ints,
    encoder: str,
    progress: OnProgress,
) -> tuple[float, float, int] | None:
    """The share of `held` that the engine gets right with the encoder in use and with `encoder`,
    and how many were scored.

    Both sides learn from the rest of `ids` and the same unlabelled images. Classes are as they are
    now, since some may have been corrected during training. None if too few are left to compare.
    """
    catalog = store.catalog
    usable = embedder.embedded() & ~catalog.missing
    ids = ids[(usable & catalog.labelled)[ids]]
    classes = catalog.class_id[ids]
    is_held = np.isin(ids, held)
    if is_held.all() or not is_held.any():
        return None
    examples = material.thinned(Labelled(ids[~is_held], classes[~is_held]), MOST_EXAMPLES, 0).inputs
    others = np.setdiff1d(np.flatnonzero(usable & catalog.remaining), ids)
    others = shuffled(others)[:MOST_UNLABELLED]
    wanted = np.concatenate([examples, ids[is_held], others])
    progress(Progress("Testing the new encoder"))
    new = encoders.embed_joined([encoder], store.files.sources(wanted), progress)
    read, truth = wanted[new.places], np.full(catalog.size, UNLABELLED)
    truth[ids] = classes
    is_asked = np.isin(read, held)
    codes = np.where(is_asked, UNLABELLED, truth[read])
    if not is_asked.any() or (codes < 0).all():
        return None

    def share_right(vectors: Floats, patches: Patches | None, trained: Ints) -> float:
        engine = Engine.of(vectors, patches, len(set(classes.tolist())))
        best = engine.with_labels(Labels(codes, is_flattered=np.isin(read, trained))).outlook().best
        return float(np.mean(best[is_asked] == truth[read[is_asked]]))

    before = share_right(embedder.load(read), embedder.load_patches(read), learnt)
    return before, share_right(new.vectors, new.patches, examples), int(is_asked.sum())
