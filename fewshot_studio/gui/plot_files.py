"""Saves what a widget shows as a PNG or SVG file."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from fewshot_studio.errors import InputError
from fewshot_studio.gui import dialogs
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
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # The default cannot clip.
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


def _paint(widget: QWidget, device: QImage | QSvgGenerator) -> None:
    with QPainter(device) as painter:
        painter.fillRect(widget.rect(), colour("panel"))
        widget.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
