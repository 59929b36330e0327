"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from fewshot_studio import cli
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
