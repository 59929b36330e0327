"""Ways to use the window as a person does."""

from dataclasses import dataclass

import PySide6
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel

from fewshot_studio.project.library.ingest import ids_for

PLAIN = Qt.KeyboardModifier.NoModifier
PATIENCE = 120_000
"""Milliseconds. Generous, because workers start slowly on a busy machine."""


def settle(qtbot, workspace):
    """Wait until no job is running or waiting, not even one that another's end sets off."""

    def is_idle():
        qtbot.wait(1)
        QApplication.sendPostedEvents()  # A widget that the last job added is shown by one.
        return not workspace.session.jobs.has()

    qtbot.waitUntil(is_idle, timeout=PATIENCE)


def drop(widget, paths, at=None):
    """Drag files from a file manager onto `widget`. Returns whether it took them."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    point = QPointF(at or widget.rect().center())
    rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    entry = point if PySide6.__version_info__ >= (6, 12) else point.toPoint()
    QApplication.sendEvent(widget, QDragEnterEvent(entry, *rest))
    QApplication.sendEvent(widget, event := QDropEvent(point, *rest))
    return event.isAccepted()


def press(widget, keys):
    """Give `widget` the focus and press keys such as "1", "Return" or "Ctrl+Z"."""
    if widget.window() is not QApplication.activePopupWidget():
        widget.window().activateWindow()
        QApplication.processEvents()
        QTest.qWaitForWindowActive(widget.window())
    widget.setFocus()
    QTest.keySequence(widget, QKeySequence(keys))


def strike(widget, key, text, held=PLAIN, scan_code=0, repeat=False):
    """One press, as any keyboard layout may send it."""
    event = QKeyEvent(QEvent.Type.KeyPress, key, held, scan_code, 0, 0, text, repeat)
    QApplication.sendEvent(widget, event)


def dialog(window, kind=QDialog):
    """The newest dialog that is showing."""
    return [each for each in window.findChildren(kind) if each.isVisible()][-1]


def click(parent, text):
    """Click the visible button with this text."""
    QApplication.processEvents()  # A button that was just added shows only then.
    [button] = [
        each
        for each in parent.findChildren(QAbstractButton)
        if each.isVisible() and each.text().replace("&", "") == text
    ]
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def shown_text(widget):
    return "\n".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def ids_of(workspace, paths):
    return ids_for(workspace.session.project.store, paths)


def paths_of(workspace, ids):
    return workspace.session.project.store.files.paths(ids)


def export_csv(qtbot, workspace, target):
    workspace.run("export")
    asked = dialog(workspace)
    asked.target.setText(str(target))
    click(asked, "Export")
    settle(qtbot, workspace)


@dataclass(frozen=True)
class Fixed:
    """A kind of question that always asks the same."""

    question: object

    def ask(self, source, passed):
        return self.question
