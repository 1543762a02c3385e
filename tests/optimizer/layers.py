"""Layers with constant weights, whose output has the shape of their input."""

from collections.abc import Callable
from typing import NamedTuple

from tests.support import Graph, Value

# Every axis after the batch has this size, so that a constant applied along the wrong one still fits.
SIZE = 5


class Layer(NamedTuple):
    apply: Callable[[Graph, Value], Value]
    shape: tuple[int, ...]
    channel_shape: tuple[int, ...]  # Of a constant with one element for each output channel.
    operator: str

    def on_new_input(self, graph: Graph) -> Value:
        return self.apply(graph, self.input(graph))

    def input(self, graph: Graph) -> Value:
        return graph.random_input(*self.shape, dims=["batch", *self.shape[1:]])


def _convolution(kernel: list[int], group: int = 1, with_bias: bool = True) -> Layer:
    def apply(graph: Graph, x: Value) -> Value:
        weights, bias = graph.weights(SIZE, SIZE // group, *kernel), graph.weights(SIZE) if with_bias else None
        return graph.Conv(x, weights, bias, group=group, pads=[taps // 2 for taps in kernel] * 2)

    return Layer(apply, (2, SIZE, *[SIZE] * len(kernel)), (SIZE, *[1] * len(kernel)), "Conv")


def _product(apply: Callable[[Graph, Value], Value], *shape: int) -> Layer:
    return Layer(apply, shape, (SIZE,), "MatMul")


LAYERS = {
    "Conv": _convolution([3, 3]),
    "pointwise Conv without a bias": _convolution([1, 1], with_bias=False),
    "depthwise Conv": _convolution([3, 3], group=SIZE),
    "1-D Conv": _convolution([3]),
    "MatMul": _product(lambda g, x: x @ g.weights(SIZE, SIZE), 2, SIZE, SIZE),
    "Gemm": _product(
        lambda g, x: g.Gemm(x, g.weights(SIZE, SIZE), g.weights(SIZE), transB=1, alpha=0.5, beta=0.25), SIZE, SIZE
    ),
}


def batch_norm(graph: Graph, x: Value, channels: int = SIZE) -> Value:
    """Scales of both signs, and an epsilon that is large enough to show."""
    scale, bias, mean = (graph.draw((channels,)) for _ in range(3))
    return graph.BatchNormalization(x, scale, bias, mean, graph.draw.positive((channels,)), epsilon=0.1)
