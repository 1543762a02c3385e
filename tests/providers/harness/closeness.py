"""Whether a provider's output is as close to that of `cpu` as rounding explains."""

import numpy as np
import onnx
from onnx import numpy_helper

from bench import comparison

_TOLERANCES = {"float64": 1e-9, "float32": 1e-4, "float16": 5e-3, "bfloat16": 4e-2}

# The least that counts as an output's usual magnitude. A lone sum can cancel to almost nothing.
_LEAST_MAGNITUDE = 1e-2


def find_difference(
    actual: bytes, expected: bytes, declared: onnx.TypeProto, precision: str, slack: float
) -> str | None:
    """Compares two serialised values of the declared type."""
    if actual == expected:
        return None
    ours, theirs = _tensors(actual, declared), _tensors(expected, declared)
    if len(ours) != len(theirs):
        return f"expected {len(theirs)} tensors, got {len(ours)}"
    differences = (find_array_difference(*pair, precision, slack) for pair in zip(ours, theirs, strict=True))
    return next(filter(None, differences), None)


def find_array_difference(actual: np.ndarray, expected: np.ndarray, precision: str, slack: float) -> str | None:
    if expected.dtype.name not in _TOLERANCES:
        return comparison.find_difference(actual, expected, None)
    relative = slack * max(_TOLERANCES[expected.dtype.name], _TOLERANCES[precision])
    absolute = relative * _usual_magnitude(expected.astype(np.float64))
    return comparison.find_difference(actual, expected, comparison.Tolerance(relative, absolute))


def _usual_magnitude(array: np.ndarray) -> float:
    """A sum's error follows the size of its terms, not its own. The median passes over masks such as -1e9."""
    magnitudes = np.abs(array[np.isfinite(array) & (array != 0)])
    return max(float(np.median(magnitudes)), _LEAST_MAGNITUDE) if magnitudes.size else _LEAST_MAGNITUDE


def _tensors(data: bytes, declared: onnx.TypeProto) -> list[np.ndarray]:
    if declared.HasField("sequence_type"):
        tensors = list(onnx.SequenceProto.FromString(data).tensor_values)
    elif declared.HasField("optional_type"):
        optional = onnx.OptionalProto.FromString(data)
        is_tensor = optional.HasField("tensor_value")
        tensors = [optional.tensor_value] if is_tensor else list(optional.sequence_value.tensor_values)
    else:
        tensors = [onnx.TensorProto.FromString(data)]
    return [numpy_helper.to_array(tensor) for tensor in tensors]
