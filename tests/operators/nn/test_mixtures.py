"""MoE and QMoE."""

import numpy as np
import pytest

from tests.operators.quantized.test_block_quantized import packed
from tests.support import Tolerance
from tests.support.layers import Layer

EXPERTS, WIDTH, HIDDEN = 5, 64, 32
TOLERANCE = Tolerance(1e-4, 1e-4)
ROUTINGS = [{"k": 1}, {"k": 3, "normalize_routing_weights": 1}]
SWIGLU = {
    "activation_type": "swiglu",
    "swiglu_fusion": 1,
    "activation_alpha": 1.702,
    "activation_beta": 1.0,
    "swiglu_limit": 0.7,
}


def expected_of(tokens, scores, first, second, k, normalize_routing_weights=0):
    """With ReLU."""
    results = np.zeros(tokens.shape)
    for result, token, row in zip(results, np.float64(tokens), np.exp(scores), strict=True):
        picks = np.argsort(-row)[:k]
        for pick in picks:
            result += (
                row[pick]
                / (row[picks] if normalize_routing_weights else row).sum()
                * (second[pick] @ np.maximum(first[pick] @ token, 0))
            )
    return [np.float32(results)]


@pytest.mark.parametrize("routing", ROUTINGS, ids=str)
@pytest.mark.parametrize("tokens", [1, 40])
def test_a_gated_mixture_with_biases(routing, tokens, draw):
    first = [draw((EXPERTS, 2 * HIDDEN, WIDTH)) / 4, draw((EXPERTS, 2 * HIDDEN))]
    second = [draw((EXPERTS, WIDTH, HIDDEN)) / 4, draw((EXPERTS, WIDTH))]
    Layer("MoE", [draw((tokens, WIDTH)), draw((tokens, EXPERTS)), *first, *second], **routing, **SWIGLU).check(
        tolerance=TOLERANCE
    )


def test_an_expert_that_is_not_chosen_is_not_read(draw):
    tokens, scores = draw((3, WIDTH)), draw((3, EXPERTS))
    first, second = draw((EXPERTS, HIDDEN, WIDTH)) / 4, draw((EXPERTS, WIDTH, HIDDEN)) / 4
    scores[:, 2], first[2], second[2] = -50, np.nan, np.nan
    Layer("MoE", [tokens, scores, first, None, second], k=2, activation_type="relu").check(
        expected_of(tokens, scores, first, second, 2), TOLERANCE
    )


@pytest.mark.parametrize("routing", ROUTINGS, ids=str)
@pytest.mark.parametrize(
    ("bits", "block_size", "has_zero_points"),
    [(4, 32, False), (4, 16, True), (8, 0, False), (8, 32, True), (2, 16, False)],
)
def test_quantized_experts(routing, bits, block_size, has_zero_points, draw):
    def projection(columns, depth):
        codes = draw.integers((EXPERTS, columns, depth), 0, 2**bits - 1)
        scales = draw((EXPERTS, columns, depth // (block_size or depth))) / 2 ** (bits + 1)
        zeros = (
            draw.integers(scales.shape, 0, 2**bits - 1) if has_zero_points else np.full(scales.shape, 2 ** (bits - 1))
        )
        weights = (codes - zeros.repeat(block_size or depth, 2)) * scales.repeat(block_size or depth, 2)
        return [packed(codes, bits), scales if block_size else scales[..., 0], None], packed(zeros, bits), weights

    tokens, scores = draw((7, WIDTH)), draw((7, EXPERTS))
    operands, zero_points, weights = zip(projection(HIDDEN, WIDTH), projection(WIDTH, HIDDEN), strict=True)
    further = [None, None, None, *zero_points] if has_zero_points else []
    attributes = {"expert_weight_bits": bits, "block_size": block_size, "activation_type": "relu", **routing}
    Layer("QMoE", [tokens, scores, *operands[0], *operands[1], *further], **attributes).check(
        expected_of(tokens, scores, *weights, **routing), TOLERANCE
    )


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"quant_type": "fp4"}, "only integer weights"),
        ({"weights_prepacked": 1}, "prepacked"),
        ({"expert_weight_bits": 3}, "3 bits"),
    ],
)
def test_other_codes_are_refused(attributes, message, draw):
    projection = [np.zeros((EXPERTS, WIDTH, WIDTH // 2), np.uint8), draw((EXPERTS, WIDTH)), None]
    Layer("QMoE", [draw((1, WIDTH)), draw((1, EXPERTS)), *projection, *projection], **attributes).check_refused(message)


def test_a_shared_expert_with_a_gate_of_its_own(draw):
    x, y, gate, weights = draw((3, 8)), draw((3, 8)), draw((3, 5)), draw((5, 1))
    Layer("GatedAdd", [x, y, gate, weights]).check([x + y / (1 + np.exp(-gate @ weights))], TOLERANCE)
