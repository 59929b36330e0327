"""A project's images as records for the writers."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine import arrays, duplicates
from fewshot_studio.errors import InputError, StudioError
from fewshot_studio.exchange import Record
from fewshot_studio.exchange.cells import list_text
from fewshot_studio.exchange.columns import field_header
from fewshot_studio.exchange.records import COLUMNS, REVISION, UNIT_CLASS, Block
from fewshot_studio.images import Source, UnreadableImage, load_image
from fewshot_studio.labelling import units
from fewshot_studio.labelling.audit.bounds import Bound, true_bounds
from fewshot_studio.labelling.counts import held_counts, sightings
from fewshot_studio.progress import OnProgress
from fewshot_studio.project.exchange.statuses import ASIDES, STANDINGS
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.project.library.kin import kin
from fewshot_studio.project.library.signing import sign_labelled
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Catalog, Standing, Store
from fewshot_studio.store.columns import Column as Field
from fewshot_studio.store.database import Ints, chunks
from fewshot_studio.store.fields import GROUP
from fewshot_studio.wording import counted

_NUMBER = re.compile(r"(?=.{1,15}$)(?!-0$|-?0\.0000)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")

Include = Literal["labels", "accepted", "suggestions"]
"""Each takes in those before it."""

Column = Callable[[slice], list[Any]]
"""Gives the cells of a run of the export's rows."""

_AT_ONCE = 9000


def chosen_images(catalog: Catalog, include: str) -> Ints:
    if include not in get_args(Include):
        raise InputError(f"Include one of {', '.join(get_args(Include))}, not “{include}”.")
    masks = {"labels": catalog.labelled, "accepted": catalog.class_id >= 0}
    return np.flatnonzero(masks.get(include, catalog.present))


def unusable(store: Store, ids: Ints) -> dict[int, str]:
    """Why each cannot be exported: its file is missing, or was spoilt after it was added."""
    is_missing = store.catalog.missing[ids]
    found = dict.fromkeys(ids[is_missing].tolist(), "The file does not exist.")
    doubted = store.files.find([Source.parse(path) for path, _ in store.files.skipped()])
    for image in store.files.get(np.intersect1d(ids[~is_missing], doubted)):
        try:
            load_image(image.source, at_least=1)
        except UnreadableImage as error:
            found[image.id] = str(error)
    return found


def unmeasured(project: Parts) -> str:
    """Why the confidence could not be measured, and what would help."""
    if project.store.catalog.labelled[project.training.learnt()].any():
        return (
            "The encoder was trained on these examples, so the confidence is only a guess. "
            "Add three or more new ones a class."
        )
    return "With so few examples the confidence is only a guess. Give three or more a class."


def has_rivals(catalog: Catalog) -> bool:
    """Whether two classes have examples. With one, a confidence would say nothing."""
    return len(np.unique(catalog.class_id[catalog.labelled])) > 1


