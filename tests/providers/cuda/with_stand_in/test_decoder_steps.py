"""RoPE and the KV cache."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device
from tests.support import Graph, Sampler, Tolerance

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
