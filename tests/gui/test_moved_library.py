"""A library of albums is renamed or loses files, and the window finds its way back."""

import shutil

import pytest

from fewshot_studio import Project
from fewshot_studio.gui import new_projects
from fewshot_studio.gui.exchange.import_dialog import ImportDialog
from tests.gui.support import dialog, drop, settle
from tests.support import write_class_folders, write_image


@pytest.fixture
def library(tmp_path):
    """Its project is the one that the window made for it. Three images are labelled “keep”."""
    write_class_folders(folder := tmp_path / "library")
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_images([folder])
        project.label(dict.fromkeys(project.images()[:3], "keep"))
    new_projects.note_made_for(folder, project.path)
    return folder


def is_whole(project, folder):
    is_found = all(path.is_relative_to(folder) and path.exists() for path in project.images())
    return is_found and [*project.labels().values()] == ["keep"] * 3


def test_dropping_the_renamed_folder_relinks_it_and_asks_nothing(qtbot, window, tmp_path, library):
    library.rename(renamed := tmp_path / "renamed")
    workspace = window.show_project(Project.open(tmp_path / "p.fewshot"))
    settle(qtbot, workspace)
    drop(window, [renamed])
    settle(qtbot, workspace)
    assert not window.findChildren(ImportDialog)
    assert is_whole(workspace.session.project, renamed)


def test_opening_the_renamed_folder_takes_up_its_project(qtbot, window, tmp_path, library):
    for name in ("renamed", "library"):
        (library / f"{name}.txt").write_text("A file that came since the last opening.")
        library = library.rename(tmp_path / name)
        window.add([library])
        settle(qtbot, window.workspace)
        assert is_whole(window.workspace.session.project, library)
        assert "missing" not in window.workspace.session.notices.shown
        window.close_project()
    assert new_projects.made_before_moving(shutil.copytree(library, tmp_path / "copy")) is None


@pytest.mark.parametrize("is_sorted_anew", [False, True])
def test_the_preview_counts_the_labels_at_stake(qtbot, window, tmp_path, library, is_sorted_anew):
    if is_sorted_anew:
        library = library.rename(tmp_path / "sorted")
        for album in [*library.iterdir()]:
            album.rename(library / f"very {album.name}")
    settle(qtbot, workspace := window.show_project(Project.open(tmp_path / "p.fewshot")))
    drop(window, [library])
    settle(qtbot, workspace)
    assert dialog(window, ImportDialog).problem.text().startswith("This may replace 3 labels")


def test_the_count_of_missing_files_follows_their_removal(qtbot, window, tmp_path, library):
    gone = (project := Project.open(tmp_path / "p.fewshot")).images()[:3]
    for path in gone:
        path.unlink()
    settle(qtbot, workspace := window.show_project(project))
    for left in (2, 1):
        with workspace.session.editing():
            project.remove_images([gone[left]])
        settle(qtbot, workspace)
        assert f"of {left} image" in workspace.session.notices.shown["missing"].text
        assert len(project.skipped()) == left


def test_another_folder_with_the_same_first_files_gets_its_own_project(tmp_path, library):
    library.rename(other := tmp_path / "other")
    write_image(other / "red" / "1.png", "red", seed=7, size=(50, 20))
    assert new_projects.made_before_moving(other) is None


@pytest.mark.parametrize("news", ["table", "refiled", "folder", "example"])
def test_a_moved_library_that_brings_labels_is_asked_about(qtbot, window, tmp_path, library, news):
    library.rename(moved := tmp_path / "moved")
    if news == "table":
        (moved / "labels.csv").write_text("path,label\nred/0.png,rose\nblue/0.png,iris\n")
    elif news == "refiled":
        (moved / "red" / "1.png").unlink()
        (moved / "blue" / "1.png").rename(moved / "red" / "1.png")
    elif news == "example":
        with Project.open(tmp_path / "p.fewshot") as project:
            project.add_class("red")
        write_image(moved / "red" / "9.png", "red", seed=9)
    else:
        write_image(moved / "pink" / "9.png", "red", seed=9)
    settle(qtbot, workspace := window.show_project(Project.open(tmp_path / "p.fewshot")))
    drop(window, [moved])
    settle(qtbot, workspace)
    assert dialog(window, ImportDialog).glance.samples


def test_a_new_folder_under_a_moved_ones_name_gets_its_own_project(tmp_path, library):
    project = new_projects.made_before_moving(library.rename(moved := tmp_path / "moved"))
    new_projects.note_made_for(moved, project)
    write_class_folders(library, count=1, seed=50)
    assert not new_projects.made_for(library) and not new_projects.made_before_moving(library)
