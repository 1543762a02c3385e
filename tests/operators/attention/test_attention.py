"""The Attention operator of opsets 23 and 24. Windows and caches of fixed size are in test_visible_keys."""

import math

import numpy as np
import pytest

from tests.support import FLOATS, Tolerance, check_node, element_type, node_model, open_session
from tests.support.layers import Layer

OPSET = 23


def attention(query, key, value, mask=None, past_length=0, is_causal=0, scale=None, softcap=0.0):
    """Takes [batch, heads, sequence, head size], with any past already joined to `key` and `value`."""
    group = query.shape[1] // key.shape[1]
    key, value = (np.repeat(tensor, group, axis=1).astype(np.float64) for tensor in (key, value))
    scores = query @ key.swapaxes(2, 3) * (scale or 1 / math.sqrt(query.shape[3]))
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    if is_causal:
        scores = np.where(np.tri(*scores.shape[2:], past_length, dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=3, keepdims=True))
    return (weights / weights.sum(axis=3, keepdims=True) @ value).astype(query.dtype)


def draw_heads(draw, batch=2, heads=4, kv_heads=4, queries=5, keys=7, size=8, value_size=None, dtype="float32"):
    return [
        draw((batch, heads, queries, size), dtype),
        draw((batch, kv_heads, keys, size), dtype),
        draw((batch, kv_heads, keys, value_size or size), dtype),
    ]


def merge_heads(x):
    batch, heads, length, size = x.shape
    return x.transpose(0, 2, 1, 3).reshape(batch, length, heads * size)


def check_attention(heads, mask=None, past=(), tolerance=None, **attributes):
    """Checks both forms: four axes, and three with the heads side by side in the last."""
    query, key, value = heads
    present = [np.concatenate(pair, axis=2) for pair in zip(past, (key, value), strict=True)] if past else []
    past_length = past[0].shape[2] if past else 0
    y = attention(query, *(present or (key, value)), mask, past_length, **attributes)
    check_node("Attention", [*heads, mask, *past], [y, *present], OPSET, tolerance, **attributes)

    attributes |= {"q_num_heads": query.shape[1], "kv_num_heads": key.shape[1]}
    merged = [merge_heads(tensor) for tensor in heads]
    check_node("Attention", [*merged, mask, *past], [merge_heads(y), *present], OPSET, tolerance, **attributes)


SIZES = {
    "one query and one key": {"queries": 1, "keys": 1},
    "one query": {"queries": 1, "keys": 37},
    "more queries than keys": {"queries": 9, "keys": 4},
    "odd head size": {"size": 13},
    "head size one": {"size": 1},
    "values of another size": {"size": 16, "value_size": 35},
    "grouped heads": {"heads": 6, "kv_heads": 2},
    "one shared head": {"heads": 3, "kv_heads": 1},
    "whole vectors": {"queries": 32, "keys": 32, "size": 64},
    "several blocks of queries": {"batch": 1, "heads": 2, "kv_heads": 2, "queries": 261, "keys": 261, "size": 17},
    "several blocks of keys": {"batch": 1, "heads": 2, "kv_heads": 1, "queries": 15, "keys": 1100},
}


@pytest.mark.parametrize("is_causal", [0, 1])
@pytest.mark.parametrize("case", SIZES)
def test_sizes(case, is_causal, draw):
    check_attention(draw_heads(draw, **SIZES[case]), is_causal=is_causal)


@pytest.mark.parametrize("dtype", ["bool", "float32"])
@pytest.mark.parametrize(
    "shape", [(5, 7), (4, 5, 7), (2, 1, 5, 7), (1, 4, 5, 7), (2, 4, 5, 7), (2, 1, 1, 7), (7,)], ids=str
)
def test_masks_broadcast(shape, dtype, draw):
    mask = draw(shape, dtype)
    mask[..., 3] = 1
    check_attention(draw_heads(draw, kv_heads=2), mask)


@pytest.mark.parametrize("hidden", [-np.inf, np.finfo(np.float32).min, -10000.0])
def test_long_left_padding_hides_whole_blocks_of_keys(hidden, draw):
    mask = np.zeros((3, 600), np.float32)
    mask[:, :590] = hidden
    check_attention(draw_heads(draw, batch=1, queries=3, keys=600), mask)


