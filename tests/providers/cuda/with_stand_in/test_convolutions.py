"""Each algorithm for convolutions is taken where it should be, and agrees with `cpu`.

The operands are small integers, so that every sum is exact in every type of float.
"""

import numpy as np
import onnx
import pytest

from tests.providers.cuda.device_checks import cpu_outputs, cuda_session
from tests.support import EXACT, Graph, Sampler, assert_outputs_match, node_model

FLOAT = onnx.TensorProto.FLOAT
TYPES = {"float": FLOAT, "__half": onnx.TensorProto.FLOAT16, "__nv_bfloat16": onnx.TensorProto.BFLOAT16}

every_type = pytest.mark.parametrize("element", TYPES)


def layer(number, shape, filters, epilogue=("bias", "relu"), operator="Conv", constant=True, view=None, **attributes):
    graph = Graph(opset=22)

    def operand(sizes, largest, source):
        return graph.Cast(source(graph.draw.integers(sizes, -largest, largest, "float32")), to=number)

    x = operand(shape, 2, graph.input)
    operands = [view(graph, x) if view else x, operand(filters, 1, graph.constant if constant else graph.input)]
    count = filters[0] if operator == "Conv" else filters[1] * attributes.get("group", 1)
    if "bias" in epilogue:
        operands.append(operand([count], 9, graph.constant))
    (y,) = graph.node(operator, *operands, **attributes)
    if "residual" in epilogue:
        y = y + x
    if "relu" in epilogue:
        y = graph.Relu(y)
    return graph.build(graph.Cast(y, to=FLOAT))


def run_layer(gpu, element, *shapes, **settings):
    """Checks the result, and returns the kernels that ran."""
    model = layer(TYPES[element], *shapes, **settings)
    actual = cuda_session(model.data).run(None, model.feeds)
    assert_outputs_match(actual, cpu_outputs(layer(FLOAT, *shapes, **settings)), EXACT)
    return gpu.take_kernels()


