"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from fewshot_studio import Project, cli
from tests.support import write_class_folders, write_image, write_mixed_folder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch, dinov2):
    write_class_folders(tmp_path / "examples", 6)
    write_mixed_folder(tmp_path / "images", 4)
    write_image(tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, readers_folder, capsys):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})
    assert capsys.readouterr().out or len(list(readers_folder.iterdir())) > 3


def test_the_onnx_example_shows_a_transparent_image_as_the_studio_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, top in (("high", 0), ("low", 32)):
        image = Image.new("RGBA", (64, 64))
        image.paste("black", (0, top, 64, top + 32))
        image.save(f"{name}.png")
    with Project.create("birds.fewshot", "pixels") as project:
        project.label({"high.png": "high", "low.png": "low"})
        project.export_classifier("birds.onnx")
    [example] = [each for each in blocks(ROOT / "docs/api.md", "python") if "onnxruntime" in each]
    for name in ("high", "low"):
        exec(example.replace("photo.jpg", f"{name}.png"), {"print": (printed := {}).update})
        assert printed[name] > 0.6


def test_shell_examples_run(readers_folder):
    """Those of the formats page use the project that the command line's page makes."""
    pages = ROOT / "docs" / "command-line.md", ROOT / "docs" / "formats.md"
    for line in "".join(block for page in pages for block in blocks(page, "sh")).splitlines():
        assert cli.run(shlex.split(line)[1:]) == 0, line
    assert all(f"`fewshot-studio {name} " in pages[0].read_text("utf-8") for name in cli.COMMANDS)
    assert all(path.is_symlink() for path in readers_folder.glob("linked/*/**/*.png"))
    assert len(list(readers_folder.glob("linked/*/**/*.png"))) == 30


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")
