"""Products around a Softmax become Attention."""

import re

import numpy as np
import pytest

from tests.optimizer.variants import operand_orders, outside_readers
from tests.support import Graph, check_model, check_rejected, check_reruns, element_type, open_session

FUSED = "Attention"
MAX, MIN = 2**63 - 1, -(2**63)
LOWEST = np.finfo(np.float32).min

# Heads, queries, keys and head size are all equal, so that a pair of swapped axes still fits.
BATCH, SIZE = 2, 4
# Not the default of one over the root of the head size, so that a fusion has to carry it over.
SCALE = 0.3


def transposed(g, key):
    return g.Transpose(key, perm=[0, 1, 3, 2])


def transposed_through_three_axes(g, key):
    """How the Dynamo exporter swaps the last two axes."""
    shape = g.Shape(key)
    leading, length, size = (g.Slice(shape, [start], [end]) for start, end in [(MIN, -2), (-2, -1), (-1, MAX)])
    swapped = g.Transpose(g.Reshape(key, g.Concat([-1], length, size, axis=0)), perm=[0, 2, 1])
    return g.Reshape(swapped, g.Concat(leading, size, length, axis=0))


def replace_nan(g, weights, fill=0.0):
    """Both exporters add this, so that a query that may see no key gives zeros."""
    return g.Where(g.IsNaN(weights), fill, weights)


def torchscript_sdpa(g, q, k, v, mask):
    head_size = g.Cast(g.Slice(g.Shape(q), [-1], [MAX]), to=element_type("float32"))
    scale = g.Cast([1.0] / g.Sqrt(head_size), to=element_type("float32"))
    return g.Softmax((q * g.Sqrt(scale)) @ (transposed(g, k) * g.Sqrt(scale)) + mask, axis=-1) @ v


def dynamo_sdpa(g, q, k, v, mask):
    scores = (q * SCALE) @ (transposed_through_three_axes(g, k) * SCALE)
    return replace_nan(g, g.Softmax(scores + mask, axis=-1)) @ v


def masked(g, q, k, v, mask):
    return g.Softmax(q @ transposed(g, k) * SCALE + mask, axis=3) @ v


SPELLINGS = {
    "scores multiplied": masked,
    "scores divided": lambda g, q, k, v, mask: g.Softmax(q @ transposed(g, k) / SCALE + mask, axis=-1) @ v,
    "query scaled": lambda g, q, k, v, mask: g.Softmax((q * SCALE) @ transposed(g, k) + mask, axis=-1) @ v,
    "no scale": lambda g, q, k, v, mask: g.Softmax(q @ transposed(g, k) + mask, axis=-1) @ v,
    "no mask": lambda g, q, k, v, mask: g.Softmax(q @ transposed(g, k) * SCALE, axis=-1) @ v,
    "key given transposed": lambda g, q, k, v, mask: g.Softmax(q @ k * SCALE + mask, axis=-1) @ v,
    "dropout on the weights": lambda g, q, k, v, mask: g.Dropout(g.Softmax(q @ k * SCALE + mask, axis=-1)) @ v,
    "TorchScript scaled_dot_product_attention": torchscript_sdpa,
    "Dynamo scaled_dot_product_attention": dynamo_sdpa,
}


def operands(graph):
    """Query, key, value and mask."""
    heads = [graph.random_input(BATCH, SIZE, SIZE, SIZE, dims=["batch", SIZE, "length", SIZE]) for _ in range(3)]
    return [*heads, graph.random_input(BATCH, 1, 1, SIZE, dims=["batch", 1, 1, "length"])]


def spelled(spelling, opset=17):
    graph = Graph(opset)
    return graph, spelling(graph, *operands(graph))


@pytest.mark.parametrize("name", SPELLINGS)
def test_fuses_in_any_operand_order(name, optimize):
    graph, y = spelled(SPELLINGS[name])
    for model in operand_orders(graph.build(y)):
        operators = optimize(model)
        assert operators.count(FUSED) == 1
        assert {"MatMul", "Softmax", "Add", "Mul", "Div", "Where"}.isdisjoint(name.split("+")[0] for name in operators)


