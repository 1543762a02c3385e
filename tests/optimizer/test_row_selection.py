"""A selection must not pass a Reshape that moves the positions that it picks."""

import numpy as np
import pytest

from tests.support import Graph, check_model


@pytest.mark.parametrize("position", [0, -1])
@pytest.mark.parametrize("sizes", [[5, -1, 8], [-1, 5, 8], [5, -1, 2, 4], [3, -1], [-1, 8]])
@pytest.mark.parametrize("rows", [15, "rows"])
def test_a_reshape_may_split_the_rows(position, sizes, rows):
    graph = Graph()
    product = graph.random_input(15, 8, dims=[rows, 8]) @ graph.weights(8, 8)
    check_model(graph.build(graph.Gather(graph.Reshape(product, sizes), np.int64(position))))


def test_a_batch_may_lie_behind_the_tokens():
    """As in PyTorch's MultiheadAttention, which flattens the two around its last product."""
    graph = Graph()
    tokens = graph.random_input(3, 5, 8, dims=["batch", 5, 8])
    flat = graph.Reshape(graph.Transpose(graph.Tanh(tokens), perm=[1, 0, 2]), [-1, 8])
    sizes = graph.Concat([5], graph.Shape(tokens, end=1), [8], axis=0)
    update = graph.Transpose(graph.Reshape(graph.Gemm(flat, graph.weights(8, 8)), sizes), perm=[1, 0, 2])
    check_model(graph.build(graph.Gather((tokens + update) @ graph.weights(8, 8), np.int64(0), axis=1)))


def test_a_reshape_may_move_a_broadcast_size_to_another_axis():
    graph = Graph()
    one, many = graph.random_input(1, 8, dims=["one", 8]), graph.random_input(4, 8, dims=["many", 8])
    sizes = graph.Concat(graph.Shape(one, end=1), [-1, 8], axis=0)
    check_model(graph.build(graph.Gather(graph.Reshape((one + many) @ graph.weights(8, 8), sizes), np.int64(0))))
