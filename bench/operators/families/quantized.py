"""Operators on 8-bit and 4-bit codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.operators.case import CONTRIB, IMAGE, MATRIX, SHORT_ROWS, Case, indices, normal, sample
from bench.operators.families.products import CONVOLUTIONS, PRODUCTS, padded

_SCALE, _ZERO = np.array(0.05, np.float32), np.array(50, np.uint8)
_CODING = [_SCALE, _ZERO]
_WEIGHT_CODING = [np.float32(0.001), np.int8(0)]


def cases() -> Iterator[Case]:
    yield from _conversions()
    yield from _on_codes()
    yield from _products()
    yield from _blocks()
    yield from _layers()


def _coded(shape: tuple[int, ...], seed: int = 0) -> list[Any]:
    return [sample(shape, "uint8", seed=seed), *_CODING]


def _weights(*shape: int) -> Any:
    return sample(shape, "int8", seed=1) - np.int8(50)


def _conversions() -> Iterator[Case]:
    for shape in (MATRIX, SHORT_ROWS):
        yield Case("DynamicQuantizeLinear", [sample(shape)], outputs=3)
        for name, data in (("QuantizeLinear", sample(shape)), ("DequantizeLinear", sample(shape, "uint8"))):
            yield Case(name, [data, *_CODING])
            yield Case(CONTRIB + name, [data, *_CODING], remark="contrib")
            for axis, size in enumerate(shape):
                coding = [sample((size,), "float32", 0.02, 0.05), sample((size,), "uint8")]
                yield Case(name, [data, *coding], {"axis": axis}, remark=f"axis {axis}")


def _on_codes() -> Iterator[Case]:
    for shape in (MATRIX, SHORT_ROWS):
        left, right = _coded(shape), _coded(shape, 1)
        yield from (Case(f"{CONTRIB}QLinear{kind}", [*left, *right, *_CODING]) for kind in ("Add", "Mul"))
        yield from (Case(f"{CONTRIB}QLinear{kind}", [*left, *_CODING]) for kind in ("LeakyRelu", "Sigmoid"))
        yield Case(f"{CONTRIB}QLinearSoftmax", [*left, np.float32(1 / 256), np.uint8(0)], {"opset": 13, "axis": -1})
        yield Case(f"{CONTRIB}QLinearWhere", [sample(shape, "bool"), *left, *right, *_CODING], fed=2)
        yield Case(f"{CONTRIB}QLinearConcat", [_SCALE[None] * 2, _ZERO, *left, *right], {"axis": 1}, fed=3)
    yield Case(f"{CONTRIB}QLinearAveragePool", [*_coded(IMAGE), *_CODING], {"kernel_shape": [2, 2], "strides": [2, 2]})
    yield Case(f"{CONTRIB}QLinearGlobalAveragePool", [*_coded(IMAGE), *_CODING])


def _products() -> Iterator[Case]:
    for rows, depth, columns in PRODUCTS:
        codes, weights, remark = sample((rows, depth), "uint8"), _weights(depth, columns), f"by {columns} fixed columns"
        operands = [codes, *_CODING, weights, *_WEIGHT_CODING]
        yield Case("MatMulInteger", [codes, weights, _ZERO], remark=remark)
        yield Case("MatMulInteger", [codes, weights, _ZERO], fed=2)
        yield Case("QLinearMatMul", [*operands, *_CODING], remark=remark)
        yield Case(f"{CONTRIB}QGemm", operands, remark=remark)
        yield Case(f"{CONTRIB}MatMulIntegerToFloat", [codes, weights, _SCALE, _SCALE, _ZERO], remark=remark)
        yield Case(f"{CONTRIB}DynamicQuantizeMatMul", [sample((rows, depth)), weights, _SCALE], remark=remark)
    for shape, filters, settings in CONVOLUTIONS:
        attributes, remark = padded(filters, settings)
        yield Case(
            "ConvInteger", [sample(shape, "uint8"), sample(filters, "uint8"), _ZERO, _ZERO], attributes, remark=remark
        )
        operands = [*_coded(shape), _weights(*filters), *_WEIGHT_CODING, *_CODING]
        yield Case("QLinearConv", operands, attributes, remark=remark)
    yield Case(
        f"{CONTRIB}QLinearConv", [*_coded(IMAGE), _weights(64, 64, 1, 1), *_WEIGHT_CODING, *_CODING], remark="contrib"
    )


def _blocks() -> Iterator[Case]:
    side, block = 1024, 32
    sizes = {"K": side, "N": side, "block_size": block}
    scales = sample((side, side // block), "float32", 0.01, 0.02)
    for rows in (1, 128):
        data = sample((rows, side))
        for bits, level in ((4, 0), (4, 4), (8, 4)):
            codes = sample((side, side // block, block * bits // 8), "uint8")
            attributes = sizes | {"bits": bits, "accuracy_level": level}
            yield Case(f"{CONTRIB}MatMulNBits", [data, codes, scales], attributes, remark=f"{bits} bits, level {level}")
        yield Case(
            f"{CONTRIB}MatMulBnb4",
            [data, sample((side * side // 2,), "uint8"), scales.ravel()],
            sizes | {"quant_type": 1},
        )
        experts = [sample((8, 512, side // 2), "uint8"), sample((8, 512), "float32", 0.001, 0.002), None]
        experts += [sample((8, side, 128), "uint8"), sample((8, side), "float32", 0.001, 0.002)]
        routing = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1, "normalize_routing_weights": 1}
        yield Case(f"{CONTRIB}QMoE", [data, sample((rows, 8)), *experts], routing, fed=2)
    operands = [sample((side, side), "uint8"), indices(side, 256), scales]
    yield Case(f"{CONTRIB}GatherBlockQuantized", operands, {"bits": 8, "block_size": block}, fed=2)


def _layers() -> Iterator[Case]:
    operands = [
        sample((1, 128, 384), "uint8"),
        _weights(384, 1152),
        sample((1152,)),
        _SCALE,
        np.float32(0.001),
        None,
        _ZERO,
    ]
    yield Case(f"{CONTRIB}QAttention", operands, {"num_heads": 12})
    tokens_and_segments = [indices(limit, 8, 128).astype(np.int32) for limit in (5000, 2)]
    tables = [sample(shape, "uint8") for shape in ((5000, 384), (512, 384), (2, 384), (384,), (384,))]
    operands = [*tokens_and_segments, *tables, None, *[_SCALE] * 5, *[_ZERO] * 5]
    yield Case(f"{CONTRIB}QEmbedLayerNormalization", operands, fed=2, outputs=2)
    for batch in (1, 16):
        operands = [normal(50, batch, 128), _weights(1, 128, 1024), _weights(1, 256, 1024), *[None] * 5]
        yield Case(
            f"{CONTRIB}DynamicQuantizeLSTM",
            [*operands, *[np.array([0.001], np.float32), np.zeros(1, np.int8)] * 2],
            {"hidden_size": 256},
        )
