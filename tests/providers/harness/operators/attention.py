"""Attention with masks and caches, and rotary embeddings."""

import numpy as np

from tests.providers.harness.operators.case_graph import CONTRIB, CaseRegistry

cases = CaseRegistry()

_BATCH = 2
_HEADS = 4

# Queries, keys, the size of a head, and the heads of keys.
_SIZES = {
    "square": (64, 64, 64, _HEADS),
    "odd": (19, 45, 20, _HEADS),
    "shared_heads": (33, 33, 32, 2),
    "one_query": (1, 517, 64, 1),
    "large_heads": (5, 130, 128, _HEADS),
    "many_keys": (10, 515, 64, 1),
    "many_keys_of_large_heads": (6, 515, 96, 1),
    "huge_heads": (20, 40, 264, 2),
}
_MASKS = ["padding", "lowest_float", "bool", "bias_for_each_head", "causal", "causal_with_padding", "hidden_row"]


def _heads(graph, tokens, heads=_HEADS, size=32):
    """As a projection leaves them, with the heads of a token side by side."""
    return graph.Transpose(graph.tensor(_BATCH, tokens, heads, size), perm=[0, 2, 1, 3])


def _is_word(graph, keys):
    return (np.arange(keys) < graph.draw.integers((_BATCH, 1), 1, keys)).reshape(_BATCH, 1, 1, keys)


def _mask(graph, kind, tokens):
    padding_shape = (_BATCH, 1, 1, tokens)
    match kind:
        case "padding" | "causal_with_padding":
            return graph.feed(np.where(_is_word(graph, tokens), 0, -np.inf).astype(graph.dtype), padding_shape)
        case "lowest_float":
            lowest = -65504 if graph.dtype == np.float16 else -3.38e38
            return graph.feed(np.where(_is_word(graph, tokens), 0, lowest).astype(graph.dtype), padding_shape)
        case "bool" | "hidden_row":
            visible = graph.draw((tokens, tokens), "bool") | np.eye(tokens, dtype=bool)
            visible[3] &= kind != "hidden_row"
            return graph.feed(visible, (tokens, tokens))
        case "bias_for_each_head":
            return graph.tensor(1, _HEADS, tokens, tokens)
        case _:
            return None


def _rotary_tables(graph, positions, size):
    angles = np.outer(np.arange(positions), 1e4 ** -(np.arange(size // 2) / (size // 2)))
    return graph.number(np.cos(angles)), graph.number(np.sin(angles))


@cases.add(_SIZES, slack=2)
def attention(graph, queries, keys, size, key_heads):
    keys = graph.vary(keys, keys + 3)
    operands = [_heads(graph, queries, _HEADS, size), *(_heads(graph, keys, key_heads, size) for _ in range(2))]
    return graph.Attention(*operands)


@cases.add(types=["float16"], slack=2)
def attention_of_many_queries(graph):
    """At the usual size it fills a large GPU, which then takes another kernel."""
    queries = _heads(graph, graph.vary(3200, 30), 2 * _HEADS, 40)
    return graph.Attention(queries, *(_heads(graph, 70, 2, 40) for _ in range(2)))


@cases.add(_MASKS, slack=2)
def masked_attention(graph, kind):
    tokens = graph.vary(24, 37)
    operands = [_heads(graph, tokens) for _ in range(3)]
    return graph.Attention(*operands, _mask(graph, kind, tokens), is_causal=int(kind.startswith("causal")))


@cases.add(slack=2)
def spelled_out_attention(graph):
    tokens = graph.vary(40, 7)
    query, key, value = (_heads(graph, tokens) for _ in range(3))
    scores = query @ graph.Transpose(key, perm=[0, 1, 3, 2]) * graph.number(0.125) + _mask(graph, "padding", tokens)
    return graph.Reshape(graph.Transpose(graph.Softmax(scores) @ value, perm=[0, 2, 1, 3]), [0, 0, -1])


@cases.add({"one_token": 1, "several_tokens": 5}, slack=2)
def attention_with_a_past(graph, tokens):
    """Causal masks differ in which corner they start from when there are more keys than queries."""
    past = [graph.tensor(_BATCH, 2, graph.vary(29, 0), 32) for _ in range(2)]
    new = [_heads(graph, tokens), _heads(graph, tokens, 2), _heads(graph, tokens, 2)]
    return graph.node("Attention", *new, None, *past, is_causal=1, outputs=3)


@cases.add({"halves": 0, "interleaved": 1})
def rotary(graph, interleaved):
    tokens = graph.vary(7, 1)
    positions = graph.feed(graph.draw.integers((_BATCH, tokens), 0, 49), (_BATCH, tokens))
    x = _heads(graph, tokens)
    whole = graph.RotaryEmbedding(x, *_rotary_tables(graph, 50, 32), positions, interleaved=interleaved)
    part = graph.RotaryEmbedding(
        x, *_rotary_tables(graph, 50, 16), positions, interleaved=interleaved, rotary_embedding_dim=16
    )
    return [whole, part]


@cases.add({"whole": -1, "sliding_window": 6}, ["float32", "float16"], slack=2)
def decoding_into_a_fixed_cache(graph, window):
    """The shapes never change and the lengths do, so a replay must read the lengths afresh."""
    capacity, size = 40, 32
    lengths = np.int32([11, 4]) + 3 * graph.run
    new = [graph.tensor(_BATCH, 1, heads * size) for heads in (_HEADS, 2, 2)]
    past = [graph.tensor(_BATCH, 2, capacity, size) for _ in range(2)]
    counts = [graph.input(lengths - 1), graph.input(lengths.max())]
    attributes = {"num_heads": _HEADS, "kv_num_heads": 2, "do_rotary": 1, "local_window_size": window}
    tables = _rotary_tables(graph, capacity, size)
    return graph.node("GroupQueryAttention", *new, *past, *counts, *tables, domain=CONTRIB, outputs=3, **attributes)
