"""The window outlives what goes wrong, and says what to do."""

import logging
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import shiboken6
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from fewshot_studio import Project
from fewshot_studio.gui import app
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.project.library import scans
from fewshot_studio.tasks.asking import evidence
from tests.gui.support import PATIENCE, click, dialog, drop, press, settle, shown_text
from tests.support import write_class_folders, write_image, write_mixed_folder


@pytest.mark.parametrize("spawned", [True])
def test_a_worker_that_dies_is_reported_and_restarted(qtbot, window, tmp_path):
    write_mixed_folder(tmp_path / "images", 20)
    project = Project.create(tmp_path / "a.fewshot", "pixels")
    project.add_images(tmp_path / "images")
    workspace = window.show_project(project)
    session = workspace.session
    workers = session.jobs.workers
    qtbot.waitUntil(lambda: bool("embed" in workers and workers["embed"].pid), timeout=PATIENCE)
    os.kill(workers["embed"].pid, signal.SIGTERM)
    qtbot.waitUntil(lambda: "embed" in session.notices.shown, timeout=PATIENCE)
    assert "stopped unexpectedly" in session.notices.shown["embed"].text
    settle(qtbot, workspace)
    press(workspace.grid, "/")
    assert dialog(window).field.isVisible()
    dialog(window).reject()
    click(workspace, "Try again")
    settle(qtbot, workspace)
    assert session.outlook.embedded.sum() == 60


def test_a_filter_that_cannot_be_applied_never_shows_every_image(qtbot, workspace):
    session, arrangement = workspace.session, workspace.arrangement
    with session.editing() as project:
        project.rename_class("red", "rose")
    arrangement.adjust(search="class:red")
    settle(qtbot, workspace)
    assert "no class named 'red'" in session.page.question.reason and not len(arrangement.ids)

    os.kill(session.jobs.workers[LIVE].pid, signal.SIGTERM)
    arrangement.adjust(search="class:rose")
    qtbot.waitUntil(lambda: LIVE in session.notices.shown, timeout=PATIENCE)
    assert not len(arrangement.ids)


def test_work_that_was_under_way_resumes_on_opening(qtbot, window, tmp_path, truth):
    with Project.create(tmp_path / "a.fewshot", "pixels") as project:
        scans.enqueue(project.store, [(tmp_path / "images", None)])
    window.open_path(tmp_path / "a.fewshot")
    settle(qtbot, window.workspace)
    assert set(window.workspace.session.project.embeddings()[0]) == set(truth)


def test_with_no_network_it_offers_what_works(qtbot, window, tmp_path, truth, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    drop(window, [tmp_path / "images"])
    settle(qtbot, workspace := window.workspace)
    assert "could not be downloaded" in workspace.session.notices.shown["embed"].text
    click(workspace, "Use pixels")
    settle(qtbot, workspace)
    assert workspace.session.outlook.embedded.sum() == len(truth)


def test_a_file_that_is_no_project_gets_a_message(window, tmp_path):
    (file := tmp_path / "notes.fewshot").write_text("my notes")
    window.open_path(file)
    assert str(file) in dialog(window, QMessageBox).text()
    assert window.workspace is None
    assert file.read_text() == "my notes"


@pytest.mark.parametrize("is_open", [False, True])
def test_a_folder_that_is_dropped_with_a_project_is_added(qtbot, window, tmp_path, truth, is_open):
    Project.create(dropped := tmp_path / "dropped.fewshot", "pixels").close()
    if is_open:
        window.show_project(Project.create(tmp_path / "open.fewshot", "pixels"))
    drop(window, [dropped, tmp_path / "images"])
    settle(qtbot, window.workspace)
    session = window.workspace.session
    assert session.project.path.stem == ("open" if is_open else "dropped")
    assert set(session.project.images()) == set(truth)
    assert ("dropped.fewshot was not opened" in shown_text(window)) == is_open
    drop(window, [dropped])
    assert window.workspace.session.project.path == dropped


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such name.")
def test_a_project_whose_path_is_not_utf8_exports_to_a_folder_that_exists(
    qtbot, window, tmp_path, truth
):
    (folder := tmp_path / "caf\udce9").mkdir()
    (project := Project.create(folder / "caf\udce9.fewshot", "pixels")).add_images(list(truth))
    settle(qtbot, workspace := window.show_project(project))
    workspace.run("export")
    assert Path(dialog(workspace).target.text()).parent.is_dir()


@pytest.mark.qt_no_exception_capture
@contextmanager
def errors_reported(window):
    hook, handler = sys.excepthook, app.report_errors(window)
    try:
        yield
    finally:
        sys.excepthook = hook
        logging.getLogger().removeHandler(handler)
        handler.close()


def test_an_unexpected_error_is_shown_and_logged(qtbot, window):
    with errors_reported(window):
        QTimer.singleShot(0, lambda: {}["the cause"])
        qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)))
    assert "the cause" in dialog(window, QMessageBox).text()
    assert "KeyError" in app.log_file().read_text()
    assert window.isVisible()


