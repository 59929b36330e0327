"""Folders as people and data sets lay them out. The files need not be images to be read."""

import json

import pytest
from PIL import Image

from fewshot_studio.exchange import ColumnError, NoClassesError, ReadOptions, examples_in, read
from fewshot_studio.exchange.paths import PathIndex
from tests.support import write_image


def lay_out(folder, paths, files=None):
    for name in paths.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def classes(folder, label_column=None):
    found = examples_in(folder, label_column)
    return {path.stem: name for name, paths in found.items() for path in paths}


def sidecar(*keywords):
    items = "".join(f"<r:li>{keyword}</r:li>" for keyword in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<r:Description xmlns:lr="http://ns.adobe.com/lightroom/1.0/">'
        f"<lr:hierarchicalSubject><r:Bag>{items}</r:Bag></lr:hierarchicalSubject>"
        "</r:Description></r:RDF></x:xmpmeta>"
    )


@pytest.mark.parametrize(
    "paths",
    [
        "owl/a.jpg wren/b.jpg cover.jpg",
        "owl/more/a.jpg wren/b.jpg",
        "owl/2023/a.jpg wren/2024-05-01/b.jpg",
        "owl/site1/a.jpg wren/site2/b.jpg",
        "train/owl/a.jpg valid/wren/b.jpg",
        "Training/owl/a.jpg Testing/wren/b.jpg",
        "train/owl/a.jpg train/wren/b.jpg test/x.jpg",
        "train/owl/a.jpg val/wren/b.jpg single_prediction/x.jpg",
        "birds/train_set/owl/a.jpg birds/test_set/wren/b.jpg",
        "birds_train/owl/a.jpg birds_test/wren/b.jpg",
        "seg_train/seg_train/owl/a.jpg seg_test/seg_test/wren/b.jpg seg_pred/seg_pred/x.jpg",
        "train/owl/images/a.jpg train/wren/images/b.jpg val/images/x.jpg",
        "owl/train/a.jpg wren/test/b.jpg",
        "download/images/owl/a.jpg download/images/wren/b.jpg docs/paper.pdf",
        "owl/a.jpg wren/b.jpg _unlabeled/x.jpg Unsorted/y.jpg",
        "train/owl/a.jpg train/wren/b.jpg test/unknown/x.jpg",
        "owl/a.jpg owl/old/a.jpg wren/b.jpg wren/old/b.jpg wren/new/b.jpg",
        "Cam01/owl/a.jpg Cam02/wren/b.jpg",
        "2023/Site_A/owl/a.jpg 2024/Site_B/wren/b.jpg",
    ],
)
def test_the_level_that_holds_the_classes_is_found(paths, tmp_path):
    assert classes(lay_out(tmp_path, paths)) == {"a": "owl", "b": "wren"}


@pytest.mark.parametrize("names", ["train bus", "flask test_tube", "train test car", "c0 c1", "7"])
def test_classes_that_sound_like_something_else_are_classes(names, tmp_path):
    lay_out(tmp_path, " ".join(f"{name}/{name}.jpg" for name in names.split()))
    assert classes(tmp_path) == {name: name for name in names.split()}
    assert list(read(tmp_path).class_folders) == sorted(names.split())


@pytest.mark.parametrize(
    ("paths", "level"),
    [
        ("ridge/owl/a.jpg ridge/wren/b.jpg marsh/owl/a.jpg marsh/wren/b.jpg", "level 2"),
        ("owl/day/a.jpg owl/night/a.jpg wren/day/b.jpg wren/night/b.jpg", "Level 1"),
        ("north/owl/a.jpg south/wren/b.jpg south/x.jpg", "level 2"),
        ("train/owl/a.jpg train/wren/b.jpg new/x.jpg", "level 2"),
    ],
)
def test_two_levels_that_fit_are_asked_about(paths, level, tmp_path):
    with pytest.raises(ColumnError, match=r"“level 1” \(.*“level 2” \(") as caught:
        read(lay_out(tmp_path, paths))
    assert caught.value.choices == ["level 1", "level 2", "none"]
    assert classes(tmp_path, level) == {"a": "owl", "b": "wren"}


