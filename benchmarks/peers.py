"""Loads our exports in the tools that they are for, and compares what those read.

    python -m venv ../peers
    ../peers/bin/pip install datasets label-studio-sdk torchvision ultralytics fiftyone
    python -m benchmarks.peers ../peers/bin/python

The peers run in that interpreter, with their telemetry off and every connection refused.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from urllib.parse import unquote

CLASSES = [
    "007",
    "NA",
    "None",
    "train",
    "test_tube",
    "a/b",
    "../up",
    "CON",
    "Fox",
    "fox",
    "=1+1",
    "é <&>",
]
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "FIFTYONE_DO_NOT_TRACK": "1",
    "FIFTYONE_DISABLE_SERVICES": "1",
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
}
Found = list[tuple[str, str]]
"""The file that a peer opened, and the class that it gave it."""


def huggingface(out: Path) -> Found:
    import datasets

    loaded = datasets.load_dataset("imagefolder", data_dir=str(out))
    assert list(loaded) == ["train"]
    return [(row["image"].filename, row["label"]) for row in loaded["train"]]


def _by_manifest(out: Path, samples: list[tuple[str, int]], folders: list[str]) -> Found:
    """These peers know only the folder's name. The manifest gives the class that it stands for."""
    with (out / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = [(r["file"].lstrip("'"), r["label"].lstrip("'")) for r in csv.DictReader(file)]
    pairs = {(Path(name).parent.name, label) for name, label in rows}
    assert len(pairs) == len(dict(pairs)) == len(CLASSES)
    return [(path, dict(pairs)[folders[number]]) for path, number in samples]


def folders(out: Path) -> Found:
    from torchvision.datasets import ImageFolder

    loaded = ImageFolder(out)
    assert all(image.size for image, _ in loaded)
    return _by_manifest(out, loaded.samples, loaded.classes)


def ultralytics(out: Path) -> Found:
    from ultralytics.cfg import get_cfg
    from ultralytics.data import ClassificationDataset
    from ultralytics.data.utils import check_cls_dataset

    data = check_cls_dataset(out)
    splits = [ClassificationDataset(str(data[side]), get_cfg()) for side in ("train", "val")]
    assert all(len(split) for split in splits)
    samples = [sample[:2] for split in splits for sample in split.samples]
    return _by_manifest(out, samples, list(data["names"].values()))


def label_studio(out: Path) -> Found:
    from label_studio_sdk.label_interface import LabelInterface

    interface = LabelInterface((out / "config.xml").read_text(encoding="utf-8"))
    interface.validate()
    found = []
    for task in json.loads((out / "tasks.json").read_text()):
        [said] = task.get("annotations") or task["predictions"]
        check = (
            interface.validate_annotation
            if "annotations" in task
            else interface.validate_prediction
        )
        assert interface.validate_task({"data": task["data"]}) and check(said), task
        file = out / unquote(task["data"]["image"].partition("?d=")[2])
        found.append((str(file), *said["result"][0]["value"]["choices"]))
    wrong = {"result": [{**said["result"][0], "value": {"choices": ["no such class"]}}]}
    assert not interface.validate_annotation(wrong), "the peer's check cannot fail"
    return found


def fiftyone(out: Path) -> Found:
    from fiftyone.utils.data import FiftyOneImageClassificationDatasetImporter as Importer

    with Importer(dataset_dir=str(out)) as importer:
        return [(path, label.label) for path, _, label in importer]


PEERS = {
    "huggingface": ("datasets", huggingface),
    "folders": ("torchvision", folders),
    "ultralytics": ("ultralytics", ultralytics),
    "label-studio": ("label-studio-sdk", label_studio),
    "fiftyone": ("fiftyone", fiftyone),
}


def as_peer(format: str, out: Path) -> None:
    def refuse(event: str, _: object) -> None:
        if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
            raise OSError("The peers are run offline.")

    sys.addaudithook(refuse)
    package, load = PEERS[format]
    try:
        release = f"{package} {version(package)}"
    except PackageNotFoundError:
        return
    out.with_suffix(".found").write_text(json.dumps([release, load(out)]))


def exiftool(images: list[Path]) -> tuple[str, Found]:
    command = ["exiftool", "-json", "-api", "StructFormat=JSONQ", "-Subject", "-ExifToolVersion"]
    sidecars = [f"{image}.xmp" for image in images]
    rows = json.loads(subprocess.run([*command, *sidecars], capture_output=True, check=True).stdout)
    found = [(row["SourceFile"].removesuffix(".xmp"), str(row["Subject"])) for row in rows]
    return f"ExifTool {rows[0]['ExifToolVersion']}", found


def main() -> int:
    import numpy as np

    from fewshot_studio import Project
    from fewshot_studio.labelling.decisions import Decision, Verb
    from tests.support import clusters, write_image

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has the peers")
    parser.add_argument("--only", nargs="*", default=[*PEERS, "xmp"])
    options = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        vectors, truth = clusters(len(CLASSES), count=5, width=64)
        paths = [write_image(scratch / f"in/{n}/test_1.jpg", seed=n) for n in range(len(truth))]
        expected = sorted((p.read_bytes(), CLASSES[n]) for p, n in zip(paths, truth, strict=True))
        with Project.create(scratch / "p.fewshot", encoder=None, keep_backups=False) as project:
            project.add_embeddings(paths, vectors)
            project.label({paths[n]: CLASSES[truth[n]] for n in range(len(paths)) if n % 5 < 3})
            accepted = np.arange(4, len(paths) + 1, 5)
            project.decide(
                Decision(Verb.ACCEPT, accepted, shown=project.store.catalog.class_id[accepted - 1])
            )
            for format in options.only:
                project.export(scratch / format, format, include="suggestions")
        homes = dict.fromkeys(("HOME", "HF_HOME", "YOLO_CONFIG_DIR"), name)
        for format in options.only:
            result = scratch / f"{format}.found"
            if format != "xmp":
                command = [
                    options.python,
                    "-P",
                    __file__,
                    "--as-peer",
                    format,
                    str(scratch / format),
                ]
                subprocess.run(command, env=os.environ | OFFLINE | homes, check=True)
            elif shutil.which("exiftool"):
                result.write_text(json.dumps(exiftool(paths)))
            if not result.exists():
                print(f"{format}: its peer is not installed")
                continue
            release, found = json.loads(result.read_text())
            is_right = sorted((Path(path).read_bytes(), label) for path, label in found) == expected
            failures += not is_right
            verdict = "all with the right class" if is_right else "NOT AS EXPORTED"
            print(
                f"{format}: {release} read {len(found)} of {len(paths)} images, {verdict}",
                flush=True,
            )
    return int(failures > 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-peer"]:
        as_peer(sys.argv[2], Path(sys.argv[3]))
    else:
        sys.exit(main())
