import pytest

from fewshot_studio import Project, cli
from fewshot_studio.encoders.machines import Machine
from fewshot_studio.errors import EncoderUnavailableError
from tests.support import needs_links, write_class_folders, write_mixed_folder


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    write_mixed_folder(tmp_path / "photos", count=1)
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.add_images(tmp_path / "photos")
    (tmp_path / "a.csv").write_text("file,class\nred-0.png,fox\ngone.png,owl\n")
    monkeypatch.chdir(tmp_path)

    def run(command):
        return cli.run(command.split()), capsys.readouterr().err

    return run


def test_import_then_export(run, tmp_path):
    assert "1 matched, 1 missing" in run("import-labels p.fewshot a.csv --dry-run")[1]
    assert "Exported 0 images" in run("export p.fewshot none.csv --include labels")[1]
    status, said = run("import-labels p.fewshot a.csv")
    assert status == 0
    assert "Skipped line 3 (gone.png): No image has this name." in said
    said = run("export p.fewshot all.csv")[1]
    assert "Exported 3 images (1 labelled, 2 with no class)" in said
    assert "Not embedded, and so without a suggestion: 2 images." in said
    assert run("export p.fewshot out --format folders")[0] == 0
    assert [path.name for path in tmp_path.glob("out/*/*")] == ["red-0.png"]


@pytest.mark.parametrize(
    ("content", "command", "cause"),
    [
        (b"", "export p.fewshot b.csv", "already exists"),
        (b"", "export p.fewshot out --format pdf", "no format"),
        (b"", "export p.fewshot out --format folders", "no image has a class"),
        (b"", "export p.fewshot out.onnx --format folders", "no classifier"),
        (b"", "counts p.fewshot --plot a.png", ".svg"),
        (b"", "split p.fewshot fox a b --parts 3", "as many names"),
        (b"", "import-labels p.fewshot nothing.csv", "no file"),
        (b"", "import-labels q.fewshot a.csv", "embed q.fewshot"),
        (b"file,class\nred-0.png,f\xf6x\n", "import-labels p.fewshot b.csv", "--encoding"),
        (b"file,a,b\nred-0.png,1,2\n", "import-labels p.fewshot b.csv", "--label-column"),
        (b"file,class\ngone.png,fox\n", "import-labels p.fewshot b.csv", "gone.png"),
    ],
)
def test_a_mistake_gives_one_line_and_a_failing_status(content, command, cause, run, tmp_path):
    (tmp_path / "b.csv").write_bytes(content)
    status, said = run(command)
    assert (status, len(said.splitlines())) == (1, 1)
    assert cause in said


def test_embed_changes_the_encoder_and_the_method_together(run):
    with Project.open("p.fewshot") as project:
        project.set_model("conv4-omniglot", "leo")  # It has no weights for `pixels`.
    assert run("embed p.fewshot --encoder pixels --method auto")[0] == 0


def test_find_takes_several_words(run, capsys):
    assert cli.run(["find", "p.fewshot", "not", "red", "not", "blue"]) == 0
    [found] = capsys.readouterr().out.splitlines()
    assert found.endswith("green-0.png")


def test_an_encoder_that_cannot_be_loaded_is_not_kept(run, monkeypatch):
    def fail(*arguments):
        raise EncoderUnavailableError("There is no network.")

    monkeypatch.setattr(Machine, "load", fail)
    assert run("embed p.fewshot --encoder dinov2-base")[0] == 1
    with Project.open("p.fewshot") as project:
        assert project.encoder == "pixels"


@needs_links
def test_links_are_not_passed_off_as_copies_and_idle_options_are_named(run):
    run("import-labels p.fewshot a.csv")
    assert "here: --link, --val-share." in run("export p.fewshot b.csv --link --val-share 0.3")[1]
    for _ in range(2):
        status, said = run("export p.fewshot out --format folders --link")
        assert (status, "Ignored" in said) == (0, False)
    assert "holds links" in run("export p.fewshot out --format folders")[1]


def test_class_folders_are_not_imported_as_classes_when_tags_are_asked_for(run, tmp_path):
    write_class_folders(tmp_path / "quality")
    assert "not tags" in run("import-labels p.fewshot quality --tags")[1]
