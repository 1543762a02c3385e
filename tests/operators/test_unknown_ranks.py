"""Operators whose meaning depends on a rank, where only a run can tell it or a loop carries the value."""

import numpy as np
import pytest

import sardonyx
from tests.operators.eager.test_control_flow import TRUE, choose
from tests.support import Graph, check_model, node_model, open_session
from tests.support.layers import Layer, without_ranks


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("...ij,...jk->...ik", [(2, 1, 3, 4), (5, 4, 2)]),
        ("...ij,...jk", [(3, 4), (4, 2)]),
        ("...i,ij->j...", [(2, 3, 4), (4, 5)]),
        ("i...j,...j->...i", [(3, 2, 1, 4), (5, 4)]),
        ("...ii->...i", [(2, 3, 3)]),
        ("i...,i...->i...", [(2, 3, 4), (2, 4)]),
        ("...,...,...->...", [(2, 1), (3,), ()]),
        ("...ij,...j->...i", [(2, 0, 3, 4), (1, 4)]),
        ("...ij,...j->...i", [(2, 3, 0), (2, 0)]),
    ],
)
def test_einsum_with_an_ellipsis(equation, shapes, draw):
    operands = [draw(shape) for shape in shapes]
    for form in ("inputs", "constant weights"):
        model = without_ranks(node_model("Einsum", operands, form=form, equation=equation))
        check_model(model, np.einsum(equation, *operands), ["disabled", "all"])


def test_one_session_takes_each_rank_that_an_operator_admits(draw):
    tables = [np.int64([1]), *draw((2, 9, 4))]
    layers = [Layer("RotaryEmbedding", [draw(shape), *tables]) for shape in [(2, 3, 16), (2, 2, 3, 8), (3, 16)]]
    session = open_session(without_ranks(layers[0].model()))
    for layer in layers[:2]:
        np.testing.assert_allclose(session.run(None, layer.model().feeds), layer.from_onnx_runtime(), atol=1e-5)
    with pytest.raises(sardonyx.Error, match=r"RotaryEmbedding.*has 2 axes"):
        session.run(None, layers[2].model().feeds)


def repeat(graph, times, step, *initial):
    """A Loop that calls `step` with its body, the iteration number and the carried values."""
    body = graph.subgraph()
    iteration, condition = body.input(0), body.input(TRUE)
    results = step(body, iteration, *(body.input(np.float32(0)) for _ in initial))
    return graph.node("Loop", times, None, *initial, outputs=len(results), body=body.as_body(condition, *results))


def test_a_carried_value_keeps_a_rank_that_the_body_hands_back():
    graph = Graph()
    weights = graph.draw((4, 4))

    def step(body, _, state):
        return [body.Einsum(state, weights, equation="...i,ij->...j"), body.Abs(state)]

    x = graph.random_input(2, 3, 4)
    model = graph.build(*repeat(graph, graph.input(2), step, x))
    data = model.feeds["input0"]
    check_model(model, [data @ weights @ weights, np.abs([data, data @ weights])])
    last, stack = open_session(model).run(None, model.with_inputs(data, 0).feeds)
    assert (last.shape, stack.ndim, len(stack)) == ((2, 3, 4), 4, 0)


def test_a_rank_that_changes_is_forgotten_along_with_those_that_follow_it():
    graph = Graph()

    def step(body, _, growing, follower):
        return [
            body.Unsqueeze(growing, [0]),
            body.Einsum(growing, equation="...->..."),
            body.Size(body.Shape(follower)),
        ]

    x = graph.random_input(3)
    model = graph.build(*repeat(graph, 3, step, x, x))
    data = model.feeds["input0"]
    check_model(model, [data[None, None, None], data[None, None], np.int64([1, 1, 2])])


def test_a_first_value_may_be_a_placeholder_of_another_rank():
    graph = Graph()
    x = graph.random_input(2, 2)

    def step(body, iteration, state):
        return [choose(body, body.Equal(iteration, 0), lambda g: g.Identity(x), lambda g: g.Gemm(state, x))]

    model = graph.build(*repeat(graph, 3, step, np.float32(0)))
    check_model(model, np.linalg.matrix_power(model.feeds["input0"], 3))


def test_deeply_nested_loops_are_not_read_twice_for_each_level():
    def nested(graph, state, depth):
        if depth == 0:
            return [graph.Unsqueeze(state, [0])]
        return repeat(graph, 1, lambda body, _, carried: nested(body, carried, depth - 1), state)

    graph = Graph()
    model = graph.build(*nested(graph, graph.random_input(3), 28))
    check_model(model, model.feeds["input0"][None], ["all"])
