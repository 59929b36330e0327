import numpy as np
import pytest
from defusedxml import ElementTree
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.gui import plot_files
from fewshot_studio.gui.map.layouts import NEIGHBOURS, PCA
from fewshot_studio.gui.map.overlay import links_of
from fewshot_studio.gui.map.raster import Raster
from tests.gui.support import ids_of, press, settle
from tests.support import clusters

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def view(qtbot, workspace):
    view = workspace.show_tab("Map")
    settle(qtbot, workspace)
    return view


def spot_of(canvas, image):
    return canvas.frame.at(canvas.shown.place_of(image)).toPoint()


def drag(canvas, spots, held=Qt.KeyboardModifier.NoModifier):
    QTest.mousePress(canvas, LEFT, held, spots[0])
    for spot in spots[1:]:
        QTest.mouseMove(canvas, spot)
    QTest.mouseRelease(canvas, LEFT, held, spots[-1])


def test_lasso_and_a_class_key_label_without_moving_a_point(qtbot, workspace, view, truth):
    canvas, project = view.canvas, workspace.session.project
    assert view.layouts.shown == NEIGHBOURS
    reds = [path for path, colour in truth.items() if colour == "red"]
    spots = np.array([spot_of(canvas, image).toTuple() for image in ids_of(workspace, reds)])
    (left, top), (right, bottom) = spots.min(axis=0) - 3, spots.max(axis=0) + 4
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    before, blue = canvas.shown, project.store.catalog.find_class("blue")

    drag(canvas, [QPoint(*map(int, corner)) for corner in corners], SHIFT)
    caught = set(project.store.files.paths(workspace.session.selection.ids))
    assert caught & set(truth) == set(reds)
    press(canvas, blue.key)
    settle(qtbot, workspace)

    assert {project.labels()[path] for path in reds} == {"blue"}
    after = canvas.shown
    np.testing.assert_array_equal([after.ids, after.x, after.y], [before.ids, before.x, before.y])
    place = after.place_of(ids_of(workspace, reds)[0])
    assert after.colours[place] == QColor(blue.colour).rgba() != before.colours[place]
    members = after.is_example & (project.store.catalog.class_id[after.ids] == blue.id)
    assert after.prototypes[blue.id] != before.prototypes[blue.id]
    assert after.prototypes[blue.id] == pytest.approx(
        (after.x[members].mean(), after.y[members].mean()), abs=1e-5
    )


def test_the_question_behind_the_map_plays_no_part(qtbot, workspace, truth):
    session, classes = workspace.session, workspace.class_panel.list
    workspace.run("ask.guided")
    settle(qtbot, workspace)
    canvas = workspace.show_tab("Map").canvas
    settle(qtbot, workspace)
    press(canvas, "Ctrl+A")
    assert sorted(session.selection.ids) == sorted(canvas.shown.ids)

    first, last = sorted(ids_of(workspace, list(truth)[:2]))
    session.selection.set([first, last])
    for key in ("Space", "Right", "Right"):
        press(workspace.viewer if workspace.viewer.isVisible() else canvas, key)
    assert session.selection.current == last, "the large view steps through the selection"
    press(workspace.viewer, "Escape")

    chosen = classes.classes.classes[0]
    row = classes.visualRect(classes.classes.index(0))
    QTest.mouseClick(classes.viewport(), LEFT, pos=row.center())
    settle(qtbot, workspace)
    assert list(canvas.shown.prototypes) == [chosen.id]
    press(canvas, chosen.key)
    assert session.catalog.class_id[[first, last]].tolist() == [chosen.id] * 2


def test_looking_around_the_map(qtbot, workspace, view, truth, tmp_path):
    canvas, session = view.canvas, workspace.session
    image = int(ids_of(workspace, list(truth))[0])

    QTest.mouseMove(canvas, QPoint(1, 1))  # An earlier test may have left the pointer on the spot.
    QTest.mouseMove(canvas, spot_of(canvas, image))
    assert canvas.hovered == image
    QTest.mouseClick(canvas, LEFT, pos=spot_of(canvas, image))
    settle(qtbot, workspace)
    assert session.selection.current == image
    links, evidence = links_of(canvas.frame, canvas.evidence), workspace.inspector.evidence
    assert {each.class_id: each.likeness for each in links if each.class_id} == evidence.likeness
    assert [each.image for each in links if each.image] == [near for near, _ in evidence.nearest]

    start = spot_of(canvas, image)
    drag(canvas, [QPoint(5, 5), QPoint(45, 25)])
    assert (spot_of(canvas, image) - start - QPoint(40, 20)).manhattanLength() <= 2
    assert not canvas.frame.tiles
    for _ in range(3):
        press(canvas, "+")
    assert canvas.frame.tiles
    press(canvas, "Home")
    assert spot_of(canvas, image) == start

    for key, sign in (("Left", -1), ("Right", 1)):
        was = session.selection.current
        press(canvas, key)
        now = session.selection.current
        assert sign * (spot_of(canvas, now).x() - spot_of(canvas, was).x()) >= 0
    assert now != was

    view.colouring.setCurrentText("Uncertainty")
    guesses = canvas.shown.ids[~canvas.shown.is_example]
    assert (np.diff(session.outlook.confidence[guesses]) < 1 / 255).all()
    neighbours = view.layouts.points
    view.kind.setCurrentText(PCA)
    assert view.layouts.shown == PCA
    assert not np.allclose(view.layouts.points[1:], neighbours[1:])

    plot_files.save(canvas, tmp_path / "map.png")
    plot_files.save(canvas, tmp_path / "map.svg")
    with Image.open(tmp_path / "map.png") as saved:
        assert saved.width == 2 * canvas.width()
        middle = canvas.frame.on_screen(*next(iter(canvas.shown.prototypes.values())))
        assert saved.getpixel((middle * 2).toPoint().toTuple()) != saved.getpixel((0, 0))
    words = " ".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    assert "unsure" in words
    for name, message in (("map.png", "already exists"), ("map.gif", "must end in")):
        with pytest.raises(InputError, match=message):
            plot_files.save(canvas, tmp_path / name)
    assert canvas.frame.under(QPointF(-50, -50)) is None


