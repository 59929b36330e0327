import os
import shlex

import pytest

from fewshot_studio import cli
from fewshot_studio.errors import InputError
from tests.collection.support import card


@pytest.fixture
def run(project, tmp_path, capsys, monkeypatch):
    foxes = card(tmp_path / "traps" / "north", [0, 1, 900, 2000])
    hares = card(tmp_path / "traps" / "south", [0, 50_000, 60_000], colour="blue")
    project.add_images(tmp_path / "traps")
    project.embed()
    project.label({foxes[0]: "fox", hares[0]: "hare"})
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        name, *rest = shlex.split(line)
        assert cli.run([name, "p.fewshot", *rest]) == status
        return "".join(capsys.readouterr())

    return run


def test_units_notes_and_counts(run, tmp_path):
    assert "7 images in 6 units" in run("units --gap 60")
    said = run("note traps/north/IMG_2.jpg 'two cubs' --count 2 --unit")
    assert "taken: 2024-05-01 04:00:01" in said
    assert "count: 2\nnote: two cubs" in said
    assert run("find cubs").split() == [str(tmp_path / f"traps/north/IMG_{n}.jpg") for n in (1, 2)]
    assert run("counts --by folder2 --plot counts.svg").splitlines() == [
        "folder2,class,units,images,count,unchecked",
        "north,fox,3,4,4,2",
        "south,hare,3,3,3,2",
    ]
    assert run("counts --by folder2 --by date").splitlines()[:2] == [
        "folder2,date,class,units,images,count,unchecked",
        "north,2024-05-01,fox,3,4,4,2",
    ]
    assert ">north<" in (tmp_path / "counts.svg").read_text()
    assert "already exists" in run("counts --plot counts.svg", 1)
    assert "no field named 'sight'" in run("units --by sight", 1)
    assert "each decided on its own" in run("units --off")
    assert "Undone: Remove units" in run("undo")
    assert "6 units" in run("units")


def test_a_value_with_a_space_is_found_though_the_shell_took_its_quotes(run):
    run("tag 'good view' traps/north/IMG_2.jpg")
    for search in ('tag:"good view"', """'tag:"good view" folder2:north'"""):
        assert run(f"find {search}").count(".jpg") == 1


def test_counts_tell_of_the_images_that_they_leave_out(run, project, tmp_path):
    project.add_images(card(tmp_path / "traps" / "east", [0, 900]))
    assert "without a suggestion: 2 images" in run("counts")


def test_a_search_finds_accents_however_they_are_spelt(run, project, tmp_path):
    project.label(dict.fromkeys(card(tmp_path / "Gru\u0308nau", [0]), "h\xe9ron"))
    for query in ("gr\xfcnau", "folder:Gr\xfcnau", "class:he\u0301ron"):
        assert run(f"find {query}") == str(tmp_path / "Gru\u0308nau/IMG_1.jpg") + "\n"


def test_a_search_finds_a_text_that_spells_its_accents_both_ways(run, project, tmp_path):
    [path] = card(tmp_path / "traps" / "Gr\xfcnau", [0])
    project.label({(path := path.rename(path.with_name("he\u0301ron.jpg"))): "fox"})
    project.note(path, "\xe9te\u0301")
    for query in ("gr\xfcnau/h\xe9ron", "note:\xe9t\xe9", "e\u0301te\u0301"):
        assert run(f"find {query}") == f"{path}\n"
    assert str(path) in run("find 'not note:ete'")


def test_tags_and_splitting(run, project):
    run("tag red traps/north/IMG_1.jpg")
    run("tag red traps/south/IMG_1.jpg --no")
    assert ["north" in line for line in run("tag red").splitlines()] == [True] * 3 + [False] * 2
    project.merge_class("hare", "fox")
    first, second = run("split fox").split("Part 2")
    assert "south" not in first
    assert "north" not in second
    run("split fox red blue")
    assert [each.name for each in project.classes()] == ["red", "blue"]
    assert {path.parent.name: name for path, name in project.labels().items()} == {
        "north": "red", "south": "blue",
    }  # fmt: skip
    run("undo")
    assert set(project.labels().values()) == {"fox"}


def test_a_card_that_reuses_a_name_is_new_as_a_whole(run, tmp_path):
    card(tmp_path / "spare", [5000], colour="green")[0].replace(tmp_path / "traps/north/IMG_2.jpg")
    card(tmp_path / "traps" / "east", [0, 900], colour="blue")
    assert "3 new images" in run("whats-new")
    assert len(run("find is:new").splitlines()) == 3


def test_whats_new(run, tmp_path):
    assert "Nothing is new" in run("whats-new")
    card(tmp_path / "traps" / "east", [0, 900], colour="blue")
    (tmp_path / "traps" / "east" / "IMG_3.MP4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(99))
    assert "2 new images. Suggested: 2 hare. 1 video was not read." in run("whats-new")
    assert run("find is:new").count("east") == len(run("find is:new").splitlines()) == 2


def test_whats_new_names_what_it_cannot_read_for_as_long_as_that_lasts(run, tmp_path, monkeypatch):
    [upload] = card(tmp_path / "traps" / "east", [0])
    card(locked := tmp_path / "traps" / "west", [70_000])
    whole, scandir = upload.read_bytes(), os.scandir
    upload.write_bytes(whole[:-300])

    def guarded(path):
        if path == locked:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        said = run("whats-new")
    assert f"Skipped {upload}" in said
    assert f"Skipped {locked}" in said
    assert "No image is new. Files or folders that cannot be read: 2." in said
    upload.write_bytes(whole)
    assert (said := run("whats-new")).startswith("Found 2 new images")
    assert "cannot" not in said


def test_an_empty_argument_is_not_the_working_folder(run, project):
    with pytest.raises(InputError, match="empty"):
        project.add_images("")
    for line in ("embed ''", "sort '' --out a.csv", "export ''", "import-labels ''", "tag t ''"):
        assert "it is empty" in run(line, status=2)
    for call in (project.add_examples, project.export, project.import_labels, project.save_copy):
        with pytest.raises(InputError, match="A path is empty"):
            call("")


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(run, project, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    project.export("~/table.csv")
    project.save_copy("~/copy.fewshot")
    run("counts --plot=~/counts.svg")
    assert {"table.csv", "copy.fewshot", "counts.svg"} <= {each.name for each in home.iterdir()}
    assert not (tmp_path / "~").exists()
