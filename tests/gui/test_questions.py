"""Every kind of question on the one page, with the same keys."""

import time
from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.explain.why import Why
from fewshot_studio.gui.finish.ending import Ending
from fewshot_studio.gui.grid.geometry import Geometry
from fewshot_studio.gui.grid.tile import describe
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.labelling import Standing
from fewshot_studio.progress import Progress
from fewshot_studio.tasks import asking
from tests.engine.support import own_project, some_of_each
from tests.gui.support import (
    PATIENCE,
    PLAIN,
    dialog,
    ids_of,
    paths_of,
    press,
    settle,
    shown_text,
    strike,
)
from tests.support import clusters


@pytest.fixture
def show(qtbot, window):
    def show(project, command="ask.browse"):
        workspace = window.show_project(project)
        workspace.run(command)
        settle(qtbot, workspace)
        workspace.grid.viewport().repaint()
        return workspace

    return show


def type_name(workspace, text):
    field = dialog(workspace, ClassPicker).field
    QTest.keyClicks(field, text)
    press(field, "Return")


def standings(workspace, paths):
    return set(workspace.session.catalog.standing[ids_of(workspace, paths)].tolist())


def test_keys_label_what_was_meant(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=40)
    project.label(before := some_of_each(truth, 2))
    project.add_class("unripe")
    project.set_class_key("ant", "a")
    project.set_class_key("bee", "b")
    workspace = show(project)
    grid, shown = workspace.grid, paths_of(workspace, workspace.arrangement.ids)

    def new_labels():
        return [name for path in shown if (name := project.labels().get(path))]

    strike(grid, Qt.Key.Key_3, "3")
    for _ in range(45):
        strike(grid, Qt.Key.Key_3, "3", repeat=True)
    for kind in (QEvent.Type.KeyRelease, QEvent.Type.KeyPress):  # A repeat that Qt did not mark.
        (event := QKeyEvent(kind, Qt.Key.Key_3, PLAIN, "3")).setTimestamp(1234)
        QApplication.sendEvent(grid, event)
    assert new_labels() == ["cow"], "A key that is held down labels once"
    QTest.keyClicks(grid, "ab")
    assert new_labels() == ["cow", "ant", "bee"], "Two quick letters are two labels"
    strike(grid, Qt.Key.Key_QuoteDbl, '"', scan_code=12)  # French
    strike(grid, 0x160, "š", scan_code=12)  # Czech
    assert new_labels()[3:] == ["cow", "cow"]

    press(grid, "r")
    type_name(workspace, "ipe")
    press(grid, "/")
    type_name(workspace, "unr")
    press(grid, "/")
    type_name(workspace, "co\t")
    assert new_labels()[5:] == ["ripe", "unr", "cow"], "Only Tab completes"
    for name in ("copepod_calanoid", "copepod_calanoid_eggs"):
        with workspace.session.editing():
            project.add_class(name)
    press(grid, "/")
    QTest.keyClicks(field := dialog(workspace, ClassPicker).field, "cop cal")
    for key in ("Down", "Down", "Tab"):
        press(field, key)
    assert field.text() == "copepod_calanoid_eggs", "Words find it, and Tab takes the marked row"
    dialog(workspace, ClassPicker).reject()
    assert standings(workspace, shown[:8]) == {Standing.LABEL}

    grid.go_to(8)
    workspace.session.selection.set(workspace.arrangement.ids[8:])
    press(grid, "3")
    assert standings(workspace, shown[8:]) == {Standing.CONFIRMED}
    assert len(project.labels()) == len(before) + len(shown)


def test_among_many_classes_any_name_can_simply_be_typed(qtbot, show, tmp_path):
    project, _ = own_project(tmp_path, classes=2, count=5)
    for number in range(20):
        project.add_class(f"class {number}")
    workspace = show(project)
    shown = paths_of(workspace, workspace.arrangement.ids)
    for name in (names := ["quail", "zebra", "unknown", "zebra"]):
        QTest.keyClicks(workspace.grid, name[0])
        type_name(workspace, name[1:])
    assert project.labels() == dict(zip(shown, names, strict=False))


