"""Operators that work on one element at a time."""

import numpy as np

from tests.providers.harness.operators.case_graph import FLOATS, CaseRegistry
from tests.support.builder import element_type

cases = CaseRegistry()

_ACTIVATIONS = ["Relu", "LeakyRelu", "Elu", "Selu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Erf", "Softplus"]
_ROUNDINGS = ["Floor", "Ceil", "Round", "Sign", "Abs", "Neg"]
_BROADCASTS = {
    "same": ((3, 37, 65), (3, 37, 65)),
    "scalar": ((), (1027,)),
    "row": ((5, 33), (33,)),
    "column": ((5, 33), (5, 1)),
    "channel": ((2, 7, 5, 3), (7, 1, 1)),
    "outer": ((9, 1), (1, 31)),
    "alternating_axes": ((2, 1, 3, 1, 5, 1, 2), (3, 1, 4, 1, 3, 1)),
    "empty": ((0, 4), (4,)),
}


@cases.add()
def activations(graph):
    x = graph.tensor(graph.vary(3, 1), 347, scale=3)
    gelus = [graph.Gelu(x), graph.Gelu(x, approximate="tanh")]
    others = [graph.Mish(x), graph.Swish(x), graph.Clip(x, graph.number(-1), graph.number(2))]
    return [*(graph.node(operator, x)[0] for operator in _ACTIVATIONS), *gelus, *others]


@cases.add()
def functions(graph):
    x = graph.tensor(graph.vary(1025, 7), scale=2)
    positive = graph.Abs(x) + graph.number(0.25)
    of_positive = [graph.Log(positive), graph.Sqrt(positive), graph.Reciprocal(positive), positive**x]
    return [*of_positive, graph.Exp(x), graph.Sin(x), graph.Cos(x), x ** graph.number(3)]


@cases.add()
def special_values(graph):
    """Fast approximations overflow where the function itself saturates, and rounding has ties."""
    values = np.float32([0, -0.0, 0.5, 1.5, 2.5, -0.5, -2.5, 20, -20, 100, -100, 1e4, -1e4])
    x = graph.input(np.roll(values, graph.run).astype(graph.dtype))
    beyond = graph.input(np.roll(np.float32([np.inf, -np.inf, np.nan, 1]), graph.run).astype(graph.dtype))
    saturating = [graph.node(operator, x)[0] for operator in [*_ACTIVATIONS, *_ROUNDINGS, "Gelu"]]
    return [*saturating, graph.IsNaN(beyond), graph.IsInf(beyond), beyond + beyond, graph.Equal(beyond, beyond)]


@cases.add(_BROADCASTS)
def broadcasting(graph, left_shape, right_shape):
    left, right = graph.tensor(*left_shape), graph.tensor(*right_shape, scale=0.2, offset=2)
    smaller = graph.Less(left, right - graph.number(2))
    return [
        left + right,
        right - left,
        left * right,
        left / right,
        graph.Max(left, right),
        graph.Where(smaller, left, right),
    ]


@cases.add(types=["int32", "int64", "int8", "uint8"])
def integer_arithmetic(graph):
    """Values beyond 2^24 show an integer that went through a float."""
    limits = np.iinfo(graph.dtype)
    left = graph.input(graph.draw.integers((7, 19), limits.min // 16, limits.max // 16, graph.dtype))
    right = graph.input(graph.draw.integers((19,), 1, 9, graph.dtype))
    arithmetic = [left + right, left * right, left / right, graph.Mod(left, right), graph.Min(left, right)]
    return [*arithmetic, graph.Greater(left, right)]


@cases.add(types=["bool"])
def logic(graph):
    left, right = graph.flags(graph.vary(5, 2), 1, 13), graph.flags(3, 1)
    return [graph.And(left, right), graph.Or(graph.Not(left), right), graph.Xor(left, right)]


@cases.add()
def casts(graph):
    x = graph.tensor(graph.vary(131, 3), scale=20)
    floats = [graph.Cast(x, to=element_type(dtype)) for dtype in FLOATS]
    integers = [graph.Cast(x, to=element_type(dtype)) for dtype in ("int32", "int64", "bool")]
    return [*floats, *integers, *(graph.Cast(value, to=element_type(graph.dtype)) for value in integers)]


@cases.add()
def chain_over_views(graph):
    """Operands that are transposed, reversed, offset by one element and expanded."""
    transposed = graph.Transpose(graph.tensor(33, 17))
    backwards = graph.Slice(graph.tensor(17, 66), [-1], [-100], [1], [-2])
    offset = graph.Slice(graph.tensor(17, 34), [1], [34], [1])
    expanded = graph.Expand(graph.tensor(17, 1), [17, 33])
    return graph.Tanh(transposed * backwards + offset) * graph.Sigmoid(expanded)


@cases.add()
def chain_whose_middle_is_read_again(graph):
    """Fusing the chain, or running it in place, must not lose the values that others read."""
    x = graph.tensor(graph.vary(4, 9), 63)
    middle = graph.Relu(x * graph.parameter(63))
    end = graph.Sigmoid(middle + x)
    return [end * middle, middle, graph.Identity(x)]


@cases.add(types=["float32"])
def rows_beyond_a_grid(graph):
    """A CUDA grid has at most 65,535 blocks along its second and third axes."""
    x = graph.tensor(66001, 2)
    return [x + graph.tensor(66001, 1), graph.Softmax(x), graph.ReduceSum(x, [1]), graph.Transpose(x)]


@cases.add(types=["float32"])
def quantize_and_restore(graph):
    scales, zeros = np.float32([0.5, 0.25, 0.125]), np.int8([0, 3, -7])
    codes = graph.QuantizeLinear(graph.tensor(2, 3, 41, scale=20), scales, zeros)
    return [codes, graph.DequantizeLinear(codes, scales, zeros)]
