import numpy as np

from fewshot_studio.engine import duplicates
from tests.support import clusters


def test_near_duplicates_are_found_among_more_images_than_are_compared_in_full():
    vectors, classes = clusters(count=2500, width=64, spread=1)
    vectors[1::10] = vectors[::10] + np.random.default_rng(1).normal(0, 0.2, (1000, 64))
    chains = duplicates.chains(vectors, duplicates.reach_of(vectors, classes))
    assert (chains[::10] == chains[1::10]).mean() > 0.99
    assert np.bincount(chains).max() == 2
