"""How the project file's own work grows with its images, against plain SQLite."""

import argparse
import os
import sqlite3
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_studio import Project
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.store import backups


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """Processor time. Commits are timed by the wall clock, because they wait for the disk."""
    start = clock()
    work()
    return clock() - start


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def plain_commit(scratch: Path) -> float:
    with closing(sqlite3.connect(scratch / "plain.db", isolation_level=None)) as plain:
        plain.execute("PRAGMA synchronous = EXTRA")
        plain.execute("CREATE TABLE IF NOT EXISTS labels (image, class)")
        insert = "INSERT INTO labels VALUES (1, 1)"
        return statistics.median(
            seconds(lambda: plain.execute(insert), time.perf_counter) for _ in range(40)
        )


def vectors(scratch: Path, count: int, memory: bool) -> None:
    """The worst case for the history: every image has a label."""
    path = scratch / f"{count}.fewshot"
    with Project.create(path, encoder=None, keep_backups=False) as project:
        paths = [scratch / f"site {n // 1000}" / f"{n % 1000}.jpg" for n in range(count)]
        array = np.random.default_rng(0).standard_normal((count, 16), np.float32)
        adding = seconds(lambda: project.add_embeddings(paths, array))
        for number in range(20):
            project.decide(
                Decision(Verb.NAME, np.arange(1 + number, count + 1, 20), f"class {number}")
            )
        paths.clear()
    opening = seconds(lambda: Project.open(path).close())
    with Project.open(path, keep_backups=False) as project:

        def shown(edit: Callable[[], object]) -> float:
            return seconds(lambda: (edit(), project.store.catalog), time.perf_counter)

        labels = [
            shown(lambda n=n: project.decide(Decision(Verb.NAME, [n], "class 0")))
            for n in range(1, 41)
        ]
        undo = statistics.median(shown(project.undo) for _ in range(10))
        label = statistics.median(labels)
        print(
            f"{count:,} images: add_embeddings {adding:.1f} s, open {opening:.2f} s, label "
            f"{1000 * label:.1f} ms (slowest of 40: {1000 * max(labels):.1f}; "
            f"{label / plain_commit(scratch):.1f} plain commits), undo {1000 * undo:.0f} ms, "
            f"backup {seconds(lambda: backups.make(project.store.database)):.1f} s, "
            f"CSV export {seconds(lambda: project.export(scratch / f'{count}.csv')):.2f} s",
            flush=True,
        )
        if memory:
            peak = peak_megabytes(lambda: project.export(scratch / f"{count} again.csv"))
            print(f"  the export's peak memory: {peak:.0f} MB")


def files(scratch: Path, count: int, memory: bool) -> None:
    Image.new("RGB", (16, 16)).save(scratch / "one.jpg")
    picture, folder = (scratch / "one.jpg").read_bytes(), scratch / f"files {count}"
    for n in range(count):
        if n % 1000 == 0:
            (site := folder / f"site {n // 1000}").mkdir(parents=True)
        comment = b"\xff\xfe\x00\x0a%08d" % n  # So that no two files are the same.
        (site / f"{n}.jpg").write_bytes(picture[:2] + comment + picture[2:])
    with Project.create(scratch / f"files {count}.fewshot", "pixels") as project:
        scan = seconds(lambda: project.add_images(folder))
        assert project.store.catalog.present.sum() == count
        print(
            f"{count:,} files: scan {scan:.1f} s, rescan {seconds(project.rescan):.1f} s",
            flush=True,
        )
        if memory:
            print(f"  the rescan's peak memory: {peak_megabytes(project.rescan):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--files", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--memory", action="store_true", help="also trace memory, which is slow")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["FEWSHOT_STUDIO_DATA"] = name
        for count in options.images:
            vectors(Path(name), count, options.memory)
        for count in options.files:
            files(Path(name), count, options.memory)


if __name__ == "__main__":
    main()
