"""Each form of the attention kernel against float64. The stand-in has 8 multiprocessors, which decides the form."""

from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from tests.providers.cuda.device_checks import check_on_device, cuda_session
from tests.support import Graph, Sampler, Tolerance, assert_matches, element_type

TOLERANCES = {
    "float32": Tolerance(1e-5, 3e-6),
    "float16": Tolerance(2e-3, 1e-3),
    "bfloat16": Tolerance(2e-2, 1e-2),
}


@pytest.fixture
def draw():
    return Sampler()


class Sizes(NamedTuple):
    heads: int
    shared_heads: int
    queries: int
    keys: int
    key_size: int
    value_size: int
    launches: int = 1  # Two if the keys are split among blocks.

    def draw(self, draw, dtype):
        """As float32, which holds the numbers of the other types exactly."""
        shapes = [
            (1, self.heads, self.queries, self.key_size),
            (1, self.shared_heads, self.keys, self.key_size),
            (1, self.shared_heads, self.keys, self.value_size),
        ]
        return [rounded(draw(shape), dtype) for shape in shapes]


FORMS = {
    "step": Sizes(4, 2, 1, 300, 64, 64, launches=2),
    "step of large heads": Sizes(3, 1, 2, 150, 128, 96, launches=2),
    "step of many heads": Sizes(24, 1, 3, 130, 32, 32, launches=2),
    "step that fills the device": Sizes(13, 13, 1, 20, 16, 8),
    "few rows": Sizes(1, 1, 35, 140, 40, 24),
    "some rows": Sizes(6, 3, 37, 135, 64, 64),
    "some rows of large heads": Sizes(5, 5, 17, 70, 72, 128),
    "some rows with many keys": Sizes(1, 1, 20, 530, 24, 32, launches=2),
    "sliced heads": Sizes(3, 3, 18, 40, 264, 264),
    "sliced step": Sizes(1, 1, 1, 70, 520, 272, launches=2),
    "unaligned": Sizes(5, 5, 19, 67, 7, 13),
}
MANY_ROWS = Sizes(6, 6, 520, 70, 40, 40)


def rounded(array, dtype):
    return array.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype).astype(np.float32)


def narrowed(graph, array, dtype):
    if array.dtype != np.float32 or dtype == "float32":
        return graph.input(array)
    return graph.Cast(graph.input(array), to=TensorProto.BFLOAT16 if dtype == "bfloat16" else element_type(dtype))


def attend_on_device(gpu, operands, dtype="float32", cache_dtype=None, **attributes):
    """Leaves `gpu.launches` at those of the attention, if there is nothing but casts around it."""
    graph = Graph(opset=25)
    types = [dtype, cache_dtype or dtype, cache_dtype or dtype, *[dtype] * 4]
    inputs = [None if each is None else narrowed(graph, each, own) for each, own in zip(operands, types, strict=False)]
    if cache_dtype:
        inputs[1:3] = (graph.Cast(each, to=TensorProto.FLOAT) for each in inputs[1:3])
    model = graph.build(graph.Cast(graph.Attention(*inputs, **attributes), to=TensorProto.FLOAT))
    session = cuda_session(model.data)
    gpu.launches = 0
    (result,) = session.run(None, model.feeds)
    gpu.launches -= len(session.get_placement()) - 1
    return result


