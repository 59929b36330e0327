"""Reading images and tables, against Pillow and the csv module."""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from benchmarks import image_sets
from fewshot_studio import exchange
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        images(Path(scratch))
        for count in options.rows:
            tables(Path(scratch), count)


if __name__ == "__main__":
    main()
