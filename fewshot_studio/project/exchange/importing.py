"""Matched rows into the project, as one undo step."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import LabelFile, Match, Outcome, Row, match_rows
from fewshot_studio.images import Source
from fewshot_studio.labelling.claims import Fate, claim
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library.ingest import Examined, Intake
from fewshot_studio.store import Standing, Store
from fewshot_studio.store.classes import checked_name
from fewshot_studio.store.database import chunks
from fewshot_studio.store.history import Edit
from fewshot_studio.store.schema import audits
from fewshot_studio.wording import counted

_ROW_ORDER = ("suggestion", "accepted", "unverified", "label")


@dataclass
class ImportPreview:
    """A label file's rows, each tied to an image or to the reason why not."""

    file: LabelFile
    matches: list[Match]
    notes: list[str]

    def counts(self) -> Counter[Outcome]:
        return Counter(match.outcome for match in self.matches)


@dataclass
class ImportReport:
    """What an import changed, and what it left."""

    labelled: list[Path] = field(default_factory=list)
    """Images that got a class, or a firmer hold on the one that they had."""
    changed: list[tuple[Path, str, str]] = field(default_factory=list)
    """Those of them that had another class: (path, before, after)."""
    added: list[Path] = field(default_factory=list)
    new_classes: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Rows that were not taken: (its place and name, the reason)."""
    unverified: int = 0
    """How many of the new labels await review."""
    unchanged: int = 0
    without_class: int = 0
    suggestions: int = 0
    """Rows that were left out for being suggestions."""
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        parts = [
            (self.unverified, "{:,} unverified"),
            (len(self.changed), "{:,} had another class"),
            (len(self.added), "added " + counted(len(self.added), "image")),
            (len(self.new_classes), "made " + counted(len(self.new_classes), "class", "classes")),
            (self.unchanged, "{:,} already had their class"),
            (self.without_class, counted(self.without_class, "row") + " gave no class"),
            (self.suggestions, "left out " + counted(self.suggestions, "suggestion")),
            (len(self.skipped), "skipped " + counted(len(self.skipped), "row")),
        ]
        rest = "".join(f"; {text.format(count)}" for count, text in parts if count)
        return f"Labelled {counted(len(self.labelled), 'image')}{rest}."

    def skip(self, row: Row, reason: str) -> None:
        named = row.name and row.name != row.where
        self.skipped.append((f"{row.where} ({row.name})" if named else row.where, reason))


def preview(store: Store, labels: LabelFile, progress: OnProgress) -> ImportPreview:
    catalog = store.catalog
    known = {
        image.source.path: image.fingerprint.sha256 if image.fingerprint else None
        for image in store.files.get(np.flatnonzero(catalog.present))
    }
    names: dict[str, tuple[str, str]] = {}
    for label in {row.label for row in labels.rows if row.label is not None}:
        try:
            names[label] = checked_name(label), ""
        except InputError as error:
            names[label] = f"{label[:40]}…", str(error)
    for place, row in enumerate(labels.rows):
        if row.label is not None and names[row.label] != (row.label, ""):
            label, problem = names[row.label]
            labels.rows[place] = replace(row, label=label, problem=row.problem or problem)
    matches = match_rows(labels, known, progress)
    spellings = defaultdict(set)
    for name in {m.row.label for m in matches if m.source and m.row.label}.union(
        each.name for each in catalog.classes.values()
    ):
        spellings[name.casefold()].add(f"“{name}”")
    notes = labels.notes + [
        f"{' and '.join(sorted(alike))} differ only in letter case, and stay separate classes."
        for alike in spellings.values()
        if len(alike) > 1
    ]
    return ImportPreview(labels, matches, notes)


def apply(
    store: Store, preview: ImportPreview, unverified: bool, suggestions: bool, progress: OnProgress
) -> ImportReport:
    report = ImportReport(notes=list(preview.notes))
    rows: dict[Source, Row] = {}
    for match in preview.matches:
        if match.source is None:
            report.skip(match.row, match.reason)
        else:
            rows[match.source] = max(rows.get(match.source, match.row), match.row, key=_weight)
    sources = list(rows)
    ids = store.files.find(sources)
    absent = np.flatnonzero(~store.catalog.present[ids])
    intake = Intake(store)
    examined: list[Examined] = []
    for chunk in chunks([sources[place] for place in absent], 256):
        progress(Progress("Adding images", len(examined), len(absent)))
        examined += intake.examine(chunk)
    try:
        with store.history.edit("Import labels") as edit:
            if examined:
                ids[absent] = intake.write(examined, edit=edit)
            for place, each in zip(absent, examined, strict=True):
                if isinstance(each.found, str):
                    ids[place] = 0
                    report.skip(rows[each.source], each.found)
            report.added = intake.report.added + intake.report.relinked
            taken = {
                image: (source, row)
                for image, (source, row) in zip(ids.tolist(), rows.items(), strict=True)
                if image
            }
            _write_labels(edit, taken, unverified, suggestions, report)
            groups = {image: row.group for image, (_, row) in taken.items() if row.group}
            regrouped = store.fields.set(edit, "group", list(groups), list(groups.values()))
            if not report.labelled and not report.added and not regrouped:
                raise _NothingChanged  # An empty step would still cost the user their redo.
    except _NothingChanged:
        pass
    return report


class _NothingChanged(Exception):
    pass


def _weight(row: Row) -> int:
    return -1 if row.label is None else _ROW_ORDER.index(row.status)


def _standing(row: Row, unverified: bool) -> Standing:
    if row.status == "accepted":
        return Standing.ACCEPTED
    return Standing.LABEL if row.status == "label" and not unverified else Standing.UNVERIFIED


def _write_labels(
    edit: Edit,
    rows: dict[int, tuple[Source, Row]],
    unverified: bool,
    suggestions: bool,
    report: ImportReport,
) -> None:
    catalog = edit.catalog
    batches: dict[tuple[Standing, float | None, float | None], dict[int, str]] = defaultdict(dict)
    for image, (_, row) in rows.items():
        if row.label is None:
            report.without_class += row.crop is None
        elif row.status == "suggestion" and not suggestions:
            report.suggestions += 1
        else:
            standing, bound = _standing(row, unverified), (row.error_bound, row.audit_confidence)
            key = standing, *(bound if standing == Standing.ACCEPTED else (None, None))
            batches[key][image] = row.label
    made = set()
    for (standing, error_bound, confidence), batch in batches.items():
        audit = _record_audit(edit, error_bound, confidence) if error_bound and confidence else None
        fates = claim(edit, list(batch), list(batch.values()), standing, audit=audit)
        held = edit.state_of(np.array(list(batch)))[0].tolist()
        for (image, name), fate, class_id in zip(batch.items(), fates, held, strict=True):
            (source, row), before = rows[image], catalog.classes.get(class_id)
            if fate == Fate.KNOWN:
                report.unchanged += 1
            elif fate != Fate.TAKEN:
                kept = f"labelled “{before.name}”" if before else "set aside"
                report.skip(row, f"The image is already {kept}, and stays so.")
            else:
                made.add(name)
                report.labelled.append(source.address)
                report.unverified += standing == Standing.UNVERIFIED
                if before and before.name != name:
                    report.changed.append((source.address, before.name, name))
    report.new_classes = sorted(name for name in made if not catalog.find_class(name))


def _record_audit(edit: Edit, max_error: float, confidence: float) -> int:
    """The terms on which the rows were accepted elsewhere, so that they go out with them again."""
    terms = {"max_error": max_error, "confidence": confidence, "time": time.time()}
    row = {**terms, "state": "imported", "summary": {}, "plan": b""}
    return edit.connection.execute(insert(audits), row).lastrowid