@pytest.mark.parametrize(
    "paths",
    [
        "north/100MEDIA/a.jpg south/100MEDIA/b.jpg",
        "hill_1/2020/a.jpg hill_2/2020/b.jpg",
        "Site1/a.jpg Site_2/b.jpg",
        "images/a.jpg masks/a.png",
    ],
)
def test_places_and_dates_never_become_classes_unasked(paths, tmp_path):
    with pytest.raises(ColumnError):
        read(lay_out(tmp_path, paths))
    assert not any(row.label for row in read(tmp_path, ReadOptions(label_column="none")).rows)


@pytest.mark.parametrize("paths", ["a.jpg", "train/a.jpg test/b.jpg", "images/a.jpg"])
def test_a_folder_without_classes_says_so(paths, tmp_path):
    with pytest.raises(NoClassesError):
        read(lay_out(tmp_path, paths))


def labelme(name, flag):
    return json.dumps({"imagePath": f"..\\north\\{name}", "flags": {flag: True, "bat": False}})


@pytest.mark.parametrize(
    "files",
    [
        {"labels.csv": "id,Species\na,owl\nb,wren\n"},
        {"meta/train.txt": "file label\nnorth/a.jpg owl\nsouth/b.jpg wren\n"},
        {
            "north/_classes.csv": "filename, owl, wren\na.jpg, 1, 0\n",
            "south/_classes.csv": "filename, owl, wren\nb.jpg, 0, 1\n",
            "sample_submission.csv": "id,label\nx,owl\n",
        },
        {"north/a.jpg.xmp": sidecar("Species|Birds|owl"), "south/b.xmp": sidecar("Species|wren")},
        {
            "notes/a.json": labelme("a.jpg", "owl"),
            "notes/b.json": labelme("b.jpg", "wren").replace("north", "south"),
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_label_file_among_the_images_is_preferred_to_the_folders(files, tmp_path):
    lay_out(tmp_path, "north/a.jpg south/b.jpg south/x.jpg", files)
    assert classes(tmp_path) == {"a": "owl", "b": "wren"}


@pytest.mark.parametrize(
    "files",
    [
        {"sites.csv": "path,site\nowl/a.jpg,ridge\nwren/b.jpg,marsh\n"},
        {"tags.csv": "path,wet,dark\nowl/a.jpg,1,1\nwren/b.jpg,0,1\n"},
        {"train.txt": "owl/a.jpg 0\nwren/b.jpg 1\n"},
        {"model.csv": "path,prediction\nowl/a.jpg,owl\nwren/b.jpg,Wren\n"},
        {"some.csv": "path,label\nowl/a.jpg,owl\n"},
        {"wide.csv": "path,Art,Wetter\nowl/a.jpg,owl,nass\nwren/b.jpg,wren,nass\n"},
        {"result.csv": "path,label\n/elsewhere/1.jpg,bat\n"},
        {"LICENSE.txt": "owl/a.jpg CC-BY by Someone\n", "notes.txt": "Two birds.\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_other_tables_leave_class_folders_their_meaning(files, tmp_path):
    assert classes(lay_out(tmp_path, "owl/a.jpg wren/b.jpg", files)) == {"a": "owl", "b": "wren"}


def test_one_split_may_have_folders_and_another_a_table(tmp_path):
    lay_out(tmp_path, "train/owl/a.jpg train/wren/b.jpg test/c.jpg", {"t.csv": "id,label\nc,owl"})
    assert classes(tmp_path) == {"a": "owl", "b": "wren", "c": "owl"}


def test_a_table_corrects_numbered_class_folders(tmp_path):
    lay_out(tmp_path, "0/a.jpg 0/b.jpg 1/c.jpg", {"t.txt": "0/a.jpg 0\n0/b.jpg 1\n1/c.jpg 1"})
    assert classes(tmp_path) == {"a": "0", "b": "1", "c": "1"}


def test_a_table_and_folders_that_both_fit_are_asked_about(tmp_path):
    lay_out(tmp_path, "owl/a.jpg wren/b.jpg", {"t.csv": "path,Wetter\na.jpg,nass\nb.jpg,klar\n"})
    with pytest.raises(ColumnError, match=r"“Wetter”, “level 1” \(owl, wren\)"):
        read(tmp_path)
    assert classes(tmp_path, "Wetter") == {"a": "nass", "b": "klar"}
    assert classes(tmp_path, "level 1") == {"a": "owl", "b": "wren"}
    assert read(tmp_path, ReadOptions(label_column="level 1")).fields == ["Wetter"]


def test_keywords_within_the_photos_are_read(tmp_path):
    for name, species in (("a", "owl"), ("b", "wren")):
        packet = sidecar(f"Species|{species}", "Sex|female", "darktable|format|jpg").encode()
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.jpg", xmp=packet)
    assert classes(tmp_path) == {"a": "owl", "b": "wren"}
    assert read(tmp_path).fields == ["Sex"]


def test_masks_beside_the_splits_are_no_examples(tmp_path):
    lay_out(tmp_path, "train/good/a.png test/crack/b.png ground_truth/crack/b_mask.png")
    assert classes(tmp_path) == {"a": "good", "b": "crack"}


def test_a_detection_set_is_named_as_one(tmp_path):
    lay_out(tmp_path, "train/images/a.jpg", {"train/labels/a.txt": "0 0.5 0.5 0.2 0.2"})
    with pytest.raises(NoClassesError, match="YOLO"):
        read(tmp_path)


def test_a_labelme_file_that_cannot_be_read_is_named(tmp_path):
    files = {"north/a.json": labelme("a.jpg", "owl"), "north/b.json": labelme("b.jpg", "owl")[:-1]}
    notes = read(lay_out(tmp_path, "north/a.jpg north/b.jpg", files)).notes
    assert any(note.startswith("b.json was not read") for note in notes)


def test_the_images_are_indexed_once_however_many_tables_there_are(tmp_path, monkeypatch):
    made, make = [], PathIndex.__init__
    monkeypatch.setattr(PathIndex, "__init__", lambda *given: made.append(make(*given)))
    tables = {f"cam{n}/t.csv": f"file,label\n{n}.jpg,owl" for n in range(3)}
    lay_out(tmp_path, "cam0/0.jpg cam1/1.jpg cam2/2.jpg", tables)
    assert (len(classes(tmp_path)), len(made)) == (3, 1)


@pytest.mark.parametrize(
    ("folders", "trained", "tested"),
    [
        ("training/a validation/a evaluation/a", [0], [2]),
        ("train_test_split/train/a train_test_split/test/a", [0], [1]),
        ("trainval/a test/a", [0], [1]),
        ("train/train val/train train/bus val/bus", [0, 2], [1, 3]),
        ("bullet_train test_tube", [0, 1], [0, 1]),
        ("a a/test_run b b/dev_rig", [0, 1, 2, 3], [0, 1, 2, 3]),
    ],
)
def test_only_a_data_sets_own_splits_are_kept_apart(folders, trained, tested, tmp_path):
    for number, folder in enumerate(folders.split()):
        write_image(tmp_path / folder / f"{number}.png", seed=number)
    for split, wanted in (("train", trained), ("test", tested)):
        found = examples_in(tmp_path, split=split).values()
        assert sorted(int(path.stem) for paths in found for path in paths) == wanted


@pytest.mark.parametrize(
    ("column", "values", "count"),
    [
        ("site", ["Val Grande", "River Test"], 4),
        ("split", ["", "test"], 2),
        ("subset", ["train", "test"], 2),
    ],
)
def test_a_column_marks_a_split_but_a_site_does_not(column, values, count, tmp_path):
    rows = [f"file,label,{column}"]
    for n in range(4):
        write_image(tmp_path / f"train_images/{n}.png", seed=n)
        rows.append(f"train_images/{n}.png,c{n // 2},{values[n % 2]}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert sum(map(len, examples_in(tmp_path, split="train").values())) == count


def test_a_split_with_a_word_more_is_kept_apart(tmp_path):
    for n, folder in enumerate(("train_augmented/a", "train_augmented/b", "test/a", "test/b")):
        write_image(tmp_path / folder / f"{n}.png", seed=n)
    found = examples_in(tmp_path, "level 2", split="train").values()
    assert [path.stem for paths in found for path in paths] == ["0", "1"]


@pytest.mark.parametrize(
    ("name", "header", "values", "trained"),
    [
        ("germination_test", "split", ("train", "train", "test"), 4),
        ("labels", "site", ("AVO", "COR", "VAL"), 6),
        ("labels", "subset", ("train", "train", "val"), 4),
    ],
)
def test_only_a_column_of_splits_holds_images_out(name, header, values, trained, tmp_path):
    rows = [
        f"{write_image(tmp_path / f'{n}.png', seed=n).name},{'ab'[n % 2]},{values[n % 3]}"
        for n in range(6)
    ]
    (tmp_path / f"{name}.csv").write_text("\n".join([f"file,label,{header}", *rows]))
    assert sum(map(len, examples_in(tmp_path, split="train").values())) == trained
