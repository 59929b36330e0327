from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from fewshot_studio import Project
from fewshot_studio.lab import bench, findings
from fewshot_studio.lab.costs import peak_bytes
from fewshot_studio.lab.gallery import Gallery, sampled, scramble
from fewshot_studio.lab.measures import mean_of
from fewshot_studio.lab.properties import Calibration, Tasks, gain_from_asking
from fewshot_studio.lab.report import page
from fewshot_studio.lab.study import run_study
from fewshot_studio.methods import create_method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.project import lab
from tests.support import clusters

sizes = st.lists(st.integers(2, 130), min_size=2, max_size=12)


def members_of(sizes):
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])


def gallery_of(vectors, truth):
    gallery = Gallery("<b>blobs</b>", [f"<i>{n}" for n in np.unique(truth)], truth, [], None)
    gallery.take_vectors("auto", vectors)
    return gallery


@given(sizes)
def test_episodes_are_sound_for_classes_of_any_sizes(sizes):
    real = np.repeat(np.arange(len(sizes)), sizes)
    tasks = Tasks.draw(members_of(sizes), 2, seed=0)
    for level, episodes in tasks.merged.items():
        for episode in episodes:
            assert len(set(real[episode.support])) == 2 * level
            assert np.mean(episode.truth) == 0.5
    for shots, episodes in tasks.growing.items():
        assert all(set(np.bincount(each.classes)) == {shots} for each in episodes)
    drawn = bench.draw(members_of(sizes), 5, 3, np.random.default_rng(0))[1]
    groups = [*tasks.merged.values(), *tasks.growing.values(), tasks.calibration, [drawn]]
    for episode in (each for group in groups for each in group):
        assert not set(episode.support) & set(episode.query)
        number_of = dict(zip(real[episode.support], episode.classes, strict=True))
        assert [number_of[each] for each in real[episode.query]] == episode.truth.tolist()
    for task in tasks.labelling:
        assert not set(task.candidates) & {*task.start.query, *task.start.support}
        assert 0 < task.budget < len(task.candidates)


def test_a_study_uses_small_classes_of_like_sizes_and_counts_only_what_it_used():
    truth = np.repeat(np.arange(7), [18, 17, 15, 15, 14, 14, 3])
    vectors = np.random.default_rng(0).normal(size=(len(truth), 8)).astype(np.float32)
    study = run_study(gallery_of(vectors, truth), ["knn"], episodes=2)
    assert (study.ways, max(study.results["knn"].merged)) == (5, 3)
    assert findings.setting(study).startswith("93 images in 6 classes")
    assert "flatters" in findings.caveats(replace(study, is_flattered=True))


def test_intervals_are_students_and_differences_are_paired():
    values = np.random.default_rng(0).normal(size=7)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_of(values).interval == pytest.approx((high - low) / 2)
    gap = mean_of(values + 0.01).less(mean_of(values))
    assert (gap.value, gap.interval) == pytest.approx((0.01, 0), abs=1e-9)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.4, 1, (40, 500))
    honest = Calibration.of(confidence, rng.random(confidence.shape) < confidence)
    boastful = Calibration.of(confidence, rng.random(confidence.shape) < confidence - 0.2)
    assert honest.error.value < 0.015
    assert (boastful.error.value, boastful.excess) == pytest.approx((0.2, 0.2), abs=0.015)
    assert all(abs(x - 0.2 - y.value) < 0.03 for x, y in boastful.reliability.items())


def test_asking_gains_nothing_over_itself_and_something_over_useless_labels():
    vectors, truth = clusters(5, 40, spread=1.6)
    tasks = Tasks.draw(members_of([40] * 5), 30, seed=0).labelling
    method, pool = create_method("prototypical"), Pool(vectors)
    everything = [replace(task, budget=len(task.candidates)) for task in tasks[:3]]
    assert [gain_from_asking(method, pool, task) for task in everything] == [0, 0, 0]
    # The "random" labels now all come from one class.
    orders = [np.argsort(truth[task.candidates]) for task in tasks]
    lopsided = [
        replace(task, candidates=task.candidates[order], answers=task.answers[order])
        for task, order in zip(tasks, orders, strict=True)
    ]
    gain = mean_of([gain_from_asking(method, pool, task) for task in lopsided])
    assert gain.value > gain.interval


def test_peak_memory_counts_arrays_and_tensors_that_live_together():
    def in_turn():
        for _ in range(5):
            torch.ones(1_000_000).view(1000, 1000).add_(1)

    assert peak_bytes(in_turn) == pytest.approx(4e6, rel=0.02)
    assert peak_bytes(lambda: [torch.ones(10**6), np.ones(10**6)]) == pytest.approx(12e6, rel=0.02)


def test_scrambling_loses_nothing():
    pixels = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    scrambled = 255 - np.asarray(scramble(Image.fromarray(pixels)))
    assert np.mean(scrambled == pixels) < 0.05
    np.testing.assert_array_equal(np.sort(scrambled, axis=None), np.sort(pixels, axis=None))


def test_large_folders_are_cut_to_their_largest_classes():
    chosen = sampled({f"c{n}": range(n) for n in range(300)})
    assert list(chosen) == [f"c{n}" for n in range(250, 300)]
    assert sum(map(len, chosen.values())) == 1200


def test_a_study_finds_the_textbooks_answer_where_it_holds():
    """In few dimensions, the mean of several tight clusters stands for none of them."""
    gallery = gallery_of(*clusters(10, 30, width=4, spread=0.15))
    study = run_study(gallery, ["knn", "prototypical"], episodes=12)
    knn, prototypes = study.results.values()
    assert knn.growing[1].samples == prototypes.growing[1].samples  # The same episodes.
    assert prototypes.merged[5].value < knn.merged[5].value - 0.1
    assert "As expected, knn is" in findings.sections(study)[0].found
    second, first = (study.training[name][10].megabytes for name in ("maml", "fomaml"))
    assert second > 1.3 * first
    assert "<i>" not in page(study)
    assert "&lt;b&gt;blobs" in page(study)


def test_the_smallest_gallery_makes_a_whole_report():
    study = run_study(gallery_of(*clusters(2, 2)), episodes=2)
    assert set(study.results) == {"auto", "knn", "prototypical", "logistic"}
    assert "too few classes to merge" in page(study)
    assert "nan" not in page(study).lower()


def test_a_study_is_kept_whole_though_its_title_is_a_file_name_that_is_not_utf8(tmp_path):
    study = run_study(gallery_of(*clusters(3, 20)), ["prototypical"], episodes=2)
    study = replace(study, title="caf\udce9", samples=[(b"\xff\xd8", b"\x00")])
    with Project.create(tmp_path / "p.fewshot", None, keep_backups=False) as project:
        assert lab.load_study(project, lab.save_study(project, study).number) == study
        assert [each.title for each in lab.studies(project)] == [study.title]
