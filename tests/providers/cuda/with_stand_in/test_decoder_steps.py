"""RoPE and the KV cache."""

import numpy as np
import pytest

from sardonyx import OrtValue
from tests.providers.cuda.device_checks import check_on_device, cpu_outputs, cuda_session
from tests.support import Graph, Sampler, Tolerance, assert_outputs_match
from tests.support.layers import Layer

TOLERANCES = {"float32": None, "float16": Tolerance(4e-3, 4e-3)}


@pytest.fixture
def draw():
    return Sampler()


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(("size", "rotated"), [(64, 64), (48, 32), (40, 22), (6, 2)])
def test_rotary_embedding(gpu, draw, dtype, interleaved, size, rotated):
    graph = Graph(opset=23)
    operands = [draw((2, 3, 5, size), dtype), *draw((2, 9, rotated // 2), dtype), draw.integers((2, 5), 0, 8)]
    result = graph.RotaryEmbedding(*map(graph.input, operands), interleaved=interleaved, rotary_embedding_dim=rotated)
    assert check_on_device(graph.build(result), TOLERANCES[dtype]) == {"RotatePairs"}
    assert gpu.launches == 1


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("half", [32, 11])
def test_rotary_embedding_that_is_spelled_out(gpu, draw, dtype, half):
    graph = Graph()
    heads = graph.Transpose(graph.input(draw((2, 5, 3, 2 * half), dtype)), perm=[0, 2, 1, 3])
    cosines, sines = map(graph.input, draw((2, 2, 1, 5, 2 * half), dtype))
    turned = graph.Concat(-graph.Slice(heads, [half], [2 * half], [3]), graph.Slice(heads, [0], [half], [3]), axis=3)
    assert "RotateHalves" in check_on_device(graph.build(heads * cosines + turned * sines), TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(("past", "key_size", "value_size"), [(0, 16, 16), (9, 16, 24), (70, 5, 3)])
def test_one_launch_grows_both_caches(gpu, draw, dtype, past, key_size, value_size):
    graph = Graph()
    keys, values = (
        graph.Concat(*(graph.input(draw((2, 2, tokens, size), dtype)) for tokens in (past, 2)), axis=2)
        for size in (key_size, value_size)
    )
    query = graph.input(draw((2, 2, 2, key_size), dtype) / np.dtype(dtype).type(4))
    result = graph.Softmax(query @ graph.Transpose(keys, perm=[0, 1, 3, 2])) @ values
    assert check_on_device(graph.build(result, keys, values), TOLERANCES[dtype]) == {"Attention"}
    join, attend, merge = 1, 1, 1
    assert gpu.launches == join + attend + merge


@pytest.mark.parametrize("size", [16, 6])
def test_a_cache_that_is_bound_in_place_gets_only_its_new_tokens(draw, size):
    lengths, tokens, capacity = np.int32([3, 7]), 2, 9
    pasts = draw((2, 2, 2, capacity, size))
    operands = [*draw((3, 2, tokens, 2 * size)), *pasts, lengths - 1, np.int32(7)]
    model = Layer("GroupQueryAttention", operands, 3, num_heads=2, kv_num_heads=2).model()
    session = cuda_session(model.data)
    binding = session.io_binding()
    values = [OrtValue.ortvalue_from_numpy(array, "cuda") for array in model.feeds.values()]
    for name, value in zip(model.feeds, values, strict=True):
        binding.bind_ortvalue_input(name, value)
    result, *presents = (output.name for output in session.get_outputs())
    binding.bind_output(result)
    for name, cache in zip(presents, values[3:5], strict=True):
        binding.bind_ortvalue_output(name, cache)

    session.run_with_iobinding(binding)

    # A present of its own has zeros in the free slots.
    expected, *filled = cpu_outputs(model)
    is_free = np.arange(capacity)[:, None] >= lengths.reshape(2, 1, 1, 1)
    assert_outputs_match(binding.copy_outputs_to_cpu(), [expected, *np.where(is_free, pasts, filled)])


def test_one_graph_serves_every_length_of_a_growing_cache(gpu, draw):
    def operands(past):
        return [*draw((3, 1, 2, 1, 16)), None, *draw((2, 1, 2, past, 16))]

    model = Layer("Attention", operands(1), 3, domain="", opset=25).model("symbolic inputs")
    session = cuda_session(model.data)
    for turn, past in enumerate([500, 500, 500, 2, 3, 63, 64, 65, 200, 499]):
        step = model.with_inputs(*(each for each in operands(past) if each is not None))
        assert_outputs_match(session.run(None, step.feeds), cpu_outputs(step))
        if turn == 2:
            gpu.green_captures = gpu.replays = 0
    assert (gpu.green_captures, gpu.replays) == (0, 7)
