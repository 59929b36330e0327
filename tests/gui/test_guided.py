import numpy as np
import pytest
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from benchmarks.newcomer import Newcomer
from fewshot_studio import Project
from fewshot_studio.gui.finish.confusion import ConfusionDialog
from fewshot_studio.gui.finish.ending import Ending
from fewshot_studio.gui.finish.gauge import Gauge
from fewshot_studio.gui.finish.model import Finish
from fewshot_studio.gui.finish.terms import TermsDialog
from fewshot_studio.labelling.audit import Terms
from fewshot_studio.labelling.questions import Question
from fewshot_studio.tasks import finishing
from tests.gui.support import PATIENCE, Fixed, click, dialog, drop, paths_of, press, settle
from tests.support import clusters, write_image, write_mixed_folder


def test_a_new_user_is_guided_from_a_drop_to_an_export_with_its_bound(
    qtbot, window, tmp_path, monkeypatch
):
    truth = write_mixed_folder(tmp_path / "photos", count=25)
    workspace = window.show_project(project := Project.create(tmp_path / "p.fewshot", "pixels"))
    drop(window, [tmp_path / "photos"])
    settle(qtbot, workspace)
    session, user = workspace.session, Newcomer(workspace, truth)
    gauge, ending = window.findChild(Gauge), window.findChild(Ending)
    click(gauge, "Goal: at most 5% wrong, with 95% confidence")
    dialog(window, TermsDialog).max_error.setValue(30)
    click(dialog(window), "Go on")

    def bound_in_dialog():
        workspace.run("export")
        user.settle()
        words = (asked := dialog(window)).bound.text()
        asked.reject()
        return words

    user.answer_all(until=lambda: session.page.question.blind)
    assert bound_in_dialog().startswith("None yet")
    assert workspace.inspector.evidence is None, "nothing may outline what speaks for the guess"
    [checked] = workspace.arrangement.ids
    assert session.page.proposals([checked]) == -1 and "looks left" in gauge.left.text()
    assert gauge.reached.text() == "No bound yet: it takes more blind checks"
    user.give(next(name for name in truth.values() if name != session.class_of(checked).name))
    user.settle()
    assert gauge.why.text().startswith("The studio had that last image wrong")
    press(workspace.grid, "Ctrl+Z")
    user.settle()
    assert workspace.arrangement.ids.tolist() == [checked] and not gauge.why.text()
    for keys in ("Ctrl+Shift+Z", "Ctrl+Z"):
        press(workspace.grid, keys)
        user.settle()
        assert (checked in workspace.arrangement.ids) == (keys == "Ctrl+Z")

    user.answer_all()
    assert ending.isVisible() and ending.promise.text().startswith("With 95% confidence, at most")
    assert len(ending.counts.rows) == 3 and len(user.seen) < 45
    assert not ending.counts.horizontalScrollBar().maximum(), "Every column is in view"
    assert not workspace.inspector.isVisible(), "There is no image to inspect"
    assert "taken as right" in ending.detail.text()
    assert f"smallest class, “{ending.counts.rows[-1][0]}”" in ending.detail.text(), (
        "At 30%, all are"
    )
    assert workspace.status_bar.remark.text().startswith("The rest are accepted")
    assert bound_in_dialog() == ending.promise.text()
    rows = user.export(tmp_path / "table.csv")
    assert {(row["path"], row["label"], row["error_bound"]) for row in rows} == {
        (str(path), name, "0.3") for path, name in truth.items()
    }
    window.findChild(Finish).report(tmp_path / "report.html")
    user.settle()
    assert ending.promise.text() in (tmp_path / "report.html").read_text(encoding="utf-8")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: False)
    click(workspace, "Open it")
    assert session.notices.shown["open"].text.endswith(str(tmp_path / "report.html"))

    press(workspace.grid, "Ctrl+Z")
    user.settle()
    assert project.accepted() == {}, "an ending that was undone does not come back by itself"
    click(ending, "Accept the rest")
    user.settle()

    classes = workspace.class_panel.list
    user.click(classes.viewport(), QRectF(classes.visualRect(classes.classes.index(0))))
    user.settle()
    assert len(workspace.arrangement.ids), "a class with nothing left to sort shows its images"
    assert workspace.inspector.isVisible()
    click(gauge, "Show the result")
    with session.editing():
        project.label(dict.fromkeys(truth))
    assert "lapsed" in bound_in_dialog()
    press(workspace.grid, "Ctrl+Z")

    with session.editing():
        project.label(dict.fromkeys(list(project.accepted())[:8]))
    user.settle()
    assert gauge.reached.text().startswith("Since the changes") and not ending.export.isVisible()
    click(ending, "Top it up")
    user.answer_all()
    assert ending.export.isVisible() or ending.accept.isVisible()
    assert not ending.top_up.isVisible()

    rare = session.catalog.find_class(ending.counts.rows[-1][0])
    click(ending, "Change the goal…")
    (terms := dialog(window, TermsDialog)).most_missed.setValue(2)
    for place in range(3):
        terms.classes.item(place).setCheckState(Qt.CheckState.Checked)
    click(terms, "Go on")
    user.answer_all()
    assert list(window.findChild(Finish).terms.missed.values()) == [2, 2, 2]
    assert gauge.goal.text().startswith("Goal: at most 30% wrong and 2 missed")
    assert f"of “{rare.name}”" in gauge.reached.text()
    assert f"of “{rare.name}”" in ending.detail.text()
    assert f"smallest class, “{rare.name}”" not in ending.detail.text()


