"""Turns a function that draws one graph into cases, in several types and with changing inputs."""

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tests.providers.harness.case import MODEL_FILE, Case, write_inputs
from tests.support.builder import Graph, Value

CONTRIB = "com.microsoft"
FLOATS = ("float32", "float16", "bfloat16")

# Which of a varying size's values each run has. Every run has new data. The first size comes often enough to be
# recorded and replayed, and again after the second has used the memory.
_SIZE_CHOICES = (0, 0, 0, 0, 1, 0)
_BAD_RUN = 3


class Varying(int):
    """A size that differs between runs, so that the model declares it unknown."""


class CaseGraph(Graph):
    """A graph as one run sees it. The model is the first run's, and the others give only their inputs."""

    def __init__(self, dtype: str, run: int) -> None:
        super().__init__(opset=24, seed=run)
        self.dtype = np.dtype(dtype)
        self.run = run

    @property
    def feeds(self) -> dict[str, np.ndarray]:
        return self._feeds

    def vary(self, usual: int, other: int) -> Varying:
        return Varying((usual, other)[_SIZE_CHOICES[self.run]])

    def feed(self, array: np.ndarray, shape: Sequence[int]) -> Value:
        return self.input(array, [None if isinstance(size, Varying) else size for size in shape])

    def tensor(self, *shape: int, scale: float = 1, offset: float = 0) -> Value:
        """An input of the case's type."""
        values = self.draw(shape, "float64") * scale + offset
        return self.feed(np.asarray(values).astype(self.dtype), shape)

    def flags(self, *shape: int) -> Value:
        return self.feed(self.draw(shape, "bool"), shape)

    def indices(self, *shape: int, size: int, bad: int | None = None, dtype: str = "int64") -> Value:
        """An input that indexes an axis of `size` from either end. In one run its last element is `bad`, if given."""
        array = self.draw.integers(shape, -size, size - 1, dtype)
        if bad is not None and self.run == _BAD_RUN:
            array.flat[-1] = bad
        return self.feed(array, shape)

    def parameter(self, *shape: int, fan_in: int = 1) -> Value:
        """A constant of the case's type, scaled so that a sum of `fan_in` products stays near one."""
        return self.constant(self.draw.weights(shape, fan_in).astype(self.dtype))

    def number(self, value: Any) -> Value:
        return self.constant(np.asarray(value, np.float32).astype(self.dtype))

    def linear(self, x: Value, width: int, new_width: int) -> Value:
        return x @ self.parameter(width, new_width, fan_in=width) + self.parameter(new_width)

    def convolve(self, x: Value, channels: int, filters: int, *window: int, group: int = 1, **attributes: Any) -> Value:
        """Padded so that a stride of one keeps the size, unless the attributes say otherwise."""
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [side // 2 for side in window] * 2)
        fan_in = channels // group * int(np.prod(window))
        weights = self.parameter(filters, channels // group, *window, fan_in=fan_in)
        return self.Conv(x, weights, self.parameter(filters), group=group, **attributes)


Drawing = Callable[..., Value | Sequence[Value]]


class CaseRegistry:
    """Collects the cases of one family of operators."""

    def __init__(self) -> None:
        self.cases: list[Case] = []

    def add(
        self,
        variants: dict[str, Any] | Iterable[str] | None = None,
        types: Sequence[str] = FLOATS,
        has_bad_value: bool = False,
        slack: float = 1,
        required_share: float = 0,
    ) -> Callable[[Drawing], Drawing]:
        """Makes a case of each variant in each type. The function gets a graph, and then the variant's value."""
        if variants is None:
            arguments = {"": ()}
        elif isinstance(variants, dict):
            arguments = {name: value if isinstance(value, tuple) else (value,) for name, value in variants.items()}
        else:
            arguments = {name: (name,) for name in variants}

        def register(drawing: Drawing) -> Drawing:
            for variant, values in arguments.items():
                for dtype in types:
                    case = Case(
                        name=".".join(filter(None, [drawing.__name__, variant, dtype])),
                        write=functools.partial(_write, drawing, values, dtype),
                        bad_data_sets=frozenset([_BAD_RUN] if has_bad_value else []),
                        precision=dtype if dtype in FLOATS else "float64",
                        slack=slack,
                        required_share=required_share if dtype == "float32" else 0,
                    )
                    self.cases.append(case)
            return drawing

        return register


def _write(drawing: Drawing, arguments: Sequence[Any], dtype: str, folder: Path) -> None:
    sketches = [CaseGraph(dtype, run) for run in range(len(_SIZE_CHOICES))]
    outputs, *_ = [drawing(graph, *arguments) for graph in sketches]
    model = onnx.load_from_string(sketches[0].build(*([outputs] if isinstance(outputs, Value) else outputs)).data)
    for output in model.graph.output:
        output.ClearField("type")  # The `onnx` package cannot infer what contrib operators give.
    onnx.save(model, folder / MODEL_FILE)
    write_inputs(folder, (graph.feeds for graph in sketches))
