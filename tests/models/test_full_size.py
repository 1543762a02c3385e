"""The models that the benchmarks time give ONNX Runtime's answers."""

import numpy as np
import pytest

from bench.comparison import relative_error
from bench.models import catalogue
from bench.models.inputs import InputSize
from bench.models.reference import FLOAT32_TOLERANCE


@pytest.fixture(
    scope="module", params=[*catalogue.FLOAT, *catalogue.PADDED, *catalogue.OVERHEAD], ids=lambda recipe: recipe.name
)
def recipe(request):
    return request.param


def test_matches_the_reference_with_the_same_bits_on_one_and_two_threads(recipe, level, reference, open_session):
    feeds = recipe.inputs.make(InputSize())

    on_one_thread = open_session(level, threads=1).run(None, feeds)
    on_two_threads = open_session(level, threads=2).run(None, feeds)

    assert relative_error(on_one_thread, reference.run(None, feeds)) <= FLOAT32_TOLERANCE
    np.testing.assert_array_equal(on_two_threads[0].view(np.uint32), on_one_thread[0].view(np.uint32))


def test_one_session_follows_changes_of_input_size(recipe, reference, open_session):
    session = open_session("all", threads=2)

    for seed, size in enumerate([InputSize(1, 16), InputSize(3, 45, padded=True), InputSize(1, 16)]):
        feeds = recipe.inputs.make(size, seed)
        assert relative_error(session.run(None, feeds), reference.run(None, feeds)) <= FLOAT32_TOLERANCE, size
