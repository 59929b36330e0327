import os
import sys

from PySide6.QtGui import QDesktopServices

from fewshot_studio.gui.desktop import open_with_desktop


def test_other_programs_do_not_get_a_bundles_libraries(tmp_path, monkeypatch):
    def paths():
        return os.getenv("LD_LIBRARY_PATH"), os.getenv("QT_PLUGIN_PATH")

    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", "bundle:own")
    monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", "own")
    monkeypatch.setenv("QT_PLUGIN_PATH", "bundle")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: paths() == ("own", None))
    assert open_with_desktop(tmp_path)
    assert paths() == ("bundle:own", "bundle")
