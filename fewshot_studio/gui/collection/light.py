"""Brightness and contrast, for night frames. They change only what is drawn."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout

from fewshot_studio.gui.controls import slider
from fewshot_studio.gui.layouts import STRETCH, column, row
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.gui.workspace import Workspace

_STEPS = 20
_FOR_NIGHT = (10, 3)


def curve(brightness: float, contrast: float) -> list[int]:
    """What each of the 256 levels becomes. Both run from -1 to 1; black and white stay put."""
    levels = [(level / 255) ** 4**-brightness for level in range(256)]
    power = 4**contrast
    return [round(255 * v**power / (v**power + (1 - v) ** power)) for v in levels]


class LightPanel(QDialog):
    """It stays open beside the images."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, Qt.WindowType.Tool)
        self._thumbnails = workspace.session.thumbnails
        self.setWindowTitle("Brightness and contrast")
        self.setMinimumWidth(320)
        form, self.sliders = QFormLayout(), []
        for name in ("Brightness", "Contrast"):
            self.sliders.append(slider(name, -_STEPS, _STEPS, valueChanged=self._apply))
            form.addRow(name, self.sliders[-1])
        self.reminder = button("Brightness changed", self.show, "link", "Only on screen")
        self.reminder.hide()
        buttons = row(button("Reset", lambda: self._set(0, 0)), STRETCH, button("Close", self.hide))
        remark = label("Files and suggestions stay as they are.", "muted")
        self.setLayout(column(form, remark, buttons, margin=14))

    def toggle(self) -> None:
        self._set(*(_FOR_NIGHT if self.reminder.isHidden() else (0, 0)))

    def _set(self, *values: int) -> None:
        for each, value in zip(self.sliders, values, strict=True):
            each.setValue(value)

    def _apply(self) -> None:
        shares = [each.value() / _STEPS for each in self.sliders]
        self.reminder.setVisible(any(shares))
        self._thumbnails.set_curve(curve(*shares) if any(shares) else None)


def install(workspace: Workspace) -> None:
    panel = LightPanel(workspace)
    workspace.status_bar.links.addWidget(panel.reminder)
    add = workspace.section("View", 1)
    add("view.brighten", "Brighten, or stop", panel.toggle, "Ctrl+B")
    add("view.light", "Brightness and contrast…", panel.show, "Ctrl+Shift+B")
