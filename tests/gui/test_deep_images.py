import numpy as np
import tifffile

from fewshot_studio import Project
from tests.gui.support import PATIENCE, settle


def test_tiles_of_16_bit_images_move_to_the_projects_one_scale(qtbot, window, tmp_path):
    project = Project.create(tmp_path / "a.fewshot", encoder="pixels")
    for level in (20_000, 21_000):
        samples = np.random.default_rng(0).normal(level, 50, (32, 32)).astype(np.uint16)
        tifffile.imwrite(tmp_path / f"{level}.tif", samples)
        project.add_images(tmp_path / f"{level}.tif")
    workspace = window.show_project(project)
    thumbnails = workspace.session.thumbnails

    def lightness(image):
        pixmap = thumbnails.get(image, 64)
        return pixmap.toImage().pixelColor(16, 16).lightness() if pixmap else np.nan

    qtbot.waitUntil(lambda: bool(lightness(1) + lightness(2) > 0), timeout=PATIENCE)
    settle(qtbot, workspace)
    qtbot.waitUntil(lambda: bool(lightness(2) - lightness(1) > 100), timeout=PATIENCE)
