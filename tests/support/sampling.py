"""Element types and seeded random arrays."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Option = TypeVar("Option")

FLOATS = ["float16", "float32", "float64"]
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
ALL_TYPES = ["bool", *NUMBERS]


class Sampler:
    """A seeded source of arrays and of the choices that property tests make."""

    def __init__(self, seed: int = 0) -> None:
        self._generator = np.random.default_rng(seed)

    def __call__(self, shape: Sequence[int], dtype: DTypeLike = "float32") -> Array:
        """Standard normal floats, fair bools, or integers small enough that one product fits in eight bits."""
        kind = np.dtype(dtype).kind
        if kind == "f":
            return np.asarray(self._generator.standard_normal(shape), dtype)
        if kind == "b":
            return self.integers(shape, 0, 1, dtype)
        return self.integers(shape, -9 if kind == "i" else 0, 9, dtype)

    def positive(self, shape: Sequence[int], dtype: DTypeLike = "float32") -> Array:
        """Values well away from zero, for divisors, variances and logarithms."""
        if np.dtype(dtype).kind == "f":
            return np.asarray(self._generator.uniform(0.5, 2.0, shape), dtype)
        return self.integers(shape, 1, 9, dtype)

    def weights(self, shape: Sequence[int], fan_in: int, dtype: DTypeLike = "float32") -> Array:
        """Scaled so that a sum of `fan_in` products stays near one, where the absolute tolerance makes sense."""
        return np.asarray(self(shape, "float64") / np.sqrt(max(fan_in, 1)), dtype)

    def integers(self, shape: Sequence[int], low: int, high: int, dtype: DTypeLike = "int64") -> Array:
        """Both bounds are included."""
        return np.asarray(self._generator.integers(low, high, shape, endpoint=True), dtype)

    def integer(self, low: int, high: int) -> int:
        """Both bounds are included."""
        return int(self.integers((), low, high))

    def choice(self, options: Sequence[Option]) -> Option:
        return options[self.integer(0, len(options) - 1)]

    def chance(self, probability: float) -> bool:
        return bool(self._generator.random() < probability)

    def permutation(self, count: int) -> list[int]:
        return [int(index) for index in self._generator.permutation(count)]
