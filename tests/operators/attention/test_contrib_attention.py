"""The contrib Attention, MultiHeadAttention and GroupQueryAttention."""

import numpy as np
import pytest

from tests.support import Tolerance, assert_matches, open_session
from tests.support.layers import Layer

BATCH, TOKENS, HEADS, SIZE = 2, 3, 4, 16
WIDTH = HEADS * SIZE


def draw_mask(draw, form, keys):
    masks = {
        "none": None,
        "ends": np.int32([keys, 2]),
        "ends and starts": np.int32([keys, 2, 1, 0]),
        "ends and offsets": np.int32([keys, 2, 0, TOKENS, 2 * TOKENS, 0, keys, 2 * keys]),
        "keys": draw.integers((BATCH, keys), 0, 1, "int32"),
        "queries and keys": draw.integers((BATCH, TOKENS, keys), 0, 1, "int32"),
    }
    if form in ("keys", "queries and keys"):
        masks[form][..., 0] = 1
    return masks[form]


def projection(draw, columns=3 * WIDTH):
    return [draw((BATCH, TOKENS, 10)), draw.weights((10, columns), 10), draw((columns,))]


@pytest.mark.parametrize(("past", "unidirectional"), [(0, 0), (0, 1), (4, 1)])
@pytest.mark.parametrize("form", ["none", "ends", "ends and starts", "ends and offsets", "keys", "queries and keys"])
def test_attention_masks(form, past, unidirectional, draw):
    cache = draw((2, BATCH, HEADS, past, SIZE)) if past else None
    operands = [*projection(draw), draw_mask(draw, form, past + TOKENS), cache]
    Layer("Attention", operands, 2 if past else 1, num_heads=HEADS, unidirectional=unidirectional).check()


def test_attention_sizes_scale_and_bias(draw):
    operands = [*projection(draw, 40), np.int32([3, 1]), None, draw((1, HEADS, TOKENS, TOKENS))]
    attributes = {"qkv_hidden_sizes": [8, 8, 24], "scale": 0.3, "mask_filter_value": -2.0}
    Layer("Attention", operands, num_heads=HEADS, **attributes).check()


def test_attention_takes_its_part_of_a_square_mask(draw):
    operands, cache, square = projection(draw), draw((2, BATCH, HEADS, 2, SIZE)), np.tri(8, dtype=np.int32)
    expected = Layer("Attention", [*operands, None, cache], 2, num_heads=HEADS, unidirectional=1).from_onnx_runtime()
    Layer("Attention", [*operands, np.tile(square, (BATCH, 1, 1, 1)), cache], 2, num_heads=HEADS).check(expected)


def test_attention_with_a_shared_buffer(draw):
    operands, buffer = projection(draw), draw((2, BATCH, HEADS, 9, SIZE))
    attributes = {"num_heads": HEADS, "unidirectional": 1}
    result, present = Layer("Attention", [*operands, None, buffer[..., :4, :]], 2, **attributes).from_onnx_runtime()
    shared = Layer(
        "Attention", [*operands, None, buffer, None, np.int32(4)], 2, past_present_share_buffer=1, **attributes
    )
    shared.check([result, np.pad(present, [(0, 0), (0, 0), (0, 0), (0, 2), (0, 0)])])


@pytest.mark.parametrize("width", [SIZE, 8])
def test_attention_rotates_queries_and_keys(width, draw):
    tokens, weights, bias = projection(draw)
    past = draw((2, BATCH, HEADS, 2, SIZE))
    angles = np.arange(2 + TOKENS)[:, None] / 10000 ** (np.arange(0, width, 2) / width)
    rotation = [np.int64([2]), np.float32(np.cos(angles)), np.float32(np.sin(angles))]
    attributes = {"num_heads": HEADS, "rotary_embedding_dim": width}
    query, key, value = np.split(tokens @ weights + bias, 3, axis=2)
    query, key = (Layer("RotaryEmbedding", [x, *rotation], **attributes).from_onnx_runtime()[0] for x in (query, key))
    plain = Layer("MultiHeadAttention", [query, key, value, None, None, None, *past], 3, num_heads=HEADS)
    result, *present = plain.from_onnx_runtime()
    Layer("Attention", [tokens, weights, bias, None, past], 2, do_rotary=1, **attributes).check(
        [result, np.stack(present)]
    )


def separate(draw, keys=TOKENS, value_width=WIDTH):
    return [draw((BATCH, TOKENS, WIDTH)), draw((BATCH, keys, WIDTH)), draw((BATCH, keys, value_width))]


