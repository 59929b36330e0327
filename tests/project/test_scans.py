"""Class folders that are read again, and the order in which a large drop is read."""

import pytest

from fewshot_studio import Project
from fewshot_studio.encoders.machines import Machine
from fewshot_studio.errors import Cancelled
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.library import scans
from tests.support import write_class_folders, write_image


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        yield project


@pytest.fixture(params=["scanned", "imported"])
def examples(request, project, tmp_path):
    """Plain class folders are scanned. With a table beside them, they are read as an import is."""
    write_class_folders(tmp_path / "examples", count=3)
    if request.param == "imported":
        (tmp_path / "examples/sites.csv").write_text("file,site\ngreen/1.png,north\n")
    project.add_examples(tmp_path / "examples")
    return tmp_path / "examples"


def test_adding_examples_again_leaves_later_decisions_standing(project, examples):
    project.label({examples / "red/0.png": "blue", examples / "red/1.png": None})
    project.mark_no_class(examples / "blue/0.png")
    project.remove_images(examples / "green/0.png")
    before = project.labels(), project.images()
    project.add_examples(examples)
    scans.add_new(project.store, [examples], ignore_progress)
    assert (project.labels(), project.images()) == before
    assert project.undo() == "Remove 1 image"


@pytest.mark.parametrize(
    ("change", "became"),
    [
        (lambda project: project.rename_class("red", "rose"), "rose"),
        (lambda project: project.merge_class("red", "blue"), "blue"),
        (lambda project: project.delete_class("red"), None),
    ],
)
def test_a_folder_follows_what_became_of_its_class(change, became, project, examples):
    project.label({examples / "red/0.png": "green"})
    change(project)
    labels, classes = project.labels(), project.classes()
    new = write_image(examples / "red/new.png", seed=9)
    project.add_examples(examples)
    assert project.classes() == classes
    assert project.labels() == labels | ({new: became} if became else {})


def test_another_folder_with_a_former_class_name_is_a_new_class(project, examples, tmp_path):
    project.rename_class("red", "rose")
    project.add_examples((new := write_image(tmp_path / "more/red/0.png", seed=9)).parents[1])
    assert project.labels()[new] == "red"


def test_an_example_that_is_moved_to_another_class_folder_takes_that_class(project, examples):
    moved = (examples / "red/0.png").rename(examples / "blue/was red.png")
    project.add_examples(examples)
    assert (project.labels()[moved], len(project.images())) == ("blue", 9)
    moved = moved.rename(examples / "red/0.png")
    project.add_examples(examples)
    assert project.labels()[moved] == "red"


def test_adding_examples_again_leaves_an_imported_correction(project, examples, tmp_path):
    (tmp_path / "fix.csv").write_text(f"path,label\n{examples / 'red/0.png'},blue\n")
    project.import_labels(tmp_path / "fix.csv")
    project.add_examples(examples)
    assert project.labels()[examples / "red/0.png"] == "blue"


def test_a_person_who_adds_images_with_a_class_overrules_all_before(project, examples):
    project.remove_images(examples / "red/0.png")
    project.add_images(examples / "red", label="blue")
    assert [project.labels()[path] for path in examples.glob("red/*")] == ["blue"] * 3


def test_a_large_drop_reads_on_once_its_sample_is_embedded(project, tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "_SAMPLE", 4)
    monkeypatch.setattr(scans, "_ENOUGH", 4)
    for n in range(20):
        write_image(tmp_path / f"in/{n:02}.png", seed=n, size=(4, 4))
    done = []

    def embed_late(progress):
        done.append(progress.done)
        if len(done) == 3:
            project.embedder.embed(ignore_progress)

    scans.enqueue(project.store, [(tmp_path / "in", None)])
    scans.run_queued(project.store, embed_late, patience=60)
    assert done[:4] == [4, 4, 4, 20]


def test_a_large_drop_starts_with_a_sample_of_all_its_folders(project, tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "_SAMPLE", 8)
    paths = [
        write_image(tmp_path / f"in/{n // 40}/{n:03}.png", seed=n, size=(4, 4)) for n in range(160)
    ]
    scans.enqueue(project.store, [(tmp_path / "in", None)])
    scans.run_queued(project.store, ignore_progress)
    assert (sorted(project.images()[:8]), sorted(project.images())) == (paths[::20], paths)
    assert project.images()[:8] != paths[::20]

    def stop(progress):
        if progress.stage == "Embedding" and progress.done:
            raise Cancelled

    machine = Machine()
    machine.least_round = 8
    with pytest.raises(Cancelled):
        project.embedder.embed(stop, machine)
    assert sorted(project.embeddings()[0]) == paths[::20]
