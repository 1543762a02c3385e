"""The plants for attention, its masks and its cache."""

import numpy as np

from tests.optimizer.plants import FUSION, SIZE, drawn, like, number, plant
from tests.support import element_type

LOWEST = float(np.finfo(np.float32).min)


def attend(g, x, bias):
    return g.Softmax(x @ g.Sin(x) + bias) @ g.Cos(x)


@plant(*FUSION, "another axis", "another function", "positive filler")
def attention(g, x, miss):
    scores = x @ g.Transpose(g.Sin(x), perm=[0, 1, 3, 2]) * like(g, 0.5, miss)
    if miss == "another function" or g.draw.chance(0.3):
        squashed = g.node("Sigmoid" if miss == "another function" else "Tanh", scores / like(g, 2, miss))[0]
        scores = squashed * like(g, 2, miss)
    if miss == "positive filler" or g.draw.chance(0.3):
        filler = like(g, 3 if miss == "positive filler" else g.draw.choice([-2, -1e9]), miss)
        choices = [scores, filler] if g.draw.chance(0.5) else [filler, scores]
        scores = g.Where(g.input(g.draw((SIZE, SIZE), "bool")), *choices)
    for _ in range(g.draw.integer(0, 2)):
        scores += drawn(g, miss, *g.draw.choice([(SIZE,), (SIZE, 1), (SIZE, SIZE), (2, 1, 1, 1, SIZE)]))
    inner = g.Softmax(scores, axis=-2 if miss == "another axis" else -1)
    return inner @ g.Cos(x), inner


def scaled_for_attention(g, x, miss):
    return x * (drawn(g, miss, SIZE) if miss == "vector" else number(g, 0.3, miss))


@plant(*FUSION, "vector", "raised rank")
def query_scale(g, x, miss):
    inner = scaled_for_attention(g, x, miss)
    queries = inner
    if miss != "raised rank" and g.draw.chance(0.5):
        queries = g.Transpose(g.Reshape(inner, [0, 1, SIZE * SIZE, SIZE]), perm=[0, 2, 1, 3])
        x = g.Slice(x, [0], [1], [1])
    return g.Softmax(queries @ g.Sin(x)) @ g.Cos(x), inner


@plant(*FUSION, "vector", "raised rank")
def key_scale(g, x, miss):
    inner = scaled_for_attention(g, x, miss)
    return g.Softmax(g.Sin(x) @ inner) @ g.Cos(x), inner


def widened(g, miss):
    elements = g.draw((SIZE, SIZE, SIZE)) * 2
    stored = g.input(elements.astype({"integers": "int16", "narrowed": "float64"}.get(miss, "float16")))
    return g.Cast(stored, to=element_type("float32"))


@plant("integers", "narrowed")
def short_keys(g, x, miss):
    return g.Softmax(x @ widened(g, miss)) @ g.Cos(x), None


@plant("integers", "narrowed")
def short_values(g, x, miss):
    return g.Softmax(x @ g.Sin(x)) @ widened(g, miss), None


@plant("another axis", "another type", "another order")
def shared_heads(g, x, miss):
    def repeated(heads):
        axis, copies = (1, [1, 2, 1, 1, 1]) if miss == "another axis" else (2, [1, 1, 2, 1, 1])
        return g.Reshape(g.Expand(g.Unsqueeze(heads, [axis]), copies), [0, 2 * SIZE, SIZE, SIZE])

    keys = repeated(g.Sin(x))
    scores = g.Concat(x, -x, axis=1) @ (keys if miss == "another order" else g.Transpose(keys, perm=[0, 1, 3, 2]))
    mask = drawn(g, miss, *g.draw.choice([(SIZE,), (1, 1, SIZE, SIZE), (2 * SIZE, 1, SIZE)]))
    return g.Softmax(scores * like(g, 0.5, miss) + mask) @ repeated(g.Cos(x)), None


@plant("another axis", "another type", "extra reader", "capture")
def growing_cache(g, x, miss):
    tokens = g.draw.integer(1, SIZE)
    fresh = x if miss == "another axis" else g.Slice(x, [0], [tokens], [2])
    axis = 1 if miss == "another axis" else g.draw.choice([2, -2])
    keys, values = (g.Concat(g.node(past, x)[0], fresh, axis=axis) for past in ("Sin", "Cos"))
    queries = g.Concat(*[fresh] * 2, axis=axis)
    return g.Softmax(queries @ g.Transpose(keys, perm=[0, 1, 3, 2])) @ values, values


