import pytest

from fewshot_studio import Project
from fewshot_studio.gui.window import Window
from tests.gui import workers
from tests.gui.support import settle
from tests.support import write_class_folders, write_mixed_folder


@pytest.fixture
def spawned():
    """Whether workers start as slowly as a user's. A test that must catch one starting sets it."""
    return False


@pytest.fixture
def window(qtbot, monkeypatch, spawned):
    """The real window, with no project. Closing it ends its workers."""
    if not spawned:
        workers.start_quickly(monkeypatch)
    window = Window()
    qtbot.addWidget(window)
    window.resize(1280, 720)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield window
    window.close_project()
    window.close()


@pytest.fixture
def truth(tmp_path):
    """15 red, green and blue images to sort, as {path: colour}."""
    return write_mixed_folder(tmp_path / "images")


@pytest.fixture
def workspace(qtbot, window, tmp_path, truth):
    """The window on a `pixels` project: two examples of each colour, and `truth` to sort."""
    write_class_folders(tmp_path / "examples")
    project = Project.create(tmp_path / "colours.fewshot", encoder="pixels")
    project.add_examples(tmp_path / "examples")
    project.add_images(list(truth))
    project.embed()
    workspace = window.show_project(project)
    settle(qtbot, workspace)
    return workspace