EVERY_TAB = """
import sys
from pathlib import Path
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from fewshot_studio.gui.window import Window

if __name__ == "__main__":
    application, window = QApplication([]), Window()
    window.show()
    window.open_path(Path(sys.argv[1]))
    workspace = window.workspace
    for tab in range(workspace.pages.tabs.count()):
        workspace.pages.tabs.setCurrentIndex(tab)
        QTest.qWait(50)
        while workspace.session.jobs.has():
            QTest.qWait(50)
    heavy = {"torch", "transformers", "openvino"} & set(sys.modules)
    print((workspace.session.outlook.best >= 0).sum(), workspace.pages.tabs.tabText(tab), *heavy)
    window.close()
"""


def test_the_windows_process_never_loads_torch(tmp_path, truth):
    write_class_folders(tmp_path / "examples")
    with Project.create(tmp_path / "a.fewshot", "conv4-omniglot") as project:
        project.add_examples(tmp_path / "examples")
        project.add_images(list(truth))
    (script := tmp_path / "tabs.py").write_text(EVERY_TAB)
    result = subprocess.run(
        [sys.executable, script, project.path], capture_output=True, text=True, timeout=300
    )
    assert result.stdout.split() == ["21", "Train"], result.stderr


def test_only_the_newest_answer_reaches_an_asker_that_is_still_there(qtbot, workspace):
    jobs, asker, gone, heard = workspace.session.jobs, QObject(), QObject(), []
    first, second, third = workspace.arrangement.ids[:3].tolist()
    for who, image in ((asker, first), (asker, second), (gone, first), (asker, third)):
        jobs.ask(who, LIVE, evidence, image, then=heard.append)
    shiboken6.delete(gone)
    settle(qtbot, workspace)
    assert [each.image for each in heard] == [third]


def test_looking_at_an_example_leaves_the_question_as_it_was(qtbot, workspace):
    session, arrangement, examples = (
        workspace.session,
        workspace.arrangement,
        workspace.inspector.nearest,
    )
    workspace.run("ask.look_alikes")
    settle(qtbot, workspace)
    qtbot.waitUntil(lambda: bool(examples.examples), timeout=PATIENCE)
    asked, (example, _) = set(session.selection.ids), examples.examples[0]
    examples.chosen.emit(example)
    settle(qtbot, workspace)
    assert arrangement.ids.tolist() == [example] == session.selection.ids.tolist()
    click(workspace, "← Back")
    settle(qtbot, workspace)
    assert len(asked) > 1 and set(session.selection.ids) == asked


def test_back_from_an_example_leads_to_the_list_that_was_left(qtbot, workspace):
    arrangement, catalog = workspace.arrangement, workspace.session.catalog
    listed, examples = catalog.remaining.nonzero()[0][:3], catalog.labelled.nonzero()[0]
    arrangement.show_only(listed, "Three")
    for example in examples[:2].tolist():
        workspace.session.example_chosen.emit(example)
        settle(qtbot, workspace)
        assert arrangement.ids.tolist() == [example]
    for expected in (listed, catalog.remaining.nonzero()[0]):
        click(workspace, "← Back")
        settle(qtbot, workspace)
        assert set(arrangement.ids) == set(expected)