def penalty(g):
    return np.float32(g.draw.choice([-2, -1e9, LOWEST]))


@plant("not zero", "positive penalty", "vector")
def selected_bias(g, x, miss):
    low = {"positive penalty": np.float32(2), "vector": np.full(SIZE, -9, np.float32)}.get(miss, penalty(g))
    choices = [np.float32(miss == "not zero"), low]
    condition = g.input(g.draw(g.draw.choice([(SIZE,), (SIZE, SIZE), (2, 1, 1, SIZE, 1)]), "bool"))
    return attend(g, x, g.Where(condition, *choices[:: g.draw.choice([1, -1])])), None


def free_size(g, size):
    """A scalar that only a run tells."""
    return g.Gather(g.Shape(g.random_input(size, dims=[None])), 0)


@plant("another start", "another axis", "two biases")
def cut_mask(g, x, miss):
    long = SIZE + g.draw.integer(1, 2)
    shape = (long, SIZE) if miss == "another axis" else (SIZE, long)
    is_bool = g.draw.chance(0.5)
    start = -long if miss == "another start" else 0
    cut = g.Slice(
        g.input(g.draw(shape, "bool" if is_bool else "float32")), [start], [SIZE], [0 if miss == "another axis" else -1]
    )
    bias = g.Where(cut, np.float32(0), penalty(g)) if is_bool else cut
    return g.Softmax((x @ g.Sin(x) + bias + x) if miss == "two biases" else x @ g.Sin(x) + bias) @ g.Cos(x), None


def triangle(g, filler, miss):
    # A mask of one row or column is repeated, and then so is its diagonal.
    sizes = [g.Unsqueeze(free_size(g, g.draw.choice([SIZE, SIZE, 1])), [0]) for _ in range(2)]
    fillers = np.float32([0.5, 1]).reshape(2, 1, 1, 1, 1, 1) * filler
    diagonal = np.int64(g.draw.integer(-1, 1))
    return g.Trilu(
        g.Expand(fillers if miss == "two fillers" else filler, g.Concat(*sizes, axis=0)),
        g.input(diagonal) if miss == "diagonal from data" else diagonal,
        upper=g.draw.integer(0, 1),
    )


@plant("two fillers", "diagonal from data", "positive penalty")
def triangular_bias(g, x, miss):
    return attend(g, x, triangle(g, np.float32(2) if miss == "positive penalty" else penalty(g), miss)), None


def compared_positions(g, miss):
    step = 2 if miss == "another step" else 1
    keys = g.Range(0, free_size(g, step * g.draw.choice([SIZE, SIZE, 1])), step)
    queries = g.Range(0, free_size(g, SIZE), 1)
    if miss == "offset for each query" or g.draw.chance(0.5):
        queries += g.input(g.draw.integers([SIZE] if miss == "offset for each query" else [], -1, 2))
    queries = g.Unsqueeze(queries, [1, 2] if miss == "another axis" else [1])
    operators = ["Equal"] if miss == "another operator" else ["Less", "LessOrEqual", "Greater", "GreaterOrEqual"]

    def term():
        operands = [keys, queries - np.int64(g.draw.integer(0, 2))][:: g.draw.choice([1, -1])]
        compared = g.node(g.draw.choice(operators), *operands)[0]
        return g.Not(compared) if g.draw.chance(0.3) else compared

    return g.And(term(), term()) if g.draw.chance(0.5) else term()


@plant("another step", "offset for each query", "another axis", "another operator", "either", "diagonal from data")
def positional_mask(g, x, miss):
    if miss == "diagonal from data" or (miss is None and g.draw.chance(0.3)):
        visible = g.Equal(triangle(g, np.float32(1), miss), np.float32(0))
    else:
        visible = compared_positions(g, miss)
    if miss == "either" or g.draw.chance(0.5):
        visible = g.node("Or" if miss == "either" else "And", visible, g.input(g.draw((SIZE, 1, 1), "bool")))[0]
    return attend(g, x, g.Where(visible, np.float32(0), penalty(g))), None
