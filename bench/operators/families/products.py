"""Matrix products, convolutions, and the layers that are made of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.operators.case import CONTRIB, IMAGE, PHOTOGRAPH, Case, indices, normal, sample

# Rows, depth and columns.
PRODUCTS = [
    (256, 384, 384),
    (1, 1024, 1024),
    (8, 1024, 1024),
    (100_000, 20, 3),
    (100_000, 20, 1),
    (20_000, 8, 100),
    (16, 20_000, 16),
    (1, 32, 32),
]

# The input, the weights, and the attributes besides padding.
CONVOLUTIONS: list[tuple[tuple[int, ...], tuple[int, ...], dict[str, Any]]] = [
    (IMAGE, (64, 64, 3, 3), {}),
    (IMAGE, (128, 64, 1, 1), {}),
    (IMAGE, (64, 64, 3, 3), {"strides": [2, 2]}),
    (IMAGE, (64, 1, 3, 3), {"group": 64}),
    (IMAGE, (64, 1, 3, 3), {"group": 64, "dilations": [4, 4]}),
    (IMAGE, (128, 1, 3, 3), {"group": 64}),
    (IMAGE, (64, 4, 3, 3), {"group": 16}),
    (IMAGE, (1, 64, 3, 3), {}),
    (IMAGE, (2, 64, 1, 1), {}),
    (IMAGE, (8, 64, 3, 3), {}),
    ((1, 512, 7, 7), (512, 512, 3, 3), {}),
    (PHOTOGRAPH, (3, 3, 3, 3), {}),
    (PHOTOGRAPH, (3, 1, 3, 3), {"group": 3}),
    (PHOTOGRAPH, (16, 3, 3, 3), {}),
    (PHOTOGRAPH, (64, 3, 7, 7), {"strides": [2, 2]}),
    ((1, 128, 2000), (128, 128, 7), {"dilations": [3]}),
    ((1, 256, 1000), (256, 1, 31), {"group": 256}),
    ((1, 256, 1000), (256, 1, 3), {"group": 256, "dilations": [8]}),
    ((1, 1, 48_000), (64, 1, 11), {"strides": [5]}),
    ((1, 32, 8, 28, 28), (32, 32, 3, 3, 3), {}),
]


def cases() -> Iterator[Case]:
    yield from _matrix_products()
    yield from _convolutions()
    yield from _recurrences()
    yield from _attentions()
    yield from _linear_attentions()


def padded(weights: tuple[int, ...], attributes: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The attributes of a convolution that keeps the size of its input, and a remark that describes it."""
    dilations = attributes.get("dilations", [1] * len(weights[2:]))
    pads = [taps // 2 * dilation for taps, dilation in zip(weights[2:], dilations, strict=True)]
    settings = [f"{name}={np.max(value)}" for name, value in attributes.items()]
    return attributes | {"pads": pads * 2}, " ".join([f"by {'x'.join(map(str, weights))}", *settings])


def _matrix_products() -> Iterator[Case]:
    for rows, depth, columns in PRODUCTS:
        remark = f"by {columns} fixed columns"
        for dtype in ("float32", "float64", "float16", "int64"):
            left, right = sample((rows, depth), dtype, -0.2, 0.2), sample((depth, columns), dtype, seed=1)
            yield Case("MatMul", [left, right], remark=remark)
            yield Case("MatMul", [left, right], fed=2)
        for dtype in ("float32", "float64"):
            left, right = sample((rows, depth), dtype), sample((columns, depth), dtype, seed=1)
            yield Case("Gemm", [left, right, sample((columns,), dtype)], {"transB": 1}, remark=remark)
            yield Case(f"{CONTRIB}CDist", [left, right], {"metric": "sqeuclidean"}, remark=remark)
    for shape in ((24, 64, 64), (10_000, 4, 4), (10_000, 3, 3)):
        yield from (Case("MatMul", [sample(shape, dtype)] * 2, fed=2) for dtype in ("float32", "float64"))
        yield Case("Det", [sample(shape, "float32", -0.3, 0.3)])
    square = [sample((256, 256)), sample((256, 256), seed=1)]
    yield Case(f"{CONTRIB}FusedGemm", square, {"activation": "Relu"})
    yield from (
        Case(CONTRIB + name, square, {"transA": 1, "alpha": 0.5}, fed=2) for name in ("FusedMatMul", "TransposeMatMul")
    )
    heads = sample((2, 12, 128, 64))
    for equation in ("bhid,bhjd->bhij", "bhid,bhid->bhi", "bhid,bhie->bhde"):
        yield Case("Einsum", [heads, heads], {"equation": equation}, fed=2, remark=equation)


def _convolutions() -> Iterator[Case]:
    for shape, weights, settings in CONVOLUTIONS:
        attributes, remark = padded(weights, settings)
        yield Case("Conv", [sample(shape), sample(weights), sample(weights[:1])], attributes, remark=remark)
    yield Case("Conv", [sample(IMAGE, "float16"), sample((64, 64, 3, 3), "float16")])
    yield Case(f"{CONTRIB}FusedConv", [sample(IMAGE), sample((64, 64, 3, 3))], {"activation": "Relu"})
    yield Case("DeformConv", [sample((1, 32, 28, 28)), sample((32, 32, 3, 3)), sample((1, 18, 26, 26))], fed=3)
    for shape, weights, stride, groups in (
        ((1, 128, 512), (128, 64, 16), 8, 1),
        ((1, 128, 32, 32), (128, 64, 4, 4), 2, 1),
        (IMAGE, (64, 32, 2, 2), 2, 1),
        (IMAGE, (64, 1, 4, 4), 2, 1),
        (IMAGE, (64, 1, 4, 4), 2, 64),
    ):
        attributes = {"strides": [stride] * len(shape[2:]), "group": groups}
        yield Case("ConvTranspose", [sample(shape), sample(weights)], attributes, remark=padded(weights, attributes)[1])


def _recurrences() -> Iterator[Case]:
    for operator, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        for batch, hidden in ((1, 256), (16, 256), (1, 32), (256, 16)):
            weights = [normal(1, gates * hidden, width, scale=0.05) for width in (hidden // 2, hidden)]
            yield Case(operator, [normal(50, batch, hidden // 2), *weights], {"hidden_size": hidden})


def _attentions() -> Iterator[Case]:
    for queries, keys in ((128, 128), (16, 16), (1, 1024)):
        query, key = sample((1, queries, 768)), sample((1, keys, 768), seed=1)
        yield Case("Attention", [query, key, key], {"q_num_heads": 12, "kv_num_heads": 12}, fed=3)
        yield Case(f"{CONTRIB}MultiHeadAttention", [query, key, key], {"num_heads": 12}, fed=3)
    for tokens, past in ((128, 0), (1, 1023)):
        query, key, cache = sample((1, tokens, 768)), sample((1, tokens, 256)), sample((1, 4, past, 64))
        lengths = [np.array([past + tokens - 1], np.int32), np.array(past + tokens, np.int32)]
        heads = {"num_heads": 12, "kv_num_heads": 4}
        yield Case(f"{CONTRIB}GroupQueryAttention", [query, key, key, cache, cache, *lengths], heads, fed=7, outputs=3)

        positions, angles = np.arange(tokens)[None], sample((2048, 32))
        yield Case("RotaryEmbedding", [query, angles, angles, positions], {"num_heads": 12})
        yield Case(f"{CONTRIB}RotaryEmbedding", [query, positions, angles, angles], {"num_heads": 12}, fed=2)
        sections = {"num_heads": 12, "mrope_section": [16, 8, 8]}
        yield Case(f"{CONTRIB}MRotaryEmbedding", [query, np.stack([positions] * 3), angles, angles], sections, fed=2)

        experts = [normal(8, 512, 768, scale=0.03), None, normal(8, 768, 256, scale=0.03)]
        routing = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1, "normalize_routing_weights": 1}
        yield Case(f"{CONTRIB}MoE", [query[0], sample((tokens, 8)), *experts], routing, fed=2)
    projection = [normal(384, 1152, scale=0.05), sample((1152,))]
    yield Case(f"{CONTRIB}Attention", [sample((1, 128, 384)), *projection], {"num_heads": 12})
    tokens_and_segments = [indices(limit, 8, 128).astype(np.int32) for limit in (5000, 2)]
    tables = [sample((rows, 384)) for rows in (5000, 512, 2)] + [sample((384,))] * 2
    yield Case(f"{CONTRIB}EmbedLayerNormalization", tokens_and_segments + tables, fed=2, outputs=2)


def _linear_attentions() -> Iterator[Case]:
    for tokens in (128, 1):
        states, gates = normal(1, tokens, 512, scale=0.1), sample((1, tokens, 8), "float32", 0.1, 0.9)
        operands = [states, states, states, sample((1, 8, 64, 64)), -gates, gates]
        yield Case(f"{CONTRIB}LinearAttention", operands, {"q_num_heads": 8, "kv_num_heads": 8}, fed=6, outputs=2)
        heads = states.reshape(tokens, 8, 64)
        packed = [heads, heads, heads, None, -gates[0], gates[0], sample((1, 8, 64, 64))]
        yield Case(f"{CONTRIB}GatedDeltaNet", packed, fed=7, outputs=2)
        yield Case(f"{CONTRIB}LinearAttentionGate", [gates, sample((8,)), sample((8,)), gates], fed=4, outputs=2)
        convolved = [sample((1, 2048, tokens)), sample((2048, 1, 4)), None, sample((1, 2048, 3))]
        yield Case(f"{CONTRIB}CausalConvWithState", convolved, {"activation": "silu"}, outputs=2)