def test_later_says_when_nothing_else_can_come_and_the_ending_counts_every_image(
    qtbot, window, tmp_path
):
    truth = write_mixed_folder(tmp_path / "photos", count=12)
    (project := Project.create(tmp_path / "p.fewshot", "pixels")).add_images(list(truth))
    project.embed()
    workspace = window.show_project(project)
    settle(qtbot, workspace)
    seen = set()
    while fresh := set(workspace.arrangement.ids.tolist()) - seen:
        assert "Nothing else" not in workspace.status_bar.remark.text()
        seen |= fresh
        click(workspace, "Later")
        settle(qtbot, workspace)
    assert workspace.status_bar.remark.text().startswith("Nothing else can be asked")

    press(workspace.grid, ",")
    Newcomer(workspace, truth).answer_all()
    rows = window.findChild(Ending).counts.rows
    assert rows[-1][:2] == ("No class", "1") and sum(int(row[1]) for row in rows) == len(truth)
    drop(window, [write_image(tmp_path / "later.png", seed=77)])
    settle(qtbot, workspace)
    assert window.findChild(Ending).counts.rows[-1][:2] == ("Not yet sorted", "1")


def test_a_page_that_is_corrected_whole_waits_for_its_confirmation(qtbot, workspace):
    """Or the Ctrl+Enter that it asks for would confirm the next page unseen."""
    session, arrangement = workspace.session, workspace.arrangement
    workspace.run("ask.guided")
    settle(qtbot, workspace)
    audit, tiles = session.page.question.audit, np.flatnonzero(session.catalog.remaining)[:2]
    red, blue = map(session.catalog.find_class, ("red", "blue"))
    arrangement.ask(Fixed(Question(tiles, proposals=np.full(2, red.id), audit=audit)))
    settle(qtbot, workspace)
    page = session.page
    for _ in tiles:
        press(workspace.grid, blue.key)
        settle(qtbot, workspace)
    assert session.page is page and "Ctrl+Enter goes on" in workspace.status_bar.remark.text()
    labels = session.project.labels()
    press(workspace.grid, "Ctrl+Return")
    settle(qtbot, workspace)
    assert session.page is not page and session.project.labels() == labels


def test_a_page_of_missing_files_confirms_nothing_and_goes_once_they_are_back(
    qtbot, workspace, truth, tmp_path
):
    project, folder = workspace.session.project, next(iter(truth)).parent
    labels, away = project.labels(), tmp_path.with_name(f"{tmp_path.name}-away")
    folder.rename(away)
    workspace.intake.rescan()
    settle(qtbot, workspace)
    click(workspace.window(), "Guide me there")
    settle(qtbot, workspace)
    assert workspace.session.page.question.prompt.startswith("Too many files are missing")
    press(workspace.grid, "Ctrl+Return")
    assert project.labels() == labels
    away.rename(folder)
    workspace.intake.rescan()
    settle(qtbot, workspace)
    assert "missing" not in workspace.session.page.question.prompt


def test_no_question_is_swapped_before_it_is_answered(qtbot, window, tmp_path):
    """Not by the end of reading, nor by another goal. Or a key would label an unseen image."""
    truth = write_mixed_folder(tmp_path / "photos", count=12)
    (project := Project.create(tmp_path / "p.fewshot", "pixels")).add_images(list(truth))
    workspace = window.show_project(project)
    session, arrangement, finish = (
        workspace.session,
        workspace.arrangement,
        window.findChild(Finish),
    )
    qtbot.waitUntil(lambda: len(arrangement.ids) > 0, timeout=PATIENCE)
    page, current = session.page, session.selection.current
    for goal in (0.1, 0.3):
        finish.begin(Terms(goal))
        settle(qtbot, workspace)
        assert (session.page, session.selection.current) == (page, current)
        assert finish.terms.max_error == goal
    Newcomer(workspace, truth).give("sky")
    assert project.labels() == {paths_of(workspace, [current])[0]: "sky"}
    assert workspace.status_bar.remark.text().startswith(
        "Label 1 image as the new class “sky”: saved."
    )

    workspace.run("ask.browse")
    settle(qtbot, workspace)
    finish.begin(Terms(0.2))
    press(workspace.grid, session.catalog.find_class("sky").key)  # The next question is on its way.
    settle(qtbot, workspace)
    assert finish.is_guiding() and len(arrangement.ids) and len(project.labels()) == 1


