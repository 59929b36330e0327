"""Weights that were saved in format 1, beside the answers that they gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

from fewshot_studio.methods import create_method

SAVED = Path(__file__).with_name("format-1")
ANSWERS = json.loads((SAVED / "answers.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_method_whose_network_has_changed_answers_as_it_did(name):
    points = np.random.default_rng(0).uniform(-1, 1, (13, 2)).astype(np.float32)
    method = create_method(name, weights=SAVED).fit(points[:7], np.array([0, 0, 0, 1, 2, 2, 3]))
    np.testing.assert_allclose(method.predict_proba(points[7:]), ANSWERS[name], atol=1e-3)
