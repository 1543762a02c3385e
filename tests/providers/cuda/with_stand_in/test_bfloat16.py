"""Kernels that have a form of their own for bfloat16, which NumPy lacks and the other tests therefore pass over."""

import ml_dtypes
import pytest
from onnx import TensorProto

from tests.providers.cuda.device_checks import check_on_device
from tests.providers.cuda.with_stand_in.test_block_weights import block_product
from tests.support import Graph, Tolerance

BFLOAT16 = ml_dtypes.bfloat16
WINDOW = {"kernel_shape": [3, 3], "strides": [2, 2]}


def tensor(graph, *shape):
    return graph.Cast(graph.random_input(*shape), to=TensorProto.BFLOAT16)


def weights(graph, *shape):
    return graph.draw.weights(shape, shape[0], BFLOAT16)


def image(graph, channels):
    return graph.Transpose(tensor(graph, 2, 7, 9, channels), perm=[0, 3, 1, 2])


def layer_normalization(graph, length):
    return graph.LayerNormalization(tensor(graph, 5, length) + tensor(graph, 5, length), weights(graph, length))


def group_normalization(graph):
    normalized = graph.GroupNormalization(image(graph, 16), weights(graph, 16), weights(graph, 16), num_groups=4)
    return graph.Transpose(normalized, perm=[0, 2, 3, 1])


def rotary_embedding(graph):
    return graph.RotaryEmbedding(tensor(graph, 2, 3, 5, 32), tensor(graph, 2, 5, 16), tensor(graph, 2, 5, 16))


def half_rotation(graph):
    heads = tensor(graph, 2, 3, 5, 32)
    turned = graph.Concat(-graph.Slice(heads, [16], [32], [3]), graph.Slice(heads, [0], [16], [3]), axis=3)
    return heads * tensor(graph, 2, 1, 5, 32) + turned * tensor(graph, 2, 1, 5, 32)


# By the name of the kernel.
CASES = [
    ("BandNormalization", group_normalization),
    ("ColumnFold", lambda graph: graph.ArgMax(tensor(graph, 40, 64), axis=0)),
    ("RowFold", lambda graph: graph.ArgMin(tensor(graph, 5, 70), axis=1)),
    ("RowFold", lambda graph: graph.ReduceMean(tensor(graph, 5, 70), [1])),
    ("EpiloguePass", lambda graph: graph.Gelu(tensor(graph, 9, 256) @ weights(graph, 256, 24))),
    ("HalfRotation", half_rotation),
    ("PairRotation", rotary_embedding),
    ("IndexedMaxPooling", lambda graph: graph.node("MaxPool", image(graph, 3), outputs=2, **WINDOW)[1]),
    ("MaxPooling", lambda graph: graph.MaxPool(image(graph, 16), **WINDOW)),
    ("SumPooling", lambda graph: graph.AveragePool(image(graph, 3), **WINDOW)),
    ("SumPooling", lambda graph: graph.AveragePool(image(graph, 16), **WINDOW)),
    ("PlainRowPass", lambda graph: graph.Softmax(tensor(graph, 5, 72))),
    ("PlainRowPass", lambda graph: layer_normalization(graph, 72)),
    ("::RowPass", lambda graph: layer_normalization(graph, 37)),
    ("BlockTiles", lambda graph: block_product(graph, tensor(graph, 17, 96), 96, 19, BFLOAT16)[0]),
    ("WeightDecoding", lambda graph: block_product(graph, tensor(graph, 65, 96), 96, 19, BFLOAT16)[0]),
]


@pytest.mark.parametrize(("kernel", "write"), CASES, ids=[kernel for kernel, _ in CASES])
def test_results_match_cpu(gpu, kernel, write):
    graph = Graph(23)
    epsilon = float(ml_dtypes.finfo(BFLOAT16).eps)
    check_on_device(graph.build(graph.Cast(write(graph), to=TensorProto.FLOAT)), Tolerance(2 * epsilon, 2 * epsilon))
    assert any(kernel in name and "bfloat16" in name for name in gpu.take_kernels().splitlines())
