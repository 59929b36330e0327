"""Reading images and tables, against Pillow and the csv module; and the order of review."""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import image_sets
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio import exchange
from fewshot_studio.exchange.doubt import doubts
from fewshot_studio.images import Source, load_image, probe


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def images(scratch: Path) -> None:
    small = list(image_sets.labelled("trash"))
    Image.open(small[0]).resize((4000, 3000)).save(scratch / "large.jpg", quality=92)
    for name, paths in (("small photos", small), ("12 megapixels", [scratch / "large.jpg"] * 20)):
        peer = seconds(lambda p=paths: all(Image.open(path).convert("RGB") for path in p))
        ours = seconds(lambda p=paths: all(load_image(Source(path), 224) for path in p))
        check = seconds(lambda p=paths: [probe(path) for path in p])
        print(
            f"{name}: loading takes {ours / peer:.2f} of Pillow's time, probing {check / peer:.2f}"
        )


def tables(scratch: Path, count: int) -> None:
    paths = [scratch / f"site {n // 1000}" / f"IMG_{n % 1000}.jpg" for n in range(count)]
    records = [exchange.Record(str(path), f"class {n % 20}") for n, path in enumerate(paths)]
    ours, theirs = scratch / f"ours-{count}.csv", scratch / f"theirs-{count}.csv"
    writing = seconds(lambda: exchange.write(records, ours))
    theirs.write_text("File;Class\n" + "".join(f"D:\\{p.parent.name}\\{p.name};a\n" for p in paths))
    with ours.open(newline="") as file:
        peer = seconds(lambda: list(csv.DictReader(file)))
    print(f"{count:,} rows: written in {writing:.1f} s; csv.DictReader reads them in {peer:.1f} s")
    for name, path in (("our CSV", ours), ("another machine's paths", theirs)):
        start = time.process_time()
        matches = exchange.match_rows(exchange.read(path), dict.fromkeys(paths))
        taken = time.process_time() - start
        assert [match.source.path for match in matches] == paths
        print(f"  {name}: read and matched in {taken:.1f} s, {taken / peer:.0f} times that")


def review() -> None:
    for name in image_sets.TEST_SETS:
        data = photo_vectors(name)
        vectors, (names, classes) = data.inputs, np.unique(data.classes, return_inverse=True)
        shares = []
        for seed in range(5):
            random = np.random.default_rng(seed)
            wrong = random.permutation(len(classes)) < len(classes) // 10
            given = (classes + wrong * random.integers(1, len(names), len(classes))) % len(names)
            shares.append(wrong[np.argsort(-doubts(vectors, given)[0])[: wrong.sum()]].mean())
        print(f"{name}: the first tenth reviewed holds {np.mean(shares):.0%} of the wrong labels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--review", action="store_true", help="also embed the five test sets")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        images(Path(scratch))
        for count in options.rows:
            tables(Path(scratch), count)
        if options.review:
            review()


if __name__ == "__main__":
    main()
