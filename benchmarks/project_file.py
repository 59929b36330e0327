"""How the project file's own work grows with its images, against plain SQLite."""

import argparse
import os
import sqlite3
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_studio import Project
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.store.database import chunks

WIDTH = 384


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


def plain_load(path: Path, count: int) -> None:
    """The peer for loading vectors: a row at a time, straight into an array."""
    with closing(sqlite3.connect(path)) as plain:
        array = np.empty((count, WIDTH), np.float32)
        for content, vector in plain.execute("SELECT content_id, vector FROM embeddings"):
            array[content - 1] = np.frombuffer(vector, "<f4")


def fill(path: Path, count: int) -> None:
    """A project of `count` vectors, with a label on one in a hundred."""
    rng = np.random.default_rng(0)
    with Project.create(path, encoder=None, keep_backups=False) as project:
        for ids in chunks(range(count), 50_000):
            paths = [path.parent / f"site {n // 1000}" / f"{n % 1000}.jpg" for n in ids]
            project.add_embeddings(paths, rng.random((len(ids), WIDTH), np.float32))
        for number in range(20):
            project.decide(Decision(Verb.NAME, np.arange(1 + number, count, 2000), f"{number}"))


def vectors(path: Path) -> None:
    project = Project.open(path)
    opening = seconds(lambda: Project.open(path).close())
    ids = np.flatnonzero(project.store.catalog.present)
    loading = seconds(lambda: project.embedder.load(np.flatnonzero(project.embedder.embedded())))
    peer = seconds(lambda: plain_load(path, len(ids)))
    print(
        f"{len(ids):,} images: open {opening:.2f} s, load the vectors {loading:.2f} s "
        f"({peer / loading:.1f} times as fast as row by row)"
    )
    with closing(sqlite3.connect(path.with_suffix(".db"), isolation_level=None)) as plain:
        plain.execute("PRAGMA synchronous = EXTRA")
        plain.execute("CREATE TABLE IF NOT EXISTS labels (image, class)")

        def label(image: int) -> object:
            project.decide(Decision(Verb.NAME, [image], f"{time.time_ns() % 20}"))
            return project.store.catalog

        commit = partial(plain.execute, "INSERT INTO labels VALUES (1, 1)")
        pairs = [(partial(label, image), commit) for image in range(1, 301)]
        times = [[1000 * seconds(work, time.perf_counter) for work in pair] for pair in pairs]
    for share in (50, 99):
        ours, theirs = np.percentile(times, share, axis=0)
        print(f"  {share} labels in 100 take {ours:.1f} ms at most; plain commits {theirs:.1f} ms")
    first = seconds(project.close)
    project = Project.open(path)
    project.undo()
    print(
        f"  close with the day's first backup {first:.2f} s, later {seconds(project.close):.2f} s"
    )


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
    parser.add_argument("--images", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--files", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--memory", action="store_true", help="also trace memory, which is slow")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["FEWSHOT_STUDIO_DATA"] = name
        for count in options.images:
            fill(path := Path(name, f"{count}.fewshot"), count)
            vectors(path)
        for count in options.files:
            files(Path(name), count, options.memory)


if __name__ == "__main__":
    main()
