"""Uses of each contrib operator that between them give every input that Sardonyx takes.

An example has the inputs by their names in ONNX Runtime's schema, the attributes, and the number of outputs.
"""

from typing import Any, NamedTuple

import numpy as np

from tests.support import Sampler

draw = Sampler(7)


class Example(NamedTuple):
    inputs: dict[str, Any]
    attributes: dict[str, Any] = {}  # noqa: RUF012
    outputs: int = 1
    has_peer: bool = True  # Whether ONNX Runtime computes it on a CPU. If not, `tests/operators` uses NumPy.


def floats(**shapes):
    return {name: draw(shape) for name, shape in shapes.items()}


def codes(*shape, dtype="uint8"):
    return draw.integers(shape, 0, 100, dtype)


def coding(scale, zero_point, size=0.05):
    return {scale: np.float32(size), zero_point: np.uint8(draw.integer(40, 60))}


def coded(name, *shape, prefix=None):
    prefix = prefix or name
    return {name: codes(*shape), **coding(f"{prefix}_scale", f"{prefix}_zero_point")}


def result(prefix):
    return coding(f"{prefix}_scale", f"{prefix}_zero_point", 0.11)


TOKENS = (2, 3, 16)
HEADS = {"num_heads": 2}
IMAGE = (1, 2, 4, 4)
WORDS = {"input_ids": np.int32([[1, 0, 2]]), "segment_ids": np.int32([[0, 1, 1]]), "mask": np.int32([[1, 1, 0]])}
GROUPS = {"groups": 2, "activation": 1}
LOWER_CASE_CODING = coded("X", *IMAGE, prefix="x") | result("y")
UPPER_CASE_CODING = coded("X", *IMAGE) | result("Y")
BINARY_CODING = coded("A", 2, 3) | coded("B", 2, 3) | result("C")
TABLES = ("word_embedding", "position_embedding", "segment_embedding", "gamma", "beta")
GROUPED_QUERIES = floats(query=(1, 1, 32), key=(1, 1, 16), value=(1, 1, 16), past_key=(1, 1, 2, 16)) | {
    "past_value": draw((1, 1, 2, 16)),
    "seqlens_k": np.int32([2]),
    "total_sequence_length": np.int32(3),
}
BLOCKS = floats(A=(3, 32), scales=(2, 2), bias=(2,)) | {"B": codes(2, 2, 8)}
BLOCK_SIZES = {"K": 32, "N": 2, "block_size": 16}
MIXTURE = floats(input=(3, 16), router_probs=(3, 4), fc1_experts_bias=(4, 32), fc2_experts_bias=(4, 16))
SWIGLU = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1, "swiglu_limit": 2.0}
CODED_EXPERTS = {
    f"fc{layer}_{name}": value
    for layer, columns in enumerate((32, 16), 1)
    for name, value in {
        "experts_weights": codes(4, columns, 8),
        "scales": draw((4, columns, 1)) / 8,
        "zero_points": codes(4, columns, 1),
    }.items()
}
THIRD_CODED_EXPERTS = {"fc3_experts_weights": codes(4, 32, 8), "fc3_zero_points": codes(4, 32, 1)} | floats(
    fc3_scales=(4, 32, 1), fc3_experts_bias=(4, 32)
)
DELTA_RULE = floats(
    query=(3, 1, 8), key=(3, 1, 8), value=(3, 2, 8), decay=(3, 2), beta=(3, 2), initial_state=(1, 2, 8, 8)
)

