"""Brightness and contrast, for night frames. They change only what is drawn."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QSlider

from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.widgets import STRETCH, button, column, label, row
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
            slider = QSlider(Qt.Orientation.Horizontal)
            slider.setRange(-_STEPS, _STEPS)
            slider.setAccessibleName(name)
            slider.valueChanged.connect(self._apply)
            form.addRow(name, slider)
            self.sliders.append(slider)
        self.reminder = button("Brightness changed", self.show, "link", "Only on screen")
        self.reminder.hide()
        buttons = row(button("Reset", lambda: self._set(0, 0)), STRETCH, button("Close", self.hide))
        remark = label("Files and suggestions stay as they are.", "muted")
        self.setLayout(column(form, remark, buttons, margin=14))

    def toggle(self) -> None:
        self._set(*(_FOR_NIGHT if self.reminder.isHidden() else (0, 0)))

    def _set(self, *values: int) -> None:
        for slider, value in zip(self.sliders, values, strict=True):
            slider.setValue(value)

    def _apply(self) -> None:
        shares = [slider.value() / _STEPS for slider in self.sliders]
        self.reminder.setVisible(any(shares))
        self._thumbnails.set_curve(curve(*shares) if any(shares) else None)


def install(workspace: Workspace) -> None:
    panel = LightPanel(workspace)
    workspace.status_bar.links.addWidget(panel.reminder)
    workspace.add_commands(
        [
            Command("view.brighten", "View", 1, "Brighten, or stop", panel.toggle, ("Ctrl+B",)),
            Command(
                "view.light", "View", 1, "Brightness and contrast…", panel.show, ("Ctrl+Shift+B",)
            ),
        ]
    )