def test_one_example_of_each_class_is_not_said_to_be_free_of_mistakes(qtbot, window, tmp_path):
    vectors, numbers = clusters(classes=20, count=3, width=64)
    paths = [tmp_path / f"{row}.jpg" for row in range(len(numbers))]
    project = Project.create(tmp_path / "p.fewshot", encoder=None, keep_backups=False)
    project.add_embeddings(paths, vectors)
    project.label({paths[list(numbers).index(number)]: f"class {number}" for number in range(20)})
    (workspace := window.show_project(project)).run("show.confusion")
    settle(qtbot, workspace)
    assert (said := dialog(window).note.text()).startswith("No label can be checked")
    click(dialog(window), "Review likely mistakes")
    settle(qtbot, workspace)
    assert workspace.session.page.question.reason == said


@pytest.mark.parametrize("classes", [3, 40])
def test_the_confusion_matrix_leads_to_confused_images(qtbot, window, tmp_path, classes):
    vectors, numbers = clusters(classes=classes, count=8, width=64)
    truth = {tmp_path / f"{row}.jpg": f"class {number}" for row, number in enumerate(numbers)}
    project = Project.create(tmp_path / "p.fewshot", encoder=None, keep_backups=False)
    project.add_embeddings(truth, vectors)
    slip = next(path for path, name in truth.items() if name == f"class {classes - 1}")
    project.label(truth | {slip: "class 1"})
    workspace = window.show_project(project)
    workspace.run("show.confusion")
    settle(qtbot, workspace)

    shown = dialog(window, ConfusionDialog)
    names, matrix = [each.name for each in shown.shown], shown.matrix
    assert len(names) <= 16 and shown.width() <= shown.screen().availableSize().width()
    cell = matrix.item(names.index("class 1"), names.index(f"class {classes - 1}"))
    QTest.mouseClick(matrix.viewport(), Qt.LeftButton, pos=matrix.visualItemRect(cell).center())
    settle(qtbot, workspace)
    assert paths_of(workspace, workspace.arrangement.ids) == [slip]


def test_no_bound_is_claimed_while_only_the_examples_have_been_read(
    qtbot, window, tmp_path, monkeypatch
):
    truth = write_mixed_folder(tmp_path / "photos", count=4)
    (project := Project.create(tmp_path / "p.fewshot", "pixels")).add_images(list(truth))
    project.label(truth)
    workspace = window.show_project(project)
    settle(qtbot, workspace)
    finish, gauge = window.findChild(Finish), window.findChild(Gauge)
    with monkeypatch.context() as patch:
        patch.setattr(type(workspace.intake), "is_busy", True)
        finish.begin()
        workspace.session.outlook_changed.emit()
        qtbot.waitUntil(lambda: not workspace.session.jobs.has(finishing.stage), timeout=PATIENCE)
        assert not gauge.reached.text()
    workspace.intake.finished.emit()
    settle(qtbot, workspace)
    assert "at most 0% wrong" in gauge.reached.text()


def test_undoing_and_redoing_a_whole_job_leaves_no_stale_question(qtbot, window, tmp_path):
    truth = write_mixed_folder(tmp_path / "photos", count=25)
    workspace = window.show_project(project := Project.create(tmp_path / "p.fewshot", "pixels"))
    drop(window, [tmp_path / "photos"])
    settle(qtbot, workspace)
    user, ending, said = Newcomer(workspace, truth), window.findChild(Ending), []
    workspace.session.said.connect(said.append)
    user.answer_all()
    assert not any("Nothing else" in each for each in said), "Nothing was passed over"
    while project.undo():
        pass
    workspace.session.refresh()
    user.settle()
    assert not ending.isVisible() and not window.findChild(Gauge).reached.text()
    press(workspace.grid, "Ctrl+Shift+Z")
    workspace.run("ask.guided")
    user.settle()
    assert len(workspace.arrangement.ids)
    while project.redo():
        pass
    workspace.session.refresh()
    user.settle()
    assert ending.isVisible()
