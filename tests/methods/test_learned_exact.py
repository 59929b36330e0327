"""What follows from each meta-trained method's mathematics, whatever its weights."""

import math

import pytest
import torch
from torch.nn import functional

from fewshot_studio.errors import InputError
from fewshot_studio.methods import LEARNERS
from fewshot_studio.methods.black_box import SLOTS
from fewshot_studio.methods.descent import descend
from fewshot_studio.methods.learner import Task, class_means, loss_over_classes
from fewshot_studio.methods.weights import new_learner

WIDTH = 8
CLASSES = torch.tensor([0, 1, 2, 0, 1, 0, 2])
TRUTH = torch.tensor([2, 0, 1, 1, 0])
close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seeded_and_precise():
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def stirred(method, source=WIDTH):
    """A network in which no layer is still zero or the identity."""
    learner = new_learner(method, source).eval()
    with torch.no_grad():
        for parameter in learner.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return learner


def task(width=WIDTH):
    return Task(torch.rand(len(CLASSES), width), CLASSES, torch.rand(len(TRUTH), width), TRUTH)


def logits_of(learner, task):
    return learner.logits(learner.adapt(task.support, task.classes), task.query)


def meta_gradients(learner, task):
    learner.train().zero_grad()
    learner.objective(task)[0].backward()
    return {name: p.grad for name, p in learner.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("method", LEARNERS)
def test_a_batch_of_tasks_gives_each_the_answers_that_it_gets_alone(method):
    learner, tasks = stirred(method), [task(), task(), task()]
    support, _, query, _ = map(torch.stack, zip(*tasks, strict=True))
    loss, logits = learner.objective(Task(support, CLASSES, query, TRUTH))
    alone = [learner.objective(one) for one in tasks]
    close(logits, torch.stack([logits for _, logits in alone]))
    close(loss, torch.stack([loss for loss, _ in alone]).mean())


def test_siamese_is_symmetric_and_an_identical_pair_scores_the_bias():
    siamese = stirred("siamese")
    codes = siamese.encode(task().support)
    pairs = siamese.pair_logits(codes, codes)
    close(pairs, pairs.T)
    close(pairs.diagonal(), siamese.bias.expand(len(codes)))


def test_siamese_weighs_each_difference_whatever_the_sign_of_its_weight():
    siamese = stirred("siamese")
    siamese.alpha.data.normal_()
    codes = siamese.encode(task().support)
    weighted = (codes[:, None] - codes).abs() @ siamese.alpha / siamese.units
    close(siamese.pair_logits(codes, codes), siamese.bias + siamese.log_scale.exp() * weighted)


def test_siamese_answers_with_the_class_of_the_best_pair():
    siamese, given = stirred("siamese"), task()
    pairs = siamese.pair_logits(siamese.encode(given.query), siamese.encode(given.support))
    assert logits_of(siamese, given).argmax(1).tolist() == CLASSES[pairs.argmax(1)].tolist()


def test_matching_with_zeroed_lstms_is_plain_cosine_attention():
    matching, given = stirred("matching"), task()
    cosines = matching.features(given.query) @ matching.features(given.support).T
    plain = (matching.log_scale.exp() * cosines).softmax(1) @ functional.one_hot(CLASSES).double()
    assert not torch.allclose(logits_of(matching, given).exp(), plain)
    for lstm in (matching.example_lstm, matching.query_lstm):
        for parameter in lstm.parameters():
            torch.nn.init.zeros_(parameter)
    close(logits_of(matching, given).exp(), plain)


def test_one_shot_plain_matching_equals_prototypical():
    """Between unit vectors, −distance² / 2 is the cosine less one."""
    matching, prototypical = new_learner("matching", 32), new_learner("prototypical", 32)
    support, query = functional.normalize(torch.randn(8, 32)).split(4)
    given = Task(support, torch.arange(4), query, torch.arange(4))
    for layer in (matching.example_out, matching.query_out):
        torch.nn.init.zeros_(layer.weight)
    prototypical.log_scale.data = matching.log_scale - math.log(2)
    close(logits_of(matching, given).exp(), logits_of(prototypical, given).softmax(1))


def test_prototypical_is_a_linear_layer_and_ignores_duplicates():
    network, given = stirred("prototypical"), task()
    means = class_means(network.features(given.support), CLASSES)
    linear = functional.linear(network.features(given.query), 2 * means, -means.square().sum(1))
    close(logits_of(network, given).softmax(1), (network.log_scale.exp() * linear).softmax(1))
    doubled = given._replace(support=given.support.repeat(2, 1), classes=CLASSES.repeat(2))
    close(logits_of(network, doubled), logits_of(network, given))


def test_relation_scores_do_not_depend_on_other_classes_or_on_duplicates():
    relation, given = stirred("relation", "drawings"), task(64 * 9)
    kept = CLASSES < 2
    fewer = given._replace(support=given.support[kept], classes=CLASSES[kept])
    close(logits_of(relation, fewer), logits_of(relation, given)[:, :2])
    doubled = given._replace(support=given.support.repeat(2, 1), classes=CLASSES.repeat(2))
    close(logits_of(relation, doubled), logits_of(relation, given))


def test_relation_equals_a_convolution_over_concatenated_maps():
    relation, given = stirred("relation", "drawings"), task(64 * 9)
    pair = torch.cat([given.support[CLASSES == 1].mean(0), given.query[0]]).view(1, 128, 3, 3)
    kernel = torch.cat([relation.class_half.weight, relation.query_half.weight], 1)
    convolved = functional.conv2d(pair, kernel, relation.class_half.bias, padding=1)
    score = relation.log_scale.exp() * relation.comparator(convolved.flatten())
    close(logits_of(relation, given)[0, 1], functional.logsigmoid(score[0]))


def test_imp_with_an_infinite_threshold_is_prototypical():
    imp, given = stirred("imp"), task()
    imp.threshold = math.inf
    means = class_means(imp.features(given.support), CLASSES)
    distances = torch.cdist(imp.features(given.query), means).square()
    close(logits_of(imp, given), -distances / (2 * imp.log_variance.exp()))


def test_imp_with_a_negative_threshold_and_no_variance_is_nearest_neighbours():
    imp, given = stirred("imp"), task()._replace(query=torch.rand(200, WIDTH))
    imp.threshold = -1.0
    imp.log_variance.data.fill_(-15)
    nearest = torch.cdist(imp.features(given.query), imp.features(given.support)).argmin(1)
    assert logits_of(imp, given).argmax(1).tolist() == CLASSES[nearest].tolist()


def test_imp_infers_two_clusters_only_for_the_class_that_has_two():
    centres = torch.tensor([[-2.0, 0], [2, 0], [0, 0.5]]).repeat_interleave(4, 0)
    classes = torch.tensor([0] * 8 + [1] * 4)
    clusters = new_learner("imp", 2).adapt(centres + 0.05 * torch.randn(12, 2), classes)
    assert clusters.classes.tolist() == [0, 0, 1]
    assert clusters.stages[2].tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_imp_moves_a_cluster_towards_unlabelled_images_near_it_and_not_towards_far_ones():
    imp = new_learner("imp", 2)
    imp.threshold = 1.0
    images = torch.tensor([[0.0, 0], [3, 0], [0, 0.5], [0, 9], [0, 9.5]])
    clusters = imp.adapt(images, torch.tensor([0, 1]))
    close(clusters.means, torch.tensor([[0, 0.25], [3, 0]]))
    assert clusters.classes.tolist() == [0, 1, -1]
    assert clusters.stages.tolist() == [[0, 1, -1, -1, -1], [0, 1, 0, 2, 2], [0, 1, 0, 2, 2]]


def test_gnn_adjacency_rows_sum_to_one_with_a_zero_diagonal():
    gnn, given = stirred("gnn"), task()
    edges = gnn.explain(gnn.adapt(given.support, CLASSES), given.query[:1])["edges"]
    close(edges[:-1].sum(2), torch.ones(2, len(CLASSES) + 1))
    assert not edges.diagonal(dim1=1, dim2=2).any()


def test_gnn_edges_see_labels_and_unlabelled_nodes_change_the_answer():
    gnn, given = stirred("gnn"), task()
    first, relabelled = (gnn.adapt(given.support, c).edges[0] for c in (CLASSES, CLASSES.flip(0)))
    assert not torch.allclose(first, relabelled)
    more = given._replace(support=torch.cat([given.support, torch.rand(3, WIDTH)]))
    assert not torch.allclose(logits_of(gnn, more), logits_of(gnn, given))


@pytest.mark.parametrize("method", ["gnn", "black-box"])
def test_reordering_the_examples_leaves_logits_unchanged(method):
    learner, given, order = stirred(method), task(), torch.randperm(len(CLASSES))
    reordered = given._replace(support=given.support[order], classes=CLASSES[order])
    close(logits_of(learner, reordered), logits_of(learner, given))


def test_black_box_never_sees_the_answer():
    learner, given = stirred("black-box"), task()
    close(learner.objective(given._replace(truth=TRUTH.flip(0)))[1], learner.objective(given)[1])


def test_black_box_refuses_more_classes_than_its_labels_can_name():
    with pytest.raises(InputError, match=f"at most {SLOTS} classes"):
        stirred("black-box").adapt(torch.rand(SLOTS + 1, WIDTH), torch.arange(SLOTS + 1))


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("second_order", [True, False])
def test_the_meta_gradient_of_a_quadratic(steps, second_order):
    curvature, rate, support, target = 1.5, 0.2, 2.0, -1.0
    start = torch.tensor(0.5, requires_grad=True)

    def loss_parts(values):
        return [curvature * (values[0] - support) ** 2 / 2]

    *_, [adapted] = descend([start], loss_parts, [torch.tensor(rate)], steps, second_order)
    ((adapted - target) ** 2 / 2).backward()
    factor = (1 - rate * curvature) ** steps if second_order else 1
    close(start.grad, factor * (adapted.detach() - target))


@pytest.mark.parametrize(("rate", "end"), [(0.5, 0.5), (3.0, -0.5), (1000.0, 1.0)])
def test_a_step_that_overshoots_is_halved_or_dropped(rate, end):
    start, rates = [torch.tensor(1.0)], [torch.tensor(rate)]
    (values,) = descend(start, lambda at: [at[0] ** 2 / 2], rates, 1, False, halvings=5)
    assert values[0].item() == end


def test_maml_meta_gradient_matches_finite_differences_and_first_order_does_not():
    maml, fomaml, given = stirred("maml"), stirred("fomaml"), task()
    fomaml.load_state_dict(maml.state_dict())
    close(logits_of(maml, given), logits_of(fomaml, given))
    second, first = (meta_gradients(m, given)["features.inner.weight"] for m in (maml, fomaml))
    direction, before = torch.randn_like(second), maml.objective(given)[0].item()
    maml.features.inner.weight.data += 1e-8 * direction
    slope = (maml.objective(given)[0].item() - before) / 1e-8
    assert (second * direction).sum().item() == pytest.approx(slope, rel=1e-3)
    assert (first * direction).sum().item() != pytest.approx(slope, rel=1e-2)


def test_maml_adapts_every_weight_of_conv4_whatever_the_batch_size(monkeypatch):
    torch.set_default_dtype(torch.float32)
    maml, given = stirred("maml", "drawings"), task(28 * 28)
    _, _, *adapted = maml.adapt(given.support, CLASSES).path[-1]
    pairs = zip(adapted, maml.conv4.parameters(), strict=True)
    assert not any(torch.equal(after, before) for after, before in pairs)
    whole = logits_of(maml, given)
    monkeypatch.setattr("fewshot_studio.methods.maml.FLOATS_AT_ONCE", 2 * 64 * 28 * 28)
    close(logits_of(maml, given), whole, atol=1e-3, rtol=1e-3)


def test_the_start_of_maml_knows_nothing_of_the_examples():
    maml, given = stirred("maml"), task()
    other = given._replace(support=torch.rand_like(given.support))
    assert not torch.allclose(logits_of(maml, given), logits_of(maml, other))
    maml.steps = 0
    close(logits_of(maml, given), logits_of(maml, other))


def test_caml_without_modulation_is_maml():
    maml, caml, given = stirred("maml"), stirred("caml"), task()
    caml.load_state_dict(maml.state_dict(), strict=False)
    assert not torch.allclose(logits_of(caml, given), logits_of(maml, given))
    for parameter in caml.modulator[-1].parameters():
        torch.nn.init.zeros_(parameter)
    close(logits_of(caml, given), logits_of(maml, given))
    expected, found = meta_gradients(maml, given), meta_gradients(caml, given)
    close({name: found[name] for name in expected}, expected)


def test_caml_modulates_each_image_and_trains_its_metric_only_in_the_warm_up():
    caml, given = stirred("caml"), task()
    scale, _ = caml.modulation(caml.metric(given.query))
    assert not torch.allclose(scale[0], scale[1])
    trained = {name.split(".")[0] for name in meta_gradients(caml, given)}
    assert "modulator" in trained and "metric" not in trained
    caml.warm_up_objective(given)[0].backward()
    assert all(parameter.grad is not None for parameter in caml.metric.parameters())


def test_caml_can_adapt_its_modulator_too():
    caml, given = stirred("caml"), task()
    fixed = logits_of(caml, given)
    caml.adapt_modulator = True
    assert not torch.allclose(logits_of(caml, given), fixed)


def test_a_latent_step_of_leo_moves_the_weights_through_the_decoder():
    leo, given = stirred("leo"), task()
    leo.steps = 1
    first, second = leo.adapt(given.support, CLASSES).codes
    weights = leo.decoder(first).detach().requires_grad_()
    logits = leo.log_scale.exp() * leo.features(given.support) @ weights.T
    loss_over_classes(logits, CLASSES, CLASSES.bincount()).backward()
    decoder = leo.decoder.weight
    step = -decoder @ leo.log_code_rates.exp().diag() @ decoder.T @ weights.grad.T
    close(leo.decoder(second) - weights, step.T)


def test_leo_without_steps_uses_the_decoded_means():
    leo, given = stirred("leo"), task()
    leo.steps = 0
    solution = leo.adapt(given.support, CLASSES)
    close(solution.weights, leo.decoder(leo.encode(leo.features(given.support), CLASSES)[0]))
    assert leo.penalties(solution)[1] == 0
