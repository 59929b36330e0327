import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.engine.layout import Neighbours, Principal
from fewshot_studio.methods.pool import Pool
from fewshot_studio.project.views import map
from tests.support import clusters


def nearest_on_map(points, among=None):
    gaps = np.linalg.norm(points[:, None] - (points if among is None else among), axis=2)
    return np.where(gaps == 0, np.inf, gaps).argmin(axis=1)


def add(project, vectors, start=0):
    folder = project.path.parent
    project.add_embeddings([folder / f"{start + n}.png" for n in range(len(vectors))], vectors)


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "map.fewshot", encoder=None) as project:
        yield project


def test_principal_layout_keeps_as_much_variance_as_an_exact_pca():
    vectors, _ = clusters(5, 40)
    prepared, layout = Pool(vectors).normalise(vectors), Principal(vectors)
    exact = prepared @ np.linalg.svd(prepared, full_matrices=False)[2][:2].T
    assert np.abs(np.corrcoef(layout.points.T, exact.T)[[0, 1], [2, 3]]).min() > 0.999
    np.testing.assert_allclose(layout.place(vectors), layout.points, atol=1e-5)


@pytest.mark.parametrize("layout", [Principal, Neighbours])
@pytest.mark.parametrize(
    "vectors", [np.ones((1, 8)), np.ones((12, 8)), np.eye(2), np.arange(12.0)[:, None]]
)
def test_tiny_and_identical_samples_have_a_layout(layout, vectors):
    made = layout(vectors.astype(np.float32))
    assert made.points.shape == (len(vectors), 2)
    assert np.isfinite([made.points, made.place(vectors.astype(np.float32))]).all()


def test_images_beyond_the_sample_land_among_their_own_kind(project, monkeypatch):
    monkeypatch.setattr(map, "SAMPLE_SIZE", 96)
    vectors, truth = clusters(12, 30)
    add(project, vectors)
    points = map.neighbour_points(project)[1:]
    assert (truth[nearest_on_map(points)] == truth).mean() > 0.98
    assert len(np.unique(points, axis=0)) == len(points)
    flat = map.principal_points(project)[1:]
    assert (truth[nearest_on_map(flat)] == truth).mean() < 0.9


def test_labels_new_images_and_reopening_move_no_point(project):
    vectors, truth = clusters(4, 20)
    old, new = np.arange(80) % 4 > 0, np.arange(80) % 4 == 0
    add(project, vectors[old])
    before = map.neighbour_points(project)[1:]
    project.label({project.images()[0]: "a", project.images()[-1]: "b"})
    add(project, vectors[new], start=60)
    with Project.open(project.path) as again:
        after = map.neighbour_points(again)[1:]
    np.testing.assert_array_equal(after[:60], before)
    np.testing.assert_array_equal(truth[old][nearest_on_map(after[60:], before)], truth[new])
    assert not np.array_equal(map.neighbour_points(project, afresh=True)[1:61], before)


def test_a_layout_of_the_first_few_images_gives_way(project):
    vectors, _ = clusters(4, 10)
    assert np.isnan(map.neighbour_points(project)).all()
    add(project, vectors[::8])
    before = map.neighbour_points(project)[1:]
    add(project, vectors + 0.1, start=5)
    assert not np.allclose(map.neighbour_points(project)[1:6], before)
