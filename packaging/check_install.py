"""Checks an installed studio: its window sorts the sample offline, with the shipped weights.

Run it with the Python that the studio was installed into.
"""

import os
import sys
import tempfile
import time
from pathlib import Path


def check(scratch: Path) -> None:
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from fewshot_studio import cli
    from fewshot_studio.gui.window import Window
    from fewshot_studio.locations import bundled

    if bundled("pretrained").parent.name != "_bundled":
        sys.exit(f"This is no installed package: its weights are in {bundled('pretrained')}.")
    QApplication([])
    window = Window()
    window.show()
    assert not window.windowIcon().pixmap(32).isNull()
    window.menus.action("project.sample").trigger()
    assert window.workspace
    session, deadline = window.workspace.session, time.monotonic() + 300
    while session.jobs.has() and time.monotonic() < deadline:
        QTest.qWait(50)
    suggested = int((session.catalog.remaining & (session.outlook.best >= 0)).sum())
    window.close()
    assert suggested == session.catalog.remaining.sum() > 0, session.notices.shown

    folders = [str(scratch / "sample-digits" / name) for name in ("examples", "digits")]
    model = ["--encoder", "conv4-omniglot", "--method", "matching"]
    assert cli.run(["sort", *folders, *model, "--out", str(scratch / "digits.csv")]) == 0
    print(f"The installed studio suggested a class for {suggested} digits.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.update(
            HF_HUB_OFFLINE="1", FEWSHOT_STUDIO_DATA=folder, FEWSHOT_STUDIO_CACHE=folder
        )
        check(Path(folder))
