"""Files as other tools write them."""

import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import ColumnError, ReadOptions, read
from tests.support import write_image


def read_json(tmp_path, document, **options):
    (tmp_path / "a.json").write_text(json.dumps(document))
    return read(tmp_path / "a.json", ReadOptions(**options))


def choice(*names, **more):
    return {"result": [{"type": "choices", "value": {"choices": list(names)}}], **more}


def test_label_studio_export(tmp_path):
    tasks = [
        {"annotations": [choice("deer", was_cancelled=True), choice("fox"), {"result": []}]},
        {"annotations": [choice("deer"), choice("fox", ground_truth=True)]},
        {"completions": [choice("fox")], "predictions": [17]},
        {"annotations": [], "predictions": [choice("owl")]},
        {"annotations": [choice("deer"), choice("fox")]},
        {"annotations": [], "predictions": [17]},
    ]
    image = {"image": "/data/upload/3/0a1b2c3d-a b.jpg"}
    rows = read_json(tmp_path, [{"data": image, **task} for task in tasks]).rows
    assert [row.label for row in rows if not row.problem] == ["fox", "fox", "fox", "owl", None]
    assert (rows[0].status, rows[3].status) == ("label", "suggestion")
    assert "disagree" in rows[4].problem


def test_a_suggestion_that_was_annotated_in_label_studio_is_a_label(tmp_path):
    data = {"image": "a.jpg", "label": "fox", "status": "suggestion", "sha256": ""}
    [row] = read_json(tmp_path, [{"data": data, "annotations": [choice("fox")]}]).rows
    assert row.status == "label"


def test_two_questions_in_label_studio_are_asked_about(tmp_path):
    result = [{"from_name": name, "value": {"choices": [name * 2]}} for name in "ab"]
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [{"result": result}]}]
    with pytest.raises(ColumnError, match="“a”, “b”"):
        read_json(tmp_path, tasks)
    [row] = read_json(tmp_path, tasks, label_column="b").rows
    assert (row.label, row.fields) == ("bb", {"a": "aa"})


def test_fiftyone_values(tmp_path):
    image = write_image(tmp_path / "data/site/a.b.png")
    guess = {"label": 0, "confidence": 0.9, "attributes": {"status": "predicted"}}
    labels = {"site/a.b": 1, "b": guess, "c": None, "d": "owl", "e": [0], "f": -1, "g": [0, 1]}
    labels["h"] = "1"
    rows = read_json(tmp_path, {"classes": ["deer", "fox"], "labels": labels}, tags=False).rows
    assert [row.label for row in rows] == ["fox", "deer", None, "owl", "deer", None, None, None]
    assert (rows[0].name, rows[1].status) == (str(image), "suggestion")
    assert [bool(row.problem) for row in rows[4:]] == [False, True, False, True]
    assert rows[6].tags == {"deer": True, "fox": True}


def test_cvat_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr(
            "annotations.xml",
            """<annotations><image id="0" name="a.jpg"><tag label="fox" source="manual"/></image>
            <image id="1" name="b.jpg"><tag label="owl" source="auto"/></image>
            <image id="2" name="c.jpg"><box label="owl"/></image></annotations>""",
        )
    manual, auto, box = read(tmp_path / "task.zip").rows
    assert (manual.label, manual.status, auto.status) == ("fox", "label", "suggestion")
    assert "no tag" in box.problem


def test_xml_entities_are_refused(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>')
    with pytest.raises(InputError, match="entities"):
        read(tmp_path / "a.xml")


def test_hugging_face_splits(tmp_path):
    write_image(tmp_path / "train/1.png")
    write_image(tmp_path / "test/1.png")
    (tmp_path / "train/metadata.jsonl").write_text('{"file_name": "1.png", "label": 0}\n{oops\n')
    (tmp_path / "test/metadata.csv").write_text("file_name,label\n1.png,007\n")
    test, train, bad = read(tmp_path).rows
    assert [(r.name, r.label) for r in (test, train)] == [
        (str(tmp_path / "test/1.png"), "007"),
        (str(tmp_path / "train/1.png"), "0"),
    ]
    assert (bad.where, bool(bad.problem)) == ("train/metadata.jsonl, line 2", True)


def test_megadetector_boxes_become_crops(tmp_path):
    boxes = [
        {"conf": 0.9, "bbox": [0.5, -0.01, 0.6, 0.26], "classifications": [["3", 0.8]]},
        {"category": "2", "conf": 0.1, "bbox": [0, 0, 0.5, 0.5]},
        {"conf": 0.9, "bbox": [10, 20, 300, 400]},
    ]
    images = [
        {"file": "cam\\1.jpg", "detections": boxes},
        {"file": "2.jpg", "detections": []},
        {"file": "3.jpg", "detections": None, "failure": "image access"},
    ]
    document = {"images": images, "classification_categories": {"3": "fox"}}
    labels = read_json(tmp_path, document)
    crop, in_pixels, failed = labels.rows
    assert (crop.crop, crop.label, crop.status) == ((0.5, 0, 0.5, 0.25), "fox", "suggestion")
    assert "from 0 to 1" in in_pixels.problem
    assert "image access" in failed.problem
    assert len(labels.notes) == 2
    weak = read_json(tmp_path, document, min_confidence=0.05).rows[1]
    assert (weak.label, weak.status, weak.fields) == (
        "person",
        "suggestion",
        {"detected": "person"},
    )


KEYS = (
    "data image annotations predictions result value choices labels classes label attributes "
    "images file detections bbox conf classifications status confidence"
)
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["a.jpg", "", True]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=12,
)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(ANY_JSON)
def test_any_value_in_a_known_format_gives_rows_not_a_crash(tmp_path, value):
    sound = {"file": "a.jpg", "detections": [{"bbox": [0, 0, 1, 1]}, value]}
    for document in (
        [value, {"data": {"image": "a.jpg"}, "annotations": value}],
        {"images": [{"file_name": "a.jpg"}, value], "annotations": value, "categories": value},
        {"predictions": [{"filepath": "a.jpg", "detections": value}, value]},
        {"classes": ["fox", value], "labels": {"a": value, "b": 1}},
        {"images": [sound, value], "info": value},
    ):
        with suppress(ColumnError):
            assert read_json(tmp_path, document).rows
