"""Which images a view shows, and in what order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.errors import InputError
from fewshot_studio.labelling.questions import Question
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.collection import browsing, search
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Aside, Catalog, Standing
from fewshot_studio.store.columns import shuffled, stable_order
from fewshot_studio.store.database import Ints, Mask
from fewshot_studio.wording import counted

QUEUE_LENGTH = 30
BY_FIELD = "By "


@dataclass(frozen=True)
class View:
    state: str = "To sort"
    """A key of `STATES`."""
    class_id: int | None = None
    """Only images labelled, accepted or suggested as this class."""
    search: str = ""
    """Only images that match this search. `collection.search` has its rules."""
    order: str = "Label next"
    """A key of `ORDERS`, or `BY_FIELD` and a field's name."""
    like: int | None = None
    """The image that the order "Most alike" compares with."""
    text: str = ""
    """A description. The images that fit it best come first, in place of `order`."""
    only: tuple[int, ...] | None = None
    """A fixed list of images, shown in this order in place of all the above."""
    title: str = ""
    """Says what `only` is a list of."""

    def ask(self, project: Parts, passed: Ints) -> Question:
        """Browsing is the plainest kind of question."""
        outlook = project.assist.outlook()
        try:
            ids, hidden = arrange(project, self, outlook)
        except InputError as error:  # What the search names has been renamed or deleted.
            return Question(reason=str(error), is_list=True)
        reason = f"The search also finds {counted(hidden, 'image')} outside “{self.state}”."
        by_frame = self.only is not None
        return Question(ids, reason=reason if hidden else "", is_list=True, by_frame=by_frame)


@dataclass(frozen=True)
class Scene:
    """What states and orders work from."""

    project: Parts
    catalog: Catalog
    outlook: Outlook
    view: View

    def classes(self) -> Ints:
        return self.catalog.shown_classes(self.outlook.best)


STATES: dict[str, Callable[[Scene], Mask]] = {
    "To sort": lambda scene: scene.catalog.remaining,
    "Labelled": lambda scene: scene.catalog.labelled,
    "Confirmed": lambda scene: scene.catalog.standing == Standing.CONFIRMED.value,
    "Accepted": lambda scene: scene.catalog.accepted,
    "Unverified": lambda scene: scene.catalog.unverified,
    "Skipped": lambda scene: scene.catalog.aside == Aside.SKIPPED.value,
    "No class": lambda scene: scene.catalog.aside == Aside.NO_CLASS.value,
    "Missing files": lambda scene: scene.catalog.present & scene.catalog.missing,
    "All images": lambda scene: scene.catalog.present,
}


def _by(scores: NDArray[Any], scene: Scene, ids: Ints) -> Ints:
    """Lowest score first; images with no embedding yet come last."""
    ids = shuffled(ids)
    bits = np.where(scene.outlook.embedded[ids], scores[ids], np.inf).astype("f4").view("i4")
    # Read as integers, negative floats run backwards.
    return ids[stable_order(np.where(bits < 0, ~bits, bits.astype(np.int64) + 2**31))]


def _by_queue(scene: Scene, ids: Ints) -> Ints:
    queue = scene.project.assist.queue(QUEUE_LENGTH)
    scores = scene.outlook.margin + ((scene.catalog.standing | scene.catalog.aside) != 0)
    queue = queue[queue < len(scores)]
    scores[queue] = np.arange(-len(queue), 0)
    return _by(scores, scene, ids)


def _by_name(scene: Scene, ids: Ints) -> Ints:
    order = scene.project.store.places.current().order
    is_shown = np.zeros(len(order), bool)
    is_shown[ids] = True
    return order[is_shown[order]]


def _by_field(scene: Scene, ids: Ints) -> Ints:
    """Images with the same value are in order of their names."""
    ids = _by_name(scene, ids)
    ranks = browsing.image_ranks(scene.project.store, scene.view.order.removeprefix(BY_FIELD))
    return ids[stable_order(ranks[ids])]


def _by_likeness(scene: Scene, ids: Ints) -> Ints:
    return _by(-scene.project.assist.likeness(scene.view.like or 0), scene, ids)


ORDERS: dict[str, Callable[[Scene, Ints], Ints]] = {
    "Label next": _by_queue,
    "Most confident": lambda scene, ids: _by(-scene.outlook.confidence, scene, ids),
    "Least confident": lambda scene, ids: _by(scene.outlook.confidence, scene, ids),
    "Most unusual": lambda scene, ids: _by(-scene.outlook.novelty, scene, ids),
    "File name": _by_name,
    "Most alike": _by_likeness,
}


def arrange(project: Parts, view: View, outlook: Outlook) -> tuple[Ints, int]:
    """The ids of the view's images in order, and how many that the search finds its state hides."""
    catalog = project.store.catalog
    scene = Scene(project, catalog, outlook.sized(catalog.size), view)
    if view.only is not None:
        ids = np.array(view.only, np.int64)
        return ids[catalog.present[ids]], 0
    found = catalog.present
    if view.class_id is not None:
        found &= search.of_classes(project.store, scene.classes(), [view.class_id])[: len(found)]
    if is_search := bool(view.search.strip()):
        found &= search.matching(project.store, view.search, scene.classes)[: len(found)]
    ids = np.flatnonzero(found & STATES[view.state](scene))
    hidden = is_search * (int(np.count_nonzero(found)) - len(ids))
    if view.text.strip():
        return _by(-project.assist.text_likeness(view.text, ignore_progress), scene, ids), hidden
    return ORDERS.get(view.order, _by_field)(scene, ids), hidden
