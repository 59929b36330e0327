"""How soon a drop of 10,000 photos shows a page that covers them.

python -m benchmarks.first_page

Two moments are timed: when the page's tiles span over half of the folder, and when the window knows
100 embeddings, with some from each tenth of the folder.
"""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks import image_sets

COUNT = 10_000


def processor_seconds() -> float:
    """Of this process and its workers."""
    total = time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:2])
    return total


def measure(scratch: Path) -> None:
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from fewshot_studio import Project
    from fewshot_studio.gui import app

    photos = (image_sets.labelled(n) for n in image_sets.TEST_SETS + image_sets.META_TRAIN_SETS)
    (folder := scratch / "images").mkdir()
    for number, path in enumerate(islice(chain(*photos), COUNT)):
        shutil.copyfile(path, folder / f"{number:05}{path.suffix}")
    QApplication([])
    window = app.start(None)
    workspace = window.show_project(Project.create(scratch / "p.fewshot", keep_backups=False))
    session = workspace.session
    while session.jobs.has():
        QTest.qWait(50)
    started, used = time.perf_counter(), processor_seconds()

    def places(ids: np.ndarray) -> np.ndarray:
        return np.array([int(path.stem) / COUNT for path in session.project.store.files.paths(ids)])

    def is_covering() -> bool:
        ids = workspace.arrangement.ids[:30]
        return len(ids) > 0 and np.ptp(places(ids)) > 0.5

    def is_embedded() -> bool:
        ids = np.flatnonzero(session.outlook.embedded)
        return len(ids) >= 100 and len(set((10 * places(ids)).astype(int))) == 10

    window.add([folder])
    for stage, is_reached in (("A spread page", is_covering), ("A spread sample", is_embedded)):
        while not is_reached() and time.perf_counter() - started < 200:
            QTest.qWait(100)
        print(
            f"{stage}: {bool(is_reached())} after "
            f"{time.perf_counter() - started:.1f} s ({processor_seconds() - used:.1f} s of "
            f"processor time), with {session.catalog.present.sum():,} images added and "
            f"{session.outlook.embedded.sum():,} embedded"
        )
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["FEWSHOT_STUDIO_DATA"] = name
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        measure(Path(name))
