"""What holds for every command and control."""

import re
from collections import Counter

from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QScrollBar,
    QTabBar,
    QWidget,
)

from fewshot_studio.gui import preferences
from fewshot_studio.gui.notices import NoticeBar
from tests.gui.support import dialog, press, settle

CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
)


def unnamed_controls(window):
    for widget in window.findChildren(QWidget):
        is_part = isinstance(widget, QScrollBar | QHeaderView) or isinstance(
            widget.parent(), CONTROLS
        )
        if isinstance(widget, CONTROLS) and widget.isVisible() and not is_part:
            interface = QAccessible.queryAccessibleInterface(widget)
            if not (widget.accessibleName() or interface.text(QAccessible.Text.Name)):
                yield widget


def test_every_tab_fits_a_small_screen_and_names_its_controls(qtbot, window, workspace):
    for tab in [*range(workspace.pages.tabs.count()), 0]:
        workspace.pages.tabs.setCurrentIndex(tab)
        for inner in window.findChildren(QTabBar):
            if inner.isVisible() and inner is not workspace.pages.tabs:
                for page in range(inner.count()):
                    inner.setCurrentIndex(page)
        settle(qtbot, workspace)
        assert window.size().toTuple() == (1280, 720), workspace.pages.tabs.tabText(tab)
        assert not list(unnamed_controls(window)), workspace.pages.tabs.tabText(tab)

    keys = Counter(key for command in window.menus.all.values() for key in command.keys)
    assert [key for key, count in keys.items() if count > 1] == []
    # On macOS the menu bar takes its shortcuts first, even from a text field.
    taken = {key.toString() for action in window.menus.all for key in action.shortcuts()}
    assert "Ctrl+Z" in taken
    assert [key for key in taken if not re.search(r"(Ctrl|Alt)\+|F\d+$", key)] == []

    window.menus.action("help.keys").trigger()
    QTest.keyClicks(search := dialog(window).search, "get confused")
    press(search, "Return")
    assert dialog(window).windowTitle() == "Classes that get confused"


def test_notices_stay_on_their_tab_and_dialogs_begin_beside_the_images(workspace, tmp_path):
    def shown():
        QTest.qWait(1)
        labels = workspace.findChild(NoticeBar).findChildren(QLabel)
        return [each.text() for each in labels if each.isVisible()]

    workspace.session.notices.show("old", "Old")
    workspace.show_tab("Map")
    workspace.session.notices.show("new", "New")
    assert shown() == ["New"]
    workspace.show_tab("Sort")
    assert shown() == ["Old", "New"]
    assert preferences.usual_folder() == tmp_path
