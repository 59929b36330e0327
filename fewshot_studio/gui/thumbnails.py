"""Pictures by image id, decoded in threads. Only what was asked for lately is decoded at all."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace

from PIL import Image, ImageDraw
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.gui.controls import soon
from fewshot_studio.images import load_image, thumbnail
from fewshot_studio.images.thumbnails import TILE
from fewshot_studio.labelling import Catalog, Ids, ImageFile
from fewshot_studio.project.by_id import ById

SIZES = (96, TILE, 512)
LARGE = 1024
"""For the inspector. From here up, pictures are not kept on disk."""
FULL = 8192
_MEMORY = 256 << 20
_WAITING = 400
_FILES = 2000
_Key = tuple[int, int]
"""A content, negative for the whole photo around a crop, and a size."""


class Thumbnails(QObject):
    ready = Signal()
    """Pictures have arrived since the last time."""
    _decoded = Signal(object, QImage, object)

    def __init__(self, by_id: ById, catalog: Catalog, parent: QObject) -> None:
        super().__init__(parent)
        self._by_id = by_id
        self._pixmaps: OrderedDict[_Key, QPixmap] = OrderedDict()
        self._bytes = 0
        self._files: dict[int, ImageFile] = {}
        self._contents = catalog.content_id
        self._wanted: OrderedDict[_Key, int] = OrderedDict()
        self._decoding: set[_Key] = set()
        self._condition = threading.Condition()
        self._closed = False
        self._curve: list[int] | None = None
        self._scale = by_id.scale()
        self._outdated: set[_Key] = set()
        self._announce_soon = soon(self, 25, self._announce)
        self._lacking: set[QWidget] = set()
        self._decoded.connect(self._keep, Qt.ConnectionType.QueuedConnection)
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(2)]
        for thread in self._threads:
            thread.start()

    def get(
        self, image: int, size: float, asker: QWidget | None = None, whole: bool = False
    ) -> QPixmap | None:
        """A picture at least `size` pixels on its longer side.

        Until `ready`, it is a smaller one or None. It is null if the file cannot be read.
        An `asker` that had to wait is repainted, and need not listen for every other picture.
        With `whole` and a size from `LARGE` up, a crop is shown as a box in its photo.
        """
        content = int(self._contents[image]) if image < len(self._contents) else 0
        content *= -1 if whole else 1
        key = content, next((each for each in (*SIZES, LARGE) if each >= size), FULL)
        if key in self._pixmaps and key not in self._outdated:
            self._pixmaps.move_to_end(key)
            return self._pixmaps[key]
        if asker:
            self._lacking.add(asker)
        with self._condition:
            if content and key not in self._decoding:
                self._wanted[key] = int(image)
                self._wanted.move_to_end(key)
                if len(self._wanted) > _WAITING:
                    self._wanted.popitem(last=False)
                self._condition.notify()
        others = (self._pixmaps.get((content, each)) for each in (key[1], LARGE, *SIZES[::-1]))
        return next((each for each in others if each is not None and not each.isNull()), None)

    def set_curve(self, curve: list[int] | None) -> None:
        """Draw each of the 256 levels as another, or with None as it is."""
        self._curve, self._outdated = curve, set(self._pixmaps)
        for widget in QApplication.allWidgets():
            QWidget.update(widget)  # A list's own `update` wants an index, in PySide6 6.9.
        self._announce_soon()

    def follow_scale(self) -> None:
        """Draw everything again if embedding has changed the scale of the 16-bit images."""
        if (scale := self._by_id.scale()) != self._scale:
            self._scale = scale
            self._files.clear()
            self.set_curve(self._curve)

    def file(self, image: int) -> ImageFile:
        self.look_up([image])
        return self._files[image]

    def look_up(self, images: Ids) -> None:
        """Lets `file` answer for a page of images after a single query."""
        if unknown := [image for image in images if image not in self._files]:
            if len(self._files) > _FILES:
                self._files.clear()
            self._files.update((each.id, each) for each in self._by_id.files(unknown))

    def files_changed(self, catalog: Catalog) -> None:
        """What could not be read is tried again."""
        self._files.clear()
        self._contents = catalog.content_id
        for key in [key for key, pixmap in self._pixmaps.items() if pixmap.isNull()]:
            del self._pixmaps[key]

    def close(self) -> None:
        with self._condition:
            self._closed = True
            self._condition.notify_all()
        for thread in self._threads:
            thread.join()

    def _announce(self) -> None:
        while self._lacking:
            self._lacking.pop().update()
        self.ready.emit()

    def _work(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._closed or self._wanted)
                if self._closed:
                    return
                key, image = self._wanted.popitem()
                self._decoding.add(key)
            decoded, curve = QImage(), self._curve
            with suppress(StudioError):
                [file] = self._by_id.files([image])
                picture = _picture(file, key[1], whole=key[0] < 0)
                decoded = _as_qimage(picture.point(curve * 3) if curve else picture)
            self._decoded.emit(key, decoded, curve)

    def _keep(self, key: _Key, decoded: QImage, curve: list[int] | None) -> None:
        if self._closed:
            return
        if (old := self._pixmaps.get(key)) is not None:
            self._bytes -= 4 * old.width() * old.height()
        self._pixmaps[key] = QPixmap.fromImage(decoded)
        (self._outdated.discard if curve == self._curve else self._outdated.add)(key)
        self._bytes += 4 * decoded.width() * decoded.height()
        with self._condition:
            self._decoding.discard(key)
        while self._bytes > _MEMORY and len(self._pixmaps) > 1:
            _, oldest = self._pixmaps.popitem(last=False)
            self._bytes -= 4 * oldest.width() * oldest.height()
        self._announce_soon()


def _picture(file: ImageFile, size: int, whole: bool) -> Image.Image:
    if size < LARGE and file.content_key:
        return thumbnail(file.source, file.content_key, size)
    source = replace(file.source, crop=None) if whole else file.source
    picture = load_image(source, at_least=size * 3 // 4)
    side = min(size, 6000)  # One such picture and a page of tiles fit in the memory allowed.
    picture.thumbnail((side, side))
    if whole and file.source.crop:
        (x, y, width, height), (across, down) = file.source.crop, picture.size
        box = x * across, y * down, (x + width) * across, (y + height) * down
        ImageDraw.Draw(picture).rectangle(box, outline="gold", width=1 + across // 400)
    return picture


def _as_qimage(picture: Image.Image) -> QImage:
    pixels = picture.tobytes()
    wrapped = QImage(pixels, *picture.size, 3 * picture.width, QImage.Format.Format_RGB888)
    return wrapped.convertToFormat(QImage.Format.Format_RGB32)