def test_a_page_is_saved_as_it_was_shown(qtbot, show, tmp_path):
    vectors, classes = clusters(classes=2, count=60, spread=0.1)
    project, truth = own_project(tmp_path, vectors, classes)
    # Both classes have an example among the bees, so one more label turns their suggestions.
    ants, bees = list(truth)[:60], list(truth)[60:]
    project.label({ants[0]: "ant", ants[1]: "ant", bees[0]: "bee"})
    workspace = show(project)
    session, grid = workspace.session, workspace.grid
    page = grid.page()
    checked = session.page.proposals(page)
    with session.editing():
        project.label(
            dict.fromkeys([p for p in bees[:30] if p not in paths_of(workspace, page)], "ant")
        )
    settle(qtbot, workspace)
    grid.viewport().repaint()
    assert (session.shown_classes(page) != checked).any()
    press(grid, "Ctrl+Return")
    assert session.catalog.class_id[page].tolist() == np.maximum(checked, -1).tolist()
    assert set(session.catalog.standing[page[checked >= 0]]) == {Standing.CONFIRMED}


def test_an_unseen_class_is_asked_for_and_offered_as_look_alikes(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=4, count=30)
    project.label(before := some_of_each(truth, 5, ["ant", "bee", "cow"]))
    workspace = show(project)
    [dog] = ids_of(workspace, list(truth)[-1:])
    assert describe(workspace.session, dog) == "Unlike any class"
    workspace.session.selection.set(ids_of(workspace, list(truth)[10:11]))
    assert "Enter agrees" in workspace.question_view.hint.text()
    workspace.session.selection.set([dog])
    assert "Enter agrees" not in workspace.question_view.hint.text()
    settle(qtbot, workspace)
    assert workspace.inspector.bars.rows and not workspace.inspector.bars.has_figures
    press(workspace.grid, "Return")
    dialog(workspace, ClassPicker).reject()
    assert project.labels() == before
    for keys in ("Ctrl+A", "Return"):
        press(workspace.grid, keys)
    assert {truth[path] for path in project.suggestions()} == {"dog"}

    workspace.run("ask.new_classes")
    settle(qtbot, workspace)
    assert {truth[path] for path in paths_of(workspace, workspace.arrangement.ids)} == {"dog"}


def test_look_alikes_take_one_key_without_their_odd_ones(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=70)
    keys = {name: project.add_class(name).key for name in ("ant", "bee", "cow")}
    workspace = show(project, "ask.look_alikes")
    grid, alike = workspace.grid, paths_of(workspace, workspace.arrangement.ids)
    [name] = {truth[path] for path in alike}
    assert len(grid.page()) == len(alike), "All are in view"
    assert grid.geometry_now().tile_width >= 96, "And large enough to judge"
    second = grid.geometry_now().area(1).center().toPoint()
    QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=second)
    for key in ("Right", "Shift+Space", keys[name], keys[name]):
        press(grid, key)
    assert project.labels() == dict.fromkeys([alike[0], *alike[3:]], name)
    assert standings(workspace, project.labels()) == {Standing.CONFIRMED}
    assert [each.name for each in project.classes()] == list(keys)

    settle(qtbot, workspace)
    press(grid, "Ctrl+Z")
    assert (project.labels(), paths_of(workspace, workspace.arrangement.ids)) == ({}, alike)
    for _ in range(24):
        if len(workspace.arrangement.ids):
            press(grid, keys[truth[paths_of(workspace, workspace.arrangement.ids)[0]]])
            settle(qtbot, workspace)
    assert len(project.labels()) > 200 and project.labels().items() <= truth.items()


