"""What it takes to make a model's file."""

import enum
from dataclasses import dataclass

from bench.models.inputs import Inputs


class Exporter(enum.Enum):
    """PyTorch's two ONNX exporters. They spell the same network with different operators."""

    TORCHSCRIPT = "torchscript"
    DYNAMO = "dynamo"  # Its files keep their weights in external data.


@dataclass(frozen=True)
class Export:
    """A PyTorch network. `network` is `module.function` in `bench.models.networks`, so naming it imports nothing."""

    network: str
    exporter: Exporter = Exporter.TORCHSCRIPT
    opset: int = 17
    is_pooled: bool = False  # Whether a text model's output has lost the axis of the tokens.

    def __str__(self) -> str:
        return f"{self.exporter.value}, opset {self.opset}"


@dataclass(frozen=True)
class Download:
    """An ONNX file published on Hugging Face."""

    repository: str
    filename: str

    def __str__(self) -> str:
        return f"published by {self.repository}"


@dataclass(frozen=True)
class Pipeline:
    """A scikit-learn pipeline, by its name in `bench.models.pipelines`."""

    name: str

    def __str__(self) -> str:
        return "scikit-learn"


class Scheme(enum.Enum):
    DYNAMIC_INT8 = "dynamic int8"
    QDQ = "QDQ int8, per channel"
    INT4 = "int4 in blocks of 32, accuracy level 4"


@dataclass(frozen=True)
class Quantization:
    """Another model of the catalogue, quantised."""

    original: "Recipe"
    scheme: Scheme

    def __str__(self) -> str:
        return f"{self.original.name} as {self.scheme.value}"


@dataclass(frozen=True)
class Recipe:
    """A model of the catalogue: the name of its file in the cache, where it comes from and what it takes."""

    name: str
    source: Export | Download | Pipeline | Quantization
    inputs: Inputs
