import os
import re
import signal

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from fewshot_studio import Project
from fewshot_studio.gui.finish.gauge import Gauge
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.model_dialog import ModelDialog
from fewshot_studio.gui.train.model import WORKER, State
from fewshot_studio.gui.train.offers import TOPIC
from fewshot_studio.project.lab import labels_gallery
from fewshot_studio.tasks import train as tasks
from fewshot_studio.tasks.lab import Choice
from tests.gui.support import PATIENCE, click, dialog, ids_of, press, settle
from tests.support import write_class_folders
from tests.training.tiny import without_conversion, write_dinov2, write_tints

STEPS = 300


@pytest.fixture
def unlabelled(tmp_path, monkeypatch):
    """Makes tints.fewshot, with a tiny DINOv2. Returns the images that have no label."""
    without_conversion(monkeypatch)
    truth = write_tints(tmp_path / "tints", classes=4, count=8)
    with Project.create(tmp_path / "tints.fewshot", write_dinov2(tmp_path / "tiny")) as project:
        project.add_images(list(truth))
        project.label({path: name for path, name in truth.items() if path.stem < "0-6"})
        project.embed()
    return [path for path in truth if path.stem >= "0-6"]


def start(tab, steps):
    click(tab, "More settings")
    tab.setup.numbers["steps"].setValue(steps)
    click(tab, "Start training")


def wait_for(qtbot, tab, state):
    qtbot.waitUntil(lambda: not tab.model.jobs, timeout=PATIENCE)
    assert tab.model.state(tab.model.chosen) is state, tab.model.failures


def points(chart):
    return len(chart.chart.series["training"]) if chart.chart else 0


def test_start_label_meanwhile_cancel_resume_adopt_and_go_back(qtbot, window, tmp_path, unlabelled):
    workspace = window.show_project(project := Project.open(tmp_path / "tints.fewshot"))
    encoder, vectors = project.encoder, project.embeddings()[1]
    settle(qtbot, workspace)
    workspace.run("train.fine_tune")
    tab = workspace.show_tab("Train")
    assert tab.setup.readiness.text() == "Ready: 24 images in 4 classes."
    start(tab, STEPS)
    qtbot.waitUntil(lambda: points(tab.page.loss) >= 2, timeout=PATIENCE)
    assert workspace.session.jobs.workers[WORKER].pid != os.getpid()
    assert f"of {STEPS}" in tab.page.headline.text()

    workspace.show_tab("Sort")
    workspace.session.selection.set(np.array(ids_of(workspace, unlabelled[:1])))
    press(workspace.grid, "1")
    assert project.labels()[unlabelled[0]] == "tint 0"

    workspace.show_tab("Train")
    click(tab, "Cancel")
    wait_for(qtbot, tab, State.STOPPED)
    stopped_at = tab.model.chosen.done
    assert 0 < stopped_at < STEPS

    trained = []
    click(tab, "Resume")
    job = tab.model.jobs[1]
    tab.model.advanced.connect(lambda: trained.append(job.progress))
    wait_for(qtbot, tab, State.FINISHED)
    assert "Scoring before training" not in {progress.stage for progress in trained}
    assert min(each.done for each in trained if each.stage == "Fine-tuning") >= stopped_at
    outcome = tab.model.chosen.outcome
    assert tab.page.after.text() == f"{outcome.after:.1%}"
    first, *_, last = tab.page.accuracy.chart.series["held out"].values()
    assert [first.value, last.value] == [100 * outcome.before, 100 * outcome.after]
    assert project.encoder == encoder

    click(tab, "Adopt")
    settle(qtbot, workspace)
    assert (project.encoder, tab.page.headline.text()) == ("trained:1", "In use")
    assert project.embeddings()[1].shape == vectors.shape
    assert not np.allclose(project.embeddings()[1], vectors, atol=1e-3)
    assert labels_gallery(project).is_flattered
    assert workspace.findChild(Gauge).isHidden(), "The bound belongs to the tabs that sort"

    click(tab, "Go back")
    assert project.encoder == encoder
    assert not labels_gallery(project).is_flattered
    workspace.run("model.choose")
    chooser = dialog(workspace, ModelDialog)
    assert chooser.encoder.findText("trained:1") >= 0
    chooser.reject()
    np.testing.assert_array_equal(project.embeddings()[1], vectors)
    click(tab, "Delete…")
    click(dialog(window, QMessageBox), "Delete")
    assert project.training.runs() == []
    assert tab.setup.isVisible()


