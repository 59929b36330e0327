"""Each class that a file gives, with a few of its images."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QScrollArea, QWidget

from fewshot_studio.gui.layouts import STRETCH, column
from fewshot_studio.gui.painting import pixmap_of
from fewshot_studio.gui.widgets import ElidedLabel, label
from fewshot_studio.images import Source
from fewshot_studio.tasks.exchange import PICTURES_A_CLASS, Sample
from fewshot_studio.wording import counted

SIDE = 84


class Samples(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Classes")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.tiles: list[tuple[Source, QLabel]] = []

    def show_samples(self, samples: Sequence[Sample], hint: str) -> None:
        """The tiles stay blank until `fill`. With no samples, `hint` is shown."""
        grid, self.tiles = QGridLayout(), []
        grid.setContentsMargins(12, 10, 12, 10)
        grid.setHorizontalSpacing(4)
        grid.setColumnStretch(0, 1)
        for place, sample in enumerate(samples):
            name = ElidedLabel("heading", sample.name)
            amounts = [counted(sample.labels, "label")] * bool(sample.labels)
            amounts += [counted(sample.guesses, "guess", "guesses")] * bool(sample.guesses)
            text = (
                f"A tag on {counted(sample.labels, 'image')}"
                if sample.is_tag
                else ", ".join(amounts)
            )
            grid.addLayout(column(STRETCH, name, label(text, "muted"), STRETCH, gap=2), place, 0)
            for number in range(PICTURES_A_CLASS):
                tile = QLabel()
                tile.setFixedSize(SIDE, SIDE)
                tile.setScaledContents(True)
                grid.addWidget(tile, place, number + 1)
                self.tiles += [(source, tile) for source in sample.images[number : number + 1]]
        if not samples:
            grid.addWidget(label(hint, "muted"), 0, 0, Qt.AlignmentFlag.AlignCenter)
        page = QWidget()
        page.setLayout(column(grid, STRETCH))
        self.setWidget(page)

    def fill(self, start: int, pictures: Sequence[bytes]) -> None:
        for (_, tile), data in zip(self.tiles[start:], pictures, strict=False):
            tile.setPixmap(pixmap_of(data))
