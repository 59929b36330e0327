"""Slips of the hand: double-clicks, bouncing and hasty keys, and a wheel that passes by."""

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QListWidget, QPushButton

from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.explain.view import ExplanationView
from fewshot_studio.gui.question import keys
from tests.gui.support import PLAIN, dialog, press, settle

LEFT = Qt.MouseButton.LeftButton


def point(window, place, milliseconds):
    """Click as the system does: on the window that lies on top, that long after the last click."""
    QApplication.processEvents()
    top = QApplication.activePopupWidget() or window
    QTest.mousePress(top.windowHandle(), LEFT, PLAIN, top.mapFromGlobal(place), milliseconds)
    QTest.mouseRelease(top.windowHandle(), LEFT, PLAIN, top.mapFromGlobal(place), 1)


def middle(widget):
    return widget.mapToGlobal(widget.rect().center())


def test_a_double_click_confirms_no_second_page(qtbot, window, workspace):
    workspace.run("ask.guided")
    settle(qtbot, workspace)
    [confirm] = (b for b in workspace.findChildren(QPushButton) if b.text() == "Confirm page")
    presses = []
    confirm.clicked.disconnect()
    confirm.clicked.connect(lambda: presses.append(1))
    for gap, count in ((900, 1), (150, 1), (900, 2), (450, 2), (300, 2), (300, 3)):
        point(window, middle(confirm), gap)
        assert len(presses) == count


def test_a_double_click_does_not_fall_through_the_picker(qtbot, window, workspace):
    clicked = []
    workspace.class_panel.list.clicked.connect(clicked.append)
    QTest.keyClick(window.windowHandle(), Qt.Key.Key_Shift)
    press(workspace.grid, "/")
    QTest.keyClick(window.windowHandle(), Qt.Key.Key_Shift)
    rows = dialog(workspace, ClassPicker).findChild(QListWidget)
    place = rows.viewport().mapToGlobal(rows.visualItemRect(rows.item(1)).center())
    point(window, place, 900)
    point(window, place, 150)
    assert (workspace.session.catalog.labelled.sum(), clicked) == (7, [])
    point(window, place, 900)
    assert clicked, "A class lies under the picker"


def test_a_double_click_still_opens_a_tile(window, workspace):
    place = workspace.grid.viewport().mapToGlobal(QPoint(60, 60))
    point(window, place, 900)
    point(window, place, 100)
    assert workspace.viewer.isVisible()


def test_a_double_click_opens_one_example_from_the_picture_of_why(qtbot, window, workspace):
    view, opened = workspace.findChild(ExplanationView), []
    qtbot.waitUntil(lambda: bool(view.picture and view.picture.grab() and view.picture.targets))
    workspace.inspector.ensureWidgetVisible(view.picture)
    view.picture.chosen.disconnect()
    view.picture.chosen.connect(opened.append)
    place = view.picture.mapToGlobal(view.picture.targets[0][0].center().toPoint())
    point(window, place, 900)
    point(window, place, 150)
    assert len(opened) == 1


def test_the_wheel_leaves_a_choice_as_it_is(workspace):
    choice, down = workspace.question_view.filters.state, QPoint(0, -120)
    idle = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(choice, QWheelEvent(QPointF(5, 5), QPointF(), QPoint(), down, *idle))
    assert choice.currentText() == "To sort"


@pytest.fixture
def strike(workspace, monkeypatch):
    """Presses a key that many milliseconds later, and says how many images then have a class."""
    now = [10**9]
    monkeypatch.setattr(keys, "monotonic", lambda: now[0] / 1000)

    def strike(key, later, kind=QEvent.Type.KeyPress):
        now[0] += later
        (event := QKeyEvent(kind, key, PLAIN)).setTimestamp(now[0])
        QApplication.sendEvent(workspace.grid, event)
        return workspace.session.catalog.labelled.sum() - 6

    press(workspace.grid, "Home")
    return strike


def test_a_bouncing_key_labels_once_but_quick_fingers_label_each(strike):
    one, two = Qt.Key.Key_1, Qt.Key.Key_2
    counts = [strike(*each) for each in ((one, 900), (one, 50), (one, 120), (two, 50))]
    assert counts == [1, 1, 2, 3]


def test_no_key_answers_a_page_too_soon_but_the_next_one_does(qtbot, workspace, strike):
    assert strike(Qt.Key.Key_1, 900) == 1
    workspace.run("ask.guided")
    settle(qtbot, workspace)
    assert [strike(Qt.Key.Key_1, later) for later in (100, 150)] == [1, 2]


def test_a_second_press_does_not_label_the_next_large_image(workspace, strike):
    press(workspace.grid, "Space")
    assert [strike(Qt.Key.Key_1, later) for later in (900, 120, 300)] == [1, 1, 2]


def test_quick_keys_run_on_over_the_end_of_a_lists_page(qtbot, window, workspace, strike):
    for _ in range(8):
        workspace.run("view.larger")
    last = len(workspace.grid.page()) - 1
    assert last + 3 <= len(workspace.arrangement.ids)
    counts = [strike(Qt.Key.Key_1, 150) for _ in range(last + 3)]
    assert counts == list(range(1, last + 4))


def test_a_second_enter_after_a_search_or_a_dialog_answers_nothing(strike):
    strike(Qt.Key.Key_Return, 900, QEvent.Type.KeyRelease)
    strike(Qt.Key.Key_Return, 100)
    strike(Qt.Key.Key_Return, 50, QEvent.Type.KeyRelease)
    assert [strike(Qt.Key.Key_Return, later) for later in (100, 400)] == [0, 1]


def test_a_page_that_no_answer_brought_takes_a_key_at_once(qtbot, workspace, strike):
    strike(Qt.Key.Key_1, 900)
    workspace.run("undo")
    workspace.run("ask.guided")
    settle(qtbot, workspace)
    assert strike(Qt.Key.Key_2, 100) == 1


@pytest.mark.parametrize(("later", "labels"), [(70, 1), (100, 2)])
def test_a_second_enter_after_a_name_counts_only_if_it_is_meant(later, labels, workspace, strike):
    press(workspace.grid, "/")
    QTest.keyClicks(field := dialog(workspace, ClassPicker).field, "red")
    QTest.keyPress(field, Qt.Key.Key_Return)
    strike(Qt.Key.Key_Return, 70, QEvent.Type.KeyRelease)
    assert strike(Qt.Key.Key_Return, later) == labels
