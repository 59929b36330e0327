"""Fields, units, tags and counts, as the window asks for them."""

from dataclasses import replace

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.labelling import Class, learning, units
from fewshot_studio.labelling.questions.split import SplitClass
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.collection import UnitsReport, browsing, search
from fewshot_studio.project.collection.counts import Tally, caveats
from fewshot_studio.project.collection.news import News, news
from fewshot_studio.project.views import browse
from fewshot_studio.store.facts import TAKEN
from fewshot_studio.store.fields import CAMERA, FOLDER, is_built_in
from fewshot_studio.store.tags import NO, YES

_LISTED_VALUES = 40


def details(project: Project, progress: OnProgress, image: int) -> tuple[dict[str, object], ...]:
    """What the user said of an image beside its class, and its fields."""
    store = project.store
    names = [TAKEN, CAMERA, *(name for name in store.fields.given() if not is_built_in(name))]
    [fields] = store.fields.rows([image], names)
    if TAKEN in fields:
        fields |= store.fields.rows([image], [FOLDER])[0]
    return project.collection.remarks(image), fields


def tag_counts(project: Project, progress: OnProgress) -> dict[str, tuple[int, int]]:
    """Each tag's yeses and noes."""
    store = project.store
    with store.database.read():
        said = {name: store.tags.said(name)[store.catalog.present] for name in store.tags.names()}
    return {name: (int((s == YES).sum()), int((s == NO).sum())) for name, s in said.items()}


def split(project: Project, progress: OnProgress, chosen: Class) -> SplitClass:
    classes = project.collection.classes(progress)
    return SplitClass(chosen, learning.division(project, classes, chosen.id, 2, progress))


def field_values(project: Project, progress: OnProgress) -> dict[str, list[str]]:
    """Each field in which images differ, with its values if they are few enough to list."""
    project.collection.read_captures(progress)
    store = project.store
    values = {name: browsing.values_in_use(store, name)[1] for name in browsing.field_names(store)}
    return {name: each if len(each) <= _LISTED_VALUES else [] for name, each in values.items()}


def searched(project: Project, progress: OnProgress, view: browse.View) -> browse.View | str:
    """The view to show for a search, or what is wrong with it.

    If only images in another state match, such as labelled ones, it shows all states.
    """
    catalog = project.store.catalog
    scene = browse.Scene(project, catalog, project.assist.outlook().sized(catalog.size), view)
    try:
        found = search.matching(project.store, view.search, scene.classes)[: catalog.size]
    except InputError as error:
        return str(error)
    is_hidden = view.search and found.any() and not found[browse.STATES[view.state](scene)].any()
    return replace(view, state="All images") if is_hidden else view


def try_units(project: Project, progress: OnProgress, rule: units.Rule) -> UnitsReport:
    return project.collection.try_units(rule.gap, rule.by)


def proposed_bursts(project: Project, progress: OnProgress) -> tuple[float, UnitsReport] | None:
    gap = project.collection.proposed_gap()
    return None if gap is None else (gap, project.collection.try_units(gap))


def clock_warnings(project: Project, progress: OnProgress) -> tuple[str, ...]:
    return units.units_of(project.store).warnings


def whats_new(project: Project, progress: OnProgress, first_new: int) -> News:
    is_taught = np.any(project.store.catalog.labelled[:first_new])
    classes = project.collection.classes(progress) if is_taught else project.store.catalog.class_id
    return news(project.embedder, project.store, first_new, classes)


def tally(
    project: Project, progress: OnProgress, by: list[str], where: str
) -> tuple[list[Tally], list[str]]:
    return project.collection.tally(by, where), caveats(project.store, by)
