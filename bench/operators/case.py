"""One use of an operator, and the seeded operands that the cases share."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOATS = ("float32", "float64", "float16")
INTEGERS = ("int64", "int32", "uint8")
NUMBERS = (*FLOATS, *INTEGERS)

MATRIX = (512, 768)
SHORT_ROWS = (50_000, 8)
MILLION_ROWS = (1_000_000, 3)
ONE_ROW = (1, 400_000)
IMAGE = (1, 64, 56, 56)
PHOTOGRAPH = (1, 3, 224, 224)

# The prefixes of the operators outside the standard domain.
ML = "ai.onnx.ml:"
CONTRIB = "com.microsoft:"


@dataclass(frozen=True)
class Case:
    """The first `fed` operands are inputs of the model, and the rest are constants. `None` omits one.

    A list of arrays is a sequence. `remark` tells apart the cases whose fed operands look the same.
    """

    operator: str
    operands: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    fed: int = 1
    outputs: int = 1
    remark: str = ""
    opset: int = 24

    @property
    def name(self) -> str:
        parts = [_describe(operand) for operand in self.operands[: self.fed] if operand is not None]
        return " ".join([self.operator.rpartition(":")[2], *parts, self.remark]).strip()


def _describe(operand: Any) -> str:
    if isinstance(operand, list):
        return f"{len(operand)} of {_describe(operand[0])}"
    if isinstance(operand, dict):
        return f"map of {len(operand)}"
    return f"{'string' if operand.dtype == object else operand.dtype}{list(operand.shape)}".replace(" ", "")


@functools.cache
def normal(*shape: int, scale: float = 1) -> Array:
    return np.asarray(np.random.default_rng(shape).standard_normal(shape) * scale, np.float32)


@functools.cache
def sample(shape: tuple[int, ...], dtype: str = "float32", low: float = -2, high: float = 2, seed: int = 0) -> Array:
    """Floats lie between the bounds. Integers lie between 1 and 99, and strings are that many words."""
    random = np.random.default_rng([seed, *shape])
    if dtype in FLOATS:
        return np.asarray(random.uniform(low, high, shape), dtype)
    numbers = np.asarray(random.integers(1, 100, shape))
    if dtype == "string":
        return np.array(words(100), object)[numbers]
    return np.asarray(numbers % 2 if dtype == "bool" else numbers, dtype)


@functools.cache
def indices(limit: int, *shape: int) -> Array:
    return np.random.default_rng(shape).integers(0, limit, shape)


def integers(*values: int) -> Array:
    return np.array(values, np.int64)


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def words(count: int) -> list[str]:
    return [f"word{index}" for index in range(count)]
