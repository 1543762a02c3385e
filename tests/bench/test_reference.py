import math

import numpy as np
import pytest

from bench.models.reference import relative_error


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([3, 4], [3, 4], 0),
        ([3, 4.5], [3, 4], 0.1),
        ([0, 0], [0, 0], 0),
        ([0, 1], [0, 0], math.inf),
        ([3, math.nan], [3, 4], math.inf),
        ([3e30, 4.5e30], [3e30, 4e30], 0.1),
    ],
)
def test_relative_error(actual, expected, error):
    assert relative_error([np.float32(actual)], [np.float32(expected)]) == pytest.approx(error)


def test_the_worst_output_counts():
    expected = [np.float32([1000]), np.float32([1])]

    assert relative_error([np.float32([1000]), np.float32([2])], expected) == 1


@pytest.mark.parametrize("actual", [[], [np.ones((1, 2), np.float32)], [np.ones(2, np.float64)]])
def test_outputs_of_another_number_shape_or_type_are_refused(actual):
    with pytest.raises(ValueError, match=r"expected float32\[2\], got"):
        relative_error(actual, [np.ones(2, np.float32)])