@every_type
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("taps", [3, 5, 7])
def test_large_depthwise_convolutions_go_in_runs(gpu, element, taps, stride):
    shape = (2, 40, 11 * stride**2, 29 * stride + 1)
    window = {"strides": [stride] * 2, "pads": [taps // 2] * 4}
    epilogue = ("bias", "residual", "relu") if stride == 1 else ()
    kernels = run_layer(gpu, element, shape, (40, 1, taps, taps), epilogue=epilogue, group=40, **window)
    assert f"DepthwiseRuns<{element}, {taps}, {stride}>" in kernels


@every_type
@pytest.mark.parametrize(
    ("shape", "filters", "attributes", "kernel"),
    [
        ((1, 48, 30, 21), (48, 1, 3, 3), {"pads": [1] * 4}, "Runs"),
        ((3, 32, 320), (32, 1, 5), {"pads": [4, 0]}, "Runs"),
        ((2, 32, 41, 30), (32, 1, 4, 3), {"strides": [2, 1], "dilations": [3, 1], "pads": [5, 0, 1, 3]}, "Runs"),
        ((1, 8, 9, 7), (8, 1, 3, 3), {"pads": [1] * 4}, "Pairs"),
        ((2, 6, 9, 12), (6, 1, 2, 5), {"strides": [1, 3], "dilations": [3, 2], "pads": [2, 5, 0, 1]}, "Pairs"),
        ((1, 10, 5, 4), (10, 1, 7, 7), {"strides": [2, 2], "pads": [3] * 4}, "Pairs"),
        ((2, 5, 6, 7), (5, 1, 3, 3), {"pads": [1] * 4}, "Windows"),
        ((2, 8, 40), (8, 1, 31), {"pads": [15, 15]}, "Windows"),
        ((1, 8, 9, 4), (8, 1, 5, 3), {"pads": [6, 4, 0, 4], "dilations": [2, 2]}, "Windows"),
        ((2, 8, 4, 5, 3), (8, 1, 3, 2, 3), {"pads": [1, 0, 1, 1, 1, 0], "strides": [2, 1, 1]}, "Windows"),
        ((2, 8, 5, 6), (24, 1, 3, 3), {"pads": [1] * 4}, "Windows"),
        ((1, 3, 5, 6), (6, 1, 2, 2), {}, "Windows"),
    ],
)
def test_other_depthwise_convolutions(gpu, element, shape, filters, attributes, kernel):
    assert f"Depthwise{kernel}<{element}" in run_layer(gpu, element, shape, filters, group=shape[1], **attributes)


@every_type
@pytest.mark.parametrize(
    ("shape", "filters", "settings", "reads_packs"),
    [
        ((2, 3, 19, 17), (72, 3, 7, 7), {"strides": [2, 2], "pads": [3] * 4}, "false"),
        ((1, 3, 9, 14), (24, 3, 4, 4), {"strides": [4, 4], "epilogue": (), "constant": False}, "false"),
        ((1, 2, 9, 8), (8, 2, 2, 3), {"dilations": [2, 3], "pads": [0, 4, 3, 1]}, "false"),
        ((2, 1, 700), (40, 1, 127), {"strides": [64]}, "false"),
        ((1, 3, 8, 9), (8, 3, 3, 3), {"view": lambda graph, x: graph.Slice(x, [-1], [0], [3], [-1])}, "false"),
        ((1, 7, 8, 3), (8, 3, 3, 3), {"view": lambda graph, x: graph.Transpose(x, perm=[0, 3, 1, 2])}, "false"),
        ((1, 6, 5, 7), (16, 6, 3, 3), {"pads": [1] * 4}, "false"),
        ((3, 40, 5, 3), (40, 40, 1, 1), {"epilogue": ("bias", "residual", "relu")}, "true"),
        ((1, 16, 9, 7), (104, 16, 2, 2), {"strides": [2, 1], "pads": [1, 0, 0, 1]}, "true"),
    ],
)
def test_shallow_convolutions_take_one_pass(gpu, element, shape, filters, settings, reads_packs):
    assert f"ShallowConvolution<{element}, {reads_packs}>" in run_layer(gpu, element, shape, filters, **settings)
    assert gpu.products == 0


@every_type
@pytest.mark.parametrize(("channels", "filters"), [(328, 6), (10, 21)])
def test_squeeze_and_excite_takes_one_launch_for_each_convolution(gpu, element, channels, filters):
    assert f"DotProducts<{element}" in run_layer(gpu, element, (3, channels, 1, 1), (filters, channels, 1, 1))
    assert gpu.products == 0


@every_type
@pytest.mark.parametrize(("depth", "reads_packs"), [(40, "true"), (5, "false")])
def test_a_shallow_matmul_with_an_activation_takes_one_pass(gpu, element, depth, reads_packs):
    graph = Graph(opset=22)
    operands = [graph.draw.integers(shape, -2, 2, "float32") for shape in ((2, 515, depth), (depth, 72), (72,))]
    sources = graph.input(operands[0]), *map(graph.constant, operands[1:])
    x, weights, bias = (graph.Cast(each, to=TYPES[element]) for each in sources)
    model = graph.build(graph.Cast(graph.Relu(x @ weights + bias), to=FLOAT))

    actual = cuda_session(model.data).run(None, model.feeds)

    assert_outputs_match(actual, np.maximum(operands[0] @ operands[1] + operands[2], 0), EXACT)
    assert f"ShallowConvolution<{element}, {reads_packs}>" in gpu.take_kernels()


def test_blocks_of_a_shallow_convolution_take_several_tiles(gpu):
    assert "ShallowConvolution" in run_layer(gpu, "__half", (2, 1, 45, 41), (8, 1, 3, 3))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_stem_keeps_non_finite_numbers_within_their_windows(dtype):
    graph = Graph()
    x = graph.draw.integers((1, 3, 9, 9), -2, 2, dtype)
    x[0, 0, 0, 0], x[0, 2, 4, 4], x[0, 1, 8, 8] = np.inf, np.nan, -np.inf
    weights = graph.draw.integers((8, 3, 3, 3), -1, 1, dtype)
    model = graph.build(graph.Relu(graph.Conv(graph.input(x), weights, pads=[1] * 4)))
    assert_outputs_match(cuda_session(model.data).run(None, model.feeds), cpu_outputs(model), EXACT)


@every_type
@pytest.mark.parametrize(
    ("shape", "filters", "strides"),
    [
        ((2, 3, 33, 49), (20, 3, 16, 16), [16, 16]),
        ((1, 3, 4, 9, 8), (16, 3, 2, 4, 4), [2, 4, 4]),
        ((2, 6, 7, 8), (12, 6, 2, 2), [2, 2]),
        ((1, 1, 10, 14), (256, 1, 4, 4), [3, 3]),
    ],
)
def test_patches_are_a_gather_and_a_product(gpu, element, shape, filters, strides):
    gpu.has_cudnn_engines = True
    run_layer(gpu, element, shape, filters, epilogue=("bias",), strides=strides)
    assert (gpu.products, gpu.convolutions) == (1, 0)


@pytest.mark.parametrize("side", [1, 2])
def test_float32_patches_are_split_like_any_product(gpu, side):
    model = layer(FLOAT, (2, 72, 6, 4), (12, 72, side, side), strides=[side] * 2)
    actual = cuda_session(model.data, split_float32="always").run(None, model.feeds)
    assert_outputs_match(actual, cpu_outputs(model), EXACT)
    assert "Split" in gpu.take_kernels()


def test_patches_are_read_from_the_layout_of_the_input(gpu):
    graph = Graph()
    patches = graph.Conv(graph.random_input(2, 3, 32, 32), graph.weights(24, 3, 16, 16), strides=[16, 16])
    model = graph.build(graph.Transpose(patches, perm=[0, 2, 3, 1]))
    cuda_session(model.data).run(None, model.feeds)
    assert (gpu.launches, gpu.products) == (1, 1)


@every_type
@pytest.mark.parametrize(
    ("shape", "filters", "attributes", "is_direct"),
    [
        ((2, 9, 6, 7), (5, 9, 3, 3), {"pads": [1, 0, 1, 2], "dilations": [1, 2]}, False),
        ((1, 3, 4, 5, 4), (5, 3, 2, 3, 2), {"pads": [1] * 6, "strides": [1, 2, 1]}, False),
        ((2, 3, 2, 2), (5, 3, 3, 3), {"pads": [3] * 4}, True),
        ((2, 6, 5, 4), (9, 2, 3, 2), {"group": 3, "pads": [1] * 4}, True),
    ],
)
def test_convolutions_for_which_cudnn_has_no_engine(gpu, element, shape, filters, attributes, is_direct):
    assert ("DirectConvolution" in run_layer(gpu, element, shape, filters, **attributes)) == is_direct


@every_type
@pytest.mark.parametrize(
    ("shape", "filters", "attributes", "kernel"),
    [
        ((2, 9, 4, 5), (9, 8, 4, 4), {"strides": [2, 2], "pads": [1] * 4}, "Gather"),
        ((1, 5, 11), (5, 3, 8), {"strides": [4], "pads": [2, 3], "output_padding": [3], "constant": False}, "Gather"),
        ((2, 16, 3, 4), (16, 4, 3, 2), {"group": 2, "dilations": [2, 3], "strides": [3, 2]}, "Gather"),
        ((1, 4, 3, 2, 4), (4, 3, 2, 3, 2), {"strides": [2, 1, 3], "pads": [0, 1, 0, 1, 0, 1]}, "Gather"),
        ((1, 2, 3, 4), (2, 4, 2, 2), {"strides": [2, 2], "output_shape": [7, 9]}, "Gather"),
        ((2, 3, 5, 9), (3, 4, 3, 4), {"dilations": [7, 6], "strides": [1, 4], "pads": [3, 5, 0, 2]}, "Gather"),
        ((2, 7, 4, 3), (7, 1, 4, 4), {"group": 7, "strides": [2, 2], "pads": [1] * 4}, "Windows"),
        ((1, 6, 5), (6, 3, 3), {"group": 3, "strides": [2], "dilations": [2]}, "Windows"),
    ],
)
def test_transposed_convolutions(gpu, element, shape, filters, attributes, kernel):
    kernels = run_layer(gpu, element, shape, filters, epilogue=("bias",), operator="ConvTranspose", **attributes)
    assert f"Transposed{kernel}<{element}" in kernels


def test_a_transposed_convolution_sums_float16_in_float32():
    """The two shares of the middle output are beyond float16, and cancel."""
    x, weights = np.float16([[[300, -300]]]), np.float16([[[1, 300, 300, 1]]])
    model = node_model("ConvTranspose", [x, weights], pads=[2, 2])
    assert_outputs_match(cuda_session(model.data).run(None, model.feeds), np.float16([[[0]]]), EXACT)


def test_cudnn_plans_serve_equal_layers_and_returning_shapes(gpu):
    gpu.has_cudnn_engines = True
    gpu.computes = False
    graph = Graph()
    x = graph.random_input(1, 8, 5, 5, dims=[1, 8, "height", 5])
    for _ in range(2):
        x = graph.Conv(x, graph.weights(8, 8, 3, 3), pads=[1] * 4)
    model = graph.build(x)
    session = cuda_session(model.data)
    inputs = [model.with_inputs(Sampler()((1, 8, height, 5))).feeds for height in range(2, 42)]
    for feeds in inputs:
        session.run(None, feeds)

    # From here on, cuDNN would refuse any plan that had been forgotten.
    gpu.has_cudnn_engines = False
    gpu.products = 0
    for feeds in inputs:
        session.run(None, feeds)
    assert gpu.convolutions >= 2 * len(inputs)
    assert (gpu.products, "DirectConvolution" in gpu.take_kernels()) == (0, False)
