"""Chooses what to export, in which format, and where."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QFormLayout,
    QLineEdit,
    QRadioButton,
    QSpinBox,
)

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import FORMATS, ExportReport, check_export
from fewshot_studio.gui import dialogs, preferences
from fewshot_studio.gui.controls import choice, control, follow
from fewshot_studio.gui.exchange.report import NOTES_SHOWN, Report
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.layouts import column, row
from fewshot_studio.gui.new_projects import free_name
from fewshot_studio.gui.notices import DETAILS
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.exchange import Include
from fewshot_studio.project.exchange.exporting import chosen_images
from fewshot_studio.tasks import exchange as tasks
from fewshot_studio.tasks.finishing import carried_bound
from fewshot_studio.wording import counted

TOPIC = "export"
COPIES, LINKS = "A folder with copies of the images", "A folder with links to the images"
PACKED, POINTING = "A ZIP file with copies of the images", "One file that points at the originals"
_SHORT = 120
"""Notes up to this many characters fit in the notice."""
_INCLUDES: dict[Include, str] = {
    "suggestions": "Every image, with a suggestion where it has no class yet",
    "accepted": "Images that have a class, from you or accepted from the studio",
    "labels": "Only images that you labelled, confirmed or imported",
}


class ExportDialog(dialogs.Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Export", "Export", self._export, 600)
        self._workspace, self._session = workspace, workspace.session
        self.format = choice("Format", {name: each.title for name, each in FORMATS.items()})
        self.layout_ = choice("Written as")
        remembered = self.format.findData(preferences.read("export format", "csv"))
        self.format.setCurrentIndex(max(remembered, 0))
        self._summary = label(role="muted", wrap=True)
        self.include = {name: QRadioButton() for name in _INCLUDES}
        group = QButtonGroup(self)
        for radio in self.include.values():
            group.addButton(radio)
        self._selected = self._session.selected_images()
        self.selected_only = QCheckBox(f"Only the {len(self._selected):,} selected images")
        self.val_share = control(QSpinBox, "Validation", minimum=1, maximum=99, value=20)
        self.val_share.setSuffix(" % of each class")
        self.keep_folders = QCheckBox("Keep the images' own folders, such as sites, in each class")
        self.target = control(QLineEdit, "Save as")
        self._caution, self.bound = label(role="muted", wrap=True), label(wrap=True)

        # A form gives them the height for this width.
        for text in (self._summary, self._caution):
            text.setMinimumWidth(480)
        self._form = form = QFormLayout(horizontalSpacing=16, verticalSpacing=10)
        form.addRow("Format", self.format)
        form.addRow("", self._summary)
        form.addRow("Images", column(*self.include.values(), self.selected_only, gap=6))
        form.addRow("Bound", self.bound)
        form.addRow("Written as", self.layout_)
        form.addRow("", self.keep_folders)
        form.addRow("Validation", self.val_share)
        form.addRow("Save as", row(self.target, button("Choose…", self._choose)))
        form.addRow("", self._caution)
        self.lay_out(form)
        self.selected_only.setVisible(len(self._selected) > 1)
        self.format.currentIndexChanged.connect(self._on_format)
        self.layout_.currentIndexChanged.connect(self._rename)
        follow(self._count, group.buttonToggled, self.selected_only.toggled)
        follow(self._count, self._session.changed, self._session.outlook_changed)
        self._on_format()

    def _export(self) -> None:
        name, share = self.format.currentData(), self.val_share.value() / 100
        check_export(target := self._checked_target(), name, share)
        preferences.write("export format", name)
        preferences.work_beside(target)
        options = {
            "format": name,
            "include": self._included(),
            "link": self.layout_.currentText() == LINKS,
            "val_share": share,
            "keep_folders": self.keep_folders.isChecked(),
            "ids": self._selected if self.selected_only.isChecked() else None,
        }
        job = Job(tasks.WORKER, tasks.export, (target, options), "Exporting", is_owed=True)
        job.on_done = partial(_announce, self._workspace)
        notices, again = self._session.notices, {"Export…": partial(self._workspace.run, "export")}
        job.on_failure = lambda failure: notices.show(TOPIC, failure.message, again)
        notices.hide(TOPIC)
        self._session.jobs.start(job)

    def _included(self) -> Include:
        return next(name for name, radio in self.include.items() if radio.isChecked())

    def _suffix(self) -> str:
        layout, chosen = self.layout_.currentText(), FORMATS[self.format.currentData()]
        return ".zip" if layout == PACKED else "" if layout in (COPIES, LINKS) else chosen.suffix

    def _typed(self) -> Path:
        text = os.path.expanduser(self.target.text().strip())  # noqa: PTH111 - it never raises
        return preferences.usual_folder() / text

    def _checked_target(self) -> Path:
        if not self.target.text().strip():
            raise InputError("Say where to save the export.")
        target, suffix = self._typed(), self._suffix()
        return target if target.name.lower().endswith(suffix) else Path(f"{target}{suffix}")

    def _on_format(self) -> None:
        name = self.format.currentData()
        chosen = FORMATS[name]
        self._summary.setText(chosen.summary)
        layouts = [COPIES, LINKS, PACKED, *[POINTING] * bool(chosen.suffix)] * chosen.copies
        self.layout_.clear()
        self.layout_.addItems(layouts)
        self._form.setRowVisible(self.layout_, bool(layouts))
        self._form.setRowVisible(self.val_share, name == "ultralytics")
        self._form.setRowVisible(self.keep_folders, name == "folders")
        self.include[cast(Include, chosen.include)].setChecked(True)
        self._rename()
        self._count()

    def _rename(self) -> None:
        """A name that is free and suits the format, in the folder last chosen."""
        if self.target.isModified():
            stem = self._typed()
            suffixes = {".zip", *(each.suffix for each in FORMATS.values() if each.suffix)}
            stem = stem.with_suffix("") if stem.suffix.lower() in suffixes else stem
            self.target.setText(f"{stem}{self._suffix()}")
            self.target.setModified(True)
        else:
            self.target.clear()
            noun = "units" if self.format.currentData() == "units" else "labels"
            stem = self._typed() / f"{self._session.project.path.stem} {noun}"
            self.target.setText(free_name(stem, self._suffix()))
        self.problem.clear()

    def _choose(self) -> None:
        def take(path: Path) -> None:
            self.target.setText(str(path))
            self.target.setModified(True)
            self.problem.clear()

        if suffix := self._suffix():
            dialogs.ask_new_file(self, "Export as", self._typed().name, f"(*{suffix})", take)
        else:
            dialogs.ask_folder(self, "Export into", take)

    def _count(self) -> None:
        catalog, included = self._session.catalog, self._included()
        wanted = np.full(catalog.size, not self.selected_only.isChecked())
        wanted[self._selected] = True
        for name, radio in self.include.items():
            ids = np.intersect1d(chosen_images(catalog, name), np.flatnonzero(wanted), True)
            radio.setText(f"{_INCLUDES[name]} ({len(ids):,})")
            if name == included:
                self.ok.setEnabled(len(ids) > 0)
                self.bound.setText("…")
                if FORMATS[self.format.currentData()].needs_class:
                    ids = ids[catalog.shown_classes(self._session.outlook.best, ids) >= 0]
                self._session.jobs.ask(self, LIVE, carried_bound, ids, then=self.bound.setText)
        waiting = int((wanted & catalog.remaining & (self._session.outlook.best < 0)).sum())
        caution = "Each image is marked with how it got its class. No file is overwritten."
        if waiting and included == "suggestions":
            caution += f"\n{counted(waiting, 'image')} will have no class: no suggestion is ready."
        self._caution.setText(caution)


def _announce(workspace: Workspace, report: ExportReport) -> None:
    text = report.summary() + (f" {len(report.skipped):,} left out." if report.skipped else "")
    notes = " ".join(report.notes)
    rows = [(str(path), reason) for path, reason in report.skipped]
    offers: dict[str, Callable[[], object]] = {}
    if rows or len(notes) > _SHORT:
        rows += [("", note) for note in report.notes[NOTES_SHOWN:]]
        summary = "\n".join([text, *report.notes[:NOTES_SHOWN]])
        parts = "Export report", summary, ("Image", "Remark"), rows
        offers[DETAILS] = dialogs.opener(Report, workspace, *parts)
    folder = report.path if report.path.is_dir() else report.path.parent
    offers["Show folder"] = partial(workspace.session.open_outside, folder)
    notes = "Read the details before you use it." if len(notes) > _SHORT else notes
    words, is_plain = f"{text} {notes}".strip(), DETAILS not in offers
    workspace.session.notices.show(TOPIC, words, offers, is_news=is_plain, fades=is_plain)