@pytest.fixture
def odd_ones(show, tmp_path):
    """A page of look-alikes, of which the second and the third were clicked out."""
    project, truth = own_project(tmp_path, classes=3, count=70)
    project.label(some_of_each(truth, 3))
    workspace = show(project, "ask.look_alikes")
    for place in (1, 2):
        point = workspace.grid.geometry_now().area(place).center().toPoint()
        QTest.mouseClick(workspace.grid.viewport(), Qt.MouseButton.LeftButton, pos=point)
    return workspace, project, paths_of(workspace, workspace.arrangement.ids)


def test_look_alikes_stay_left_out_through_any_detour(qtbot, odd_ones):
    workspace, project, alike = odd_ones

    def undo_a_class():
        with workspace.session.editing():
            project.add_class("tpyo")
        press(workspace.grid, "Ctrl+Z")

    for steps in (
        [partial(press, workspace.grid, key) for key in ("1", "Ctrl+Z")],
        [undo_a_class],
        [partial(workspace.show_tab, title) for title in ("Map", "Sort")],
        [partial(workspace.run, "view.refresh")],
        [partial(workspace.arrangement.show_only, [1], "One"), workspace.arrangement.go_back],
    ):
        for step in steps:
            step()
            settle(qtbot, workspace)
        assert set(paths_of(workspace, workspace.session.selection.ids)) == {alike[0], *alike[3:]}
    workspace.run("ask.look_alikes")
    settle(qtbot, workspace)
    assert len(workspace.session.selection.ids) == len(alike), "A new question starts whole"


def test_no_confirmation_takes_look_alikes_that_were_left_out(odd_ones):
    workspace, project, alike = odd_ones
    selection, before = workspace.session.selection, project.labels()
    chosen = selection.ids
    selection.set([], selection.current)
    press(workspace.grid, "Ctrl+Return")
    assert not workspace.findChildren(ClassPicker)
    assert "all left out" in workspace.status_bar.remark.text()
    selection.set(chosen, workspace.arrangement.ids[4])
    press(workspace.grid, "Shift+Return")
    assert project.labels().keys() - before == {alike[0], *alike[3:5]}


def test_the_large_view_keeps_its_order_and_suggestions_past_the_first_screen(
    qtbot, show, tmp_path
):
    project, truth = own_project(tmp_path, classes=2, count=30)
    project.label(some_of_each(truth, 1))
    workspace = show(project)
    session, view = workspace.session, workspace.viewer.view
    screenful = len(workspace.grid.geometry_now().on_screen())
    press(workspace.grid, "Space")
    for _ in range(screenful + 3):
        press(view, "Right")
    seen, image = workspace.arrangement.ids[: screenful + 4].tolist(), session.selection.current
    shown, swapped = session.class_of(image), {"ant": "bee", "bee": "ant"}
    with session.editing():
        project.label({path: swapped[name] for path, name in project.labels().items()})
    settle(qtbot, workspace)
    assert session.class_of(image).name == swapped[shown.name]
    assert f"Suggested: {shown.name}" in shown_text(workspace.viewer)
    assert workspace.arrangement.ids[: screenful + 4].tolist() == seen
    for key in ("Return", "Left"):
        press(view, key)
        settle(qtbot, workspace)
    assert (session.selection.current, session.class_of(image)) == (image, shown)


def test_the_large_view_makes_way_when_no_image_is_left(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=2, count=3)
    project.label(dict([*truth.items()][1:]))
    workspace = show(project, "ask.guided")
    press(workspace.grid, "Space")
    while workspace.session.selection.current:
        assert workspace.viewer.isVisible()
        press(workspace.viewer.view, "1")
        settle(qtbot, workspace)
    assert workspace.findChild(Ending).isVisible()

    workspace.show_tab("Map")
    workspace.session.selection.set([1])
    workspace.toggle_viewer()
    for key in ("Shift+Del", "Space"):
        press(workspace.viewer.view, key)
    assert not workspace.viewer.isVisible()


