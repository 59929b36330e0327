"""Many classes, with long names that differ only in their middles."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from fewshot_studio import Project
from fewshot_studio.gui import painting
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.classes.rows import COMPACT, ROOMY
from fewshot_studio.gui.explain.why import Why
from fewshot_studio.gui.finish.confusion import ConfusionDialog
from fewshot_studio.gui.grid.tile import describe
from fewshot_studio.gui.map.overlay import Overlay
from tests.gui.support import dialog, press, settle
from tests.support import clusters

NAMES = [f"siphonophore_calycophoran_{n:02}_sphaeronectes_young" for n in range(30)]


@pytest.fixture
def workspace(qtbot, window, tmp_path):
    vectors, numbers = clusters(classes=len(NAMES), count=6, spread=1.5)
    paths = [tmp_path / f"{row}.png" for row in range(len(numbers))]
    project = Project.create(tmp_path / "p.fewshot", encoder=None, keep_backups=False)
    project.add_embeddings(paths, vectors)
    project.label({paths[row]: NAMES[numbers[row]] for row in range(0, len(paths), 2)})
    workspace = window.show_project(project)
    workspace.run("ask.browse")
    settle(qtbot, workspace)
    return workspace


def drawn_whole(widget, monkeypatch):
    """The texts that `widget` paints with nothing left out, joined."""
    texts, write = [], painting.write

    def note(painter, area, text, *style, **options):
        usual = painter.font().weight()
        width = write(painter, area, text, *style, **options)
        assert painter.font().weight() == usual, "Or what is measured next seems not to fit"
        if width >= painter.fontMetrics().horizontalAdvance(text):
            texts.append(text)
        return width

    with monkeypatch.context() as patch:
        patch.setattr(painting, "write", note)
        widget.grab()
    return "".join(texts)


def test_the_list_shows_where_names_differ_and_examples_of_those_found(workspace, monkeypatch):
    listed = workspace.class_panel.list
    assert listed.sizeHintForRow(0) == COMPACT
    assert "01_" in drawn_whole(listed, monkeypatch)
    workspace.class_panel.finder.setText("young you")
    assert not workspace.class_panel.found(), "Each word needs letters of its own"
    workspace.class_panel.finder.setText("17")
    assert listed.visualRect(listed.model().index(17)).height() == ROOMY
    assert "17_" in drawn_whole(listed, monkeypatch)


def test_typing_a_name_hides_no_tile_and_takes_spaces_for_underscores(workspace):
    [image] = workspace.session.selection.ids
    press(workspace.grid, "/")
    picker, grid = dialog(workspace, ClassPicker), workspace.grid
    assert picker.geometry().right() < grid.mapToGlobal(QPoint(10, 0)).x()
    QTest.keyClicks(picker.field, NAMES[17].replace("_", " "))
    press(picker.field, "Return")
    assert workspace.session.class_of(image).name == NAMES[17]


def test_the_inspector_tells_every_name_in_full(qtbot, workspace):
    why, nearest = workspace.findChild(Why), workspace.inspector.nearest
    qtbot.waitUntil(lambda: why.story is not None)
    name, caption = why.story.classes[why.story.likeliest[0]].name, why.view.caption
    assert name in caption.text().replace("\u200b", "")
    pieces = caption.text().replace("\u200b", " ").split()
    assert max(map(caption.fontMetrics().horizontalAdvance, pieces)) < caption.width()

    nearest.grab()
    area, image = nearest.targets[0]
    spot = QPoint(int(area.center().x()), int(area.bottom()) - 15)
    QApplication.sendEvent(nearest, QHelpEvent(QEvent.ToolTip, spot, nearest.mapToGlobal(spot)))
    assert workspace.session.class_of(image).name in QToolTip.text()
    QToolTip.hideText()


def test_the_preview_on_the_map_names_the_class(qtbot, workspace, monkeypatch):
    canvas = workspace.show_tab("Map").canvas
    settle(qtbot, workspace)
    image = int(np.flatnonzero(workspace.session.catalog.labelled)[0])
    monkeypatch.setattr(Overlay, "key", lambda overlay, _: overlay.preview(image))
    assert describe(workspace.session, image) in drawn_whole(canvas, monkeypatch)


def test_each_row_of_the_confusion_matrix_adds_up(qtbot, workspace):
    workspace.run("show.confusion")
    settle(qtbot, workspace)
    matrix = dialog(workspace, ConfusionDialog).matrix
    for row in range(matrix.rowCount()):
        cells = (matrix.item(row, column) for column in range(matrix.columnCount()))
        assert sum(int(cell.text()) for cell in cells if cell) == 3
