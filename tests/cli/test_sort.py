import csv
import hashlib
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from fewshot_studio import Project, cli
from fewshot_studio.cli import qt_libraries
from fewshot_studio.wording import percent
from tests.support import needs_links, write_class_folders, write_mixed_folder


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_class_folders(tmp_path / "examples")
    (tmp_path / "empty").mkdir()
    truth = write_mixed_folder(tmp_path / "images" / "deep")
    (tmp_path / "images" / "broken.jpg").write_text("no image")
    return {str(path): colour for path, colour in truth.items()}


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_sort_writes_a_row_for_each_image_and_names_skipped_files(tmp_path, truth):
    command = "-m fewshot_studio sort examples images --out result.csv --encoder pixels"
    result = subprocess.run([sys.executable, *command.split()], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
    assert "broken.jpg" in result.stderr
    rows = rows_of(tmp_path / "result.csv")
    assert list(rows[0])[:3] == ["path", "label", "confidence"]
    assert {row["path"]: row["label"] for row in rows} == truth
    assert all(1 / 3 < float(row["confidence"]) <= 1 for row in rows)


def test_a_wrong_suffix_is_refused_ahead_of_the_work(tmp_path, truth, capsys):
    command = "sort examples images --encoder pixels --project kept.fewshot --out"
    assert cli.run(f"{command} a.json".split()) and not (tmp_path / "kept.fewshot").exists()
    assert cli.run(f"{command} a.csv".split()) == 0
    assert cli.run(["sort", "kept.fewshot", "images", "--out", "b.json"])
    assert capsys.readouterr().err.count("writes no .json file") == 2
    assert not [*tmp_path.glob("*.json")]


def test_any_name_is_printed_whatever_the_systems_encoding(truth):
    with Project.create("a.fewshot", "pixels") as project:
        project.label({next(iter(truth)): "żubr"})
    command = [sys.executable, "-m", "fewshot_studio", "counts", "a.fewshot"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "żubr" in printed.decode()


def test_both_ways_to_sort_say_when_confidence_is_a_guess(tmp_path, truth, capsys):
    write_class_folders(tmp_path / "few", count=1)
    for command in ("few images --encoder pixels --project p.fewshot", "p.fewshot images"):
        assert cli.run(f"sort {command} --out {len(command)}.csv".split()) == 0
        assert "only a guess" in capsys.readouterr().err


def test_sort_counts_its_suggestions_and_says_how_many_are_likely_right(tmp_path, truth, capsys):
    said = []
    for command in ("examples images --encoder pixels --project p.fewshot", "p.fewshot images"):
        assert cli.run(f"sort {command} --out {len(command)}.csv".split()) == 0
        said.append(capsys.readouterr().err)
        [counts] = (line for line in said[-1].splitlines() if line.startswith("Suggested: "))
        assert all(f"{size} {name}" in counts for name, size in Counter(truth.values()).items())
    with Project.open("p.fewshot") as project:
        assert f"Likely {percent(project.assist.accuracy().low)} to " in said[0]


def test_a_renamed_example_folder_names_the_labels_that_it_leaves_behind(tmp_path, truth, capsys):
    command = "sort examples images --encoder pixels --project kept.fewshot --out"
    assert cli.run([*command.split(), "a.csv"]) == 0
    with Project.open("kept.fewshot") as project:
        project.label({next(path for path in truth if truth[path] == "red"): "red"})
    (tmp_path / "examples/red").rename(tmp_path / "examples/scarlet")
    assert cli.run([*command.split(), "b.csv"]) == 0
    assert "“red” are now “scarlet”, which leaves 1 label behind" in capsys.readouterr().err


def test_new_images_stream_past_a_saved_project(tmp_path, truth, capsys):
    first = "sort examples images --out first.csv --encoder pixels --project kept.fewshot"
    assert cli.run(first.split()) == 0
    new = {str(p): colour for p, colour in write_mixed_folder(tmp_path / "new", seed=7).items()}
    (tmp_path / "new" / "blue-9.png").write_text("no image")
    assert cli.run(["sort", "kept.fewshot", "new", "--out", "new.csv"]) == 0
    assert "blue-9.png" in capsys.readouterr().err
    assert {row["path"]: row["label"] for row in rows_of(tmp_path / "new.csv")} == new
    for row in rows_of(tmp_path / "new.csv"):
        assert row["sha256"] == hashlib.sha256(Path(row["path"]).read_bytes()).hexdigest()
    assert cli.run(["sort", "kept.fewshot", "new", "--out", "new.xlsx"]) == 0
    rows = openpyxl.load_workbook("new.xlsx").active.iter_rows(min_row=2, values_only=True)
    assert {row[0]: row[1] for row in rows} == new
    with Project.open("kept.fewshot") as project:
        assert len(project.images()) == 6 + len(truth)


@pytest.mark.parametrize("examples", ["examples", "download"])
def test_sorting_again_leaves_later_decisions_standing(examples, tmp_path, truth):
    write_class_folders(tmp_path / "download/train")
    command = f"sort {examples} images --encoder pixels --project p.fewshot --out".split()
    assert cli.run([*command, "first.csv"]) == 0
    with Project.open("p.fewshot") as project:
        project.label({next(iter(project.labels())): "teal"})
        project.rename_class("red", "rose")
        before = project.labels()
    assert cli.run([*command, "second.csv"]) == 0
    with Project.open("p.fewshot") as project:
        assert project.labels() == before
        assert "red" not in [each.name for each in project.classes()]


def test_an_unclear_folder_stops_with_the_choices_and_the_flag(tmp_path, truth, capsys):
    for site in ("ridge", "marsh"):
        write_class_folders(tmp_path / "survey" / site, count=1, seed=len(site) + ord(site[0]))
    command = ["sort", "survey", "images", "--encoder", "pixels", "--out", "a.csv"]
    assert cli.run(command) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "“level 2” (blue, green, red)" in line and "--label-column" in line
    assert cli.run([*command, "--label-column", "level 2"]) == 0
    assert {row["path"]: row["label"] for row in rows_of(tmp_path / "a.csv")} == truth


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("sort nowhere images --out a.csv", "nowhere does not exist"),
        ("sort empty images --out a.csv --project a.fewshot", "no class folders"),
        ("sort examples empty --out a.csv --encoder pixels", "no readable image in empty"),
        ("sort examples empty --out a.csv --project a.fewshot", "no readable image in empty"),
        ("sort examples examples/red --out a.csv --project a.fewshot", "Nothing is left to sort"),
        ("sort labels.csv images --out a.csv --encoder pixels", "folder that holds labels.csv"),
        ("sort no\x1b[2Jwhere images --out a.csv", r"no\x1b[2Jwhere"),
        ("sort examples images --out images/broken.jpg", "never overwritten"),
        ("sort examples images --out a.csv --method magic", "no method named 'magic'"),
        ("sort examples images --out a.csv --encoder magic", "no encoder named 'magic'"),
        ("sort examples images --out a.csv --encoder pixels --method maml --project a.p", "train"),
        ("sort images/broken.jpg images --out a.csv", "broken.jpg"),
        ("sort examples images", "--out"),
        ("embed a.fewshot", "a.fewshot"),
        ("embed a.fewshot images --method magic", "no method named 'magic'"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(tmp_path, truth, capsys, arguments, words):
    (tmp_path / "labels.csv").write_text("path,label\nexamples/red/0.png,red\n")
    assert cli.run(arguments.split()) != 0
    [line] = capsys.readouterr().err.splitlines()
    assert words in line
    assert not list(tmp_path.glob("a.*"))


def test_examples_may_lie_among_the_images(tmp_path, truth):
    assert cli.run(["sort", "examples", ".", "--out", "a.csv", "--encoder", "pixels"]) == 0
    rows = rows_of(tmp_path / "a.csv")
    assert {row["path"]: row["label"] for row in rows if row["status"] == "suggestion"} == truth


def test_a_warning_about_clocks_is_given_once_in_each_run(truth):
    command = "-m fewshot_studio sort examples images --encoder pixels --project p.fewshot --out"
    for rest in ("a.csv --gap 5", "b.csv"):
        words = [sys.executable, *f"{command} {rest}".split()]
        printed = subprocess.run(words, capture_output=True, text=True, check=True).stderr
        assert printed.count("No capture time") == 1


def test_ctrl_c_while_the_commands_load_is_no_crash(monkeypatch):
    monkeypatch.setattr(cli, "import_module", lambda _: signal.default_int_handler(0, None))
    assert cli.run(["sort"]) == 130


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_stopped_sort_leaves_nothing(tmp_path, truth, stop):
    script = f"""
import signal
from fewshot_studio.__main__ import main
from fewshot_studio.encoders.pixels import Pixels
signal.signal(signal.SIGINT, signal.default_int_handler)
Pixels.encode = lambda *_: signal.raise_signal(signal.{stop})
main()"""
    command = "sort examples images --out empty/a.csv --encoder pixels"
    scratch = os.environ | {"TMPDIR": str(tmp_path / "empty")}
    assert subprocess.call([sys.executable, "-c", script, *command.split()], env=scratch) == 130
    assert not list((tmp_path / "empty").iterdir())


@pytest.mark.parametrize(
    "command", ["sort examples images --out a.csv --project own", "embed own images"]
)
def test_a_project_of_own_vectors_takes_no_images(command, truth, capsys):
    with Project.create("own", None) as project:
        project.add_embeddings(["a.jpg"], [[1, 2]])
    assert cli.run(command.split()) == 1
    assert "your own vectors" in capsys.readouterr().err
    with Project.open("own") as project:
        assert (len(project.images()), project.labels()) == (1, {})


def test_embed_never_redoes_an_image_and_doctor_counts_them(truth, capsys):
    for expected in ("Embedded 15 images", "Embedded 0 images"):
        assert cli.run(["embed", "a.fewshot", "images", "--encoder", "pixels"]) == 0
        assert expected in capsys.readouterr().err
    assert cli.run(["doctor", "a.fewshot"]) == 0
    assert "15, 15 embedded" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems need no packages.")
def test_a_missing_qt_library_is_named_by_its_package(monkeypatch):
    monkeypatch.setitem(qt_libraries._ALWAYS, "libabsent.so.9", "libabsent9")
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert qt_libraries.window_problem().endswith("sudo apt install libabsent9")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always use Unicode")
def test_names_stay_whole_under_an_ascii_locale(truth, tmp_path):
    for old, new in (("red", "赤"), ("blue", "青")):
        (tmp_path / "examples" / old).rename(tmp_path / "examples" / new)
    with Project.create("p.fewshot", "pixels") as project:
        project.add_examples("examples")
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "fewshot_studio", "export", "p.fewshot", "größe"]
    subprocess.run([*command, "--format", "folders"], env=locale, check=True)
    assert {path.parent.name for path in Path("größe").glob("*/*")} == {"赤", "青", "green"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_class_folders_in_an_old_code_page_stay_apart(truth, tmp_path):
    for old, new in (("red", b"\xb9\xb7"), ("blue", b"\xd6\xed")):
        (tmp_path / "examples" / old).rename(tmp_path / "examples" / os.fsdecode(new))
    with Project.create("p.fewshot", "pixels") as project:
        project.add_examples("examples")
        assert set(project.labels().values()) == {r"\xb9\xb7", r"\xd6\xed", "green"}


@pytest.mark.parametrize(
    "how",
    [
        "folders",
        pytest.param("folders --link", marks=needs_links),
        "huggingface --include suggestions",
    ],
)
def test_exported_copies_are_sorted_only_when_they_are_asked_for(tmp_path, truth, how):
    for command in (
        "sort examples images --out first.csv --encoder pixels --project p.fewshot",
        f"export p.fewshot images/sorted --format {how}",
        "sort p.fewshot images --out past.csv",
        "sort p.fewshot images/sorted --out copies.csv",
    ):
        assert cli.run(command.split()) == 0
    assert {row["path"]: row["label"] for row in rows_of(tmp_path / "past.csv")} == truth
    assert len(rows_of(tmp_path / "copies.csv")) == len(truth) + 6


def test_an_example_whose_file_is_gone_is_not_called_skipped(tmp_path, truth, capsys):
    command = "sort examples images --encoder pixels --project p.fewshot --out"
    assert cli.run(f"{command} first.csv".split()) == 0
    shutil.rmtree(tmp_path / "examples/red")
    capsys.readouterr()
    assert cli.run(["embed", "p.fewshot"]) == 0
    said = capsys.readouterr().err
    assert "Still learnt from, though the file is missing: 2 examples" in said
    assert said.count("Skipped") == 1 and "Remove from project" in said


@pytest.mark.parametrize("transfer", [shutil.copy, shutil.move])
def test_an_example_that_left_its_folder_counts_only_once_it_is_back(transfer, tmp_path, truth):
    path = next(path for path, name in truth.items() if name != "red")
    outs = iter("abc")

    def sorted_as():
        command = "sort examples images --encoder pixels --project p.fewshot --out"
        out = tmp_path / f"{next(outs)}.csv"
        assert cli.run([*command.split(), str(out)]) == 0
        return [(row["label"], row["status"]) for row in rows_of(out) if row["path"] == path]

    transfer(path, wrong := tmp_path / "examples/red/wrong.png")
    sorted_as()
    shutil.move(wrong, path)
    assert sorted_as() == [(truth[path], "suggestion")]
    with Project.open(tmp_path / "p.fewshot") as project:
        assert wrong not in project.images()
    transfer(path, wrong)
    sorted_as()
    with Project.open(tmp_path / "p.fewshot") as project:
        assert project.labels()[wrong] == "red"


@pytest.mark.parametrize("name", ["Unsorted", "unlabelled", "to sort"])
def test_a_folder_that_gives_no_class_is_named(name, tmp_path, truth, caplog, capsys):
    (tmp_path / "examples/red").rename(tmp_path / "examples" / name)
    command = "sort examples images --encoder pixels --project p.fewshot --out a.csv"
    assert cli.run(command.split()) == 0
    assert caplog.text.count(words := f"The folder “{name}” gives no class") == 1
    capsys.readouterr()
    assert cli.run(["import-labels", "p.fewshot", "examples"]) == 0
    assert words in capsys.readouterr().err


def test_near_duplicates_are_sorted_whole_in_a_first_run(tmp_path, truth):
    shutil.copy(next(iter(truth)), "images/again.png")
    line = "sort examples images --out out.csv --encoder pixels --by near-duplicates"
    assert cli.run(line.split()) == 0
    assert ",unit" in (tmp_path / "out.csv").read_text().splitlines()[0]
