"""Operators that compute each element from those at the same place."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import helper

from bench.operators.case import (
    CONTRIB,
    FLOATS,
    IMAGE,
    INTEGERS,
    MATRIX,
    MILLION_ROWS,
    NUMBERS,
    SHORT_ROWS,
    Case,
    sample,
)

# These take any number, and the next only those between 0 and 1.
_OF_ANY_FLOAT = (
    "Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Mish Round Selu "
    "Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tanh ThresholdedRelu "
    f"{CONTRIB}Gelu {CONTRIB}QuickGelu {CONTRIB}FastGelu"
)
_OF_FRACTIONS = "Acos Asin Atanh Log Reciprocal Sqrt Tan"
_OF_ANY_NUMBER = "Abs Neg Relu Sign"
_EXPERIMENTAL = {
    "Affine": {"alpha": 2.0, "beta": 1.0},
    "ParametricSoftplus": {"alpha": 2.0, "beta": 0.5},
    "ScaledTanh": {"alpha": 2.0, "beta": 0.5},
    "Scale": {"scale": 2.0},
}

_ARITHMETIC = "Add Sub Mul Div Max Min Sum Mean Pow PRelu Equal Greater GreaterOrEqual Less LessOrEqual"
_BROADCASTS = [
    (MATRIX, MATRIX[1:]),
    (MATRIX, (MATRIX[0], 1)),
    (MATRIX, ()),
    (SHORT_ROWS, (SHORT_ROWS[0], 1)),
    (SHORT_ROWS, SHORT_ROWS[1:]),
]
_RARE_BROADCASTS = [
    (MILLION_ROWS, (3,)),
    (MILLION_ROWS, (MILLION_ROWS[0], 1)),
    (IMAGE, (64, 1, 1)),
    ((600, 1), (600,)),
    ((1, 16), (16,)),
]
_CAST_TYPES = (*NUMBERS, "bool")


def cases() -> Iterator[Case]:
    yield from _unary()
    yield from _binary()
    yield from _selections()
    yield from _casts()


def _unary() -> Iterator[Case]:
    for dtype in FLOATS:
        yield from (Case(name, [sample(MATRIX, dtype)]) for name in _OF_ANY_FLOAT.split())
        yield from (Case(name, [sample(MATRIX, dtype, 0.01, 0.99)]) for name in _OF_FRACTIONS.split())
        yield Case("Acosh", [sample(MATRIX, dtype, 1, 9)])
    for dtype in NUMBERS:
        yield from (Case(name, [sample(MATRIX, dtype)]) for name in _OF_ANY_NUMBER.split())
        yield Case("Clip", [sample(MATRIX, dtype), np.array(0, dtype), np.array(6, dtype)])
    yield from (Case(name, [sample(MATRIX)], attributes, opset=9) for name, attributes in _EXPERIMENTAL.items())
    yield Case("Gelu", [sample(MATRIX)], {"approximate": "tanh"}, remark="tanh")
    yield Case("Not", [sample(MATRIX, "bool")])
    yield from (Case("BitwiseNot", [sample(MATRIX, dtype)]) for dtype in INTEGERS)
    yield Case(f"{CONTRIB}BiasGelu", [sample(MATRIX), sample(MATRIX[1:])])
    yield Case("ImageScaler", [sample(IMAGE)], {"scale": 2.0, "bias": [0.5] * IMAGE[1]}, opset=9)


def _pair(name: str, left: tuple[int, ...], right: tuple[int, ...], dtype: str, **attributes: Any) -> Case:
    return Case(name, [sample(left, dtype, 0.5, 2), sample(right, dtype, 0.5, 2, seed=1)], attributes, fed=2)


def _binary() -> Iterator[Case]:
    for name in _ARITHMETIC.split():
        # Powers of these integers would overflow.
        yield from (_pair(name, MATRIX, MATRIX, dtype) for dtype in (FLOATS if name == "Pow" else NUMBERS))
        yield from (_pair(name, left, right, "float32") for left, right in _BROADCASTS)
    for name, dtype in (("Add", "float32"), ("Div", "float64"), ("Equal", "int64")):
        yield from (_pair(name, left, right, dtype) for left, right in _RARE_BROADCASTS)
    for dtype in NUMBERS:
        yield _pair("Mod", MATRIX, MATRIX, dtype, fmod=int(dtype in FLOATS))
        yield Case("Pow", [sample(MATRIX, dtype), np.array(2, dtype)], remark="squared")
    yield from (Case("Pow", [sample(MATRIX, low=0.1), np.float32(power)], remark=f"to {power}") for power in (0.5, 3))
    for name in ("And", "Or", "Xor"):
        yield from (_pair(name, left, right, "bool") for left, right in [(MATRIX, MATRIX), *_BROADCASTS[:2]])
    for name in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        yield from (_pair(name, MATRIX, MATRIX, dtype) for dtype in INTEGERS)
    for dtype in ("uint8", "uint32", "uint64"):
        yield Case("BitShift", [sample(MATRIX, dtype), np.array(1, dtype)], {"direction": "RIGHT"})
    yield Case("Sum", [sample(MATRIX, seed=seed) for seed in range(4)], fed=4)
    yield Case(
        f"{CONTRIB}GatedAdd", [sample((1, *MATRIX)), sample((1, *MATRIX), seed=1), sample((1, MATRIX[0], 1))], fed=3
    )


def _selections() -> Iterator[Case]:
    for dtype in NUMBERS:
        yield Case("Where", [sample(MATRIX, "bool"), sample(MATRIX, dtype), sample(MATRIX, dtype, seed=1)], fed=3)
    for shape, condition in _BROADCASTS:
        yield Case("Where", [sample(condition, "bool"), sample(shape), np.float32(0)], fed=2)


def _casts() -> Iterator[Case]:
    for source in _CAST_TYPES:
        for target in _CAST_TYPES:
            if source != target:
                to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
                yield Case("Cast", [sample(MATRIX, source, 0, 99)], {"to": to}, remark=f"to {target}")
    text = helper.np_dtype_to_tensor_dtype(np.dtype(object))
    yield Case("Cast", [sample((20_000,), "int64")], {"to": text}, remark="to string")
    yield Case("Cast", [sample((20_000,)).astype(str).astype(object)], {"to": 1}, remark="to float32")
    yield Case("CastLike", [sample(MATRIX), np.float64(0)])
    yield Case("BitCast", [sample(MATRIX)], {"to": helper.np_dtype_to_tensor_dtype(np.dtype("int32"))}, opset=26)
