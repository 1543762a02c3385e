"""Sizes at which kernels cut their work differently for many threads. No cut may change a bit."""

import numpy as np
import pytest

from tests.support import Graph, assert_outputs_match, element_type, open_session, reference_outputs


def check_on_any_threads(model):
    alone = open_session(model, intra_op_num_threads=1).run(None, model.feeds)
    assert_outputs_match(alone, reference_outputs(model))
    for threads in (2, 3, 16, 64):
        for ours, expected in zip(
            open_session(model, intra_op_num_threads=threads).run(None, model.feeds), alone, strict=True
        ):
            np.testing.assert_array_equal(ours, expected, f"{threads} threads")


@pytest.mark.parametrize("shape", [(1, 40, 7, 7), (1, 33, 14, 13), (2, 32, 28, 28), (1, 32, 57, 56)])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_winograd_on_small_images(shape, is_sparse):
    graph = Graph()
    pixels = graph.draw(shape)
    if is_sparse:  # Some squares are then convolved directly.
        pixels *= graph.draw.integers((1, 1, *shape[2:]), 0, 9) == 0
    convolved = graph.Conv(graph.input(pixels), graph.weights(150, shape[1], 3, 3), graph.weights(150), pads=[1] * 4)
    check_on_any_threads(graph.build(graph.Sigmoid(convolved + graph.random_input(shape[0], 150, *shape[2:]))))


@pytest.mark.parametrize("side", [7, 15])
@pytest.mark.parametrize("has_residual", [False, True])
def test_depthwise_convolution_in_groups_of_channels(side, has_residual):
    graph = Graph()
    image = graph.Conv(graph.random_input(1, 300, side, side), graph.weights(200, 300, 1, 1))
    convolved = graph.Conv(image, graph.weights(200, 1, 5, 5), graph.weights(200), group=200, pads=[2] * 4)
    check_on_any_threads(graph.build(graph.Tanh(convolved + image if has_residual else convolved)))


@pytest.mark.parametrize(("images", "side", "widths"), [(1, 7, (500, 37, 130)), (3, 13, (5, 64)), (2, 40, (24, 24, 1))])
def test_a_pointwise_convolution_of_joined_and_gated_parts(images, side, widths):
    graph = Graph()
    first = graph.Conv(graph.random_input(images, 8, side, side), graph.weights(widths[0], 8, 3, 3), pads=[1] * 4)
    joined = graph.Concat(first, *(graph.random_input(images, width, side, side) for width in widths[1:]), axis=1)
    gated = joined * graph.random_input(images, sum(widths), 1, 1) + graph.weights(sum(widths), 1, 1)
    model = graph.build(graph.Relu(graph.Conv(graph.HardSwish(gated), graph.weights(200, sum(widths), 1, 1))))
    check_on_any_threads(model)


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(16, 384, 384), (49, 700, 1100), (197, 200, 600), (3000, 20, 3)]
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products(rows, depth, columns, dtype):
    graph = Graph()
    left, right = graph.input(graph.draw((rows, depth), dtype)), graph.draw.weights((depth, columns), depth, dtype)
    distances = graph.node("CDist", left, right.T.copy(), domain="com.microsoft", metric="sqeuclidean")[0]
    distances = graph.Cast(distances, to=element_type(dtype))  # The builder cannot infer a contrib type.
    check_on_any_threads(
        graph.build(left @ graph.constant(right), graph.Gemm(left, graph.input(right.T.copy()), transB=1), distances)
    )


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize(("shape", "scale"), [((1, 64, 56, 56), 2), ((1, 64, 56, 56), 0.5), ((2, 19, 45, 35), 4)])
def test_interpolation_in_tiles_of_several_channels(mode, shape, scale):
    graph = Graph()
    check_on_any_threads(
        graph.build(graph.Resize(graph.random_input(*shape), None, np.float32([1, 1, scale, scale]), mode=mode))
    )
