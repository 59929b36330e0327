"""The kinds of pool that real folders are: many classes, repeats, units, small details."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag

from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine import review
from fewshot_studio.engine.confidence import FITTED
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.engine.queue import most_telling
from fewshot_studio.engine.region import deciding_patches
from fewshot_studio.engine.study import Study
from fewshot_studio.methods.auto import Auto
from fewshot_studio.methods.pool import Pool
from fewshot_studio.methods.prototypical import Prototypical
from tests.support import clusters


def taught(engine, rows, classes, **more):
    codes = np.full(len(engine), UNLABELLED)
    codes[rows] = classes
    return engine.with_labels(Labels(codes, **more))


def first_of_each(truth, count):
    return np.concatenate([np.flatnonzero(truth == each)[:count] for each in np.unique(truth)])


def accuracy(engine, truth):
    return np.mean((engine.outlook().best == truth)[engine.is_open])


def with_repeats(vectors, truth, row, count):
    noise = 0.03 * np.random.default_rng(1).standard_normal((count, vectors.shape[1]), np.float32)
    return np.vstack([vectors, vectors[row] + noise]), np.append(truth, np.full(count, truth[row]))


@pytest.mark.parametrize("pooled", [True, False])
def test_hundreds_of_classes_are_told_apart_as_well_as_by_prototypes(pooled):
    vectors, truth = clusters(classes=120, count=5, width=32, spread=0.8)
    rows, pool = first_of_each(truth, 2), Pool(vectors) if pooled else None
    ours, theirs = (m().fit(vectors[rows], truth[rows], pool) for m in (Auto, Prototypical))
    chances = ours.predict_proba(vectors := np.delete(vectors, rows, 0))
    right = chances.argmax(axis=1) == (truth := np.delete(truth, rows))
    assert right.mean() > np.mean(theirs.predict_proba(vectors).argmax(axis=1) == truth) - 0.04
    assert abs(chances.max(axis=1).mean() - right.mean()) < 0.12


def test_confidence_is_unmeasured_at_first_and_at_chance_for_shuffled_labels():
    vectors, truth = clusters()
    engine, rows = Engine.of(vectors), first_of_each(truth, 8)
    assert not taught(engine, rows[:8], 0).outlook().measured
    assert not taught(engine, rows[::8], truth[rows[::8]]).outlook().measured
    shuffled = review.estimate(taught(engine, rows, np.arange(len(rows)) % 4))
    assert shuffled.measured and shuffled.poor and shuffled.accuracy < 0.35
    flattered = taught(engine, rows, truth[rows], is_flattered=np.ones(len(truth), bool))
    assert not flattered.outlook().measured


def test_hundreds_of_labels_overrule_a_prior_that_is_far_off():
    vectors, truth = clusters(classes=50, count=40, spread=1.6)
    engine = taught(Engine.of(vectors), rows := first_of_each(truth, 20), truth[rows])
    scores, plain = engine.judge.scores(engine.placed)[engine.is_open], np.zeros(1000)
    for error in (-1.5, 1.5):
        calibration = engine.judge.evidence.calibration(FITTED + error * np.eye(5)[0])
        chances = calibration(scores, plain)
        assert (chances.argmax(axis=1) == scores.argmax(axis=1)).all()
        assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
        assert abs(chances.max(axis=1).mean() - accuracy(engine, truth)) < 0.1


def test_repeated_frames_take_one_question_and_cost_nothing():
    vectors, truth = clusters(spread=1.5)
    engine = Engine.of((repeated := with_repeats(vectors, truth, 0, 500))[0])
    asked = engine.queue(12)
    assert np.count_nonzero(asked >= len(truth)) <= 1
    plain = Engine.of(vectors)
    rows = first_of_each(truth, 3)
    guesses = taught(engine, rows, truth[rows]).outlook().best
    assert np.mean(guesses[: len(truth)] == taught(plain, rows, truth[rows]).outlook().best) > 0.97
    assert (guesses[len(truth) :] == repeated[1][-1]).all()


def test_a_wrongly_labelled_burst_is_doubted_whole_and_one_odd_frame_alone():
    vectors, truth = with_repeats(*clusters(), 40, 12)
    engine, burst = Engine.of(vectors), np.arange(200, 212)
    rows = np.append(first_of_each(truth, 6), burst)
    for wrong in (burst, burst[:1]):
        check = review.cross_check(
            taught(engine, rows, np.where(np.isin(rows, wrong), 3, truth[rows]))
        )
        assert set(check.rows[check.doubt > 0]) == set(wrong)


def test_a_unit_has_one_suggestion_and_one_frame_with_an_animal_decides_it():
    vectors, kinds = clusters(classes=3, count=150)
    empty, animals = np.flatnonzero(kinds == 0), np.flatnonzero(kinds > 0)[::12][:24]
    frames = empty[:144].reshape(48, 3).copy()
    frames[np.arange(24), np.arange(24) % 3] = animals
    truth, units = np.repeat(kinds[frames].max(axis=1), 3), np.repeat(np.arange(48), 3)
    rows = np.flatnonzero(np.isin(units, first_of_each(truth[::3], 4)))
    engine = taught(
        Engine.of(vectors[frames.ravel()]), rows, truth[rows], units=units, background=0
    )
    assert accuracy(engine, truth) == 1
    assert np.bincount(engine.judge.examples.classes).tolist() == [12, 4, 4]  # Empty views differ.
    assert np.ptp(engine.outlook().confidence.reshape(48, 3), axis=1).max() == 0
    assert sorted(units[engine.queue(100)]) == sorted(set(units[engine.is_open]))


def test_a_background_that_is_one_class_of_six_does_not_swallow_the_other_units():
    """Its views differ and it lies in the middle, as sound parts do among faulty ones."""
    excess, given = [], []
    for seed in range(4):
        rng, units = np.random.default_rng(seed), np.repeat(np.arange(180), 4)
        truth, looks = units % 6, rng.normal(0, 0.6, (18, 64))[units % 18]
        faults = (looks + rng.normal(0, 0.7, (180, 64))[units]) * (truth > 0)[:, None]
        vectors = (faults + rng.normal(size=faults.shape)).astype(np.float32)
        blank, rows = Engine.of(vectors, classes=6), np.zeros(0, np.int64)
        for _ in range(5):
            engine = taught(blank, rows, truth[rows], units=units, background=0)
            rows = np.append(rows, np.flatnonzero(np.isin(units, units[engine.queue(6)])))
        excess.append(review.estimate(engine).accuracy - accuracy(engine, truth))
        given.append(np.mean(engine.outlook().best == 0))
    assert np.mean(given) < 0.3 and abs(np.mean(excess)) < 0.1


def test_a_class_that_lies_at_the_pools_mean_is_learnt():
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    vectors = (truth[:, None] + rng.normal(0, 0.3, (150, 48))).astype(np.float32)
    assert accuracy(taught(Engine.of(vectors), np.arange(6), truth[:6]), truth) > 0.97


def test_a_class_that_fills_the_pool_is_learnt_from_as_few_examples_as_the_rare_one():
    vectors, truth = clusters(classes=2, count=300, spread=1.5)
    vectors, truth = vectors[:340], truth[:340]
    rows = first_of_each(truth, 5)
    engine = taught(Engine.of(vectors), rows, truth[rows])
    assert accuracy(engine, truth) > 0.9 and engine.outlook().best[300:].mean() > 0.9


def test_a_small_clump_is_asked_about_before_a_large_loose_one_is_asked_about_again():
    loose = np.hstack([np.full((400, 1), 0.85**0.5), 0.15**0.5 * np.eye(8).repeat(50, 0)])
    candidates = block_diag(loose, np.ones((10, 1))).astype(np.float32)
    picks = most_telling(candidates, np.ones(410, np.float32), candidates[:0], 2)
    assert picks[0] < 400 <= picks[1]


def test_the_pool_mends_what_the_regression_alone_gets_wrong():
    vectors, truth = clusters(classes=5, count=80, width=1200, spread=6)
    rows = first_of_each(truth, 5)
    engine = taught(Engine.of(vectors), rows, truth[rows])
    alone = engine.judge.fit.scores(engine.placed.whole).argmax(axis=1) == truth
    assert accuracy(engine, truth) > alone[engine.is_open].mean() + 0.03


def test_a_stray_image_is_a_guess_even_between_two_classes():
    vectors, truth = clusters(classes=2, width=64)
    vectors[-1] = vectors[-2] + 5 * np.random.default_rng(5).standard_normal(64)
    rows = first_of_each(truth, 5)
    outlook = taught(Engine.of(vectors), rows, truth[rows]).outlook()
    assert outlook.confidence[-1] < 0.6 and outlook.best[-1] == 1
    assert outlook.confidence[:-1].mean() > 0.9


def test_the_images_of_a_tiny_pool_have_some_likeness():
    vectors, truth = clusters(classes=2, count=2, spread=2)
    engine = taught(Engine.of(vectors), [0, 2], truth[[0, 2]])
    assert engine.class_likeness(1).min() > 0.05 and engine.likeness(1)[1] == pytest.approx(1)


def test_one_stray_image_is_novel_and_a_confirmed_page_makes_few_others_so():
    vectors, truth = clusters(width=64, spread=1.2)
    vectors[-1] = 2.5 * np.random.default_rng(5).standard_normal(64)
    engine, rows = Engine.of(vectors), first_of_each(truth, 3)
    page = np.argsort(-engine.likeness(0))[:20]
    for given in (rows, np.union1d(rows, page), page):
        outlook = taught(engine, given, truth[given]).outlook()
        known = np.isin(truth, truth[given])
        assert outlook.is_novel(slice(None))[known].mean() <= 0.05
    assert taught(engine, rows, truth[rows]).outlook().is_novel(-1)


def untextured(features):
    return Patches(features, np.zeros(features.shape[:2]), np.zeros((len(features), 0), np.int8))


@pytest.mark.parametrize("texture_matters", [True, False])
def test_classes_may_differ_in_texture_alone_and_other_textures_do_no_harm(texture_matters):
    rng, (vectors, looks) = np.random.default_rng(0), clusters(classes=2, count=100)
    grains = rng.integers(2, size=200)
    texture = 6 * rng.normal(size=(2, 90))[grains] + 3 * rng.normal(size=(200, 90))
    patches = replace(untextured(rng.normal(size=(200, 8, 16))), texture=texture.astype(np.int8))
    truth = grains if texture_matters else looks
    rows = first_of_each(truth, 8)
    engine = taught(Engine.of(vectors, patches), rows, truth[rows])
    assert accuracy(engine, truth) > 0.97
    plain = accuracy(taught(Engine.of(vectors), rows, truth[rows]), truth)
    assert (plain < 0.7) == texture_matters
    stored = Study.from_bytes(engine.study.to_bytes())
    np.testing.assert_allclose(stored.place(vectors, patches).whole, engine.placed.whole, atol=1e-4)


@pytest.mark.parametrize("details_matter", [True, False])
def test_patches_count_as_far_as_the_labels_show_that_they_help(details_matter):
    rng = np.random.default_rng(0)
    vectors, looks = clusters(classes=2, count=80)
    flaws, where = rng.integers(2, size=160), rng.integers(8, size=160)
    patches = 3 + rng.normal(size=(160, 8, 16))
    patches[np.arange(160), where] = rng.normal(2 * rng.normal(size=(2, 16))[flaws], 1.5)
    truth = flaws if details_matter else looks
    rows = first_of_each(truth, 8)
    engine = taught(Engine.of(vectors, untextured(patches)), rows, truth[rows])
    assert accuracy(engine, truth) > 0.97
    found = deciding_patches(engine, 159, patches[159])
    if details_matter:
        assert accuracy(taught(Engine.of(vectors), rows, truth[rows]), truth) < 0.7
        assert found[0][found[1].argmax()] == where[159]
    else:
        assert engine.judge.detail_share <= 0.1 and found is None


def test_a_small_fault_is_seen_although_half_the_images_have_it():
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    surfaces, fault = rng.normal(size=(6, 64)), rng.normal(size=64)
    patches = surfaces[rng.integers(6, size=(200, 32))] + 0.6 * rng.normal(size=(200, 32, 64))
    patches[truth == 1, 0] = fault + 0.2 * rng.normal(size=(100, 64))
    engine = Engine.of(rng.normal(size=(200, 32)).astype(np.float32), untextured(patches))
    rows = first_of_each(truth, 5)
    assert accuracy(taught(engine, rows, truth[rows]), truth) > 0.95


def test_the_chance_of_more_classes_falls_once_each_has_been_met_again():
    vectors, truth = clusters()
    engine = Engine.of(vectors)
    once, often, hidden = (
        review.estimate(taught(engine, rows, truth[rows])).more_classes
        for rows in (first_of_each(truth, 1), first_of_each(truth, 6), first_of_each(truth, 6)[:18])
    )
    assert often < 0.1 and min(once, hidden) > 0.8


def test_many_classes_are_given_more_features_and_gain_by_them():
    vectors, truth = clusters(classes=300, count=8, width=400, spread=3)
    rows = first_of_each(truth, 3)
    narrow, wide = (Engine.of(vectors, classes=told) for told in (39, 40))
    narrow, wide = (accuracy(taught(each, rows, truth[rows]), truth) for each in (narrow, wide))
    assert wide > narrow + 0.01


def test_hard_but_sound_labels_are_no_likely_mistakes_and_flipped_ones_are():
    vectors, truth = clusters(classes=30, count=30, spread=1.7)
    engine, rows = Engine.of(vectors, classes=30), np.zeros(0, np.int64)
    for _ in range(8):
        engine = taught(engine, rows := np.append(rows, engine.queue(20)), truth[rows])
    check = review.cross_check(engine)
    assert check.is_suspect.mean() < 0.6 * np.mean(check.doubt > 0)
    sure = np.argsort(-engine.outlook().confidence * engine.is_open)[:60:12]
    given = np.append(truth[rows], (truth[sure] + 1) % 30)
    check = review.cross_check(taught(engine, np.append(rows, sure), given))
    assert np.isin(sure, check.rows[check.is_suspect]).all()
