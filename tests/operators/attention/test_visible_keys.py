"""Which keys each query sees, in seeded combinations of lengths, windows, causality, masks and caches.

Wherever no query sees a key, the key and its value hold NaN, infinities or huge numbers.
"""

import numpy as np
import pytest

import sardonyx
from tests.operators.attention.test_attention import merge_heads
from tests.support import LEVELS, Graph, Sampler, assert_matches, check_model, open_session
from tests.support.layers import CONTRIB, Layer

SEEDS = range(60)
HEADS, SIZE = 4, 8


def attend(query, key, value, visible, bias=0.0, softcap=0.0, sinks=None):
    """One query at a time, from only the keys that it sees. All are [batch, heads, tokens, ...]."""
    scores_shape = (*query.shape[:3], key.shape[2])
    visible, bias = np.broadcast_to(visible, scores_shape), np.broadcast_to(bias, scores_shape)
    result = np.zeros((*query.shape[:3], value.shape[3]), query.dtype)
    for entry, head, token in np.ndindex(query.shape[:3]):
        seen, shared = visible[entry, head, token], head * key.shape[1] // query.shape[1]
        if seen.any():
            scores = np.float64(key[entry, shared, seen]) @ query[entry, head, token] / np.sqrt(query.shape[3])
            weights = np.exp(
                (softcap * np.tanh(scores / softcap) if softcap else scores) + bias[entry, head, token, seen]
            )
            total = weights.sum() + (0 if sinks is None else np.exp(sinks[head]))
            result[entry, head, token] = weights / total @ value[entry, shared, seen]
    return result


def by_position(first_positions, queries, keys, behind=np.inf, ahead=np.inf):
    ages = np.reshape(first_positions, (-1, 1, 1, 1)) + np.arange(queries)[:, None] - np.arange(keys)
    return (ages <= behind) & (-ages <= ahead)


def within(lengths, keys):
    return np.arange(keys) < np.reshape(lengths, (-1, 1, 1, 1))


def spoil_unseen(draw, visible, *caches):
    batch, heads, keys, _ = caches[0].shape
    unseen = ~np.broadcast_to(visible.any(axis=(1, 2))[:, None], (batch, heads, keys))
    for cache in caches:
        cache[unseen] = draw.choice([np.nan, np.inf, -np.inf, np.finfo(cache.dtype).max])


def draw_sizes(draw):
    """The batch, the shared heads and the queries: few enough for a decoder's step, or more than a tile."""
    return draw.integer(1, 3), draw.choice([1, 2, HEADS]), draw.choice([1, 1, 3, 6, 21, 70])


def check_every_level(layer, expected):
    for form, levels in (("inputs", LEVELS), ("symbolic inputs", ["all"]), ("constant weights", ["all"])):
        model = layer.model(form)
        for level in levels:
            result = open_session(model, level).run(None, model.feeds)[0]
            assert_matches(result, expected, context=f"{form}, level {level}")


@pytest.mark.parametrize("seed", SEEDS)
def test_standard_attention(seed):
    draw = Sampler(seed)
    batch, shared, queries = draw_sizes(draw)
    dtype = draw.choice(["float32"] * 4 + ["float16", "float64"])
    cache, keys = draw.choice(["none", "past", "static", "static"]), draw.choice([2, 9, 40, 150])
    query, (key, value) = draw((batch, HEADS, queries, SIZE), dtype), draw((2, batch, shared, keys, SIZE), dtype)
    past = draw.integer(0, keys - 1) if cache == "past" else 0
    lengths = draw.integers((batch,), 0, keys) if cache == "static" else None
    left, right, is_causal = draw.choice([-1, -1, 0, 2, 30]), draw.choice([-1, -1, 0, 3]), draw.integer(0, 1)

    behind, ahead = (np.inf if size < 0 else size for size in (left, 0 if is_causal else right))
    visible = by_position(past if lengths is None else lengths - queries, queries, keys, behind, ahead)
    visible = visible & within(keys if lengths is None else lengths, keys)
    mask, bias = None, 0.0
    if kind := draw.choice([None, "bool", "float"]):
        leading = draw.choice([(queries,), (batch, 1, 1), (HEADS, queries)])
        allowed = draw.integers((*leading, keys), 0, 3) > 0
        reach = draw.choice([keys, keys - 1])
        visible = visible & allowed & within(reach, keys)
        bias = draw(allowed.shape, dtype) if kind == "float" else 0.0
        mask = (np.where(allowed, bias, -np.inf).astype(dtype) if kind == "float" else allowed)[..., :reach]
    spoil_unseen(draw, visible, key, value)

    pasts = [key[:, :, :past], value[:, :, :past]] if cache == "past" else [None, None]
    operands = [query, key[:, :, past:], value[:, :, past:], mask, *pasts, lengths]
    softcap = draw.choice([0.0, 0.0, 1.5])
    attributes = {"is_causal": is_causal, "left_window_size": left, "right_window_size": right, "softcap": softcap}
    layer = Layer("Attention", operands, domain="", opset=25, **attributes)
    check_every_level(layer, attend(query, key, value, visible, bias, softcap))


