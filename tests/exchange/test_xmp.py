from xml.etree import ElementTree

from fewshot_studio.exchange import ReadOptions, Record, WriteOptions, read, write
from tests.support import write_image

THEIRS = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description r:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
<dc:subject><r:Bag><r:li>Oslo</r:li><r:li>deer</r:li></r:Bag></dc:subject>
<lr:hierarchicalSubject><r:Bag><r:li>Places|Oslo</r:li></r:Bag></lr:hierarchicalSubject>
</r:Description></r:RDF></x:xmpmeta><?xpacket end="w"?>"""


def keywords(sidecar, name):
    return [item.text for item in ElementTree.parse(sidecar).findall(f".//{{*}}{name}//{{*}}li")]


def export(image, label, status="label", project="p"):
    records = [Record(str(image), label, status=status)]
    return write(records, image.parent / "report", "xmp", WriteOptions(project=project))


def test_a_new_sidecar_has_all_three_lists(tmp_path):
    export(write_image(tmp_path / "a.jpg"), "a/b & c", "accepted")
    sidecar = tmp_path / "a.jpg.xmp"
    assert keywords(sidecar, "subject") == ["a/b & c"]
    assert keywords(sidecar, "hierarchicalSubject") == ["Few-Shot Studio|accepted|a∕b & c"]
    assert keywords(sidecar, "TagsList") == ["Few-Shot Studio/accepted/a∕b & c"]


def test_merging_changes_only_our_own_keywords(tmp_path):
    image, sidecar = write_image(tmp_path / "a.jpg"), tmp_path / "a.xmp"
    sidecar.write_text(THEIRS)
    for label in ("deer", "fox", "owl"):
        export(image, label)
    assert keywords(sidecar, "subject") == ["Oslo", "deer", "owl"]
    assert keywords(sidecar, "hierarchicalSubject") == ["Places|Oslo", "Few-Shot Studio|label|owl"]
    assert keywords(sidecar, "TagsList") == ["Places/Oslo", "deer", "Few-Shot Studio/label/owl"]
    assert 'xmp:Rating="4"' in sidecar.read_text()
    assert (tmp_path / "report/before/a.xmp").read_text() == THEIRS
    assert not (tmp_path / "a.jpg.xmp").exists()


def test_two_projects_keep_each_others_keywords(tmp_path):
    image = write_image(tmp_path / "a.jpg")
    for project, label in (("animals", "fox"), ("weather", "snow"), ("animals", "owl")):
        export(image, label, project=project)
    assert sorted(keywords(tmp_path / "a.jpg.xmp", "subject")) == ["owl", "snow"]
    assert [row.label for row in read(tmp_path, ReadOptions(project="weather")).rows] == ["snow"]


def test_a_raw_and_jpeg_pair_keep_each_others_keywords(tmp_path):
    (raw := tmp_path / "a.nef").write_bytes(b"raw")
    export(raw, "fox")
    export(write_image(tmp_path / "a.jpg"), "owl")
    assert sorted(keywords(tmp_path / "a.xmp", "subject")) == ["fox", "owl"]
    assert {row.name[-3:]: row.label for row in read(tmp_path).rows} == {"nef": "fox", "jpg": "owl"}


def test_a_damaged_sidecar_is_left_alone_and_listed(tmp_path):
    records = [Record(str(write_image(tmp_path / f"{n}.jpg")), "fox") for n in "ab"]
    (tmp_path / "a.xmp").write_text(THEIRS[:200])
    report = write(records, tmp_path / "report", "xmp")
    assert (report.written, [path.name for path, _ in report.skipped]) == (1, ["a.jpg"])
    assert (tmp_path / "a.xmp").read_text() == THEIRS[:200]
