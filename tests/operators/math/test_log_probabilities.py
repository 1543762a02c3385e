"""LogSoftmax near zero, as the operator and as its function body."""

import numpy as np
import pytest

from tests.support import Graph, Tolerance, check_model, check_node


@pytest.mark.parametrize(("dtype", "margin"), [("float16", 10), ("float32", 30), ("float64", 90)])
def test_a_confident_class_keeps_its_small_log_probability(dtype, margin):
    x = np.full((2, 37), 3 - margin, dtype)
    x[0, 36] = x[1, 0] = 3
    expected = (np.float64(x) - 3 - np.log1p(36 * np.exp(-margin))).astype(dtype)
    check_node("LogSoftmax", [x], expected, tolerance=Tolerance(1e-3, 0))

    graph = Graph(18)
    logits = graph.input(x)
    shifted = logits - graph.ReduceMax(logits, [1])
    spelled_out = shifted - graph.Log(graph.ReduceSum(graph.Exp(shifted), [1]))
    check_model(graph.build(spelled_out), expected, tolerance=Tolerance(1e-3, 0))


def test_a_sum_that_drops_its_axis_is_no_log_softmax(draw):
    graph = Graph(18)
    logits = graph.input(draw((3, 3)))
    shifted = logits - graph.ReduceMax(logits, [1])
    check_model(graph.build(shifted - graph.Log(graph.ReduceSum(graph.Exp(shifted), [1], keepdims=0))))