@pytest.mark.parametrize("seed", SEEDS)
def test_group_query_attention(seed):
    draw = Sampler(seed)
    batch, shared, queries = draw_sizes(draw)
    capacity = queries + draw.choice([0, 5, 140])
    is_prompt = draw.integer(0, 2) == 0
    lengths = draw.integers((batch,), *((1, queries) if is_prompt else (queries, capacity)), "int32")
    total = queries if is_prompt else int(lengths.max())
    firsts = np.maximum(lengths - queries, 0)
    query, (key, value) = draw((batch, HEADS, queries, SIZE)), draw((2, batch, shared, capacity, SIZE))
    causal = draw.choice([1, 1, 1, 0])
    window = draw.choice([-1, 1, 3, 25]) if causal else -1

    visible = by_position(firsts, queries, capacity, np.inf if window < 0 else window - 1, 0 if causal else np.inf)
    visible = visible & within(lengths, capacity)
    spoil_unseen(draw, visible, key, value)
    bias = draw((batch, 1, queries, capacity)) if draw.integer(0, 1) else None
    sinks, softcap = draw.choice([None, None, draw((HEADS,))]), draw.choice([0.0, 0.0, 1.5])
    expected = attend(query, key, value, visible, 0.0 if bias is None else bias, softcap, sinks)

    rows = (firsts[:, None] + np.arange(queries))[:, None, :, None]
    fresh = [merge_heads(np.take_along_axis(cache, rows, 2)) for cache in (key, value)]
    operands = [merge_heads(query), *fresh, key, value, lengths - 1, np.int32(total), None, None, None, bias, sinks]
    attributes = {"causal": causal, "local_window_size": window, "softcap": softcap}
    layer = Layer("GroupQueryAttention", operands, 3, num_heads=HEADS, kv_num_heads=shared, **attributes)
    check_every_level(layer, merge_heads(expected))


@pytest.mark.parametrize("seed", SEEDS)
def test_multi_head_attention(seed):
    draw = Sampler(seed)
    batch, _, queries = draw_sizes(draw)
    past, fresh = draw.choice([0, 0, 4, 140]), draw.choice([queries, queries, 5])
    keys, unidirectional = past + fresh, draw.integer(0, 1)
    query, (key, value) = draw((batch, HEADS, queries, SIZE)), draw((2, batch, HEADS, keys, SIZE))

    visible = by_position(past, queries, keys, ahead=0 if unidirectional else np.inf)
    visible[:, :, -1] = True
    mask = None
    if form := draw.choice([None, "lengths", "keys"]):
        lengths = draw.integers((batch,), 1, keys, "int32")
        visible = visible & within(lengths, keys)
        mask = lengths if form == "lengths" else np.int32(within(lengths, keys)[:, 0, 0])

    def layer():
        pasts = [cache[:, :, :past] if past else None for cache in (key, value)]
        operands = [*map(merge_heads, (query, key[:, :, past:], value[:, :, past:])), None, mask, None, *pasts]
        return Layer("MultiHeadAttention", operands, 3, num_heads=HEADS, unidirectional=unidirectional)

    expected = merge_heads(attend(query, key, value, visible))
    assert_matches(layer().from_onnx_runtime()[0], expected)
    spoil_unseen(draw, visible, key, value)
    check_every_level(layer(), expected)


