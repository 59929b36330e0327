"""Hands a file or a folder to another program."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices


def open_with_desktop(path: Path) -> bool:
    """A bundle points programs at its own libraries. Our workers need that; others may crash."""
    names = ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH") if hasattr(sys, "frozen") else ()
    ours = {name: os.environ.pop(name) for name in names if name in os.environ}
    if ours and (theirs := os.environ.get("LD_LIBRARY_PATH_ORIG")):
        os.environ["LD_LIBRARY_PATH"] = theirs
    try:
        return QDesktopServices.openUrl(QUrl.fromLocalFile(path))
    finally:
        os.environ.update(ours)
