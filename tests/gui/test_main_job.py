"""The main job, from a drop to an export."""

import csv
import zipfile

import pytest
from PySide6.QtTest import QTest

from fewshot_studio import Project, exchange
from fewshot_studio.gui.window import Window
from fewshot_studio.project.library import sample
from tests.gui.support import click, dialog, drop, export_csv, paths_of, press, settle
from tests.support import shared, write_class_folders


def key_of(workspace, name):
    return next(
        each.key for each in workspace.session.catalog.classes.values() if each.name == name
    )


def current(workspace):
    return paths_of(workspace, [workspace.session.selection.current])[0]


def test_drop_label_undo_close_reopen_and_export(qtbot, window, tmp_path, truth):
    examples = write_class_folders(tmp_path / "examples")
    (tmp_path / "images" / "broken.jpg").write_bytes(b"not an image")
    workspace = window.show_project(Project.create(tmp_path / "job.fewshot", "pixels"))
    workspace.run("ask.browse")
    assert drop(workspace.class_panel.list.viewport(), [tmp_path / "examples"])
    assert drop(window, [tmp_path / "images"])
    settle(qtbot, workspace)
    assert set(paths_of(workspace, workspace.arrangement.ids)) == set(truth)

    order, labelled = workspace.arrangement.ids.tolist(), []
    for _ in range(3):
        labelled.append(path := current(workspace))
        press(workspace.grid, key_of(workspace, truth[path]))
    press(workspace.grid, "Ctrl+Z")
    undone = labelled.pop()
    assert current(workspace) == undone
    settle(qtbot, workspace)
    assert workspace.arrangement.ids.tolist()[:8] == order[:8]
    window.close()

    again = Window()
    qtbot.addWidget(again)
    again.show()
    qtbot.wait(1)
    click(again.welcome, "job")
    workspace = again.workspace
    settle(qtbot, workspace)
    assert workspace.session.project.labels() == examples | {path: truth[path] for path in labelled}
    press(workspace.grid, "Ctrl+Shift+Z")
    assert workspace.session.project.labels()[undone] == truth[undone]

    export_csv(qtbot, workspace, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["path"]: row["label"] for row in rows} == {
        str(path): name for path, name in (examples | truth).items()
    }
    assert sum(row["status"] == "label" for row in rows) == len(examples) + 3
    assert tuple(rows[0])[:3] == exchange.records.COLUMNS[:3] == ("path", "label", "confidence")

    click(workspace.status_bar, "⚠ 1 skipped")
    [(name, reason, _)] = dialog(again).table.rows
    assert (name, bool(reason)) == ("broken.jpg", True)


def test_real_photos_dropped_on_the_empty_window_are_sorted(qtbot, window, tmp_path, dinov2):
    with zipfile.ZipFile(shared("data/flowers.zip")) as archive:
        (tmp_path / "photos").mkdir()
        for kind in ("sunflowers", "roses"):
            names = sorted(n for n in archive.namelist() if f"/{kind}/" in n and n.endswith(".jpg"))
            for number, name in enumerate(names[:10]):
                (tmp_path / "photos" / f"{kind}-{number}.jpg").write_bytes(archive.read(name))
    assert drop(window, [tmp_path / "photos"])
    workspace = window.workspace
    workspace.run("ask.browse")
    settle(qtbot, workspace)
    for _ in range(6):
        name = current(workspace).stem.partition("-")[0]
        press(workspace.grid, "/")
        QTest.keyClicks(field := dialog(window).field, name)
        press(field, "Return")
    settle(qtbot, workspace)
    session, ids = workspace.session, workspace.arrangement.ids
    right = [
        path.name.startswith(session.class_of(image).name)
        for image, path in zip(ids, paths_of(workspace, ids), strict=True)
    ]
    assert len(right) == 20
    assert sum(right) >= 17


@pytest.mark.parametrize("answer", [None, "Each is a class", "All are that class"])
def test_class_folders_may_land_anywhere_on_the_left_panel(qtbot, window, tmp_path, answer):
    examples = write_class_folders(tmp_path / "examples")
    (project := Project.create(tmp_path / "job.fewshot", "pixels")).add_class("first")
    panel = (workspace := window.show_project(project)).class_panel
    settle(qtbot, workspace)
    if answer:
        row = panel.list.visualRect(panel.list.classes.index(0))
        drop(panel.list.viewport(), [tmp_path / "examples"], row.center())
        click(dialog(window), answer)
    else:
        drop(panel, [tmp_path / "examples"])
    settle(qtbot, workspace)
    is_one = answer == "All are that class"
    assert project.labels() == (dict.fromkeys(examples, "first") if is_one else examples)


def test_the_sample_sorts_with_no_download(qtbot, window, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    click(window.welcome, "Try the sample")
    window.workspace.run("ask.browse")
    settle(qtbot, workspace := window.workspace)
    session, ids = workspace.session, workspace.arrangement.ids
    names = [name for name, _ in sample.digits()]
    right = [
        session.class_of(image).name == names[int(path.stem[-4:])]
        for image, path in zip(ids, paths_of(workspace, ids), strict=True)
    ]
    assert len(right) == 570
    assert sum(right) > 0.6 * len(right)
