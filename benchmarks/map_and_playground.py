"""How quickly the real window recolours and pans a large map, and redraws the playground.

xvfb-run -s "-screen 0 1280x720x24" python -m benchmarks.map_and_playground

The peer is pyqtgraph's own scatter plot of the same points, with its brushes reused.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEventLoop, QPointF
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from fewshot_studio import Project
from fewshot_studio.gui.window import Window
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.lab.families import GROUPS
from fewshot_studio.labelling.decisions import Decision, Verb

CLASSES, WIDTH = 10, 384


def make_project(file: Path, images: int) -> Project:
    """Overlapping classes of four clusters each, with five examples a class."""
    rng = np.random.default_rng(0)
    cluster = np.arange(images) % (4 * CLASSES)
    centres = rng.standard_normal((5 * CLASSES, WIDTH), np.float32)
    vectors = centres[cluster] + centres[4 * CLASSES + cluster % CLASSES]
    vectors += 2.5 * rng.standard_normal(vectors.shape, np.float32)
    paths = [file.parent / f"{number}.jpg" for number in range(images)]
    project = Project.create(file, encoder=None, keep_backups=False)
    project.add_embeddings(paths, vectors)
    project.label({paths[n]: f"class {n % CLASSES}" for n in range(5 * CLASSES)})
    return project


def wait(until: Callable[[], object]) -> None:
    while not until():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def timed(work: Callable[[int], object], rest: Callable[[], object] = list, count: int = 30):
    """Milliseconds: the median, and the slowest."""
    times = []
    for number in range(count):
        rest()
        started = time.perf_counter()
        work(number)
        times.append(1000 * (time.perf_counter() - started))
    return np.median(times), max(times)


def show(name: str, ours: tuple[float, float], peer: tuple[float, float] | None = None) -> None:
    against = f"; the peer takes {peer[0] / ours[0]:.1f} times as long" if peer else ""
    print(f"{name:<44}{ours[0]:6.1f} ms (slowest {ours[1]:.0f}){against}", flush=True)


def measure_map(workspace: Workspace) -> None:
    session, started = workspace.session, time.perf_counter()
    view = workspace.show_tab("Map")
    canvas = view.canvas
    wait(lambda: len(canvas.shown.ids))
    print(f"PCA shown after {time.perf_counter() - started:.1f} s")
    wait(lambda: not session.jobs.has())
    print(f"{view.layouts.shown} shown after {time.perf_counter() - started:.1f} s")

    def recolour(_: int) -> None:
        view.recolour()
        canvas.repaint()

    def pan(number: int) -> None:
        canvas.pan(QPointF(6 if number % 20 < 10 else -6, 0))
        canvas.repaint()

    def label(number: int) -> None:
        before = session.outlook
        with session.editing() as project:
            project.decide(
                Decision(Verb.NAME, [1000 + number], f"class {(999 + number) % CLASSES}")
            )
        wait(lambda: session.outlook.confidence is not before.confidence)
        canvas.repaint()

    peer_recolours, peer_pans = measure_peer(canvas)
    show("Recolour by class", timed(recolour), peer_recolours)
    show("Pan the whole map, one frame", timed(pan, count=60), peer_pans)
    for zoom in (3, 4, 4):
        session.selection.set([500])
        canvas.zoom(zoom)
        wait(lambda: not session.jobs.has())
        show(f"Pan with {len(canvas.frame.visible):,} points in view", timed(pan, count=60))
    canvas.fit()
    session.selection.set(canvas.shown.ids)
    show("Pan with every point selected", timed(pan, count=60))
    session.selection.set([])
    show(
        "From a label to the new suggestions' colours", timed(label, lambda: settle(workspace), 10)
    )
    view.colouring.setCurrentText("Uncertainty")
    show("Recolour by uncertainty", timed(recolour))


def measure_peer(canvas) -> tuple[tuple[float, float], tuple[float, float]]:
    scene, plot = canvas.shown, pg.PlotWidget()
    plot.resize(canvas.size())
    plot.addItem(scatter := pg.ScatterPlotItem())
    plot.show()
    wait(plot.windowHandle().isExposed)
    colours, numbers = np.unique(scene.colours & 0xE0E0E0E0, return_inverse=True)
    brushes = np.array([pg.mkBrush(QColor.fromRgba(int(each))) for each in colours], object)

    def recolour(_: int) -> None:
        scatter.setData(scene.x, scene.y, brush=brushes[numbers], pen=None, size=3)
        plot.viewport().repaint()

    def pan(number: int) -> None:
        plot.getViewBox().translateBy(x=0.01 * (-1) ** number)
        plot.viewport().repaint()

    times = timed(recolour, count=3), timed(pan, count=15)
    plot.close()
    wait(canvas.window().windowHandle().isExposed)
    return times


def measure_playground(workspace: Workspace) -> None:
    """From each move of a drag to the repainted plane, while the small planes redraw too."""
    page = workspace.show_tab("Lab").pages.turn_to("Playground")
    sandbox = page.sandbox
    page.load("Uneven examples")

    def move(number: int) -> None:
        before = sandbox.regions[sandbox.focus]
        sandbox.move(0, 0.05 * number - 0.3, 0.5)
        wait(lambda: sandbox.regions[sandbox.focus] is not before)
        page.plane.repaint()

    for group, names in GROUPS.items():
        for name in names:
            sandbox.look_at(name)
            settle(workspace)
            show(f"{group}: {name}", timed(move, count=20))


def settle(workspace: Workspace) -> None:
    wait(lambda: not workspace.session.jobs.has())
    QApplication.processEvents()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--only", choices=["map", "playground"])
    arguments = parser.parse_args()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FEWSHOT_STUDIO_DATA"] = folder
        images = 100 if arguments.only == "playground" else arguments.images
        window = Window()
        window.resize(1280, 720)
        window.show()
        workspace = window.show_project(make_project(Path(folder) / "large.fewshot", images))
        settle(workspace)
        print(f"{images:,} images, on the platform {application.platformName()}")
        for name, measure in (("map", measure_map), ("playground", measure_playground)):
            if arguments.only in (None, name):
                measure(workspace)
        window.close()


if __name__ == "__main__":
    main()