def test_a_method_is_trained_on_request_through_a_crash_and_a_restart(qtbot, window, workspace):
    path = workspace.session.project.path
    folder = path.parent / "classes"
    write_tints(folder, classes=4, count=4)
    workspace.session.wants_training.emit("relation")
    tab = workspace.show_tab("Train")
    assert "at least 4 classes with 2 images" in tab.setup.readiness.text()
    assert not tab.setup.start.isEnabled()
    tab.setup.use_folder(folder)
    qtbot.waitUntil(tab.setup.start.isEnabled, timeout=PATIENCE)
    start(tab, 20)

    worker = workspace.session.jobs.workers[WORKER]
    qtbot.waitUntil(lambda: worker.pid is not None, timeout=PATIENCE)
    os.kill(worker.pid, signal.SIGTERM)
    wait_for(qtbot, tab, State.FAILED)
    assert "stopped unexpectedly" in tab.page.advice.text()
    click(tab, "Resume")
    window.close_project()

    workspace = window.show_project(Project.open(path))
    click(workspace, "Resume")
    tab = workspace.show_tab("Train")
    workspace.show_tab("Sort")
    wait_for(qtbot, tab, State.FINISHED)
    assert "has finished" in workspace.session.notices.shown["training"].text
    lab = workspace.show_tab("Lab")
    lab.images.choose(Choice("labels"))
    lab.pages.turn_to("Three properties")
    settle(qtbot, workspace)
    assert "relation" not in lab.images.outline.methods
    workspace.show_tab("Sort")
    click(workspace, "Show")
    click(tab, "Adopt")
    assert workspace.session.model == ("pixels", "relation")
    workspace.show_tab("Lab")
    settle(qtbot, workspace)
    assert "relation" in lab.images.outline.methods


def test_what_cannot_be_trained_is_said_before_starting(qtbot, workspace, tmp_path):
    setup = workspace.show_tab("Train").setup
    assert "no weights to train" in setup.readiness.text()
    setup.preset("meta-train method")
    for folder, cause in [("images", "no class folders"), ("few", "Only 3 classes have")]:
        write_class_folders(tmp_path / "few")
        setup.use_folder(tmp_path / folder)
        settle(qtbot, workspace)
        assert cause in setup.readiness.text()
        assert not setup.start.isEnabled()


@pytest.fixture
def faint(tmp_path, monkeypatch):
    """A project with many labels, whose classes the encoder mixes up."""
    without_conversion(monkeypatch)
    truth = write_tints(tmp_path / "faint", classes=4, count=54, seed=3, strength=3)
    project = Project.create(tmp_path / "faint.fewshot", write_dinov2(tmp_path / "tiny"))
    project.add_images(list(truth))
    project.label({path: name for path, name in truth.items() if int(path.stem[2:]) < 50})
    project.embed()
    return project


def await_offer(qtbot, notices):
    qtbot.waitUntil(
        lambda: TOPIC in notices and "Fine-tune" in notices[TOPIC].offers, timeout=PATIENCE
    )


def test_an_offer_that_comes_while_images_are_read_is_made_afterwards(
    qtbot, window, faint, monkeypatch
):
    workspace = window.show_project(faint)
    session = workspace.session
    qtbot.waitUntil(lambda: session.jobs.has(tasks.offer), timeout=PATIENCE)
    with monkeypatch.context() as reading:
        reading.setattr(Intake, "is_busy", True)
        qtbot.waitUntil(lambda: not session.jobs.has(tasks.offer), timeout=PATIENCE)
        assert "Fine-tune" not in session.notices.shown[TOPIC].offers
    workspace.intake.finished.emit()
    await_offer(qtbot, session.notices.shown)


def test_poor_suggestions_bring_an_offer_that_one_click_carries_out(qtbot, window, faint):
    workspace = window.show_project(project := faint)
    notices, encoder = workspace.session.notices.shown, project.encoder
    await_offer(qtbot, notices)
    assert re.search(r"takes about \d+ (s|min) ", notices[TOPIC].text)

    click(workspace, "Fine-tune")
    assert TOPIC not in notices
    qtbot.waitUntil(lambda: "training" in notices, timeout=PATIENCE)
    [run] = project.training.runs()
    assert run.outcome.after > run.outcome.before
    assert workspace.session.model[0] == run.encoder
    assert "now uses the fine-tuned encoder" in notices["training"].text
    click(workspace, "Go back")
    settle(qtbot, workspace)
    assert project.encoder == encoder


def test_a_number_can_be_typed_over_its_default_after_a_click(workspace):
    setup = workspace.show_tab("Train").setup
    steps = setup.numbers["steps"]
    QTest.mouseClick(steps.lineEdit(), Qt.MouseButton.LeftButton)
    QTest.keyClicks(steps, "40")
    assert steps.value() == 40


def test_a_run_that_another_builds_on_cannot_be_deleted(qtbot, window, tmp_path, unlabelled):
    training = (project := Project.open(tmp_path / "tints.fewshot")).training
    training.adopt(training.fine_tune(steps=1, folder=tmp_path / "tints").number)
    training.create("fine-tune")
    training.go_back(1)
    settle(qtbot, workspace := window.show_project(project))
    workspace.show_tab("Train").model.choose(1)
    workspace.run("train.delete")
    assert dialog(window, QMessageBox).text() == "Training run 2 builds on run 1."