@pytest.mark.parametrize("form", ["none", "ends", "keys", "queries and keys"])
def test_cross_attention(form, draw):
    operands = [*separate(draw, 5, 8), draw((2 * WIDTH + 8,)), draw_mask(draw, form, 5), draw((BATCH, 1, TOKENS, 5))]
    Layer("MultiHeadAttention", operands, num_heads=HEADS, scale=0.2).check()


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_past_and_scores(unidirectional, draw):
    past = draw((2, BATCH, HEADS, 4, SIZE))
    operands = [*separate(draw), draw((3 * WIDTH,)), draw_mask(draw, "keys", 7), None, *past]
    Layer("MultiHeadAttention", operands, 4, num_heads=HEADS, unidirectional=unidirectional).check()


def test_cached_cross_attention_biases_only_its_queries(draw):
    operands = [draw((BATCH, TOKENS, WIDTH)), *draw((2, BATCH, HEADS, 5, SIZE)), draw((3 * WIDTH,))]
    Layer("MultiHeadAttention", operands, num_heads=HEADS).check()


@pytest.mark.parametrize("beams", [1, 3])
def test_beams_read_their_past_from_each_other(beams, draw):
    entries, filled = BATCH * beams, 4
    past, sources = draw((2, entries, HEADS, 7, SIZE)), draw.integers((BATCH, beams, 7), 0, beams - 1, "int32")
    fresh = list(draw((3, entries, 1, WIDTH)))
    holders = (sources + beams * np.arange(BATCH)[:, None, None]).reshape(1, entries, 1, 7, 1)
    followed = np.take_along_axis(past, holders, 1)[..., :filled, :]
    plain = Layer("MultiHeadAttention", [*fresh, None, None, None, *followed], 3, num_heads=HEADS)
    operands = [*fresh, None, None, None, *past, np.int32([filled]), sources]
    Layer("MultiHeadAttention", operands, num_heads=HEADS).check(plain.from_onnx_runtime()[:1])


def test_packed_operands(draw):
    operands, bias = separate(draw), draw((3 * WIDTH,))
    expected = Layer("MultiHeadAttention", [*operands, bias], num_heads=HEADS).from_onnx_runtime()
    packed = np.stack([each.reshape(BATCH, TOKENS, HEADS, SIZE) for each in operands], axis=3)
    for form in ([packed, None], [operands[0], packed[:, :, :, 1:]], [np.concatenate(operands, axis=2), None]):
        Layer("MultiHeadAttention", [*form, None, bias], num_heads=HEADS).check(expected)


