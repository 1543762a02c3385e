"""Random codes, and models of one quantised contrib operator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from tests.support.builder import Model, element_type
from tests.support.checks import check_model
from tests.support.comparison import Tolerance
from tests.support.sampling import Array, Sampler
from tests.support.sessions import reference_outputs


def draw_codes(draw: Sampler, shape: Sequence[int], dtype: DTypeLike) -> Array:
    """Integers from the whole range of the type."""
    limits = np.iinfo(np.dtype(dtype))
    return draw.integers(shape, limits.min, limits.max, dtype)


def quantized_model(
    operator: str, operands: Sequence[Any], result_type: DTypeLike, fed: int | None = None, **attributes: Any
) -> Model:
    """The first `fed` operands are inputs, by default all of them, and the others constants."""
    arrays = {f"operand{index}": np.asarray(operand) for index, operand in enumerate(operands) if operand is not None}
    feeds = dict(list(arrays.items())[:fed])
    names = ["" if operand is None else f"operand{index}" for index, operand in enumerate(operands)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, ["result"], "quantised", domain="com.microsoft", **attributes)],
        "test",
        [helper.make_tensor_value_info(name, element_type(array.dtype), array.shape) for name, array in feeds.items()],
        [helper.make_tensor_value_info("result", element_type(result_type), None)],
        [numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in feeds],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return Model(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), feeds)


def check_quantized(
    operator: str,
    operands: Sequence[Any],
    result_type: DTypeLike,
    expected: Array | None = None,
    tolerance: Tolerance | None = None,
    **attributes: Any,
) -> None:
    """Checks a contrib node with constant weights and with fed ones, by default against ONNX Runtime."""
    with_weights = quantized_model(operator, operands, result_type, fed=1, **attributes)
    if expected is None:
        expected = reference_outputs(with_weights)[0]
    check_model(with_weights, expected, ["all"], tolerance)
    check_model(quantized_model(operator, operands, result_type, **attributes), expected, ["disabled"], tolerance)
