"""Camera cards made for tests."""

import re
import zlib
from datetime import datetime, timedelta

from PIL import Image
from PIL.ExifTags import IFD, Base

from tests.support import write_image

DAWN = datetime(2024, 5, 1, 4, 0)


def shoot(path, when, colour="red", serial="A1"):
    """A photo taken at a time, or so many seconds after `DAWN`, or with no clock."""
    # Only what lies below the test's own folder, whose path differs from run to run.
    own = re.sub(r".*/test_\w+/", "", path.as_posix())
    write_image(path, colour, seed=zlib.crc32(f"{own} {when} {serial}".encode()))
    exif = Image.Exif()
    exif[Base.Make], exif[Base.Model] = "Trap", "T1"
    details = exif.get_ifd(IFD.Exif)
    details[Base.BodySerialNumber] = serial
    if when is not None:
        when = DAWN + timedelta(seconds=when) if isinstance(when, int) else when
        details[Base.DateTimeOriginal] = (
            when if isinstance(when, str) else f"{when:%Y:%m:%d %H:%M:%S}"
        )
    with Image.open(path) as image:
        image.load()
    image.save(path, exif=exif)
    return path


def card(folder, times, start=1, **options):
    return [shoot(folder / f"IMG_{start + n}.jpg", when, **options) for n, when in enumerate(times)]