def test_in_the_large_view_a_key_answers_for_that_image_alone(qtbot, show, tmp_path):
    project, _ = own_project(tmp_path, classes=2, count=30)
    for name in ("ant", "odd"):
        project.add_class(name)
    workspace = show(project, "ask.look_alikes")
    first, *rest = paths_of(workspace, workspace.arrangement.ids)
    press(workspace.grid, "Space")
    for key in ("2", "Space"):
        press(workspace.viewer.view, key)
    assert project.labels() == {first: "odd"}
    press(workspace.grid, "1")
    assert project.labels() == {first: "odd"} | dict.fromkeys(rest, "ant")


def test_a_stack_of_near_duplicates_is_labelled_and_corrected_whole(qtbot, show, tmp_path):
    vectors, classes = clusters(classes=2, count=15, spread=1.5)
    vectors[[1, 2]] = vectors[0] + 0.01
    project, truth = own_project(tmp_path, vectors, classes)
    project.add_class("ant")
    project.add_class("bee")
    workspace = show(project, "ask.duplicates")
    copies = ids_of(workspace, list(truth)[:3])
    assert sorted(workspace.arrangement.ids) == sorted(copies)

    workspace.run("view.stack")
    for state, key, name in (("To sort", "1", "ant"), ("Labelled", "2", "bee")):
        workspace.arrangement.adjust(state=state)
        settle(qtbot, workspace)
        [top] = np.intersect1d(workspace.arrangement.ids, copies)
        workspace.session.selection.set([top])
        press(workspace.grid, key)
        assert project.labels() == dict.fromkeys(list(truth)[:3], name)
        standing = workspace.session.catalog.standing
        assert standing[top] == Standing.LABEL
        assert set(standing[np.setdiff1d(copies, top)]) == {Standing.CONFIRMED}, "Nobody saw them"


def test_undoing_a_doubted_label_takes_its_question_away(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=40)
    project.label(labels := some_of_each(truth, 12))
    project.label({next(iter(labels)): "bee"})
    workspace = show(project, "ask.mistakes")
    assert "“bee”" in workspace.session.page.question.prompt
    press(workspace.grid, "Ctrl+Z")
    settle(qtbot, workspace)
    assert workspace.session.page.question.prompt == "No likely mistakes are left"


def test_likely_mistakes_are_corrected_or_kept(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=40)
    labels = some_of_each(truth, 12)
    first, *_, second = labels
    project.label(before := {**labels, first: "bee", second: "ant"})
    workspace = show(project, "ask.mistakes")

    def answer(keys):
        press(workspace.grid, keys)
        settle(qtbot, workspace)
        return paths_of(workspace, workspace.arrangement.ids)

    [doubted] = paths_of(workspace, workspace.arrangement.ids)
    _, (_, witnesses) = workspace.question_view.evidence.rows
    assert not workspace.inspector.bars.isVisible(), "They would count the doubted label itself"
    assert "but it may be" in shown_text(workspace.inspector)
    assert {truth[path] for path in paths_of(workspace, witnesses)} == {truth[doubted]}
    key = workspace.session.catalog.find_class(truth[doubted]).key
    assert answer(key) == list({first, second} - {doubted})
    assert answer("Ctrl+Z") == [doubted] and project.labels() == before
    for step, name in (
        (lambda: project.rename_class(before[doubted], "x"), "x"),
        (project.undo, before[doubted]),
    ):
        with workspace.session.editing():
            step()
        settle(qtbot, workspace)
        assert workspace.question_view.prompt.text() == f"Is this “{name}”?"
    workspace.show_tab("Map")
    assert "but it may be" not in shown_text(workspace.inspector), "It asks no question"
    workspace.show_tab("Sort")
    settle(qtbot, workspace)
    answer(key)
    assert answer("Return") == []
    assert project.labels() == {**before, doubted: truth[doubted]}
    assert project.assist.likely_mistakes() == []


