"""Matched rows into the project, as one undo step."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Row
from fewshot_studio.images import Source
from fewshot_studio.labelling.claims import Fate, claim, claim_no_class
from fewshot_studio.labelling.readings import Reading, stay_removed
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.exchange import class_names
from fewshot_studio.project.exchange.changed_pictures import REMOVED
from fewshot_studio.project.exchange.facts import write_facts
from fewshot_studio.project.exchange.previewing import ImportPreview
from fewshot_studio.project.exchange.statuses import ASIDES, STANDINGS
from fewshot_studio.project.library import arrivals, captures
from fewshot_studio.project.library.ingest import Examined, Intake, look_up
from fewshot_studio.store import Aside, Read, Standing, Store
from fewshot_studio.store.database import chunks
from fewshot_studio.wording import counted

_AMBIGUOUS = "A spreadsheet has respelt its class, which may be “{}”. Use an xlsx export."
_IMPORTED_FROM = "imported from"
"""The setting that holds, for each file and revision, the steps in which it changed something."""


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
    classless: int = 0
    """How many guesses gave way to "no class"."""
    suggestions: int = 0
    """Rows that were left out for being suggestions."""
    fields: list[str] = field(default_factory=list)
    """The fields in which some image got a new value. Also "note" and "count"."""
    tags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        parts = [
            (self.unverified, "{:,} unverified"),
            (len(self.changed), "{:,} had another class"),
            (len(self.added), "added " + counted(len(self.added), "image")),
            (len(self.new_classes), "made " + counted(len(self.new_classes), "class", "classes")),
            (len(self.tags), "set " + counted(len(self.tags), "tag")),
            (len(self.fields), "filled " + counted(len(self.fields), "field")),
            (self.classless, "{:,} now of no class"),
            (self.unchanged, "{:,} already had their class"),
            (self.without_class, counted(self.without_class, "row") + " gave no class"),
            (self.suggestions, "left out " + counted(self.suggestions, "suggestion")),
            (len(self.skipped), "skipped " + counted(len(self.skipped), "row")),
        ]
        said = [text.format(count) for count, text in parts if count]
        if self.labelled or not (self.fields or self.tags):
            said.insert(0, f"labelled {counted(len(self.labelled), 'image')}")
        text = "; ".join(said)
        return f"{text[0].upper()}{text[1:]}."

    def skip(self, row: Row, reason: str) -> None:
        named = row.name and not row.name.endswith(row.where)
        self.skipped.append((f"{row.where} ({row.name})" if named else row.where, reason))


def apply(
    store: Store,
    preview: ImportPreview,
    progress: OnProgress,
    kind: Read,
    unverified: bool = False,
    suggestions: bool = False,
) -> ImportReport:
    report = ImportReport(notes=[*preview.reading(), *preview.notes])
    by_source: dict[Source, list[Row]] = defaultdict(list)
    for match in preview.matches:
        if match.source is None:
            report.skip(match.row, match.reason)
        else:
            by_source[match.source].append(match.row)
    ids, _ = look_up(store, sources := list(by_source))
    firsts = (row for row, *_ in by_source.values())
    gets_class = [bool(r.label and not r.sha256 and r.status != "suggestion") for r in firsts]
    is_out = stay_removed(store, ids, np.array(gets_class, bool))
    for source in compress(sources, is_out):
        report.skip(by_source[source][0], REMOVED)
    sources, ids = list(compress(sources, ~is_out)), ids[~is_out]
    absent = np.flatnonzero(~store.catalog.present[ids])
    intake = Intake(store)
    examined: list[Examined] = []
    for chunk in chunks([sources[place] for place in absent], 256):
        progress(Progress("Adding images", len(examined), len(absent)))
        examined += intake.examine(chunk)
    # A folder is watched for new images if all that its rows speak of lies inside it.
    root = preview.file.root
    root = root if root and examined and all(s.path.is_relative_to(root) for s in sources) else None
    with store.history.edit(kind) as edit:
        if examined:
            ids[absent] = intake.write(examined, root, edit=edit)
        for place, each in zip(absent, examined, strict=True):
            if isinstance(each.found, str):
                ids[place] = 0
                report.skip(by_source[each.source][0], each.found)
        report.added = intake.report.added + intake.report.relinked
        found = [*compress(zip(ids.tolist(), sources, strict=True), ids)]
        surest = {i: (each, min(by_source[each], key=attrgetter("doubt"))) for i, each in found}
        imported, has_labels = store.settings.get(_IMPORTED_FROM, {}), preview.file.label_column
        is_ours = any(row.untouched or (has_labels and row.sha256) for _, row in surest.values())
        revisions = store.history.revisions() if is_ours else {}
        since = {i: revisions.get(row.revision, 0) for i, (_, row) in surest.items() if is_ours}
        version = f"{preview.path} {max(since.values(), default=0)}"  # Names are used again.
        reading = Reading(store, edit, kind, since, earlier := imported.get(version, []))
        if has_labels and not preview.file.as_tags:
            _write_labels(reading, surest, unverified, suggestions, report)
        facts = [(image, row) for image, source in found for row in by_source[source]]
        written = write_facts(reading, facts)
        if written.failures and not has_labels:
            raise InputError(written.failures[0])
        report.fields, report.tags = written.fields, written.tags
        report.notes += written.notes()
        if is_ours and preview.path and (report.labelled or report.fields or report.tags):
            store.settings.update({_IMPORTED_FROM: imported | {version: [*earlier, edit.step]}})
        if preview.site_rows and found and not written.failures:
            rows = {row.name: row.fields for row in preview.site_rows}
            store.fields.keep_sites(edit, preview.file.file_column or "site", rows)
    if examined:
        captures.read(store, progress)  # A crop's file may have been known, and so not read.
        arrivals.note(store)
    return report


def _write_labels(
    reading: Reading,
    rows: dict[int, tuple[Source, Row]],
    unverified: bool,
    suggestions: bool,
    report: ImportReport,
) -> None:
    edit, catalog, since = reading.edit, reading.edit.catalog, reading.since
    batches: dict[tuple[Standing, bool, bool], dict[int, str]] = defaultdict(dict)
    meant = class_names.meant(catalog, {image: rows[image][1] for image in since}, since)
    classes, firmness, asides = edit.state_of(listed := np.array([*rows], np.int64))
    held = {
        i: catalog.classes[c].name for i, c in zip(rows, classes.tolist(), strict=True) if c >= 0
    }
    examples = set(listed[firmness > Standing.ACCEPTED].tolist())
    classless = set(listed[asides == Aside.NO_CLASS].tolist())
    refused: dict[bool, dict[int, Row]] = defaultdict(dict)
    left_with = {i: meant(i)[0] for i, (_, row) in rows.items() if row.untouched and row.label}
    outgrown = class_names.outgrown(reading.store, left_with) if left_with else ()
    for image, (_, row) in rows.items():
        says_none = ASIDES.get(row.aside or "") is Aside.NO_CLASS
        if row.label is None and says_none:
            refused[row.untouched][image] = row
        elif row.label is None and row.is_emptied and image in examples:
            report.skip(row, f"An empty cell changes nothing, so the image stays “{held[image]}”.")
        elif row.label is None:
            report.without_class += row.crop is None and not row.tags
        elif row.status == "suggestion" and not suggestions:
            report.suggestions += 1
        elif len(names := meant(image) if since else [row.label]) > 1:
            report.skip(row, _AMBIGUOUS.format("” or “".join(names)))
        else:
            standing = STANDINGS.get(row.status, Standing.UNVERIFIED)
            standing = min(standing, Standing.UNVERIFIED) if unverified else standing
            if image in outgrown:
                standing = min(standing, Standing.CONFIRMED)
            batches[standing, row.untouched, row.vouched][image] = names[0]
    for exported, part in refused.items():
        outcomes = claim_no_class(reading, [*part], exported)
        report.classless += int(np.sum(outcomes == Fate.TAKEN))
        for image, row in compress(part.items(), outcomes == Fate.WEAKER):
            report.skip(row, f"It says “no class”, but the example stays “{held[image]}”.")
    made, disputed = set(), 0
    for (standing, exported, vouched), batch in sorted(batches.items(), reverse=True):
        ids, names = [*batch], [*batch.values()]
        fates = claim(reading, ids, names, standing, exported, vouched).tolist()
        for image, name, fate in zip(ids, names, fates, strict=True):
            (source, row), before = rows[image], held.get(image)
            if fate == Fate.KNOWN:
                report.unchanged += 1
            elif fate == Fate.CONTRADICTED:
                report.skip(row, "An identical file has been given another class, or none.")
            elif fate not in (Fate.TAKEN, Fate.DISPUTED):
                kept = f"labelled “{before}”" if before else "without a class"
                state = "has since been" if fate == Fate.OVERRULED else "is already"
                is_stale = (exported or vouched) and fate == Fate.OVERRULED
                hint = " To insist, empty the row's exported_label." if is_stale else ""
                report.skip(row, f"The image {state} {kept}, and stays so.{hint}")
            else:
                made.add(name)
                report.labelled.append(source.address)
                report.unverified += standing == Standing.UNVERIFIED or fate == Fate.DISPUTED
                disputed += fate == Fate.DISPUTED
                if (before and before != name) or image in classless:
                    report.changed.append((source.address, before or "no class", name))
    if disputed:
        report.notes.append(f"Unverified, as they were labelled otherwise here: {disputed:,}.")
    report.new_classes = sorted(name for name in made if not catalog.find_class(name))
