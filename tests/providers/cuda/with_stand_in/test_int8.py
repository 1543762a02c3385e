"""Quantised operators give the very results of `cpu`, and quantised networks stay on the device."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from tests.providers.cuda.device_checks import check_every_node_is_queued, check_on_device, cuda_session
from tests.support import EXACT, Graph, Sampler, node_model
from tests.support.quantized import draw_codes

FORMS = [(("uint8", "int8"), "symmetric"), (("int8", "uint8"), "shifted"), (("uint8", "uint8"), "fed")]
FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


@pytest.fixture
def draw():
    return Sampler()


def integer_product(operator, data_shape, weight_shape, types, weights, **attributes):
    """The weights are "symmetric" or "shifted" constants, or "fed"."""
    graph = Graph()
    data, codes = (draw_codes(graph.draw, *each) for each in zip((data_shape, weight_shape), types, strict=True))
    columns = weight_shape[0 if operator == "ConvInteger" else -1]
    zero_points = draw_codes(graph.draw, [columns], types[1])
    if weights == "symmetric":
        zero_points[:] = 128 if types[1] == "uint8" else 0
    zero_point = graph.input(draw_codes(graph.draw, [], types[0]))
    codes = graph.input(codes) if weights == "fed" else codes
    return graph.build(*graph.node(operator, graph.input(data), codes, zero_point, zero_points, **attributes))


@pytest.mark.parametrize(("types", "weights"), FORMS)
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 1, 1), (131, 48, 70), (130, 101, 5), (35, 1040, 38), (2, 777, 3)]
)
def test_products_are_exact(gpu, rows, depth, columns, types, weights):
    check_on_device(integer_product("MatMulInteger", (rows, depth), (depth, columns), types, weights), EXACT)
    assert (gpu.launches, gpu.products) == (2 if weights == "fed" else 1, 0)


@pytest.mark.parametrize("channels", [32, 21])
def test_large_tiles_go_round_their_pipeline(gpu, channels):
    """The stand-in has 8 multiprocessors, so small tiles serve until there are 24 of them."""
    shapes = (2, channels, 12, 11), (66, channels, 3, 4)
    check_on_device(integer_product("ConvInteger", *shapes, ("uint8", "int8"), "shifted", pads=[1, 1, 1, 2]), EXACT)
    assert "ProductTile<4, 2, 2" in gpu.take_kernels()


@pytest.mark.parametrize(
    "shapes",
    [
        [(7, 5), (5, 7), (7,), (7,)],
        [(2, 3, 4, 9), (9, 17), (3, 4, 1), (1, 17)],
        [(2, 1, 4, 9), (3, 9, 5), (2, 1, 4, 1), (3, 1, 5)],
        [(2, 3, 16), (2, 16, 5), (), ()],
        [(9,), (2, 9, 5), (), (5,)],
        [(2, 4, 9), (9,), (), (1,)],
        [(3, 0), (0, 4), (3,), (4,)],
    ],
)
def test_stacks_and_zero_points_broadcast(draw, shapes):
    operands = [draw_codes(draw, shape, dtype) for shape, dtype in zip(shapes, ["uint8", "int8"] * 2, strict=True)]
    check_on_device(node_model("MatMulInteger", operands), EXACT)


@pytest.mark.parametrize(("types", "weights"), FORMS)
@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        ((2, 3, 13, 11), (5, 3, 3, 2), {"pads": [1, 2, 0, 1]}),
        ((1, 32, 7, 6), (35, 32, 3, 3), {"pads": [1] * 4, "strides": [1, 2]}),
        ((2, 24, 5, 5), (8, 24, 1, 1), {}),
        ((1, 32, 5, 6), (6, 16, 2, 3), {"group": 2, "dilations": [2, 2], "pads": [4, 5, 4, 5]}),
        ((1, 18, 40), (9, 6, 5), {"group": 3, "pads": [2, 2]}),
        ((1, 16, 3, 4, 5), (3, 16, 2, 2, 2), {"pads": [1, 0, 1, 0, 1, 0]}),
        ((2, 20, 7, 7), (20, 1, 3, 3), {"group": 20, "auto_pad": "SAME_LOWER", "strides": [2, 2]}),
        ((1, 3, 6, 5), (9, 1, 3, 2), {"group": 3, "pads": [1] * 4}),
        ((1, 1, 6, 5), (6, 1, 3, 3), {"pads": [1] * 4}),
    ],
)
def test_convolutions_are_exact_and_pad_with_the_zero_point(gpu, image, filters, attributes, types, weights):
    check_on_device(integer_product("ConvInteger", image, filters, types, weights, **attributes), EXACT)
    assert ("DepthwiseCodes" if filters[1] == 1 else "ImplicitGemm") in gpu.take_kernels()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, ml_dtypes.int4, ml_dtypes.uint2, *FLOAT8])
@pytest.mark.parametrize("real", ["float32", "float16"])
@pytest.mark.parametrize(
    ("scale_shape", "axis", "block_size"), [((), 1, 0), ((7,), 1, 0), ((3, 2, 5), 1, 4), ((3, 7, 3), 2, 2)]
)
def test_conversions_round_as_on_cpu(dtype, real, scale_shape, axis, block_size):
    graph = Graph(25)
    is_float = dtype in FLOAT8
    low, high = (0, 0) if is_float else (ml_dtypes.iinfo(dtype).min, ml_dtypes.iinfo(dtype).max)
    numbers = (graph.draw((3, 7, 5)) * min(high or 400, 9999)).astype(real)
    numbers.flat[:6] = [np.inf, -np.inf, np.nan, 0.25, 0.75, -1.25]
    scale = graph.draw.positive(scale_shape).astype(real) if scale_shape else np.array(0.5, real)
    parameters = [graph.input(scale), graph.draw.integers(scale_shape, low, high).astype(dtype)]
    attributes = {"axis": axis, "block_size": block_size}
    precision = None if scale_shape else TensorProto.FLOAT
    codes = graph.QuantizeLinear(graph.input(numbers), *parameters, precision=precision, **attributes)
    check_on_device(graph.build(graph.DequantizeLinear(codes, *parameters, **attributes)), EXACT)


@pytest.mark.parametrize(("count", "shift", "launches"), [(0, 0, 1), (5, 9, 1), (1027, -9, 1), (9001, 0.3, 2)])
def test_dynamic_quantization(gpu, draw, count, shift, launches):
    numbers = draw((count,)) + np.float32(shift)
    numbers[3:4] = np.nan
    check_on_device(node_model("DynamicQuantizeLinear", [numbers], outputs=3), EXACT)
    assert gpu.launches == launches


def requantized(graph, x, exponent, zero_point):
    """Scales are powers of two, with which a fused multiply-add rounds like a product and a sum."""
    coding = np.float32(2.0**exponent), zero_point
    return graph.DequantizeLinear(graph.QuantizeLinear(x, *coding), *coding)


def real_weights(graph, *shape):
    scales = (2.0 ** graph.draw.integers(shape[:1], -10, -8)).astype(np.float32)
    return graph.DequantizeLinear(draw_codes(graph.draw, shape, "int8"), scales, np.zeros(shape[0], np.int8), axis=0)


def static_network(zero_point):
    """A stem, an inverted residual block with a gate, and a classifier, in QDQ form."""
    graph = Graph(21)

    def coded(x):
        return requantized(graph, x, -5, zero_point)

    def conv(x, *shape, **attributes):
        bias = graph.DequantizeLinear(graph.draw.integers(shape[:1], -999, 999, "int32"), np.float32(2.0**-12))
        return graph.Conv(x, real_weights(graph, *shape), bias, pads=[shape[2] // 2] * 4, **attributes)

    x = coded(graph.Relu(conv(coded(graph.random_input(2, 3, 8, 8)), 16, 3, 3, 3, strides=[2, 2])))
    inner = coded(graph.Clip(conv(x, 48, 16, 1, 1), np.float32(-0.3), np.float32(1.1)))
    inner = coded(graph.HardSwish(coded(conv(inner, 48, 1, 3, 3, group=48))))
    inner = coded(inner * coded(graph.GlobalAveragePool(inner)))
    x = coded(x + coded(conv(inner, 16, 48, 3, 3)))
    features = coded(graph.Flatten(coded(graph.GlobalAveragePool(x))))
    return graph.build(x, coded(graph.Gemm(features, real_weights(graph, 10, 16), transB=1)))


@pytest.mark.parametrize("zero_point", [np.uint8(100), np.int8(-9)])
def test_a_static_network_stays_in_codes(gpu, zero_point):
    model = static_network(zero_point)
    operators = check_on_device(model, EXACT)
    assert {"QuantizedAdd", "QuantizedMul", "LookUpCodes"} <= operators
    assert (gpu.products, gpu.convolutions) == (0, 0)
    assert gpu.launches <= 19
    check_every_node_is_queued(gpu, model.data, model.feeds)


def dynamic_layer(graph, x, depth, columns):
    codes, scale, zero_point = graph.node("DynamicQuantizeLinear", x, outputs=3)
    sums = graph.MatMulInteger(codes, draw_codes(graph.draw, (depth, columns), "int8"), zero_point, np.int8(0))
    return graph.Cast(sums, to=TensorProto.FLOAT) * (scale * np.float32(0.003)) + graph.weights(columns)


@pytest.mark.parametrize(
    ("ending", "shape", "passes"),
    [("residual", (2, 9, 22), 0), ("residual", (9, 1), 1), ("residual", (3, 2, 9, 22), 1), ("gate", (2, 9, 22), 0)],
)
def test_the_epilogues_of_a_dynamic_layer(gpu, ending, shape, passes):
    graph = Graph(21)
    y, other = dynamic_layer(graph, graph.random_input(2, 9, 32), 32, 22), graph.random_input(*shape)
    check_on_device(graph.build(graph.Gelu(y + other) if ending == "residual" else graph.Tanh(y) * other))
    assert gpu.launches == 3 + passes


@pytest.mark.parametrize(("odd_one", "products"), [(None, 1), ("type", 2), ("zero point", 2), ("scale", 2)])
def test_dynamic_products_of_one_value_are_merged(odd_one, products):
    graph = Graph(21)
    codes, scale, zero_point = graph.node("DynamicQuantizeLinear", graph.random_input(2, 5, 32), outputs=3)
    results = []
    for columns, parameter_shape, odd in [(16, [], None), (8, [8], None), (24, [1], odd_one)]:
        weights, weight_zero_points = (
            draw_codes(graph.draw, shape, "uint8" if odd == "type" else "int8")
            for shape in [(32, columns), parameter_shape]
        )
        sums = graph.MatMulInteger(
            codes, weights, np.uint8(3) if odd == "zero point" else zero_point, weight_zero_points
        )
        scales = (graph.input(np.float32(0.1)) if odd == "scale" else scale) * graph.draw.positive(parameter_shape)
        numbers = graph.Cast(sums, to=TensorProto.FLOAT) * scales
        results.append(numbers if columns == 8 else numbers + graph.weights(columns))
    model = graph.build(graph.Concat(*results, axis=-1))
    check_on_device(model, EXACT)
    assert sum(node.op.startswith("MatMul") for node in cuda_session(model.data).get_placement()) == products


def test_a_quantised_embedding_feeds_a_dynamic_layer():
    graph = Graph(21)
    rows = graph.Gather(draw_codes(graph.draw, (50, 32), "uint8"), graph.input(np.int64([[3, 49, 0]])))
    x = graph.DequantizeLinear(rows, np.float32(0.01), np.uint8(131))
    check_on_device(graph.build(dynamic_layer(graph, x, 32, 32) + x), EXACT)


@pytest.mark.parametrize("level", ["disabled", "all"])
def test_operator_forms(draw, level):
    image, filters = draw_codes(draw, (1, 16, 5, 4), "uint8"), draw_codes(draw, (7, 16, 3, 3), "int8")
    graph = Graph(21)
    coding = np.float32(0.5), np.uint8(99)
    weights = filters, (2.0 ** draw.integers((7,), -11, -9)).astype(np.float32), np.zeros(7, np.int8)
    bias = draw.integers((7,), -9999, 9999, "int32")
    codes = graph.QLinearConv(graph.input(image), *coding, *weights, *coding, bias, pads=[1] * 4)
    matrix = draw_codes(draw, (4, 6), "uint8"), np.float32(2**-8), np.uint8(120)
    model = graph.build(graph.QLinearMatMul(codes, *coding, *matrix, *coding))
    check_on_device(model, level=level)
    assert cuda_session(model.data, level).run(None, model.feeds)[0].std() > 10