def test_an_answer_from_before_a_label_is_never_shown(qtbot, workspace):
    session, inspector, shown = workspace.session, workspace.inspector, []
    workspace.grid.go_to(1)
    while not session.jobs.has(asking.evidence):
        QApplication.processEvents()
    with session.editing() as project:
        project.label({paths_of(workspace, workspace.arrangement.ids)[1]: "grey"})
    inspector.evidence_changed.connect(lambda: shown.append(inspector.evidence))
    settle(qtbot, workspace)
    assert shown and all(len(each.probabilities) == 4 for each in shown if each)


def test_a_cancelled_look_leaves_no_page_loading_for_ever(qtbot, workspace, monkeypatch):
    jobs = workspace.session.jobs
    monkeypatch.setattr(asking, "look", wait_to_be_cancelled)
    workspace.run("ask.mistakes")
    jobs.cancel(jobs.running[LIVE])
    settle(qtbot, workspace)
    assert not workspace.arrangement.is_loading
    assert "Try again" in workspace.session.notices.shown[LIVE].offers


def test_work_that_nobody_awaits_any_more_gives_way(qtbot, workspace):
    jobs, heard = workspace.session.jobs, []
    first = jobs.ask(workspace, "lab", wait_to_be_cancelled, 0, then=heard.append)
    qtbot.waitUntil(lambda: first.progress is not None, timeout=60_000)
    jobs.forget(workspace)
    qtbot.waitUntil(lambda: not jobs.has(wait_to_be_cancelled), timeout=60_000)
    assert not heard and not workspace.session.notices.shown.get("lab")


def wait_to_be_cancelled(project, progress, request):
    while True:
        progress(Progress("Studying"))
        time.sleep(0.01)


def test_long_names_that_differ_in_the_middle_look_different(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=2, count=2)
    project.label({next(iter(truth)): (name := "copepod_calanoid_large_eggs")})
    workspace = show(project)
    before = workspace.grid.grab().toImage()
    with workspace.session.editing():
        project.rename_class(name, name.replace("large", "small"))
    assert workspace.grid.grab().toImage() != before


def test_with_no_suggestion_the_hints_offer_nothing_to_agree_with(show, tmp_path):
    project, _ = own_project(tmp_path, classes=2, count=5)
    project.add_class("ant")
    assert show(project).question_view.hint.text() == "A class key labels  ·  / types a name"


@pytest.mark.parametrize("count", [1, 2, 3, 6, 12, 24])
def test_a_page_of_any_size_fills_the_view(count):
    geometry = Geometry(870, 560, 0, None, count)
    assert geometry.page() == range(count) and geometry.area(count - 1).bottom() > 540


def test_many_long_names_are_listed_in_order_and_widen_no_panel(qtbot, show, tmp_path):
    project, truth = own_project(tmp_path, classes=2, count=5)
    names = [f"{letter}{'_siphonophore' * 6}" for letter in "zyxwvutsrqponm"]
    for name in names:
        project.add_class(name)
    project.label(dict(zip(list(truth)[::5], names, strict=False)))
    workspace = show(project)
    listed = [each.name for each in workspace.class_panel.list.classes.classes]
    assert listed == names[:10] + sorted(names[10:]), "Those with a key come first"
    why = workspace.findChild(Why)
    qtbot.waitUntil(why.isVisible, timeout=PATIENCE)
    why.view.caption.setText(names[0])
    settle(qtbot, workspace)
    assert workspace.inspector.widget().width() == workspace.inspector.viewport().width()


def test_the_tabs_stay_where_they_are(workspace):
    def corner():
        QApplication.processEvents()
        return workspace.pages.tabs.mapTo(workspace, workspace.pages.tabs.rect().topLeft())

    before = corner()
    workspace.show_tab("Train")
    assert corner() == before
