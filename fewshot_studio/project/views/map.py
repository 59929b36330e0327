"""Where each of a project's images lies on the map. Labels play no part."""

from contextlib import suppress

import numpy as np

from fewshot_studio.engine.layout import SAMPLE_SIZE, Layout, Neighbours, Principal
from fewshot_studio.errors import ProjectError
from fewshot_studio.methods.base import Floats
from fewshot_studio.progress import OnProgress, Progress, ignore_progress
from fewshot_studio.project.parts import Parts
from fewshot_studio.store.columns import shuffled
from fewshot_studio.store.database import Ints

STAGE = "Laying out the map"
_AT_ONCE = 10_000


def principal_points(project: Parts, progress: OnProgress = ignore_progress) -> Floats:
    """PCA: (image ids, 2), with NaN for images that are not embedded."""
    ids = _embedded(project)
    points = np.full((project.store.catalog.size, 2), np.nan, np.float32)
    if len(ids):
        layout = Principal(project.embedder.load(ids[:SAMPLE_SIZE]))
        points[ids[:SAMPLE_SIZE]] = layout.points
        points[ids[SAMPLE_SIZE:]] = _place(project, layout, ids[SAMPLE_SIZE:], progress)
    return points


def neighbour_points(
    project: Parts, progress: OnProgress = ignore_progress, afresh: bool = False
) -> Floats:
    """A layout that keeps look-alikes together, shaped like `principal_points`.

    It is kept in the project, and new images are fitted into it. It is made anew when asked, or
    when the images have doubled since it was made from all of them.
    """
    store, ids = project.store, _embedded(project)
    contents = store.catalog.content_id
    name = "map of " + "+".join(str(space and space.id) for space in project.embedder.spaces())
    by_content = np.full((contents.max() + 1, 2), np.nan, "<f4")
    sampled = store.artifacts.details(name).get(name, {}).get("sample", 0)
    if not afresh and 2 * sampled > min(len(ids), SAMPLE_SIZE):
        kept = np.frombuffer(store.artifacts.data(name) or b"", "<f4").reshape(-1, 2)
        by_content[: len(kept)] = kept[: len(by_content)]
    is_new = np.isnan(by_content[contents[ids], 0])
    if is_new.any():
        progress(Progress(STAGE))
        if is_new.all():
            sample, new = np.split(ids, [SAMPLE_SIZE])
            layout, sampled = Neighbours(project.embedder.load(sample)), len(sample)
            by_content[contents[sample]] = layout.points
        else:
            sample, new = ids[~is_new][:SAMPLE_SIZE], ids[is_new]
            layout = Neighbours(project.embedder.load(sample), by_content[contents[sample]])
        by_content[contents[new]] = _place(project, layout, new, progress)
        with suppress(ProjectError):  # A project that cannot be written still has a map.
            store.artifacts.put(name, {"sample": sampled}, by_content.tobytes())
    points = np.full((len(contents), 2), np.nan, np.float32)
    points[ids] = by_content[contents[ids]]
    return points


def _embedded(project: Parts) -> Ints:
    """In an order of which any first part is an even sample."""
    return shuffled(np.flatnonzero(project.embedder.embedded()))


def _place(project: Parts, layout: Layout, ids: Ints, progress: OnProgress) -> Floats:
    points = np.empty((len(ids), 2), np.float32)
    in_file_order = np.argsort(ids)
    for start in range(0, len(ids), _AT_ONCE):
        progress(Progress(STAGE, start, len(ids)))
        part = in_file_order[start : start + _AT_ONCE]
        points[part] = layout.place(project.embedder.load(ids[part]))
    return points
