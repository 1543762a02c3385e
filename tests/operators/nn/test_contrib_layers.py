"""The contrib normalisations, activations and fused products."""

import numpy as np
import pytest

from tests.support.layers import Layer


@pytest.mark.parametrize("has_biases", [False, True])
@pytest.mark.parametrize("skip", [(2, 3, 8), (1, 3, 8), (3, 8)], ids=str)
@pytest.mark.parametrize(
    ("operator", "biases"), [("SkipLayerNormalization", 2), ("SkipSimplifiedLayerNormalization", 1)]
)
def test_skip_normalizations(operator, biases, skip, has_biases, draw):
    operands = [draw((2, 3, 8)), draw(skip), draw((8,)), *draw((biases * has_biases, 8))]
    Layer(operator, operands, [True, False, False, True], epsilon=0.01 if has_biases else None).check()


@pytest.mark.parametrize("operator", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_skip_normalization_statistics(operator, draw):
    Layer(operator, [*draw((2, 2, 3, 8)), draw((8,))], 4).check()


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("operator", ["SimplifiedLayerNormalization", "LayerNormalization"])
def test_normalizations_in_the_default_domain_of_an_old_opset(operator, outputs, draw):
    Layer(operator, [draw((2, 3, 8)), draw((8,))], outputs, domain="", opset=14, epsilon=0.01).check()
    Layer(operator, [draw((2, 3, 8)), draw((3, 8))], domain="", opset=14, axis=1).check()


@pytest.mark.parametrize("positions", [None, (1, 5), (2, 5)], ids=str)
@pytest.mark.parametrize("in_full", [False, True])
def test_embedding(in_full, positions, draw):
    operands = [
        draw.integers((2, 5), 0, 10, "int32"),
        draw.integers((2, 5), 0, 1, "int32") if in_full else None,
        *(draw((11, 8)), draw((7, 8)), draw((2, 8)) if in_full else None),
        *draw((2, 8)),
        np.int32([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]) if in_full else None,
        positions and draw.integers(positions, 0, 6, "int32"),
    ]
    Layer("EmbedLayerNormalization", operands, 3).check()


def test_a_word_outside_the_vocabulary(draw):
    operands = [np.int32([[0, 11]]), None, draw((11, 8)), draw((7, 8)), None, *draw((2, 8))]
    Layer("EmbedLayerNormalization", operands).check_refused("11")


def group_norm(image, gain, shift, activation):
    """For three groups, with the channels last."""
    groups = image.reshape(len(image), -1, 3, image.shape[3] // 3)
    centred = groups - groups.mean(axis=(1, 3), keepdims=True)
    result = (centred / np.sqrt(centred.var(axis=(1, 3), keepdims=True) + 1e-5)).reshape(image.shape) * gain + shift
    return result / (1 + np.exp(-result)) if activation else result


@pytest.mark.parametrize("activation", [0, 1])
@pytest.mark.parametrize(("channels_last", "order"), [(1, (0, 1, 2, 3)), (0, (0, 3, 1, 2))])
def test_group_norm(channels_last, order, activation, draw):
    image, (gain, shift) = draw((2, 4, 5, 6)), draw((2, 6))
    attributes = {"groups": 3, "activation": activation, "channels_last": channels_last}
    expected = group_norm(image, gain, shift, activation).transpose(order)
    Layer("GroupNorm", [image.transpose(order), gain, shift], **attributes).check(expected)


@pytest.mark.parametrize("shape", [(2, 4, 5, 6), (2, 1, 1, 6), (2, 6)], ids=str)
def test_skip_group_norm(shape, draw):
    image, skip, (gain, shift, bias) = draw((2, 4, 5, 6)), draw(shape), draw((3, 6))
    total = image + bias + (skip if skip.ndim == 4 else skip[:, None, None])
    layer = Layer("SkipGroupNorm", [image, gain, shift, skip, bias], 2, groups=3, activation=1)
    expected = [group_norm(total, gain, shift, 1), total]
    layer.check(expected)

    image, skip = np.moveaxis(image, -1, 1), np.moveaxis(skip, -1, 1)
    layer = Layer("SkipGroupNorm", [image, gain, shift, skip, bias], 2, groups=3, activation=1, channels_last=0)
    layer.check([np.moveaxis(each, -1, 1) for each in expected])


def test_groups_that_do_not_divide_the_channels(draw):
    Layer("GroupNorm", [draw((1, 2, 2, 6)), *draw((2, 6))], groups=4, activation=0).check_refused("cannot reshape")


@pytest.mark.parametrize(
    ("operator", "has_bias", "attributes"),
    [
        ("Gelu", False, {}),
        ("FastGelu", False, {}),
        ("FastGelu", True, {}),
        ("BiasGelu", True, {}),
        ("QuickGelu", False, {}),
        ("QuickGelu", False, {"alpha": 0.5}),
    ],
)
def test_gelu_variants(operator, has_bias, attributes, draw):
    Layer(operator, [draw((2, 3, 8)), draw((8,)) if has_bias else None], **attributes).check()


def test_bias_split_gelu_and_bias_add(draw):
    data, bias, skip = draw((2, 3, 8)), draw((8,)), draw((2, 3, 8))
    left, right = np.split(data + bias, 2, axis=2)
    Layer("BiasSplitGelu", [data, bias]).check(left * Layer("Gelu", [right]).from_onnx_runtime()[0])
    Layer("BiasAdd", [data, bias, skip]).check(data + bias + skip)


@pytest.mark.parametrize("has_residual", [False, True])
@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Relu", None), ("Tanh", None), ("LeakyRelu", [0.3]), ("Clip", [-0.5, 0.7]), ("HardSigmoid", [0.3, 0.4])],
)
def test_fused_convolution(activation, parameters, has_residual, draw):
    operands = [draw((1, 4, 5, 5)), draw((6, 2, 3, 3)), draw((6,)), draw((1, 6, 3, 3)) if has_residual else None]
    attributes = {"group": 2, "pads": [1, 1, 1, 1], "strides": [2, 2]}
    Layer("FusedConv", operands, activation=activation, activation_params=parameters, **attributes).check()


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Sigmoid", {}),
        ("LeakyRelu", {"activation_alpha": 0.3}),
        ("Selu", {"activation_alpha": 0.3, "activation_gamma": 1.5}),
        ("ScaledTanh", {"activation_alpha": 0.3, "activation_beta": 1.5}),
        ("ParametricSoftplus", {"activation_alpha": 0.3, "activation_beta": 1.5}),
    ],
)
def test_fused_gemm(activation, parameters, draw):
    operands = [draw((3, 4)), draw((5, 4)), draw((5,))]
    Layer("FusedGemm", operands, transB=1, alpha=0.5, beta=2.0, activation=activation, **parameters).check()


