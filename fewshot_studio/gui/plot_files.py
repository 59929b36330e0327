"""Saves what a widget shows as a PNG or SVG file."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QRectF, QSize
from PySide6.QtGui import QImage, QPaintEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsView, QWidget

from fewshot_studio.errors import InputError
from fewshot_studio.gui import dialogs, painting
from fewshot_studio.gui.theme import colour
from fewshot_studio.staging import new_file

_PNG_SCALE = 2


def ask_and_save(widget: QWidget, name: str) -> None:
    kinds = "Pictures, by their ending (*.png *.svg)"
    dialogs.ask_new_file(widget, "Save as PNG or SVG", f"{name}.png", kinds, partial(save, widget))


def save(widget: QWidget, file: Path) -> None:
    """Never overwrites."""
    buffer = QBuffer()
    if file.suffix.lower() == ".svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setSize(widget.size())
        drawing.setViewBox(widget.rect())
        drawing.setResolution(widget.logicalDpiX())
        drawing.setTitle(widget.accessibleName())
        _paint(widget, drawing)
        # Other programs do not know Qt's names for fonts, and would fall back on a serif.
        data = re.sub(
            rb'(font-family="[^"]*)', rb"\1, DejaVu Sans, sans-serif", buffer.data().data()
        )
    elif file.suffix.lower() == ".png":
        image = QImage(QSize(widget.size() * _PNG_SCALE), QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_PNG_SCALE)
        _paint(widget, image)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
        data = bytes(buffer.data().data())
    else:
        raise InputError(f"{file.name} must end in .png or .svg.")
    with new_file(file) as scratch:
        scratch.write_bytes(data)


def square_picture(painter: QPainter, area: QRectF, pixmap: QPixmap | None, radius: float) -> None:
    """`painting.picture`, cropped to a square. Qt's SVG files lose the scale of its brush."""
    if pixmap and painter.paintEngine().type() == QPaintEngine.Type.SVG:
        side = min(pixmap.width(), pixmap.height())
        middle = pixmap.copy(
            (pixmap.width() - side) // 2, (pixmap.height() - side) // 2, side, side
        )
        painter.drawPixmap(area, middle, QRectF(middle.rect()))
    else:
        painting.picture(painter, area, pixmap, radius, cover=True)


def _paint(widget: QWidget, device: QImage | QSvgGenerator) -> None:
    views = [widget] if isinstance(widget, QGraphicsView) else widget.findChildren(QGraphicsView)
    # pyqtgraph otherwise draws its marks from small cached bitmaps.
    items = [item for view in views for item in view.items() if hasattr(item, "setExportMode")]
    for item in items:
        item.setExportMode(True, {"antialias": True})
    with QPainter(device) as painter:
        painter.fillRect(widget.rect(), colour("panel"))
        QWidget.render(widget, painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    for item in items:
        item.setExportMode(False)
