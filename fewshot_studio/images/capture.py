"""When, and by which camera, a picture was taken, from its EXIF."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from fewshot_studio.images.opening import UnreadableImage, open_header, reading

_UTF16_SERIAL = re.compile(rb"(?:[0-9A-Z]\0){8,15}")


@dataclass(frozen=True)
class Capture:
    taken: datetime | None = None
    """As the camera's clock showed it, with no time zone."""
    camera: str = ""
    """Make, model and serial number, as far as the file gives them."""


def read_capture(path: Path) -> Capture:
    """Reads the header alone. A file whose EXIF is absent or damaged gives an empty capture."""
    with suppress(UnreadableImage), reading(path) as file:
        return capture_of(open_header(file))
    return Capture()


def capture_of(image: Image.Image | None) -> Capture:
    """The same, for an image whose file is open."""
    # Pillow would decode a whole PNG to look for EXIF behind the pixels.
    if image is not None and (image.format != "PNG" or "exif" in image.info):
        with suppress(Exception):  # Damaged metadata raises errors of every kind.
            if exif := image.getexif():
                tags = {**exif, **exif.get_ifd(IFD.Exif)}
                return Capture(_taken(tags), _camera(tags))
    return Capture()


def _taken(tags: Mapping[int, Any]) -> datetime | None:
    stamps = [
        (Base.DateTimeOriginal, Base.SubsecTimeOriginal),
        (Base.DateTimeDigitized, Base.SubsecTimeDigitized),
    ]
    if Base.Software not in tags:  # An editor puts the time of saving there.
        stamps.append((Base.DateTime, Base.SubsecTime))
    for stamp, fraction in stamps:
        digits = _text(tags.get(fraction))
        try:
            numbers = re.findall(r"\d+", _text(tags.get(stamp)))[:6]
            year, month, day, hour, minute, second = map(int, numbers)
            microseconds = int(digits[:6].ljust(6, "0")) if digits.isdecimal() else 0
            return datetime(year, month, day, hour, minute, second, microseconds)
        except (ValueError, OverflowError):  # Unset clocks write blanks or zeros.
            continue
    return None


def _camera(tags: Mapping[int, Any]) -> str:
    make, model = _text(tags.get(Base.Make)), _text(tags.get(Base.Model))
    serial = _text(tags.get(Base.BodySerialNumber) or tags.get(Base.CameraSerialNumber))
    note = tags.get(Base.MakerNote)
    # Reconyx, the commonest maker of camera traps, keeps the serial number in its own note.
    if not serial and make.upper() == "RECONYX" and isinstance(note, bytes):
        found = _UTF16_SERIAL.search(note)
        serial = found[0].decode("utf-16-le") if found else ""
    if model.lower().startswith(make.lower().partition(" ")[0]):
        make = ""
    return " ".join(part for part in (make, model, serial) if part)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    return "" if value is None else str(value).partition("\0")[0].strip()[:200]
