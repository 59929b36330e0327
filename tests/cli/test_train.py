import csv
import re
import shutil
from functools import partial

import pytest

from fewshot_studio import Project, cli
from fewshot_studio.errors import Cancelled
from fewshot_studio.lab.gallery import from_folder
from fewshot_studio.training import runner
from tests.training.tiny import Watcher, without_conversion, write_dinov2, write_tints


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    without_conversion(monkeypatch)
    # No test here reads the accuracy, and measuring it well takes longer than their training.
    monkeypatch.setattr(runner, "MetaPlan", partial(runner.MetaPlan, validation_episodes=4))
    monkeypatch.chdir(tmp_path)
    write_dinov2(tmp_path / "tiny")
    write_tints(tmp_path / "classes", classes=4, count=5)
    write_tints(tmp_path / "images", classes=2, count=2, seed=1)


def run(line):
    return cli.run(line.split())


@pytest.mark.parametrize(
    ("training", "method"),
    [
        ("--encoder conv4 --method relation", "relation"),
        ("--encoder conv4 --method knn", "knn"),
        ("--encoder tiny --method maml", "maml"),
        ("--encoder tiny+pixels --method maml", "maml"),
        ("--encoder tiny", "auto"),
        ("--encoder tiny --fine-tune --flips all", "auto"),
        ("--encoder conv4-omniglot --fine-tune", "prototypical"),
    ],
)
def test_the_model_folder_serves_as_an_encoder(training, method, tmp_path, capsys):
    (tmp_path / "classes" / "tint 0" / "empty.png").touch()
    assert run(f"train classes {training} --episodes 2 --out model") == 0
    printed = capsys.readouterr()
    assert re.match(r"Before: [\d.]+%  After: [\d.]+%", printed.out)
    assert "empty.png" in printed.err
    assert run(f"sort classes images --encoder model --method {method} --out out.csv") == 0
    assert len(list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))) == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("images --encoder conv4 --out m", "at least 4 classes with 2 images"),
        ("images --encoder tiny --fine-tune --out m", "2 classes with 5 images"),
        ("absent --out m", "not a folder"),
        ("tiny --out m", "no class folders"),
        ("classes", "--out"),
        ("classes --method nope --out m", "no method"),
        ("classes --encoder pixels --out m", "no weights"),
        ("classes --episodes 0 --out m", "1 to"),
        ("classes --ways 50 --shots 20 --out m", "fit in memory"),
        ("classes --flips sideways --out m", "Flips"),
        ("classes --encoder conv4 --out tiny", "another kind of model"),
        ("classes --encoder tiny --out tiny", "starts from"),
        ("classes --out dinov2-small", "built-in"),
        ("classes --out tiny/config.json", "is a file"),
    ],
)
def test_mistakes_give_one_line(line, cause, tmp_path, capsys):
    assert run(f"train {line}") == 1
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not (tmp_path / "m").exists()


def test_a_model_folder_takes_more_methods_and_overwrites_none(tmp_path, capsys):
    assert run("train classes --encoder pixels --method maml --episodes 2 --out model") == 0
    assert run("train classes --encoder model --method leo --episodes 2 --out model") == 0
    assert run("sort classes images --encoder model --method leo --out out.csv") == 0
    assert run("train classes --encoder tiny --fine-tune --steps 1 --out tuned") == 0
    for again in ("--method maml --out model", "--fine-tune --out tuned"):
        capsys.readouterr()
        assert run(f"train classes --encoder tiny --steps 2 {again}") == 1
        assert "never overwritten" in capsys.readouterr().err


def test_a_projects_unfinished_run_is_resumed_and_adopted(tmp_path):
    with Project.create("p.fewshot", "tiny") as project:
        project.add_examples("classes")
        with pytest.raises(Cancelled):
            project.training.fine_tune(Watcher(stop=2), steps=4)
    assert run("train p.fewshot --fine-tune --steps 4 --adopt") == 0
    with Project.open("p.fewshot") as project:
        assert (project.encoder, len(project.training.runs())) == ("trained:1", 1)
        assert len(project.embeddings()[0]) == 20


@pytest.mark.parametrize("layout", ["folders", "tables"])
def test_a_data_sets_test_split_is_evaluated_and_never_trained_on(layout, tmp_path, capsys):
    for seed, split in enumerate(("train", "val", "test")):
        folder = tmp_path / "set" / (split if layout == "folders" else "images")
        truth = write_tints(folder, classes=4 + seed, count=5, seed=seed)
        if layout == "tables":
            rows = [f"{p.rename(folder / f'{n} {p.name}').name},{n}\n" for p, n in truth.items()]
            (tmp_path / f"set/{split}.csv").write_text("".join(["filename,label\n", *rows]))
    assert run("train set --encoder pixels --method matching --steps 2 --ways 9 --out model") == 0
    assert "fewer ways or shots than you asked for" in capsys.readouterr().out
    for option, images, learnt in (("", 30, 0), ("--split val", 25, 0), ("--split all", 75, 20)):
        assert run(f"evaluate set --encoder model --method matching --episodes 2 {option}") == 0
        said = capsys.readouterr().err
        assert f"with {images} images" in said
        assert re.findall(r"trained on (\d+)", said) == [str(learnt)] * bool(learnt)


def test_weights_bring_their_own_conv4(capsys):
    assert run("train classes --encoder conv4 --episodes 2 --out model") == 0
    scores = []
    for options in ("model", "conv4-omniglot --weights model", "conv4-omniglot"):
        capsys.readouterr()
        assert run(f"evaluate classes --method knn --episodes 50 --encoder {options}") == 0
        scores.append(capsys.readouterr().out)
    assert scores[0] == scores[1] != scores[2]


def test_embedding_again_follows_a_model_folder_that_was_replaced(tmp_path):
    with Project.create("p.fewshot", "tiny") as project:
        project.add_images("images")
        project.embed()
        before = project.embeddings()[1]
        shutil.rmtree("tiny")
        write_dinov2(tmp_path / "tiny", seed=1)
        project.embed()
        assert (project.embeddings()[1] != before).any()


def test_an_encoder_is_not_scored_unawares_on_the_files_that_it_learnt(tmp_path, capsys):
    assert run("train classes --encoder tiny --fine-tune --episodes 2 --out model") == 0
    shutil.copytree("classes", "copied")
    write_tints(tmp_path / "fresh", classes=4, count=5, seed=2)
    for folder, is_learnt in (("copied", True), ("fresh", False)):
        capsys.readouterr()
        assert run(f"evaluate {folder} --encoder model --queries 1 --episodes 2") == 0
        assert ("The model was trained on" in capsys.readouterr().err) == is_learnt
        assert from_folder(tmp_path / folder, str(tmp_path / "model")).is_flattered == is_learnt
        assert run(f"sort {folder} images --encoder model --out {folder}.csv") == 0
        assert ("trained on these examples" in capsys.readouterr().err) == is_learnt
    with Project.create(tmp_path / "p.fewshot", "model") as project:
        project.add_examples("fresh")
        assert len(project.training.learnt()) == 0
        project.add_examples("copied")
        learnt = project.store.files.paths(project.training.learnt())
        assert {path.parts[-3] for path in learnt} == {"copied"}
        assert 10 < len(learnt) < 20, "About one in five was held out"
