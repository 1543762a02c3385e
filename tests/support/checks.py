"""Runs a model or a single node in each of the ways that could change its result."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pytest

import sardonyx
from tests.support.builder import Graph, Model, Value, as_array
from tests.support.comparison import Tolerance, assert_outputs_match
from tests.support.sessions import LEVELS, open_session, reference_outputs

Form = Literal["inputs", "symbolic inputs", "constant weights", "constants"]

# Between them these reach the plain kernel, symbolic shape inference, packed weights in both layouts, and folding.
_NODE_RUNS: dict[Form, tuple[str, ...]] = {
    "inputs": ("disabled",),
    "symbolic inputs": ("all",),
    "constant weights": ("disabled", "all"),
    "constants": ("basic",),
}


def check_model(
    model: Model, expected: Any = None, levels: Iterable[str] = LEVELS, tolerance: Tolerance | None = None
) -> None:
    """Compares the outputs at each level with `expected`, which defaults to those of unoptimised ONNX Runtime."""
    if expected is None:
        expected = reference_outputs(model)
    for level in levels:
        assert_outputs_match(open_session(model, level).run(None, model.feeds), expected, tolerance, f"level {level}")


def check_reruns(model: Model, runs: Sequence[Sequence[Any]], levels: Iterable[str] = LEVELS) -> None:
    """Feeds one session each set of inputs and then the first again, which has to find its old plan still good."""
    variants = [model.with_inputs(*inputs) for inputs in runs]
    cases = [(variant.feeds, reference_outputs(variant)) for variant in variants]
    for level in levels:
        session = open_session(model, level)
        for feeds, expected in [*cases, cases[0]]:
            shapes = [array.shape for array in feeds.values()]
            assert_outputs_match(session.run(None, feeds), expected, context=f"level {level}, inputs {shapes}")


def check_node(
    operator: str,
    operands: Sequence[Any],
    expected: Any,
    opset: int = 21,
    tolerance: Tolerance | None = None,
    **attributes: Any,
) -> None:
    """Checks one node with its operands as inputs, as inputs of symbolic shape, and as constants."""
    outputs = len(expected) if isinstance(expected, list) else 1
    for form, levels in _NODE_RUNS.items():
        if form == "constant weights" and len(operands) < 2:
            continue
        model = node_model(operator, operands, opset, form, outputs, **attributes)
        for level in levels:
            actual = open_session(model, level).run(None, model.feeds)
            assert_outputs_match(actual, expected, tolerance, f"{operator} on {form}, level {level}")


def check_rejected(model: Model, *bad_inputs: Any, mentioning: str | None = None) -> None:
    """A run on `bad_inputs` raises an error, and then the same session is right on the model's own feeds."""
    expected = reference_outputs(model)
    for level in ("disabled", "all"):
        session = open_session(model, level)
        with pytest.raises(sardonyx.Error, match=mentioning):
            session.run(None, model.with_inputs(*bad_inputs).feeds)
        assert_outputs_match(session.run(None, model.feeds), expected, context=f"after the error, level {level}")


def node_model(
    operator: str, operands: Sequence[Any], opset: int = 21, form: Form = "inputs", outputs: int = 1, **attributes: Any
) -> Model:
    """A model of one node. In the form `constant weights`, only the first operand is an input."""
    graph = Graph(opset)
    values = [_add_operand(graph, operand, position, form) for position, operand in enumerate(operands)]
    return graph.build(*graph.node(operator, *values, outputs=outputs, **attributes))


def _add_operand(graph: Graph, operand: Any, position: int, form: Form) -> Value | None:
    if operand is None:
        return None
    array = as_array(operand)
    if form == "constants" or (form == "constant weights" and position > 0):
        return graph.constant(array)
    # The length of a list of axes or sizes decides the rank of the result, and exporters always declare it.
    is_list = array.ndim == 1 and array.dtype.kind == "i"
    if form == "symbolic inputs" and not is_list:
        return graph.input(array, [f"size{position}_{axis}" for axis in range(array.ndim)])
    return graph.input(array)
