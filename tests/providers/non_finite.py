"""Functions that libraries are known to get wrong for NaN or infinities, with their results in NumPy."""

import numpy as np

from tests.support import Graph, assert_matches

SHAPE = (1, 16, 8, 16)


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x):
    shifted = x - x.max(3, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(3, keepdims=True))


# name: (in a graph, in NumPy)
FUNCTIONS = {
    "Relu": (lambda g, x: g.Relu(x), lambda x: np.maximum(x, 0)),
    "sign of Relu's zero": (lambda g, x: 1.0 / g.Relu(x - 9.0), lambda x: 1 / np.maximum(x - 9, 0)),
    "Clip": (lambda g, x: g.Clip(x, 0.0, 6.0), lambda x: np.clip(x, 0, 6)),
    "LeakyRelu": (lambda g, x: g.LeakyRelu(x, alpha=0.5), lambda x: np.where(x < 0, x / 2, x)),
    "flat LeakyRelu": (lambda g, x: g.LeakyRelu(x, alpha=0.0), lambda x: np.where(x < 0, x * 0, x)),
    "HardSigmoid": (lambda g, x: g.HardSigmoid(x), lambda x: np.clip(x / 5 + 0.5, 0, 1)),
    "HardSwish": (lambda g, x: g.HardSwish(x), lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    "Sigmoid": (lambda g, x: g.Sigmoid(x), lambda x: 1 / (1 + np.exp(-x))),
    "Tanh": (lambda g, x: g.Tanh(x), np.tanh),
    "Exp": (lambda g, x: g.Exp(x), np.exp),
    "Max": (lambda g, x: g.Max(x, 0.5), lambda x: np.maximum(x, 0.5)),
    "Min": (lambda g, x: g.Min(0.5, x), lambda x: np.minimum(x, 0.5)),
    "Greater": (lambda g, x: g.Greater(x, 99.0), lambda x: x > 99),
    "Softmax": (lambda g, x: g.Softmax(x), lambda x: softmax(x, 3)),
    "Softmax of channels": (lambda g, x: g.Softmax(x, axis=1), lambda x: softmax(x, 1)),
    "LogSoftmax": (lambda g, x: g.LogSoftmax(x), log_softmax),
    "weighted sum": (
        lambda g, x: g.Softmax(x) @ np.ones((16, 4), np.float32),
        lambda x: softmax(x, 3).sum(3, keepdims=True).repeat(4, 3),
    ),
    "MaxPool": (
        lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]),
        lambda x: x.reshape(1, 16, 4, 2, 8, 2).max((3, 5)),
    ),
    "GlobalMaxPool": (lambda g, x: g.GlobalMaxPool(x), lambda x: x.max((2, 3), keepdims=True)),
}

MEANS = np.full((16, 16), 1 / 16, np.float32)
PRODUCTS = {
    "none": (lambda g, x: x, lambda x: x),
    "Conv": (lambda g, x: g.Conv(x, MEANS[:, :, None, None]), lambda x: x.mean(1, keepdims=True).repeat(16, 1)),
    "depthwise": (lambda g, x: g.Conv(x, MEANS[:, :1, None, None], group=16), lambda x: x / 16),
    "MatMul": (lambda g, x: x @ MEANS, lambda x: x.mean(3, keepdims=True).repeat(16, 3)),
}


def check_non_finite(function, product, open_model):
    graph = Graph(20)
    x = graph.draw(SHAPE)
    model = graph.build(FUNCTIONS[function][0](graph, PRODUCTS[product][0](graph, graph.input(x))))
    session = open_model(model)
    for special in (np.nan, np.inf, -np.inf):
        x[0, 3, 4, 2] = x[0, 5, 1, 15] = x[0, 7, 6:] = special
        with np.errstate(all="ignore"):
            expected = FUNCTIONS[function][1](PRODUCTS[product][1](x))
        assert_matches(session.run(None, model.with_inputs(x).feeds)[0], expected, context=f"{special} in {product}")
