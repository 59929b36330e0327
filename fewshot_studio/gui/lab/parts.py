"""Small pieces that the Lab's pages share."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget

from fewshot_studio.gui.widgets import STRETCH, box, column, label


def scrolling(content: QLayout, name: str, role: str = "") -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setWidget(box(content, role))
    area.setAccessibleName(name)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


class Message(QWidget):
    """Fills a page that has nothing else to show, and says why."""

    def __init__(self, *more: QLayout) -> None:
        super().__init__()
        self.heading, self.advice = label(role="heading"), label(role="muted", wrap=True)
        for text in (self.heading, self.advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(
            column(STRETCH, self.heading, self.advice, 6, *more, STRETCH, margin=(160, 24))
        )

    def say(self, heading: str, advice: str = "") -> None:
        self.heading.setText(heading)
        self.advice.setText(advice)
