"""Labels into and out of a project."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewshot_studio import exchange
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import ExportReport, ReadOptions
from fewshot_studio.exchange.headers import key
from fewshot_studio.images import absolute
from fewshot_studio.labelling import units
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.exchange import echoes, exporting, importing, previewing, reviewing
from fewshot_studio.project.exchange.exporting import Include
from fewshot_studio.project.exchange.importing import ImportReport
from fewshot_studio.project.exchange.previewing import ImportPreview
from fewshot_studio.project.exchange.reviewing import Doubt, ReviewReport
from fewshot_studio.project.library import scans, trails
from fewshot_studio.project.library.ingest import PathLike
from fewshot_studio.project.library.reconciling import AddReport
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Origin, Read
from fewshot_studio.store.database import Ids
from fewshot_studio.wording import counted

__all__ = ["Exchange", "ImportPreview", "ImportReport", "Include", "ReviewReport"]


class Exchange:
    """`project.exchange`."""

    def __init__(self, project: Parts) -> None:
        self._project = project

    def export(
        self,
        target: PathLike,
        format: str = "csv",
        *,
        include: Include | None = None,
        link: bool = False,
        val_share: float = 0.2,
        keep_folders: bool = False,
        ids: Ids | None = None,
        progress: OnProgress | None = None,
    ) -> ExportReport:
        """Write a file or folder in one of `exchange.FORMATS`. Never deletes or overwrites.

        `include` is "labels", "accepted" (those too) or "suggestions" (every image). By default
        it is "suggestions", but "accepted" for the formats that are made to train on. With `link`,
        images are linked instead of copied. With `keep_folders`, class folders keep the images'
        own folders within them. `ids` limits the export to some images.
        """
        project, store, progress = self._project, self._project.store, progress or ignore_progress
        target = absolute(target)
        format = "xlsx" if format == "csv" and target.suffix.lower() == ".xlsx" else format
        exchange.check_export(target, format, val_share)
        kind = exchange.FORMATS[format]
        exporting.chosen_images(store.catalog, wanted := include or kind.include)
        had_vector = np.flatnonzero(project.embedder.embedded())
        notes = []
        with store.database.working_out():
            checked = scans.follow(store, progress)  # Files may have been renamed or saved again.
            if wanted != "labels" or format == "ultralytics":
                notes += exporting.embed_again(project, had_vector, checked.added, progress)
        catalog = store.catalog
        among = np.flatnonzero(catalog.present) if ids is None else np.asarray(ids, np.int64)
        chosen = exporting.chosen_images(catalog, wanted)
        chosen = chosen[np.isin(chosen, among)]
        gone = {} if kind.streams else exporting.unusable(store, chosen)
        records = exporting.Records(project, chosen[~np.isin(chosen, [*gone])], format, progress)
        if gone and not len(records):
            raise InputError("No image could be exported: their files are missing or unreadable.")
        options = exchange.WriteOptions(
            link,
            val_share,
            keep_folders,
            str(store.settings.get("id")),
            store.files.scale(),
            lambda: exporting.Records(project, np.setdiff1d(among, chosen), format, progress),
            records.restated,
        )
        report = exchange.write(records, target, format, options, progress)
        trails.note_drawings(store, report.drawn)
        echoes.note_guesses(store, *records.guesses)
        written = records.ids_without({path for path, _ in report.skipped})
        report.skipped += zip(store.files.paths([*gone]), gone.values(), strict=True)
        if kind.streams and len(lost := chosen[catalog.missing[chosen]]):
            [first] = store.files.paths(lost[:1])
            notes.append(
                f"Listed although the file is missing: {counted(len(lost), 'image')}, such as "
                f"{first}. Add the folder that it moved to, and it is found by content."
            )
        report.notes += [*notes, *records.notes]
        report.notes += exporting.contradictions_note(store, written)
        report.notes += units.units_of(store).warnings
        report.notes += map(str, exporting.bounds_among(store, written))
        if wanted == "suggestions":
            report.notes += exporting.unembedded_note(project, chosen)
        elif not include and (left := int(catalog.remaining[among].sum())):
            report.notes.append(f"Left out, as nobody has decided them: {counted(left, 'image')}.")
        return report

    def preview(
        self,
        path: PathLike,
        *,
        file_column: str | None = None,
        label_column: str | None = None,
        encoding: str | None = None,
        min_confidence: float | None = None,
        tags: bool | None = None,
        progress: OnProgress | None = None,
    ) -> ImportPreview:
        """Read a label file or folder and match its rows to images. Changes nothing.

        `label_column` says where the classes are, if that is unclear: a header, a level of
        folders such as "level 2", or "none". `tags` says whether the labels are tags.
        """
        store, progress = self._project.store, progress or ignore_progress
        path = absolute(path)
        names = store.catalog.names_ever() if store.catalog.labelled.any() else ()
        options = replace(
            ReadOptions(file_column, label_column, encoding, min_confidence, tags),
            project=str(store.settings.get("id")),
            classes=frozenset(key(name) for _, name in names),
            fields=frozenset(map(key, store.fields.given())),
        )
        labels = exchange.read(path, options)
        for row in labels.rows if labels.is_export and not labels.label_column else ():
            row.untouched = not label_column  # To delete the classes is not to insist on the rest.
        found = previewing.preview(store, labels, progress)
        if not (found.rows or file_column) and (site := labels.site_column):
            # What was taken for the images' names, such as `name` or `id`, is the sites' own.
            labels = exchange.read(path, replace(options, file_column=site))
            if (by_site := previewing.preview(store, labels, progress)).rows:
                found = by_site
        is_field = key(labels.file_column or "") in options.fields
        if is_field and not (found.rows or labels.is_by_site):
            options = replace(options, label_column=labels.label_column or exchange.NO_CLASS)
            labels = exchange.read(path, replace(options, by_field=True))
            labels.is_by_field = True
            if (by_field := previewing.preview(store, labels, progress)).rows:
                found = by_field
        found.path = path
        return found

    def import_labels(
        self,
        labels: PathLike | ImportPreview,
        *,
        unverified: bool = False,
        suggestions: bool = False,
        progress: OnProgress | None = None,
        **reading: Any,
    ) -> ImportReport:
        """Take the rows that match, as one undo step. Images on disk that are new are added.

        With `unverified`, the labels await review and replace no label that is already there.
        Rows marked as suggestions are left out, or with `suggestions` come in as unverified.
        `reading` takes the options of `preview`.
        """
        if not isinstance(labels, ImportPreview):
            labels = self.preview(labels, progress=progress, **reading)
        has_labels = labels.file.label_column or any(row.untouched for row in labels.rows)
        store, kind = self._project.store, Read.LABELS if has_labels else Read.FIELDS
        progress = progress or ignore_progress
        return importing.apply(store, labels, progress, kind, unverified, suggestions)

    def add_examples(
        self, folder: PathLike, progress: OnProgress | None = None, label_column: str | None = None
    ) -> AddReport:
        """Add a folder of examples, read as `import_labels` reads it. Later decisions stand."""
        store, progress = self._project.store, progress or ignore_progress
        labels = exchange.read_examples(absolute(folder), label_column)
        if labels.class_folders:
            wanted = [(path, name) for name, path in labels.class_folders.items()]
            return scans.run(store, scans.begin(store, wanted, Origin.IMPORT, False), progress)
        preview = previewing.preview(store, labels, progress)
        report = importing.apply(store, preview, progress, Read.EXAMPLES)
        unmatched = [match for match in preview.matches if not match.source]
        skipped = [(labels.folder / match.row.name, match.reason) for match in unmatched]
        skipped += [each for each in store.files.skipped() if each[0].is_relative_to(labels.folder)]
        return AddReport(added=report.added, skipped=skipped)

    def to_review(self, count: int | None = None) -> list[Doubt]:
        """Unverified labels, the most doubtful first. Labelling an image settles it."""
        return reviewing.queue(self._project, count)

    def review_report(self) -> ReviewReport:
        """What has become of the labels that came in as unverified."""
        return reviewing.report(self._project.store)