def weights_of(query, key, visible=True, bias=0.0, softcap=0.0):
    key = np.repeat(np.float64(key), query.shape[1] // key.shape[1], axis=1)
    scores = query @ key.swapaxes(2, 3) / np.sqrt(query.shape[3])
    logits = np.where(visible, (softcap * np.tanh(scores / softcap) if softcap else scores) + bias, -np.inf)
    weights = np.exp(logits - np.maximum(logits.max(axis=3, keepdims=True), -1e300))
    return weights / np.maximum(weights.sum(axis=3, keepdims=True), 1e-300)


def attend(query, key, value, *masking, **named_masking):
    return weights_of(query, key, *masking, **named_masking) @ np.repeat(value, query.shape[1] // key.shape[1], axis=1)


def check(result, expected, dtype):
    assert_matches(result, np.float32(expected), TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form(gpu, draw, form, dtype):
    operands = FORMS[form].draw(draw, dtype)
    check(attend_on_device(gpu, operands, dtype), attend(*operands), dtype)
    assert gpu.launches == FORMS[form].launches


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_many_rows(gpu, draw, dtype):
    operands = MANY_ROWS.draw(draw, dtype)
    visible = draw((MANY_ROWS.queries, MANY_ROWS.keys), "bool")
    result = attend_on_device(gpu, [*operands, visible], dtype, is_causal=1)
    check(result, attend(*operands, np.tril(visible)), dtype)


@pytest.mark.parametrize(("keys", "launches"), [(1000, 1), (1030, 2)])
def test_a_few_more_blocks_than_multiprocessors_split_only_many_keys(gpu, draw, keys, launches):
    operands = Sizes(9, 9, 17, keys, 8, 8).draw(draw, "float16")
    check(attend_on_device(gpu, operands, "float16"), attend(*operands), "float16")
    assert gpu.launches == launches


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("keys", [128, 134, 135])
def test_a_bias_may_hold_anything_where_causality_hides(gpu, draw, dtype, keys):
    """Rows of an even length are read in pairs, as far as the tiles are whole."""
    query, key, value = Sizes(5, 5, 70, keys, 16, 16).draw(draw, dtype)
    visible = np.tri(70, keys, keys - 70, dtype=bool)
    bias = rounded(draw((5, 70, keys)), dtype)
    operands = [query, key, value, np.where(visible, bias, np.float32(np.nan)), None, None, np.int64([keys])]
    check(attend_on_device(gpu, operands, dtype, is_causal=1), attend(query, key, value, visible, bias), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("form", FORMS)
def test_results_come_from_tensor_cores(gpu, form, dtype):
    """Sums that are not finite are computed again by the definition, which must not cover for a broken tile."""
    query, key, value = (np.zeros_like(each) for each in FORMS[form].draw(Sampler(), dtype))
    bias = np.full(key.shape[2], -20 if dtype == "float16" else -np.inf, np.float32)
    bias[0] = 0
    if dtype == "float16":
        # The weight e^-20 is zero in that type.
        value[:, :, 1] = 60000
        expected = 0
    else:
        # Two TF32 numbers have no room for this last bit.
        value[:, :, 0] = 1 + 2**-12 + 2**-23
        expected = 1 + 2**-12
    assert (attend_on_device(gpu, [query, key, value, bias], dtype) == expected).all()


@pytest.mark.parametrize("seed", range(24))
def test_hidden_keys_hold_anything(gpu, seed):
    draw = Sampler(seed)
    dtype = draw.choice(list(TOLERANCES))
    sizes = FORMS[draw.choice(["step", "step of many heads", "few rows", "some rows", "unaligned"])]
    sizes = sizes._replace(keys=sizes.keys - sizes.keys % draw.choice([1, 4]))
    query, key, value = sizes.draw(draw, dtype)
    length, behind = draw.integer(sizes.keys // 2, sizes.keys), draw.choice([3, 100, 1000])
    is_causal, softcap = draw.integer(0, 1), draw.choice([0.0, 0.0, 2.0])
    ages = np.arange(length - sizes.queries, length)[:, None] - np.arange(sizes.keys)
    visible = (ages <= behind) & ((ages >= 0) | (not is_causal)) & (np.arange(sizes.keys) < length)

    leading = draw.choice([(), (sizes.queries,), (sizes.heads, 1), (sizes.heads, sizes.queries)])
    allowed = draw.integers((*leading, sizes.keys), 0, 20) > 0
    bias = rounded(draw(allowed.shape), dtype)
    mask, bias = draw.choice([(None, 0.0), (allowed, 0.0), (np.where(allowed, bias, np.float32(-np.inf)), bias)])
    visible = np.broadcast_to(visible & (mask is None or allowed), (sizes.heads, sizes.queries, sizes.keys))
    expected = attend(query, key, value, visible, bias, softcap)

    unseen = ~visible.any(axis=(0, 1))
    key[:, :, unseen] = np.nan
    value[:, :, unseen] = draw.choice([np.nan, np.inf, 60000, 60000])
    attributes = {"is_causal": is_causal, "left_window_size": behind, "softcap": softcap}
    operands = [query, key, value, mask, None, None, np.int64([length])]
    check(attend_on_device(gpu, operands, dtype, **attributes), expected, dtype)


@pytest.mark.parametrize("cache_dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("form", ["step", "some rows", "sliced step", "unaligned"])
def test_a_cache_of_16_bits_under_float32_queries(gpu, draw, form, cache_dtype):
    operands = [FORMS[form].draw(draw, "float32")[0], *FORMS[form].draw(draw, cache_dtype)[1:]]
    check(attend_on_device(gpu, operands, cache_dtype=cache_dtype), attend(*operands), "float32")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("growth", [0.03, 0.3, 30])
def test_logits_that_keep_growing(gpu, draw, dtype, growth):
    """The weights of 16 bits are relative to a logit that follows the largest only now and then."""
    query, key, value = FORMS["some rows"].draw(draw, dtype)
    bias = rounded(np.float32(growth) * np.arange(key.shape[2], dtype=np.float32), dtype)
    check(attend_on_device(gpu, [query, key, value, bias], dtype), attend(query, key, value, bias=bias), dtype)


def test_the_largest_scores_of_float16(gpu, draw):
    query, key, value = FORMS["some rows"].draw(draw, "float16")
    operands = [query * 8192, key * 8192, value]
    check(attend_on_device(gpu, operands, "float16", scale=0.1), attend(*operands), "float16")


@pytest.mark.parametrize("sizes", [FORMS["step"], FORMS["some rows"], Sizes(13, 13, 1, 1500, 8, 8)])
@pytest.mark.parametrize("exponents", [0, 10, 90])
def test_the_error_of_each_float32_element(gpu, draw, sizes, exponents):
    """A rounding of the terms of a score changes its weight by as much, so the bound has those and the values' own."""
    query, key, value = sizes.draw(draw, "float32")
    factors = np.float32(2.0 ** draw.integers((query.shape[3],), -exponents, exponents))
    query, key = query * factors, key / factors
    # All of one sign, so that sums which round towards zero would drift.
    value = np.abs(value) * np.float32(2.0 ** draw.integers((value.shape[3],), -exponents, exponents))

    expected = attend(query, key, value)
    error = np.abs(attend_on_device(gpu, [query, key, value]) - expected)
    shared_keys = np.repeat(np.abs(key), sizes.heads // sizes.shared_heads, axis=1)
    score_terms = (np.abs(query) @ shared_keys.swapaxes(2, 3)).max(axis=3, keepdims=True) / np.sqrt(sizes.key_size)
    assert (error <= 4 * 2.0**-24 * (1 + score_terms) * expected).all()


@pytest.mark.parametrize("form", ["step", "some rows"])
def test_float32_keeps_its_range_and_infinities(gpu, draw, form):
    query, key, value = FORMS[form].draw(draw, "float32")
    query[..., 0] = np.abs(query[..., 0])
    key[:, 0, 5, 0] = -np.inf
    value[:, 1, 7, :3] = [np.inf, -np.inf, np.nan]
    value[:, 1, 9, 20] = np.finfo(np.float32).max
    with np.errstate(invalid="ignore"):
        expected = attend(query, key, value)
    assert np.isfinite(expected[:, 0]).all()
    check(attend_on_device(gpu, [query, key, value]), expected, "float32")


@pytest.mark.parametrize("offset", [0, 1], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_slices_of_one_product_are_read_and_written_in_place(gpu, draw, dtype, offset):
    batch, tokens, heads, size = 2, 21, 3, 16
    graph = Graph(opset=21)
    merged = graph.input(draw((batch, tokens, 3 * heads * size + 8), dtype))
    query, key, value = (
        graph.Reshape(graph.Slice(merged, [start], [start + heads * size], [2]), [batch, tokens, heads, size])
        for start in range(offset, 3 * heads * size, heads * size)
    )
    scores = graph.Transpose(query, perm=[0, 2, 1, 3]) @ graph.Transpose(key, perm=[0, 2, 3, 1])
    # A bias whose keys are not adjacent, as a table of relative positions gives.
    bias = graph.Transpose(graph.input(draw((tokens, tokens, heads), dtype)), perm=[2, 0, 1])
    result = graph.Softmax(scores + bias) @ graph.Transpose(value, perm=[0, 2, 1, 3])
    joined = graph.Reshape(graph.Transpose(result, perm=[0, 2, 1, 3]), [batch, tokens, heads * size])

    check_on_device(graph.build(joined), Tolerance(1e-2, 1e-2) if dtype == "float16" else None)
    assert gpu.launches == 1
