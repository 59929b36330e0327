"""Adds the Map tab and its commands."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.workspace import Workspace

if TYPE_CHECKING:
    from fewshot_studio.gui.map.view import MapView

MAP = "Map"


def install(workspace: Workspace) -> None:
    built: list[MapView] = []

    def build() -> "MapView":
        from fewshot_studio.gui.map.view import MapView

        built.append(MapView(workspace))
        return built[0]

    def is_shown() -> bool:
        return any(view.isVisible() for view in built)

    def command(id_: str, text: str, run: Callable[["MapView"], object], *keys: str) -> Command:
        def on_map() -> None:
            run(cast("MapView", workspace.show_tab(MAP)))

        return Command(id_, "View", 4, text, on_map, keys, is_shown, on_images=bool(keys))

    workspace.add_tab(MAP, build)
    workspace.add_commands(
        [
            command("map.zoom_in", "Zoom the map in", lambda view: view.canvas.zoom(1.6), "+", "="),
            command(
                "map.zoom_out", "Zoom the map out", lambda view: view.canvas.zoom(1 / 1.6), "-"
            ),
            command("map.fit", "Fit the map", lambda view: view.canvas.fit()),
            command("map.lasso", "Lasso on the map", lambda view: view.lasso.click(), "Alt+S"),
            command("map.colours", "Next map colours", lambda view: view.next_colouring(), "Alt+O"),
            command(
                "map.afresh", "Lay out the map afresh", lambda view: view.layouts.make_afresh()
            ),
            command("map.save", "Save the map…", lambda view: view.save()),
        ]
    )