class Records:
    """The images as they are now, in the order of their paths. Each is read when asked for."""

    def __init__(self, project: Parts, ids: Ints, format: str, progress: OnProgress) -> None:
        self._store = store = project.store
        chosen = ids
        if format == "units":  # A row tells of its whole unit, but of no class that is left out.
            joined = units.units_of(store)
            ids = joined.led_by(np.unique(joined.leader[ids]))
        self._ids = ids = store.files.in_path_order(ids)
        catalog, outlook = store.catalog, Outlook.blank(0)
        if project.embedder.embedded()[ids[~catalog.labelled[ids]]].any():
            project.assist.sync(progress)
            outlook = project.assist.outlook()
            catalog = store.catalog  # It knows every class that is suggested.
        outlook = outlook.sized(catalog.size)
        suggested, standing = outlook.best[ids], catalog.standing[ids]
        classes = np.where(np.isin(ids, chosen), catalog.shown_classes(outlook.best, ids), -1)
        is_judged = (classes >= 0) & (suggested >= 0) & ~catalog.labelled[ids]
        confidence = np.where(is_judged, outlook.confidence[ids], np.nan)
        if (is_outdone := is_judged & (classes != suggested)).any():  # Since it was accepted.
            confidence[is_outdone] = project.assist.chances(ids[is_outdone], classes[is_outdone])
        self.guesses = ids[is_judged], classes[is_judged], np.nan_to_num(confidence[is_judged])
        confidence[standing == Standing.LABEL] = 1
        is_guessed = is_judged.any() and has_rivals(catalog) and not outlook.measured
        self.notes = [unmeasured(project)] if is_guessed else []
        statuses = {standing: status for status, standing in STANDINGS.items()}
        names = {each.id: each.name for each in catalog.classes.values()}
        error_bound, audit_confidence = _bounds(store, ids)
        groups = store.fields.groups()
        self._label = _coded(classes, names)
        self._figures = (
            _numbers(confidence if has_rivals(catalog) else np.full(len(ids), np.nan)),
            _coded(np.where(classes < 0, -1, standing), {-1: "none", 0: "suggestion"} | statuses),
            _numbers(np.where(is_judged, outlook.novelty[ids], np.nan)),
            lambda run: groups.of(ids[run]),
        )
        self._bound = _numbers(error_bound), _numbers(audit_confidence)
        self._extras = _extras(store, ids, as_numbers=format in ("xlsx", "units"))
        if format == "units":
            with store.database.read():  # A scan may have added images meanwhile.
                by_image = np.full(store.catalog.size, -1)
                by_image[ids] = classes
                seen = sightings(store, by_image)
            self._extras[UNIT_CLASS] = _coded(seen.unit_class[ids], names)
            is_main = (seen.class_id == seen.unit_class) & (seen.class_id >= 0)
            counts = np.where(is_main, seen.individuals, np.array(None))
            self._extras["count"] = lambda run: counts[ids[run]].tolist()
        self._kin: dict[int, int] = {}
        if format == "ultralytics" and (has_class := classes >= 0).any():
            self._kin, notes = _kin(project, ids[has_class], classes[has_class], progress)
            self.notes += notes

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[Record]:
        ids = iter(self._ids.tolist())
        for block in self.blocks():
            for cells in zip(*block, strict=True):
                extras = dict(zip(self._extras, cells[len(COLUMNS) :], strict=True))
                yield Record._make((*cells[:9], extras, self._kin.get(next(ids))))

    def ids_without(self, left_out: Container[Path]) -> Ints:
        if not left_out:
            return self._ids
        return self._ids[[path not in left_out for path in self._store.files.paths(self._ids)]]

    def restated(self, kept: list[Record]) -> list[Record]:
        """Some of the records, with the bound that holds among these alone."""
        if all(record.error_bound is None for record in kept):
            return kept
        by_path: dict[str, int] = {}
        for ids in chunks(self._ids, _AT_ONCE):
            by_path.update(zip(self._store.files.addresses(ids)[0], ids, strict=True))
        bounds = _bounds(self._store, np.array([by_path[record.path] for record in kept]))
        cells = (_numbers(each)(slice(None)) for each in bounds)
        return [
            record._replace(error_bound=share, audit_confidence=confidence)
            for record, share, confidence in zip(kept, *cells, strict=True)
        ]

    def blocks(self) -> Iterator[Block]:
        for run in arrays.blocks(len(self), _AT_ONCE):
            paths, hashes = self._store.files.addresses(self._ids[run])
            figures, bound, extras = (
                [column(run) for column in columns]
                for columns in (self._figures, self._bound, self._extras.values())
            )
            labels = self._label(run)
            yield [paths, labels, *figures, hashes, *bound, labels, *extras]


def embed_again(
    project: Parts, had_vector: Ints, added: list[Path], progress: OnProgress
) -> list[str]:
    """Embed the examples that lack it, and what a check of the files changed. Returns notes."""
    store, embedder = project.store, project.embedder
    new, catalog = store.files.find([Source.parse(path) for path in added]), store.catalog
    is_due = catalog.labelled
    is_due[had_vector] = is_due[new] = True
    due = np.flatnonzero(is_due := is_due & catalog.present & ~catalog.missing)
    if not any(embedder.spaces()) or embedder.embedded()[due].all():
        return []
    try:
        report = embedder.embed(progress, leave=np.flatnonzero(~is_due).tolist())
        reasons = [why for _, why in report.skipped]
    except StudioError as error:
        reasons = [str(error)]
    left = counted(int((~embedder.embedded()[due]).sum()), "image")
    return [f"Could not be embedded, and so not learnt from: {left}. {why}" for why in reasons[:1]]


def unembedded_note(project: Parts, ids: Ints | slice) -> list[str]:
    with project.store.database.read():
        waiting = project.store.catalog.remaining[ids] & ~project.embedder.embedded()[ids]
    text = f"Not embedded, and so without a suggestion: {counted(int(waiting.sum()), 'image')}."
    return [text] if waiting.any() else []


def contradictions_note(store: Store, ids: Ints) -> list[str]:
    catalog = store.catalog
    ids = np.intersect1d(ids[catalog.class_id[ids] >= 0], catalog.repeated)
    pairs = np.stack([catalog.content_id[ids], catalog.class_id[ids]])
    pairs, firsts = np.unique(pairs, axis=1, return_index=True)
    torn = ids[firsts[1:][np.diff(pairs[0]) == 0]]
    count = counted(len(np.unique(catalog.content_id[torn])), "picture")
    text = "In identical files with different classes: {}, such as {}."
    return [text.format(count, first) for first in store.files.paths(torn[:1])]