EXAMPLES = {
    "CausalConvWithState": [
        Example(floats(input=(2, 4, 5), weight=(4, 1, 3), bias=(4,), past_state=(2, 4, 2)), {"activation": "silu"}, 2)
    ],
    "GatedAdd": [
        Example(floats(X=TOKENS, Y=TOKENS, gate=(2, 3, 1))),
        Example(floats(X=TOKENS, Y=TOKENS, gate=(2, 3, 5), gate_weight=(5, 1)), has_peer=False),
    ],
    "GatedDeltaNet": [
        Example(
            DELTA_RULE | floats(a_log=(2,), dt_bias=(2,)),
            {"gate_activation": "softplus", "beta_activation": "sigmoid", "qk_l2_norm": 1},
            3,
        )
    ],
    "GatedRMSNorm": [Example(floats(X=TOKENS, scale=(8,), gate=TOKENS))],
    "LinearAttention": [
        Example(
            floats(query=TOKENS, key=TOKENS, value=TOKENS, past_state=(2, 2, 8, 8), decay=(2, 3, 2), beta=(2, 3, 2)),
            {"q_num_heads": 2, "kv_num_heads": 2},
            2,
        )
    ],
    "LinearAttentionGate": [Example(floats(a=TOKENS, dt_bias=(16,), decay_scale=(16,), b=TOKENS), outputs=2)],
    "MRotaryEmbedding": [
        Example(
            floats(input=TOKENS, cos_cache=(4, 4), sin_cache=(4, 4)) | {"position_ids": draw.integers((3, 2, 3), 0, 3)},
            HEADS | {"mrope_section": [2, 1, 1], "mrope_layout": layout},
        )
        for layout in (0, 1)
    ],
    "MoE": [
        Example(MIXTURE | floats(fc1_experts_weights=(4, 32, 16), fc2_experts_weights=(4, 16, 16)), SWIGLU),
        Example(
            MIXTURE
            | floats(
                fc1_experts_weights=(4, 32, 16),
                fc2_experts_weights=(4, 16, 32),
                fc3_experts_weights=(4, 32, 16),
                fc3_experts_bias=(4, 32),
            ),
            {"k": 2, "activation_type": "silu", "use_sparse_mixer": 1},
            has_peer=False,
        ),
    ],
    "QMoE": [
        Example(MIXTURE | CODED_EXPERTS | {"router_weights": abs(draw((3, 4)))}, SWIGLU | {"block_size": 16}),
        Example(
            MIXTURE
            | CODED_EXPERTS
            | THIRD_CODED_EXPERTS
            | {"fc2_experts_weights": codes(4, 16, 16), "fc2_scales": draw((4, 16, 2))},
            {"activation_type": "silu", "block_size": 16},
            has_peer=False,
        ),
    ],
    "Attention": [
        Example(
            floats(input=TOKENS, weights=(16, 48), bias=(48,), attention_bias=(2, 2, 3, 3))
            | {"mask_index": np.int32([3, 2])},
            HEADS,
        ),
        Example(floats(input=TOKENS, weights=(16, 48), bias=(48,), past=(2, 2, 2, 1, 8)), HEADS, 2),
        Example(
            floats(input=TOKENS, weights=(16, 48), bias=(48,), past=(2, 2, 2, 6, 8))
            | {"past_sequence_length": np.int32([1])},
            HEADS | {"past_present_share_buffer": 1, "do_rotary": 1, "unidirectional": 1},
            2,
            has_peer=False,
        ),
    ],
    "BiasAdd": [Example(floats(X=(1, 2, 320), bias=(320,), skip=(1, 2, 320)), has_peer=False)],
    "BiasGelu": [Example(floats(A=TOKENS, B=(16,)))],
    "BiasSplitGelu": [Example(floats(X=TOKENS, bias=(16,)), has_peer=False)],
    "CDist": [Example(floats(A=(3, 4), B=(2, 4)), {"metric": "euclidean"})],
    "DequantizeLinear": [
        Example({"x": codes(2, 3), "x_scale": draw.positive((2,)), "x_zero_point": codes(2)}, {"axis": 0})
    ],
    "DynamicQuantizeLSTM": [
        Example(
            floats(X=(2, 1, 4), B=(1, 16), initial_h=(1, 1, 2), initial_c=(1, 1, 2), P=(1, 6))
            | {"W": codes(1, 4, 8), "R": codes(1, 2, 8), "sequence_lens": np.int32([1])}
            | {f"{name}_scale": np.float32([0.01]) for name in "WR"}
            | {f"{name}_zero_point": np.uint8([50]) for name in "WR"},
            {"hidden_size": 2, "activations": ["HardSigmoid", "Tanh", "Tanh"]}
            | {"activation_alpha": [0.3], "activation_beta": [0.4]},
            3,
        )
    ],
    "DynamicQuantizeMatMul": [Example(floats(A=(3, 4), bias=(2,)) | coded("B", 4, 2, prefix="b"))],
    "EmbedLayerNormalization": [
        Example(
            WORDS
            | floats(word_embedding=(3, 4), position_embedding=(3, 4), segment_embedding=(2, 4), gamma=(4,), beta=(4,))
            | {"position_ids": np.int32([[2, 0, 1]])},
            outputs=3,
        )
    ],
    "FastGelu": [Example(floats(X=TOKENS, bias=(16,)))],
    "FusedConv": [
        Example(
            floats(X=IMAGE, W=(2, 2, 1, 1), B=(2,), Z=IMAGE), {"activation": "LeakyRelu", "activation_params": [0.25]}
        )
    ],
    "FusedGemm": [
        Example(
            floats(A=(3, 4), B=(4, 2), C=(2,)),
            {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.4},
        ),
        Example(
            floats(A=(3, 4), B=(4, 2), C=(2,)), {"activation": "Selu", "activation_alpha": 0.5, "activation_gamma": 2.0}
        ),
    ],
    "FusedMatMul": [Example(floats(A=(2, 4, 3), B=(2, 4, 2)), {"transA": 1, "alpha": 0.5})],
    "GatherBlockQuantized": [
        Example(
            {"data": codes(3, 32), "indices": np.int64([2, 0]), "scales": draw((3, 2)), "zero_points": codes(3, 2)},
            {"bits": 8, "block_size": 16},
        )
    ],
    "Gelu": [Example(floats(X=TOKENS))],
    "GridSample": [Example(floats(X=IMAGE, Grid=(1, 2, 2, 2)))],
    "GroupNorm": [Example(floats(X=IMAGE, gamma=(4,), beta=(4,)), GROUPS, has_peer=False)],
    "GroupQueryAttention": [
        Example(
            GROUPED_QUERIES
            | floats(cos_cache=(4, 8), sin_cache=(4, 8), attention_bias=(1, 2, 1, 3), head_sink=(2,))
            | {"position_ids": np.int64([[1]])},
            HEADS | {"kv_num_heads": 1, "do_rotary": 1, "qk_output": 1},
            4,
        ),
        Example(
            GROUPED_QUERIES | floats(q_norm_weight=(16,), k_norm_weight=(16,)),
            HEADS | {"kv_num_heads": 1},
            3,
            has_peer=False,
        ),
        Example(
            GROUPED_QUERIES
            | {"past_key": codes(1, 1, 2, 16, dtype="int8"), "past_value": codes(1, 1, 2, 16, dtype="int8")}
            | {"k_scale": np.full(16, 0.02, np.float32), "v_scale": np.linspace(0.01, 0.03, 16, dtype=np.float32)},
            HEADS
            | {
                "kv_num_heads": 1,
                "k_quant_type": "PER_CHANNEL",
                "v_quant_type": "PER_CHANNEL",
                "kv_cache_bit_width": 8,
            },
            3,
        ),
    ],
    "MatMulBnb4": [
        Example(floats(A=(3, 16), absmax=(2,)) | {"B": codes(16)}, {"K": 16, "N": 2, "block_size": 16, "quant_type": 1})
    ],
    "MatMulIntegerToFloat": [Example(coded("A", 3, 4, prefix="a") | coded("B", 4, 2, prefix="b") | floats(bias=(2,)))],
    "MatMulNBits": [
        Example(BLOCKS | {"zero_points": codes(2, 1)}, BLOCK_SIZES),
        Example(BLOCKS | floats(zero_points=(2, 2)), BLOCK_SIZES),
        # With constant weights, ONNX Runtime ignores the groups.
        Example(BLOCKS | {"g_idx": np.int32([1, 0] * 16)}, BLOCK_SIZES, has_peer=False),
    ],
    "MultiHeadAttention": [
        Example(
            floats(query=TOKENS, key=TOKENS, value=TOKENS, bias=(48,), attention_bias=(2, 2, 3, 4))
            | floats(past_key=(2, 2, 1, 8), past_value=(2, 2, 1, 8))
            | {"key_padding_mask": np.int32([[1, 1, 1, 0], [0, 1, 1, 1]])},
            HEADS,
            3,
        ),
        Example(floats(query=TOKENS, key=TOKENS, value=TOKENS), HEADS, 4, has_peer=False),
        Example(
            floats(query=(2, 1, 16), key=(2, 1, 16), value=(2, 1, 16), past_key=(2, 2, 4, 8), past_value=(2, 2, 4, 8))
            | {"past_sequence_length": np.int32([2]), "cache_indirection": np.int32([[[1, 0, 0, 0], [0, 1, 0, 0]]])},
            HEADS,
            3,
            has_peer=False,
        ),
    ],
    "MurmurHash3": [Example({"X": np.int32([0, -1, 7])}, {"seed": 3})],
    "QAttention": [
        Example(
            coded("input", *TOKENS)
            | coded("weight", 16, 48)
            | {"weight_scale": np.float32(0.005), "mask_index": np.int32([4, 3])}
            | floats(bias=(48,), past=(2, 2, 2, 1, 8)),
            HEADS,
            2,
        )
    ],
    "QEmbedLayerNormalization": [
        Example(
            WORDS
            | {f"{name}_embedding_quant": codes(3, 4) for name in ("word", "position")}
            | {"segment_embedding": codes(2, 4), "gamma_quant": codes(4), "beta_quant": codes(4)}
            | {
                name: value
                for table in TABLES
                for name, value in coding(f"{table}_scale", f"{table}_zero_point").items()
            },
            outputs=2,
        )
    ],
    "QGemm": [
        Example(
            coded("A", 3, 4, prefix="a") | coded("B", 4, 2, prefix="b") | {"C": np.int32([90, -70])} | result("y"),
            {"alpha": 0.5},
        )
    ],
    "QLinearAdd": [Example(BINARY_CODING)],
    "QLinearAveragePool": [Example(LOWER_CASE_CODING, {"kernel_shape": [2, 2]})],
    "QLinearConcat": [
        Example(result("Y") | {"inputs": [*coded("A", 2, 3).values(), *coded("B", 1, 3).values()]}, {"axis": 0})
    ],
    "QLinearConv": [Example(coded("x", *IMAGE) | coded("w", 2, 2, 1, 1) | result("y") | {"B": np.int32([90, -70])})],
    "QLinearGlobalAveragePool": [Example(LOWER_CASE_CODING)],
    "QLinearLeakyRelu": [Example(UPPER_CASE_CODING, {"alpha": 0.25})],
    "QLinearMul": [Example(BINARY_CODING)],
    "QLinearReduceMean": [
        Example(coded("data", 2, 3) | result("reduced"), {"axes": [1], "keepdims": 0}, has_peer=False)
    ],
    "QLinearSigmoid": [Example(UPPER_CASE_CODING)],
    "QLinearSoftmax": [
        Example(
            {
                "X": codes(2, 3),
                **coding("X_scale", "x_zero_point"),
                "y_scale": np.float32(1 / 256),
                "y_zero_point": np.uint8(0),
            },
            {"opset": 13},
        )
    ],
    "QLinearWhere": [
        Example(
            {"condition": draw((2, 3), "bool")}
            | coded("X", 2, 3, prefix="x")
            | coded("Y", 2, 3, prefix="y")
            | result("z")
        )
    ],
    "QuantizeLinear": [
        Example({"x": draw((2, 3)), "y_scale": np.float32([0.1, 0.2]), "y_zero_point": codes(2)}, {"axis": 0})
    ],
    "QuickGelu": [Example(floats(X=TOKENS), {"alpha": 1.5})],
    "RotaryEmbedding": [
        Example(
            floats(input=TOKENS, cos_cache=(4, 4), sin_cache=(4, 4))
            | {"position_ids": np.int64([[3, 0, 1], [0, 1, 2]])},
            HEADS,
        )
    ],
    "SimplifiedLayerNormalization": [Example(floats(X=TOKENS, scale=(16,)), outputs=2)],
    "SkipGroupNorm": [
        Example(floats(X=IMAGE, gamma=(4,), beta=(4,), skip=IMAGE, bias=(4,)), GROUPS, 2, has_peer=False)
    ],
    "SkipLayerNormalization": [
        Example(floats(input=TOKENS, skip=TOKENS, gamma=(16,), beta=(16,), bias=(16,)), outputs=4)
    ],
    "SkipSimplifiedLayerNormalization": [
        Example(floats(input=TOKENS, skip=TOKENS, gamma=(16,), bias=(16,)), outputs=4)
    ],
    "Tokenizer": [
        Example({"X": np.array(["a b", "c"], object)}, {"mark": 1, "mincharnum": 1, "pad_value": "#"} | pattern)
        for pattern in ({"separators": [" "]}, {"tokenexp": "[a-z]"})
    ],
    "TransposeMatMul": [Example(floats(A=(4, 3), B=(4, 2)), {"transA": 1, "alpha": 0.5})],
}
