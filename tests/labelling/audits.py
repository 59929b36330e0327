import numpy as np
import pytest

from fewshot_studio.labelling.audit import flow


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.setattr(flow, "random_source", lambda: random)


def answer(audit, truth, until=lambda: False):
    """How many answers it took."""
    count = 0
    while not until() and (path := audit.next()) is not None:
        audit.answer(path, truth[path])
        count += 1
    return count


def finish(audit, truth):
    answer(audit, truth)
    return audit.result()
