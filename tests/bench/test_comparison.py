import math

import numpy as np
import pytest

from bench.comparison import Tolerance, find_difference, relative_error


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


@pytest.mark.parametrize(
    ("actual", "tolerance", "difference"),
    [
        ([1.001, math.nan, math.inf], Tolerance(2e-3, 0), None),
        ([1.001, math.nan, math.inf], Tolerance(0, 2e-3), None),
        ([1.0, -math.nan, math.inf], None, None),
        ([1.001, math.nan, math.inf], None, "1 of 3 elements differ, the first at [0]: expected 1.0, got 1.001"),
        ([1.0, 0, -math.inf], Tolerance(1, 1), "2 of 3 elements differ, the first at [1]: expected nan, got 0.0"),
        ([1, 0, 0], Tolerance(1, 1), "expected float64[3], got int64[3]"),
    ],
)
def test_each_element_is_judged(actual, tolerance, difference):
    assert find_difference(np.array(actual), np.array([1, math.nan, math.inf]), tolerance) == difference


def test_scalars_and_strings_are_compared_too():
    assert find_difference(np.array(1.0), np.array(2.0), Tolerance(0, 0)).endswith("expected 2.0, got 1.0")
    assert find_difference(np.array(["a" * 2], object), np.array(["".join("aa")], object), None) is None
    assert find_difference(np.array(["a"], object), np.array(["b"], object), None).endswith("expected b, got a")
