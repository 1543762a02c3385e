"""Spelled-out GELU, Swish and HardSwish become one operator."""

import math

import numpy as np
import pytest

from tests.optimizer.variants import nudged_constants, operand_orders, outside_readers
from tests.support import Graph, check_model

ROOT_TWO = math.sqrt(2)
TANH_SCALE = math.sqrt(2 / math.pi)
CUBE_SCALE = 0.044715


def erf_gate(g, x):
    return g.Erf(x / ROOT_TWO) + 1.0


def tanh_gate(g, x, cube):
    return g.Tanh((x + cube * CUBE_SCALE) * TANH_SCALE) + 1.0


# name, which starts with the fused operator: the spelling
SPELLINGS = {
    "Gelu halved last, as TorchScript exports it": lambda g, x: x * erf_gate(g, x) * 0.5,
    "Gelu with the gate halved, as Dynamo exports it": lambda g, x: x * (0.5 * erf_gate(g, x)),
    "Gelu with the input halved": lambda g, x: x * 0.5 * erf_gate(g, x),
    "Gelu multiplying by the inverse root": lambda g, x: x * (g.Erf(x * (1 / ROOT_TWO)) + 1.0) * 0.5,
    "Gelu by tanh with the input halved": lambda g, x: x * 0.5 * tanh_gate(g, x, x**3.0),
    "Gelu by tanh with the gate halved": lambda g, x: x * (0.5 * tanh_gate(g, x, x**3.0)),
    "Gelu by tanh with the cube multiplied out": lambda g, x: 0.5 * (x * tanh_gate(g, x, x * (x * x))),
    "Swish": lambda g, x: x * g.Sigmoid(x),
    "HardSwish": lambda g, x: x * g.HardSigmoid(x, alpha=1 / 6, beta=0.5),
}
FUSED = {"Gelu", "Swish", "HardSwish"}

# Each takes two inputs.
LOOKALIKES = {
    "erf gate of another value": lambda g, x, y: y * erf_gate(g, x) * 0.5,
    "cube of another value": lambda g, x, y: x * 0.5 * tanh_gate(g, x, y**3.0),
    "square in place of the cube": lambda g, x, y: x * 0.5 * tanh_gate(g, x, x * x),
    "division the other way round": lambda g, x, y: x * (g.Erf(ROOT_TWO / x) + 1.0) * 0.5,
    "one subtracted": lambda g, x, y: x * (g.Erf(x / ROOT_TWO) - 1.0) * 0.5,
    "half in only the first element": lambda g, x, y: x * erf_gate(g, x) * np.linspace(0.5, 1, 37, dtype=np.float32),
    "half that a caller may override": lambda g, x, y: x * erf_gate(g, x) * g.input_with_default(0.5),
    "sigmoid of another value": lambda g, x, y: y * g.Sigmoid(x),
    "hard sigmoid with the default slope": lambda g, x, y: x * g.HardSigmoid(x),
    "hard sigmoid with a slope that is slightly off": lambda g, x, y: x * g.HardSigmoid(x, alpha=0.167),
    "hard sigmoid with another offset": lambda g, x, y: x * g.HardSigmoid(x, alpha=1 / 6, beta=0.51),
}


def sweep(graph, dtype="float32"):
    """Dense enough that the erf and tanh forms, which differ by up to 5e-4, cannot pass for each other."""
    return graph.input(np.linspace(-6, 6, 3 * 37, dtype=dtype).reshape(3, 37), ["rows", 37])


def spelled(name, opset=17):
    graph = Graph(opset)
    return graph, SPELLINGS[name](graph, sweep(graph))


@pytest.mark.parametrize("name", SPELLINGS)
def test_fuses_in_any_operand_order(name, optimize):
    graph, y = spelled(name)
    for model in operand_orders(graph.build(y)):
        assert optimize(model) == [name.split()[0]]


@pytest.mark.parametrize("name", SPELLINGS)
def test_fuses_in_an_opset_that_lacks_the_fused_operator(name, optimize):
    graph, y = spelled(name, opset=11)
    assert optimize(graph.build(y)) == [name.split()[0]]


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_input_and_the_result_may_have_other_readers(name, optimize):
    graph = Graph()
    x = -sweep(graph)
    y = SPELLINGS[name](graph, x)
    assert name.split()[0] in optimize(graph.build(x, y, y - x))


@pytest.mark.parametrize("name", SPELLINGS)
def test_stays_when_an_inner_value_is_needed_elsewhere(name, optimize):
    graph, y = spelled(name)
    for model in outside_readers(graph, y, graph.computed[:-1]):
        assert FUSED.isdisjoint(optimize(model))


@pytest.mark.parametrize("name", [name for name in SPELLINGS if name.startswith("Gelu")])
def test_stays_when_a_constant_is_slightly_off(name, optimize):
    graph, y = spelled(name)
    for model in nudged_constants(graph.build(y)):
        assert "Gelu" not in optimize(model)


@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_stay(name, optimize):
    graph = Graph()
    y = LOOKALIKES[name](graph, sweep(graph), graph.random_input(3, 37))
    assert FUSED.isdisjoint(optimize(graph.build(y)))


def test_constants_from_constant_nodes_count(optimize):
    graph = Graph()
    x = sweep(graph)
    root, one, half = (graph.Constant(value=np.array(number, np.float32)) for number in (ROOT_TWO, 1, 0.5))
    assert optimize(graph.build(x * (graph.Erf(x / root) + one) * half)) == ["Gelu"]


def test_a_constant_of_higher_rank_still_raises_the_rank_of_the_result():
    graph = Graph()
    x = sweep(graph)
    check_model(graph.build(x * erf_gate(graph, x) * [[[[0.5]]]]))


def test_quick_gelu_keeps_the_factor_inside_its_sigmoid():
    graph = Graph()
    x = sweep(graph)
    check_model(graph.build(x * graph.Sigmoid(x * 1.702)))


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_swish_of_other_float_types(dtype):
    graph = Graph()
    x = sweep(graph, dtype)
    check_model(graph.build(x * graph.Sigmoid(x)))