def test_one_unidirectional_query_without_a_past_sees_every_key(draw):
    query, (key, value) = draw((2, HEADS, 1, SIZE)), draw((2, 2, HEADS, 5, SIZE))
    layer = Layer("MultiHeadAttention", [*map(merge_heads, (query, key, value))], num_heads=HEADS, unidirectional=1)
    check_every_level(layer, merge_heads(attend(query, key, value, True)))


@pytest.mark.parametrize("queries", [3, 40])
@pytest.mark.parametrize("spoiled", [1, 2], ids=["key", "value"])
def test_nan_in_a_token_reaches_just_the_queries_that_see_it(spoiled, queries, draw):
    heads = list(draw((3, 1, 2, queries, SIZE)))
    heads[spoiled][0, 0, 1, 2] = np.nan
    layer = Layer("Attention", heads, domain="", opset=25, is_causal=1, left_window_size=0)
    expected = attend(*heads, np.eye(queries, dtype=bool))
    assert np.isnan(expected).any(axis=3).sum() == 1
    check_every_level(layer, expected)


def test_padding_beyond_the_window_does_not_reach_the_next_layer(draw):
    lengths, tokens, window = np.int32([2, 9]), 9, 3
    visible = by_position(0, tokens, tokens, window - 1, 0) & within(lengths, tokens)
    expected = draw((2, HEADS, tokens, SIZE))
    graph = Graph(21)
    hidden = graph.input(merge_heads(expected))
    for _ in range(2):
        operands = [hidden, hidden, hidden, None, None, lengths - 1, np.int32(tokens)]
        attributes = {"num_heads": HEADS, "kv_num_heads": HEADS, "local_window_size": window}
        hidden = graph.node("GroupQueryAttention", *operands, outputs=3, domain=CONTRIB, **attributes)[0]
        expected = attend(expected, expected, expected, visible)
    check_model(graph.build(hidden), merge_heads(expected))


def test_a_cache_that_is_bound_in_place_may_start_as_nan(draw):
    lengths, capacity = np.int32([2, 7]), 9
    query, (key, value) = draw((2, HEADS, 1, SIZE)), draw((2, 2, 2, capacity, SIZE))
    spoil_unseen(draw, within(lengths, capacity), key, value)
    fresh = [merge_heads(np.take_along_axis(cache, (lengths - 1).reshape(2, 1, 1, 1), 2)) for cache in (key, value)]
    operands = [merge_heads(query), *fresh, key, value, lengths - 1, np.int32(7)]
    model = Layer("GroupQueryAttention", operands, 3, num_heads=HEADS, kv_num_heads=2).model()
    for level in LEVELS:
        session = open_session(model, level)
        binding = session.io_binding()
        values = {name: sardonyx.OrtValue.ortvalue_from_numpy(array.copy()) for name, array in model.feeds.items()}
        for name, each in values.items():
            binding.bind_ortvalue_input(name, each)
        result, *presents = (output.name for output in session.get_outputs())
        binding.bind_output(result)
        for present, past in zip(presents, ("input3", "input4"), strict=True):
            binding.bind_ortvalue_output(present, values[past])
        session.run_with_iobinding(binding)
        expected = merge_heads(attend(query, key, value, within(lengths, capacity)))
        assert_matches(binding.copy_outputs_to_cpu()[0], expected)


def test_bad_windows_and_lengths(draw):
    heads = list(draw((3, 1, 2, 3, SIZE)))

    def standard(*others, **attributes):
        return Layer("Attention", [*heads, *others], domain="", opset=25, **attributes)

    standard(left_window_size=-2).check_refused("'left_window_size' cannot be -2")
    standard(None, heads[1], heads[2], np.int64([3])).check_refused("together with a past")
    with pytest.raises(sardonyx.Error, match="'q_num_heads' is 3"):
        open_session(standard(q_num_heads=3, kv_num_heads=2).model())
    check_every_level(standard(q_num_heads=0, kv_num_heads=0), attend(*heads, True))
    widest = standard(left_window_size=2**63 - 1, right_window_size=2**63 - 1)
    check_every_level(widest, attend(*heads, True))
