import re
from html.parser import HTMLParser

import pytest

from fewshot_studio.cli import run
from tests.support import write_class_folders, write_noise


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def compare(folder, out, *more):
    return run(["compare", str(folder), "--out", str(out), "--encoder", "pixels", *more])


def test_compare_writes_one_self_contained_page(tmp_path, capfd):
    folder, out = tmp_path / "images", tmp_path / "report.html"
    write_class_folders(folder, count=7)
    (folder / "red").rename(folder / "red & 'Röd'")
    (folder / "blue" / "broken.png").write_bytes(b"not a picture")
    assert compare(folder, out, "--episodes", "3") == 0
    printed = capfd.readouterr()
    assert "is the most accurate: 100.0%" in printed.out
    assert "broken.png" in printed.err
    text = out.read_text(encoding="utf-8")
    assert "21 images in 3 classes" in text
    assert "red &amp; &#x27;Röd&#x27;" in text
    assert re.findall("<h2>(.*?)</h2>", text)[:4] == [
        "Expressive power", "Consistency", "Uncertainty awareness", "Time and memory",
    ]  # fmt: skip
    tags = Tags(text).found
    assert sum(tag == "figure" for tag, _ in tags) == 10
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert {each["src"][:5] for _, each in tags if "src" in each} == {"data:"}

    assert compare(folder, out, "--episodes", "2", "--method", "knn") == 0
    assert "Not measured: auto," in out.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("folder", "out", "more", "cause"),
    [
        ("absent", "report.html", [], "absent"),
        ("images/red", "report.html", [], "no class folders"),
        ("images", "notes.txt", [], "is not a report"),
        ("images", "nowhere/report.html", [], "does not exist"),
        ("images", "images", [], "is a folder"),
        ("images", "report.html", ["--method", "magic"], "no method named 'magic'"),
        ("images", "report.html", ["--method", "maml"], "no weights"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(tmp_path, capfd, folder, out, more, cause):
    write_class_folders(tmp_path / "images")
    (tmp_path / "notes.txt").write_text("mine")
    assert compare(tmp_path / folder, tmp_path / out, *more) == 1
    [line] = capfd.readouterr().err.splitlines()
    assert cause in line
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not (tmp_path / "report.html").exists()


def test_repeated_frames_count_once(tmp_path):
    write_noise(tmp_path / "images", frames=4)
    assert compare(tmp_path / "images", tmp_path / "a.html", "--episodes=2", "--method=knn") == 0
    assert "10 images in 2 classes" in (tmp_path / "a.html").read_text(encoding="utf-8")
