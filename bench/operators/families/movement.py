"""Operators that only pick, arrange or make elements."""

from collections.abc import Iterator

import numpy as np
from onnx import numpy_helper

from bench.operators.case import (
    IMAGE,
    MATRIX,
    MILLION_ROWS,
    ML,
    PHOTOGRAPH,
    SHORT_ROWS,
    Array,
    Case,
    floats,
    indices,
    integers,
    sample,
)

_PERMUTATIONS = [
    (MATRIX, (1, 0)),
    (SHORT_ROWS, (1, 0)),
    ((3, 200_000), (1, 0)),
    (IMAGE, (0, 2, 3, 1)),
    (PHOTOGRAPH, (0, 2, 3, 1)),
    ((1, 224, 224, 3), (0, 3, 1, 2)),
    ((4, 128, 12, 64), (0, 2, 1, 3)),
    ((4, 128, 12, 64), (0, 2, 3, 1)),
]


def cases() -> Iterator[Case]:
    yield from _views()
    for table in _tables():
        yield from _rearrangements(table)
        yield from _gathers(table)
        yield from _scatters(table)
    yield from _image_blocks()
    yield from _generators()


def _tables() -> list[Array]:
    return [
        sample(MATRIX),
        sample(SHORT_ROWS),
        sample(MILLION_ROWS),
        sample(SHORT_ROWS, "int64"),
        sample(MATRIX, "uint8"),
    ]


def _views() -> Iterator[Case]:
    for data in (sample((1, *MATRIX)), sample((1, 1, 16))):
        yield from (Case(name, [data]) for name in ("Identity", "Dropout", "Flatten", "Shape", "Size", "Squeeze"))
        yield Case("Reshape", [data, integers(-1, 4)])
        yield Case("Unsqueeze", [data, integers(1)])
    for dtype in ("float32", "int64", "uint8"):
        for shape, order in _PERMUTATIONS:
            yield Case("Transpose", [sample(shape, dtype)], {"perm": order}, remark=",".join(map(str, order)))


def _rearrangements(table: Array) -> Iterator[Case]:
    rows, columns = table.shape
    for axis, size in enumerate(table.shape):
        remark = f"axis {axis}"
        yield Case("Concat", [table, table], {"axis": axis}, fed=2, remark=remark)
        yield Case("Split", [table, integers(size // 2, size - size // 2)], {"axis": axis}, outputs=2, remark=remark)
        yield Case("Slice", [table, integers(1), integers(size), integers(axis)], remark=remark)
        yield Case(
            "Slice", [table, integers(0), integers(size), integers(axis), integers(2)], remark=f"{remark}, step 2"
        )
        yield Case(
            "Slice",
            [table, integers(-1), integers(-size - 1), integers(axis), integers(-1)],
            remark=f"{remark}, reversed",
        )
        yield Case("Tile", [table, integers(2 - axis, 1 + axis)], remark=remark)
        yield Case("Compress", [table, sample((size,), "bool")], {"axis": axis}, fed=2, remark=remark)
    if columns < 10:
        yield Case("Concat", [table[:, :1].copy()] * columns, {"axis": 1}, fed=columns)
        yield Case("Split", [table], {"axis": 1, "num_outputs": columns}, outputs=columns, remark="into columns")
    yield Case("DynamicSlice", [table, integers(1), integers(columns), integers(1)], opset=9)
    yield Case("Expand", [table[:, :1].copy(), integers(rows, columns)], remark=f"to {columns}")
    yield Case("Expand", [table[:1], integers(rows, columns)], remark=f"to {rows}")
    yield from (
        Case("Pad", [table, integers(1, 1, 1, 1)], {"mode": mode}, remark=mode)
        for mode in ("constant", "reflect", "edge")
    )
    yield Case("Trilu", [table])
    yield Case("NonZero", [(table * (sample(table.shape, "bool"))).astype(table.dtype)])
    yield Case("ReverseSequence", [table, indices(columns, rows) + 1], {"batch_axis": 0, "time_axis": 1}, fed=2)
    yield Case("CenterCropPad", [table, integers(rows - 2, columns + 2)])


def _gathers(table: Array) -> Iterator[Case]:
    rows, columns = table.shape
    for axis, size in enumerate(table.shape):
        remark = f"axis {axis}"
        yield Case("Gather", [table, indices(size, size // 2 + 1)], {"axis": axis}, fed=2, remark=remark)
        yield Case("GatherElements", [table, indices(size, rows, columns // 2)], {"axis": axis}, fed=2, remark=remark)
    yield Case("Gather", [table, np.int64(1)], {"axis": 1}, remark="one column")
    yield Case("GatherND", [table, indices(rows, rows // 2, 1)], fed=2)
    yield Case("GatherND", [table, indices(min(rows, columns), 100_000, 2)], fed=2)
    yield Case(f"{ML}ArrayFeatureExtractor", [table, indices(columns, columns // 2 + 1)])


def _scatters(table: Array) -> Iterator[Case]:
    rows, columns = table.shape
    places, updates = indices(columns, rows, columns // 2), table[:, : columns // 2].copy()
    yield Case("ScatterElements", [table, places, updates], {"axis": 1, "reduction": "add"}, fed=3)
    yield Case("Scatter", [table, places[:, :1].copy(), updates[:, :1].copy()], {"axis": 1}, fed=3, opset=10)
    chosen = np.random.default_rng(0).permutation(rows)[: rows // 4, None]
    yield Case("ScatterND", [table, chosen, table[: rows // 4]], fed=3)


def _image_blocks() -> Iterator[Case]:
    yield from (
        Case("DepthToSpace", [sample(IMAGE)], {"blocksize": 2, "mode": mode}, remark=mode) for mode in ("DCR", "CRD")
    )
    for image in (sample(IMAGE), sample(PHOTOGRAPH)):
        yield Case("SpaceToDepth", [image], {"blocksize": 2})
        yield Case("Pad", [image, integers(0, 0, 1, 1, 0, 0, 1, 1)])
        yield Case("Crop", [image], {"border": [1, 1, 1, 1]}, opset=9)
    yield Case("Col2Im", [sample((1, 16 * 9, 54 * 54)), integers(56, 56), integers(3, 3)])
    yield Case("TensorScatter", [sample((1, 8, 1024, 64)), sample((1, 8, 1, 64)), integers(500)], fed=3)


def _generators() -> Iterator[Case]:
    for rows, depth in (MATRIX, SHORT_ROWS):
        yield Case("OneHot", [indices(depth, rows), np.int64(depth), floats(0, 1)])
    yield Case("EyeLike", [sample(MATRIX)])
    yield Case("ConstantOfShape", [integers(*MATRIX)], {"value": numpy_helper.from_array(floats(1))})
    for dtype in ("float32", "int64"):
        yield Case("Range", [np.array(bound, dtype) for bound in (0, 400_000, 1)], fed=3)
    for name in ("RandomNormal", "RandomUniform"):
        yield Case(name, [], {"shape": MATRIX})
        yield Case(f"{name}Like", [sample(MATRIX)])
    yield Case("Bernoulli", [sample(MATRIX, "float32", 0, 1)])
    yield from (Case("Multinomial", [sample(shape)]) for shape in (MATRIX, SHORT_ROWS))
