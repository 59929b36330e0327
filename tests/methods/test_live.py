"""Every method as a project's live method and in the estimator, with the shipped Conv-4s."""

from itertools import islice

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fewshot_studio import FewShotClassifier, Project
from fewshot_studio.encoders import load_encoder
from fewshot_studio.methods import METHODS, create_method, encoder_for
from fewshot_studio.project.library.sample import digits

STROKES = {
    "cross": [[(20, 20), (80, 80)], [(80, 20), (20, 80)]],
    "hook": [[(30, 20), (30, 80), (75, 80)]],
    "triangle": [[(50, 20), (80, 80), (20, 80), (50, 20)]],
}
EXAMPLES = {"cross": 1, "hook": 4, "triangle": 2}


@pytest.fixture(scope="module")
def drawings(tmp_path_factory):
    """Examples and other drawings, each as {path: class}."""
    folder, rng = tmp_path_factory.mktemp("drawings"), np.random.default_rng(0)
    examples, others = {}, {}
    for name, strokes in STROKES.items():
        for number in range(7):
            image = Image.new("L", (100, 100), "white")
            for stroke in strokes:
                shaky = np.array(stroke) + rng.uniform(-4, 4, (len(stroke), 2))
                ImageDraw.Draw(image).line(shaky.ravel().tolist(), "black", 3)
            image.save(path := folder / f"{name}-{number}.png")
            (examples if number < EXAMPLES[name] else others)[path] = name
    return examples, others


def test_a_project_suggests_with_each_method_in_turn(drawings, tmp_path):
    examples, others = drawings
    confidences = set()
    with Project.create(tmp_path / "p.fewshot", encoder="conv4-omniglot") as project:
        project.add_images([*examples, *others])
        project.label(examples)
        for name in METHODS:
            project.set_method(name)
            project.embed()
            suggestions = project.suggestions()
            assert {path: guess.label for path, guess in suggestions.items()} == others, name
            confidences.add(tuple(guess.confidence for guess in suggestions.values()))
    assert len(confidences) > len(METHODS) // 2


@pytest.mark.parametrize("name", METHODS)
def test_a_saved_classifier_answers_as_it_did(name, drawings, tmp_path):
    examples, others = drawings
    model = FewShotClassifier(name, "conv4-omniglot").fit(examples, examples.values())
    assert model.predict(others).tolist() == list(others.values())
    model.save(tmp_path / "model")
    loaded = FewShotClassifier.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(others), model.predict_proba(others), atol=1e-5)


@pytest.mark.parametrize("name", ["maml", "caml", "leo"])
def test_inner_steps_never_raise_the_loss_on_digits_unlike_the_training_characters(name):
    names, images = zip(*islice(digits(), 100), strict=True)
    encoder = load_encoder(encoder_for(name, "conv4-omniglot"))
    examples = encoder.encode(np.stack([encoder.prepare(image) for image in images]))
    classes = np.unique(names, return_inverse=True)[1]
    method = create_method(name, "conv4-omniglot").fit(examples[classes < 5], classes[classes < 5])
    assert (np.diff(method.explain(examples[0]).losses) < 1e-4).all()
