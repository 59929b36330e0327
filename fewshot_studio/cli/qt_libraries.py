"""Finds out why the window cannot open, before Qt aborts without saying. Standard library only."""

import ctypes
import os
import sys

_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def missing_packages(libraries: dict[str, str]) -> list[str]:
    missing = []
    for library, package in libraries.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def window_problem(platform: str | None = None) -> str | None:
    """What stops Qt from starting on this machine, and the cure."""
    if sys.platform != "linux":
        return None
    platform = platform or os.environ.get("QT_QPA_PLATFORM")
    if not platform and os.environ.get("WAYLAND_DISPLAY"):
        platform = "wayland"
    uses_x11 = platform in (None, "", "xcb")
    if missing := missing_packages(_ALWAYS | _X11 if uses_x11 else _ALWAYS):
        return (
            "The window needs system libraries that are missing. On Debian or Ubuntu, run: "
            f"sudo apt install {' '.join(missing)}"
        )
    if uses_x11 and not os.environ.get("DISPLAY"):
        return "There is no display for the window. The commands in --help work without one."
    return None
