import csv
import json
import zipfile
from collections import Counter
from functools import partial

import pytest
from PIL import Image
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QMessageBox

from fewshot_studio import Project
from fewshot_studio.exchange import FORMATS
from fewshot_studio.gui.exchange import export_dialog
from fewshot_studio.gui.exchange.export_dialog import ExportDialog
from fewshot_studio.gui.exchange.import_dialog import TOPIC, ImportDialog
from fewshot_studio.gui.exchange.report import Report
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.tasks.collection import details
from tests.gui.support import PATIENCE, click, dialog, drop, ids_of, paths_of, press, settle
from tests.support import write_class_folders


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def choose(box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


@pytest.fixture
def export(qtbot, workspace):
    def export(target, format="csv", include="suggestions", layout=None, selected=False):
        click(workspace, "Export")
        asked = dialog(workspace, ExportDialog)
        asked.format.setCurrentText(FORMATS[format].title)
        asked.layout_.setCurrentText(layout or "")
        asked.include[include].click()
        asked.selected_only.setChecked(selected)
        asked.target.setText(str(target))
        click(asked, "Export")
        settle(qtbot, workspace)
        return asked

    return export


@pytest.fixture
def preview(qtbot, window, workspace, tmp_path):
    def preview(content, name="labels.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        assert drop(window, [tmp_path / name])
        settle(qtbot, workspace)
        return dialog(window, ImportDialog)

    return preview


def test_export_writes_what_was_chosen_and_never_overwrites(export, workspace, truth, tmp_path):
    first, second, *_ = ids_of(workspace, truth)
    with workspace.session.editing() as project:
        project.decide(
            Decision(
                Verb.ACCEPT,
                [first],
                shown=workspace.session.shown_classes(ids_of(workspace, truth)[:1]),
            )
        )
    export(tmp_path / "all")
    rows = rows_of(tmp_path / "all.csv")
    assert Counter(row["status"] for row in rows) == {"label": 6, "accepted": 1, "suggestion": 14}
    assert {(str(path), colour) for path, colour in truth.items()} <= {
        (row["path"], row["label"]) for row in rows
    }
    assert (
        "(6 labelled, 1 accepted, 14 suggested)" in workspace.session.notices.shown["export"].text
    )
    for include, count in (("accepted", 7), ("labels", 6)):
        export(tmp_path / f"{include}.csv", include=include)
        assert len(rows_of(tmp_path / f"{include}.csv")) == count
    workspace.session.selection.set([first, second])
    export(tmp_path / "two.csv", selected=True)
    assert len(rows_of(tmp_path / "two.csv")) == 2

    for format in (name for name, each in FORMATS.items() if not each.streams):
        export(tmp_path / format, format)
        assert len(rows_of(tmp_path / format / "manifest.csv")) == 21, format
    export(tmp_path / "linked", "folders", layout=export_dialog.LINKS)
    assert sum(path.is_symlink() for path in tmp_path.glob("linked/*/*")) == 21
    export(tmp_path / "packed", "cvat", layout=export_dialog.PACKED)
    assert "annotations.xml" in zipfile.ZipFile(tmp_path / "packed.zip").namelist()
    export(tmp_path / "one", "fiftyone", layout=export_dialog.POINTING)
    assert len(json.loads((tmp_path / "one.json").read_text())["labels"]) == 21

    next(iter(truth)).unlink()
    export(tmp_path / "gaps", "folders")
    click(workspace, "Details…")
    assert [path for path, _ in dialog(workspace, Report).table.rows] == [str(next(iter(truth)))]
    dialog(workspace, Report).accept()

    (tmp_path / "taken.csv").write_text("mine")
    asked = export(tmp_path / "taken.csv")
    assert asked.isVisible()
    assert "already exists" in asked.problem.text()
    assert (tmp_path / "taken.csv").read_text() == "mine"
    asked.reject()
    export(tmp_path / "colours labels.csv")
    workspace.run("export")
    assert dialog(workspace).target.text() == str(tmp_path / "colours labels 2.csv")


def test_dropped_files_are_previewed_then_imported_as_one_step(qtbot, preview, workspace, truth):
    project = workspace.session.project
    before = project.labels()
    asked = preview(b"File;Colour;Size class\nred-0.png;<b>r\xf6t;a\ngone.png;x;a\n0.png;x;b\n")
    assert "not UTF-8" in asked.problem.text()
    choose(asked.encoding, "Western European (cp1252)")
    settle(qtbot, workspace)
    assert "which is the class column" in asked.problem.text()
    assert "“none”" in asked.problem.text()
    assert asked.label_column.findText("None: only fields") > 0
    choose(asked.label_column, "Colour")
    settle(qtbot, workspace)
    assert [asked.tabs.tabText(n) for n in range(4)] == [
        "Classes  1",
        "Matched  1",
        "Missing  1",
        "Ambiguous  1",
    ]
    asked.tabs.setCurrentIndex(2)
    assert asked.table.rows == [("line 3", "gone.png", "x", "No image has this name.")]
    assert project.labels() == before

    click(asked, "Import")
    settle(qtbot, workspace)
    assert project.labels() == {**before, next(iter(truth)): "<b>röt"}
    assert workspace.session.catalog.find_class("<b>röt")
    click(workspace, "Details…")
    report = dialog(workspace, Report)
    report.save(saved := project.path.with_name("skipped.csv"))
    assert [row["Row"] for row in rows_of(saved)] == ["line 3 (gone.png)", "line 4 (0.png)"]
    report.accept()
    assert "Details…" in workspace.session.notices.shown[TOPIC].offers
    workspace.run("undo")
    assert project.labels() == before

    asked = preview("[1, 2", "broken.json")
    assert "not valid JSON" in asked.problem.text()
    asked.read()
    asked.reject()  # While it reads: the answer must not reach a dialog that is gone.
    settle(qtbot, workspace)
    assert project.labels() == before

    boxes = [{"conf": conf, "bbox": [conf / 2, 0, 0.5, 1]} for conf in (0.1, 0.9)]
    images = [{"file": "images/red-0.png", "detections": boxes}]
    asked = preview(json.dumps({"images": images}), "md.json")
    assert (asked.glance.counts.total(), asked.confidence.value()) == (1, 0.2)
    asked.confidence.setValue(0.05)
    settle(qtbot, workspace)
    click(asked, "Import")
    settle(qtbot, workspace)
    assert workspace.session.catalog.remaining.sum() == 17
    assert workspace.session.name_of(workspace.session.catalog.size - 1) == "red-0 (crop)"


@pytest.mark.parametrize("place", [4, 5])
def test_the_end_of_an_import_leaves_a_list_where_it_is(qtbot, preview, workspace, place):
    workspace.arrangement.adjust(state="Labelled", order="File name")
    settle(qtbot, workspace)
    tiles = workspace.arrangement.ids
    [path] = paths_of(workspace, tiles[5:])
    click(preview(f"path,label\n{path},green\n"), "Import")
    workspace.grid.go_to(place)
    settle(qtbot, workspace)
    assert workspace.session.project.labels()[path] == "green"
    assert workspace.session.selection.ids.tolist() == [tiles[place]]


def test_an_edit_during_an_import_is_refused_at_once_and_says_so(qtbot, preview, workspace):
    project, tiles = workspace.session.project, workspace.arrangement.ids
    first, second = paths_of(workspace, tiles[:2])
    click(preview(f"path,label\n{second},green\n"), "Import")
    QTest.keyClick(workspace.grid, "1")
    assert workspace.status_bar.remark.text().startswith("Not saved")
    workspace.run("undo")
    assert dialog(workspace.window(), QMessageBox).text().startswith("Not saved")
    dialog(workspace.window(), QMessageBox).reject()
    settle(qtbot, workspace)
    assert first not in project.labels() and workspace.session.selection.current == tiles[0]
    press(workspace.grid, "1")
    assert {first, second} <= project.labels().keys()


def test_closing_asks_before_it_stops_an_export_or_an_import(
    qtbot, window, preview, workspace, tmp_path
):
    Project.create(other := tmp_path / "other.fewshot", "pixels").close()
    ways = [
        partial(workspace.run, "project.close"),
        partial(workspace.run, "project.sample"),
        partial(window.open_path, other),
        partial(window.open_path, tmp_path / "images"),
        window.close,
    ]
    for number, leave in enumerate(ways):
        workspace.run("export")
        dialog(workspace).target.setText(str(table := tmp_path / f"{number}.csv"))
        click(dialog(workspace), "Export")
        leave()
        assert window.workspace is workspace and window.isVisible()
        assert "Exporting" in dialog(window, QMessageBox).text()
        qtbot.waitUntil(lambda: "ended" in dialog(window, QMessageBox).text(), timeout=PATIENCE)
        press(dialog(window, QMessageBox), "Return")
        settle(qtbot, workspace)
        assert window.workspace is workspace and table.exists()

    click(preview(table.read_bytes()), "Import")
    window.close()
    assert "Importing labels" in dialog(window, QMessageBox).text()
    click(dialog(window, QMessageBox), "Close anyway")
    assert window.workspace is None and not window.isVisible()


def test_a_crop_shows_its_whole_photo_and_the_folder_that_exports_name(qtbot, window, tmp_path):
    exif, images = Image.Exif(), []
    exif.get_ifd(0x8769)[0x9003] = "2020:07:08 08:00:00"
    for site in ("north", "south"):
        (folder := tmp_path / "cards" / site / "2020").mkdir(parents=True)
        Image.new("RGB", (200, 100), "navy" if images else "red").save(folder / "a.jpg", exif=exif)
        boxes = [{"conf": 0.9, "bbox": [0.5, 0.2, 0.25, 0.5]}]
        images.append({"file": f"{site}/2020/a.jpg", "detections": boxes})
    (tmp_path / "cards" / "md.json").write_text(json.dumps({"images": images}))
    project = Project.create(tmp_path / "p.fewshot", "pixels")
    project.import_labels(tmp_path / "cards" / "md.json")
    workspace = window.show_project(project)
    settle(qtbot, workspace)
    [path] = paths_of(workspace, [image := workspace.session.selection.current])
    assert details(project, None, image)[1]["folder"] == project.fields(path)["folder"]

    [item] = workspace.viewer.view.items()
    workspace.run("view.whole")
    qtbot.waitUntil(lambda: item.pixmap().width() == 200, timeout=PATIENCE)
    assert item.pixmap().toImage().pixelColor(100, 40).name() == "#ffd700", "its box is drawn"
    workspace.run("view.whole")
    qtbot.waitUntil(lambda: item.pixmap().width() == 50, timeout=PATIENCE)


def test_an_empty_window_says_that_a_dropped_folder_is_being_read(window, tmp_path):
    write_class_folders(tmp_path / "survey", count=1)
    drop(window, [tmp_path / "survey"])
    words = [each.text() for each in window.findChildren(QLabel)]
    assert "Reading your images…" in words and "No images yet" not in words


def test_a_dropped_folder_shows_its_reading_which_can_be_changed(
    qtbot, window, workspace, tmp_path
):
    project, truth = workspace.session.project, {}
    before = project.labels()
    for site in ("marsh", "ridge"):
        truth |= write_class_folders(tmp_path / "survey" / site, count=1, seed=ord(site[0]))
    assert drop(window, [tmp_path / "survey"])
    settle(qtbot, workspace)
    asked = dialog(window, ImportDialog)
    assert "“level 1” (marsh, ridge)" in asked.problem.text()
    choose(asked.label_column, "Folders, level 2")
    settle(qtbot, workspace)
    assert "blue, green, red (6 labels, 0 guesses)" in asked.state.text()
    assert [tile.pixmap().isNull() for _, tile in asked.samples.tiles] == [False] * 6
    click(asked, "Use these labels")
    settle(qtbot, workspace)
    assert project.labels() == before | truth
    assert project.fields(next(iter(truth)))["folder2"] == "marsh"

    write_class_folders(tmp_path / "more", seed=50)
    drop(window, [tmp_path / "more"])
    settle(qtbot, workspace)
    press(dialog(window, ImportDialog), "Return")  # Folders are never classes by default.
    settle(qtbot, workspace)
    assert (project.labels(), len(project.images())) == (before | truth, 33)


def test_unverified_labels_are_reviewed_doubtful_first(qtbot, preview, workspace, truth, tmp_path):
    wrong = tmp_path / "images/green-3.png"
    asked = preview("".join(f"{p.name},{c}\n" for p, c in {**truth, wrong: "red"}.items()))
    asked.unverified.click()
    click(asked, "Import")
    settle(qtbot, workspace)
    click(workspace, "Review them")
    settle(qtbot, workspace)
    session = workspace.session
    assert len(workspace.arrangement.ids) == 15
    assert paths_of(workspace, [session.selection.current]) == [wrong]
    assert "15 to review; 1 doubtful" in workspace.question_view.reason.text()

    press(workspace.grid, session.catalog.find_class("green").key)
    press(workspace.grid, "Return")
    settle(qtbot, workspace)
    assert "13 to review; 0 doubtful" in workspace.question_view.reason.text()
    workspace.run("review.report")
    settle(qtbot, workspace)
    report = dialog(workspace, Report)
    assert report.summary.text() == "Confirmed 1 label and changed 1. Still to review: 13."
    assert report.table.rows == [(str(wrong), "red", "green")]
