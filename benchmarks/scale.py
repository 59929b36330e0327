"""Large projects: 20 classes of clustered 384-wide vectors, with `auto`.

python -m benchmarks.scale 10000 100000 1000000 [--labels 5000]

Each measurement has a process of its own, so that its peak memory is its own. Needs a display.
A project is built and studied once, and kept in the cache. The part `study` times that study anew.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks import image_sets
from fewshot_studio import Project
from fewshot_studio.engine.engine import CONSIDERED
from fewshot_studio.locations import cache_folder

CLASSES, LOOKS, WIDTH, PAGE, KEYS = 20, 5, 384, 60, 100
Figures = dict[str, float]


def class_of(path: Path) -> str:
    return f"class {int(path.stem) % CLASSES}"


def built(count: int, labels: int) -> Path:
    """Kept in the cache. The first 5,000 paths lead to real photos, for thumbnails."""
    folder = cache_folder("scale")
    if (file := folder / f"{count}-{labels}.fewshot").exists():
        return file
    paths = [folder / "images" / f"{n // 1000}" / f"{n}.jpg" for n in range(count)]
    photos = [photo for name in image_sets.TEST_SETS for photo in image_sets.labelled(name)]
    for number, path in enumerate(paths[:5000]):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.symlink_to(photos[number % len(photos)])
    rng, started = np.random.default_rng(0), time.perf_counter()
    spread = np.arange(1, WIDTH + 1, dtype=np.float32) ** -0.4  # Real embeddings fade like this.
    centres = np.tile(rng.normal(size=(CLASSES, WIDTH)), (LOOKS, 1))
    centres = (0.5 * (centres + rng.normal(size=centres.shape))).astype(np.float32)
    file.with_suffix(".partial").unlink(missing_ok=True)
    with Project.create(file.with_suffix(".partial"), None, keep_backups=False) as project:
        for start in range(0, count, 100_000):
            numbers = np.arange(start, min(start + 100_000, count))
            noise = rng.standard_normal((len(numbers), WIDTH), np.float32)
            vectors = spread * (centres[numbers % len(centres)] + noise)
            project.add_embeddings(paths[start : start + 100_000], vectors)
        project.label({path: class_of(path) for path in paths[:labels]})
        project.rescan()  # It reads the photos' capture times, as adding them would have.
    print(f"Built {count:,} in {time.perf_counter() - started:.0f} s", flush=True)
    return project.path.rename(file)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def peak_megabytes(process: psutil.Process) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1000


def studying(file: Path) -> Figures:
    with Project.open(file, keep_backups=False) as project:
        project.store.artifacts.remove("study")
        took = timed(lambda: next(iter(project.suggestions())))
    return {"First-ever suggestions (ms)": took}


def from_python(file: Path) -> Figures:
    with Project.open(file, keep_backups=False) as project:
        queue = []

        def answer() -> None:
            list(islice(project.suggestions().items(), PAGE))
            queue[:] = project.next_to_label(10)

        first, labels, answers = timed(answer), [], []
        for _ in range(7):
            labels.append(timed(lambda: project.label({queue[0]: class_of(queue[0])})))
            answers.append(timed(answer))
        for _ in labels:
            project.undo()
    return {
        "API: suggestions on reopening (ms)": first,
        "API: a label (ms)": float(np.median(labels)),
        "API: a page and the next ten (ms)": float(np.median(answers)),
        "API: peak memory (MB)": peak_megabytes(psutil.Process()),
    }


def with_scikit_learn(file: Path) -> Figures:
    from sklearn.linear_model import LogisticRegression

    with Project.open(file, keep_backups=False) as project:
        names = list(project.labels().values())
        vectors = project.embedder.load(np.flatnonzero(project.store.catalog.present))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def refit() -> None:
        LogisticRegression(C=100).fit(vectors[: len(names)], names).predict_proba(vectors)

    return {
        "scikit-learn refit and predict (ms)": float(np.median([timed(refit) for _ in range(5)]))
    }


def exporting(file: Path) -> Figures:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.open(file, keep_backups=False) as project,
    ):
        took = timed(lambda: project.export(Path(scratch, "all.csv")))
    return {"Export (ms)": took, "Export: peak memory (MB)": peak_megabytes(psutil.Process())}


def in_the_window(file: Path) -> Figures:
    from PySide6.QtCore import QEventLoop, Qt, QTimer
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from benchmarks.stalls import longest_stall
    from fewshot_studio.gui import app

    QApplication([])
    window, started = app.start(None), time.perf_counter()
    QTest.qWaitForWindowActive(window)
    window.open_path(file)
    workspace = window.workspace
    session, grid = workspace.session, workspace.grid

    def until(done: Callable[[], object], since: float) -> float:
        longest_stall(done)
        return 1000 * (time.perf_counter() - since)

    answered: list[float] = []

    def note_answer() -> None:
        """In a large project, a whole answer that follows a key is one to the key before."""
        if session.is_partly_fresh or session.catalog.size <= CONSIDERED:
            answered.append(time.perf_counter())

    usable = until(lambda: len(workspace.arrangement.ids), started)
    suggested = until(lambda: (session.outlook.best[grid.page()] >= 0).all(), started)
    complete = until(lambda: session.outlook.embedded[1:].all(), started)
    longest_stall(lambda: not session.jobs.has())
    workspace.arrangement.changed.connect(note_answer)
    # Keys come at a person's uneven pace, whatever the window is doing, and are timed from then.
    loop, timer = QEventLoop(), QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(loop.quit)
    shown, keys, fresh, due, show_now = [], [], [], time.perf_counter(), grid.show_now

    def note_label(places: np.ndarray) -> None:
        show_now(places)
        shown.append(1000 * (time.perf_counter() - due))
        assert session.catalog.labelled[workspace.arrangement.ids[places]].all()

    grid.show_now = note_label
    for pause in np.random.default_rng(0).permutation(np.geomspace(0.25, 1.5, KEYS)):
        QTest.keyClick(grid, Qt.Key.Key_1)
        grid.viewport().repaint()
        keys.append(1000 * (time.perf_counter() - due))
        pressed, due, answered[:] = due, time.perf_counter() + pause, []
        timer.start(int(1000 * pause))
        loop.exec()
        fresh.append(1000 * (min(answered, default=due) - pressed))
    for _ in keys:
        workspace.run("undo")
    workspace.arrangement.adjust(order="File name")
    longest_stall(lambda: not session.jobs.has())
    bar = grid.verticalScrollBar()
    stall = longest_stall(lambda: bar.value() > 30_000, lambda: bar.setValue(bar.value() + 60))
    processes = [psutil.Process(), *psutil.Process().children()]
    figures = {
        "Window: opens to a usable grid (ms)": usable,
        "Window: opens to suggestions (ms)": suggested,
        "Window: opens to all suggestions (ms)": complete,
        "Window: a key shows its label (ms)": float(np.median(shown)),
        "Window: the same, for 99 in 100 (ms)": sorted(shown)[-1 - len(shown) // 100],
        "Window: and all that it changes (ms)": float(np.median(keys)),
        "Window: that, for 99 in 100 (ms)": sorted(keys)[-1 - len(keys) // 100],
        "Window: a key to a fresh page (ms)": float(np.median(fresh)),
        "Window: longest stall in scrolling (ms)": stall,
        "Window and workers: peak memory (MB)": sum(map(peak_megabytes, processes)),
    }
    window.close()
    return figures


PARTS = {
    "study": studying,
    "api": from_python,
    "peer": with_scikit_learn,
    "export": exporting,
    "window": in_the_window,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="+", type=int)
    parser.add_argument("--labels", type=int, default=200)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    files = [built(count, arguments.labels) for count in arguments.counts]
    print(f"{'':42}", *(f"{count:>10,}" for count in arguments.counts))
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEWSHOT_STUDIO_DATA"] = scratch
        for part in arguments.parts:
            with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as apart:
                columns = [apart.submit(PARTS[part], file).result() for file in files]
            for name in columns[0]:
                print(f"{name:42}", *(f"{each[name]:10,.0f}" for each in columns), flush=True)


if __name__ == "__main__":
    main()