def test_fuses_with_the_softmax_of_old_opsets(optimize):
    graph, y = spelled(masked, opset=11)
    assert FUSED in optimize(graph.build(y))


def test_fuses_between_the_projections_of_an_encoder_layer(optimize):
    graph = Graph()
    x = graph.random_input(2, 5, 24, dims=["batch", "length", 24])
    keep = graph.input([[1, 1, 1, 0, 0], [1] * 5], ["batch", "length"])
    batch, length = (graph.Unsqueeze(graph.Gather(graph.Shape(x), axis), [0]) for axis in (0, 1))

    def project(source):
        return source @ graph.weights(24, 24) + graph.weights(24)

    def heads(perm):
        return graph.Transpose(graph.Reshape(project(x), graph.Concat(batch, length, [-1, 8], axis=0)), perm=perm)

    mask = (1.0 - graph.Cast(graph.Unsqueeze(keep, [1, 2]), to=element_type("float32"))) * LOWEST
    weights = graph.Softmax(heads([0, 2, 1, 3]) @ heads([0, 2, 3, 1]) / 8**0.5 + mask, axis=-1)
    context = graph.Transpose(weights @ heads([0, 2, 1, 3]), perm=[0, 2, 1, 3])
    model = graph.build(project(graph.Reshape(context, graph.Concat(batch, length, [24], axis=0))) + x)

    operators = optimize(model)
    assert (operators.count(FUSED), sum(name.startswith("MatMul") for name in operators)) == (1, 4)
    sizes = [(1, 1), (3, 37), (2, 5)]
    check_reruns(model, [[graph.draw((*size, 24)), graph.draw.integers(size, 0, 1)] for size in sizes])


def test_stays_when_scores_or_weights_are_needed_elsewhere(optimize):
    graph = Graph()
    q, k, v, mask = operands(graph)
    y = graph.Softmax(q @ k * SCALE + mask, axis=-1) @ v
    for model in outside_readers(graph, y, graph.computed[:-1]):
        assert FUSED not in optimize(model)


def test_the_log_says_why_a_near_miss_stays(capfd):
    graph = Graph()
    q, k, v, mask = operands(graph)
    weights = graph.Softmax(q @ k + mask)
    open_session(graph.build(weights @ v, weights, graph.Softmax(k @ q, axis=2) @ v), log_severity_level=0)
    reasons = re.findall(r"the rule attention refused .*: (.*)", capfd.readouterr().err)
    assert sorted(reasons) == [
        "a value inside the match is needed outside it",
        "its softmax does not run along the keys",
    ]


@pytest.mark.parametrize("past", [0, 5, 700])
def test_a_float16_cache_grows_without_being_widened(past, capfd):
    graph = Graph()
    x = graph.input(graph.draw((1, 2, 1, SIZE), "float16"))
    q, *fresh = (x @ graph.constant(graph.draw((SIZE, SIZE), "float16") / 2) for _ in range(3))
    pasts = [graph.input(graph.draw((1, 2, past, SIZE), "float16"), [1, 2, "past", SIZE]) for _ in fresh]
    k, v = (graph.Concat(*parts, axis=2) for parts in zip(pasts, fresh, strict=True))
    model = graph.build(graph.Softmax(q @ transposed(graph, k) * np.float16(SCALE)) @ v, k, v)
    check_model(model)
    capfd.readouterr()
    open_session(model, log_severity_level=0)
    assert re.search(r"= Attention\(.*, %input1, %input2\)", capfd.readouterr().err)


def test_a_scaled_query_and_a_transposed_key_stay_available():
    graph = Graph()
    q, k, v, mask = operands(graph)
    inner_values = [q * SCALE, transposed(graph, k)]
    y = graph.Softmax(inner_values[0] @ inner_values[1] + mask, axis=-1) @ v
    for model in outside_readers(graph, y, inner_values):
        check_model(model)


