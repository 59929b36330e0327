"""One contract for every method, over DINOv2-sized vectors and with the shipped weights."""

import subprocess
import sys

import numpy as np
import pytest

from fewshot_studio.encoders import load_encoder
from fewshot_studio.errors import InputError, WeightsMissingError
from fewshot_studio.locations import bundled
from fewshot_studio.methods import LEARNERS, METHODS, create_method, encoder_for, has_weights
from fewshot_studio.methods.pool import Pool
from tests.support import clusters

ENCODER = "dinov2-small"
every_method = pytest.mark.parametrize("name", METHODS)
both_settings = pytest.mark.parametrize("encoder", [ENCODER, "conv4-omniglot"])


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-3)


def task(name, encoder=ENCODER, counts=(1, 4, 2), spread=2.5):
    """Uneven examples, their classes, queries, their classes, and a pool of them all."""
    each = max(counts) + 4
    vectors, truth = clusters(len(counts), each, 384 if encoder == ENCODER else 49, spread)
    if encoder != ENCODER:
        blots = (vectors.reshape(-1, 7, 7, 1) > 0.5).repeat(4, 1).repeat(4, 2)
        vectors = load_encoder(encoder_for(name, encoder)).encode(255 * blots.astype(np.uint8))
    place = np.arange(len(truth)) % each
    examples, queries = place < np.array(counts)[truth], place >= max(counts)
    return vectors[examples], truth[examples], vectors[queries], truth[queries], Pool(vectors)


@every_method
@both_settings
def test_class_and_example_order_do_not_matter(name, encoder):
    examples, classes, queries, _, pool = task(name, encoder)
    method = create_method(name, encoder)
    expected = method.fit(examples, classes, pool).predict_proba(queries)
    renumbered, order = np.array([2, 0, 1]), np.random.default_rng(0).permutation(len(classes))
    found = method.fit(examples[order], renumbered[classes][order], pool).predict_proba(queries)
    close(found[:, renumbered], expected)


@every_method
@both_settings
def test_an_answer_is_the_same_alone_in_a_batch_and_in_its_explanation(name, encoder):
    examples, classes, queries, _, pool = task(name, encoder)
    method = create_method(name, encoder).fit(examples, classes, pool)
    together = method.predict_proba(queries)
    assert together.shape == (len(queries), 3) and together.dtype == np.float32
    close(together.sum(axis=1), 1)
    close(np.vstack([method.predict_proba(query[None]) for query in queries]), together)
    close(method.explain(queries[0]).probabilities, together[0])
    assert method.predict_proba(queries[:0]).shape == (0, 3)


@every_method
@pytest.mark.parametrize("counts", [(1, 1), (1, 200, 7), (1, 2, 3, 4) * 25], ids=len)
def test_uneven_examples_of_few_or_many_classes_sort_clear_clusters(name, counts):
    examples, classes, queries, truth, pool = task(name, counts=counts, spread=0.5)
    method = create_method(name, ENCODER).fit(examples, classes, pool)
    assert (method.predict_proba(queries).argmax(axis=1) == truth).all()


@every_method
@both_settings
@pytest.mark.parametrize("classes", [[0], [0, 0], [0, 1]], ids=str)
def test_one_class_or_identical_examples_still_give_probabilities(name, encoder, classes):
    examples, _, queries, _, _ = task(name, encoder)
    method = create_method(name, encoder).fit(examples[[0] * len(classes)], np.array(classes))
    close(method.predict_proba(queries).sum(axis=1), np.ones(len(queries)))
    close(method.explain(queries[0]).probabilities.sum(), 1)


@every_method
def test_explanations_point_at_the_answer(name):
    examples, classes, queries, truth, pool = task(name, spread=0.5)
    method = create_method(name, ENCODER).fit(examples, classes, pool)
    for query, answer in zip(queries[::4], truth[::4], strict=True):
        why = method.explain(query)
        assert why.example_scores is not None or why.class_scores is not None
        if why.example_scores is not None:
            assert classes[why.example_scores.argmax()] == answer
        if why.class_scores is not None:
            sign = -1 if "distance" in why.class_measure else 1
            assert (sign * why.class_scores).argmax() == answer
        if why.clusters is not None:
            assert len(set(zip(why.clusters, classes, strict=True))) == len(set(why.clusters))
        if why.losses is not None:
            assert why.losses[-1] <= why.losses[0]
        if why.latent_path is not None:
            assert why.latent_path.shape[:2] == (len(why.losses), 3)


@pytest.mark.parametrize("name", ["maml", "fomaml", "caml", "leo"])
def test_inner_steps_lower_the_loss_on_examples_that_overlap(name):
    examples, classes, queries, _, pool = task(name, counts=(40, 40, 40), spread=10)
    losses = create_method(name, ENCODER).fit(examples, classes, pool).explain(queries[0]).losses
    assert (np.diff(losses) < 0).all() and losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("name", LEARNERS)
