"""MatMulNBits and GatherBlockQuantized, against NumPy and `cpu`."""

import ml_dtypes
import numpy as np
import pytest

from tests.operators.quantized.test_block_quantized import packed
from tests.providers.cuda.device_checks import check_on_device, cuda_session
from tests.support import Graph, Sampler, Tolerance, assert_outputs_match
from tests.support.quantized import quantized_model

CONTRIB = {"domain": "com.microsoft"}
TOLERANCES = {"float32": Tolerance(1e-4, 1e-4), "float16": Tolerance(4e-3, 4e-3)}


def block_product(graph, x, depth, columns, dtype="float32", bits=4, block_size=32, zero_points=False, **attributes):
    """Returns the product, and the weights that it stands for."""
    blocks = -(-depth // block_size)
    codes = graph.draw.integers((columns, blocks, block_size), 0, 2**bits - 1)
    scales = (graph.draw((columns, blocks)) / (2**bits * depth**0.5)).astype(dtype)
    zeros = graph.draw.integers(scales.shape, 0, 2**bits - 1) if zero_points else np.full(scales.shape, 2 ** (bits - 1))
    weights = ((codes - zeros[..., None]) * np.float64(scales)[..., None]).reshape(columns, -1)[:, :depth].T
    operands = [packed(codes, bits), scales, packed(zeros, bits) if zero_points else None]
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block_size}
    return graph.MatMulNBits(x, *operands, **sizes, **attributes, **CONTRIB), weights


def run(graph, result, dtype):
    model = graph.build(graph.Cast(result, to=1) if dtype != "float32" else result)
    return cuda_session(model.data).run(None, model.feeds)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(
    ("rows", "depth", "columns", "block_size", "zero_points", "products"),
    [
        (1, 32, 1, 32, False, 0),
        (3, 1120, 19, 64, True, 0),
        (16, 96, 8, 128, True, 0),
        (1, 8288, 5, 32, False, 0),
        (2, 41, 5, 16, True, 0),
        (5, 32, 1, 32, False, 0),
        (35, 1120, 45, 64, True, 0),
        (64, 96, 19, 32, False, 0),
        (65, 96, 19, 32, True, 1),
        (5, 41, 7, 16, False, 1),
    ],
)
def test_a_product_applies_its_epilogue(gpu, dtype, bits, rows, depth, columns, block_size, zero_points, products):
    graph = Graph()
    x, bias, residual = (graph.draw(shape, dtype) for shape in [(rows, depth), (columns,), (rows, columns)])
    product, weights = block_product(graph, graph.input(x), depth, columns, dtype, bits, block_size, zero_points)

    results = run(graph, graph.Relu(product + bias + graph.input(residual)), dtype)

    assert_outputs_match(results, [np.float32(np.maximum(x @ weights + bias + residual, 0))], TOLERANCES[dtype])
    # The library has no ReLU, and the optimiser gives weights of 2 bits no epilogue.
    has_further_pass = products > 0 or bits == 2
    assert (gpu.products, gpu.launches) == (products, 1 + has_further_pass + (dtype != "float32"))


@pytest.mark.parametrize(("rows", "block_size"), [(2, 32), (2, 16), (17, 32), (65, 32)])
@pytest.mark.parametrize("ending", ["gate", "one row of residual", "stack of residuals", "transposed residual"])
def test_an_epilogue_that_takes_a_pass_of_its_own(rows, block_size, ending):
    graph = Graph()
    x = graph.draw((rows, 64))
    product, weights = block_product(graph, graph.input(x), 64, 9, block_size=block_size, zero_points=True)
    operand = graph.draw({"one row of residual": (1, 9), "stack of residuals": (3, rows, 9)}.get(ending, (rows, 9)))
    if ending == "gate":
        result, expected = graph.Relu(product) * graph.input(operand), np.maximum(x @ weights, 0) * operand
    elif ending == "transposed residual":
        result, expected = product + graph.Transpose(graph.input(operand.T.copy())), x @ weights + operand
    else:
        result, expected = product + graph.input(operand), x @ weights + operand
    model = graph.build(result)
    session = cuda_session(model.data)

    assert_outputs_match(session.run(None, model.feeds), [np.float32(expected)], TOLERANCES["float32"])
    assert len(session.get_placement()) == 1


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("zero_points", [False, True])
def test_accuracy_level_4_rounds_each_32_elements_to_int8(bits, zero_points):
    graph = Graph()
    x = graph.draw((4, 1088))
    x[1] = 0
    x[2, 70], x[3, 1000] = np.nan, np.inf
    product, weights = block_product(
        graph, graph.input(x), 1088, 11, "float32", bits, 64, zero_points, accuracy_level=4
    )

    (result,) = run(graph, product, "float32")

    chunks = np.float64(x[:2]).reshape(2, -1, 32)
    steps = np.maximum(np.abs(chunks).max(axis=2, keepdims=True), 1e-30) / 127
    np.testing.assert_allclose(result[:2], (np.rint(chunks / steps) * steps).reshape(2, -1) @ weights, atol=1e-5)
    assert not np.isfinite(result[2:]).any()


@pytest.mark.parametrize("rows", [1, 9])
def test_an_infinity_meets_the_weights_as_they_are(rows):
    graph = Graph()
    x = graph.draw((rows, 64))
    x[0, 37] = np.inf
    product, weights = block_product(graph, graph.input(x), 64, 40)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(run(graph, product, "float32")[0][0], np.inf * weights[37])


@pytest.mark.parametrize("zero_points", [False, True])
def test_gate_and_up_are_one_product(zero_points):
    graph = Graph()
    x = graph.random_input(2, 96)
    gate, up = (block_product(graph, x, 96, 16, zero_points=zero_points)[0] for _ in range(2))
    model = graph.build(gate * graph.Sigmoid(gate) * up)

    check_on_device(model)
    assert sum(node.op.startswith("MatMul") for node in cuda_session(model.data).get_placement()) == 1


@pytest.mark.parametrize("rows", [2, 7])
def test_group_indices_pick_the_scales(rows):
    draw = Sampler()
    operands = [draw((rows, 44)), packed(draw.integers((5, 3, 16), 0, 15), 4), draw((5, 3)), None]
    groups = np.int32(draw.permutation(44)) // 16
    model = quantized_model("MatMulNBits", [*operands, groups], "float32", fed=1, K=44, N=5, block_size=16)
    check_on_device(model, TOLERANCES["float32"])


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, np.uint8])
@pytest.mark.parametrize(("width", "gather_axis", "quantize_axis"), [(48, 0, 1), (21, 0, 1), (48, 1, 1), (32, 0, 0)])
def test_gathering_dequantises_on_the_device(dtype, width, gather_axis, quantize_axis):
    draw = Sampler()
    codes = draw((19, width), "int8").astype(dtype)
    shape = [19, width]
    shape[quantize_axis] = -(-shape[quantize_axis] // 16)
    graph = Graph(opset=21)
    parameters = [draw(shape, "float16"), draw(shape, "int8").astype(dtype)]
    attributes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "block_size": 16}
    bits = {"bits": 8} if dtype == np.uint8 else {}
    rows = graph.GatherBlockQuantized(codes, graph.input([[18, -2, 0]]), *parameters, **attributes, **bits, **CONTRIB)
    assert "GatherBlockQuantized" in check_on_device(graph.build(graph.Cast(rows, to=1)))
