"""The rows about how the time and the memory for a first result grow with a graph that is ten times as large."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from bench.behaviour import probes
from bench.behaviour.probes import in_new_process
from bench.behaviour.row import TIMED_ROUNDS, Row, Settings, side_by_side

_WIDTH = 8
_NESTING = 25

# Nodes that lead from the value "x" to the value "y", and their constants.
_Body = tuple[list[NodeProto], list[TensorProto]]


def loading(settings: Settings) -> Row:
    return _growth("a 40,000-node chain", _chain, 40_000, settings)


def wide(settings: Settings) -> Row:
    return _growth("20,000 branches", _branches, 20_000, settings)


def deep(settings: Settings) -> Row:
    return _growth(f"10,000 nodes in {_NESTING} nested Ifs", _nested_chain, 10_000, settings)


def weights(settings: Settings) -> Row:
    return _growth("10,000 products with weights", _products, 10_000, settings)


def _growth(subject: str, make_body: Callable[[int], _Body], size: int, settings: Settings) -> Row:
    feeds = {"x": np.linspace(-1, 1, _WIDTH, dtype=np.float32)}
    peaks: dict[str, list[tuple[int, int]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (_save(make_body(each), Path(folder) / f"{each}.onnx") for each in (4, size // 10, size))

        def measure(package: str) -> float:
            smaller, larger = (
                in_new_process(probes.cost_of_first_result, package, model, feeds, settings.threads, tiny)
                for model in (small, large)
            )
            peaks.setdefault(package, []).append((smaller.peak_bytes, larger.peak_bytes))
            return larger.seconds / smaller.seconds

        title = f"Load time of {subject}, over a tenth as many"
        row = side_by_side(title, measure, TIMED_ROUNDS, style=".1f")
    growths = (f"{package} {_describe_growth(rounds)}" for package, rounds in peaks.items())
    return replace(row, details=[f"peak memory: {'; '.join(growths)}"])


def _describe_growth(rounds: list[tuple[int, int]]) -> str:
    smaller, larger = (statistics.median(peaks) / 1e6 for peaks in zip(*rounds, strict=True))
    sizes = f"{smaller:.1f} to {larger:.1f} MB"
    return f"{sizes}, {larger / smaller:.1f} times" if smaller > 0 else sizes


def _save(body: _Body, path: Path) -> Path:
    nodes, constants = body
    graph = helper.make_graph(nodes, "graph", [_declare("x")], [_declare("y")], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def _declare(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [_WIDTH])


def _constants(count: int, shape: tuple[int, ...] = (_WIDTH,)) -> list[TensorProto]:
    values = np.random.default_rng(0).random((count, *shape), np.float32)
    return [numpy_helper.from_array(value, f"constant{index}") for index, value in enumerate(values)]


def _names_along(length: int, last: str = "y") -> list[str]:
    return ["x", *(f"value{index}" for index in range(1, length)), last]


def _chain(length: int, result: str = "y") -> _Body:
    """Each node reads the one before, and half of them a constant of their own. None can be folded away."""
    names, constants, nodes = _names_along(length, result), _constants(length // 2), []
    for index in range(length):
        inputs = [names[index]] if index % 2 else [names[index], constants[index // 2].name]
        nodes.append(helper.make_node(("Add", "Tanh", "Mul", "Relu")[index % 4], inputs, [names[index + 1]]))
    return nodes, constants


def _branches(count: int) -> _Body:
    constants = _constants(count)
    names = [f"branch{index}" for index in range(count)]
    nodes = [helper.make_node("Max", ["x", each.name], [name]) for each, name in zip(constants, names, strict=True)]
    return [*nodes, helper.make_node("Sum", names, ["y"])], constants


def _nested_chain(length: int) -> _Body:
    """The innermost graph captures every constant from the outermost."""
    result = "result0"
    nodes, constants = _chain(length, result)
    for level in range(1, _NESTING + 1):
        taken = helper.make_graph(nodes, f"taken{level}", [], [_declare(result)])
        negation = helper.make_node("Neg", ["x"], [f"negated{level}"])
        other = helper.make_graph([negation], f"other{level}", [], [_declare(f"negated{level}")])
        result = f"result{level}" if level < _NESTING else "y"
        nodes = [helper.make_node("If", ["condition"], [result], then_branch=taken, else_branch=other)]
    largest = helper.make_node("ReduceMax", ["x"], ["largest"])
    return [largest, helper.make_node("Cast", ["largest"], ["condition"], to=TensorProto.BOOL), *nodes], constants


def _products(count: int) -> _Body:
    names, constants, nodes = _names_along(count), _constants(count, (_WIDTH, _WIDTH)), []
    for index, constant in enumerate(constants):
        nodes.append(helper.make_node("MatMul", [names[index], constant.name], [f"product{index}"]))
        nodes.append(helper.make_node("Tanh", [f"product{index}"], [names[index + 1]]))
    return nodes, constants
