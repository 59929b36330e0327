"""The window on a small screen, with the keyboard alone, and in other languages."""

import pytest
from PySide6.QtCore import QLocale, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.finish.terms import TermsDialog
from fewshot_studio.gui.grid.tile import describe
from tests.gui.support import PLAIN, dialog, press, settle, strike

SHIFT = Qt.KeyboardModifier.ShiftModifier
DOTLESS = "\u0131"


@pytest.mark.parametrize(("locale", "typed"), [("en_US", "2,5"), ("tr_TR", "2.5"), ("de", "2,5")])
def test_a_goal_takes_either_decimal_mark(locale, typed, window, workspace):
    workspace.run("audit")
    field = dialog(window, TermsDialog).max_error
    field.setLocale(QLocale(locale))
    field.selectAll()
    QTest.keyClicks(field, typed)
    field.interpretText()
    assert field.value() == 2.5


@pytest.mark.parametrize(
    ("keys", "begun"),
    [
        ([(Qt.Key.Key_Dead_Acute, ""), (Qt.Key.Key_Shift, ""), (Qt.Key.Key_A, "A", SHIFT)], "Á"),
        ([(Qt.Key.Key_Dead_Caron, ""), (0x17D, "ž")], "ž"),  # The system has joined them.
        ([(Qt.Key.Key_Dead_Acute, ""), (Qt.Key.Key_Right, ""), (Qt.Key.Key_A, "a")], "a"),
        ([(0x102, "Ă", SHIFT, 10)], "Ă"),  # Vietnamese, on the key of the first class.
        ([(0x17D, "ž", PLAIN, 15)], "ž"),  # Czech, on the key of no class.
    ],
)
def test_a_name_keeps_its_first_letter(keys, begun, workspace):
    for each in keys:
        strike(workspace.grid, *each)
    assert dialog(workspace, ClassPicker).field.text() == begun
    assert workspace.session.catalog.labelled.sum() == 6


@pytest.mark.parametrize(
    ("known", "typed", "is_same"),
    [
        ("Ihlamur", f"{DOTLESS}hlamur", True),
        ("Ihlamur", "ihlamur", True),
        ("İğde", "iğde", True),
        ("kir", f"k{DOTLESS}r", False),
        ("ورد 23", "ورد ٢٣", True),
        ("ひまわり\uff11", "ひまわり1", True),
        ("m2", "m²", False),
    ],
)
def test_another_case_or_form_of_digit_makes_no_second_class(known, typed, is_same, workspace):
    with workspace.session.editing() as project:
        project.add_class(known)
    press(workspace.grid, "/")
    (field := dialog(workspace, ClassPicker).field).setText(typed)
    press(field, "Return")
    assert (known if is_same else typed) in project.labels().values()
    assert len(project.collection.find(f'class:"{typed}"')) == 1


def test_a_name_from_right_to_left_stands_apart_from_its_confidence(qtbot, workspace):
    with workspace.session.editing() as project:
        for each in project.classes():
            project.rename_class(each.name, f"ورد {each.id}")
    settle(qtbot, workspace)
    assert "\u2069, " in describe(workspace.session, int(workspace.arrangement.ids[0]))


def test_the_inspector_makes_way_in_a_narrow_window_and_comes_when_asked(qtbot, window, workspace):
    assert workspace.inspector.isVisible()
    for width in range(1280, 899, -10):
        window.resize(width, 500)
        QApplication.processEvents()
    assert (window.width(), workspace.inspector.isVisible()) == (900, False)
    workspace.run("ask.guided")
    settle(qtbot, workspace)
    prompt = workspace.question_view.prompt
    assert 0 < prompt.fontMetrics().horizontalAdvance(prompt.text()) <= prompt.width()
    workspace.class_panel.list.setFocus()
    workspace.run("view.inspector")
    QApplication.processEvents()
    assert (window.width(), workspace.inspector.isVisible()) == (900, True)
    assert workspace.grid.hasFocus()
    press(workspace.grid, "/")
    assert dialog(workspace, ClassPicker).isVisible()


@pytest.mark.parametrize("tab", ["Sort", "Map"])
def test_tab_reaches_the_controls_above_the_images(tab, qtbot, workspace):
    page, reached = workspace.show_tab(tab), set()
    settle(qtbot, workspace)
    page.setFocus()
    assert QApplication.focusWidget() is (workspace.grid if tab == "Sort" else page.canvas)
    for _ in range(40):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget())
    assert page.kind in reached
