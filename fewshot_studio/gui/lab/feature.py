"""Adds the Lab tab and its commands."""

from functools import partial
from typing import TYPE_CHECKING, Any, cast

from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.lab.titles import FAMILIES, PLAYGROUND, PROPERTIES, SIDE_BY_SIDE
from fewshot_studio.gui.workspace import Workspace

if TYPE_CHECKING:
    from fewshot_studio.gui.lab.tab import Lab

LAB = "Lab"


def install(workspace: Workspace) -> None:
    def build() -> "Lab":
        from fewshot_studio.gui.lab.tab import Lab

        return Lab(workspace.session)

    def lab() -> "Lab":
        return cast("Lab", workspace.show_tab(LAB))

    def page(title: str) -> Any:
        return lab().show_page(title)

    def is_shown() -> bool:
        return workspace.tabs.tabText(workspace.tabs.currentIndex()) == LAB

    workspace.add_tab(LAB, build, wide=True)
    pages = enumerate((FAMILIES, PLAYGROUND, SIDE_BY_SIDE, PROPERTIES), 1)
    workspace.add_commands(
        [
            *(
                Command(f"lab.page{key}", "Model", 6, title, partial(page, title), (f"Alt+{key}",))
                for key, title in pages
            ),
            Command(
                "lab.episode",
                "Model",
                6,
                "New episode",
                lambda: page(SIDE_BY_SIDE).comparison.draw(),
                (),
                is_shown,
            ),
            Command(
                "lab.measure",
                "Model",
                6,
                "Measure the methods",
                lambda: page(PROPERTIES).measure(),
                (),
                is_shown,
            ),
            Command(
                "lab.save",
                "Model",
                6,
                "Save the Lab's picture…",
                lambda: lab().save(),
                (),
                is_shown,
            ),
        ]
    )
