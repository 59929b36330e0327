"""The exported file, run by ONNX Runtime alone, beside the studio."""

import json
import zipfile
from itertools import islice

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from fewshot_studio import Project, StudioError, cli
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.methods import METHODS
from fewshot_studio.portable.heads import head_of
from fewshot_studio.project.library import sample
from tests.support import clusters, shared, write_class_folders, write_mixed_folder

onnxruntime.disable_telemetry_events()


def differences(project, file):
    """For each unlabelled image, the largest difference in a class's probability."""
    session = onnxruntime.InferenceSession(file)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    found = []
    for path in project.suggestions():
        [theirs] = session.run(None, {"image": np.asarray(Image.open(path).convert("RGB"))})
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
