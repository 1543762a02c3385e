"""Decoders whose cache grows with every token: resized plans, and a cache that is bound in place."""

import re

import numpy as np
import pytest

import sardonyx
from tests.support import Graph, Sampler, assert_outputs_match, check_model, open_session, reference_outputs

HEADS, SHARED_HEADS, SIZE = 4, 2, 16
WIDTH = HEADS * SIZE
LAYERS = 3


@pytest.fixture
def draw():
    return Sampler()


def with_layers(graph, attend):
    """So that most steps do not depend on the cache, as in a real decoder."""
    x = graph.random_input(1, 1, WIDTH, dims=[1, "tokens", WIDTH])
    presents = []
    for _ in range(LAYERS):
        queries = x @ graph.weights(WIDTH, WIDTH)
        keys, values = (x @ graph.weights(WIDTH, SHARED_HEADS * SIZE) for _ in range(2))
        pasts = [graph.random_input(1, SHARED_HEADS, 1, SIZE, dims=[1, SHARED_HEADS, "past", SIZE]) for _ in range(2)]
        x, *present = attend(queries, keys, values, pasts)
        presents += present
        for _ in range(6):
            x = graph.Sin(x @ graph.constant(graph.draw.weights((WIDTH, WIDTH), WIDTH)))
    return graph.build(x, *presents)


def plain_decoder(repeats_by_tiling):
    graph = Graph()

    def heads(x):
        return graph.Transpose(graph.Reshape(x, [0, 0, -1, SIZE]), perm=[0, 2, 1, 3])

    def repeated(x):
        if repeats_by_tiling:  # No fusion knows this, so working memory grows with the cache.
            return graph.Tile(x, [1, 2, 1, 1])
        return graph.Reshape(graph.Expand(graph.Unsqueeze(x, [2]), [1, 1, 2, 1, 1]), [1, HEADS, -1, SIZE])

    def attend(queries, keys, values, pasts):
        keys, values = (graph.Concat(past, heads(new), axis=2) for past, new in zip(pasts, (keys, values), strict=True))
        scores = heads(queries) @ graph.Transpose(repeated(keys), perm=[0, 1, 3, 2])
        mixed = graph.Softmax(scores * np.float32(0.1)) @ repeated(values)
        return graph.Reshape(graph.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, WIDTH]), keys, values

    return with_layers(graph, attend)


def feeds_of(model, draw, tokens, past):
    return model.with_inputs(draw((1, tokens, WIDTH)), *draw((2 * LAYERS, 1, SHARED_HEADS, past, SIZE)))


@pytest.mark.parametrize("repeats_by_tiling", [False, True])
@pytest.mark.parametrize("memory_pattern", [True, False])
def test_a_growing_cache_keeps_its_plan(repeats_by_tiling, memory_pattern, draw, capfd):
    model = plain_decoder(repeats_by_tiling)
    session = open_session(model, enable_mem_pattern=memory_pattern, log_severity_level=0, log_verbosity_level=1)
    for tokens, past in [(5, 0), *((1, past) for past in [*range(5, 30), 200, 201, 3])]:
        step = feeds_of(model, draw, tokens, past)
        outputs = session.run(None, step.feeds)
        assert_outputs_match(outputs, reference_outputs(step))
        assert all(map(np.array_equal, outputs, open_session(model).run(None, step.feeds)))
    assert capfd.readouterr().err.count("a new plan") == 2


def test_prompts_share_one_plan_and_tokens_another(draw, capfd):
    model = plain_decoder(False)
    session = open_session(model, log_severity_level=0, log_verbosity_level=1)

    def count_new_plans(shapes):
        for tokens, past in shapes:
            session.run(None, feeds_of(model, draw, tokens, past).feeds)
        return capfd.readouterr().err.count("a new plan")

    assert count_new_plans((tokens, 0) for tokens in range(5, 45)) == 1
    assert count_new_plans((1, past) for past in range(5, 45)) == 1
    assert count_new_plans([(50, 0), *((1, past) for past in range(50, 60))]) == 0


def test_shapes_that_the_plan_cannot_serve(draw):
    model = plain_decoder(False)
    session = open_session(model)
    for tokens, past in [(1, 4), (1, 5), (1, 6), (1, 0), (1, 1), (1, 2), (9, 2), (1, 7), (1, 8), (0, 3), (1, 9)]:
        step = feeds_of(model, draw, tokens, past)
        if tokens == 0:
            step.feeds["input1"] = draw((1, SHARED_HEADS, 4, SIZE))
            step.feeds["input0"] = draw((1, 1, WIDTH))
            with pytest.raises(sardonyx.Error, match="cannot be multiplied"):
                session.run(None, step.feeds)
        else:
            assert_outputs_match(session.run(None, step.feeds), reference_outputs(step))