def _coded(codes: NDArray[Any], texts: dict[Any, Any]) -> Column:
    return lambda run: list(map(texts.get, codes[run].tolist()))


def _numbers(values: NDArray[Any]) -> Column:
    return lambda run: np.where(
        np.isnan(values[run]), np.array(None), values[run].astype(float).round(6)
    ).tolist()


def _numeric(field: Field) -> Field:
    """With numbers for its texts, if each is spelt just as its number is. `007` stays text."""
    texts = field.values.tolist()
    if not all(isinstance(each, str) and _NUMBER.fullmatch(each) for each in texts):
        return field
    numbers = [float(each) if "." in each else int(each) for each in texts]
    return Field(field.codes, np.array(numbers, object))


def _extras(store: Store, ids: Ints, as_numbers: bool) -> dict[str, Column]:
    """The columns that follow the fixed ones: only those in which some image has a value."""
    extras: dict[str, Column] = {}

    def add(name: str, column: Any) -> None:
        if (column.codes[ids] >= 0).any():
            extras[name] = lambda run: column.of(ids[run])

    if _has_earlier_values(store):
        revision = store.history.revision()
        extras[REVISION] = lambda run: [revision] * len(ids[run])
    if (aside := store.catalog.aside[ids]).any():
        extras["aside"] = _coded(aside, {code: word for word, code in ASIDES.items()})
    if (unit_names := units.unit_names(store, ids)) is not None:
        extras["unit"] = unit_names.__getitem__
    if ((counts := held_counts(store)).codes[ids] >= 0).any():
        extras["count"] = lambda run: [each and int(each) for each in counts.of(ids[run])]
    if tags := np.array(store.tags.names(), object).tolist():
        said = np.stack([store.tags.said(name)[ids] for name in tags], axis=1)
        rows = said.view(f"V{len(tags)}").ravel()  # Far quicker to sort than with `axis=0`.
        _, firsts, codes = np.unique(rows, return_index=True, return_inverse=True)
        kinds = said[firsts]
        for column, answer in (("tags", 1), ("not_tags", 0)):
            lists = ([tags[n] for n in np.flatnonzero(kind == answer)] for kind in kinds)
            extras[column] = _coded(
                codes.ravel(), dict(enumerate(list_text(x) or None for x in lists))
            )
    add("note", store.notes.text_column)
    for name in store.fields.names():
        if name.casefold() != GROUP:
            field = store.fields.column(name)
            add(field_header(name), _numeric(field) if as_numbers else field)
    return extras


def _has_earlier_values(store: Store) -> bool:
    """Whether a cell could be edited back to what it once was. If not, no revision is needed."""
    catalog, fields = store.catalog, store.fields
    return (
        len(catalog.history) > int((catalog.current_row >= 0).sum())
        or len(catalog.names_ever()) > len(catalog.classes)
        or store.facts.has_replaced()
        or any(map(fields.is_overruled, fields.given()))
    )


def bounds_among(store: Store, ids: Ints) -> list[Bound]:
    """What an export of these images carries. A part of the table may hold all its errors."""
    parts = (replace(each, images=np.intersect1d(each.images, ids)) for each in true_bounds(store))
    return [part for part in parts if part.is_telling]


def _bounds(store: Store, ids: Ints) -> NDArray[np.float64]:
    """For each image, the error bound that holds for it among these, and its confidence."""
    bounds = np.full((2, store.catalog.size), np.nan)
    for bound in bounds_among(store, ids):
        bounds[:, bound.images] = [[bound.share], [bound.confidence]]
    return bounds[:, ids]


def _kin(
    project: Parts, ids: Ints, classes: Ints, progress: OnProgress
) -> tuple[dict[int, int], list[str]]:
    chains, scenes = np.full(len(ids), -1), units.scenes_of(project.store)[ids]
    if (usable := project.embedder.embedded()[ids]).any():
        vectors = project.embedder.load(ids[usable])
        reach = duplicates.reach_of(vectors, classes[usable])
        chains[usable] = duplicates.chains(vectors, reach, progress)
    sign_labelled(project.store, np.inf, progress)
    related, notes = kin(project.store, ids, classes, chains)
    if unseen := int((~usable).sum()):
        notes.append(f"Not embedded, and so not checked for near-duplicates: {unseen:,}.")
    alike = duplicates.families(related, scenes * (classes.max() + 1) + classes)
    return dict(zip(ids.tolist(), alike.tolist(), strict=True)), notes