def group_query(
    draw, lengths, tokens, capacity, packed=False, rotary=0, extra=(), dtype="float32", outputs=3, **attributes
):
    """`lengths` include the new tokens, and `capacity` is that of the past."""
    shared = attributes.setdefault("kv_num_heads", 2)
    batch = len(lengths)
    operands = [draw((batch, tokens, heads * SIZE), dtype) for heads in (HEADS, shared, shared)]
    if packed:
        operands = [np.concatenate(operands, axis=2), None, None]
    operands += [None, None] if capacity is None else list(draw((2, batch, shared, capacity, SIZE), dtype))
    operands += [np.int32(lengths) - 1, np.int32(max(lengths))]
    operands += list(draw((2, 12, SIZE // 2), dtype)) if rotary else [None, None]
    return Layer("GroupQueryAttention", [*operands, *extra], outputs, num_heads=HEADS, do_rotary=rotary, **attributes)


STEPS = {
    "a prompt": ([5, 5], 5, None),
    "a prompt after an empty past": ([5], 5, 0),
    "a prompt in a buffer": ([5, 5], 5, 9),
    "a token": ([7, 7], 1, 6),
    "tokens at different positions": ([7, 3], 1, 6),
    "tokens in a buffer": ([4, 7], 1, 11),
    "a second prompt": ([7], 3, 4),
}
FORMS = {
    "plain": {},
    "packed and rotary": {"packed": True, "rotary": 1},
    "interleaved": {"rotary": 1, "rotary_interleaved": 1, "kv_num_heads": 1},
    "local": {"local_window_size": 2, "kv_num_heads": HEADS},
    "an empty window": {"local_window_size": 0},
    "capped and smooth": {"softcap": 1.5, "scale": 0.4, "smooth_softmax": 1},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("step", STEPS)
def test_group_query(step, form, draw):
    group_query(draw, *STEPS[step], **FORMS[form]).check()


def test_group_query_prompt_padded_on_the_right(draw):
    group_query(draw, [5, 3], 5, None, rotary=1).check()


@pytest.mark.parametrize("step", ["a prompt", "a token", "a second prompt"])
def test_group_query_positions_bias_and_sinks(step, draw):
    lengths, tokens, _ = STEPS[step]
    positions = np.tile(np.arange(tokens) + 2, (len(lengths), 1))
    extra = [positions, draw((1, HEADS, tokens, max(lengths))), draw((HEADS,))]
    group_query(draw, *STEPS[step], rotary=1, extra=extra).check()


def test_group_query_normalised_heads(draw):
    query, key, value, gains = draw((1, 3, WIDTH)), draw((1, 3, SIZE)), draw((1, 3, SIZE)), draw((2, SIZE))

    def normalised(x, gain):
        heads = x.reshape(1, 3, -1, SIZE)
        return (heads / np.sqrt(np.mean(heads**2, axis=3, keepdims=True) + 1e-6) * gain).reshape(x.shape)

    rest, attributes = [value, None, None, np.int32([2]), np.int32(3)], {"num_heads": HEADS, "kv_num_heads": 1}
    plain = Layer("GroupQueryAttention", [*map(normalised, (query, key), gains), *rest], 3, **attributes)
    Layer("GroupQueryAttention", [query, key, *rest, *[None] * 7, *gains], 3, **attributes).check(
        plain.from_onnx_runtime()
    )


def test_group_query_without_causality(draw):
    group_query(draw, *STEPS["a second prompt"], causal=0).check()


@pytest.mark.parametrize("stage", [1, 2])
@pytest.mark.parametrize("step", ["a prompt", "a token", "tokens at different positions"])
def test_group_query_scores(step, stage, draw):
    group_query(draw, *STEPS[step], outputs=4, qk_output=stage, local_window_size=3).check()


@pytest.mark.parametrize("positions", [None, [[3, 4]]], ids=str)
def test_group_query_that_only_reads_a_cache(positions, draw):
    operands = [draw((1, 2, WIDTH)), *draw((2, 1, 0, SIZE)), *draw((2, 1, 1, 5, SIZE)), np.int32([4]), np.int32(5)]
    operands += [*draw((2, 12, SIZE // 2)), positions]
    Layer("GroupQueryAttention", operands, 3, num_heads=HEADS, kv_num_heads=1, do_rotary=1).check()


@pytest.mark.parametrize(("lengths", "tokens"), [([3], 3), ([9], 9), ([4], 1), ([11, 3], 1), ([12], 3)], ids=str)
def test_group_query_with_a_sliding_cache(lengths, tokens, draw):
    layer = group_query(draw, lengths, tokens, 5, rotary=1, local_window_size=4, sliding_window_cache=1)
    assert_matches(
        open_session(layer.model()).run(None, layer.model().feeds)[0],
        layer.from_onnx_runtime()[0],
        Tolerance(1e-4, 1e-5),
    )


def test_group_query_in_float16(draw):
    group_query(draw, *STEPS["a token"], rotary=1, dtype="float16").check(tolerance=Tolerance(1e-2, 1e-2))


@pytest.mark.parametrize(
    ("arguments", "attributes", "message"),
    [
        (([9], 1, 4), {}, "a length of 9 .* past"),
        (([3, -2], 1, 4), {}, "a length of -2"),
        (([2], 3, 4), {}, "no room for 3"),
        (([14], 1, 13), {"rotary": 1}, "position 13 is outside .* rotary tables"),
        (([3], 1, 2), {"kv_num_heads": 3}, "cannot share"),
        (([3], 1, 2), {"sliding_window_cache": 1}, "window"),
        (([3], 1, 2), {"k_quant_type": "PER_TENSOR"}, "quantised cache"),
        (([3], 1, 2), {"v_quant_type": "PER_CHANNEL"}, "quantised cache"),
        (([3], 1, 2), {"kv_cache_bit_width": 8}, "quantised cache"),
    ],
)
def test_bad_group_query(arguments, attributes, message, draw):
    group_query(draw, *arguments, **attributes).check_refused(message)


def test_bad_masks_and_heads(draw):
    Layer("Attention", [*projection(draw), np.int32([1, 1, 1])], num_heads=HEADS).check_refused("3 lengths")
    Layer("Attention", projection(draw), num_heads=0).check_refused("num_heads")
    Layer("MultiHeadAttention", separate(draw), num_heads=5).check_refused("cannot reshape")


@pytest.mark.parametrize("form", ["inputs", "symbolic inputs", "constant weights"])
def test_the_usual_forms_fuse(form, draw, capfd):
    query, key, value = draw((2, 6, 3, 8)), draw((2, 2, 5, 8)), draw((2, 2, 5, 8))
    layers = [
        Layer("Attention", [query, key, value, draw((6, 3, 5), "bool")], domain="", opset=24, is_causal=1),
        Layer("Attention", [*projection(draw), np.int32([3, 2])], num_heads=HEADS),
        Layer("MultiHeadAttention", [*separate(draw), None, draw_mask(draw, "keys", TOKENS)], num_heads=HEADS),
        group_query(draw, *STEPS["tokens in a buffer"], rotary=1, local_window_size=3),
        group_query(draw, *STEPS["a token"], packed=True, dtype="float16"),
    ]
    for layer in layers:
        open_session(layer.model(form), log_severity_level=0)
        graph = capfd.readouterr().err
        assert "= Attention(" in graph
        assert "Softmax" not in graph
