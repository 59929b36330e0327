"""How soon the window shows, beside a bare Qt window, and how live it stays during an import.

python -m benchmarks.window [IMAGES]

Needs a display. Past 5,000 images the encoder is `pixels`, and past 11,000 they are drawings.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks import image_sets

PAINTED = """
import os
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication, QMainWindow
class Watch(QObject):
    def eventFilter(self, watched, event):
        return event.type() == QEvent.Type.Paint and os._exit(0)
def watched_exec(original=QApplication.exec):
    QApplication.instance().installEventFilter(watch := Watch())
    original()
QApplication.exec = staticmethod(watched_exec)
"""
STARTS = {
    "the studio": "from fewshot_studio.__main__ import main; main()",
    "a bare Qt window": "app = QApplication([]); (window := QMainWindow()).show(); app.exec()",
}


def start_up() -> None:
    for name, program in STARTS.items():
        seconds = []
        for _ in range(5):
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", PAINTED + program], check=True)
            seconds.append(time.perf_counter() - started)
        print(f"First paint of {name}: {np.median(seconds):.2f} s", flush=True)


def importing(count: int, scratch: Path, encoder: str) -> None:
    from PySide6.QtWidgets import QApplication

    from benchmarks.stalls import longest_stall
    from fewshot_studio import Project
    from fewshot_studio.gui import app
    from fewshot_studio.labelling.decisions import Decision, Verb

    photos = (image_sets.labelled(n) for n in image_sets.TEST_SETS + image_sets.META_TRAIN_SETS)
    drawings = (path for _ in [0] for path in image_sets.folder("omniglot").rglob("*.png"))
    (folder := scratch / "images").mkdir()
    for number, path in enumerate(islice(chain(*photos, drawings), count)):
        (folder / f"{number}{path.suffix}").symlink_to(path)
    QApplication([])
    window = app.start(None)
    workspace = window.show_project(Project.create(scratch / "import.fewshot", encoder))
    session = workspace.session
    longest_stall(lambda: not session.jobs.has())
    started = labelled = time.perf_counter()
    window.add([folder])

    def work() -> None:
        """A label a second, as soon as there are tiles."""
        nonlocal labelled
        if len(workspace.arrangement.ids) and time.perf_counter() - labelled > 1:
            labelled = time.perf_counter()
            with session.editing() as project:
                project.decide(
                    Decision(Verb.NAME, session.selection.ids, str(session.selection.current % 5))
                )
            workspace.grid.step(1)

    stall = longest_stall(lambda: not session.jobs.has(), work)
    print(
        f"{session.outlook.embedded.sum():,} images in {time.perf_counter() - started:.0f} s with "
        f"{session.catalog.labelled.sum()} labels given meanwhile; longest stall {stall:.0f} ms"
    )
    window.close()


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEWSHOT_STUDIO_DATA"] = scratch
        start_up()
        importing(count, Path(scratch), "dinov2-small" if count <= 5000 else "pixels")


if __name__ == "__main__":
    main()
