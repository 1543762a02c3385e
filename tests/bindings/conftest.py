import numpy as np
import pytest

import sardonyx
from tests.support import Graph


@pytest.fixture
def model():
    """Takes `input0`, a float [batch, 3], and gives its product with a weight and its negation."""
    graph = Graph()
    x = graph.random_input(2, 3, dims=["batch", 3])
    return graph.build(x @ graph.constant(np.full((3, 4), 2, np.float32)), -x)


@pytest.fixture
def session(model):
    return sardonyx.InferenceSession(model.data)


@pytest.fixture
def assert_works(model):
    """Checks that a session of `model` gives the right outputs."""

    def check(session):
        x = model.feeds["input0"]
        product, negation = session.run(None, model.feeds)
        np.testing.assert_allclose(product, x @ np.full((3, 4), 2, np.float32), rtol=1e-5, atol=1e-6)
        np.testing.assert_array_equal(negation, -x)

    return check