def test_every_part_of_an_explanation_is_numbered_as_the_task_was_given(name):
    examples, classes, queries, _, pool = task(name, "conv4-omniglot")
    method, count = create_method(name, "conv4-omniglot"), len(classes)
    why = method.fit_with_unlabelled(examples, classes, queries[1:], pool).explain(queries[0])
    renumbered = np.array([2, 0, 1])
    method.fit_with_unlabelled(examples[::-1], renumbered[classes][::-1], queries[:0:-1], pool)
    other = method.explain(queries[0])
    nodes = np.r_[np.arange(count)[::-1], count + np.arange(len(queries) - 1)[::-1], -1]
    if why.attention is not None:
        close(other.attention[:, ::-1], why.attention)
    if why.edges is not None:
        close(other.edges[:, nodes[:, None], nodes], why.edges)
    if why.cluster_stages is not None:
        close(other.cluster_stages[:, nodes], why.cluster_stages)
        close(why.cluster_classes[why.clusters], classes)
    if why.relation_maps is not None:
        close(other.relation_maps[renumbered], why.relation_maps)
    if why.step_probabilities is not None:
        close(other.step_probabilities[:, renumbered], why.step_probabilities)
        close(method.step_proba(queries[:1])[:, 0], other.step_probabilities)
    close(other.probabilities[renumbered], why.probabilities)


@pytest.mark.parametrize("name", LEARNERS)
def test_use_leaves_weights_and_running_statistics_unchanged(name):
    examples, classes, queries, _, pool = task(name, "conv4-omniglot")
    used, fresh = (create_method(name, "conv4-omniglot") for _ in range(2))
    used.fit(examples, classes, pool).predict_proba(queries)
    for key, tensor in fresh.learner.state_dict().items():
        assert used.learner.state_dict()[key].equal(tensor)


@pytest.mark.parametrize("name", ["gnn", "black-box", "siamese", "caml"])
def test_working_in_small_batches_changes_nothing(name, monkeypatch):
    examples, classes, queries, _, pool = task(name, counts=(30, 4, 20))
    method = create_method(name, ENCODER)
    expected = method.fit(examples, classes, pool).predict_proba(queries)
    for module in ("learned", "gnn", "black_box", "maml"):
        monkeypatch.setattr(f"fewshot_studio.methods.{module}.FLOATS_AT_ONCE", 8000)
    close(method.fit(examples, classes, pool).predict_proba(queries), expected)


def test_past_its_limit_a_method_reads_an_even_share_whatever_the_order():
    examples, classes, queries, truth, pool = task("matching", counts=(1, 30, 20), spread=0.5)
    method = create_method("matching", ENCODER)
    method.learner.most_examples = 9
    expected = method.fit(examples, classes, pool).predict_proba(queries)
    attention = method.explain(queries[-1]).example_scores
    assert (expected.argmax(axis=1) == truth).all()
    assert np.bincount(classes[attention > 0]).tolist() == [1, 4, 4]
    close(method.fit(examples[::-1], classes[::-1], pool).predict_proba(queries), expected)
    assert (method.explain(queries[-1]).example_scores > 0).tolist() == (attention > 0)[
        ::-1
    ].tolist()


def test_settings_reach_the_method():
    examples, classes, queries, _, pool = task("maml")
    maml = create_method("maml", ENCODER, steps=2).fit(examples, classes, pool)
    assert len(maml.explain(queries[0]).losses) == 3
    imp = create_method("imp", ENCODER, threshold=np.inf).fit(examples, classes, pool)
    assert len(set(imp.explain(queries[0]).clusters)) == 3
    with pytest.raises(InputError, match="no setting 'steps'"):
        create_method("imp", ENCODER, steps=2)


@pytest.mark.parametrize("encoder", ["resnet18", "dinov2-small+pixels", None])
def test_an_encoder_without_weights_gets_an_offer_to_meta_train(encoder):
    assert has_weights("prototypical", encoder) and not has_weights("leo", encoder)
    with pytest.raises(WeightsMissingError, match="Meta-train it"):
        create_method("leo", encoder)


def test_wrong_names_and_files_are_named(tmp_path):
    shipped = bundled("pretrained") / ENCODER
    with pytest.raises(InputError, match="no method named 'snail'"):
        create_method("snail")
    with pytest.raises(WeightsMissingError, match="holds no weights"):
        create_method("leo", weights=tmp_path)
    with pytest.raises(InputError, match="weights for maml, not for leo"):
        create_method("leo", weights=shipped / "maml.safetensors")
    (tmp_path / "leo.safetensors").write_bytes((shipped / "leo.safetensors").read_bytes()[:5000])
    with pytest.raises(InputError, match="not the weights of a meta-trained method"):
        create_method("leo", weights=tmp_path)
    with pytest.raises(InputError, match="384 numbers, not 32"):
        create_method("leo", weights=shipped).fit(*clusters())


def test_every_shipped_method_has_a_card():
    for encoder in (ENCODER, "conv4-omniglot"):
        assert all(has_weights(name, encoder) for name in METHODS)
        for file in (bundled("pretrained") / encoder).glob("*.safetensors"):
            assert f"pretrain {encoder} {file.stem}`" in file.with_suffix(".md").read_text("utf-8")


def test_the_registry_does_not_load_torch():
    script = (
        "import sys; from fewshot_studio import methods as m;"
        "assert m.encoder_for('maml', 'conv4-omniglot') == 'conv4-omniglot:maml';"
        "assert m.has_weights('maml', 'conv4-omniglot');"
        "m.create_method('prototypical', 'dinov2-small'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