@pytest.mark.parametrize("mask_shape", [(2, 1, 3, 8), (8,), (HEADS, 3, 1), (3, 2, 1, 1, 8)])
@pytest.mark.parametrize("batches", [(2, 2), (2, 1), (1, 2)])
@pytest.mark.parametrize("past_lengths", [(5, 5), (5, 6), (0, 0)])
def test_a_cache_with_masks_and_broadcasting(mask_shape, batches, past_lengths):
    graph = Graph()
    keys, values = (
        graph.Concat(*(graph.random_input(batches[1], HEADS, tokens, size) for tokens in (past, 8 - past)), axis=2)
        for past, size in zip(past_lengths, (SIZE, 21), strict=True)
    )
    scores = graph.random_input(batches[0], HEADS, 3, SIZE) @ graph.Transpose(keys, perm=[0, 1, 3, 2])
    check_model(graph.build(graph.Softmax(scores + graph.random_input(*mask_shape)) @ values, keys, values))


def test_repeated_heads_that_only_a_shape_reads_are_not_made(capfd):
    graph = Graph()
    cache = graph.random_input(1, SHARED_HEADS, 5, SIZE, dims=[1, SHARED_HEADS, "past", SIZE])
    repeated = graph.Reshape(graph.Expand(graph.Unsqueeze(cache, [2]), [1, 1, 2, 1, 1]), [1, HEADS, -1, SIZE])
    model = graph.build(graph.Shape(repeated))
    session = open_session(model, log_severity_level=0, log_verbosity_level=1)
    assert session.run(None, model.feeds)[0].tolist() == [1, HEADS, 5, SIZE]
    assert "a new plan has 0 steps" in capfd.readouterr().err


def group_query_decoder():
    graph = Graph()
    lengths = [graph.input(np.int32([1])), graph.input(np.int32(2))]
    sizes = {"num_heads": HEADS, "kv_num_heads": SHARED_HEADS, "domain": "com.microsoft"}

    def attend(queries, keys, values, pasts):
        return graph.node("GroupQueryAttention", queries, keys, values, *pasts, *lengths, outputs=3, **sizes)

    return with_layers(graph, attend)


def test_a_cache_that_is_bound_to_one_buffer_grows_in_place(draw):
    model = group_query_decoder()
    session = open_session(model)
    input_names, output_names = list(model.feeds), [output.name for output in session.get_outputs()]
    untouched = np.float32(7)
    buffers = np.full((2 * LAYERS, 1, SHARED_HEADS, 12, SIZE), untouched)
    binding = session.io_binding()
    for past_name, present_name, buffer in zip(input_names[3:], output_names[1:], buffers, strict=True):
        value = sardonyx.OrtValue.ortvalue_from_numpy(buffer)
        binding.bind_ortvalue_input(past_name, value)
        binding.bind_ortvalue_output(present_name, value)

    cache, length = buffers[:, :, :, :0].copy(), 0
    for tokens in (4, 1, 1, 1, 1):
        length += tokens
        step = model.with_inputs(np.int32([length - 1]), np.int32(length), draw((1, tokens, WIDTH)), *cache)
        for name in input_names[:3]:
            binding.bind_cpu_input(name, step.feeds[name])
        binding.bind_output(output_names[0])
        session.run_with_iobinding(binding)
        result, *cache = reference_outputs(step)
        assert_outputs_match([binding.copy_outputs_to_cpu()[-1], *buffers[:, :, :, :length]], [result, *cache])
        assert (buffers[:, :, :, length:] == untouched).all()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_static_cache_is_scattered_into_and_read_where_it_lies(dtype, draw, capfd):
    graph = Graph(opset=24)
    query, *fresh = (graph.input(draw((1, heads, 1, SIZE), dtype)) for heads in (HEADS, SHARED_HEADS, SHARED_HEADS))
    position, length = graph.input([5]), graph.input([6])
    buffers = draw((2, 1, SHARED_HEADS, 12, SIZE), dtype)
    buffers[:, :, :, 5:] = np.nan
    presents = [
        graph.TensorScatter(graph.input(buffer.copy()), new @ graph.constant(np.eye(SIZE, dtype=dtype)), position)
        for buffer, new in zip(buffers, fresh, strict=True)
    ]
    model = graph.build(graph.Attention(query, *presents, None, None, None, length, is_causal=1), *presents)
    session = open_session(model, log_severity_level=0)
    assert not re.search(rf"= Cast\(.*\[1, {SHARED_HEADS}, 12, {SIZE}\]", capfd.readouterr().err)
    expected = session.run(None, model.feeds)
    assert np.isfinite(expected[0]).all()

    binding = session.io_binding()
    input_names, output_names = list(model.feeds), [output.name for output in session.get_outputs()]
    for name in input_names[:-2]:
        binding.bind_cpu_input(name, model.feeds[name])
    binding.bind_output(output_names[0])
    for past_name, present_name, buffer in zip(input_names[-2:], output_names[1:], buffers, strict=True):
        value = sardonyx.OrtValue.ortvalue_from_numpy(buffer)
        binding.bind_ortvalue_input(past_name, value)
        binding.bind_ortvalue_output(present_name, value)
    session.run_with_iobinding(binding)
    assert_outputs_match([binding.copy_outputs_to_cpu()[0], *buffers], expected)


def test_a_plain_run_leaves_the_past_alone(draw):
    model = group_query_decoder()
    pasts = draw((2 * LAYERS, 1, SHARED_HEADS, 12, SIZE))
    before = pasts.copy()
    open_session(model).run(None, model.with_inputs(np.int32([5]), np.int32(6), draw((1, 1, WIDTH)), *pasts).feeds)
    assert np.array_equal(pasts, before)
