"""The parts of the window, in the order that they plug into each workspace."""

from importlib import import_module
from importlib.util import find_spec

from fewshot_studio.gui import skipped
from fewshot_studio.gui.commands import classes, labels, project_file, views
from fewshot_studio.gui.workspace import Workspace


def install(workspace: Workspace) -> None:
    for feature in (labels, classes, views, project_file, skipped):
        feature.install(workspace)
    for name in ("assist", "exchange", "map", "explain", "lab", "train"):
        package = f"fewshot_studio.gui.{name}"
        if find_spec(package) and find_spec(f"{package}.feature"):
            try:
                import_module(f"{package}.feature").install(workspace)
            except ImportError as error:
                print("FEATURE BROKEN", name, error)
