"""Checks of one node whose expected values come from ONNX Runtime or from the onnx package's evaluator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import sardonyx
from tests.support.builder import as_array
from tests.support.checks import check_node, node_model
from tests.support.comparison import Tolerance
from tests.support.sessions import open_session, reference_outputs


def check_like_runtime(
    operator: str, operands: Sequence[Any], opset: int = 21, outputs: int = 1, **attributes: Any
) -> None:
    expected = reference_outputs(node_model(operator, operands, opset, outputs=outputs, **attributes))
    check_node(operator, operands, expected, opset, **attributes)


def check_like_evaluator(operator: str, operands: Sequence[Any], opset: int = 21, **attributes: Any) -> None:
    model = node_model(operator, operands, opset, **attributes)
    expected = ReferenceEvaluator(onnx.load_from_string(model.data)).run(None, model.feeds)
    check_node(operator, operands, list(expected), opset, **attributes)


def check_like_float32(operator: str, operands: Sequence[Any], dtype: str, opset: int = 21, **attributes: Any) -> None:
    """Gives the float operands another float type, and compares with ONNX Runtime's float32 result."""

    def converted(arrays: Sequence[Any], to: str) -> list[Any]:
        return [array.astype(to) if array.dtype.kind == "f" else array for array in arrays]

    typed = converted([as_array(operand) for operand in operands], dtype)
    expected = reference_outputs(node_model(operator, converted(typed, "float32"), opset, **attributes))
    tolerance = Tolerance(1e-4, 1e-5) if np.dtype(dtype) == np.float64 else None
    check_node(operator, typed, converted(expected, dtype), opset, tolerance, **attributes)


def check_node_refused(
    operator: str, operands: Sequence[Any], mentioning: str, opset: int = 21, **attributes: Any
) -> None:
    """Loading or running the node raises an error, whether its later operands are inputs or constants."""
    for model in (
        node_model(operator, operands, opset, "inputs", **attributes),
        node_model(operator, operands, opset, "constant weights", **attributes),
    ):
        with pytest.raises(sardonyx.Error, match=mentioning):
            open_session(model).run(None, model.feeds)
