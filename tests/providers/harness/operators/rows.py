"""Softmax, normalisations and reductions, on rows shorter than a warp and longer than a block."""

import numpy as np

from tests.providers.harness.operators.case_graph import CONTRIB, CaseRegistry

cases = CaseRegistry()

_LENGTHS = {"one": 1, "short": 7, "odd": 33, "usual": 768, "long": 5003, "vocabulary": 16392}
_AXES = {"last": [3], "first": [0], "middle": [1, 2], "apart": [0, 2], "all": [0, 1, 2, 3]}


@cases.add(_LENGTHS)
def softmax(graph, length):
    """The offset overflows an exponential that is taken before the maximum is subtracted."""
    x = graph.tensor(graph.vary(5, 2), length, scale=3, offset=95)
    return [graph.Softmax(x), graph.LogSoftmax(x), graph.Softmax(x, axis=0)]


@cases.add()
def softmax_with_hidden_entries(graph):
    hidden = graph.number(np.triu(np.full((19, 19), -np.inf), 1))
    return graph.Softmax(graph.Transpose(graph.tensor(2, 19, 3, 19), perm=[0, 2, 1, 3]) + hidden)


@cases.add({name: length for name, length in _LENGTHS.items() if length > 1}, slack=2)
def layer_normalization(graph, length):
    x = graph.tensor(2, graph.vary(3, 5), length, offset=0.5)
    scale, shift = graph.parameter(length), graph.parameter(length)
    return [graph.LayerNormalization(x, scale, shift), graph.RMSNormalization(x, scale)]


@cases.add(types=["float32"], slack=5)
def normalization_far_from_zero(graph):
    """The mean of squares less the squared mean loses every digit here."""
    return graph.LayerNormalization(graph.tensor(4, 300, offset=300), graph.parameter(300))


@cases.add(types=["float16"], slack=2)
def normalization_whose_squares_overflow(graph):
    x = graph.tensor(4, 96, scale=400)
    return [graph.LayerNormalization(x, graph.parameter(96)), graph.RMSNormalization(x, graph.parameter(96))]


@cases.add(types=["float32", "float16"], slack=2)
def normalization_after_a_residual(graph):
    tokens = graph.vary(9, 1)
    x, skip = graph.tensor(2, tokens, 72), graph.tensor(2, tokens, 72)
    scale, shift = graph.parameter(72), graph.parameter(72)
    total = x + skip
    fused = graph.SkipLayerNormalization(x, skip, scale, shift, graph.parameter(72), domain=CONTRIB)
    return [graph.LayerNormalization(total, scale, shift), total, fused]


@cases.add(slack=2)
def channel_normalizations(graph):
    x = graph.convolve(graph.tensor(graph.vary(2, 3), 4, 7, 9), 4, 12, 1, 1)
    scale, shift, mean = (graph.parameter(12) for _ in range(3))
    return [
        graph.BatchNormalization(x, scale, shift, mean, graph.number(graph.draw.positive((12,)))),
        graph.InstanceNormalization(x, scale, shift),
        graph.GroupNormalization(x, scale, shift, num_groups=3),
        graph.LayerNormalization(graph.Transpose(x, perm=[0, 2, 3, 1]), scale, shift),
    ]


@cases.add(_AXES)
def reductions(graph, axes):
    x = graph.tensor(3, graph.vary(5, 2), 9, 37, offset=1)
    operators = ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceLogSumExp"]
    of_view = graph.ReduceMean(graph.Transpose(x, perm=[2, 0, 3, 1]), axes, keepdims=0)
    return [*(graph.node(operator, x, axes)[0] for operator in operators), of_view]


@cases.add()
def reduction_of_many_elements(graph):
    x = graph.tensor(40009, offset=1)
    tall = graph.tensor(3001, 24, offset=1)
    return [graph.ReduceMean(x), graph.ReduceMax(x), graph.ReduceMean(tall, [0])]


@cases.add(types=["float32", "int32"])
def reduction_of_nothing(graph):
    return graph.ReduceSum(graph.tensor(3, graph.vary(0, 2), 4, scale=9), [1])


@cases.add(types=["float32", "float16", "int32"])
def positions_among_ties(graph):
    x = graph.input(graph.draw.integers((5, 1300), -3, 3).astype(graph.dtype))
    largest = [graph.ArgMax(x, axis=1), graph.ArgMax(x, axis=1, select_last_index=1), graph.ArgMin(x, axis=0)]
    return [*largest, *graph.node("TopK", x, [6], outputs=2)]


@cases.add(types=["float32", "int64"])
def running_sums(graph):
    x = graph.tensor(3, graph.vary(1100, 5), scale=5, offset=9)
    return [graph.CumSum(x, np.int64(1)), graph.CumSum(x, np.int64(0), exclusive=1, reverse=1)]


@cases.add(types=["int64"])
def long_running_sums(graph):
    return [graph.CumSum(graph.tensor(*shape, scale=5), np.int64(0)) for shape in [(20011,), (301, 40)]]