@pytest.mark.parametrize("copies", [1, 2000])
def test_the_nearest_point_shows_where_points_overlap(copies):
    raster = Raster(20, 20, margin=6)
    x, y = np.tile([5.0, 9.0], copies), np.tile([5.0, 5.0], copies)
    raster.stamp(x, y, np.tile(np.array([0xFFFF0000, 0xFF0000FF], np.uint32), copies), 4)
    line = raster.pixels[raster.border + 5, raster.border :]
    assert line[[2, 6, 8, 12, 15]].tolist() == [*[0xFFFF0000] * 2, *[0xFF0000FF] * 2, 0]


def test_many_classes_are_thinned_out_and_found_by_typing(qtbot, window, tmp_path):
    vectors, classes = clusters(classes=60, count=4)
    paths = [tmp_path / f"site {n % 3}" / f"{n}.png" for n in range(len(vectors))]
    project = Project.create(tmp_path / "many.fewshot", encoder=None)
    project.add_embeddings(paths, vectors)
    project.label({path: f"kind <{each}>" for path, each in zip(paths, classes, strict=True)})
    workspace = window.show_project(project)
    view = workspace.show_tab("Map")
    settle(qtbot, workspace)
    scene = view.canvas.shown
    assert scene.is_crowded
    assert set(scene.prototypes.values()) <= set(
        zip(scene.x.tolist(), scene.y.tolist(), strict=True)
    )
    plot_files.save(view.canvas, tmp_path / "map.svg")
    named = "".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext()).count("kind <")
    assert 10 < named < 60

    QTest.keyClicks(finder := workspace.class_panel.finder, "<17")
    wanted, scene = project.store.catalog.find_class("kind <17>"), view.canvas.shown
    assert list(scene.prototypes) == [wanted.id]
    assert (scene.colours == QColor(wanted.colour).rgba()).sum() == 4
    assert sum(not workspace.class_panel.list.isRowHidden(row) for row in range(60)) == 1
    finder.clear()

    view.colouring.setCurrentText("By folder")
    scene = view.canvas.shown
    sites = [path.parent.name for path in project.store.files.paths(scene.ids)]
    assert len(set(zip(sites, scene.colours.tolist(), strict=True))) == len(set(scene.colours)) == 3
    assert not view.canvas.grab().isNull()


def test_faded_images_are_left_out_of_a_lasso_and_of_select_all(qtbot, workspace, view, truth):
    session, canvas = workspace.session, view.canvas
    workspace.arrangement.adjust(class_id=(red := session.catalog.find_class("red")).id)
    settle(qtbot, workspace)
    reds = {image for image in canvas.shown.ids.tolist() if session.class_of(image) == red}
    assert len(reds) == 7 < len(canvas.shown.ids)
    whole = canvas.rect().adjusted(1, 1, -1, -1)
    drag(
        canvas, [whole.topLeft(), whole.topRight(), whole.bottomRight(), whole.bottomLeft()], SHIFT
    )
    assert set(session.selection.ids) == reds
    session.selection.set([])
    press(canvas, "Ctrl+A")
    assert set(session.selection.ids) == reds


def test_only_what_has_a_tile_stays_selected_on_leaving_the_map(qtbot, workspace, view, truth):
    press(view.canvas, "Ctrl+A")
    assert len(workspace.session.selection.ids) == len(truth) + 6
    workspace.show_tab("Sort")
    assert set(workspace.session.selection.ids) == set(ids_of(workspace, truth))


def test_a_click_on_the_current_picture_keeps_it(workspace, view):
    canvas, selection = view.canvas, workspace.session.selection
    canvas.setFixedSize(120, 120)
    canvas.zoom(2.5)
    for image in canvas.shown.ids.tolist():
        selection.set([image])
        canvas.zoom(1.001)
        if covers_another := canvas.frame.under(QPointF(spot_of(canvas, image))) != image:
            break
    assert covers_another
    QTest.mouseClick(canvas, LEFT, pos=spot_of(canvas, image))
    assert selection.current == image


def test_a_selection_of_open_images_spares_the_labels_among_them_once(qtbot, workspace, view):
    project = workspace.session.project
    with workspace.session.editing():
        project.mark_no_class([min(project.images()[-3:])])
    before, key = project.labels(), project.store.catalog.find_class("red").key
    press(view.canvas, "Ctrl+A")
    press(view.canvas, key)
    assert "Kept 5 other labels" in workspace.status_bar.remark.text()
    assert before.items() < project.labels().items()
    press(view.canvas, key)
    assert set(project.labels().values()) == {"red"}