LOOKALIKES = {
    "softmax over the queries": (17, lambda g, q, k, v, mask: g.Softmax(q @ k + mask, axis=2) @ v),
    "old softmax over several axes": (11, lambda g, q, k, v, mask: g.Softmax(q @ k + mask) @ v),
    "log softmax": (17, lambda g, q, k, v, mask: g.LogSoftmax(q @ k + mask) @ v),
    "weights on the right": (17, lambda g, q, k, v, mask: v @ g.Softmax(q @ k + mask)),
    "NaN replaced by one": (17, lambda g, q, k, v, mask: replace_nan(g, g.Softmax(q @ k + mask), 1.0) @ v),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_stay(name, optimize):
    opset, spelling = LOOKALIKES[name]
    graph, y = spelled(spelling, opset)
    assert FUSED not in optimize(graph.build(y))


# Whether or not these fuse, the scores have to be the ones written.
SCORES = {
    "scale after the mask": lambda g, q, k, mask: (q @ k + mask) * SCALE,
    "negative scale": lambda g, q, k, mask: q @ k * -SCALE + mask,
    "zero scale": lambda g, q, k, mask: q @ k * 0.0 + mask,
    "three scales": lambda g, q, k, mask: (q / 2.0) @ (k * 3.0) * SCALE + mask,
    "a scale for each head": lambda g, q, k, mask: q @ k * g.weights(SIZE, 1, 1) + mask,
    "a scale for each feature of the query": lambda g, q, k, mask: (q * g.weights(SIZE)) @ k + mask,
    "scale that a caller supplies": lambda g, q, k, mask: q @ k * g.input(SCALE) + mask,
    "scale that raises the rank": lambda g, q, k, mask: q @ k * np.full((1,) * 5, SCALE, np.float32) + mask,
    "constant divided by the scores": lambda g, q, k, mask: SCALE / (g.Abs(q) @ g.Abs(k)) + mask,
    "mask subtracted": lambda g, q, k, mask: q @ k - mask,
    "position bias and mask": lambda g, q, k, mask: q @ k + g.weights(SIZE, SIZE, SIZE) + mask,
    "mask by selection": lambda g, q, k, mask: g.Where(g.Less(mask, 0.0), LOWEST, q @ k),
    "mask that is a product too": lambda g, q, k, mask: q @ k + k @ q,
    "key with its heads and positions swapped": lambda g, q, k, mask: q @ g.Transpose(k, perm=[0, 2, 3, 1]) + mask,
    "query as its own key": lambda g, q, k, mask: q @ transposed(g, q) + mask,
}


@pytest.mark.parametrize("name", SCORES)
def test_unusual_scores(name):
    graph, y = spelled(lambda g, q, k, v, mask: g.Softmax(SCORES[name](g, q, k, mask)) @ v)
    check_model(graph.build(y))


@pytest.mark.parametrize("guarded", [False, True], ids=["plain", "NaN replaced by zero"])
@pytest.mark.parametrize("hidden", [-np.inf, LOWEST, -1e9], ids=str)
def test_queries_that_see_no_key(hidden, guarded):
    graph = Graph()
    q, k, v, _ = operands(graph)
    mask = graph.input(np.where(np.tri(SIZE, k=-1, dtype=bool), 0, hidden).astype(np.float32))
    weights = graph.Softmax(q @ k * SCALE + mask)
    check_model(graph.build((replace_nan(graph, weights) if guarded else weights) @ v))


# name: shapes of the query, the transposed key, the value and the mask
SHAPES = {
    "full mask": [(2, 3, 5, 8), (2, 3, 8, 7), (2, 3, 7, 6), (2, 3, 5, 7)],
    "one mask for every key": [(2, 3, 5, 8), (2, 3, 8, 7), (2, 3, 7, 6), (2, 1, 5, 1)],
    "one number as the mask": [(2, 3, 5, 8), (2, 3, 8, 7), (2, 3, 7, 6), (1, 1, 1, 1)],
    "mask that adds a batch": [(1, 3, 5, 8), (1, 3, 8, 7), (1, 3, 7, 6), (2, 1, 1, 7)],
    "mask that adds queries": [(2, 3, 1, 8), (2, 3, 8, 7), (2, 3, 7, 6), (1, 1, 5, 7)],
    "mask that adds keys": [(2, 3, 5, 8), (2, 3, 8, 1), (2, 3, 7, 6), (1, 1, 5, 7)],
    "shared key and value": [(2, 3, 5, 8), (1, 1, 8, 7), (2, 1, 7, 6), (1, 1, 5, 7)],
    "shared query": [(1, 1, 5, 8), (2, 3, 8, 7), (2, 3, 7, 6), (1, 1, 5, 7)],
    "value that adds heads": [(2, 1, 5, 8), (2, 1, 8, 7), (2, 3, 7, 6), (1, 1, 5, 7)],
    "no queries": [(2, 3, 0, 8), (2, 3, 8, 7), (2, 3, 7, 6), (1, 1, 1, 7)],
    "no keys": [(2, 3, 5, 8), (2, 3, 8, 0), (2, 3, 0, 6), (1, 1, 5, 0)],
    "two axes": [(5, 8), (8, 7), (7, 6), (7,)],
    "three axes": [(3, 5, 8), (3, 8, 7), (3, 7, 6), (5, 7)],
    "five axes": [(2, 2, 3, 5, 8), (2, 2, 3, 8, 7), (2, 2, 3, 7, 6), (2, 1, 5, 7)],
    "mask that adds an axis": [(3, 5, 8), (3, 8, 7), (3, 7, 6), (2, 1, 5, 7)],
    "query that is a vector": [(8,), (3, 8, 7), (7, 6), (7,)],
    "value that is a vector": [(2, 3, 5, 8), (2, 3, 8, 7), (7,), (5, 7)],
}


@pytest.mark.parametrize("known", [True, False], ids=["declared", "seen only at run time"])
@pytest.mark.parametrize("name", SHAPES)
def test_operands_broadcast_as_written(name, known):
    graph = Graph()
    q, k, v, mask = (graph.random_input(*shape, dims=None if known else [None] * len(shape)) for shape in SHAPES[name])
    check_model(graph.build(graph.Softmax(q @ k * SCALE + mask) @ v))


def test_float64_keeps_its_precision():
    graph = Graph()
    q, k, v = (graph.input(graph.draw((2, 3, 4, 4), "float64")) for _ in range(3))
    check_model(graph.build(graph.Softmax(q @ k * np.float64(0.1)) @ v))


@pytest.mark.parametrize("heads", [1, 2, 3])
@pytest.mark.parametrize("is_added", [False, True])
def test_a_triangle_for_each_batch_entry_keeps_its_axis(heads, is_added):
    g = Graph()
    q, k, v = (g.random_input(2, heads, 5, 8, dims=["batch", "heads", "length", 8]) for _ in range(3))
    scores, sizes = q @ transposed(g, k), g.Gather(g.Shape(q), [0, 2, 2])
    if is_added:
        masked = scores + g.Unsqueeze(g.Trilu(g.Expand(np.float32(-1e9), sizes), np.int64(1), upper=1), [1])
    else:
        seen = g.Cast(g.Unsqueeze(g.Trilu(g.Expand(np.float32(1), sizes), upper=0), [1]), to=element_type("bool"))
        masked = g.Where(seen, scores, np.float32(-1e9))
    check_model(g.build(g.Softmax(masked, axis=-1) @ v))


def test_repeated_heads_may_be_shared_again_by_the_operator():
    g = Graph(opset=23)
    q = g.random_input(1, 2, 3, 8, dims=[1, "heads", 3, 8])
    k, v = (
        g.Reshape(g.Expand(g.Unsqueeze(g.random_input(1, 1, 3, 8), [2]), [1, 1, 2, 3, 8]), [1, 2, 3, 8])
        for _ in range(2)
    )
    model = g.build(g.Attention(q, k, v))
    _, *others = model.feeds.values()
    check_reruns(model, [[g.draw((1, heads, 3, 8)), *others] for heads in (2, 4)])
    check_rejected(model, g.draw((1, 1, 3, 8)), *others, mentioning="cannot share")
