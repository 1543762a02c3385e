"""Operators that work along an axis: reductions, scans, softmax, normalisations and orderings."""

from collections.abc import Iterator

import numpy as np

from bench.operators.case import (
    CONTRIB,
    FLOATS,
    IMAGE,
    MATRIX,
    MILLION_ROWS,
    NUMBERS,
    ONE_ROW,
    PHOTOGRAPH,
    SHORT_ROWS,
    Array,
    Case,
    indices,
    integers,
    sample,
)

_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
_USUAL_AXES = [(MATRIX, 1), (SHORT_ROWS, 1)]
_OTHER_AXES = [
    (MATRIX, 0),
    (SHORT_ROWS, 0),
    (MILLION_ROWS, 1),
    (ONE_ROW, 1),
    ((8400, 80), 1),
    ((64, 16, 400), 1),
    ((4096, 32, 3), 1),
]
_ROWS = (MATRIX, SHORT_ROWS, ONE_ROW, (1, 768))


def cases() -> Iterator[Case]:
    yield from _reductions()
    yield from _softmaxes()
    yield from _orderings()
    yield from _row_normalizations()
    yield from _image_normalizations()


def _along_axes(types: tuple[str, ...], low: float = -2, high: float = 2) -> Iterator[tuple[Array, int, str]]:
    """Each kind of axis in float32, and the usual ones in the other types."""
    for dtype in types:
        for shape, axis in _USUAL_AXES + (_OTHER_AXES if dtype == "float32" else []):
            yield sample(shape, dtype, low, high), axis, f"axis {axis}"


def _reductions() -> Iterator[Case]:
    for kind in _REDUCTIONS.split():
        # Near 1, so that a product of floats stays finite.
        types = FLOATS if kind in ("Prod", "LogSum", "LogSumExp") else NUMBERS
        for data, axis, remark in _along_axes(types, 0.999, 1.001):
            yield Case(f"Reduce{kind}", [data, integers(axis)], remark=remark)
        yield Case(f"Reduce{kind}", [sample(IMAGE, "float32", 0.999, 1.001), integers(2, 3)], remark="axes 2,3")
    for data, axis, remark in _along_axes(NUMBERS):
        yield from (Case(name, [data], {"axis": axis}, remark=remark) for name in ("ArgMax", "ArgMin"))
    for data, axis, remark in _along_axes(NUMBERS, 0.999, 1.001):
        yield Case("CumSum", [data, np.int64(axis)], remark=remark)
    for data, axis, remark in _along_axes(FLOATS[:2], 0.999, 1.001):
        yield Case("CumProd", [data, np.int64(axis)], remark=remark, opset=26)


def _softmaxes() -> Iterator[Case]:
    for data, axis, remark in _along_axes(FLOATS):
        for name in ("Softmax", "LogSoftmax", "Hardmax", "LpNormalization"):
            yield Case(name, [data], {"axis": axis}, remark=remark)
    for rows, classes in (MATRIX, SHORT_ROWS):
        for name in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
            yield Case(name, [sample((rows, classes)), indices(classes, rows)], fed=2)


def _orderings() -> Iterator[Case]:
    for data, axis, remark in _along_axes(("float32", "float64", "int64")):
        size = data.shape[axis]
        for count in sorted({1, min(size // 2, 50)}):
            yield Case("TopK", [data, integers(count)], {"axis": axis}, outputs=2, remark=f"{remark}, {count}")
    yield Case("TopK", [sample((64, 1024)), integers(1024)], outputs=2, remark="all")
    for data in (indices(100, 200_000), indices(10**9, 100_000), sample((100_000,)), sample((50_000,), "string")):
        yield Case("Unique", [data], outputs=4, remark="with indices")
        yield Case("Unique", [data], {"sorted": 0}, remark="unsorted")
    yield Case("Unique", [indices(4, 20_000, 3)], {"axis": 0}, outputs=4)
    corners = sample((1, 4000, 2), "float32", 0, 200)
    boxes = np.concatenate([corners, corners + 20], axis=2)
    yield Case("NonMaxSuppression", [boxes, sample((1, 4, 4000)), integers(200), np.array([0.5], np.float32)], fed=2)


def _row_normalizations() -> Iterator[Case]:
    for dtype in FLOATS:
        for shape in _ROWS if dtype == "float32" else _ROWS[:2]:
            data, other, row = sample((1, *shape), dtype), sample((1, *shape), dtype, seed=1), sample(shape[1:], dtype)
            yield Case("LayerNormalization", [data, row, row])
            yield Case("RMSNormalization", [data, row])
            yield Case("SimplifiedLayerNormalization", [data, row])
            yield Case(f"{CONTRIB}SkipLayerNormalization", [data, other, row, row], fed=2)
            yield Case(f"{CONTRIB}SkipSimplifiedLayerNormalization", [data, other, row], fed=2)
    yield Case(f"{CONTRIB}GatedRMSNorm", [sample((1, *MATRIX)), sample((128,)), sample((1, *MATRIX), seed=1)], fed=3)


def _image_normalizations() -> Iterator[Case]:
    for shape in (IMAGE, PHOTOGRAPH, (8, 512, 7, 7), (2000, 64, 3), SHORT_ROWS):
        data, gain = sample(shape), sample(shape[1:2], "float32", 0.5, 2)
        yield Case("BatchNormalization", [data, gain, gain, gain, gain])
        if len(shape) > 2:
            yield Case("InstanceNormalization", [data, gain, gain])
            yield Case("GroupNormalization", [data, gain, gain], {"num_groups": min(shape[1], 8)})
        if len(shape) == 4:
            yield Case("LRN", [data], {"size": 3})
            yield Case("MeanVarianceNormalization", [data])
