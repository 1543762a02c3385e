"""Small networks of every family give ONNX Runtime's answers, from both exporters and at every opset."""

import numpy as np
import pytest

from bench.comparison import relative_error
from bench.models import catalogue
from bench.models.inputs import InputSize
from bench.models.reference import FLOAT32_TOLERANCE

# Odd sizes leave a remainder in every tile. The last repeats the first, to reuse a plan after others have run.
SIZES = [
    InputSize(batch=1, sequence=32),
    InputSize(batch=3, sequence=37, padded=True, height_and_width=(67, 93)),
    InputSize(batch=1, sequence=1, height_and_width=(35, 33)),
    InputSize(batch=2, sequence=131, padded=True, height_and_width=(130, 49)),
    InputSize(batch=1, sequence=32),
]


@pytest.fixture(scope="module", params=catalogue.COVERAGE, ids=lambda recipe: recipe.name)
def recipe(request):
    return request.param


def test_matches_the_reference_at_every_size(recipe, level, reference, open_session):
    session = open_session(level, threads=2)

    for seed, size in enumerate(SIZES):
        feeds = recipe.inputs.make(size, seed)
        assert relative_error(session.run(None, feeds), reference.run(None, feeds)) <= FLOAT32_TOLERANCE, size


def test_gives_the_same_bits_on_any_number_of_threads(recipe, open_session):
    feeds = recipe.inputs.make(SIZES[1])
    [on_one_thread] = open_session("all", threads=1).run(None, feeds)

    for threads in (2, 3):
        [output] = open_session("all", threads).run(None, feeds)
        np.testing.assert_array_equal(output.view(np.uint32), on_one_thread.view(np.uint32), f"{threads} threads")
