"""Decides whether a result is right: shapes, types and integers exactly, floats within a tolerance."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tests.support.sampling import Array


class Tolerance(NamedTuple):
    relative: float
    absolute: float


EXACT = Tolerance(0, 0)

# The float64 bound is tight enough to catch a kernel that computes in float32.
_DEFAULT_TOLERANCES = {
    "float16": Tolerance(2e-3, 1e-3),
    "float32": Tolerance(1e-4, 1e-5),
    "float64": Tolerance(1e-10, 1e-12),
}


def assert_matches(actual: Array, expected: Any, tolerance: Tolerance | None = None, context: str = "") -> None:
    """NaN matches NaN, and an infinity matches the infinity of the same sign."""
    expected = np.asarray(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        got, wanted = f"{actual.dtype}{list(actual.shape)}", f"{expected.dtype}{list(expected.shape)}"
        raise AssertionError(f"{context}: got {got}, expected {wanted}")
    # NumPy's assertions explain a failure well but cost more than a small model's run, so they come second.
    if actual.tobytes() == expected.tobytes():
        return
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=context)
        return
    relative, absolute = tolerance or _DEFAULT_TOLERANCES[expected.dtype.name]
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    if not np.allclose(actual, expected, relative, absolute, equal_nan=True):
        np.testing.assert_allclose(actual, expected, relative, absolute, err_msg=context)


def assert_outputs_match(
    actual: Sequence[Array], expected: Any, tolerance: Tolerance | None = None, context: str = ""
) -> None:
    """`expected` is a list with one array for each output, or the array of the only output."""
    expected = expected if isinstance(expected, list) else [expected]
    if len(actual) != len(expected):
        raise AssertionError(f"{context}: got {len(actual)} outputs, expected {len(expected)}")
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert_matches(got, wanted, tolerance, f"{context}, output {index}")
