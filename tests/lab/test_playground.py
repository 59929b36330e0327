import math

import numpy as np
import pytest

from fewshot_studio.lab.charts import STYLES
from fewshot_studio.lab.families import GROUPS
from fewshot_studio.lab.playground import PRESETS, grid, regions
from fewshot_studio.locations import bundled
from fewshot_studio.methods import METHODS

SIDE = 40


def decided(method, preset, **settings):
    return regions(method, *PRESETS[preset].points(), SIDE, settings).argmax(axis=2).ravel()


def at_points(method, preset, **settings):
    """Whether each example lies in its own class's region."""
    points, classes = PRESETS[preset].points()
    cells = np.linalg.norm(grid(SIDE) - points[:, None], axis=2).argmin(axis=1)
    return decided(method, preset, **settings)[cells] == classes


@pytest.mark.parametrize("method", METHODS)
def test_every_method_separates_plain_classes(method):
    assert at_points(method, "Three plain classes").all()


def test_one_mean_cannot_cover_two_clusters():
    preset = "A class in two clusters"
    assert at_points("prototypical", preset).mean() < 0.8
    assert at_points("knn", preset, k=1).all()
    assert at_points("imp", preset).all()


@pytest.mark.parametrize(("threshold", "twin"), [(math.inf, "prototypical"), (-1, "knn")])
def test_imps_threshold_runs_from_prototypes_to_neighbours(threshold, twin):
    preset = "A class in two clusters"
    assert np.mean(decided("imp", preset, threshold=threshold) == decided(twin, preset, k=1)) > 0.93


def test_a_wrong_label_gets_an_island_until_it_is_outvoted():
    assert at_points("knn", "A wrong label", k=1)[-1]
    assert not at_points("knn", "A wrong label", k=5)[-1]
    assert not at_points("prototypical", "A wrong label")[-1]


def test_attention_gives_the_larger_class_more_room():
    room = {name: np.mean(decided(name, "Uneven examples") == 0) for name in METHODS}
    assert room["matching"] > room["prototypical"] + 0.15


def test_an_outlier_drags_the_mean_into_the_other_class():
    assert not at_points("prototypical", "A far outlier")[:-1].all()
    assert at_points("knn", "A far outlier", k=1).all()


@pytest.mark.parametrize("classes", [[], [2]])
def test_fewer_than_two_classes_need_no_method(classes):
    found = regions("maml", np.zeros((len(classes), 2), np.float32), np.array(classes, int), 3)
    assert found[1, 1].tolist() == [0, 0, len(classes), 0]


def test_every_method_has_a_group_and_a_style_and_the_weights_are_small():
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(METHODS)
    assert len({STYLES[name] for name in METHODS}) == len(METHODS)
    files = (bundled("pretrained") / "playground").iterdir()
    assert sum(file.stat().st_size for file in files) < 1_000_000
