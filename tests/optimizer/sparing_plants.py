"""The plants for the rewrites that spare work: unread rows, padding, and copies around convolutions."""

import numpy as np

from tests.optimizer.plants import SHARED, SIZE, drawn, like, plant

WIDTH = SIZE * SIZE


def as_rows(g, x):
    return g.Reshape(x, [0, SIZE, WIDTH])


def split_heads(g, rows):
    return g.Transpose(g.Reshape(rows, [0, 0, 2, WIDTH // 2]), perm=[0, 2, 1, 3])


@plant("no transpose")
def equal_sizes(g, x, miss):
    tokens, mask = (g.input(g.draw((2, 3)), ["batch", "sequence"]) for _ in range(2))
    rows = g.Unsqueeze(tokens, [2]) * drawn(g, miss, WIDTH)
    sizes = g.Concat(g.Shape(mask), [-1, SIZE], axis=0)
    heads = g.Reshape(rows, sizes, allowzero=1)
    return (heads if miss else g.Transpose(heads, perm=[0, 2, 1, 3])), None


@plant(*SHARED, "other rows")
def flattened_product(g, x, miss):
    inner = g.Reshape(g.Sin(as_rows(g, x)), [-1, WIDTH]) @ drawn(g, miss, WIDTH, 6)
    if g.draw.chance(0.5):
        inner += drawn(g, miss, 6)
    return g.Reshape(inner, [-1, SIZE // 2 if miss == "other rows" else SIZE, 6]), inner


@plant(*SHARED, "the columns", "mixed rows")
def selected_rows(g, x, miss):
    inner = g.Tanh(x @ drawn(g, miss, SIZE, SIZE)) + drawn(g, miss, *g.draw.choice([(SIZE,), (SIZE, SIZE, 1)]))
    axis = 3 if miss == "the columns" else g.draw.integer(1, 2)
    rows = g.Softmax(inner, axis=axis if miss == "mixed rows" else 3)
    if g.draw.chance(0.5):
        return g.Gather(rows, np.array(g.draw.choice([0, -1, 2, [3, 0, 0]])), axis=axis), inner
    start, end, step = g.draw.choice([(1, 3, 1), (-1, 2**62, 1), (3, 0, -2)])
    return g.Slice(rows, [start], [end], [axis], [step]), inner


@plant(*SHARED, "weak penalty", "plain mean")
def packed_tokens(g, x, miss):
    rows = as_rows(g, x)
    mask = g.input(g.draw((1, 1, 1, SIZE), "bool"))
    bias = g.Where(mask, like(g, 0, miss), like(g, -5 if miss == "weak penalty" else -1e9, miss))
    queries, keys, values = (split_heads(g, rows @ drawn(g, miss, WIDTH, WIDTH)) for _ in range(3))
    attended = g.Softmax(queries @ g.Transpose(keys, perm=[0, 1, 3, 2]) + bias) @ values
    inner = g.Reshape(g.Transpose(attended, perm=[0, 2, 1, 3]), [0, 0, WIDTH]) @ drawn(g, miss, WIDTH, WIDTH) + rows
    return (g.ReduceMean(inner, axes=[1]) if miss == "plain mean" else g.Gather(inner, np.array(0), axis=1)), inner


@plant(*SHARED, "wider window", "stride", "another axis", "another type")
def conv_prologue(g, x, miss):
    channels = SIZE if miss == "another axis" else 2 * SIZE
    inner = g.Concat(x, g.Sin(x), axis=2 if miss == "another axis" else 1)
    if miss is None and g.draw.chance(0.5):
        inner *= g.Sigmoid(g.GlobalAveragePool(g.Concat(g.Cos(x), x, axis=1)))
    elif miss is None and g.draw.chance(0.7):
        inner = inner * drawn(g, miss, channels, 1, 1) + drawn(g, miss, channels, 1, 1)
        inner = g.node(g.draw.choice(["Relu", "Tanh"]), inner)[0]
    taps = 3 if miss == "wider window" else 1
    return g.Conv(inner, drawn(g, miss, 9, channels, taps, taps), strides=[1, 2 if miss == "stride" else 1]), inner


def shuffled(g, image, channels, order=(0, 2, 1, 3, 4)):
    grouped = g.Reshape(image, [-1, 2, channels // 2, SIZE, SIZE])
    return g.Reshape(g.Transpose(grouped, perm=order), [-1, channels, SIZE, SIZE])


@plant("another order", "groups", "another type")
def shuffled_channels(g, x, miss):
    order = (0, 2, 1, 4, 3) if miss == "another order" else (0, 2, 1, 3, 4)
    image = shuffled(g, g.Concat(x, g.Sin(x), axis=1), 2 * SIZE, order)
    if miss is None and g.draw.chance(0.5):
        kept, changed = g.node("Split", image, [SIZE, SIZE], axis=1, outputs=2)
        image = shuffled(g, g.Concat(kept, g.Conv(changed, drawn(g, miss, SIZE, SIZE, 1, 1)), axis=1), 2 * SIZE)
    channels = 2 * SIZE if miss is None and g.draw.chance(0.5) else 6
    if channels == 2 * SIZE:
        image = g.Conv(image, drawn(g, miss, channels, 1, 3, 3), drawn(g, miss, channels), group=channels, pads=[1] * 4)
    else:
        image = g.Slice(image, [-7], [7], [1])
    groups = 2 if miss == "groups" else 1
    return g.Conv(image, drawn(g, miss, 8, channels // groups, 3, 3), group=groups), None
