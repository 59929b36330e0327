import re
import shutil
import zipfile

import numpy as np
import pytest

from fewshot_studio import FewShotClassifier
from fewshot_studio.cli import run
from fewshot_studio.exchange import examples_in
from fewshot_studio.methods import LEARNERS, create_method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training import evaluation
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.evaluation import draw_episodes, evaluate
from tests.support import clusters, shared, write_class_folders, write_noise
from tests.training.tiny import write_tints


@pytest.fixture
def colours(tmp_path):
    write_class_folders(tmp_path / "colours", count=4)
    return tmp_path / "colours"


def test_each_method_and_size_gets_a_line_and_a_broken_file_is_named_once(colours, capsys):
    (colours / "red" / "broken.png").write_bytes(b"not an image")
    options = "--encoder pixels --method knn --method logistic --shots 1 --shots 3 --episodes 5"
    assert run(["evaluate", str(colours), *options.split()]) == 0
    printed = capsys.readouterr()
    assert [line.split() for line in printed.out.splitlines()] == [
        [method, "3-way", shots, "100.0", "±", "0.0"]
        for method in ("knn", "logistic")
        for shots in ("1-shot", "3-shot")
    ]
    assert printed.err.count("broken.png") == 1


def test_splits_are_not_taken_for_classes(tmp_path, capsys):
    for seed, split in enumerate(("train", "val")):
        write_class_folders(tmp_path / split, seed=10 * seed)
    assert run(["evaluate", str(tmp_path), "--encoder=pixels", "--method=KNN", "--episodes=2"]) == 0
    assert capsys.readouterr().out.split() == ["knn", "3-way", "1-shot", "100.0", "±", "0.0"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ways 4", "need 4 classes"),
        ("--shots 4", "at least 5 images"),
        ("--method maml", "Meta-train it"),
        ("--method nearest", "no method named"),
        ("--classes classes.txt", "'purple', which is no folder"),
        ("--classes absent.txt", "absent.txt"),
    ],
)
def test_mistakes_get_one_line(colours, options, cause, capsys, monkeypatch):
    monkeypatch.chdir(colours)
    (colours / "classes.txt").write_text("red\r\n\r\npurple\r\n")
    assert run(["evaluate", str(colours), "--encoder", "pixels", *options.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_meaningless_labels_score_chance_within_the_interval():
    vectors, classes = clusters(4, 200)
    data = Labelled(vectors, np.random.default_rng(0).permutation(classes))
    score = evaluate(
        create_method("prototypical"), Pool(vectors), draw_episodes(data, 4, 1, 5, 200)
    )
    assert 0.005 < score.interval < 0.03
    assert score.accuracy == pytest.approx(0.25, abs=2 * score.interval)


def test_every_shipped_conv4_tells_unseen_characters_apart(tmp_path, capsys):
    with zipfile.ZipFile(shared("data/omniglot.zip")) as archive:
        wanted = [
            name for name in archive.namelist() if name.startswith("omniglot/ULOG/character0")
        ]
        archive.extractall(tmp_path, wanted)
    methods = [f"--method={name}" for name in LEARNERS]
    folder = str(tmp_path / "omniglot" / "ULOG")
    assert run(["evaluate", folder, "--encoder=conv4-omniglot", "--episodes=10", *methods]) == 0
    scores = [float(score) for score in re.findall(r"([\d.]+) ±", capsys.readouterr().out)]
    assert len(scores) == len(LEARNERS) and min(scores) > 75


def test_a_repeated_frame_does_not_test_itself(tmp_path, capsys):
    write_noise(tmp_path, frames=8, classes=5)
    assert run(["evaluate", str(tmp_path), "--encoder=pixels", "--shots=4", "--method=knn"]) == 0
    printed = capsys.readouterr()
    assert float(printed.out.split()[3]) < 35  # Chance is 20.
    assert "repeats of others: 175 images" in printed.err


def test_a_list_of_classes_may_be_in_any_unicode(colours, capsys):
    (listing := colours / "classes.txt").write_text("red\r\nblue\r\n", "utf-16")
    options = "--encoder=pixels", "--episodes=2", f"--classes={listing}"
    assert run(["evaluate", str(colours), *options]) == 0
    assert "2-way" in capsys.readouterr().out


def test_weights_that_are_not_there_are_refused(colours, capsys):
    assert run(["evaluate", str(colours), "--encoder=pixels", "--weights=absent"]) == 2
    assert "absent" in capsys.readouterr().err


def test_without_the_pool_a_score_is_the_classifiers(tmp_path, capsys):
    write_tints(tmp_path / "tints", classes=3, count=12, strength=12)
    data = evaluation.embed_classes(examples_in(tmp_path / "tints"), "pixels")
    model, right = FewShotClassifier("prototypical", None), []
    for each in draw_episodes(data, 3, 1, 5, 40):
        model.fit(data.inputs[each.support], each.classes)
        right.append(model.score(data.inputs[each.query], each.truth))
    options = ["--encoder", "pixels", "--method", "prototypical", "--episodes", "40", "--repeats"]
    for flag in ("--pool", "--no-pool"):
        assert run(["evaluate", str(tmp_path / "tints"), *options, flag]) == 0
        assert (f" {100 * np.mean(right):.1f} " in capsys.readouterr().out) == (flag != "--pool")


def test_pictures_in_two_classes_and_small_classes_are_reported(tmp_path, capsys):
    write_tints(tmp_path / "tints", classes=2, count=4)
    shutil.copytree(tmp_path / "tints/tint 0", tmp_path / "tints/train")
    assert run(["evaluate", str(tmp_path / "tints"), "--encoder", "pixels", "--repeats"]) == 0
    said = capsys.readouterr().err
    assert "which lowers the scores: 8 images" in said
    assert "3 classes with 12 images. Classes with fewer than 5 queries: 3." in said
