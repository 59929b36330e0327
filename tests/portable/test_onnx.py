"""The exported file, run by ONNX Runtime alone, beside the studio."""

import json
import shutil
import zipfile
from itertools import islice

import numpy as np
import onnxruntime
import pytest
import tifffile
import torch
from PIL import Image

from fewshot_studio import Project, StudioError, cli
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.images import Source, load_image, shared_scale
from fewshot_studio.methods import METHODS
from fewshot_studio.portable.heads import head_of
from fewshot_studio.portable.samples import Samples
from fewshot_studio.project.library import sample
from tests.support import clusters, shared, write_class_folders, write_mixed_folder


def differences(project, file, read=lambda path: np.asarray(Image.open(path).convert("RGB"))):
    """For each unlabelled image, the largest difference in a class's probability."""
    session = onnxruntime.InferenceSession(file)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    found = []
    for path in project.suggestions():
        [theirs] = session.run(None, {"image": read(path)})
        ours = project.assist.probabilities(path)
        found.append(np.abs(theirs - [ours[name] for name in classes]).max())
    return np.array(found)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_agrees_on_the_sample(method, tmp_path):
    digits = (each for each in sample.digits() if each[0] in ("one", "seven", "nine"))
    truth = {}
    for number, (name, image) in enumerate(islice(digits, 24)):
        image.save(path := tmp_path / f"{number}.png")
        truth[path] = name
    with Project.create(tmp_path / "a.fewshot", sample.ENCODER, method) as project:
        project.add_images(list(truth))
        project.label(dict(islice(truth.items(), 12)))
        report = project.export_classifier(tmp_path / "a.onnx")
        assert (report.agreement, report.compared) == (1, 24)
        assert differences(project, report.path).max() < 0.03
    assert b"site-packages" not in report.path.read_bytes()


def test_the_head_of_many_classes_gives_the_engines_probabilities():
    vectors, truth = clusters(classes=50, count=8, spread=1.5)
    codes = np.where(np.arange(400) % 8 < 3, truth, UNLABELLED)
    engine = Engine.of(vectors).with_labels(Labels(codes))
    theirs = head_of(engine)(torch.from_numpy(vectors), None).numpy()
    assert np.quantile(abs(theirs - engine.probabilities(np.arange(400))).max(axis=1), 0.95) < 1e-3


@pytest.mark.parametrize("names", [["red"], ["red", "green", "blue"]])
def test_joined_encoders_and_a_single_class_from_the_command_line(names, tmp_path, capsys):
    examples = write_class_folders(tmp_path / "examples")
    with Project.create(tmp_path / "a.fewshot", "pixels+conv4-omniglot") as project:
        project.add_images(list(write_mixed_folder(tmp_path / "images", 2)))
        with pytest.raises(StudioError, match="until a class has an example"):
            project.export_classifier(tmp_path / "a.onnx")
        project.label({path: name for path, name in examples.items() if name in names})
        command = ["export", str(project.path), str(tmp_path / "a.onnx"), "--format", "onnx"]
        assert cli.run(command) == 0
        assert "agrees with the studio on 100.0%" in capsys.readouterr().err
        assert differences(project, tmp_path / "a.onnx").max() < 0.1
        assert cli.run(command) == 1


def write_samples(folder, dtype, channels):
    """{path: class}. The classes differ in brightness, and some images are faint or have holes."""
    rng, truth = np.random.default_rng(0), {}
    for number in range(12):
        level, spread = (60, 140)[number % 2] * np.linspace(1, 1.3, channels), 1 + number
        samples = rng.normal(level, spread, (48, 50 + number, channels))
        samples = (samples if dtype == "uint8" else 20 * samples).astype(dtype)
        samples[0, number] = {"uint8": 255, "uint16": 60_000, "float32": np.nan}[dtype]
        kind = {"photometric": "rgb" if channels in (3, 5) else "minisblack"}
        kind |= {"extrasamples": [0, 0]} if channels == 5 else {}
        kind |= {"planarconfig": "contig"} if channels > 1 else {}
        tifffile.imwrite(path := folder / f"{number}.tif", samples.squeeze(), **kind)
        truth[path] = ("dim", "bright")[number % 2]
    return truth


def read_samples(path):
    return np.atleast_3d(tifffile.imread(path)).astype(np.float32)


@pytest.mark.parametrize("kind", [("uint16", 3), ("float32", 1), ("uint16", 11), ("uint8", 2)])
def test_samples_are_scaled_as_the_studio_shows_them(kind, tmp_path):
    paths = list(write_samples(tmp_path, *kind))
    scale = shared_scale([Source(path) for path in paths[:8]])
    for path in paths:
        theirs = Samples(scale)(torch.from_numpy(read_samples(path))).numpy()
        assert abs(theirs - load_image(Source(path, scale=scale))).max() <= 1


@pytest.mark.parametrize("kind", [("float32", 1), ("uint16", 4), ("uint16", 5)])
def test_deep_images_go_in_as_their_files_hold_them(kind, tmp_path):
    truth = write_samples(tmp_path, *kind)
    with Project.create(tmp_path / "a.fewshot", "pixels", "prototypical") as project:
        project.add_images(list(truth))
        project.label(dict(islice(truth.items(), 6)))
        file = project.export_classifier(tmp_path / "a.onnx").path
        found = differences(project, file, read_samples)
    assert len(found) == 6 and found.max() < 0.02


@pytest.mark.parametrize("gone", ["examples", "examples/red"])
def test_no_classifier_is_made_from_another_encoders_examples(gone, tmp_path, capsys):
    write_class_folders(tmp_path / "examples")
    write_mixed_folder(tmp_path / "images", 1)
    with Project.create(file := tmp_path / "a.fewshot", "pixels") as project:
        project.add_examples(tmp_path / "examples")
        project.embed()
        project.set_encoder("conv4-omniglot")
        shutil.rmtree(tmp_path / gone)
        with pytest.raises(StudioError, match="files are missing"):
            project.export_classifier(tmp_path / "a.onnx")
    assert cli.run(["sort", str(file), str(tmp_path / "images"), f"--out={tmp_path}/a.csv"]) == 1
    assert "files are missing" in capsys.readouterr().err


def test_the_default_encoder_agrees_on_real_photos(tmp_path, dinov2):
    with zipfile.ZipFile(shared("data/flowers.zip")) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))[::16]
        archive.extractall(tmp_path, names)
    with Project.create(tmp_path / "a.fewshot") as project:
        project.add_images(tmp_path / "flowers")
        project.label({path: path.parent.name for path in project.images()[::2]})
        found = differences(project, project.export_classifier(tmp_path / "a.onnx").path)
    assert len(found) == 25
    assert np.median(found) < 0.02
    assert found.max() < 0.2
