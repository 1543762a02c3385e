"""GroupedMatMul, Gemm of any rank, and the gated linear units."""

import math

import numpy as np
import pytest

from tests.support import FLOATS, Graph, check_model, check_node
from tests.support.peer_checks import check_node_refused


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(
    ("rows", "choices", "groups", "depth", "columns"),
    [
        (1, 1, 1, 1, 1),
        (1, 2, 8, 70, 130),
        (7, 3, 4, 33, 17),
        (150, 2, 2, 300, 65),
        (0, 2, 2, 3, 4),
        (3, 0, 2, 3, 4),
        (3, 2, 2, 0, 4),
    ],
)
def test_grouped_matmul(rows, choices, groups, depth, columns, transposed, dtype, draw):
    x, bias = draw((rows, depth), dtype), draw((groups, columns), dtype)
    weights = draw.weights((groups, depth, columns), depth, dtype)
    picks = draw.integers((rows, choices), 0, groups - 1, "int32" if transposed else "int64")
    sums = np.einsum("mk,gkn->mgn", np.float64(x), np.float64(weights))[np.arange(rows)[:, None], picks]
    stored = weights.swapaxes(1, 2) if transposed else weights
    check_node("GroupedMatMul", [x, stored, picks], sums.astype(dtype), 29, transB=transposed)
    check_node("GroupedMatMul", [x, stored, picks, bias], (sums + bias[picks]).astype(dtype), 29, transB=transposed)


@pytest.mark.parametrize("pick", [-1, 2])
def test_a_group_that_does_not_exist(pick, draw):
    check_node_refused(
        "GroupedMatMul", [draw((1, 3)), draw((2, 3, 4)), [[0, pick]]], f"index {pick} is out of range", 29
    )


@pytest.mark.parametrize("shape", [(4,), (4, 4), (2, 4, 4), (2, 3, 4, 4)], ids=str)
@pytest.mark.parametrize("transposed", [0, 1])
def test_gemm_of_any_rank(shape, transposed, draw):
    a, b, c = draw(shape), draw((5, 4)), draw((5,))
    expected = 2 * (a.swapaxes(-1, -2) if transposed and a.ndim > 1 else a) @ b.T + c / 2
    attributes = {"alpha": 2.0, "beta": 0.5, "transA": transposed, "transB": 1}
    check_node("Gemm", [a, b, c], expected, 29, **attributes)

    graph = Graph(29)
    of_unknown_rank = graph.Reshape(graph.input(a), graph.input(shape, ["rank"]))
    check_model(graph.build(graph.Gemm(of_unknown_rank, b, c, **attributes)), expected)


def test_gemm_takes_only_matrices_before_opset_29(draw):
    check_node_refused("Gemm", [draw((2, 3, 4)), draw((4, 5))], "must be a matrix", 28)


@pytest.mark.parametrize("dtype", FLOATS)
def test_gated_linear_units(dtype, draw):
    gate, linear = 3 * draw((5, 9), dtype), draw((5, 9), dtype)
    a, b = np.float64(gate), np.float64(linear)
    check_node("SwiGLU", [gate, linear], (a / (1 + np.exp(-a / 2)) * b).astype(dtype), 28, alpha=0.5)
    check_node("GeGLU", [gate, linear], (a / 2 * np.vectorize(math.erfc)(-a / math.sqrt(2)) * b).astype(dtype), 29)
    curve = np.tanh(math.sqrt(2 / math.pi) * (a + 0.044715 * a**3))
    check_node("GeGLU", [gate, linear], (a / 2 * (1 + curve) * b).astype(dtype), 29, approximate="tanh")


def test_gated_linear_units_do_not_broadcast(draw):
    check_node_refused("SwiGLU", [draw((2, 3)), draw((1, 3))], "one type and shape", 28)
