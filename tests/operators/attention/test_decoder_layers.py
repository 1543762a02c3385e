"""RotaryEmbedding, LinearAttention, CausalConvWithState and FlexAttention."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.support import Tolerance
from tests.support.layers import Layer


def standard(operator, operands, outputs=1, **attributes):
    return Layer(operator, operands, outputs, domain="", opset=29, **attributes)


@pytest.mark.parametrize("has_positions", [False, True])
@pytest.mark.parametrize(("width", "interleaved"), [(0, 0), (0, 1), (4, 0), (4, 1)])
@pytest.mark.parametrize("shape", [(2, 3, 5, 10), (2, 5, 30)], ids=str)
def test_rotary_embedding(shape, width, interleaved, has_positions, draw):
    tables = draw((2, *((9,) if has_positions else (2, 5)), (width or 10) // 2))
    operands = [draw(shape), *tables, draw.integers((2, 5), 0, 8) if has_positions else None]
    layer = standard("RotaryEmbedding", operands, num_heads=3, rotary_embedding_dim=width, interleaved=interleaved)
    layer.check(layer.from_onnx_reference())


@pytest.mark.parametrize("positions", [[2], [[4, 0, 1], [8, 3, 3]]], ids=str)
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [((2, 3, 16), {}), ((2, 2, 3, 8), {"interleaved": 1}), ((2, 3, 24), {"num_heads": 2, "rotary_embedding_dim": 8})],
    ids=str,
)
def test_contrib_rotary_embedding(shape, attributes, positions, draw):
    Layer("RotaryEmbedding", [draw(shape), np.int64(positions), *draw((2, 9, 4))], **attributes).check()


def test_a_scale_of_the_rotation_is_refused(draw):
    operands = [draw((1, 2, 8)), np.int64([0]), *draw((2, 3, 4))]
    Layer("RotaryEmbedding", operands, scale=1.0).check()
    Layer("RotaryEmbedding", operands, scale=2.0).check_refused("'scale' must be 1")


def test_a_packed_batch_may_be_longer_than_the_tables(draw):
    operands = [draw((1, 6, 16)), np.int64([[0, 1, 2, 0, 1, 0]]), *draw((2, 3, 4))]
    Layer("RotaryEmbedding", operands, is_packed_batching=1).check()


@pytest.mark.parametrize(
    ("positions", "pairs", "message"),
    [
        ([[0, 9]], 4, "position 9"),
        ([[-1, 0]], 4, "position -1"),
        ([8], 4, "position 8"),
        ([[0]], 4, "each token"),
        ([0], 5, "no 5 pairs"),
    ],
)
def test_bad_rotary_embedding(positions, pairs, message, draw):
    Layer("RotaryEmbedding", [draw((1, 3, 2, 8)), np.int64(positions), *draw((2, 9, pairs))]).check_refused(message)


@pytest.mark.parametrize("tokens", [0, 4])
@pytest.mark.parametrize(
    ("rule", "decays", "rates", "has_past"),
    [("linear", 0, 0, False), ("gated", 2, 0, True), ("delta", 0, 1, True), ("gated_delta", 6, 2, False)],
)
def test_linear_attention(rule, decays, rates, has_past, tokens, draw):
    operands = [draw((2, tokens, 12)), draw.weights((2, tokens, 6), 3), draw((2, tokens, 10))]
    operands += [draw((2, 2, 3, 5)) if has_past else None]
    operands += [-draw.positive((2, tokens, decays)) if decays else None, draw((2, tokens, rates)) if rates else None]
    layer = standard("LinearAttention", operands, 2, q_num_heads=4, kv_num_heads=2, update_rule=rule)
    layer.check(layer.from_onnx_reference())


@pytest.mark.parametrize("tokens", [0, 4])
@pytest.mark.parametrize(("query_heads", "value_heads"), [(4, 0), (2, 2), (2, 6)])
def test_linear_attention_with_heads_of_values_and_every_state(query_heads, value_heads, tokens, draw):
    states = value_heads or 2
    operands = [draw((2, tokens, 3 * query_heads)), draw.weights((2, tokens, 6), 3), draw((2, tokens, 5 * states))]
    operands += [draw((2, states, 3, 5)), -draw.positive((2, tokens, 3 * states)), draw((2, tokens, states))]
    heads = {"q_num_heads": query_heads, "kv_num_heads": 2, "v_num_heads": value_heads}
    layer = standard("LinearAttention", operands, 3, chunk_size=2, **heads)
    layer.check(layer.from_onnx_reference())


def test_bad_linear_attention(draw):
    operands, heads = list(draw((3, 1, 4, 6))), {"q_num_heads": 2, "kv_num_heads": 2}
    standard("LinearAttention", operands, 2, **heads).check_refused("takes a decay")
    short_state = [*operands, draw((1, 2, 3, 2))]
    standard("LinearAttention", short_state, 2, update_rule="linear", **heads).check_refused("the state must")
    standard("LinearAttention", operands, 2, update_rule="linear", v_num_heads=3, **heads).check_refused("v_num_heads")


@pytest.mark.parametrize(
    ("length", "taps", "dilation"), [(1, 4, 1), (6, 3, 1), (3, 1, 5), (2, 3, 4), (9, 2, 3), (0, 3, 2)]
)
@pytest.mark.parametrize("in_full", [False, True])
def test_causal_convolution(in_full, length, taps, dilation, draw):
    operands = [draw((2, 5, length)), draw((5, 1, taps))]
    operands += [draw((5,)), draw((2, 5, (taps - 1) * dilation))] if in_full else []
    layer = standard("CausalConvWithState", operands, 2, activation="silu" if in_full else None, dilation=dilation)
    layer.check(layer.from_onnx_reference())


def modifier(operator):
    values = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("before", "after")]
    return helper.make_graph([helper.make_node(operator, ["before"], ["after"])], operator, *values)


@pytest.mark.parametrize("modifiers", [{}, {"score_mod": "Tanh"}, {"score_mod": "Neg", "prob_mod": "Sqrt"}], ids=str)
def test_flex_attention(modifiers, draw):
    operands = [draw((2, 4, 3, 8)), draw((2, 2, 5, 8)), draw((2, 2, 5, 6))]
    graphs = {name: modifier(operator) for name, operator in modifiers.items()}
    layer = Layer("FlexAttention", operands, domain="ai.onnx.preview", **graphs)
    layer.check(layer.from_onnx_reference(), Tolerance(1e-4, 1e-4))
