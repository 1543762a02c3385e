"""Decides whether a result is right: shapes, types and integers exactly, floats within a tolerance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.comparison import Tolerance, find_difference
from tests.support.sampling import Array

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
    allowed = (tolerance or _DEFAULT_TOLERANCES.get(expected.dtype.name)) if expected.dtype.kind == "f" else None
    if difference := find_difference(actual, expected, allowed):
        raise AssertionError(f"{context}: {difference}")


def assert_outputs_match(
    actual: Sequence[Array], expected: Any, tolerance: Tolerance | None = None, context: str = ""
) -> None:
    """`expected` is a list with one array for each output, or the array of the only output."""
    expected = expected if isinstance(expected, list) else [expected]
    if len(actual) != len(expected):
        raise AssertionError(f"{context}: got {len(actual)} outputs, expected {len(expected)}")
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert_matches(got, wanted, tolerance, f"{context}, output {index}")
