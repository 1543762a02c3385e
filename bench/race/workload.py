"""The least work that one run of a model takes, counted from the shapes in a profile of the reference run."""

import json
import math
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.comparison import Outputs, as_array
from bench.models.inputs import Feeds
from bench.models.reference import reference_session

Shape = Sequence[int]


@dataclass(frozen=True)
class Workload:
    flops: int  # In products, convolutions and attention, computed directly, at two for a multiply-add.
    weight_bytes: int  # Without the tables of which a run reads only a few rows. With a decoder's cache.
    is_integer: bool = False  # Whether the products may be computed in int8.


def run_reference(model: Path, feeds: Feeds) -> tuple[Outputs, Workload]:
    with tempfile.TemporaryDirectory() as folder:
        session = reference_session(model, profile_prefix=Path(folder) / "profile")
        outputs = [as_array(output) for output in session.run(None, feeds)]
        events = json.loads(Path(session.end_profiling()).read_text())
    return outputs, count_workload(event["args"] for event in events if event["name"].endswith("_kernel_time"))


def count_workload(nodes: Iterable[Mapping[str, Any]]) -> Workload:
    flops = 0
    weight_bytes = 0
    for node in nodes:
        inputs, outputs = (_shapes(node["input_type_shape"]), _shapes(node["output_type_shape"]))
        flops += 2 * _multiply_adds(node["op_name"], inputs, outputs)
        if node["op_name"] != "Gather":
            weight_bytes += int(node["parameter_size"])
    return Workload(flops, weight_bytes)


def _shapes(typed_shapes: Iterable[Mapping[str, Shape]]) -> list[Shape]:
    """The profile writes each tensor as {element type: shape}."""
    return [shape for tensor in typed_shapes for shape in tensor.values()]


def _multiply_adds(operator: str, inputs: Sequence[Shape], outputs: Sequence[Shape]) -> int:
    match operator:
        case "MatMul":
            return math.prod(outputs[0]) * inputs[0][-1]
        case "Gemm":
            return math.prod(inputs[0]) * outputs[0][1]  # Holds whether or not an operand is transposed.
        case "Conv":
            return math.prod(outputs[0]) * math.prod(inputs[1][1:])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "Attention":
            keys = inputs[1][-2]
            return (math.prod(inputs[0]) + math.prod(outputs[0])) * keys
        case _:
            return 0