def test_tabbing_past_the_classes_chooses_none_to_delete(workspace):
    workspace.class_panel.list.setFocus(Qt.FocusReason.TabFocusReason)
    workspace.grid.setFocus()
    workspace.run("class.delete")
    assert len(workspace.session.catalog.classes) == 3 and "which class?" in shown_text(workspace)


@pytest.mark.parametrize("name", ["train.csv", "labels.csv"])
def test_a_folder_that_is_dropped_with_its_table_gets_its_labels(qtbot, window, tmp_path, name):
    truth = {write_image(tmp_path / "train" / f"{n}.png", seed=n): "ab"[n % 2] for n in range(6)}
    rows = [f"{path.name},{label}" for path, label in truth.items()]
    for table in (name, "other.csv"):
        (tmp_path / table).write_text("\n".join(["file,label", *rows]))
    workspace = window.show_project(Project.create(tmp_path / "p.fewshot", "pixels"))
    drop(window, [tmp_path / "train", tmp_path / name, tmp_path / "other.csv"])
    assert workspace.session.notices.shown["drop"].text.startswith(f"Only {name} is read")
    settle(qtbot, workspace)
    click(dialog(window), "Import")
    settle(qtbot, workspace)
    assert workspace.session.project.labels() == truth


def test_a_stray_file_among_class_folders_is_no_example(qtbot, window, tmp_path):
    write_class_folders(folder := tmp_path / "classes")
    stray = write_image(folder / "stray.png", seed=99)
    workspace = window.show_project(project := Project.create(tmp_path / "p.fewshot", "pixels"))
    drop(workspace.class_panel, sorted(folder.iterdir()))
    settle(qtbot, workspace)
    assert set(project.labels().values()) == {"red", "green", "blue"}
    assert project.store.files.paths(project.store.catalog.remaining.nonzero()[0]) == [stray]


def test_counts_drop_the_old_table_when_a_search_fails(qtbot, workspace):
    workspace.run("counts")
    settle(qtbot, workspace)
    counts = dialog(workspace)
    assert counts.table.rows
    counts.where.setText("class:rde")
    counts.count()
    settle(qtbot, workspace)
    assert not counts.table.rows and "rde" in shown_text(counts)


def test_the_large_view_says_that_a_file_is_missing(qtbot, workspace):
    session, view = workspace.session, workspace.viewer.view
    image = session.selection.current
    qtbot.waitUntil(lambda: session.thumbnails.get(image, 256) is not None, timeout=PATIENCE)
    session.thumbnails.file(image).path.unlink()
    workspace.intake.rescan()
    settle(qtbot, workspace)
    workspace.run("view.large")
    qtbot.wait(200)
    assert "The file is missing" in shown_text(workspace.viewer)
    assert not view.items()[0].pixmap().isNull()


def test_a_project_that_is_overwritten_says_so_and_opens_again(qtbot, window, workspace, tmp_path):
    project = workspace.session.project
    project.save_copy(tmp_path / "earlier.fewshot")
    with workspace.session.editing():
        project.add_class("later")
    settle(qtbot, workspace)
    shutil.copyfile(tmp_path / "earlier.fewshot", path := project.path)
    qtbot.waitUntil(lambda: "overwritten" in shown_text(workspace))
    with errors_reported(window):
        press(workspace.grid, "1")
    refusal = dialog(window, QMessageBox)
    assert "overwritten" in refusal.text()
    refusal.accept()
    window.close_project()
    settle(qtbot, workspace := window.show_project(Project.open(path)))
    assert (len(workspace.session.catalog.classes), workspace.session.catalog.labelled.sum()) == (
        3,
        6,
    )
