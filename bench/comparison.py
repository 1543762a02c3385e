"""What "close enough" means, for every test and benchmark in Python.

`find_difference` judges each element, so it sees one wrong border of a tile. `relative_error` gives one figure for a
whole model, whose rounding errors are too uneven for that.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Outputs = Sequence[NDArray[Any]]


class Tolerance(NamedTuple):
    relative: float
    absolute: float


def as_array(output: Any) -> NDArray[Any]:
    """A classifier's list of maps becomes a table, with a column for each class."""
    if isinstance(output, list) and output and isinstance(output[0], dict):
        return np.array([list(row.values()) for row in output])
    return np.asarray(output)


def find_difference(actual: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance | None) -> str | None:
    """Says how the arrays differ. Types and shapes must be equal, and without a tolerance so must the elements.

    NaN matches NaN, and an infinity matches the infinity of the same sign.
    """
    if mismatch := _find_other_types([actual], [expected]):
        return mismatch
    if actual.tobytes() == expected.tobytes():
        return None
    if tolerance is None:
        is_close = (actual == expected) | ((actual != actual) & (expected != expected))
    else:
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        is_close = np.isclose(actual, expected, tolerance.relative, tolerance.absolute, equal_nan=True)
    if np.all(is_close):
        return None
    wrong = np.argwhere(~np.asarray(is_close))
    first = tuple(int(index) for index in wrong[0])
    return (
        f"{len(wrong)} of {expected.size} elements differ, the first at {list(first)}: "
        f"expected {expected[first]}, got {actual[first]}"
    )


def relative_error(actual: Outputs, expected: Outputs) -> float:
    """The largest relative L2 error of any output, or infinity if one is not finite.

    Raises `ValueError` if the outputs differ in number, type or shape.
    """
    if mismatch := _find_other_types(actual, expected):
        raise ValueError(mismatch)
    return max(relative_l2(ours, theirs) for ours, theirs in zip(actual, expected, strict=True))


def relative_l2(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """Of two arrays whose types may differ."""
    # Not np.linalg.norm: its BLAS threads would go on spinning while an engine is timed.
    wide = expected.astype(np.float64)
    distance = math.sqrt(np.square(actual.astype(np.float64) - wide).sum())
    length = math.sqrt(np.square(wide).sum())
    if distance == 0:
        return 0.0
    return distance / length if length > 0 and math.isfinite(distance) else math.inf


def _find_other_types(actual: Outputs, expected: Outputs) -> str | None:
    if [(each.dtype, each.shape) for each in actual] == [(each.dtype, each.shape) for each in expected]:
        return None
    return f"expected {_describe(expected)}, got {_describe(actual)}"


def _describe(outputs: Outputs) -> str:
    return ", ".join(f"{output.dtype}{list(output.shape)}" for output in outputs)