@pytest.mark.parametrize("queries", range(1, 10))
def test_threads_never_work_on_the_same_query(queries, draw):
    """With one head and many keys, two threads that both took a query would add into its output at once."""
    heads = draw_heads(draw, batch=1, heads=1, kv_heads=1, queries=queries, keys=4000)
    model = node_model("Attention", heads, OPSET, "symbolic inputs", 1)
    (alone,) = open_session(model, intra_op_num_threads=1).run(None, model.feeds)
    session = open_session(model, intra_op_num_threads=4)
    for _ in range(20):
        np.testing.assert_array_equal(session.run(None, model.feeds)[0], alone)


@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_a_mask_and_causality_both_apply(dtype, draw):
    mask = draw((5, 7), dtype)
    mask[:, 0] = 1
    check_attention(draw_heads(draw), mask, is_causal=1)


@pytest.mark.parametrize("attributes", [{"scale": 0.0625}, {"softcap": 1.5}, {"scale": 2.0, "softcap": 3.0}], ids=str)
def test_scale_and_softcap(attributes, draw):
    check_attention(draw_heads(draw), **attributes)


def test_softcap_comes_before_the_mask(draw):
    mask = np.where(np.tri(5, 7, dtype=bool), draw((5, 7)), -np.inf)
    check_attention(draw_heads(draw), mask, softcap=0.5)


def test_scores_too_large_for_a_plain_exponential(draw):
    check_attention(draw_heads(draw), tolerance=Tolerance(1e-3, 1e-3), scale=100.0)


@pytest.mark.parametrize("is_causal", [0, 1])
@pytest.mark.parametrize(("past_length", "new_length"), [(0, 3), (6, 1), (17, 4)])
def test_past_keys_and_values(past_length, new_length, is_causal, draw):
    heads = draw_heads(draw, kv_heads=2, queries=new_length, keys=new_length, value_size=5)
    past = [draw((2, 2, past_length, 8)), draw((2, 2, past_length, 5))]
    check_attention(heads, past=past, is_causal=is_causal)
    check_attention(heads, draw((new_length, past_length + new_length)), past, is_causal=is_causal)


@pytest.mark.parametrize("dtype", FLOATS)
def test_types(dtype, draw):
    # The default scale is a float32 in the specification, and float16 rounds the scores and the weights.
    tolerance = {"float16": Tolerance(5e-3, 5e-3), "float64": Tolerance(1e-6, 1e-6)}.get(dtype)
    check_attention(draw_heads(draw, dtype=dtype), draw((5, 7), dtype), tolerance=tolerance)


@pytest.mark.parametrize("stage", range(4))
def test_scores_of_grouped_heads(stage, draw):
    operands = [*draw_heads(draw, kv_heads=2), draw((4, 5, 10)), *draw((2, 2, 2, 3, 8))]
    layer = Layer("Attention", operands, 4, domain="", opset=24, softcap=2.0, qk_matmul_output_mode=stage)
    expected = layer.from_onnx_reference()
    if stage == 0:  # The reference caps these too, where the specification does not.
        expected[3] = 2 * np.arctanh(expected[3].astype(np.float64) / 2).astype(np.float32)
    layer.check(expected)


def test_valid_lengths_and_a_short_mask(draw):
    heads, mask = draw_heads(draw, kv_heads=2), draw((5, 6))
    visible = np.arange(7) < np.reshape([6, 2], (2, 1, 1, 1))
    expected = attention(*heads, np.where(visible, np.pad(mask, [(0, 0), (0, 1)]), -np.inf))
    check_node("Attention", [*heads, mask, None, None, [7, 2]], expected, 24)


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", None), ("float16", Tolerance(5e-3, 5e-3))])
def test_softmax_precision(precision, tolerance, draw):
    heads = draw_heads(draw)
    check_node("Attention", heads, attention(*heads), OPSET, tolerance, softmax_precision=element_type(precision))


def test_no_queries(draw):
    query, key, value = (merge_heads(tensor) for tensor in draw_heads(draw, kv_heads=2, queries=0))
    check_node("Attention", [query, key, value], query, OPSET, q_num_heads=4, kv_num_heads=2, is_causal=1)


@pytest.mark.parametrize("kv_heads", [2, 4])
def test_a_mask_zeroes_hidden_queries_but_not_a_nan_in_the_input(kv_heads, draw):
    query, key, value = draw_heads(draw, kv_heads=kv_heads)
    query[0, 1, 2, 3] = key[1, 0, 4, 0] = np.nan
    mask = np.ones((5, 7), bool)
    mask[3] = False
    expected = attention(query, key, value, mask)
    expected[:, :, 3] = 0
    check_node("Attention", [query, key, value, mask], expected, OPSET)