@pytest.mark.parametrize(
    "flags",
    [(), ("transA",), ("transB",), ("transBatchA",), ("transA", "transB", "transBatchA", "transBatchB")],
    ids=str,
)
def test_fused_matmul(flags, draw):
    Layer("FusedMatMul", list(draw((2, 3, 3, 3, 3))), alpha=0.5, **dict.fromkeys(flags, 1)).check()


def test_an_activation_cannot_be_just_any_operator(draw):
    Layer("FusedGemm", list(draw((2, 3, 3))), activation="Shape").check_refused("cannot be 'Shape'")


@pytest.mark.parametrize("operator", ["FusedMatMul", "FusedConv", "Recurrence", "RotatePairs", "UpdateCache"])
def test_a_file_cannot_name_an_internal_operator(operator, draw):
    Layer(operator, list(draw((2, 3, 3))), domain="").check_refused("does not support")


@pytest.mark.parametrize("has_segments", [False, True])
def test_quantized_embedding(has_segments, draw):
    codes = [draw.integers(shape, 0, 255, "uint8") for shape in [(11, 8), (7, 8), (2, 8), (8,), (8,)]]
    scales, zero_points = list(draw.positive((5,)) / 100), list(draw.integers((5,), 100, 150, "uint8"))
    ids = [draw.integers((2, 5), 0, 10, "int32"), draw.integers((2, 5), 0, 1, "int32")]
    if not has_segments:
        ids[1] = codes[2] = scales[2] = zero_points[2] = None
    mask = np.int32([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]])
    Layer("QEmbedLayerNormalization", [*ids, *codes, mask, *scales, *zero_points], 2).check()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_pairwise_distances(metric, dtype, draw):
    Layer("CDist", [draw((3, 5), dtype), draw((4, 5), dtype)], metric=metric).check()


def test_the_older_name_of_fused_matmul(draw):
    Layer("TransposeMatMul", [draw((2, 4, 3)), draw((4, 5))], transA=1, alpha=0.5).check()
