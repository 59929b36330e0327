"""Ties the rows of a label file to a project's images, and says what they would change."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import LabelFile, Match, Outcome, Row, match_rows
from fewshot_studio.exchange.records import EXAMPLES
from fewshot_studio.exchange.spelling import join_spellings
from fewshot_studio.progress import OnProgress
from fewshot_studio.project.exchange import changed_pictures, class_names, crops, echoes, namesakes
from fewshot_studio.project.exchange.changed_pictures import REMOVED
from fewshot_studio.project.exchange.site_rows import spread
from fewshot_studio.project.exchange.statuses import STANDINGS
from fewshot_studio.project.library import scans
from fewshot_studio.project.library.copies import held_in
from fewshot_studio.store import Aside, Catalog, Standing, Store
from fewshot_studio.store.classes import checked_name
from fewshot_studio.wording import counted


@dataclass
class ImportPreview:
    """A label file's rows, each tied to an image or to the reason why not."""

    file: LabelFile
    matches: list[Match]
    path: Path | None = None
    site_rows: list[Row] = field(default_factory=list)
    """Of a table with a row for each site: those rows, as they were before they met any image."""

    @property
    def notes(self) -> list[str]:
        return self.file.notes

    @property
    def rows(self) -> list[Row]:
        """Those that have an image."""
        return [match.row for match in self.matches if match.source]

    def counts(self) -> Counter[Outcome]:
        return Counter(match.outcome for match in self.matches)

    def reading(self) -> list[str]:
        """Sentences on what was taken for a class, a tag and a field, and how sure the rows are."""
        rows, source = self.rows, self.file.label_column
        classes = Counter(row.label for row in rows if row.label)
        tags = Counter(name for row in rows for name, has in row.tags.items() if has)
        sentences = []
        if classes:
            kinds = Counter(row.status for row in rows if row.label)
            sure = kinds["label"] + kinds["confirmed"]
            amounts = [counted(sure, "label"), f"{kinds['unverified']:,} unverified"]
            amounts = amounts[: 1 + bool(kinds["unverified"])]
            amounts.append(counted(kinds["accepted"] + kinds["suggestion"], "guess", "guesses"))
            origin = f", from “{source}”" if source else ""
            sentences.append(f"Classes{origin}: {_some(classes)} ({', '.join(amounts)}).")
        else:
            sentences.append("No classes were read.")
        sentences += [f"Tags: {_some(tags)}."] * bool(tags)
        if fields := self.file.fields:
            sentences.append(f"Fields: {_some(Counter(fields))}.")
        return sentences


def preview(store: Store, labels: LabelFile, progress: OnProgress) -> ImportPreview:
    scans.follow(store, progress)  # A row follows its picture, wherever that is now.
    catalog = store.catalog
    known: dict[Path, bytes | None] = {}
    sizes, checked = set(), cache(_checked)
    for image in store.files.get(np.flatnonzero(catalog.present)):
        known[image.source.path] = image.fingerprint.sha256 if image.fingerprint else None
        sizes.add(image.fingerprint.size if image.fingerprint else -1)
    out = store.files.get(np.flatnonzero(catalog.was_removed(np.arange(catalog.size))))
    removed = {each.source: each.fingerprint.sha256 if each.fingerprint else None for each in out}
    ever = {source.path: digest for source, digest in removed.items()} | known
    join_spellings(labels, [each.name for each in catalog.classes.values()])
    for row in labels.rows:
        if row.label is not None:
            row.label, problem = checked(row.label)
            row.problem = row.problem or problem
    if catalog.classes and (new := _unknown_classes(catalog, labels)):
        labels.notes.append(f"Not yet among the project's classes: {_some(new)}.")
    changed_pictures.follow_retouches(store, labels.rows, ever)
    namesakes.heed_former_hashes(labels.rows, known, progress)
    site_rows = spread(store, labels) if labels.is_by_site else []
    roots = list(store.files.roots.whole_folders().values())
    matches = match_rows(labels, known, progress, roots, sizes=sizes)
    # A removed image's row would otherwise be taken for a copy's or a namesake's.
    hashes = set(filter(None, removed.values()))
    if unsure := [m for m in matches if removed and (m.reason or m.row.sha256 in hashes)]:
        rest = replace(labels, rows=[match.row for match in unsure], notes=[])
        for match, other in zip(
            unsure, match_rows(rest, ever, roots=roots, beyond=False), strict=True
        ):
            if other.source in removed:
                match.withdraw("unusable", REMOVED)
    changed_pictures.follow_drawings(store, matches)
    namesakes.rematch(store, [] if labels.is_by_site else matches, labels.is_export)
    labels.notes += crops.rematch(store, matches)
    echoes.doubt_echoes(store, labels, matches)
    return ImportPreview(labels, matches, site_rows=site_rows)


def warning(store: Store, found: ImportPreview) -> str:
    """For a person who is shown the preview: how many labels are at stake, if any."""
    count = _contested(store, found.matches)
    return f"This may replace {counted(count, 'label')} that the project has now." * bool(count)


def _contested(store: Store, matches: list[Match]) -> int:
    """The examples, and images of no class, that a row gives another class at least as firmly."""
    catalog = store.catalog
    firmness = np.where(
        catalog.aside == Aside.NO_CLASS.value, Standing.LABEL.value, catalog.standing
    )
    labelled = firmness > Standing.ACCEPTED.value
    names = {each.id: each.name for each in catalog.classes.values()}
    said = [
        (each.source, each.row)
        for each in (matches if labelled.any() else ())
        if each.source and each.row.label and each.row.status in EXAMPLES
    ]
    held = held_in(store, {source.path for source, _ in said})
    contested = {
        image.id: row
        for source, row in said
        for image in held.get(source.path, ())
        if labelled[image.id] and image.source.crop == source.crop
        if STANDINGS[row.status] >= firmness[image.id]
        if names.get(catalog.class_id[image.id]) != row.label
    }  # fmt: skip
    had = class_names.names_had(catalog, [*contested])  # A later decision stands against those.
    return sum(not (contested[i].untouched and contested[i].label in old) for i, old in had)


def _unknown_classes(catalog: Catalog, labels: LabelFile) -> Counter[str]:
    """The rows of each class that would be new, as a slip in typing is."""
    given = Counter(row.label for row in labels.rows if row.label and not row.untouched)
    former = {name for _, name in catalog.names_ever()} if labels.is_export else ()
    return Counter({x: n for x, n in given.items() if not (catalog.find_class(x) or x in former)})


def _some(counts: Counter[str], most: int = 6) -> str:
    more = f" and {len(counts) - most:,} more" if len(counts) > most else ""
    return ", ".join(name for name, _ in counts.most_common(most)) + more


def _checked(label: str) -> tuple[str, str]:
    """The class's name, and what is wrong with it."""
    try:
        return checked_name(label), ""
    except InputError as error:
        return f"{label[:40]}…", str(error)
